"""The `sample` and `scores` commands, and what all commands share."""

import io
import pickle
import signal

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from bayesnet.samplers.run import driver
from tests.support.runs import ROOT, UNCONVERGED, assert_same_draws, finish, python, quick, table

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)
QUICK = "--sweeps 60 --draws 30 --chains 2 --seed 5"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds data.csv."""
    monkeypatch.chdir(tmp_path)
    table().to_csv("data.csv", index=False)

    def run(line, status=0):
        capsys.readouterr()
        assert main(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


def test_the_table_has_the_numbers_of_the_saved_run_and_the_verdict(command):
    out, err = command("sample data.csv --seed 1 -o run.nc")
    edges = bn.edge_table(bn.load("run.nc"), 0.1)
    rows = out.split("\n\n")[1].splitlines()[1:]
    layout = "{} {}" + " {:.3f} ({:.3f})" * 3 + " {} {:+.2f}"
    expected = [
        layout.format(*x[:8], x.directed_by, x.sign * x.strength)
        for x in edges.itertuples(index=False)
    ]
    assert [" ".join(row.split()) for row in rows] == expected
    assert "seed 1.\nConverged" in out
    assert "80 rows" in err
    assert "onverged" not in err


@pytest.mark.parametrize("kind", ["", "--blankets"])
def test_a_run_that_has_not_converged_is_marked_and_exits_3(command, kind):
    out, err = command(f"sample data.csv {QUICK} --max-parents 1 {kind}", 3)
    assert out.startswith("NOT CONVERGED")
    assert "Leave --sweeps out" in out
    assert (out + err).count("--max-parents 1 is reached") == 1
    out, err = command(f"sample data.csv {QUICK} --format csv {kind}", 3)
    assert set(pd.read_csv(io.StringIO(out))["converged"]) == {False}
    assert err.lower().count("not converged") == 1


def test_blankets_are_those_of_the_library(command):
    out, _ = command(f"sample data.csv {QUICK} --format csv --blankets --threshold 0.3", 3)
    rows = pd.read_csv(io.StringIO(out))
    expected = bn.markov_blanket_probabilities(quick()).to_pandas()
    assert len(rows) == np.triu(expected >= 0.3).sum()
    for row in rows.itertuples():
        assert row.blanket == pytest.approx(expected.loc[row.variable, row.other], abs=1e-5)


def test_names_stay_text(command):
    names = ["=1+1", "@a", 'b,"c"', "-d", "e\x1b[2J"]
    table().set_axis(names, axis=1).to_csv("odd.csv", index=False)
    out, _ = command(f"sample odd.csv {QUICK} --format csv --threshold 0", 3)
    rows = pd.read_csv(io.StringIO(out))
    assert {*rows["source"], *rows["target"]} == {"'=1+1", "'@a", 'b,"c"', "'-d", "e\x1b[2J"}
    assert "\x1b" not in command(f"sample odd.csv {QUICK} --threshold 0", 3).out


def test_an_empty_table_says_so(command):
    pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"]).to_csv("x.csv")
    assert "There are none." in command("sample x.csv --seed 1 --threshold 0.9").out


def test_the_consensus_graph_is_written(command):
    command("sample data.csv --seed 1 -o run.nc --graph graph.txt")
    expected = bn.consensus(bn.load("run.nc")).edge_strings()
    assert bn.read_graph("graph.txt").edge_strings() == expected
    assert "best DAG" in command("sample data.csv --resume run.nc --graph graph.bnlearn").err
    assert (
        bn.read_graph("graph.bnlearn").to_networkx().edges == bn.best_dag(bn.load("run.nc")).edges
    )


def test_errors_name_options_as_each_command_spells_them(command):
    assert "--starts must be" in command("pag data.csv --starts 0", 2).err


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("", "FILE"),
        ("none.csv", "none.csv"),
        ("data.csv --score best", "--score must be"),
        ("data.csv --chains 0", "--chains must be"),
        ("data.csv --time-limit -1", "--time-limit must be"),
        ("data.csv --draws 10", "Set --draws to"),
        ("data.csv --threshold 2", "--threshold must be"),
        ("data.csv --edge-penalty nan", "--edge-penalty must be"),
        ("data.csv --moves edge", "--moves is an option of --method structure"),
        ("data.csv --categorical height", "height"),
        ("data.csv --knowledge none.txt", "none.txt"),
        ("data.csv -o data.csv", "overwrite"),
        ("data.csv -o link.nc", "overwrite"),
        ("data.csv --graph ./data.csv", "overwrite"),
        ("data.csv --knowledge k.txt --graph k.txt", "overwrite"),
        ("data.csv -o new.dot --graph new.dot", "overwrite"),
        ("data.csv -o edges.csv", "--format csv"),
        ("data.csv -o none/run.nc", "no folder"),
        ("data.csv -o .", "folder"),
        ("data.csv --graph none/graph.dot", "no folder"),
        ("data.csv --graph graph.docx", "graph.docx"),
        ("spaced.csv --graph graph.txt", "blood pressure"),
        ("data.csv --resume none.nc", "none.nc"),
        ("data.csv --resume data.csv", "not a saved result"),
    ],
)
def test_bad_input_exits_2_before_sampling(command, line, named, monkeypatch, tmp_path):
    monkeypatch.delattr(driver.Run, "start")
    (tmp_path / "link.nc").symlink_to("data.csv")
    table().rename(columns={"blood_pressure": "blood pressure"}).to_csv("spaced.csv", index=False)
    (tmp_path / "k.txt").write_text("/knowledge\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out, err = command(f"sample {line}", 2)
    assert out == ""
    assert named in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_resuming_keeps_the_saved_run_unless_told_to_replace_it(command, tmp_path):
    command("sample data.csv --sweeps 30 -o run.nc", 3)
    before = (tmp_path / "run.nc").read_bytes()
    assert (
        "--draws 1000, not 900"
        in command("sample data.csv --draws 900 --resume run.nc -o run.nc", 2).err
    )
    assert "Add -o" in command("sample data.csv --resume run.nc").err
    assert (tmp_path / "run.nc").read_bytes() == before
    command("sample data.csv --resume run.nc -o run.nc")
    assert bn.check(bn.load("run.nc")).converged


def test_levels_edge_probabilities_and_a_score_function(command, tmp_path):
    pd.DataFrame({"a": [0, 1, 1] * 9, "b": [0, 1, 2] * 9}).to_csv("pair.csv", index=False)
    (tmp_path / "flat.py").write_text("def score(name, parents):\n    return 0.0\n")
    line = "sample pair.csv --method exact --seed 1 -o run.nc --score"
    command(f"{line} flat.py:score --levels a 0,1,2 --edge-probability a b 0.8")
    run = bn.load("run.nc")
    assert bn.settings_of(run)["data"]["levels"]["a"] == ["0", "1", "2"]
    edge = bn.edge_probabilities(run).sel(source="a", target="b")
    assert float(edge) == pytest.approx(4 / 6, abs=4 * float(edge.mcse))
    assert "no function 'other'" in command(f"{line} flat.py:other", 2).err
    assert "absent.py: there is no" in command(f"{line} absent.py:score", 2).err
    assert "a number" in command(f"{line} bdeu --edge-probability a b high", 2).err
    assert "outside its levels" in command(f"{line} bdeu --levels b 0,1", 2).err


@pytest.mark.parametrize("line", ["sample --method exact", "pag", "compare --method exact"])
def test_the_notes_on_the_data_are_printed_once(command, line):
    assert command(f"{line} data.csv --quiet").err.count("80 rows.") == 1


def test_repeating_a_killed_command_does_not_replace_its_checkpoint(command, monkeypatch):
    def die(run):
        raise SystemExit

    line = f"sample data.csv {QUICK} -o run.nc"
    with monkeypatch.context() as patch:
        patch.setattr(driver.Run, "_next_round", die)
        with pytest.raises(SystemExit):
            command(f"{line} --checkpoint-every 1e-9")
    assert "--resume run.nc" in command(line, 2).err
    bn.save(quick(), "other.nc")
    assert "--resume run.nc" in command(f"{line} --resume other.nc", 2).err
    command(f"{line} --resume run.nc", 3)
    assert_same_draws(bn.load("run.nc"), quick())


@pytest.mark.parametrize("line", ["sample", "compare", "scores"])
def test_no_command_replaces_a_run_that_reached_its_time_limit(command, line, tmp_path):
    command("sample data.csv --score bge --sweeps 1000000000 --time-limit 0.001 -o run.nc", 3)
    before = (tmp_path / "run.nc").read_bytes()
    assert "its time limit. Continue it" in command(f"{line} --example -o run.nc", 2).err
    assert (tmp_path / "run.nc").read_bytes() == before


FULL_DISK = """
import resource, sys
from bayesnet.cli.main import main

resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
sys.exit(main(sys.argv[1:]))
"""


def test_a_run_that_cannot_be_saved_is_still_printed(command, tmp_path):
    line = f"sample data.csv {QUICK} -o run.nc"
    expected, before = command(line, 3).out, (tmp_path / "run.nc").read_bytes()
    out, err = finish(python("-c", FULL_DISK, *line.split(), cwd="."), 2)
    assert out == expected
    assert err.count("run.nc: File too large") == 1
    assert (tmp_path / "run.nc").read_bytes() == before
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data.csv", "run.nc"]


@pytest.mark.parametrize("line", ["sample", "compare"])
def test_control_codes_in_names_reach_a_file_but_never_a_terminal(command, line, monkeypatch):
    name = "a\x1b[2J\x9b"
    table().rename(columns={"bmi": name}).to_csv("odd.csv", index=False)
    line = f"{line} odd.csv --method exact --score bge --format csv"
    out, err = command(line)
    assert name in out
    assert "\x1b" not in err
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    out = command(line).out
    assert r"a\x1b[2J\x9b" in out
    assert "\x1b" not in out


def test_a_file_of_scores_has_the_posterior_of_its_data(command):
    out, _ = command("scores data.csv --score bic --max-parents 2 -o data.jkl")
    assert out.splitlines()[:2] == ["0 age", "1 exercise"]
    expected = bn.exact_edge_probabilities(table(), score="bic", max_parents=2)
    np.testing.assert_allclose(bn.exact_edge_probabilities("data.jkl"), expected, atol=1e-9)
    assert "adjacency" in command("sample data.jkl --seed 1").out
    assert "overwrite" in command("scores data.csv -o data.csv", 2).err
    table(gaps=True).to_csv("gaps.csv", index=False)
    assert "--missing drop" in command("scores gaps.csv -o gaps.jkl", 2).err


def test_options_are_named_as_the_caller_knows_them(command):
    assert "--chains must be" in command("sample data.csv --chains 0", 2).err
    assert "--starts must be" in command("pag data.csv --starts 0", 2).err
    err = command("sample data.csv --method structure --replicas 2", 2).err
    assert "--replicas is an option of --method order alone" in err
    assert "'seed=1'" in command("sample data.csv --weights seed=1", 2).err
    with pytest.raises(ValueError, match=r'^replicas is an option of method="order"') as raised:
        bn.sample(table(), method="structure", replicas=2)
    assert pickle.loads(pickle.dumps(raised.value)).option == "replicas"


def test_another_process_makes_the_same_draws_and_compiles_nothing(command):
    out, _ = command(f"sample data.csv {QUICK} -o here.nc", 3)
    line = f"-m bayesnet sample data.csv {QUICK} -o there.nc"
    child = python(*line.split(), cwd=".", PYTHONHASHSEED="7", NUMBA_DEBUG_CACHE="1")
    child_out, child_err = finish(child, 3)
    assert out in "".join(x for x in child_out.splitlines(True) if not x.startswith("[cache]"))
    assert "data loaded" in child_out
    assert "data saved" not in child_out
    assert "Compiling" not in child_err
    assert_same_draws(bn.load("here.nc"), bn.load("there.nc"))


INTERRUPTED = """
import signal, sys
from bayesnet.cli.main import main
from bayesnet.samplers.run import progress

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
progress._LOG_EVERY = 0
sys.exit(main(sys.argv[1:]))
"""


def test_ctrl_c_prints_and_saves_the_draws_so_far(command):
    line = "sample data.csv --sweeps 1000000000000 -o run.nc"
    child = python("-c", INTERRUPTED, *line.split(), cwd=".")
    assert any("sweeps" in text for text in child.stderr)
    child.send_signal(signal.SIGINT)
    out, err = finish(child, 3)
    assert out.startswith("NOT CONVERGED")
    assert "Traceback" not in err
    assert bn.settings_of(bn.load("run.nc"))["stop_reason"] == "interrupted"


def test_help_imports_nothing_heavy():
    out, imports = finish(python("-X", "importtime", "-m", "bayesnet", "--help", cwd=ROOT))
    assert "sample" in out
    assert not [name for name in ("numpy", "numba", "pandas") if name in imports]
