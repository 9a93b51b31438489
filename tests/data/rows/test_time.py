"""Lags, times, gaps, trends and seasons."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.scores.registry import load_data
from tests.support.series import autoregressive, dynamic


def read(data, **options):
    return load_data(data, "bge", **options)[0]


def sure(data, score="bge", **options):
    edges = bn.exact_edge_probabilities(data, score, cores=1, max_parents=3, **options).to_pandas()
    pairs = (edges + edges.T).clip(upper=1).where(np.triu(np.ones(edges.shape, bool), 1)).stack()
    return {"".join(pair) for pair in pairs.index[pairs > 0.9]}


TIMES = {
    "numbers": np.arange(60) * 0.25 + 1990,
    "days": pd.date_range("2020-02-01", periods=60),
    "local days": pd.date_range("2020-03-01", periods=60, tz="Europe/Berlin"),
    "working days": pd.bdate_range("2021-01-06", periods=60),
    "months": pd.date_range("2015-01-31", periods=60, freq="ME"),
    "quarters": pd.period_range("2001Q1", periods=60, freq="Q"),
    "text": pd.date_range("2020-01-05", periods=60).strftime("%d/%m/%Y"),
    "hours": pd.date_range("2020-01-05", periods=60, freq="h").astype(str),
}


@pytest.mark.parametrize("times", TIMES)
def test_time_orders_the_rows_and_no_lag_crosses_a_gap(times):
    data = autoregressive(60, 2, 0.3)
    shuffled = (
        data.assign(when=TIMES[times]).drop(index=[20, 40, 41]).sample(frac=1, random_state=0)
    )
    dataset = read(shuffled, lags=2, time="when")
    gappy = data.drop(index=[20, 40, 41]).reindex(range(60))
    expected = pd.concat([gappy.shift(lag) for lag in range(3)], axis=1).dropna()
    assert dataset.names == ("a", "b", "a[t-1]", "b[t-1]", "a[t-2]", "b[t-2]")
    np.testing.assert_array_equal(dataset.table, expected)


def test_time_may_be_the_index():
    data = autoregressive(60, 2, 0.3).set_index(TIMES["days"].rename("day"))
    assert len(read(data.iloc[::-1], lags=1, time="day").table) == 59


def test_a_dropped_row_is_a_gap():
    data = autoregressive(60, 2, 0.3)
    data.loc[30, "a"] = np.nan
    assert len(read(data, lags=2, missing="drop").table) == 60 - 2 - 3


@pytest.mark.parametrize("options", [{"groups": "subject_id"}, {}])
def test_no_lag_crosses_from_one_subject_to_another(options):
    data = dynamic(20, 5).rename(columns={"g": "subject_id"}).sort_values("t")
    assert len(read(data, lags=2, time="t", **options).table) == 5 * 18


@pytest.mark.parametrize("lag", [1, 3, 5])
def test_auto_finds_the_longest_lag(lag):
    data = autoregressive(600, 4, 0.4, seed=lag)
    data["b"] += 0.5 * data["a"].shift(lag, fill_value=0)
    assert lag <= read(data, lags="auto").lags <= lag + 1


STEPS = np.arange(500)
CLOCKWORK = {
    "line": STEPS / 60,
    "bend": 6 * np.sin(STEPS / 130),
    "wave": 2 * np.sin(2 * np.pi * STEPS / 23.7),
    "week": 3.0 * (STEPS % 7 > 4),
    "both": STEPS / 80 + 2 * np.cos(2 * np.pi * STEPS / 12),
}


@pytest.mark.parametrize("shared", CLOCKWORK)
def test_shared_trends_and_seasons_make_no_edges(shared):
    data = dynamic(500)[list("abcd")].add(CLOCKWORK[shared], axis=0)
    assert sure(data, lags=1) == {"ab", "bc"}


def test_a_season_that_categories_share_makes_no_edge():
    data = autoregressive(500, 3, 0).add(CLOCKWORK["wave"], axis=0) > 0
    assert sure(data, "bdeu", lags=0)
    assert not sure(data, "bdeu", lags=1)
    assert not sure(data, None, lags=1)


def test_stationary_series_are_left_as_they_are():
    for seed in range(8):
        assert not read(autoregressive(300, 4, 0.7, seed), lags=1).describe()["design"]["trends"]


def test_walks_are_unrelated_given_their_pasts():
    assert sum(len(sure(autoregressive(400, 4, 1, seed), lags=1)) for seed in range(10)) <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": -1}, "lags must be a whole number"),
        ({"lags": True}, "lags must be a whole number"),
        ({"lags": "all"}, "auto"),
        ({"lags": 1, "time": "when"}, "no column named 'when'"),
        ({"lags": 1, "time": "t"}, "Two rows of one series.*groups"),
        ({"lags": 1, "time": "a"}, "evenly spaced"),
        ({"lags": 20, "time": "t", "groups": "g"}, "only 0 rows"),
        ({"lags": 1, "groups": ["g", "t"]}, "must be named in `time`"),
        ({"time": "label"}, "numbers or dates.*'x'"),
        ({"time": "gappy"}, "'gappy', which is empty in row 3"),
        ({"groups": "gappy"}, "'gappy', which is empty in row 3"),
        ({"groups": "a"}, "whose values several rows share"),
        ({"groups": ["g", "g"]}, "repeats"),
        ({"groups": "g", "types": {"g": "nominal"}}, "not a variable"),
        ({"weight_kind": "survey"}, "counts"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    data = dynamic(20, 3)
    spare = {"label": "x", "gappy": data["g"].mask(data.index == 3)}
    data = data.assign(**{x: y for x, y in spare.items() if x in options.values()})
    with pytest.raises(ValueError, match=message):
        read(data, **options)


def test_lags_need_rows():
    with pytest.raises(ValueError, match="lags needs the rows"):
        bn.sample(bn.Covariance(np.eye(3), 50), lags=1)
