"""Tables with rows or cells that are not data: each reads as the clean table, or is refused."""

import datetime
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bayesnet as bn
from bayesnet.data.dates import as_dates
from bayesnet.data.preparing import prepare
from bayesnet.scores.registry import load_data

ROWS = 120
DAYS = pd.Series(pd.date_range("2024-01-10", periods=6).repeat(ROWS // 6))


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = bn.example_data().iloc[:ROWS, :3].set_axis(["a", "b", "c"], axis=1)
    return frame.assign(site=rng.choice(["north", "south"], ROWS), n=rng.integers(1, 6, ROWS))


@pytest.fixture
def saved(tmp_path):
    def save(content, **options):
        text = content if isinstance(content, str) else content.to_csv(index=False, **options)
        (tmp_path / "data.csv").write_text(text)
        return tmp_path / "data.csv"

    return save


def refused(cause, *sources):
    for source in sources:
        with pytest.raises(ValueError, match=cause):
            prepare(source)


@pytest.mark.parametrize("separator", ";\t,")
def test_thousands_points(table, saved, separator):
    costs = [f"{cost:,}".replace(",", ".") for cost in range(811, 20000, 143)[:ROWS]]
    frame = table[["site", "n"]].assign(cost=costs)
    refused("Column (3|'cost') has '.*0' beside '954'", saved(frame, sep=separator), frame)


def test_points_between_semicolons_are_decimal_only_if_some_must_be(saved):
    refused("'1.241' in column 2", saved("a;b\n" + "1;1.241\n2;12.514\n" * 5))
    assert bn.read_data(saved("a;b\n" + "0.5;1.241\n2;12.514\n" * 5)).b[0] == 1.241
    assert bn.read_data(saved("a;b\n" + "0,5;01.02.2024\n2;02.02.2024\n" * 5)).a[0] == 0.5


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("last", [11, 55, 115])
def test_stray_quotes(table, saved, separator, last):
    lines = table.to_csv(index=False, sep=separator).split("\n")
    site = table.site[9], table.site[last - 1]
    lines[10] = lines[10].replace(site[0], f'"{site[0]}')
    lines[last] = lines[last].replace(site[1], f'{site[1]}"')
    refused(f"'site', data row 10, {last - 9} lines have run", saved("\n".join(lines)))
    if separator != " ":
        refused("'site', row 9", pd.read_csv(io.StringIO("\n".join(lines)), sep=separator))


def test_a_cell_may_have_several_lines(table, saved):
    frame = table.replace("north", "north,\nby the sea")
    assert prepare(saved(frame)).digest() == prepare(frame).digest()


@pytest.mark.parametrize(
    ("name", "first"),
    [("dose", np.arange(ROWS)[::-1] * 7), ("id", np.arange(ROWS)), ("sample", None)],
)
def test_a_header_without_its_last_name(table, saved, name, first):
    table.insert(0, name, [f"s{row}" for row in range(ROWS)] if name == "sample" else first)
    refused(
        "column 6 has values but no name", saved(table.to_csv(index=False).replace(",n\n", "\n"))
    )


def test_rs_row_names_may_have_gaps(table, saved):
    some = table[table.n > 1].rename(index=str)
    dataset = prepare(saved(some.to_csv(index_label=False, quoting=2)))
    assert dataset.digest() == prepare(some).digest()
    assert "'a' names column 2" in dataset.notes[0]


@pytest.mark.parametrize(
    "summary",
    [
        lambda t: t.sum(numeric_only=True),
        lambda t: t.sum(numeric_only=True).round(),
        lambda t: t[["b"]].sum(),
        lambda t: {**t.mean(numeric_only=True), "site": "Mean"},
    ],
)
def test_a_row_of_totals(table, saved, summary):
    row = pd.DataFrame([summary(table)])
    below = pd.concat([table, row], ignore_index=True)
    refused("totals or the like in (data row 121|row 120)", saved(below), below)
    refused("totals or the like in row 0", pd.concat([row, table], ignore_index=True))


@pytest.mark.parametrize(
    ("name", "codes"),
    [("a", [-999]), ("b", [-99, -99]), ("a", [9999]), ("b", [998, 999]), ("n", [99]), ("n", [-9])],
)
def test_codes_for_missing_values(table, saved, name, codes):
    table.loc[7 : 6 + len(codes), name] = codes
    refused(f"'{name}' has {codes[-1]}, far", saved(table), table, table.astype(str))
    assert "real value" in " ".join(prepare(table, categorical={name: False}).notes)


def test_chance_raises_no_alarm():
    rng = np.random.default_rng(0)
    for rows in (10, 15, 40) * 20:
        tails = np.rint(rng.lognormal(3, 1, rows))
        columns = [np.sort(rng.integers(60, 100, rows)), tails, *rng.poisson(1, (3, rows))]
        assert len(prepare(np.transpose(columns), allow_collinear=True).names) == 5


@pytest.mark.parametrize(
    "numbers",
    [
        np.arange(ROWS) + 1001,
        np.delete(np.arange(ROWS + 30), np.s_[40:70]),
        np.arange(ROWS)[::-1],
        np.cumsum(np.random.default_rng(0).geometric(0.5, ROWS)),
        [f"{row:03}" for row in range(ROWS)],
    ],
)
def test_row_numbers_of_any_start_and_with_gaps(table, numbers):
    dataset = prepare(table.assign(x=numbers))
    assert dataset.digest() == prepare(table).digest()
    assert "'x' is left out" in " ".join(dataset.notes)


DATES = [
    DAYS,
    DAYS.dt.date,
    DAYS.dt.to_period("D"),
    DAYS.astype("category"),
    DAYS.dt.date.astype("date32[pyarrow]"),
    *map(DAYS.dt.strftime, ["%F", "%Y/%m/%d %H:%M", "%FT%TZ", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y"]),
    *map(DAYS.dt.strftime, ["%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y"]),
]


@pytest.mark.parametrize("days", DATES)
def test_dates_are_refused_and_can_be_parsed(table, saved, days):
    days = days.where(days.index != 3)
    frame = table.assign(seen=days)
    refused("'seen' holds dates", frame, saved(frame), saved(frame, sep=";", decimal=","))
    parsed = as_dates("seen", days).dt.tz_localize(None)
    assert parsed.isna().tolist() == (DAYS.index == 3).tolist()
    assert parsed.dropna().tolist() == DAYS.drop(3).tolist()


def test_dates_in_a_workbook_and_as_declared_batches(table, tmp_path):
    frame = table.assign(seen=DAYS.dt.date)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    refused("'seen' holds dates", tmp_path / "a.xlsx")
    assert len(prepare(frame, categorical={"seen": True}).levels[-1]) == 6


SERIALS = (DAYS - pd.Timestamp("1899-12-30")).dt.days


@pytest.mark.parametrize("name", ["date", "Visit Date", "admissionDate", "DOB", "date_2", "day"])
@pytest.mark.parametrize("days", [SERIALS, SERIALS.astype("Int64"), SERIALS.astype(str)])
def test_serial_dates_are_dates(table, saved, name, days):
    frame = table.assign(**{name: days.where(days.index != 3)})
    refused(f"'{name}' holds dates", frame, saved(frame))
    parsed = as_dates(name, frame[name]).dt.tz_localize(None)
    assert parsed.dropna().tolist() == DAYS.drop(3).tolist()
    assert name in prepare(frame, types={name: "continuous"}).names


def test_other_numbers_are_no_serial_dates(table):
    for name in ("salary", "candidate", "sales_to_date", "age_days", "steps_per_day", "day1"):
        assert name in prepare(table.assign(**{name: SERIALS})).names
    assert "date" in prepare(table.assign(date=SERIALS - 45_000)).names


def test_serial_dates_tell_the_time_as_text_does(table):
    days = pd.Series(pd.bdate_range("2024-01-01", periods=ROWS))
    text, serial = (
        load_data(table.assign(date=x), None, time="date", lags=1)[0].table
        for x in (days.astype(str), (days - pd.Timestamp("1899-12-30")).dt.days)
    )
    assert len(text) == ROWS - 1
    np.testing.assert_array_equal(serial, text)


def test_a_clock_that_leaves_the_range_of_serial_dates_is_plain_numbers(table):
    clock = table.assign(timestamp=9000 + 260 * np.arange(ROWS))
    assert len(load_data(clock, None, time="timestamp", lags=1)[0].table) == ROWS - 1


def test_dates_are_not_guessed():
    for cells in (["01/02/2024", "03/02/2024"], ["13/01/2024", "01/13/2024"]):
        with pytest.raises(ValueError, match=r"'day'.*the day or the month"):
            as_dates("day", pd.Series(cells))
    for wrong in ("soon", "2024-02-31"):
        with pytest.raises(ValueError, match=f"also '{wrong}'"):
            as_dates("day", pd.Series(["2024-01-01", datetime.date(2024, 1, 2), wrong]))
    assert as_dates("day", pd.Series(["Jan-24", "Feb-24"]))[1] == pd.Timestamp("2024-02-01T00Z")
    for labels in (["10-19", "20-29"], ["MARCH10", "SEPT11"], ["1:10", "1:20"], [2023, 2024]):
        assert as_dates("x", pd.Series(labels)) is None


def test_benchpress_counts_of_levels(saved):
    codes = bn.simulate(4, ROWS, kind="discrete", levels=3, seed=1)[0].astype(int)
    counted = pd.DataFrame([[2, 3, 4, 3], *codes.to_numpy()], columns=codes.columns)
    assert prepare(saved(counted)).digest() == prepare(codes).digest()
    refused("number of levels", counted)
    assert prepare(codes.sort_values(list(codes), ascending=False)).n == ROWS


@pytest.mark.parametrize("slip", ["North", "north.", "\N{FULLWIDTH LATIN SMALL LETTER N}orth"])
def test_a_level_typed_another_way_is_noted(table, slip):
    table.loc[0, "site"] = slip
    assert "'site' differ only" in prepare(table).notes[-1]


def test_arrow_tables(table):
    for arrow in (pa.table(table), pa.RecordBatch.from_pandas(table)):
        assert prepare(arrow).digest() == prepare(table).digest()
