"""A run passes only if a safer method agrees with it, and exact draws replace a tempered one."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.posterior.schema import parents_of
from bayesnet.samplers.exact.cost import is_affordable
from bayesnet.samplers.run import confirmation
from tests.support.runs import UNCONVERGED, assert_same_draws
from tests.support.sampling import parity, target_of

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=list("abcde"))
SINGLE_EDGE = {"method": "structure", "moves": "edge", "seed": 1, "progress": False}


def two_modes(name, parents):
    """Node a has both b and c as parents or neither, so no single edge leads between the modes."""
    if name in "bc":
        return -50.0 * len(parents)
    return -50.0 * (name == "a" and len({"b", "c"} & set(parents)) == 1)


@pytest.fixture(params=["the exact posterior", "a tempered run"])
def witness(request, monkeypatch):
    if request.param == "a tempered run":
        monkeypatch.setattr(confirmation, "is_affordable", lambda *_: False)
    return request.param


def test_chains_that_agree_and_miss_a_mode_do_not_pass(witness):
    result = bn.sample(DATA, bn.CustomScore(two_modes), start=nx.DiGraph(), **SINGLE_EDGE)
    verdict = bn.check(result)
    assert verdict.max_rhat < 1.01
    assert not verdict.converged
    assert not bn.settings_of(result)["converged"]
    assert f"not with {witness}: " in verdict.problems[0]
    assert "b -> a (0.00 against 0." in verdict.problems[0]
    assert len(verdict.advice) == 1
    assert "tempering" in verdict.advice[0]


@pytest.mark.parametrize("options", [SINGLE_EDGE, {"replicas": 1, "seed": 1, "order_prior": True}])
def test_a_right_run_passes(witness, options):
    assert bn.check(bn.sample(DATA, **options)).converged


def test_a_check_that_is_cut_short_is_a_doubt_until_the_run_is_resumed(monkeypatch):
    monkeypatch.setattr(confirmation, "is_affordable", lambda *_: False)
    with monkeypatch.context() as patch:
        patch.setattr(confirmation, "Run", type("Late", (confirmation.Run,), {}))
        patch.setattr(confirmation.Run, "proceed", lambda *_: "time_limit")
        result = bn.sample(DATA, **SINGLE_EDGE)
    assert "was stopped" in bn.check(result).problems[0]
    assert bn.check(bn.sample(DATA, resume=result, **SINGLE_EDGE)).converged


def needle(name, parents):
    """One family is worth more than all others, and nothing leads to it."""
    return (
        40.0
        if (name, set(parents)) == ("x0", {"x1", "x2", "x3", "x4", "x5"})
        else -15.0 * len(parents)
    )


class Prunable(bn.CustomScore):
    """Tables then skip the supersets of bad sets, as they do under the scores for categories."""

    def _fit(self, dataset):
        fitted = super()._fit(dataset)
        fitted.prunable = True
        return fitted


def sample_needle(**options):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 7))).add_prefix("x")
    return bn.sample(data, Prunable(needle), max_parents=5, seed=1, progress=False, **options)


@pytest.mark.parametrize("options", [{}, {"sweeps": 800}, {"order_prior": True}], ids=str)
def test_exact_draws_replace_a_run_that_missed_a_mode(options, capsys):
    result = sample_needle(**options)
    assert bn.settings_of(result)["stop_reason"] == "exact"
    assert "exact draws in their place" in capsys.readouterr().err
    assert bn.check(result).converged
    assert parents_of(result).shape[:2] == (4, options.get("sweeps", 1000))
    assert bn.edge_probabilities(result).values[1:6, 0].min() > 0.99


def test_a_replaced_run_is_the_same_with_checkpoints_and_can_be_resumed(tmp_path):
    path, unbroken = tmp_path / "run.nc", sample_needle()
    assert_same_draws(unbroken, sample_needle(checkpoint=path, checkpoint_every=1e-9))
    assert_same_draws(unbroken, sample_needle(resume=path))
    assert_same_draws(unbroken, sample_needle(resume=sample_needle(sweeps=20)))
    assert bn.edge_probabilities(sample_needle(resume=path, sweeps=500)).values[1, 0] > 0.99


def test_a_run_that_the_time_limit_leaves_unchecked_has_not_converged(monkeypatch):
    def late(*_):
        raise confirmation.OutOfTime

    with monkeypatch.context() as patch:
        patch.setattr(confirmation.Exact, "adapt", late)
        result = sample_needle()
    assert "before it was checked" in bn.check(result).problems[0]
    assert bn.edge_probabilities(sample_needle(resume=result)).values[1, 0] > 0.99


def test_exact_draws_cut_short_a_run_that_does_not_converge(monkeypatch):
    monkeypatch.setattr("bayesnet.posterior.mixing.stopping_rule.MIN_ROUND_TRIPS", 10**9)
    result = bn.sample(DATA, "bge", method="order", seed=1, progress=False)
    assert bn.settings_of(result)["stop_reason"] == "exact"
    gap = abs(bn.edge_probabilities(result) - bn.exact_edge_probabilities(DATA, "bge"))
    assert gap.max() < 4.5 * 0.5 / 4000**0.5


@pytest.mark.filterwarnings("ignore::bayesnet.ConvergenceWarning")
@pytest.mark.parametrize(("size", "gaps"), [(5, 0), (9, 0), (5, 0.02)])
def test_the_chains_themselves_find_a_parity_of_four(size, gaps):
    data = parity(size, 4, noise=0)
    data = data.mask(np.random.default_rng(0).random(data.shape) < gaps)
    options = {"score": "bdeu", "seed": 1} | ({"imputations": 2} if gaps else {})
    result = bn.sample(data, method="order", progress=False, **options)
    # The chains mix, but two imputations are too few for the precision.
    assert bn.settings_of(result)["stop_reason"] == ("unverifiable" if gaps else "converged")
    assert result["sample_stats"]["round_trips"].min() > 0
    exact = bn.exact_edge_probabilities(data, **options)
    assert exact[:5, :5].sum() > 3.9
    np.testing.assert_allclose(bn.edge_probabilities(result), exact, atol=3 * 0.02)


@pytest.mark.parametrize(
    ("size", "rows", "max_parents", "copies", "affordable"),
    [
        (12, 20_000, 11, 10, True),
        (17, 1000, 16, 1, True),
        (17, 20_000, 16, 1, False),
        (17, 1000, 16, 10, False),
        (18, 1000, 17, 1, False),
        (18, 1000, 4, 1, True),
        (20, 1000, 1, 1, False),
        (40, 50, 1, 1, False),
    ],
)
def test_what_is_affordable(size, rows, max_parents, copies, affordable):
    target = target_of(parity(size, 2, rows), score="bdeu", max_parents=max_parents)
    assert is_affordable([target] * copies, order_prior=False) == affordable


@pytest.mark.parametrize(("size", "affordable"), [(6, True), (12, False)])
def test_large_logistic_regressions_are_not_summed(size, affordable):
    table = bn.simulate(size, 300, seed=0)[0]
    table[["X0", "X1"]] = table[["X0", "X1"]].apply(pd.qcut, q=8, labels=list("abcdefgh"))
    assert is_affordable([target_of(table, score="mixed-bic")], order_prior=False) == affordable


@pytest.mark.parametrize(
    ("rows", "degree", "affordable"), [(300, 5, True), (8000, 0, True), (8000, 5, False)]
)
def test_the_default_score_is_not_summed_on_a_large_dense_table(rows, degree, affordable):
    target = target_of(bn.simulate(12, rows, kind="mixed", mean_degree=degree, seed=0)[0])
    assert is_affordable([target], order_prior=False) == affordable


def test_the_estimate_does_not_depend_on_what_was_scored_before():
    target = target_of(bn.simulate(9, 300, kind="mixed", mean_degree=4, seed=0)[0])
    before = target.fitted.large_fit_microseconds(np.inf)
    target.subset_weights(0, range(1, 9))
    assert target.fitted.large_fit_microseconds(np.inf) == before > 0
