import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency

import bayesnet as bn
from bayesnet.data.preparing import prepare
from bayesnet.search.imputation.imputer import Imputer, impute


def completed(frame, count=3, seed=0, score=None, **options):
    copies = impute(prepare(frame, **options), score, count, seed)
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
    assert impute(whole, None, 2, 0) == [whole]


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


@pytest.mark.parametrize("scale", [1, 10**9])
def test_counted_observations_are_imputed_apart_at_the_cost_of_the_rows(scale):
    counts = pd.DataFrame({"a": [0, 0, 1, 1, 1], "b": [0, 1, 0, 1, np.nan]})
    weights = scale * np.array([900, 100, 300, 700, 1000])
    (copy,) = impute(prepare(counts, weights=weights), None, 1, 0)
    assert copy.n == pytest.approx(3000 * scale)
    assert len(copy.values) == (1004 if scale == 1 else 6)
    share = np.average(copy.values[4:, 1], weights=copy.weights[4:])
    assert share == pytest.approx(0.7, abs=0.06 / scale**0.5 + 1e-3)


def test_heavy_rows_of_measurements_are_split_only_so_far():
    data = bn.simulate(3, 50, seed=0)[0].mask(np.eye(50, 3, dtype=bool))
    (copy,) = impute(prepare(data, weights=np.full(50, 1e9)), None, 1, 0)
    assert copy.n == pytest.approx(5e10)
    assert len(copy.values) < 21_000


def test_a_stop_ends_the_work_and_leaves_no_gap(monkeypatch):
    dataset = prepare(bn.example_data().mask(np.eye(200, 8, dtype=bool)))
    monkeypatch.delattr(bn.BGe, "_fit")
    assert not any(copy.incomplete for copy in impute(dataset, bn.BGe(), 3, 0, lambda: True))


def test_a_copy_depends_on_its_number_alone():
    dataset = prepare(bn.example_data().mask(np.eye(200, 8, dtype=bool)))
    third = Imputer(dataset, None, 5).copy(2)
    np.testing.assert_array_equal(third.values, impute(dataset, None, 3, 5)[2].values)


@pytest.mark.parametrize("binary", [False, True])
def test_columns_that_are_never_seen_together_leave_doubt(binary):
    rng = np.random.default_rng(0)
    z, one, other = rng.normal(size=(3, 1000))
    frame = pd.DataFrame({"z": z, "a": z + one, "b": z + one + 1.4 * other})
    if binary:
        flips = rng.random((3, 1000)) < [[0.5], [0.15], [0.2]]
        frame = pd.DataFrame(flips.cumsum(axis=0).T % 2.0, columns=frame.columns)
    frame.loc[:499, "a"] = frame.loc[500:, "b"] = np.nan
    edges = bn.exact_edge_probabilities(frame, "bdeu" if binary else "bge", imputations=16)
    joined = edges.to_pandas() + edges.to_pandas().T
    assert 0.25 < joined.loc["z", "b"] < 0.85
    assert 0.15 < joined.loc["a", "b"] < 0.8
    assert joined.loc["z", "a"] > 0.95


def test_too_many_copies_are_refused():
    dataset = prepare(bn.example_data().mask(np.eye(200, 8, dtype=bool)))
    with pytest.raises(ValueError, match="fewer `imputations`"):
        impute(dataset, None, 10**6, 0)


@pytest.mark.parametrize("seed", range(3))
def test_copies_do_not_depend_on_units_or_column_order(seed):
    data = bn.simulate(6, 150, seed=3)[0]
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    changed = (data * 100 + 7)[data.columns[::-1]]
    for plain, other in zip(completed(data, 3, seed), completed(changed, 3, seed), strict=True):
        assert list(other) == list(changed)
        assert np.allclose(plain * 100 + 7, other[plain.columns])
