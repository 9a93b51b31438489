"""What every entry point says about the data, and about a file that it cannot read."""

from functools import partial

import pytest

import bayesnet as bn
from bayesnet._jit.compiling import Compilation
from bayesnet._utils.clock import Clock
from bayesnet.data.preparing import prepare
from bayesnet.search import inputs as study

READERS = [
    (bn.read_data, "data.csv"),
    (bn.read_jkl, "scores.jkl"),
    (bn.read_graph, "graph.dot"),
    (bn.Knowledge.read, "tiers.txt"),
]


@pytest.mark.parametrize(
    "method",
    [
        bn.boss,
        bn.exact_edge_probabilities,
        partial(bn.pc, progress=False),
        partial(bn.pc, test="fisher-z"),
        partial(bn.bfci, progress=False),
        partial(bn.sample, method="exact", progress=False),
    ],
)
def test_types_and_left_out_columns_are_printed_once_as_plain_text(method, capsys):
    method(bn.simulate(3, 50, seed=1)[0].rename(columns={"X0": "a\x1b[2J"}).assign(row=range(50)))
    err = capsys.readouterr().err
    assert err.count(r"3 continuous: a\x1b[2J, X1, X2") == err.count("'row' is left out") == 1


def test_the_notes_tell_the_type_of_every_column_of_a_wide_table():
    data = bn.simulate(50, 200, seed=1)[0]
    coded = list(data)[30:]
    summary = prepare(data.assign(**{name: data[name] > 0 for name in coded})).notes[0]
    assert all(f"{name} (2)" in summary for name in coded)


@pytest.mark.parametrize(("read", "name"), READERS)
def test_a_file_that_cannot_be_read_is_bad_input(read, name, tmp_path):
    path = tmp_path / name
    with pytest.raises(ValueError, match=f"{name}: there is no such local file"):
        read(path)
    path.write_text("größe", "utf-16")
    with pytest.raises(ValueError, match=f"{name}: it is not UTF-8"):
        read(path)
    path.unlink()
    path.mkdir()
    with pytest.raises(ValueError, match=name):
        read(path)


def test_compiling_does_not_count_towards_a_time_limit():
    clock = Clock(1e-9, Compilation(print))
    clock.compilation._spent = 3600
    assert not clock.expired()


@pytest.mark.parametrize("search", [bn.pc, bn.bfci])
def test_a_search_logs_whole_lines(search, capsys, monkeypatch):
    monkeypatch.setattr(study, "_LOG_EVERY", 0)
    search(bn.example_data())
    err = capsys.readouterr().err
    assert "\r" not in err
    assert err.endswith("\n")
    assert "\n[00:" in err


@pytest.mark.parametrize("missing", ["impute", "error"])
def test_a_search_does_not_promise_to_impute(missing, capsys):
    data = bn.example_data()
    data.loc[0, "salt"] = None
    with pytest.raises(ValueError, match=r'salt 1\. Set missing="drop"'):
        bn.bfci(data, missing=missing)
    assert "imputation" not in capsys.readouterr().err


def test_columns_that_cannot_be_used_or_saved_are_named():
    data = bn.simulate(3, 50, seed=1)[0]
    with pytest.raises(ValueError, match="'tags' holds lists"):
        prepare(data.assign(tags=[["a"]] * 50))
    with pytest.raises(ValueError, match=r"Rename 'a\\x00b'"):
        prepare(data.rename(columns={"X0": "a\0b"}))


def test_measurements_are_not_copies_of_a_category_with_a_level_for_each_row():
    data = bn.simulate(3, 50, seed=1)[0]
    assert prepare(data, categorical=["X0"]).continuous.tolist() == [False, True, True]


def test_a_family_can_be_given_by_number():
    data = bn.simulate(3, 50, seed=1)[0]
    expected = bn.BIC().fit(data).local("X2", ["X0"])
    assert bn.BIC().fit(data.to_numpy()).local(2, [0]) == expected
    # A column's label comes before its position.
    assert bn.BIC().fit(data.set_axis([1, 2, 0], axis=1)).local(0, [1]) == expected
