"""Whatever is done to a result or its file gives the right answer, or a ValueError."""

import json

import arviz as az
import h5py
import numpy as np
import pytest
import xarray as xr

import bayesnet as bn
from bayesnet.posterior.schema import build_result, groups_of, lists_of, wrap_groups
from bayesnet.posterior.soundness import sound_lists
from tests.support.handmade import parent_lists, result_of, wandering
from tests.support.runs import UNCONVERGED, assert_same_draws, quick, table

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)

NAMES = list("dbeac")
DENSE = wandering(chains=3, draws=60, size=5, flip=0.2, density=0.5)
SHUFFLE = np.random.default_rng(0).permutation(60)


@pytest.fixture(scope="module")
def result():
    return result_of(DENSE, NAMES, {"round_trips": ("chain", np.array([3, 4, 5]))})


def changed(result, change, only=None):
    groups = groups_of(result).items()
    return wrap_groups({name: change(x) if only in (None, name) else x for name, x in groups})


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.sel(node=sorted(NAMES)),
        lambda x: x.isel(node=slice(None, None, -1), chain=[2, 0, 1], edge=[1]),
        lambda x: x.isel(draw=SHUFFLE),
        lambda x: changed(x, lambda group: group.transpose(*reversed(list(group.dims)))),
        lambda x: changed(
            x.sel(node=sorted(NAMES)), lambda group: group.transpose(..., "chain"), "graphs"
        ),
        lambda x: changed(x, lambda group: group.astype(float), "graphs"),
    ],
)
def test_rearranging_changes_nothing(result, change, tmp_path):
    bn.save(change(result), tmp_path / "run.nc")
    for other in (change(result), bn.load(tmp_path / "run.nc")):
        for feature in (bn.edge_probabilities, bn.path_probabilities):
            xr.testing.assert_allclose(feature(other), feature(result))  # errors included
        assert bn.check(other).max_error == pytest.approx(bn.check(result).max_error)
        assert bn.best_dag(other).graph["log_score"] == bn.best_dag(result).graph["log_score"]
    np.testing.assert_allclose(bn.edge_probabilities(other), DENSE.mean(axis=(0, 1)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x.sel(node=["a", "b"]), "lack 'd', 'e', 'c'"),
        (lambda x: x.sel(node="a"), "lack"),
        (lambda x: x.isel(node=[0, 0, 1, 2, 3, 4]), "too many nodes"),
        (lambda x: x.isel(slot=[0]), "slots were cut off"),
        (lambda x: x.isel(slot=0), "must keep the dimensions"),
        (lambda x: x.isel(slot=slice(None, None, -1)), "legal graph"),
        (lambda x: x.isel(chain=[0, 0]), "chains twice"),
        (lambda x: x.isel(draw=[0, 1, 1]), "draws twice"),
        (lambda x: changed(x, lambda y: y.isel(draw=slice(9)), "posterior"), "same draws"),
        (lambda x: changed(x, lambda y: y.isel(chain=[1, 0, 2]), "graphs"), "same chains"),
        (lambda x: changed(x, lambda y: y.where(y >= 0), "graphs"), "not the numbers"),
        (lambda x: changed(x, lambda y: y.stack(at=["chain", "draw"]), "graphs"), "same chains"),
    ],
)
def test_cutting_into_the_graphs_is_refused(result, change, words, tmp_path):
    for feature in (bn.edge_table, bn.check, bn.dags, bn.best_dag, bn.plot_chains, bn.report):
        with pytest.raises(ValueError, match=words):
            feature(change(result))
    with pytest.raises(ValueError, match=words):
        bn.save(change(result), tmp_path / "run.nc")


def test_lists_pass_exactly_when_they_are_dags():
    rng, passed = np.random.default_rng(1), 0
    for dense in rng.random((400, 4, 4)) < 0.2:
        acyclic = not np.linalg.matrix_power(dense.astype(int), 4).any()
        try:
            sound_lists("parents", parent_lists(dense)[None, None], directed=True)
        except ValueError:
            assert not acyclic
        else:
            assert acyclic
            passed += 1
    assert 50 < passed < 350


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "run.nc"
    quick(score="bge", checkpoint=path)
    return path


@pytest.mark.parametrize(
    ("array", "values"),
    [
        ("graphs/parents", [-2, -1, 0, 3, 5, 30000]),
        ("graphs/draw", [7]),
        ("graphs/node", ["other", "bmi"]),
        ("posterior/log_score", [np.nan, 0.0]),
        ("posterior/n_edges", [99]),
        ("posterior/has_edge", [2]),
        ("sample_stats/round_trips", [-1]),
    ],
)
def test_a_damaged_array_is_refused(saved, array, values, tmp_path):
    path = tmp_path / "run.nc"
    for value in values:
        path.write_bytes(saved.read_bytes())
        with h5py.File(path, "r+") as file:
            cell = (0,) * file[array].ndim
            if file[array][cell] == value:
                continue
            file[array][cell] = value
        with pytest.raises(ValueError, match=r"Cannot read .*run\.nc"):
            bn.load(path)


@pytest.mark.usefixtures("chains_alone")
def test_a_damaged_state_is_never_used(tmp_path, capsys):
    path, options = tmp_path / "run.nc", {"score": "bge", "draws": 2000}
    first = quick(**options, checkpoint=path)
    with h5py.File(path, "r+") as file:
        file["resume/state"][200:] = 127
    assert_same_draws(bn.load(path), first)
    edges = bn.edge_probabilities(quick(**options, resume=path, sweeps=2000))
    assert "go on from their last graphs" in capsys.readouterr().err
    gap = abs(edges.values - bn.exact_edge_probabilities(table(), score="bge").values)
    assert edges.mcse.max() < 0.012
    assert (gap < 4.5 * edges.mcse.values + 0.002).all()


def test_thinning_keeps_every_imputation():
    result = result_of(DENSE, stats={"imputation": ("draw", np.arange(60) % 4)})
    with pytest.raises(ValueError, match=r"only 2 of the run's 4 imputations.*bayesnet\.thin"):
        bn.edge_table(result.isel(draw=slice(None, None, 2)))
    kept = DENSE[:, np.arange(60) // 4 % 2 == 0]
    np.testing.assert_allclose(bn.edge_probabilities(bn.thin(result, 2)), kept.mean(axis=(0, 1)))
    assert len(bn.dags(result.isel(draw=3))) == 3


def test_joining_is_no_way_round_a_second_opinion():
    options = {"score": "bge", "sweeps": 1000, "draws": 1000, "method": "structure"}
    runs = [quick(**options, chains=1, seed=seed) for seed in (1, 2)]
    assert "none was checked" in str(bn.check(bn.join(runs)))
    assert bn.check(bn.join([bn.join(runs), quick(**options, chains=4, seed=3)])).converged


@pytest.mark.usefixtures("chains_alone")
def test_joined_runs_are_judged_together():
    options = {"score": "bge", "sweeps": 500, "draws": 500, "chains": 1, "precision": 0.03}
    runs = [quick(**options, seed=seed) for seed in (1, 2, 3)]
    joined = bn.join([bn.join(runs[:2]), runs[2]])
    mean = sum(bn.edge_probabilities(run).values for run in runs) / 3
    np.testing.assert_allclose(bn.edge_probabilities(joined), mean)
    assert not any(bn.check(run) for run in runs)
    assert bn.check(joined).converged
    assert bn.settings_of(joined)["seeds"] == [1, 2, 3]
    assert len(bn.check(joined).round_trips) == 3
    assert "log_score" in az.rhat(joined)
    others = {
        "same seed": runs[0],
        "their data": quick(table().iloc[1:], **options),
        "their `prior`": quick(prior="uniform", **options),
        "equally many": bn.thin(runs[1], 2),
    }
    for words, other in others.items():
        with pytest.raises(ValueError, match=words):
            bn.join([runs[0], other])


def test_json_holds_a_whole_run(saved, tmp_path):
    result, path = bn.load(saved), tmp_path / "run.json"
    bn.save(result, path)
    assert json.loads(path.read_text())["graphs"]["coords"]["node"]["data"] == list(table())
    for name, group in groups_of(bn.load(path)).items():
        xr.testing.assert_identical(group, groups_of(result)[name])
    assert_same_draws(quick(resume=path), quick(resume=saved))


def test_bidirected_edges_are_stored_judged_and_kept_from_features_of_dags(tmp_path):
    directed, both = np.zeros((2, 2, 200, 3, 3), bool)
    directed[..., 0, 1] = np.random.default_rng(0).random((2, 200)) < 0.5
    both[0, :, 1, 2] = both[0, :, 2, 1] = True
    scores = np.zeros((2, 200))
    settings = {"converged": False, "precision": 0.1}
    result = build_result(
        list("abc"), parent_lists(directed), scores, scores, parent_lists(both), settings=settings
    )
    bn.save(result.sel(node=["c", "a", "b"]), tmp_path / "run.nc")
    loaded = bn.load(tmp_path / "run.nc")
    np.testing.assert_equal(lists_of(loaded), lists_of(result))
    np.testing.assert_array_equal(
        loaded["posterior"]["n_edges"], directed[..., 0, 1] + both[..., 1, 2] * 1
    )
    assert "b <-> c (0.50)" in str(bn.check(loaded))
    with pytest.raises(ValueError, match="are MAGs"):
        bn.compelled_probabilities(loaded)
    loaded["graphs"]["spouses"].values[0, 0, 0] = -1
    with pytest.raises(ValueError, match="spouses in draw 0 of chain 0"):
        bn.check(loaded)
