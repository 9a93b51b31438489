"""Files that release 0.2.0 wrote from format_1/data.csv, under its defaults.

`probabilities.json` has that release's edge probabilities of each file, and two exact posteriors.
"""

import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesnet as bn
from bayesnet.cli.main import main
from bayesnet.posterior.schema import groups_of, names_of, stat_of
from bayesnet.samplers.run.driver import Run
from tests.support.runs import UNCONVERGED, assert_same_draws

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)

FOLDER = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FOLDER / "probabilities.json").read_text())
OPTIONS = {"chains": 2, "draws": 200, "precision": 0.05, "progress": False}
KNOWLEDGE = bn.Knowledge(probabilities={("a", "c"): 0.8}, required=[("a", "b")])


def saved(name):
    """A result, and the columns that it was made from."""
    result = bn.load(FOLDER / f"{name}.nc")
    return result, pd.read_csv(FOLDER / "data.csv")[list(names_of(result))]


def assert_near(result, exact):
    edges = bn.edge_probabilities(result)
    assert bn.check(result).converged
    assert (abs(edges - np.asarray(exact)) < 4 * edges.mcse + 0.02).all()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_opens_whole(name, tmp_path):
    result = saved(name)[0]
    bn.save(result, tmp_path / "again.nc")
    with xr.open_datatree(FOLDER / f"{name}.nc", engine="h5netcdf") as written:
        before = json.loads(written["posterior"].attrs["bayesnet"])["settings"]
        for opened in (result, bn.load(tmp_path / "again.nc")):
            assert groups_of(opened).keys() == written.children.keys()
            for group, arrays in groups_of(written).items():
                xr.testing.assert_equal(groups_of(opened)[group][list(arrays)], arrays)
    for opened in (result, az.from_netcdf(FOLDER / f"{name}.nc")):
        settings = bn.settings_of(opened)
        assert {key for key in before if settings[key] != before[key]} <= {"data"}
        assert (settings["graph"], settings["lags"]) == ("dag", 0)
        assert bn.check(opened).converged == before["converged"]
        np.testing.assert_allclose(bn.edge_probabilities(opened), EXPECTED[name]["edges"], 0, 1e-6)


def test_kinds_and_a_comparison_are_carried_over():
    kinds = bn.settings_of(saved("finished")[0])["data"]["types"]
    assert (kinds["grade"], kinds["visits"]) == ("nominal", "continuous")
    comparison = bn.stored_comparison(saved("compared")[0])
    assert sorted(comparison.estimates["PC"].edge_strings()) == ["a --> b", "c --> b"]


@pytest.mark.parametrize("name", ["unfinished", "compared"])
def test_the_likelihood_is_taken_apart_from_the_prior(name):
    result, data = saved(name)
    local = bn.BGe().fit(data).local
    scores = [sum(local(x, list(dag.predecessors(x))) for x in dag) for dag in bn.dags(result)]
    np.testing.assert_allclose(stat_of(result, "graph_log_likelihood").ravel(), scores)


def test_a_converged_run_stands_unless_more_is_asked():
    result, data = saved("finished")
    assert_same_draws(result, bn.sample(data, resume=result, **OPTIONS))
    finer = bn.sample(data, resume=result, **OPTIONS | {"sweeps": 2000})
    for key in ("score", "prior", "max_parents", "data_digest", "seed"):
        assert bn.settings_of(finer)[key] == bn.settings_of(result)[key]
    assert bn.settings_of(finer)["data"]["types"] == bn.settings_of(result)["data"]["types"]
    assert_near(finer, EXPECTED["finished"]["exact"])


def test_an_unfinished_run_continues_under_its_prior():
    result, data = saved("unfinished")
    longer = bn.sample(data, resume=result, knowledge=KNOWLEDGE, **OPTIONS)
    assert bn.settings_of(longer)["total_sweeps"] > bn.settings_of(result)["total_sweeps"]
    model = {"score": "bge", "prior": "uniform", "knowledge": KNOWLEDGE}
    assert_near(longer, bn.exact_edge_probabilities(data, **model))


def test_the_command_continues_under_the_saved_score_and_transforms(tmp_path):
    line = "--exclude grade,visits,gappy --chains 2 --draws 200 --precision 0.05"
    files = [FOLDER / "data.csv", "--resume", FOLDER / "transformed.nc", "-o", tmp_path / "run.nc"]
    assert main(["sample", *map(str, files), *line.split()]) == 0
    longer, before = bn.load(tmp_path / "run.nc"), bn.settings_of(saved("transformed")[0])
    assert bn.settings_of(longer)["data"]["transforms"] == before["data"]["transforms"] != {}
    assert bn.settings_of(longer)["score"]["name"] == "bge"
    assert_near(longer, EXPECTED["transformed"]["exact"])


def test_an_imputed_run_continues_from_its_graphs_after_a_new_warm_up(monkeypatch, capsys):
    monkeypatch.delattr(Run, "restore")
    result, data = saved("imputed")
    longer = bn.sample(data, resume=result, imputations=2, **OPTIONS)
    assert "on new imputations" in capsys.readouterr().err
    assert all("too few imputations" in problem for problem in bn.check(longer).problems)
    assert bn.settings_of(longer)["total_sweeps"] >= bn.settings_of(result)["total_sweeps"] + 400
