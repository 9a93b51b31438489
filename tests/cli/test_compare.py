import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from bayesnet.diagnostics.comparison.api import stored_comparison

EXACT = "--method exact --seed 1 --quiet"


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A table with one skewed column, in data.csv, with its graph in truth.txt."""
    monkeypatch.chdir(tmp_path)
    data, truth = bn.simulate(5, 300, latents=1, seed=2)
    data["X0"] = np.exp(data["X0"])
    data.to_csv("data.csv", index=False)
    bn.write_graph(truth, "truth.txt")
    return data


@pytest.fixture
def command(capsys):
    def run(line, status=0):
        capsys.readouterr()
        assert main(["compare", *line.split()]) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        return err if status == 2 else out

    return run


def test_the_saved_run_holds_what_was_printed(data, command):
    out = command(f"data.csv {EXACT} --truth truth.txt -o run.nc --plot plot.svg")
    stored = stored_comparison(bn.load("run.nc"))
    assert out.startswith(str(stored))
    assert list(stored.estimates) == ["Bfci", "BfciScoreCheck", "BOSS", "PC"]
    assert stored.latents == ["L0"]
    assert "<svg" in Path("plot.svg").read_text()
    assert command("data.csv --run run.nc --truth truth.txt") == out


@pytest.mark.parametrize("option", ["", "--score bge --transform"])
def test_searches_see_the_data_that_the_sampler_saw(data, command, monkeypatch, option):
    from bayesnet.posterior.schema import settings_of
    from bayesnet.search import pc

    seen, search = [], pc.pc
    monkeypatch.setattr(pc, "pc", lambda given, **rest: seen.append(given) or search(given, **rest))
    command(f"data.csv {EXACT} --search pc -o run.nc {option}")
    command("data.csv --run run.nc --search pc -o run.nc")
    assert [each.digest() for each in seen] == [settings_of(bn.load("run.nc"))["data_digest"]] * 2
    assert list(seen[0].transforms) == (["X0"] if option else [])


def test_the_searches_get_the_prior_of_the_run(data, command):
    command(f"data.csv {EXACT} --edge-penalty 1000 --search boss,bfci -o run.nc")
    command("data.csv --run run.nc --search boss,bfci -o again.nc")
    for path in ("run.nc", "again.nc"):
        assert not any(x.marks.any() for x in stored_comparison(bn.load(path)).estimates.values())


def test_a_graph_from_elsewhere_needs_no_data_and_csv_holds_no_formula(data, command):
    named = data.rename(columns={"X1": "=X1"})
    bn.save(bn.sample(named, method="exact", progress=False), "run.nc")
    bn.write_graph(bn.boss(named), "mine.txt")
    table = pd.read_csv(io.StringIO(command("--run run.nc --estimate mine.txt --format csv")))
    assert set(table["estimate"]) == {"mine.txt"}
    assert "'=X1" in {*table["source"], *table["target"]}
    assert not any(str(cell).startswith(("=", "-")) for cell in table.values.ravel())


def test_searches_that_cannot_use_the_data_are_left_out_or_explained(data, command):
    data.assign(set=["none", "X1"] * 150).to_csv("set.csv", index=False)
    out = command(f"set.csv {EXACT} --interventions set")
    assert out.startswith("The posterior beside BOSS\nBfci and PC are left out")
    assert "cannot use" in command(f"set.csv {EXACT} --interventions set --search pc", status=2)
    data.mask(np.eye(*data.shape, dtype=bool)).to_csv("gaps.csv", index=False)
    assert "They saw one imputation" in command(f"gaps.csv {EXACT} --precision 0.3 --search pc")


def test_a_run_that_has_not_converged_exits_3(data, command):
    out = command("data.csv --sweeps 20 --chains 1 --search boss --quiet", status=3)
    assert out.startswith("NOT CONVERGED")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data.csv --search ges", "not 'ges'"),
        ("data.csv --plot plot.txt", "--plot must end"),
        ("data.csv -o data.csv", "would overwrite"),
        ("data.csv -o table.csv", "name it RUN.nc"),
        ("data.csv --run run.nc --chains 2", "--chains has no effect"),
        ("data.csv --run run.nc --score bic", "--score has no effect"),
        ("data.csv --estimate truth.txt", "nodes that the run lacks: 'L0'"),
    ],
)
def test_bad_options_are_refused_before_sampling(data, command, monkeypatch, line, message):
    monkeypatch.setattr("bayesnet.samplers.api.sample", None)
    assert message in command(line, status=2)
