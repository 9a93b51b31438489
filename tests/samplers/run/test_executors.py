"""Chains on threads, processes and a Dask cluster give the draws of a plain run."""

import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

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
CASES = {
    "order": {},
    "structure": {"method": "structure"},
    "exact": {"method": "exact"},
    "own score": {"score": own_score},
    "imputations": {"data": table(gaps=True), "imputations": 2},
}


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", ["threads", "processes", "cluster"])
def test_an_executor_gives_the_same_draws(kind, case, request):
    expected, executor = quick(**CASES[case]), request.getfixturevalue(kind)
    executor = executor.get_executor() if kind == "cluster" else executor
    assert_same_draws(expected, quick(**CASES[case], executor=executor))


def test_a_dask_client_is_an_executor_and_takes_a_lambda(cluster):
    options = {"score": lambda name, parents: -0.3 * len(parents)}
    assert_same_draws(quick(**options), quick(**options, executor=cluster))


def test_a_score_that_cannot_be_sent_is_refused_and_the_pool_survives(processes):
    with pytest.raises(ValueError, match="top level of a module"):
        quick(score=lambda name, parents: 0.0, executor=processes)
    assert processes.submit(abs, -1).result() == 1


def failing_in_workers(name, parents):
    return 1 / (multiprocessing.parent_process() is None)


def test_an_error_in_a_worker_reaches_the_caller(processes):
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        quick(score=failing_in_workers, executor=processes)


INTERRUPTED = """
import signal
from concurrent.futures import ProcessPoolExecutor
import bayesnet as bn
from bayesnet.samplers.run.progress import Progress
from tests.support.runs import quick

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
Progress.update = lambda self, run: run.sweeps > 500 and print(flush=True)
with ProcessPoolExecutor(2) as pool:
    result = quick(sweeps=10**12, executor=pool)
print(bn.settings_of(result)["stop_reason"], len(bn.dags(result)) > 0)
"""


def test_ctrl_c_that_reaches_the_workers_too_returns_the_draws():
    child = python("-c", INTERRUPTED)
    child.stdout.readline()
    os.killpg(child.pid, signal.SIGINT)  # as a terminal does
    assert finish(child)[0].split() == ["interrupted", "True"]
