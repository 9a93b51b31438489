"""`sample` as a user calls it: seeds, stopping, small cases and wrong options."""

import os
import signal
import sys
import threading
import warnings

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet._utils.parallel import available_cores
from bayesnet.posterior.schema import parents_of
from bayesnet.samplers.run import driver, progress
from tests.support.runs import UNCONVERGED, assert_same_draws, own_score, quick, table

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)
METHODS = ["order", "structure", "exact"]


@pytest.fixture(scope="module")
def converged():
    with warnings.catch_warnings():
        warnings.simplefilter("error", bn.ConvergenceWarning)
        return bn.sample(table(), method="order", seed=1, progress=False)


@pytest.mark.parametrize(
    ("data", "options", "method"),
    [
        (table(), {}, "exact"),
        (table(), {"order_prior": True}, "exact"),
        (bn.simulate(14, 200, seed=0)[0], {"score": "bge"}, "exact"),
        (bn.simulate(14, 200, seed=0)[0], {"score": "bge", "time_limit": 1}, "order"),
        (bn.simulate(22, 200, seed=0)[0], {"score": "bge", "precision": 0.2}, "order"),
        (table(), {"sweeps": 100}, "order"),
        (table(), {"replicas": 2}, "order"),
        (table(), {"score": own_score}, "order"),
        (table(), {"lags": 1, "score": "bge", "precision": 0.2}, "order"),
        (table(gaps=True), {"score": "bge", "precision": 0.2}, "order"),
    ],
)
def test_the_default_method_is_exact_where_that_is_quick(data, options, method):
    assert bn.settings_of(bn.sample(data, seed=1, progress=False, **options))["method"] == method


def test_a_run_converges_to_the_exact_posterior(converged):
    assert bn.settings_of(converged)["stop_reason"] == "converged"
    assert bn.check(converged).converged
    found = bn.edge_probabilities(converged)
    error = np.abs(found.values - bn.exact_edge_probabilities(table()).values)
    assert (error <= 5 * found.mcse.values + 0.003).all()


def test_arviz_works_on_the_result(converged):
    import arviz as az

    assert len(az.summary(converged)) == converged["posterior"].sizes["edge"] + 2
    assert az.rhat(converged)["log_score"] < 1.01
    assert az.ess(converged)["log_score"] > 100
    az.plot_trace(converged, var_names=["log_score"])
    assert plt.gcf().axes[0].lines
    plt.close("all")


@pytest.mark.parametrize("method", METHODS)
def test_draws_depend_on_the_seed_alone(method, monkeypatch):
    first = quick(method=method, cores=1)
    assert_same_draws(first, quick(method=method, cores=3))
    monkeypatch.setattr(driver, "_STEP_SECONDS", 0)  # as on a slow machine
    assert_same_draws(first, quick(method=method))
    assert not np.array_equal(parents_of(first), parents_of(quick(method=method, seed=6)))


def test_a_drawn_seed_is_stored():
    first = quick(seed=None)
    assert_same_draws(first, quick(seed=bn.settings_of(first)["seed"]))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="the system has no affinity")
def test_the_default_number_of_threads_follows_the_affinity():
    allowed = os.sched_getaffinity(0)
    callers = set()

    def score(name, parents):
        callers.add(threading.get_ident())
        return -1.0 * len(parents)

    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert available_cores() == 1
        quick(score=score)
    finally:
        os.sched_setaffinity(0, allowed)
    assert callers == {threading.get_ident()}


@pytest.mark.parametrize("method", ["order", "structure"])
def test_the_time_limit_returns_a_marked_run(method):
    with pytest.warns(bn.ConvergenceWarning):
        result = quick(method=method, sweeps=10**12, time_limit=1e-6)
    assert bn.settings_of(result)["stop_reason"] == "time_limit"
    assert "time limit" in str(bn.check(result))
    assert all(map(nx.is_directed_acyclic_graph, bn.dags(result)))


def interrupt_at(monkeypatch, sweeps, times):
    def update(self, run):
        for _ in range(times * (run.sweeps >= sweeps)):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(progress.Progress, "update", update)


def test_ctrl_c_returns_the_draws_so_far_and_a_second_one_raises(monkeypatch):
    interrupt_at(monkeypatch, 50, times=1)
    result = quick(sweeps=10**12)
    assert bn.settings_of(result)["stop_reason"] == "interrupted"
    assert len(bn.dags(result)) > 0
    assert not bn.check(result).converged
    interrupt_at(monkeypatch, 50, times=2)
    with pytest.raises(KeyboardInterrupt):
        quick(sweeps=10**12)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_sampling_works_outside_the_main_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(quick()))
    thread.start()
    thread.join()
    assert_same_draws(results[0], quick())


@pytest.mark.parametrize("method", METHODS)
def test_one_variable_has_no_edge(method):
    result = bn.sample(table()[["age"]], method=method, seed=1, progress=False, time_limit=60)
    assert bn.settings_of(result)["stop_reason"] != "time_limit"
    assert bn.edge_probabilities(result).values.tolist() == [[0]]


@pytest.mark.parametrize("method", METHODS)
def test_two_variables_leave_the_direction_open(method):
    result = bn.sample(table()[["age", "blood_pressure"]], method=method, seed=1, progress=False)
    assert bn.check(result).converged
    row = bn.edge_table(result).iloc[0]
    assert abs(row.forward - row.adjacency / 2) < 5 * row.forward_mcse + 0.01


def test_one_chain_stops_but_is_not_called_converged():
    result = bn.sample(table(), method="order", chains=1, draws=2000, seed=1, time_limit=60)
    assert bn.settings_of(result)["stop_reason"] != "time_limit"
    assert "only one chain" in str(bn.check(result))


@pytest.mark.parametrize("method", ["order", "structure"])
@pytest.mark.parametrize(("sweeps", "draws"), [(1, 1), (1, 1000), (2, 3), (7, 2), (50, 1)])
def test_tiny_runs_are_marked(method, sweeps, draws):
    result = quick(method=method, sweeps=sweeps, draws=draws)
    assert parents_of(result).shape[:2] == (2, min(sweeps, draws))
    assert not bn.check(result).converged


def test_draws_are_rounded_up_to_a_multiple_of_the_imputations():
    result = quick(table(gaps=True), imputations=4)
    assert result["sample_stats"]["imputation"].values.tolist() == [0, 1, 2, 3] * 8


WRONG = {
    "score": ["bayes", 3],
    "prior": ["flat", 3],
    "max_parents": [0, 1.5],
    "method": ["partition", "", ["order"]],
    "order_prior": ["yes"],
    "chains": [0, 2.0, True, 10**6],
    "draws": [0, "many", 10**12],
    "precision": [0, 1, float("nan"), "high"],
    "sweeps": [0, 1.5, 10**30],
    "time_limit": [0, -1, float("nan"), "1m"],
    "seed": [-1, 1.5, "a"],
    "cores": [0, 1.5],
    "executor": [4],
    "progress": ["no"],
    "categorical": [["height"]],
    "knowledge": [3],
    "interventions": ["height"],
    "weights": ["height"],
    "missing": ["guess"],
    "imputations": [1, 2.5, 10**9],
    "transform": ["log"],
    "replicas": [0, 1000],
    "candidates": [0, 100],
    "moves": [["edge"]],
    "start": [nx.DiGraph()],
    "checkpoint": [True],
    "checkpoint_every": [0, None],
    "resume": [True, {}],
}


@pytest.mark.parametrize(
    ("option", "value"), [(option, x) for option, values in WRONG.items() for x in values], ids=str
)
def test_a_wrong_option_is_named_before_sampling(option, value, monkeypatch):
    monkeypatch.delattr(driver.Run, "start")
    with pytest.raises(ValueError, match=option):
        quick(**{option: value})


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"sweeps": None, "draws": 100, "precision": 0.01}, "precision=0.01 cannot be reached"),
        ({"method": "structure", "order_prior": True}, "order_prior"),
        ({"method": "structure", "replicas": 2}, "replicas"),
        ({"method": "structure", "moves": 3}, "moves"),
        ({"method": "structure", "moves": ["jump"]}, "jump"),
        ({"method": "structure", "start": "empty"}, "start"),
    ],
)
def test_options_that_do_not_fit_together_are_named(options, named):
    with pytest.raises(ValueError, match=named):
        quick(**options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: float("nan")])
def test_an_error_in_a_score_function_names_the_family(method, fault):
    def score(name, parents):
        return fault() if name == "bmi" and len(parents) == 3 else -0.1 * len(parents)

    with pytest.raises(ValueError, match=r"score function.*'bmi' with parents"):
        quick(score=score, method=method)


def test_a_log_gets_plain_lines_and_a_terminal_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_EVERY", 0)
    quick(progress=True)
    out, err = capsys.readouterr()
    assert (out, err.count("80 rows"), "\r" in err) == ("", 1, False)
    assert "Sampling, " in err
    quick(progress=False)
    assert "sweeps" not in capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    quick(progress=True)
    assert "\r" in capsys.readouterr().err


def test_the_public_types_are_those_of_what_users_hold(converged):
    assert isinstance(bn.check(converged), bn.Verdict)
    assert isinstance(bn.compare(converged, bn.best_dag(converged)), bn.Comparison)
    assert isinstance(bn.BGe(), bn.Score)
    assert isinstance(bn.EdgePenalty(), bn.Prior)
    assert type(bn.settings_of(converged)) is dict
