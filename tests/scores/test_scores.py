"""Each score against a plain implementation, and the properties that all of them share."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesnet as bn
from bayesnet.scores.gaussian.zhang_shen import zhang_shen_lambda
from bayesnet.scores.registry import load_data, score_from_description
from bayesnet.scores.target import build_target
from tests.support import score_cases as plain
from tests.support.score_cases import categorical_frame, families, gaussian_frame, mixed_frame

CASES = [
    (bn.BIC(), gaussian_frame),
    (bn.BIC(precompute=False), gaussian_frame),
    (bn.PoissonPrior(0.5), gaussian_frame),
    (bn.ZhangShen(m0=1), gaussian_frame),
    (bn.BGe(), gaussian_frame),
    (bn.BGe(standardize=False, precompute=False), gaussian_frame),
    (bn.BDeu(2), categorical_frame),
    (bn.DiscreteBIC(), categorical_frame),
    (bn.MixedBIC(), mixed_frame),
]
every_score = pytest.mark.parametrize(
    ("score", "make"), CASES, ids=[f"{score.name}-{i}" for i, (score, _) in enumerate(CASES)]
)


def all_scores(fitted, names=None, most=2):
    return np.array([fitted.local(*family) for family in families(names or fitted.names, most)])


def assert_same(one, other, tolerance=1e-7):
    names = sorted(one.names)
    np.testing.assert_allclose(all_scores(one, names), all_scores(other, names), 0, tolerance)


@pytest.mark.parametrize(
    ("score", "make", "expected"),
    [
        (bn.BIC(), gaussian_frame, plain.bic),
        (bn.BDeu(), categorical_frame, plain.bdeu),
        (bn.DiscreteBIC(), categorical_frame, plain.discrete_bic),
    ],
)
def test_equals_the_plain_formula(score, make, expected):
    frame = make()
    fitted = score.fit(frame)
    for family in families(frame.columns, 2):
        assert fitted.local(*family) == pytest.approx(expected(frame, *family), abs=1e-8)


@pytest.mark.parametrize("rows", [30, 1009, 5000])
def test_every_way_of_counting_agrees_with_the_plain_formula(rows):
    rng = np.random.default_rng(rows)
    levels = [2, 2, 3, 3, 4, 5, 7, 12, 40] + [900] * 8
    frame = pd.DataFrame(
        {f"x{i}": pd.Categorical(rng.integers(min(r, 9), size=rows), range(r))
         for i, r in enumerate(levels)}
    )  # fmt: skip
    fitted = bn.BDeu().fit(frame)
    for count in [*range(1, 8), *range(1, 8), 12, 17]:
        for pool in (frame.columns[: max(count, 8)], frame.columns):
            name, *parents = rng.choice(pool, count, replace=False)
            expected = plain.bdeu(frame, name, parents)
            assert fitted.local(name, parents) == pytest.approx(expected, rel=1e-10)


def test_bge_is_a_chain_of_predictive_densities():
    frame = gaussian_frame(12, 2)
    mean, scatter, weight, total = np.zeros(2), 0.5 * np.eye(2), 1, 0.0
    for seen, row in enumerate(frame.to_numpy()):
        degrees = 4 + seen - 1
        shape = scatter * (weight + 1) / weight / degrees
        total += stats.multivariate_t.logpdf(row, mean, shape, degrees)
        scatter = scatter + weight / (weight + 1) * np.outer(row - mean, row - mean)
        mean, weight = (weight * mean + row) / (weight + 1), weight + 1
    fitted = bn.BGe(standardize=False).fit(frame)
    assert fitted.local("x0") + fitted.local("x1", ["x0"]) == pytest.approx(total)
    assert fitted.local("x1") + fitted.local("x0", ["x1"]) == pytest.approx(total)


@every_score
def test_weights_count_as_repeated_rows(score, make):
    frame = make(80)
    weights = np.random.default_rng(1).integers(0, 4, len(frame))
    repeated = frame.loc[frame.index.repeat(weights)].reset_index(drop=True)
    assert_same(score.fit(frame, weights=weights), score.fit(repeated), 1e-6)


@every_score
def test_fractional_weights_add_up(score, make):
    frame = make(80)
    share = np.random.default_rng(1).uniform(0.1, 0.9, len(frame))
    twice = pd.concat([frame, frame], ignore_index=True)
    assert_same(score.fit(twice, weights=np.append(share, 1 - share)), score.fit(frame), 1e-6)


@every_score
def test_a_node_ignores_the_rows_that_set_it(score, make):
    frame = make()
    if score == bn.BGe():
        frame = (frame - frame.mean()) / frame.std()
    targets = pd.DataFrame(False, frame.index, frame.columns)
    targets.loc[:49, ["x1", "x2"]] = targets.loc[150:, "x3"] = True
    fitted = score.fit(frame, interventions=targets)
    reference = bn.BGe(standardize=False) if score == bn.BGe() else score
    for name in ("x0", "x1", "x2", "x3"):
        alone = reference.fit(frame[~targets[name]])
        for parents in ([], ["x4"], ["x4", "x5"], ["x1" if name == "x3" else "x3"]):
            assert fitted.local(name, parents) == pytest.approx(
                alone.local(name, parents), abs=1e-3
            )


@every_score
def test_a_node_that_is_always_set_gains_nothing_from_parents(score, make):
    frame = make()
    targets = pd.DataFrame(False, frame.index, frame.columns)
    targets[["x1", "x2"]] = True
    fitted = score.fit(frame, interventions=targets)
    for name in ("x1", "x2"):
        assert fitted.local(name) == pytest.approx(0, abs=1e-9)
        assert fitted.local(name, ["x0", "x3"]) <= 1e-9


@every_score
def test_survives_pickling_and_its_description(score, make):
    fitted = score.fit(make())
    assert_same(fitted, pickle.loads(pickle.dumps(fitted)), 0)
    assert score_from_description(json.loads(json.dumps(score.describe()))) == score


@pytest.mark.parametrize("score", [bn.BIC(), bn.ZhangShen(), bn.BGe(), bn.BDeu(), bn.MixedBIC()])
def test_units_offsets_and_orders_do_not_matter(score):
    frame = {"bdeu": categorical_frame, "mixed-bic": mixed_frame}.get(score.name, gaussian_frame)()
    changed = frame.iloc[::-1, ::-1].copy()
    for name, unit in zip(frame, [1e-9, 1e12, -3, 1e-4, 7, 1e60], strict=True):
        if frame[name].dtype == float:
            changed[name] = (changed[name] + 1e4) * unit
        else:
            changed[name] = changed[name].cat.reorder_categories(frame[name].cat.categories[::-1])
    one, other = (
        all_scores(score.fit(each), list(frame)).reshape(6, -1) for each in (frame, changed)
    )
    np.testing.assert_allclose(one - one[:, :1], other - other[:, :1], atol=1e-6)


@pytest.mark.parametrize("score", [bn.BIC(), bn.PoissonPrior(), bn.ZhangShen(), bn.BGe()])
def test_a_covariance_stands_in_for_the_rows(score):
    frame = gaussian_frame()
    assert_same(score.fit(bn.Covariance(frame.cov(), len(frame))), score.fit(frame))


@pytest.mark.parametrize("kind", [bn.BIC, bn.ZhangShen, bn.BGe])
def test_options_of_the_gaussian_scores(kind):
    frame = gaussian_frame(size=5)
    assert_same(kind(precompute=False).fit(frame), kind().fit(frame))
    fewer = kind(effective_sample_size=40.5).fit(frame)
    assert_same(fewer, kind().fit(bn.Covariance(frame.cov(), 40.5)))


@pytest.mark.parametrize("kind", [bn.BDeu, bn.DiscreteBIC, bn.MixedBIC])
def test_effective_sample_size_scales_the_weights(kind):
    frame = mixed_frame() if kind is bn.MixedBIC else categorical_frame()
    scaled = kind().fit(frame, weights=np.full(len(frame), 0.3))
    assert_same(kind(effective_sample_size=60).fit(frame), scaled, 1e-4)


@pytest.mark.parametrize("ridge", [-1, 5.0])
def test_singularity_lambda_admits_collinear_parents(ridge):
    frame = gaussian_frame(size=3).eval("total = x0 + x1")
    with pytest.raises(ValueError, match="total"):
        bn.BIC().fit(frame)
    parents = ["x0", "x1", "total"]
    moments = frame.cov()
    inverse = np.linalg.pinv(moments.loc[parents, parents] + max(ridge, 0) * np.eye(3), 1e-12)
    variance = (frame["x2"] - frame[parents] @ inverse @ moments.loc[parents, "x2"].values).var()
    fitted = bn.PoissonPrior(singularity_lambda=ridge).fit(frame)
    expected = -100 * math.log(variance) - 1.5 * math.log(200) - math.log(6)
    assert fitted.local("x2", parents) == pytest.approx(expected, abs=1e-8)
    assert fitted.local("total", ["x0", "x1"]) < math.inf


@pytest.mark.parametrize("precompute", [True, False])
def test_nearly_collinear_columns_stay_accurate(precompute):
    frame = gaussian_frame(1000, 4)
    total = frame["x0"] + frame["x1"]
    frame["total"] = total + 1e-5 * total.std() * np.random.default_rng(5).normal(size=1000)
    fitted = bn.BIC(precompute=precompute).fit(frame)
    for family in families(frame.columns, 4):
        assert fitted.local(*family) == pytest.approx(plain.bic(frame, *family), abs=1e-6)


@pytest.mark.parametrize("score", [bn.BIC(), bn.ZhangShen(), bn.MixedBIC()])
def test_noise_with_more_variables_than_rows_does_not_run_away(score):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 80))).add_prefix("x")
    fitted = score.fit(frame)
    assert fitted.local("x0", frame.columns[1:30]) == -math.inf
    target = build_target(fitted)
    assert target.max_parents == 3
    sizes = []
    for node in range(20):
        suspects = frame.corrwith(frame[f"x{node}"]).abs().argsort().to_numpy()[-13:-1]
        sizes.append(int(target.subset_weights(node, suspects).argmax()).bit_count())
    assert np.mean(sizes) < 1


def test_the_supported_limit_keeps_bdeu_from_giving_each_row_its_own_cell():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(200, 25))).add_prefix("x")
    fitted = bn.BDeu().fit(frame)
    names, empty = list(frame), fitted.local("x0")
    assert fitted.local("x0", names[1:]) > empty
    assert fitted.local("x0", names[1 : fitted.supported_parents + 1]) < empty - 50


@pytest.mark.parametrize("size", [6, 20])
def test_zhang_shen_freezes_m0_at_the_size_of_the_best_family(size):
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(400, size))).add_prefix("x")
    frame["x0"] += frame["x1"] + frame["x2"] - frame["x3"]
    fitted, fixed = bn.ZhangShen().fit(frame), bn.ZhangShen(m0=3).fit(frame)
    assert fitted.local("x0", ["x5"]) == pytest.approx(fixed.local("x0", ["x5"]))
    change = zhang_shen_lambda(size, 3, 0.1) - zhang_shen_lambda(size, 0, 0.1)
    assert fitted.local("x5", ["x0"]) == pytest.approx(fixed.local("x5", ["x0"]) + change)


def test_levels_that_are_declared_but_unseen_count():
    frame = categorical_frame()
    wider = frame.assign(x0=frame["x0"].cat.add_categories([7, 8]))
    for score, expected in [(bn.BDeu(), plain.bdeu), (bn.MixedBIC(), plain.discrete_bic)]:
        for family in [("x0", ["x1"]), ("x1", ["x0"])]:
            assert score.fit(wider).local(*family) == pytest.approx(expected(wider, *family))
            assert expected(wider, *family) != pytest.approx(expected(frame, *family))


def test_the_textbook_score_follows_the_columns():
    for make, score in [
        (gaussian_frame, bn.BGe()), (categorical_frame, bn.BDeu()), (mixed_frame, bn.MixedBIC())
    ]:  # fmt: skip
        assert load_data(make(), None, textbook=True)[1] == score
        assert load_data(make(), None)[1] == bn.Adaptive()
    assert load_data(gaussian_frame(), "Zhang_Shen")[1] == bn.ZhangShen()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bn.BIC(0), "penalty_discount"),
        (lambda: bn.BIC("2"), "penalty_discount"),
        (lambda: bn.BDeu(math.nan), "ess"),
        (lambda: bn.ZhangShen(1.5), "risk_bound"),
        (lambda: bn.ZhangShen(m0=5).fit(gaussian_frame()), "m0"),
        (lambda: bn.BGe(alpha_w=7).fit(gaussian_frame()), "alpha_w"),
        (lambda: load_data(gaussian_frame(), "aic"), "bdeu.*'aic'"),
        (lambda: bn.BIC().fit(gaussian_frame().assign(sex=["f", "m"] * 100)), "'sex'"),
        (lambda: bn.BDeu().fit(mixed_frame()), "'x2'"),
        (lambda: bn.MixedBIC().fit(bn.Covariance(np.eye(2), 10)), "rows"),
        (lambda: bn.BGe().fit(gaussian_frame().mask(np.eye(200, 6, 5) > 0)), "missing.*'x5'"),
        (lambda: bn.BGe().fit(gaussian_frame()).local("x0", ["y"]), "'y'"),
        (lambda: bn.BGe().fit(gaussian_frame()).local("x0", ["x0"]), "'x0' appears twice"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
