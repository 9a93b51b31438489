"""Checkpoints, and continuing a run that was stopped, killed or finished."""

import errno
import gc
import shutil
import signal
import weakref

import pytest

import bayesnet as bn
from bayesnet.samplers.run import driver, recording
from tests.support.runs import (
    UNCONVERGED,
    assert_same_draws,
    finish,
    own_score,
    python,
    quick,
    table,
)

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)


def keep_checkpoints(monkeypatch, draws_a_step):
    """Make runs save after each few draws, into the list that is returned."""
    kept, step = [], driver.Run._step

    def short_step(run):
        run._sweeps_per_step = draws_a_step * run.rounds[0].thin
        step(run)

    monkeypatch.setattr(driver.Run, "_step", short_step)
    monkeypatch.setattr(recording, "save", lambda result, path: kept.append(result))
    return kept


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("method", ["order", "structure"])
def test_any_checkpoint_continues_as_the_unbroken_run(method, gaps, monkeypatch, tmp_path):
    options = {"data": table(gaps), "method": method, "imputations": 2, "draws": 20}
    unbroken = quick(**options)
    with monkeypatch.context() as patch:
        kept = keep_checkpoints(patch, 6)
        assert_same_draws(
            unbroken, quick(**options, checkpoint=tmp_path / "x", checkpoint_every=1e-9)
        )
    assert len(kept) > 3
    for checkpoint in kept[:-1]:
        assert_same_draws(unbroken, quick(**options, resume=checkpoint))


def test_the_stopping_rule_ends_a_continued_run_where_it_ends_an_unbroken_one(
    monkeypatch, tmp_path
):
    options = {
        "sweeps": None,
        "draws": 200,
        "precision": 0.03,
        "method": "structure",
        "moves": "edge",
    }
    with monkeypatch.context() as patch:
        kept = keep_checkpoints(patch, 150)
        unbroken = quick(**options, checkpoint=tmp_path / "x", checkpoint_every=1e-9)
    assert bn.settings_of(unbroken)["total_sweeps"] > 600  # it had to double
    for checkpoint in kept[-4:]:
        assert_same_draws(unbroken, quick(**options, resume=checkpoint))


def test_checkpoints_do_not_pile_up_in_memory(monkeypatch, tmp_path):
    saved = []
    keep_checkpoints(monkeypatch, 5)
    monkeypatch.setattr(recording, "save", lambda result, path: saved.append(weakref.ref(result)))
    gc.disable()
    try:
        quick(checkpoint=tmp_path / "x", checkpoint_every=1e-9)
        assert len(saved) > 5
        assert sum(reference() is not None for reference in saved) <= 2
    finally:
        gc.enable()


# The process dies with a checkpoint half written, after two whole ones.
KILLED = """
import os, signal, sys
from tests.support.runs import quick, table

calls = []
def sync(file):
    calls.append(file)
    if len(calls) == 3:
        os.ftruncate(file, 1000)
        os.kill(os.getpid(), signal.SIGKILL)

os.fsync = sync
path, method, gaps = sys.argv[1:]
quick(table(gaps == "True"), method=method, sweeps=300, imputations=2, checkpoint=path,
      checkpoint_every=1e-9)
"""


@pytest.mark.parametrize(("method", "gaps"), [("order", True), ("structure", False)])
def test_a_kill_during_a_checkpoint_leaves_the_one_before(method, gaps, tmp_path):
    path = tmp_path / "run.nc"
    options = {"data": table(gaps), "method": method, "sweeps": 300, "imputations": 2}
    unbroken = quick(**options)
    finish(python("-c", KILLED, path, method, gaps), -signal.SIGKILL)
    assert bn.settings_of(bn.load(path))["stop_reason"] == "checkpoint"
    assert not bn.check(bn.load(path)).converged
    assert_same_draws(unbroken, quick(**options, seed=None, resume=path, checkpoint=path))
    assert_same_draws(unbroken, bn.load(path))


def test_a_converged_run_goes_on_only_for_a_finer_precision():
    options = {"sweeps": None, "draws": 1000, "chains": 4, "method": "structure", "moves": "edge"}
    first = quick(**options, precision=0.05)
    assert_same_draws(first, quick(**options, precision=0.05, resume=first))
    finer = 0.9 * bn.check(first).max_error
    second = quick(**options, precision=finer, resume=first)
    assert bn.check(second).converged
    assert bn.check(second).max_error < finer


def test_a_finished_budget_goes_on_for_another_or_until_convergence():
    first = quick(draws=500, chains=4, sweeps=20)
    sweeps = bn.settings_of(first)["total_sweeps"]
    longer = quick(draws=500, chains=4, sweeps=100, resume=first)
    assert bn.settings_of(longer)["total_sweeps"] == sweeps + 100
    assert len(bn.dags(longer)) == 400
    assert bn.check(quick(draws=500, chains=4, sweeps=None, resume=first)).converged


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "run.nc"
    quick(checkpoint=path)
    return path


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": table().iloc[1:]}, "other data"),
        ({"data": table().iloc[:, ::-1]}, "other data"),
        ({"score": "bic"}, 'score="adaptive", not bic'),
        ({"score": bn.Adaptive(linear=True)}, "without `linear`"),
        ({"prior": "uniform"}, 'prior="fair"'),
        ({"max_parents": 2}, "max_parents=4, not 2"),
        ({"knowledge": bn.Knowledge(forbidden=[("age", "bmi")])}, "knowledge"),
        ({"method": "structure"}, 'method="order"'),
        ({"order_prior": True}, "order_prior"),
        ({"chains": 3}, "chains=2"),
        ({"draws": 40}, "draws=30"),
        ({"replicas": 2}, "without `replicas`"),
        ({"seed": 6}, "seed=5"),
    ],
)
def test_resuming_something_else_is_refused_and_harms_nothing(saved, change, named):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match=f"Cannot resume.*{named}"):
        quick(**change, resume=saved, checkpoint=saved)
    assert saved.read_bytes() == before


def test_resuming_with_another_function_of_the_same_name_is_refused():
    first = quick(score=lambda name, parents: own_score(name, parents))
    quick(score=lambda name, parents: own_score(name, parents), resume=first)
    with pytest.raises(ValueError, match="other values"):
        quick(score=lambda name, parents: own_score(name, parents) - 1, resume=first)


def test_resuming_needs_a_whole_run_of_a_chain(saved):
    with pytest.raises(ValueError, match="part of a run"):
        quick(resume=bn.load(saved).isel(draw=slice(10)))
    with pytest.raises(ValueError, match="no such file"):
        quick(resume=saved.with_name("other.nc"))


@pytest.mark.parametrize("options", [{}, {"precision": 0.01}, {"sweeps": 50}], ids=str)
def test_exact_draws_are_resumed_as_they_are(tmp_path, options):
    first = bn.sample(table(), checkpoint=tmp_path / "run.nc")
    assert bn.settings_of(first)["method"] == "exact"
    assert_same_draws(first, bn.sample(table(), resume=tmp_path / "run.nc", **options))


def test_exact_draws_are_not_resumed_to_a_precision_that_they_lack():
    with pytest.raises(ValueError, match="cannot be reached"):
        bn.sample(table(), resume=bn.sample(table()), precision=0.005)


def test_a_resumed_run_keeps_its_method():
    first = quick(method="structure")
    assert bn.settings_of(quick(resume=first))["method"] == "structure"
    assert bn.settings_of(bn.sample(table(), resume=bn.sample(table(), sweeps=30)))["converged"]


def test_a_run_that_was_cut_short_is_replaced_only_by_its_continuation(tmp_path):
    path, options = tmp_path / "run.nc", {"score": "bge", "sweeps": 10**9, "time_limit": 1e-3}
    first = quick(**options, checkpoint=path)
    second = quick(**options, checkpoint=path, resume=first)
    for other in (None, first, quick(**options, seed=6)):
        with pytest.raises(ValueError, match="Continue it with resume="):
            quick(**options, seed=None, checkpoint=path, resume=other)
    assert_same_draws(second, bn.load(path))


def test_a_checkpoint_never_replaces_the_data(tmp_path):
    path = tmp_path / "data.csv"
    table().to_csv(path, index=False)
    with pytest.raises(ValueError, match="overwrite"):
        quick(path, checkpoint=path)
    assert path.read_text().startswith("age,")


def test_a_full_disk_costs_neither_the_draws_nor_the_saved_run(
    saved, monkeypatch, tmp_path, capsys
):
    def full(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = shutil.copy(saved, tmp_path)
    monkeypatch.setattr("os.fsync", full)
    with pytest.warns(bn.UnsavedWarning, match="No space"):
        result = quick(seed=8, checkpoint=path, checkpoint_every=1e-9)
    assert "sampling goes on" in capsys.readouterr().err
    assert_same_draws(result, quick(seed=8))
    assert_same_draws(bn.load(path), quick())
