"""Runs with lags, groups or tolls draw whole DAGs with the frequencies that enumeration gives."""

import math
import zlib
from dataclasses import replace

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.data.preparing import prepare
from bayesnet.posterior.schema import log_score_of, parents_of
from tests.support.enumeration import adjacency, assert_follows
from tests.support.exactness import SAMPLERS
from tests.support.sampling import table, target_of
from tests.support.series import enumerate_with_given

pytestmark = [
    pytest.mark.usefixtures("chains_alone"),
    pytest.mark.filterwarnings("ignore:.*(max_parents|converged)"),
]

GROUPS = np.arange(60) // 20
KNOWN = bn.Knowledge(
    required=[("c", "a", 1)], forbidden=[("a", "b")], probabilities={("b", "c"): 0.8}
)
TOLLS = np.array([[0, 1.5, 0.2], [1.5, 0, 0], [0.2, 0, 0]])
CASES = {
    "lags": (table(3, 40), {"score": "bge", "lags": 1}),
    "two lags": (table(2, 40), {"score": "bic", "lags": 2, "prior": "uniform"}),
    "knowledge": (table(3, 40), {"score": "bic", "lags": 1, "knowledge": KNOWN, "max_parents": 3}),
    "groups": (table(3, 60).assign(g=GROUPS), {"score": "bge", "groups": "g"}),
    "categories in groups": (
        table(3, 60, "categories", 1.0).assign(g=GROUPS),
        {"score": bn.BDeu(ess=8), "groups": "g", "prior": "uniform"},
    ),
    "mixed, lags and groups": (
        table(2, 60, "mixed", 1.0).assign(g=GROUPS),
        {"groups": "g", "lags": 1, "prior": "uniform"},
    ),
    "tolls": (replace(prepare(table(3, 40)), tolls=TOLLS), {"score": "bge"}),
}
FEW = ("order", "structure", "exact")
ALL = (*FEW, "order, untempered, K=2", "order prior", "order prior, K=1", "exact, order prior")


@pytest.mark.parametrize(
    ("case", "sampler"), [(x, y) for x in CASES for y in (ALL if x == "lags" else FEW)]
)
def test_whole_dags_follow_the_posterior(case, sampler):
    (data, options), chosen = CASES[case], SAMPLERS[sampler]
    thin = 16 if "candidates" in chosen else 4
    run = {"draws": 1500, "sweeps": 1500 * thin, "cores": 1, "progress": False}
    result = bn.sample(
        data, seed=zlib.crc32(f"{case}{sampler}".encode()), **run, **options, **chosen
    )
    exact = enumerate_with_given(target_of(data, **options), chosen.get("order_prior", False))
    assert assert_follows(parents_of(result), exact, log_score_of(result)).cells >= 5


@pytest.mark.parametrize("case", ["lags", "two lags", "knowledge", "categories in groups", "tolls"])
def test_exact_edges_are_those_at_any_lag(case):
    data, options = CASES[case]
    target = target_of(data, **options)
    exact, count = enumerate_with_given(target), target.children
    edges = adjacency(exact.dags)[:, : count * (options.get("lags", 0) + 1), :count]
    expected = np.tensordot(
        exact.probabilities, edges.reshape(len(edges), -1, count, count).max(1), 1
    )
    np.testing.assert_allclose(bn.exact_edge_probabilities(data, **options), expected, atol=1e-9)


@pytest.mark.parametrize("case", ["lags", "knowledge", "mixed, lags and groups"])
def test_the_sums_that_check_a_run_hold_each_lagged_edge(case):
    from bayesnet.samplers.exact.method import Exact

    data, options = CASES[case]
    method = Exact(target_of(data, **options))
    method.adapt([], map)
    expected = enumerate_with_given(method.target).edges()
    np.testing.assert_allclose(method.edges(map), expected, atol=1e-9)


def test_a_lagged_family_is_scored_on_the_shifted_columns():
    data = table(2, 40)
    shifted = data.assign(before=data["a"].shift(2)).dropna()
    fitted = target_of(data, score="bic", lags=2).fitted
    expected = bn.BIC().fit(shifted).local("b", ["a", "before"])
    assert fitted.local("b", ["a", "a[t-2]"]) == pytest.approx(expected)


def test_exact_sums_take_more_nodes_than_they_take_variables():
    data, _ = bn.simulate(6, 200, seed=1)
    result = bn.sample(data, "bic", lags=4, max_parents=2, method="exact", draws=50, progress=False)
    assert bn.lag_probabilities(result).shape == (6, 6, 5)
    with pytest.raises(ValueError, match=r"Set max_parents=\d+"):
        bn.sample(data, "bge", lags=8, method="exact")


def test_the_fair_prior_favours_each_variables_own_last_step():
    data = table(3, 40)
    result = bn.sample(data, "bic", lags=1, sweeps=40, draws=20, seed=1, progress=False)
    fitted, stats = target_of(data, score="bic", lags=1).fitted, result.sample_stats.sel(chain=0)
    for draw, dag in enumerate(bn.dags(result)[:20]):
        own = sum(dag.has_edge(f"{name}[t-1]", name) for name in "abc")
        prior = own * math.log(3) - sum(math.log(math.comb(5, k)) for _, k in dag.in_degree)
        assert stats["log_prior"][draw] == pytest.approx(prior)
        likelihood = sum(fitted.local(name, dag.pred[name]) for name in dag)
        assert stats["graph_log_likelihood"][draw] == pytest.approx(likelihood)
