"""Chi-squared tests of the MAG sampler's moves, against the enumeration of all MAGs."""

from functools import cache

import numpy as np
from scipy import special

from bayesnet._jit.primitives import new_stream
from bayesnet.graphs.ancestral.editing import ABSENT, SPOUSE, empty_mag
from bayesnet.samplers.mag import sweep
from bayesnet.samplers.mag.exact import enumerate_mags, numbered_graphs
from bayesnet.samplers.mag.method import Mags
from bayesnet.samplers.mag.moves import Walker
from bayesnet.samplers.mag.replica import new_trial
from bayesnet.samplers.mag.swaps import Ladder
from bayesnet.samplers.mag.tuning import build_guide
from tests.support.enumeration import chi_squared
from tests.support.sampling import table, target_of

MOVES = ("toggle", "turn", "slide", "triangle", "jump", "exchange")
_BETAS, _TRIES = np.array([1.0, 0.4]), 12


def graph_numbers(kinds):
    """The inverse of `numbered_graphs`."""
    a, b = np.triu_indices(kinds.shape[-1], 1)
    return kinds[..., a, b].astype(np.int64) @ 4 ** np.arange(len(a))


@cache
def tuned(size):
    """A sampler after some warm-up, its guide, all MAGs, and their probabilities at each beta."""
    method = Mags(target_of(table(size, rows=60), score="bge"), 2.0, None)
    rngs = np.random.default_rng(0).spawn(2)
    states = [method.start(chain, rng, lambda: False) for chain, rng in enumerate(rngs)]
    method.adapt(states, map)
    for state in states:
        method.advance(state, 1, method.new_draws(512))
    method.adapt(states, map)
    guide = build_guide(method.tuning, 2.0)
    # Uneven efforts, as large graphs have, so that their part in the ratios is tested too.
    guide = guide._replace(effort=rngs[0].uniform(0.2, 1, (size, size)))
    numbers, weights = enumerate_mags(method.posterior)
    graphs = numbered_graphs(numbers, size)
    tolls = ((graphs != ABSENT) * guide.tolls + (graphs == SPOUSE) * guide.spouse_toll).sum((1, 2))
    chances = [special.softmax(beta * weights - (1 - beta) * tolls / 2) for beta in _BETAS]
    return method, guide, numbers, chances


def move_test(move, size, graphs, seed):
    """Apply a move often to exact draws, cold and hot. Returns a p-value and the share that moved.

    The results are independent, so the test needs no allowance for slow mixing.
    """
    method, guide, numbers, chances = tuned(size)
    rng = np.random.default_rng(seed)
    before = np.array([rng.choice(numbers, graphs, p=each) for each in chances])
    stacks = numbered_graphs(before.T.ravel(), size).reshape(graphs, 2, size, size)
    walker = Walker(method.posterior.weigher(), guide, new_stream(rng))
    tries = np.zeros((2, 5))
    if move != "exchange":
        tries[:, getattr(sweep, move.upper())] = _TRIES
    chain = sweep.Chain(empty_mag(size, 2), np.zeros((2, 2 * size)), *map(new_trial, (size, size)))
    piece, seen, trips, *journeys = np.zeros((5, size), np.int64)
    pairs, draws = np.empty((size * size, 2), np.int64), method.new_draws(1)
    ladder = Ladder(_BETAS, np.zeros((2, 1)), np.array(journeys), trips, piece, pairs, seen)
    # Only an exchange needs both replicas at once.
    for rungs in [slice(0, 2)] if move == "exchange" else [slice(0, 1), slice(1, 2)]:
        own = ladder._replace(betas=_BETAS[rungs])
        for stack in stacks[:, rungs]:
            for array in (*chain.mags, chain.weights):
                array.fill(0)
            sweep.run_sweeps(walker, chain, own, stack, tries, 1, *draws)
            stack[:] = chain.mags.kinds[: len(stack)]
    after = graph_numbers(stacks).T
    assert np.isin(after, numbers).all(), "a graph is not a MAG"
    places = np.searchsorted(numbers, after)
    p_values = [chi_squared(x[None], each)[0] for x, each in zip(places, chances, strict=True)]
    return min(1.0, 2 * min(p_values)), (after != before).mean()
