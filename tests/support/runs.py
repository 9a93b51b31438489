"""Small runs of `sample` and of the command, shared by the tests of the driver."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import bayesnet as bn
from bayesnet.posterior.schema import log_score_of, parents_of

ROOT = Path(__file__).parents[2]
QUICK = {"sweeps": 60, "draws": 30, "chains": 2, "seed": 5, "progress": False}
UNCONVERGED = "ignore::bayesnet.ConvergenceWarning"


def table(gaps=False):
    data = bn.example_data().iloc[:80, :5]
    return data.mask(np.random.default_rng(0).random(data.shape) < 0.04) if gaps else data


def quick(data=None, **options):
    return bn.sample(table() if data is None else data, **(QUICK | options))


def own_score(name, parents):
    return -0.4 * len(parents) + 1.5 * ("age" in parents and name != "salt")


def assert_same_draws(first, second):
    np.testing.assert_array_equal(parents_of(first), parents_of(second))
    np.testing.assert_array_equal(log_score_of(first), log_score_of(second))


def python(*arguments, cwd=ROOT, path=ROOT, **environment):
    """Start Python on the checkout, with pipes for its output."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(path)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, status=0):
    """Wait for `process`, and return its standard output and error."""
    try:
        out, err = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, err
    return out, err
