"""The main jobs, on tables so small that they also run with Numba's compiler switched off."""

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.posterior.schema import log_score_of
from bayesnet.scores.registry import SCORES
from tests.support.enumeration import adjacency, enumerate_posterior
from tests.support.runs import UNCONVERGED
from tests.support.sampling import table, target_of

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)


@pytest.mark.parametrize("name", SCORES)
def test_each_score_sums_as_enumeration_does(name):
    kind = SCORES[name].columns
    data = table(3, kind=kind if kind in ("numbers", "categories") else "mixed")
    posterior = enumerate_posterior(target_of(data, score=name))
    expected = np.tensordot(posterior.probabilities, adjacency(posterior.dags), 1)
    np.testing.assert_allclose(bn.exact_edge_probabilities(data, name), expected, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [{}, {"candidates": 1}, {"order_prior": True}, {"method": "structure"}, {"method": "exact"}],
    ids=str,
)
def test_each_method_draws_dags_and_keeps_track_of_their_scores(options):
    data = table(4)
    run = {"sweeps": 60, "draws": 60, "chains": 2, "seed": 1, "progress": False}
    result = bn.sample(data, "bic", prior="uniform", transform=False, **run, **options)
    fitted, dags = bn.BIC().fit(data), bn.dags(result)
    scores = [sum(fitted.local(node, dag.pred[node]) for node in dag) for dag in dags]
    assert len({frozenset(dag.edges) for dag in dags}) > 5
    np.testing.assert_allclose(log_score_of(result).ravel(), scores)
    assert bn.edge_table(result)["adjacency"].max() > 0.5


def test_the_searches_find_a_collider():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 3))
    values[:, 2] += values[:, 0] - values[:, 1]
    found = bn.boss(values, "bic"), bn.pc(values, progress=False)
    assert (
        bn.cpdag(found[0]).edge_strings() == found[1].edge_strings() == ["X0 --> X2", "X1 --> X2"]
    )
    assert len(bn.bfci(values, progress=False).edge_strings()) == 2
