"""The compiled head score against its definition, legality and RICF."""

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.graphs.ancestral.certificate import mag_fault
from bayesnet.graphs.ancestral.editing import CHILD, SPOUSE
from bayesnet.graphs.ancestral.lists import marks_of
from bayesnet.graphs.ancestral.orientation import pag_of_mag
from bayesnet.samplers.mag.exact import enumerate_mags, numbered_graphs
from bayesnet.samplers.mag.posterior import MagTarget
from tests.support.mags import head_score, kinds_from, log_fair_prior, random_mags
from tests.support.sampling import table, target_of


def posterior_of(data, score, rho=0.5):
    return MagTarget(target_of(data, score=score, mags=True), rho)


def test_the_allowed_graphs_are_the_mags():
    numbers = enumerate_mags(posterior_of(table(4), "bge"))[0]
    legal = [mag_fault(x) is None for x in marks_of(numbered_graphs(np.arange(4**6), 4))]
    np.testing.assert_equal(numbers, np.flatnonzero(legal))
    assert len(numbers) == 2492


def test_legality_on_larger_graphs():
    rng = np.random.default_rng(0)
    upper = np.triu(rng.choice([0, CHILD, SPOUSE], (1500, 7, 7), p=[0.6, 0.2, 0.2]), 1)
    graphs = (upper + np.array([0, 2, 1, 3])[upper.transpose(0, 2, 1)]).astype(np.int8)
    posterior = posterior_of(bn.simulate(7, 50, seed=0)[0], "bge")
    faults = [mag_fault(marks) for marks in marks_of(graphs)]
    assert any(fault and "inducing" in fault.template for fault in faults)
    np.testing.assert_equal(np.isfinite(posterior.log_weights(graphs)), [not x for x in faults])


def test_the_weight_is_the_sum_over_heads_and_the_prior():
    posterior = posterior_of(bn.simulate(7, 200, latents=2, seed=0)[0], "bic", 0.7)
    graphs = np.array(list(random_mags(7, 12, seed=0)))
    expected = [head_score(x, posterior.dags.fitted) + log_fair_prior(x, 0.7) for x in graphs]
    np.testing.assert_allclose(posterior.log_weights(graphs), expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("score", "kind"),
    [
        *((name, "numbers") for name in ("bge", "bic", "poisson", "zhang-shen")),
        ("discrete-bic", "categories"),
        ("adaptive", "mixed"),
    ],
)
def test_equivalent_mags_score_alike(score, kind):
    target = target_of(table(4, 200, kind), score=score, prior="uniform", mags=True)
    numbers, weights = enumerate_mags(MagTarget(target, 3.0))  # the prior is then flat
    classes = {}
    for marks, weight in zip(marks_of(numbered_graphs(numbers[::3], 4)), weights[::3], strict=True):
        classes.setdefault(pag_of_mag(marks).tobytes(), []).append(weight)
    assert 150 < len(classes) <= 248
    assert max(map(np.ptp, classes.values())) < 1e-8


@pytest.mark.parametrize(
    ("edges", "tolerance"),
    [
        # These are equivalent to DAGs, and so have their likelihood in closed form.
        (["a <-> b", "b <-> c", "b --> d", "d --> e"], 1e-3),
        (["a <-> b", "b <-> c", "a <-> c", "c <-> d", "c --> e"], 1e-3),
        # On data from the graph, the two differ by a term that vanishes as the rows grow.
        (["a --> b", "b <-> c", "d --> c", "c --> e"], 0.1),
        # Here heads take two dependent tests of independence as independent, at a bounded cost.
        (["a <-> b", "b <-> c", "c <-> d", "a <-> d"], 0.6),
    ],
)
def test_the_score_agrees_with_ricf(edges, tolerance):
    data, rng = table(5, 5000, strength=0), np.random.default_rng(1)
    for a, symbol, b in map(str.split, sorted(edges, key=lambda edge: "-->" in edge)):
        cause = 0.7 * (data[a] if symbol == "-->" else rng.normal(size=len(data)))
        data[a], data[b] = data[a] + cause * (symbol == "<->"), data[b] + cause
    posterior = posterior_of(data, "bic")
    graphs = np.array([kinds_from(each, data) for each in (edges, [])])
    ours = posterior.log_weights(graphs) - [log_fair_prior(x, 0.5) for x in graphs]
    theirs = [bn.ricf(bn.MixedGraph.from_edge_strings(x, data), data).bic() for x in (edges, [])]
    assert ours[0] - ours[1] == pytest.approx(theirs[0] - theirs[1], abs=tolerance)
