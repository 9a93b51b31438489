import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency

import bayesnet as bn
from bayesnet.data.imputation.augmentation import impute
from bayesnet.data.preparing import prepare


def completed(frame, count=3, seed=0, **options):
    copies = impute(prepare(frame, **options), count, np.random.default_rng(seed))
    return [pd.DataFrame(copy.values, columns=copy.names) for copy in copies]


def test_only_the_gaps_change_and_a_seed_repeats():
    rng = np.random.default_rng(0)
    data = bn.simulate(6, 200, seed=rng)[0].assign(c=rng.integers(3, size=200)) * 1.0
    gappy = data.mask(rng.random(data.shape) < 0.2)
    first, second = completed(gappy, 2)
    assert first.mask(gappy.isna()).equals(gappy)
    assert first.notna().all(axis=None)
    assert set(first.c) == {0, 1, 2}
    assert not first.equals(second)
    assert first.equals(completed(gappy, 2)[0])
    whole = prepare(data)
    assert impute(whole, 2, rng) == [whole, whole]


def test_covariances_are_recovered_where_dropping_rows_is_biased():
    rng = np.random.default_rng(1)
    data = bn.simulate(6, 4000, mean_degree=3, seed=rng)[0]
    chance = 0.5 * expit(3 * data[["X0"]].to_numpy()) * (data.columns != "X0")
    gappy = data.mask(rng.random(data.shape) < chance)
    assert np.abs(gappy.dropna().cov() - data.cov()).max(axis=None) > 0.2
    for copy in completed(gappy):
        assert np.allclose(copy.cov(), data.cov(), atol=0.08)
        assert np.allclose(copy.mean(), data.mean(), atol=0.06)


def test_copies_vary_as_much_as_the_posterior():
    """With one mean estimated from 100 of 200 values, the completed mean has variance 1/200."""
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"a": rng.normal(size=200), "b": rng.normal(size=200)})
    frame.loc[100:, "b"] = np.nan
    means = [copy.b.mean() for copy in completed(frame, 150)]
    # Imputing from fixed parameters would give half of this; the standard error is 0.12.
    assert np.var(means) / (frame.b.var() / 200) == pytest.approx(1, abs=0.35)


def test_interactions_between_categories_and_slopes_survive():
    rng = np.random.default_rng(3)
    a, b = rng.random((2, 3000)) < [[0.5], [0.3]]
    x = rng.normal(size=3000)
    c = a ^ b ^ (rng.random(3000) < 0.05)
    y = np.where(a, 2, 0.5) * x + a + 0.3 * rng.normal(size=3000)
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "x": x, "y": y}).astype(float)
    for copy in completed(frame.mask(rng.random(frame.shape) < 0.15)):
        assert ((copy.a + copy.b) % 2 == copy.c).mean() == pytest.approx(0.95, abs=0.02)
        slopes = [np.polyfit(group.x, group.y, 1)[0] for _, group in copy.groupby("a")]
        assert slopes == pytest.approx([0.5, 2], abs=0.05)


def test_no_dependence_is_invented_among_many_columns():
    rng = np.random.default_rng(4)
    data = pd.DataFrame(rng.normal(size=(40, 80)))
    copy = completed(data.mask(rng.random(data.shape) < 0.2), 1)[0]
    squares = copy.corr().to_numpy()[np.triu_indices(80, 1)] ** 2
    assert 39 * squares.mean() == pytest.approx(1, abs=0.1)


def test_a_nearly_empty_column_stays_independent():
    rng = np.random.default_rng(5)
    data = bn.simulate(6, 600, kind="discrete", seed=rng)[0]
    copy = completed(data.assign(rare=pd.Series([0, 1, 1, 0, 1])), 6)[-1]
    assert min(chi2_contingency(pd.crosstab(copy.rare, copy[it])).pvalue for it in data) > 0.001


def test_a_value_that_was_set_neither_follows_nor_predicts_its_parent():
    rng = np.random.default_rng(6)
    x, was_set = rng.normal(size=4000), np.arange(4000) >= 2000
    y = np.where(was_set, 5, x) + 0.5 * rng.normal(size=4000)
    frame = pd.DataFrame({"x": x, "y": y})
    gappy = frame.mask(rng.random(frame.shape) < 0.2)
    for copy in completed(gappy, interventions=pd.DataFrame({"y": was_set})):
        for rows in (was_set, ~was_set):
            assert np.allclose(copy[rows].cov(), frame[rows].cov(), atol=0.08)
            assert np.allclose(copy[rows].mean(), frame[rows].mean(), atol=0.08)


def test_each_counted_observation_is_imputed_on_its_own():
    counts = pd.DataFrame(
        {"a": [0, 0, 1, 1, 1], "b": [0, 1, 0, 1, np.nan], "n": [900, 100, 300, 700, 1000]}
    )
    (copy,) = impute(prepare(counts, weights="n"), 1, np.random.default_rng(0))
    assert copy.n == 3000
    assert copy.values[4:, 1].mean() == pytest.approx(0.7, abs=0.06)


def test_too_many_copies_are_refused():
    dataset = prepare(bn.example_data().mask(np.eye(200, 8, dtype=bool)))
    with pytest.raises(ValueError, match="fewer imputations"):
        impute(dataset, 10**6, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(3))
def test_copies_do_not_depend_on_units_or_column_order(seed):
    data = bn.simulate(6, 150, seed=3)[0]
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    changed = (data * 100 + 7)[data.columns[::-1]]
    for plain, other in zip(completed(data, 3, seed), completed(changed, 3, seed), strict=True):
        assert list(other) == list(changed)
        assert np.allclose(plain * 100 + 7, other[plain.columns])
