import io

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from tests.support.queries import TRIAL_TIERS, exact, trial


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("queries"), trial(500).replace({"sex": {"m": "=m"}})
    data.to_csv(folder / "data.csv", index=False)
    idata = exact(folder / "data.csv", "mixed-bic", knowledge=TRIAL_TIERS)
    bn.save(idata, folder / "run.nc")
    return folder, idata


@pytest.fixture
def command(saved, monkeypatch, capsys):
    monkeypatch.chdir(saved[0])

    def run(line, status=0):
        capsys.readouterr()
        assert main(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()[bool(status)]

    return run


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_effects_and_predictions_are_those_of_the_functions(command, saved):
    run = saved[1], "data.csv"
    line = "effect run.nc data.csv --source marker --values -1 0 1 --target died --within sex f"
    found = table(command(f"{line} --format csv --plot curve.png"))
    draws = bn.effect(*run, "marker", "died", (-1, 0, 1), within={"sex": "f"})
    np.testing.assert_allclose(found["mean"], bn.effect_table(draws)["mean"], 1e-5)
    assert (saved[0] / "curve.png").stat().st_size > 1000
    assert "no_effect" in command("effect run.nc data.csv --source drug --target marker")
    found = table(command("predict run.nc data.csv --target sex --given drug 1 --format csv"))
    assert list(found) == ["'=m", "f"]
    np.testing.assert_allclose(found, bn.predict(*run, {"drug": 1}, "sex"), 1e-5)
    lines = command("predict run.nc data.csv --target age --rows data.csv --draws 2").splitlines()
    assert (lines[0].split(), len(lines)) == (["mean", "low", "high"], 501)


def test_adjust_and_generate(command):
    found = table(command("adjust run.nc --source drug --target died --set age --set --format csv"))
    assert found["set"].tolist() == ["age", "(empty)"]
    made = table(command("generate run.nc data.csv --rows 30 --do drug 1 --do age 50"))
    assert made[["age", "drug"]].values.tolist() == [[50, 1]] * 30
    assert set(made["sex"]) == {"'=m", "f"}


def test_a_run_holds_its_data_only_if_asked(command):
    assert "--keep-data" in command("generate run.nc", 2)
    bn.simulate(3, 90, kind="discrete", seed=0)[0].to_csv("codes.csv", index=False)
    command("sample codes.csv --score bdeu --method exact --keep-data -o kept.nc --quiet")
    assert command("generate kept.nc") == command("generate kept.nc codes.csv")
    command("generate kept.nc --bif n.bif")
    with open("n.bif") as file:
        assert file.read().count("probability") == 3


def test_bad_input_is_refused(command):
    for line, message in (
        ("effect run.nc data.csv --source age --target died", "--values must give"),
        ("effect run.nc data.csv --source age --target died --values a b", "must hold numbers"),
        ("effect run.nc data.csv --source drug --target died --within sex", "--within takes"),
        ("predict run.nc data.csv --target died --given sex x", "outside its levels"),
        ("generate run.nc data.csv --bif run.nc", "in use"),
    ):
        assert message in command(line, 2)
