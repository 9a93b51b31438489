"""What the driver relies on, tested on every registered method."""

import pickle
from contextlib import suppress

import numpy as np
import pytest

import bayesnet as bn
from bayesnet._utils.clock import OutOfTime
from bayesnet.posterior.schema import SLOTS, lists_of, log_score_of, stat_of
from bayesnet.posterior.soundness import sound_lists
from bayesnet.samplers.options import SamplerOptions
from bayesnet.samplers.registry import METHODS, method_class
from tests.support.runs import UNCONVERGED
from tests.support.sampling import table, target_of

pytestmark = [
    pytest.mark.filterwarnings(UNCONVERGED),
    pytest.mark.parametrize("key", METHODS, ids="-".join),
]

KNOWLEDGE = bn.Knowledge(
    required=[("a", "b")], forbidden=[("c", "d")], probabilities={("a", "d"): 0.8}
)
MODEL = {"score": "bge", "knowledge": KNOWLEDGE}


def choice(key):
    graph, name = key
    return {"method": name} | ({"confounders": True} if graph == "mag" else {})


def started(key):
    """A method that is ready to advance, and two states."""
    options = SamplerOptions(chains=2, draws=1000, precision=0.02, **choice(key))
    method = method_class(*key).build(target_of(table(4), **MODEL), options, 1)
    rngs = np.random.default_rng(1).spawn(2)
    states = [method.start(chain, rng, lambda: False) for chain, rng in enumerate(rngs)]
    method.adapt(states, map)
    return method, states


def advanced(method, state, *counts):
    """The draws of a copy of `state`, made in stretches of `counts`."""
    state = {name: array.copy() for name, array in state.items()}
    pieces = [method.new_draws(count) for count in counts]
    for piece in pieces:
        method.advance(state, 2, piece)
    return type(pieces[0])(*map(np.concatenate, zip(*pieces, strict=True)))


def test_draws_are_legal_graphs_with_their_own_scores(key):
    method, states = started(key)
    draws = advanced(method, states[0], 60)
    assert set(draws._fields) - set(SLOTS) == {"log_score", "acceptance"}
    for name in set(draws._fields) & set(SLOTS):
        sound_lists(name, getattr(draws, name)[None], directed=name == "parents")
    assert (draws.parents[:, 1] == 0).any(axis=1).all()
    assert not (draws.parents[:, 3] == 2).any()
    assert len(np.unique(draws.log_score.round(6))) > 3
    np.testing.assert_allclose(draws.log_score, method.log_score(draws))


def test_a_path_depends_on_state_and_tuning_alone(key):
    method, states = started(key)
    assert all(array.dtype.kind in "biuf" for array in (states[0] | method.tuning).values())
    whole = advanced(method, states[0], 12)
    advanced(method, states[1], 3)
    for other in (method, pickle.loads(pickle.dumps(method))):
        np.testing.assert_equal(advanced(other, states[0], 5, 1, 6), whole)


def test_a_chain_can_start_at_any_of_its_draws(key):
    method, states = started(key)
    draws, fresh = advanced(method, states[0], 20), started(key)[0]
    fresh.tuning = {}
    rng = np.random.default_rng(2)
    states = [fresh.start_at(type(draws)(*(x[row].copy() for x in draws)), rng) for row in (9, 19)]
    fresh.adapt(states, map)
    later = advanced(fresh, states[1], 10)
    np.testing.assert_allclose(later.log_score, fresh.log_score(later))


def test_a_halted_score_ends_any_work(key):
    method, states = started(key)
    method.target._cache[:] = method.target.fitted.new_cache()
    method.target.fitted.halted[0] = True
    advanced(method, states[0], 20)
    with suppress(OutOfTime):
        method.adapt(states, map)
    with pytest.raises(OutOfTime):
        method.target.raise_pending()


def test_a_run_is_saved_whole_with_its_likelihood_apart_from_its_prior(key, tmp_path):
    size = {"sweeps": 40, "draws": 40, "chains": 2, "seed": 1, "progress": False}
    result = bn.sample(table(4), **MODEL, **choice(key), **size, checkpoint=tmp_path / "run.nc")
    loaded = bn.load(tmp_path / "run.nc")
    np.testing.assert_equal(lists_of(loaded), lists_of(result))
    assert bn.settings_of(loaded)["graph"] == key[0]
    assert bn.check(loaded).converged == bn.settings_of(result)["converged"]
    likelihood = stat_of(loaded, "graph_log_likelihood")
    np.testing.assert_allclose(likelihood + stat_of(loaded, "log_prior"), log_score_of(result))
    lists, local = lists_of(loaded), bn.BGe().fit(table(4)).local
    dags = (lists.get("spouses", -np.ones_like(lists["parents"])) < 0).all(axis=(2, 3))
    scores = [
        sum(local(node, row[row >= 0].tolist()) for node, row in enumerate(dag))
        for dag in lists["parents"][dags]
    ]
    assert scores
    np.testing.assert_allclose(likelihood[dags], scores)
