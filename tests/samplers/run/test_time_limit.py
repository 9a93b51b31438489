"""Stopping on time. The clock here counts the families that were scored, not seconds."""

import time

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet._utils import watching
from bayesnet.posterior.schema import log_score_of
from bayesnet.samplers import api
from bayesnet.samplers.order.method import Order
from bayesnet.samplers.run import supervision
from bayesnet.search.imputation.imputer import Imputer
from tests.support.runs import UNCONVERGED, assert_same_draws, quick, table

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)

DATA = bn.simulate(11, 40, seed=1)[0]


class Costly:
    """A score that takes a second a family by the run's clock, and counts its calls."""

    def __init__(self, monkeypatch, limit):
        self.calls, self.limit, self.halted = 0, limit, None
        halting = supervision.Supervisor.halting

        def noting(clock, run):
            context = halting(clock, run)
            self.halted = lambda: run.methods[0].target.fitted.halted[0]
            return context

        monkeypatch.setattr(supervision.Supervisor, "seconds", property(lambda _: self.calls))
        monkeypatch.setattr(supervision.Supervisor, "halting", noting)
        monkeypatch.setattr(supervision, "_GRACE_SECONDS", 0)
        monkeypatch.setattr(watching, "_WATCH_SECONDS", 0.001)

    def score(self, name, parents):
        self.calls += 1
        while self.calls == self.limit and self.halted and not self.halted():
            time.sleep(0.001)
        return weight(name, parents)


def weight(name, parents):
    return sum(2.0 if abs(int(name[1:]) - int(parent[1:])) == 1 else -0.5 for parent in parents)


@pytest.mark.parametrize("limit", [30, 1500], ids=["in the starts", "in the tables"])
@pytest.mark.parametrize("method", ["order", "structure", "exact"])
def test_no_family_is_scored_once_time_is_up(method, limit, monkeypatch):
    costly = Costly(monkeypatch, limit)
    options = {"score": costly.score, "method": method, "prior": "uniform", "cores": 1}
    result = quick(DATA, **options, time_limit=limit, sweeps=10**9)
    assert bn.settings_of(result)["stop_reason"] == "time_limit"
    assert limit <= costly.calls <= limit + 2 * DATA.shape[1]  # the graphs shown are scored
    assert not bn.check(result).converged
    for dag, score in zip(bn.dags(result), log_score_of(result).flat, strict=True):
        assert nx.is_directed_acyclic_graph(dag)
        assert score == pytest.approx(sum(weight(x, list(dag.predecessors(x))) for x in dag))
    longer = quick(DATA, **options, time_limit=None, resume=result)
    assert log_score_of(longer).shape == (2, 30)


@pytest.mark.parametrize("halted_round", [2, 3])
def test_a_run_halted_while_tuning_continues_as_the_unbroken_one(halted_round, monkeypatch):
    options = {"score": "bge", "sweeps": 400}
    build, calls = Order._build, []

    def halting(method, mapper):
        calls.append(method)
        method.target.fitted.halted[0] = len(calls) == halted_round
        return build(method, mapper)

    with monkeypatch.context() as patch:
        patch.setattr(Order, "_build", halting)
        stopped = quick(DATA, **options)
    assert bn.settings_of(stopped)["stop_reason"] == "time_limit"
    assert np.isfinite(log_score_of(stopped)).all()
    assert_same_draws(quick(DATA, **options), quick(DATA, **options, resume=stopped))


def test_imputing_ends_at_the_limit_and_its_poor_copies_are_never_continued(monkeypatch):
    options = {"data": table(gaps=True), "score": "bge", "imputations": 4}
    whole, copy, made = quick(**options), Imputer.copy, []
    with monkeypatch.context() as patch:
        patch.setattr(Imputer, "copy", lambda *given: made.append(1) or copy(*given))
        patch.setattr(supervision.Supervisor, "expired", lambda _: len(made) >= 2)
        patch.setattr(supervision, "_GRACE_SECONDS", 60)
        part = quick(**options)
        assert len(made) == 2
        assert "resume" not in part
        made.clear()
        assert_same_draws(whole, quick(**options, resume=whole))  # no time to remake its copies
    assert bn.settings_of(quick(**options, resume=part))["stop_reason"] == "sweeps"


def test_a_run_that_time_cut_short_has_its_strengths(monkeypatch):
    record = api.record

    def halted_first(run, *others):
        run.methods[0].target.fitted.halted[0] = True
        return record(run, *others)

    table = bn.simulate(14, 300, kind="mixed", seed=1)[0]
    whole = bn.edge_table(quick(table, sweeps=50, cores=1), 0.5)
    monkeypatch.setattr(api, "record", halted_first)
    cut = bn.edge_table(quick(table, sweeps=50, cores=1), 0.5)
    assert cut["strength"].notna().all()
    assert list(cut["strength"]) == list(whole["strength"])
