"""With no option given, rows count for what they are worth."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.scores.registry import load_data
from tests.support.series import autoregressive, named, stacked


def adjacent(data, score="bge", **options):
    edges = bn.exact_edge_probabilities(data, score, cores=1, **options).to_pandas()
    return edges + edges.T


def sure_pairs(data, score="bge", **options):
    return int((adjacent(data, score, **options) > 0.9).to_numpy().sum()) // 2


def noise(rows, size=6, seed=0):
    return autoregressive(rows, size, 0, seed)


UNRELATED = {
    "random walks": lambda seed: autoregressive(500, 6, 1, seed),
    "short walks": lambda seed: autoregressive(60, 6, 1, seed),
    "autoregressive": lambda seed: autoregressive(500, 6, 0.95, seed),
    "subjects": lambda seed: stacked(10, 50, 6, seed).drop(columns="g"),
    "interleaved subjects": lambda seed: (
        stacked(20, 25, 6, seed).drop(columns="g").iloc[np.arange(500).reshape(20, 25).T.ravel()]
    ),
    "shuffled copies": lambda seed: (
        noise(60, 6, seed).round(2).sample(600, replace=True, random_state=1)
    ),
    "walks beside noise": lambda seed: autoregressive(500, 6, 1, seed).assign(z=noise(500, 1, 99)),
    "walks beside a clock": lambda seed: autoregressive(500, 6, 1, seed).assign(
        z=np.arange(500) / 7
    ),
}


@pytest.mark.parametrize("case", UNRELATED)
def test_dependent_rows_make_no_edges(case):
    tables = [UNRELATED[case](seed) for seed in range(4)]
    assert sum(sure_pairs(table, lags=0) for table in tables) >= 5
    assert sum(sure_pairs(table) for table in tables) <= 1


@pytest.mark.parametrize("score", [None, "bdeu", "mixed-bic"])
def test_slow_categories_make_no_edges(score):
    data = (autoregressive(800, 5, 0.99) > 0).astype(int)
    assert sure_pairs(data, score, lags=0) >= 3
    assert sure_pairs(data, score) == 0


def test_real_edges_survive_beside_unrelated_walks():
    data, errors = autoregressive(400, 4, 1), noise(400, 4, seed=1)
    data = data.assign(follows=data["a"] + errors["a"], x=errors["b"])
    data["y"] = 0.3 * data["x"] + errors["c"]
    found = adjacent(data)
    assert found.loc["a", "follows"] > 0.9
    assert found.loc["x", "y"] > 0.9
    assert sure_pairs(data) == 2


def test_equivalent_dags_stay_alike():
    dataset, score = load_data(autoregressive(300, 3, 1).assign(z=noise(300, 1, 5)), "bge")
    fitted = score.fit(dataset)
    assert dataset.tolls[0, 1] > 10
    forwards = fitted.local("a") + fitted.local("b", "a") + fitted.local("c", "b")
    assert fitted.local("c") + fitted.local("b", "c") + fitted.local("a", "b") == pytest.approx(
        forwards
    )


@pytest.mark.parametrize("kind", ["gaussian", "curved", "mixed", "discrete"])
def test_independent_rows_are_left_alone_however_they_are_sorted(kind):
    for seed in range(2):
        data, _ = bn.simulate(8, 400, kind=kind, seed=seed)
        for keys in ([], ["X0"], ["X1", "X2"], list(data)):
            dataset, _ = load_data(data.sort_values(keys, ascending=seed == 0), None)
            assert dataset.weights is None
            assert dataset.tolls is None


@pytest.mark.parametrize("kind", ["gaussian", "ordinal", "positive"])
@pytest.mark.parametrize("parts", [3, 8])
def test_rows_sorted_by_a_total_are_left_alone(kind, parts):
    for seed in range(3):
        data, _ = bn.simulate(8, 600, kind=kind, seed=seed)
        total = data.iloc[:, :parts].astype(float).sum(axis=1)
        assert load_data(data.iloc[total.argsort(kind="stable")], None)[0].source is None


def test_rows_sorted_by_a_total_within_sites_are_left_alone():
    data = bn.simulate(6, 600, seed=0)[0]
    data = data.assign(total=data.sum(axis=1), site=list("xyz") * 200)
    data = data.sort_values(["site", "total"]).drop(columns="total")
    assert load_data(data, None)[0].source is None


def test_an_effect_that_sorts_the_rows_is_told_from_a_trend_that_moves_them():
    for seed in range(3):
        data = noise(500, 6, seed)
        effect = data.sum(axis=1) + 2 * noise(500, 1, seed + 10)["a"]
        assert load_data(data.iloc[effect.argsort()], None)[0].source is None
        assert sure_pairs(data.add(np.linspace(0, 4, 500), axis=0)) == 0


def test_a_steady_difference_does_not_excuse_other_series():
    born = 1950 + 10 * noise(500, 1, 9)["a"]
    data = autoregressive(500, 4, 1).assign(born=born, age=np.linspace(2000, 2020, 500) - born)
    assert adjacent(data).iloc[:4, :4].to_numpy().max() < 0.9


@pytest.mark.parametrize("groups", [2, 4])
@pytest.mark.parametrize("years", [12, 20, 600])
def test_stacked_groups_beside_a_rising_column_make_no_edges(groups, years):
    year = 2000 + np.arange(600) * years // 600 / 2
    tables = [stacked(groups, 600 // groups, 5, x).assign(g=year) for x in range(3)]
    assert sum(sure_pairs(table, None, lags=0) for table in tables) >= 5
    assert sum(sure_pairs(table, None) for table in tables) <= 1


def test_a_sorted_column_may_have_any_effect_at_each_of_a_few_levels():
    assert load_data(stacked(6, 100, 5), None)[0].source is None


def test_the_notes_say_what_was_found_and_what_to_do(capsys):
    load_data(autoregressive(300, 3, 1), "bge")
    said = capsys.readouterr().err
    assert all(x in said for x in ("not independent", "`lags`", "`groups`", "lags=0"))


def test_a_stated_sample_size_is_kept():
    dataset, _ = load_data(autoregressive(300, 3, 1), bn.BIC(effective_sample_size=50))
    assert dataset.weights is None
    assert dataset.tolls is None


def test_copies_give_the_result_of_the_originals():
    data, _ = bn.simulate(5, 80, seed=2)
    copied = pd.concat([data, data.iloc[:10].loc[[*range(10)] * 20]])
    np.testing.assert_allclose(adjacent(copied), adjacent(data), atol=1e-8)


def test_equal_rows_that_chance_explains_are_no_copies():
    rng = np.random.default_rng(0)
    zeros = rng.exponential(size=(600, 4)) * (rng.random((600, 4)) < 0.2)
    for values in (zeros, rng.normal(size=(3000, 2)).round(1), rng.integers(7, size=(600, 4))):
        assert load_data(named(values), "bge")[0].weights is None


def test_sampling_weights_make_no_edges_and_have_no_scale():
    data, weights = noise(500), np.random.default_rng(1).lognormal(size=500)
    expected = adjacent(data, weights=weights)
    assert expected.to_numpy().max() < 0.9
    for scaled in (weights * 1e4, weights / weights.sum()):
        np.testing.assert_allclose(adjacent(data, weights=scaled), expected, atol=1e-8)
    assert sure_pairs(data, weights=np.rint(weights * 1000)) == 0
    assert sure_pairs(data, weights=np.rint(weights * 1000), weight_kind="counts") > 5


@pytest.mark.parametrize("rows", [80, 500])
def test_whole_survey_weights_on_categories_are_no_counts(rows):
    rng = np.random.default_rng(2)
    data, weights = named(rng.integers(2, size=(rows, 5))), rng.integers(300, 3000, rows)
    weights[0] = 1
    assert sure_pairs(data, "bdeu", weights=weights) == 0


@pytest.mark.parametrize("size", [3, 8, 12])
@pytest.mark.parametrize("levels", [2, 4])
def test_small_survey_weights_are_told_from_counts(size, levels):
    rng = np.random.default_rng(3)
    data, weights = named(rng.integers(levels, size=(600, size))), rng.integers(1, 6, 600)
    kish = weights.sum() ** 2 / (weights @ weights)
    assert load_data(data, None, weights=weights)[0].n == pytest.approx(kish)
    assert load_data(data.value_counts().reset_index(), None, weights="count")[0].n == 600


@pytest.mark.parametrize(("size", "rows"), [(6, 2000), (12, 2000), (30, 500)])
@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_counts_of_closely_tied_columns_stay_counts(size, rows, noise):
    rng = np.random.default_rng(0)
    codes = (rng.integers(3, size=(rows, size)) * (rng.random((rows, size)) < noise)).cumsum(axis=1)
    data = pd.DataFrame((codes + rng.integers(3, size=(rows, 1))) % 3).add_prefix("x")
    counted = data.value_counts().reset_index()
    assert load_data(counted, None, weights="count")[0].n == rows


def test_counts_stay_counts_in_each_group_or_with_empty_cells():
    rows = bn.simulate(6, 1500, kind="discrete", levels=3, seed=4)[0]
    counted = rows.value_counts().reset_index()
    assert load_data(counted.drop(columns="X0"), None, weights="count")[0].n == 1500
    grouped = load_data(counted, None, weights="count", groups="X0")[0]
    assert grouped.describe()["design"]["weights"] == "counts"


def test_copies_of_a_few_rounded_measurements_count_once():
    data = (50 + 10 * noise(60)).round()
    assert load_data(pd.concat([data] * 10), None)[0].n == pytest.approx(60)


def test_counts_stay_counts_in_three_rows_or_without_a_column():
    three = pd.DataFrame({"a": list("xxy"), "b": list("uvv"), "count": [30, 20, 50]})
    assert load_data(three, "bdeu", weights="count")[0].n == 100
    rows = named(np.random.default_rng(0).integers(3, size=(5000, 4)))
    margin = rows.value_counts().reset_index().drop(columns="a")
    assert load_data(margin, "bdeu", weights="count")[0].n == 5000


def test_a_table_of_counts_equals_its_rows():
    data, _ = bn.simulate(4, 3000, kind="discrete", seed=3)
    counted = data.value_counts().reset_index()
    np.testing.assert_allclose(adjacent(counted, "bdeu", weights="count"), adjacent(data, "bdeu"))


@pytest.mark.parametrize("name", ["subject_id", "PatientID", "participant"])
def test_labels_of_subjects_are_no_measurement(name, capsys):
    data = stacked(15, 40, 6).rename(columns={"g": name}).sample(frac=1, random_state=0)
    found = adjacent(data, None)
    assert name not in found
    assert found.to_numpy().max() < 0.9
    assert f'groups="{name}"' in capsys.readouterr().err
    assert name in load_data(data, None, types={name: "continuous"})[0].names


def test_a_few_subjects_are_a_name():
    dataset, _ = load_data(stacked(4, 30, 2).rename(columns={"g": "site_id"}), None)
    assert dataset.variables[-1].kind == "nominal"


def test_the_searches_are_safe_too():
    data = autoregressive(500, 6, 1)
    assert len(bn.pc(data, lags=0, progress=False).edge_strings()) > 4
    assert not bn.pc(data, progress=False).edge_strings()
    assert not bn.boss(data, "bic").edges


def test_unrelated_weather_has_no_edge(shared):
    assert sure_pairs(shared / "data/studies/weather_unrelated.csv", None) == 0


def test_shifts_that_interventions_explain_cost_nothing():
    data = noise(600, 3).assign(dose=np.repeat(["low", "high", "low", "high"], 150))
    data[["a", "b"]] += np.where(data[["dose"]] == "high", 2, 0)
    data["set"] = np.repeat(["dose", "dose", "dose;c", "dose;c"], 150)
    assert load_data(data, None, interventions="set")[0].source is None
