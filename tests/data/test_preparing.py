import json

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.data.preparing import prepare

ROWS = 120


@pytest.fixture
def numbers():
    return bn.simulate(5, ROWS, seed=0)[0].set_axis(list("abcde"), axis=1)


@pytest.fixture
def codes():
    return bn.simulate(4, ROWS, kind="discrete", mean_degree=0, seed=1)[0]


def cycle(*values):
    return [values[row % len(values)] for row in range(ROWS)]


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        (cycle("b", "a", None), ("a", "b")),
        (cycle(True, False), ("False", "True")),
        (pd.array(cycle(True, False, None), dtype="boolean"), ("False", "True")),
        (cycle(10, 2), ("2", "10")),
        (cycle(10.0, 2.0, np.nan), ("2", "10")),
        (pd.array(cycle(10, 2, None), dtype="Int64"), ("2", "10")),
        (pd.array(cycle(10, 2, None), dtype="int64[pyarrow]"), ("2", "10")),
        (cycle(*range(12)), tuple(map(str, range(12)))),
        (cycle("1", "2", "3+"), ("1", "2", "3+")),
        (cycle(1, "many"), ("1", "many")),
        (pd.Categorical(cycle("low", "mid"), ["low", "mid", "high"]), ("low", "mid", "high")),
        (cycle(*range(13)), None),
        (cycle(0.5, 1.5), None),
        (pd.array(cycle(0.5, 1.5, None), dtype="Float64"), None),
        (cycle(*map(str, range(40))), None),
        (np.array(cycle(0.5, 1.5), dtype=object), None),
    ],
)
def test_typing(numbers, column, levels):
    dataset = prepare(numbers.assign(x=column))
    assert dataset.levels == (None,) * 5 + (levels,)
    assert np.array_equal(np.isnan(dataset.values[:, -1]), pd.isna(column))
    assert ("1 nominal: x" in dataset.notes[0]) == (levels is not None)
    assert json.loads(json.dumps(dataset.describe())) == dataset.describe()


def test_overrides(codes):
    def categories(data=codes, **options):
        return list(prepare(data, **options).describe()["levels"])

    assert categories(categorical=["X1"]) == categories(categorical="X1") == ["X1"]
    assert categories(codes.to_numpy(), categorical=["X1"]) == ["X1"]
    assert categories(codes.to_numpy(), categorical=[1]) == ["X1"]
    assert categories(categorical={"X1": False}) == ["X0", "X2", "X3"]
    assert categories(categorical=[]) == categories(columns="numbers") == []
    assert categories(codes + 0.5, columns="categories") == list(codes)
    declared = prepare(codes, categorical={"X0": [3, 2, 1, 0]})
    assert np.array_equal(declared.values[:, 0], 3 - codes.X0)


def test_inputs_agree_and_stay_untouched(numbers):
    frame = numbers.set_axis([f"X{index}" for index in range(5)], axis=1)
    before = frame.copy()
    dataset = prepare(frame)
    assert dataset.values.flags.f_contiguous
    assert prepare(dataset) is dataset
    for same in (frame.to_numpy(), frame.to_numpy().tolist(), frame.to_dict("list")):
        assert prepare(same).digest() == dataset.digest()
    assert prepare(frame + 1e-9).digest() != dataset.digest()
    assert prepare(frame, weights=np.full(ROWS, 2)).digest() != dataset.digest()
    dataset.values[:] = 0
    pd.testing.assert_frame_equal(frame, before)


BAD_COLUMNS = {
    "'b', 'x' are duplicates": [lambda t: t.b, lambda t: 1e6 - 1.8 * t.b],
    "'a', 'c', 'x' are exactly collinear": [lambda t: (t.a - 3 * t.c).round(7)],
    "'x' has an infinite value": [cycle(1.0, np.inf), lambda t: t.a.mask(t.index == 3, -np.inf)],
    "'x'.*'high' in row 3": [
        lambda t: t.a.astype(object).mask(t.index == 3, "high"),
        ["1", "2", "1", "high"] + ["2"] * (ROWS - 4),
    ],
    "'x'.*identifier": [[f"P{row}" for row in range(ROWS)]],
    "'x'.*units": [[f"{row % 20} kg" for row in range(ROWS)]],
    "'x' holds date": [pd.date_range("2020", periods=ROWS)],
    "'x' is too large or too small": [lambda t: t.a**2 * 1e200, lambda t: t.a**2 * 1e-200],
}


@pytest.mark.parametrize(
    ("cause", "column"), [(cause, it) for cause, columns in BAD_COLUMNS.items() for it in columns]
)
def test_bad_column_is_named(numbers, cause, column):
    with pytest.raises(ValueError, match=cause):
        prepare(numbers.assign(x=column))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"categorical": ["z"]}, "categorical: there is no column named 'z'"),
        ({"categorical": {"X0": [0, 1]}}, "'X0' holds '2', outside its levels"),
        ({"categorical": {"X0": "yes"}}, "True, False or a list"),
        ({"missing": "ignore"}, "missing must be"),
        ({"weights": "z"}, "weights: there is no column named 'z'"),
        ({"weights": [1, 2]}, "120 numbers"),
        ({"weights": cycle(1, -1)}, "negative"),
        ({"weights": cycle(1, np.nan)}, "missing"),
        ({"weights": cycle(1 / ROWS)}, "the weights add up to 1,"),
        ({"interventions": "z"}, "interventions: there is no column named 'z'"),
        ({"interventions": cycle("X0", "z")}, "no column named 'z'"),
        ({"interventions": pd.DataFrame({"X0": cycle(0, 2)})}, "'X0' must hold only True"),
        ({"interventions": pd.DataFrame({"X0": [True]})}, "120 rows"),
    ],
)
def test_bad_option_is_named(codes, options, cause):
    with pytest.raises(ValueError, match=cause):
        prepare(codes, **options)


def test_bad_tables(numbers):
    for table, cause in [
        (numbers.head(3), "Too few rows"),
        (numbers.head(0), "Too few rows"),
        (numbers[[]], "no columns"),
        (numbers.set_axis(list("abcda"), axis=1), "repeated: 'a'"),
        (numbers.a, "2-D array"),
        (numbers.cov(), "like a covariance matrix"),
        (numbers.assign(patient_id=np.arange(ROWS) * 7), "'patient_id'.*identifier"),
        (numbers.assign(x=cycle("p", "q"), y=cycle(0.5, 2.5)), "'x', 'y' are duplicates"),
        (np.broadcast_to(0.0, (10, 5001)), "5,001 variables"),
        (np.broadcast_to(0.0, (10**8, 10)), "cells"),
        (pd.DataFrame({"x": [f"w{row % 1001}" for row in range(5000)]}), "1,001 levels"),
    ]:
        with pytest.raises(ValueError, match=cause):
            prepare(table)
    with pytest.raises(ValueError, match=r"'a'.*or a measurement"):
        prepare(numbers, columns="categories")
    with pytest.raises(ValueError, match="'x' must hold numbers"):
        prepare(numbers.assign(x=cycle("p", "q")), columns="numbers")


def test_row_numbers_are_left_out_unless_declared(numbers):
    counted = numbers.assign(row=np.arange(ROWS) + 1)
    assert prepare(counted).digest() == prepare(numbers).digest()
    assert "'row' is left out" in prepare(counted).notes[1]
    assert "row" in prepare(counted, categorical={"row": False}).names


def test_constant_and_copied_categories_are_noted(codes):
    notes = " ".join(prepare(codes.assign(never=0, again=2 - codes.X1)).notes)
    assert "'never' is constant" in notes
    assert "X1 = again" in notes


@pytest.mark.parametrize("dtype", [int, bool])
def test_one_hot_set(numbers, dtype):
    dummies = pd.get_dummies(pd.Series(cycle("r", "g", "k", "k")), dtype=dtype)
    frame = pd.concat([dummies[["r"]], numbers, dummies[["g", "k"]]], axis=1)
    for typing in ("auto", "numbers"):
        with pytest.raises(ValueError, match=r"'r', 'g', 'k' .*one-hot"):
            prepare(frame, columns=typing)
    assert "one-hot" in prepare(frame, categorical=list("rgk")).notes[-1]
    assert len(prepare(frame.drop(columns="k")).names) == 7


@pytest.mark.parametrize(("size", "rows", "gaps"), [(100, 30, 0), (6, 100, 0.05), (40, 100, 0.1)])
def test_collinearity_with_few_complete_rows(size, rows, gaps):
    data = bn.simulate(size, rows, seed=2)[0]
    blank = np.random.default_rng(0).random((rows, size + 1)) < gaps
    assert len(prepare(data.mask(blank[:, 1:])).names) == size
    for column, names in ((data.X1, "'X1'"), (data.X1 + data.X4, "'X1', 'X4'")):
        collinear = data.assign(x=column).mask(blank)
        with pytest.raises(ValueError, match=f"Columns {names}, 'x' are"):
            prepare(collinear)
        assert len(prepare(collinear, allow_collinear=True).names) == size + 1


def test_no_chance_collinearity():
    rng = np.random.default_rng(0)
    for rows in (4, 5, 8, 11, 14, 17, 30, 299, 300, 301, 305):
        assert prepare(rng.normal(size=(rows, 300))).n == rows


def test_one_of_several_relations_is_named(numbers):
    with pytest.raises(ValueError, match=r"Columns ('a', 'b', 'x'|'c', 'd', 'y') are"):
        prepare(numbers.assign(x=numbers.a + numbers.b, y=numbers.c + numbers.d))


def test_missing_policies(numbers):
    numbers.loc[:9, "b"] = numbers.loc[5:7, "d"] = np.nan
    assert prepare(numbers).missing == {"b": 10, "d": 3}
    dropped = prepare(numbers, missing="drop")
    assert dropped.digest() == prepare(numbers.dropna()).digest()
    assert "b 10, d 3. 10 of 120 rows are dropped" in dropped.notes[1]
    with pytest.raises(ValueError, match="b 10, d 3"):
        prepare(numbers, missing="error")


def test_interventions_in_each_form(numbers):
    targets = cycle("none", "a", "b; d", None)
    flags = pd.DataFrame({name: [name in (it or "") for it in targets] for name in "dba"})
    datasets = [
        prepare(numbers.assign(target=targets), interventions="target"),
        prepare(numbers, interventions=cycle([], ["a"], ["b", "d"], [])),
        prepare(numbers, interventions=flags[::-1]),
        prepare(numbers, interventions=flags.reindex(columns=list("abcde"), fill_value=0).values),
    ]
    assert len({dataset.digest() for dataset in datasets}) == 1
    assert datasets[0].intervention_targets() == [[], [0], [1, 3]]
    assert prepare(numbers.assign(target="None"), interventions="target").intervened is None


def test_weights_and_targets_follow_their_rows(numbers):
    numbers.loc[2, "e"] = np.nan
    frame = numbers.assign(count=cycle(0, 1, 2.5), target=cycle("a", "b", "c"))
    dataset = prepare(frame, weights="count", interventions="target", missing="drop")
    assert dataset.n == 40 * 3.5 - 2.5
    assert np.array_equal(dataset.intervened[:, 2], dataset.weights == 2.5)
    assert dataset.values[:2, 0].tolist() == numbers.a[[1, 4]].tolist()


def test_notes_stay_short_on_wide_tables():
    data = bn.simulate(400, 40, kind="discrete", seed=0)[0]
    notes = prepare(data.mask(np.random.default_rng(0).random(data.shape) < 0.1)).notes
    assert len(" ".join(notes)) < 800


def test_covariance(numbers):
    covariance = bn.Covariance(numbers.cov()[::-1], ROWS)
    assert covariance.names == tuple("abcde")
    assert np.allclose(covariance.matrix, np.cov(numbers.T))
    assert prepare(covariance, transform=True).n == ROWS
    with pytest.raises(ValueError, match="weights needs the rows"):
        prepare(covariance, weights="a")
    with pytest.raises(ValueError, match="'a', 'b', 'x' are exactly collinear"):
        prepare(bn.Covariance(numbers.assign(x=numbers.a + numbers.b).cov(), ROWS))


@pytest.mark.parametrize(
    ("matrix", "n", "cause"),
    [
        ([[1, 0], [0, 1]], 1, "sample size"),
        ([[1, 0, 0], [0, 1, 0]], 9, "square"),
        ([[1, 0.5], [0.2, 1]], 9, "not symmetric at 'X0', 'X1'"),
        ([[1, 0], [0, 0]], 9, "'X1' is constant"),
        ([[1, 0], [0, np.nan]], 9, "'X1' are missing"),
        ([[1, 0, 2], [0, 1, 0], [2, 0, 1]], 9, "semidefinite.*'X0', 'X2'"),
    ],
)
def test_bad_covariance(matrix, n, cause):
    with pytest.raises(ValueError, match=cause):
        bn.Covariance(matrix, n)
