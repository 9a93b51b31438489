"""Parents that nearly cancel, and that a strong third one hides, are found among many columns."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.samplers.order.tuning.evidence import Evidence

OPTIONS = {"score": "bic", "prior": bn.EdgePenalty(4), "max_parents": 5}


@pytest.mark.parametrize(("cancelling", "covariance"), [(2, False), (3, True)])
def test_a_hidden_contrast_gets_its_exact_edges(cancelling, covariance, monkeypatch):
    monkeypatch.setattr(Evidence, "_search_families", lambda *_: None)  # it finds some by luck
    values = np.random.default_rng(cancelling).normal(size=(1000, 50))
    values[:, 0] = 0.02 * values[:, 0] - values[:, 1:cancelling].sum(axis=1)
    values[:, -1] += 20 * values[:, :cancelling].sum(axis=1) + 30 * values[:, cancelling]
    data, members = pd.DataFrame(values).add_prefix("X"), [*range(cancelling + 1), -1]
    given = bn.Covariance(data.cov(), len(data)) if covariance else data
    found = bn.edge_probabilities(bn.sample(given, **OPTIONS, seed=1, progress=False))
    found = found.isel(source=members, target=members)
    exact = bn.exact_edge_probabilities(data.iloc[:, members], **OPTIONS).values
    assert np.abs(found.values - exact).max() < 5 * found["mcse"].max()
