"""What is particular to the score for mixed data."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesnet as bn
from tests.support.score_cases import logistic_bic, mixed_frame, residuals


def noise(rows, seed, **levels):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x", "y", "z"])
    return frame.assign(
        **{name: pd.Categorical(rng.integers(r, size=rows), range(r)) for name, r in levels.items()}
    )


def test_a_measurement_has_a_regression_in_each_cell():
    frame = mixed_frame(600)
    expected = -6 * 4 / 2 * math.log(600)
    for _, cell in frame.groupby(["x0", "x1"], observed=True):
        errors = residuals(cell, "x5", ["x2", "x3"])
        expected += stats.norm.logpdf(errors, 0, errors.std(ddof=3)).sum()
    actual = bn.MixedBIC().fit(frame).local("x5", ["x0", "x1", "x2", "x3"])
    assert actual == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "categories", "measurements"),
    [("x0", [], ["x3"]), ("x1", ["x0"], ["x2", "x5"]), ("x4", ["x0", "x1"], ["x3"])],
)
def test_a_category_has_a_logistic_regression_in_each_cell(name, categories, measurements):
    frame = mixed_frame(700)
    actual = bn.MixedBIC().fit(frame).local(name, categories + measurements)
    assert actual == pytest.approx(logistic_bic(frame, name, categories, measurements), abs=0.01)


def test_a_threshold_is_nearly_but_never_more_than_certain():
    frame = noise(500, 0).assign(high=lambda frame: frame["x"] > 0.3)
    fitted = bn.MixedBIC().fit(frame)
    assert -5 < fitted.local("high", ["x"]) + 1.5 * math.log(500) < 0
    assert fitted.local("high", ["x", "y"]) < fitted.local("high", ["x"])


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_small_cells_and_ties_earn_noise_nothing(decimals):
    gains = []
    for seed in range(25):
        fitted = bn.MixedBIC().fit(noise(60, seed, a=5, b=4, c=2).round(decimals), categorical=[])
        for name in ("x", "c"):
            for parents in (["a", "b"], ["a", "b", "y"], ["a", "y", "z"], ["a", "b", "y", "z"]):
                gains.append(fitted.local(name, parents) - fitted.local(name))
    assert np.isfinite(gains).all()
    assert max(gains) < 0


def test_one_rare_level_does_not_hide_a_strong_parent():
    frame = noise(300, 1, a=3)
    frame["x"] += 3 * frame["a"].cat.codes
    frame["a"] = frame["a"].cat.add_categories(3).where(frame.index > 0, 3)
    fitted = bn.MixedBIC().fit(frame)
    assert fitted.local("x", ["a"]) > fitted.local("x") + 200


def test_counting_parameters_does_not_orient_a_weak_edge():
    frame = noise(1000, 4, a=3, b=2)
    frame["x"] += 0.2 * frame["a"].cat.codes + 0.2 * frame["y"]
    local = bn.MixedBIC().fit(frame).local
    for given in ([], ["y"], ["b", "y"]):
        forward = local("x", ["a", *given]) - local("x", given)
        backward = local("a", ["x", *given]) - local("a", given)
        assert abs(forward - backward) < math.log(1000) / 2  # the cost of one parameter


def test_other_children_of_a_continuous_parent_add_nothing():
    frame = noise(20_000, 2)
    rng = np.random.default_rng(3)
    frame["ill"] = 2 * frame["x"] + rng.logistic(size=len(frame)) > 0
    frame["y"] = frame["x"] + 0.2 * frame["y"]
    fitted = bn.MixedBIC().fit(frame)
    assert fitted.local("ill", ["x"]) > fitted.local("ill", ["x", "y"])
