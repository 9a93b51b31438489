import warnings

import arviz as az
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.posterior.mixing import segments as timeline
from bayesnet.posterior.mixing.stopping_rule import assess
from tests.support.handmade import parent_lists, result_of, score_of, wandering


def judge(dense, precision=0.02, score=None, **options):
    score = score_of(dense) if score is None else score
    return assess(parent_lists(dense), score, precision=precision, **options)


def by_arviz(series):
    series = series.astype(float)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = (
            az.rhat(series, method="split"),
            az.ess(series, method="mean"),
            az.mcse(series, method="mean"),
        )
    return [np.asarray(value).item() for value in found]


def stuck(draws=1000):
    """Good draws, except that chain 0 always has x0 -> x5 and the others never do."""
    dense = wandering(draws=draws)
    dense[:, :, 5], dense[:, :, :, 0] = False, False
    dense[:, :, 0, 5] = np.arange(4)[:, None] == 0
    return dense


@pytest.mark.parametrize("draws", [4, 5, 7, 10, 13, 126, 129, 253, 1000])
@pytest.mark.parametrize("flip", [1.0, 0.3, 0.01])
def test_statistics_equal_arviz(draws, flip):
    dense = wandering(chains=3, draws=draws, size=5, flip=flip, density=0.5, seed=draws)
    dense[:, :, 0, 4] = np.arange(draws) % 2  # negatively correlated
    found = judge(dense)
    assert {tuple(edge) for edge in found.edges} == set(map(tuple, np.argwhere(dense.any((0, 1)))))
    for edge, (source, target) in enumerate(found.edges):
        series = dense[:, :, source, target]
        assert found.probability[edge] == pytest.approx(series.mean())
        ours = found.rhat[edge], found.ess[edge], found.error[edge]
        np.testing.assert_allclose(ours, by_arviz(series), rtol=1e-8)
    ours = found.score_rhat, found.score_ess, found.score_error
    np.testing.assert_allclose(ours, by_arviz(score_of(dense) + 1000), rtol=1e-8)


def test_blocks_do_not_change_the_answer(monkeypatch):
    dense = wandering()
    whole = judge(dense)
    monkeypatch.setattr(timeline, "_BLOCK_WORDS", 100)
    blocked = judge(dense)
    np.testing.assert_array_equal(whole.edges, blocked.edges)
    np.testing.assert_array_equal(whole.error, blocked.error)


@pytest.mark.parametrize("seed", range(5))
def test_well_mixed_draws_pass(seed):
    assert judge(wandering(draws=1000, size=12, flip=0.9, seed=seed)).converged


def test_runs_far_from_the_truth_fail():
    """Two-state chains of known mean and every speed, one started apart from the rest."""
    rng, passed, far = np.random.default_rng(0), [], []
    for _ in range(250):
        truth, rate = rng.uniform(0.02, 0.98), 10 ** rng.uniform(-3.5, 0)
        fresh = rng.random((4, 1000)) < truth
        fresh[:, 0] = True, False, False, False
        last = np.maximum.accumulate((rng.random((4, 1000)) < rate) * np.arange(1000), axis=1)
        dense = np.zeros((4, 1000, 2, 2), bool)
        dense[:, :, 0, 1] = np.take_along_axis(fresh, last, 1)
        passed.append(judge(dense, score=np.zeros((4, 1000))).converged)
        far.append(abs(dense[:, :, 0, 1].mean() - truth) > 0.1)
    assert min(sum(passed), sum(far)) > 30
    # A slow chain that joins the rest at once, by luck, leaves nothing to see.
    assert (np.array(passed) & far).sum() <= 1


def test_slow_mixing_fails():
    assert {"rhat", "error", "score"} <= set(judge(wandering(flip=0.01)).problems)


def test_a_low_ess_fails_even_if_half_chains_agree_and_the_precision_is_loose():
    dense = np.zeros((2, 1000, 2, 2), bool)
    dense[:, :, 0, 1] = np.arange(1000) // 125 % 2
    assert judge(dense, precision=0.5, score=np.zeros((2, 1000))).problems == ("ess",)


def test_chains_stuck_at_different_constants_fail_even_if_their_scores_agree():
    found = judge(stuck(), score=np.zeros((4, 1000)))
    assert found.edges[found.edge_problems["stuck"]].tolist() == [[0, 5]]
    assert found.max_rhat == np.inf
    assert not found.settled


def test_chains_stuck_at_different_scores_fail():
    score = np.repeat([[-10.1], [-10.1], [-10.1], [-17.3]], 1000, axis=1)
    assert judge(wandering(draws=1000), score=score).problems == ("score",)


@pytest.mark.parametrize("rounding", [0, 1e-11])
def test_a_constant_score_passes(rounding):
    score = np.full((4, 1000), -1234.567) + rounding * np.arange(4)[:, None]
    assert judge(wandering(draws=1000), score=score).converged


@pytest.mark.parametrize(
    ("precision", "burst", "passes"),
    [(0.02, 15, True), (0.02, 40, False), (0.05, 40, True), (0.05, 60, False), (0.2, 60, False)],
)
@pytest.mark.parametrize("present", [False, True])
def test_an_edge_is_negligible_only_if_it_is_so_in_every_half_chain(
    precision, burst, passes, present
):
    dense = stuck()
    dense[:, :, 0, 5] = present
    dense[2, 100 : 100 + burst, 0, 5] = not present
    assert judge(dense, score=np.zeros((4, 1000)), precision=precision).converged == passes


@pytest.mark.parametrize("draws", [1, 2, 3, 4, 20, 49])
def test_a_very_short_run_never_passes(draws):
    for dense in (wandering(draws=draws, flip=1), np.zeros((4, draws, 3, 3), bool)):
        found = judge(dense, precision=0.5, round_trips=np.full(4, 99))
        assert "few_draws" in found.problems
        assert found.settled


def test_one_chain_is_worth_stopping_but_not_believing():
    found = judge(wandering(chains=1, draws=4000))
    assert found.problems == ("one_chain",)
    assert found.settled


def test_one_graph_throughout_is_believed_only_with_tempering():
    dense = np.broadcast_to(np.eye(3, k=1, dtype=bool), (4, 500, 3, 3))
    assert judge(dense).problems == ("frozen",)
    assert judge(dense, round_trips=np.full(4, 9)).converged


@pytest.mark.parametrize(
    ("trips", "passes"), [([2, 1, 1, 1], True), ([1, 1, 1, 1], False), ([50, 50, 0, 50], False)]
)
def test_round_trips(trips, passes):
    assert judge(wandering(draws=1000), round_trips=np.array(trips)).converged == passes


def test_independent_draws_cannot_fail():
    assert judge(wandering(chains=1, draws=8, flip=1), independent=True).converged


def imputed(rng, count=10, draws=1003):
    """An edge whose probability is 0.1 or 0.9, depending on the imputation."""
    imputation = np.arange(draws) % count
    chance = rng.choice([0.1, 0.9], count)
    dense = np.zeros((4, draws, 2, 2), bool)
    dense[:, :, 0, 1] = rng.random((4, draws)) < chance[imputation]
    return dense, rng.normal(size=(4, draws)) + 100.0 * imputation, imputation, chance


def test_imputations_may_differ_and_both_errors_are_calibrated():
    rng = np.random.default_rng(0)
    within, overall = [], []
    for _ in range(150):
        dense, score, imputation, chance = imputed(rng)
        found = judge(dense, score=score, imputation=imputation)
        assert found.mixed
        within.append((found.probability[0] - chance.mean(), found.error[0]))
        overall.append((found.probability[0] - 0.5, found.imputation_error[0]))
    for pairs in (within, overall):
        actual, stated = np.sqrt(np.mean(np.square(pairs), axis=0))
        assert actual == pytest.approx(stated, rel=0.2)


def test_a_chain_stuck_on_one_imputation_fails():
    dense, score, imputation, _ = imputed(np.random.default_rng(0))
    dense[:, :, 0, 1] = imputation % 2
    dense[0, imputation == 4, 0, 1] = True
    assert not judge(dense, score=score, imputation=imputation).mixed


def test_a_drift_common_to_all_imputations_fails():
    dense, score, imputation, _ = imputed(np.random.default_rng(0))
    score += np.linspace(0, 1, 1003)
    assert judge(dense, score=score, imputation=imputation).problems[0] == "score"


def test_verdict_of_a_good_run():
    dense = wandering(draws=1000)
    verdict = bn.check(result_of(dense, stats={"round_trips": ("chain", np.full(4, 3))}))
    assert verdict.converged is True
    assert verdict
    assert str(verdict).startswith("Converged: 4 x 1000 draws")
    assert verdict.round_trips == (3, 3, 3, 3)
    assert len(verdict.edges) == dense.any(axis=(0, 1)).sum()
    row = verdict.edges.iloc[0]
    series = dense[:, :, int(row.source[1:]), int(row.target[1:])]
    np.testing.assert_allclose([row.rhat, row.ess, row.mcse], by_arviz(series))
    assert not bn.check(result_of(dense), precision=0.001)


def test_verdict_names_the_edges_in_doubt_and_escapes_them():
    names = ["<script>{x}", *"bcde", "f & g"]
    verdict = bn.check(result_of(stuck(), names, stop_reason="time_limit"))
    assert not verdict
    assert verdict.edges.query("in_doubt").target.tolist() == ["f & g"]
    for words in ("NOT CONVERGED", "stuck", "<script>{x} -> f & g", "time_limit", "tempering"):
        assert words in str(verdict)
    assert "<script>" not in verdict._repr_html_()
    assert "&lt;script&gt;{x} -&gt; f &amp; g" in verdict._repr_html_()


@pytest.mark.parametrize("doubts", [["The run ended during warm-up."], []])
def test_verdict_honours_the_samplers_doubts(doubts):
    verdict = bn.check(result_of(wandering(draws=1000), converged=False, doubts=doubts))
    assert not verdict.converged
    assert verdict.advice
    assert list(verdict.problems) == doubts or not doubts


def test_verdict_reports_imputations_and_the_parent_limit_apart():
    dense, score, imputation, _ = imputed(np.random.default_rng(0))
    dense = np.pad(dense, [(0, 0), (0, 0), (0, 1), (0, 1)])
    stats = {"imputation": ("draw", imputation)}
    result = result_of(dense, stats=stats, log_score=score, max_parents=1)
    verdict = bn.check(result)
    assert "too few imputations" in verdict.problems[0]
    assert "max_parents=1" in verdict.notes[0]
    assert "10 imputations" in verdict.notes[1]
    edge = verdict.edges.iloc[0]
    assert edge.imputation_mcse > 10 * edge.mcse
    with pytest.warns(UserWarning, match="max_parents"):
        total = bn.edge_probabilities(result).mcse[0, 1]
    assert total == pytest.approx(np.hypot(edge.mcse, edge.imputation_mcse))


@pytest.mark.parametrize("shape", [(1, 1), (4, 3), (1, 500), (4, 500)])
def test_every_problem_comes_with_advice(shape):
    verdict = bn.check(result_of(np.zeros((*shape, 3, 3), bool), converged=False))
    assert verdict.problems
    assert verdict.advice
    assert "nan" not in str(verdict)


@pytest.mark.parametrize("precision", [0, -1, 2, np.nan, "0.1"])
def test_a_bad_precision_is_refused(precision):
    with pytest.raises(ValueError, match="precision"):
        bn.check(result_of(wandering(draws=10)), precision=precision)
