import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import bayesnet as bn
from bayesnet._utils.safe_files import check_writable
from bayesnet.posterior.schema import groups_of, names_of, resume_arrays, settings_of, wrap_groups
from tests.support.handmade import result_of, wandering

ODD_NAMES = ["a -> b", "a", r"$\x$", "b -> a", "größe/β", "", "NA", "chain"]
STATE = {
    "stream": np.array([2**64 - 1, 0], np.uint64),
    "scalar": np.array(-np.inf),
    "empty": np.zeros((2, 0, 3), np.int16),
    "flags": np.eye(3, dtype=bool)[:, :2],
    "single": np.array([[np.nan, 1.5]], np.float32),
}


@pytest.fixture(scope="module")
def result():
    stats = {"round_trips": ("chain", np.arange(4)), "swap_rate": (("chain", "rung"), np.eye(4))}
    dense = wandering(draws=50, size=8)
    return result_of(dense, ODD_NAMES, stats, STATE, seed=2**100, knowledge=None, n=np.int64(3))


def assert_same(first, second):
    assert type(first) is type(second)
    first, second = groups_of(first), groups_of(second)
    assert set(first) == set(second)
    for name, group in first.items():
        xr.testing.assert_identical(group, second[name])
        assert all(
            x.dtype == second[name][k].dtype for k, x in group.items() if x.dtype.kind in "iuf"
        )


def test_layout():
    dense = wandering(size=20, density=0.1)
    result = result_of(dense)
    has_edge, ends = result["posterior"]["has_edge"], result["constant_data"]
    assert has_edge.dims == ("chain", "draw", "edge")
    assert has_edge.dtype == np.int8
    source, target = ([int(name[1:]) for name in ends[end].values] for end in ("source", "target"))
    np.testing.assert_array_equal(has_edge, dense[:, :, source, target])
    np.testing.assert_array_equal(result["posterior"]["n_edges"], dense.sum(axis=(2, 3)))
    np.testing.assert_array_equal(result["posterior"]["log_score"], result["sample_stats"]["lp"])
    sizes = {"chain": 4, "draw": 300, "node": 20, "slot": dense.sum(axis=2).max()}
    assert dict(result["graphs"]["parents"].sizes) == sizes
    assert has_edge.sizes["edge"] + 2 == az.rcParams["plot.max_subplots"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("dense", "names"),
    [
        (wandering(draws=20, size=4, density=0.6), ODD_NAMES[:4]),
        (np.zeros((2, 20, 3, 3), bool), None),
        (wandering(chains=1, draws=2, size=2), None),
        (np.tile(np.eye(2, k=1, dtype=bool), (2, 20, 1, 1)), None),
        (np.triu(wandering(draws=20, size=3, density=0.6)) | np.eye(3, k=2, dtype=bool), None),
    ],
    ids=["odd names", "no edges", "two draws", "one graph", "a sure edge"],
)
def test_arviz_just_works(dense, names):
    result = result_of(dense, names)
    assert len(az.summary(result)) == result["posterior"].sizes["edge"] + 2
    assert "has_edge" in az.rhat(result)
    assert "log_score" in az.ess(result)
    assert len(az.extract(result).to_dataframe()) >= dense.shape[0] * dense.shape[1]
    az.plot_trace(result)
    if dense.shape[1] > 2:
        az.plot_rank(result)
    plt.gcf().canvas.draw()
    plt.close("all")


def test_features_follow_a_selection_of_draws():
    dense = wandering(draws=20)
    result = result_of(dense)
    late = bn.edge_probabilities(result.sel(draw=slice(10, None)))
    np.testing.assert_allclose(late, dense[:, 10:].mean(axis=(0, 1)))
    np.testing.assert_allclose(bn.edge_probabilities(result.sel(chain=2)), dense[2].mean(axis=0))


def test_save_and_load(result, tmp_path):
    file = tmp_path / "run.nc"
    bn.save(result, file)
    loaded = bn.load(file)
    bn.save(loaded, str(file))  # over the file that it came from
    assert os.listdir(tmp_path) == ["run.nc"]
    assert_same(result, bn.load(file))
    file.unlink()
    assert names_of(loaded) == tuple(ODD_NAMES)
    assert settings_of(loaded)["seed"] == 2**100
    assert resume_arrays(loaded).keys() == STATE.keys()
    for name, array in resume_arrays(loaded).items():
        np.testing.assert_array_equal(array, STATE[name], strict=True)


def test_files_pass_to_and_from_arviz(result, tmp_path):
    result.to_netcdf(tmp_path / "theirs.nc")
    assert_same(result, bn.load(tmp_path / "theirs.nc"))
    bn.save(result, tmp_path / "ours.nc")
    assert bn.edge_table(az.from_netcdf(tmp_path / "ours.nc")).equals(bn.edge_table(result))


def test_loading_gives_the_new_file_while_arviz_holds_the_old_one(result, tmp_path):
    file, shorter = tmp_path / "run.nc", result.isel(draw=slice(5))
    bn.save(result, file)
    held = az.from_netcdf(file)
    bn.save(shorter, file)
    assert bn.load(file)["posterior"].sizes["draw"] == 5 < held["posterior"].sizes["draw"]


def test_saving_compresses_and_keeps_permissions_and_links(tmp_path):
    file, link = tmp_path / "run.nc", tmp_path / "link.nc"
    file.touch(0o600)
    link.symlink_to(file)
    result = result_of(wandering(draws=1000, size=30, flip=0.01, density=0.1))
    bn.save(result, link)
    assert link.is_symlink()
    assert 0 < file.stat().st_size < result["graphs"]["parents"].nbytes / 4
    assert file.stat().st_mode & 0o777 == 0o600


KILLED_WHILE_SAVING = """
import os, signal, sys
import h5netcdf, bayesnet as bn

result = bn.load(sys.argv[1])
create_group = h5netcdf.Group.create_group

def die_half_way(group, name):
    if "sample_stats" in name:
        os.kill(os.getpid(), signal.SIGKILL)
    return create_group(group, name)

h5netcdf.Group.create_group = die_half_way
bn.save(result, sys.argv[1])
"""


def test_kill_during_a_save_leaves_the_old_file(result, tmp_path):
    file = tmp_path / "run.nc"
    bn.save(result, file)
    before = file.read_bytes()
    command = [sys.executable, "-c", KILLED_WHILE_SAVING, file]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
    assert file.read_bytes() == before
    bn.save(result, file)
    assert_same(result, bn.load(file))


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    result, file = result_of(wandering(draws=5)), tmp_path / "run.nc"
    file.write_text("old")
    result["posterior"].attrs["unsavable"] = {}
    with pytest.raises(TypeError):
        bn.save(result, file)
    assert os.listdir(tmp_path) == ["run.nc"]
    assert file.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "words"),
    [("", "folder"), ("new/", "folder"), ("no/run.nc", "no folder"), ("x" * 300, "too long")],
)
def test_a_bad_output_path_is_refused(tmp_path, name, words):
    with pytest.raises(ValueError, match=words):
        check_writable(os.path.join(tmp_path, name))
    assert not os.listdir(tmp_path)


def test_other_files_are_refused(result, tmp_path):
    bn.save(result, tmp_path / "cut")
    os.truncate(tmp_path / "cut", 5000)
    (tmp_path / "text").write_text("a,b\n1,2\n")
    (tmp_path / "empty").touch()
    xr.Dataset({"x": ("draw", [1.0])}).to_netcdf(
        tmp_path / "foreign", group="posterior", engine="h5netcdf"
    )
    newer = result_of(wandering(draws=5))
    newer["posterior"].attrs["bayesnet"] = json.dumps({"format_version": 3})
    newer.to_netcdf(tmp_path / "newer", engine="h5netcdf")
    reasons = {
        "cut": "damaged",
        "text": "not a saved result",
        "empty": "not a saved result",
        "foreign": "not a whole result",
        "newer": "format version 3",
        "absent": "no such file",
    }
    for name, words in reasons.items():
        with pytest.raises(ValueError, match=f"{name}.*{words}"):
            bn.load(tmp_path / name)


def test_a_group_that_the_user_added_is_saved_whole(tmp_path):
    days = np.array(["2020-01-01", "2021-06-30"], "datetime64[ns]")
    extra = xr.Dataset({"kept": ("day", [True, False]), "mean": 1.5}, {"day": days}, {"by": "me"})
    groups = groups_of(result_of(wandering(draws=20))) | {"observed_data": extra}
    bn.save(wrap_groups(groups, {"title": "A run"}), tmp_path / "run.nc")
    loaded = bn.load(tmp_path / "run.nc")
    assert loaded.attrs == {"title": "A run"}
    xr.testing.assert_identical(groups_of(loaded)["observed_data"], extra)
