"""Each variable has its own level in each group."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.scores.registry import load_data
from tests.data.rows.test_time import sure
from tests.support.series import dynamic, stacked

SHAPES = [(3, 500), (40, 12), (500, 4)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("score", ["bge", None])
def test_only_edges_within_groups_are_found(shape, score):
    data = stacked(*shape, 4, shared=0.8)
    data["b"] -= 0.4 * data["a"]
    assert sure(data.sample(frac=1, random_state=0), score, groups="g") == {"ab"}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("score", ["bdeu", "mixed-bic", None])
def test_categories_have_levels_too(shape, score):
    data = stacked(*shape, 4, shared=0.8, seed=1)
    data["b"] += 2.5 * (data["a"] > 0) - 1.25
    data = (data.drop(columns="g") > 0).assign(g=data["g"])
    assert sure(data, score, groups="g") == {"ab"}


def test_two_columns_of_groups_are_least_squares_on_both():
    data = dynamic(6, 30, level=1).sample(frac=0.8, random_state=0)
    dataset, _ = load_data(data, "bic", groups=["g", "t"], lags=0)
    dummies = pd.get_dummies(data[["g", "t"]].astype(str)).to_numpy(float)
    values = data[list("abcd")].to_numpy()
    left = values - dummies @ np.linalg.lstsq(dummies, values)[0]
    np.testing.assert_allclose(dataset.table - values.mean(axis=0), left, atol=1e-7)
    assert dataset.n == pytest.approx(len(data) - 29 - 5, rel=0.01)


def test_what_never_varies_within_a_group_has_no_edges(capsys):
    data = stacked(20, 10, 2).assign(height=lambda x: np.sin(x["g"]), sex=lambda x: x["g"] % 2)
    assert not bn.exact_edge_probabilities(data, groups="g").values[2:].any()
    assert "'height', 'sex' are fixed by the groups" in capsys.readouterr().err


@pytest.mark.parametrize("shape", [(3, 600), (500, 4), (200, 8)])
def test_short_series_give_no_biased_edges(shape):
    data = dynamic(shape[1], shape[0], level=1)
    edges = bn.exact_edge_probabilities(data, "bge", lags=1, groups="g", time="t").to_pandas()
    assert set(map("".join, edges.stack().loc[lambda x: x > 0.5].index)) == {"aa", "ab", "bc", "dd"}


def test_the_slopes_of_short_series_are_unbiased():
    dataset, _ = load_data(dynamic(4, 4000, level=1), "bic", lags=1, groups="g", time="t")
    values = dataset.table - dataset.table.mean(axis=0)
    slopes = np.linalg.lstsq(values[:, 4:], values[:, :4])[0]
    expected = [[0.5, 0.6, -0.42, 0], [0] * 4, [0] * 4, [0, 0, 0, 0.4]]
    np.testing.assert_allclose(slopes, expected, atol=0.07)


def test_short_series_of_names_are_refused():
    data = dynamic(4, 100).assign(
        d=lambda x: pd.cut(x["d"], 3, labels=False).map("xyz".__getitem__)
    )
    with pytest.raises(ValueError, match=r"short series.*'d'"):
        load_data(data, None, lags=1, groups="g", time="t")


def test_the_beer_tax_has_its_sign_within_states(shared):
    table = pd.read_csv(shared / "data/studies/Fatalities.csv")
    data = table[["state", "beertax", "spirits"]].assign(rate=1e4 * table["fatal"] / table["pop"])
    known = bn.Knowledge([["beertax", "spirits"], ["rate"]])
    result = bn.sample(data, groups="state", knowledge=known, seed=1, progress=False)
    assert bn.edge_probabilities(result).sel(source="spirits", target="rate") > 0.9
    # The total effect also holds a path through spirits, which has the other sign.
    signs = bn.edge_table(result, 0.05).set_index(["source", "target"])["sign"]
    assert signs["beertax", "rate"] == -1


@pytest.mark.parametrize("shape", [(3, 300), (30, 30)])
def test_levels_that_multiply_make_no_edges(shape):
    data = stacked(*shape, 4, shared=0.5)
    data["b"] += 0.6 * data["a"]
    assert sure(np.exp(data / 2), None, groups="g") == {"ab"}


def test_groups_that_vary_more_make_no_edges():
    data = stacked(30, 30, 4)
    data["b"] += 0.6 * data["a"]
    scales = np.random.default_rng(0).lognormal(0, 0.6, 30)[data["g"]]
    data = data.mul(scales, axis=0).assign(g=data["g"])
    assert sure(data, None, groups="g") == {"ab"}
    result = bn.sample(data, groups="g", confounders=True, seed=1, progress=False)
    assert list(bn.pag_table(result, 0.5)[["source", "target"]].values.ravel()) == ["a", "b"]
    with pytest.raises(ValueError, match="cannot be used with `lags`"):
        bn.sample(data, groups="g", lags=1, confounders=True)


def test_short_series_of_yes_and_no_get_a_linear_score():
    data = dynamic(4, 500, level=1).assign(c=lambda x: x["c"] > 0, d=lambda x: x["d"] > 0)
    options = {"lags": 1, "groups": "g", "time": "t"}
    assert sure(data, None, **options) == {"ab", "bc"}
    with pytest.raises(ValueError, match="score must be linear"):
        load_data(data, "adaptive", **options)
