import gzip
import os

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.data.preparing import prepare


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = bn.example_data().iloc[:150, :3]
    frame["smoker"] = rng.choice(["none", "None", "très peu"], len(frame))
    frame["stage"] = rng.integers(3, size=len(frame))
    frame.loc[[2, 140], "bmi"] = np.nan
    frame.loc[5, "smoker"] = np.nan
    return frame


def saved(tmp_path, text, name="data.csv"):
    path = tmp_path / name
    path.write_bytes(text.encode())
    return path


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


SAVES = {
    "plain": text,
    "tabs": lambda t: text(t, sep="\t", na_rep="*"),
    "bars": lambda t: text(t, sep="|"),
    "spaces": lambda t: text(t, sep=" ", na_rep="NA").replace("\n", "  \n "),
    "decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "semicolons and points": lambda t: text(t, sep=";"),
    "byte-order mark": lambda t: "\ufeff" + text(t, lineterminator="\r\n"),
    "old line ends": lambda t: text(t, lineterminator="\r"),
    "empty rows": lambda t: "\n,,,,\n" + text(t).replace("\n", "\n\n,,,,\n", 3) + ",,,,\n",
    "index": lambda t: text(t, index=True),
    "named index": lambda t: text(t, index=True, index_label="row"),
    "row names": lambda t: text(t.rename(index="mouse {}".format), index=True),
    "R's short header": lambda t: text(t, index=True, index_label=False, sep=" ", na_rep="NA"),
    "trailing separator": lambda t: text(t, lineterminator=",\n"),
    "trailing separator below the header": lambda t: text(t, lineterminator=",\n").replace(
        ",\n", "\n", 1
    ),
    "title": lambda t: 'Study 7, "final"\n\n' + text(t),
    "padded title": lambda t: "Study 7;;;;\nExported;May;;;\n" + text(t, sep=";", decimal=","),
    "number as title": lambda t: "2024\n" + text(t),
    "comment": lambda t: "# a, b, c, d, e, f\n" + text(t),
    "Tetrad's comments": lambda t: text(t, sep="\t").replace("\n", '\n // a "note\n', 130),
    "padded cells": lambda t: text(t, na_rep="NA").replace(",", " , "),
    "all quoted": lambda t: text(t, quoting=1),
}


@pytest.mark.parametrize("save", SAVES)
def test_untidy_file_gives_the_clean_result(tmp_path, table, save):
    dataset = prepare(saved(tmp_path, SAVES[save](table)))
    assert dataset.levels[3] == ("None", "none", "très peu")
    assert dataset.digest() == prepare(table).digest()


def test_other_containers(tmp_path, table):
    table.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text(table).encode()))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(book, sheet_name="about")
        table.to_excel(book, sheet_name="all", index=False, startrow=2, startcol=1)
        table.head(20).to_excel(book, sheet_name="few")
    for name in ("a.parquet", "a.csv.gz", "a.xlsx"):
        assert prepare(tmp_path / name).digest() == prepare(table).digest()
    assert "Read sheet 'all', one of 3." in prepare(tmp_path / "a.xlsx").notes
    assert bn.read_data(tmp_path / "a.xlsx", sheet="few").shape == (20, 5)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_pipe(table):
    reader, writer = os.pipe()
    with open(writer, "w", encoding="utf-8") as file:
        file.write(text(table))
    with open(reader):
        assert bn.read_data(f"/dev/fd/{reader}").shape == table.shape


@pytest.mark.parametrize("columns", [[0, 1, 2], [0, 2, 3], [3, 3], [4, 4, 4]])
def test_no_header_loses_no_row(tmp_path, table, columns):
    frame = bn.read_data(saved(tmp_path, text(table.dropna().iloc[:, columns], header=False)))
    assert len(frame) == len(table.dropna())
    assert frame.columns[0] == "X0"


@pytest.mark.parametrize("names", [[0, 1, 2], [7157, 1956, 672]])
def test_numbers_as_names(tmp_path, names):
    frame = bn.simulate(3, 20, seed=0)[0].set_axis(names, axis=1)
    assert list(bn.read_data(saved(tmp_path, text(frame)))) == list(map(str, names))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("just\nwords\n", "no columns"),
        ("a,b,a\n1,2,3\n4,5,6\n", "repeated: 'a'"),
        ("a,,c\n1,2,3\n4,5,6\n", "column 2 has values but no name"),
        (",b,c\n1.5,2,3\n4.5,5,6\n", "column 1 has values but no name"),
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "line 3 has 2 of 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n7,8,9\n", "column 4 has values but no name"),
        ("a,b\n" + "1,2\n" * 200 + "1,2,3\n", "line 201, saw 3"),
        ("a;b\n1,5;2\n2,5;1.234\n3,5;2\n", "'1.234' in column 2"),
        ("a,b\n" + "x,y\n" * 150 + "a,b\nx,y\n", "header is repeated in data row 151"),
        ("a,b\n" + "x,y\n" * 30 + "a,b\nx,y\n", "header is repeated in data row 31"),
        ('a,b\n1,2\n3,"4\n5,6\n', "EOF inside string"),
        ("50\na b c\n1\n.5 1\n", "3 names but 2 rows"),
        ("50\na b c\n1\n.5 1\n.2 1\n", "covariances of 'c'"),
        ("50\na\tb\n1.5\n0.5\t1,200\n", "'b' include '1,200'"),
    ],
)
def test_bad_file_names_its_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"data.csv: .*{cause}"):
        bn.read_data(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("cell", "decimal"), [("oops", "."), ("oops", ","), ("#DIV/0!", "."), ("inf", ".")]
)
def test_bad_cell_is_located(tmp_path, table, cell, decimal):
    marked = table.assign(bmi=table.bmi.mask(table.index == 120, 99.5))
    content = text(marked, sep="\t", decimal=decimal).replace(f"99{decimal}5", cell)
    with pytest.raises(ValueError, match=f"'bmi'.*'{cell}' in data row 121"):
        prepare(saved(tmp_path, content))


def test_thousands_separators_are_not_guessed(tmp_path, table):
    content = text(table.assign(age=table.age.map(lambda age: f"{age * 101:,}")), sep="\t")
    with pytest.raises(ValueError, match=r"'age'.*thousands"):
        prepare(saved(tmp_path, content))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.csv.gz"])
def test_missing_and_damaged_files(tmp_path, name):
    with pytest.raises(ValueError, match=f"{name}: there is no such local file"):
        bn.read_data(tmp_path / name)
    (tmp_path / name).write_bytes(b"PK\x03\x04\xff\xfe broken")
    with pytest.raises(ValueError, match=name):
        bn.read_data(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        "50\na b c\n1.0\n .5 2\n-.1 0 3",
        "/covariance\n50\na\tb\tc\n1\t\n.5\t2\t\n-.1\t0\t3\t\n\n",
        "Study 7\n50;;\na;b;c\n1,0;;\n0,5;2;\n\N{MINUS SIGN}0,1;0;3\n",
        "50,,\na,b,c\n1,.5,-.1\n.5,2,0\n-.1,0,3\n",
    ],
)
def test_covariance_file(tmp_path, content):
    covariance = bn.read_data(saved(tmp_path, content))
    assert (covariance.n, covariance.names) == (50, ("a", "b", "c"))
    assert covariance.matrix.tolist() == [[1, 0.5, -0.1], [0.5, 2, 0], [-0.1, 0, 3]]


def test_shared_files_are_accepted(shared):
    files = [*(shared / "data/real").iterdir(), *(shared / "data/bench").glob("*.csv")]
    others = ("knowledge", "truth", "edges", "_dag")
    datasets = {
        path.name: prepare(path, transform=True)
        for path in files
        if not any(word in path.name for word in others)
    }
    assert datasets["cites.cov.txt"].n == 164
    assert datasets["myocardial-infarction.txt"].missing["C89"] == 1696
    assert not datasets["alarm.csv"].continuous.any()
    assert {"erk", "pka"} <= datasets["sachs.observational.853.txt"].transforms.keys()
    assert not any(it.transforms for name, it in datasets.items() if name.startswith("gauss"))
