"""A run without tempering passes only if a safer method agrees with it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.samplers.run import confirmation
from tests.support.runs import UNCONVERGED

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=list("abcde"))
SINGLE_EDGE = {"method": "structure", "moves": "edge", "seed": 1, "progress": False}


def two_modes(name, parents):
    """Node a has both b and c as parents or neither, so no single edge leads between the modes."""
    if name in "bc":
        return -50.0 * len(parents)
    return -50.0 * (name == "a" and len({"b", "c"} & set(parents)) == 1)


@pytest.fixture(params=["exact draws", "a tempered run"])
def witness(request, monkeypatch):
    if request.param == "a tempered run":
        monkeypatch.setattr(confirmation, "MOST_EXACT", 0)
    return request.param


def test_chains_that_agree_and_miss_a_mode_do_not_pass(witness):
    result = bn.sample(DATA, bn.CustomScore(two_modes), start=nx.DiGraph(), **SINGLE_EDGE)
    verdict = bn.check(result)
    assert verdict.max_rhat < 1.01
    assert not verdict.converged
    assert not bn.settings_of(result)["converged"]
    assert f"not with {witness}: " in verdict.problems[0]
    assert "b -> a (0.00 against 0." in verdict.problems[0]
    assert len(verdict.advice) == 1
    assert "tempering" in verdict.advice[0]


@pytest.mark.parametrize("options", [SINGLE_EDGE, {"replicas": 1, "seed": 1, "order_prior": True}])
def test_a_right_run_passes(witness, options):
    assert bn.check(bn.sample(DATA, **options)).converged


def test_a_check_that_is_cut_short_is_a_doubt_until_the_run_is_resumed(monkeypatch):
    monkeypatch.setattr(confirmation, "MOST_EXACT", 0)
    with monkeypatch.context() as patch:
        patch.setattr(confirmation, "Run", type("Late", (confirmation.Run,), {}))
        patch.setattr(confirmation.Run, "proceed", lambda *_: "time_limit")
        result = bn.sample(DATA, **SINGLE_EDGE)
    assert "was stopped" in bn.check(result).problems[0]
    assert bn.check(bn.sample(DATA, resume=result, **SINGLE_EDGE)).converged
