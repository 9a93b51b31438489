"""Each move of the cold replica, alone, takes exact draws to exact draws.

In a whole sweep the other moves would hide most of one move's bias.
"""

import numpy as np
import pytest

from bayesnet._jit.compiling import kernel
from bayesnet._jit.primitives import new_stream
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.samplers.order.conversion import join_parents, split_parents
from bayesnet.samplers.order.method import Order
from bayesnet.samplers.order.moves.blocks import new_block, resample_blocks
from bayesnet.samplers.order.moves.covered import reverse_covered
from bayesnet.samplers.order.moves.edges import update_edges
from bayesnet.samplers.order.moves.extras import update_extras
from bayesnet.samplers.order.moves.pairs import resample_pairs
from bayesnet.samplers.order.moves.relocation import relocate_all
from bayesnet.samplers.order.moves.times import draw_births
from bayesnet.samplers.order.replica import Replica, new_scratch, replica_of
from tests.support.enumeration import adjacency, assert_follows, dag_numbers, enumerate_posterior
from tests.support.exactness import posteriors
from tests.support.sampling import new_draws, target_of

SIZE, DRAWS, REPEATS = 5, 60_000, 5
MOVES = ("extras", "edges", "blocks", "pairs", "covered", "relocation")


@kernel
def apply_move(move, lookups, plan, chain, block, scratch, stream):
    neighbours = plan.neighbours
    for index in range(len(chain.time)):
        replica = replica_of(chain, index)
        for _ in range(REPEATS):
            draw_births(lookups.tables, replica, scratch, stream)
            if move == 0:
                update_extras(
                    lookups, plan.reserves[0], plan.tries, replica, 1.0, False, scratch, stream
                )
            elif move == 1:
                update_edges(lookups, replica, scratch, stream)
            elif move == 2:
                resample_blocks(lookups, neighbours, plan.blocks, replica, block, scratch, stream)
            elif move == 3:
                resample_pairs(lookups, neighbours, plan.pair_chances, replica, scratch, stream)
            elif move == 4:
                reverse_covered(lookups, neighbours, replica, scratch, stream)
            else:
                relocate_all(lookups, neighbours, replica, 1.0, scratch, stream)


def tuned(target, candidates, rng):
    method = Order(target, False, 1, candidates)
    state = method.start(0, rng, lambda: False)
    for _ in range(4):
        method.adapt([state], map)
        method.advance(state, 1, new_draws(target, 50))
    return method


def exact_draws(target, posterior, rng):
    numbers = rng.choice(len(posterior.dags), DRAWS, p=posterior.probabilities)
    edges = adjacency(posterior.dags[numbers]).swapaxes(1, 2)
    lists = -np.sort(-np.where(edges, np.arange(SIZE), -1), axis=2)
    return numbers, np.ascontiguousarray(lists[..., : target.max_parents], np.int16)


@pytest.mark.parametrize("candidates", [2, 3])
@pytest.mark.parametrize("name", ["bge", "custom", "required, limit", "interventions"])
def test_each_move_keeps_the_posterior(name, candidates):
    data, options = posteriors(SIZE)[name]
    target, rng = target_of(data, transform=False, **options), np.random.default_rng(2)
    posterior, method = enumerate_posterior(target), tuned(target, candidates, rng)
    plan = method._built.plan
    lookups, shape = method._lookups(method._built), (DRAWS, SIZE)
    for number, move in enumerate(MOVES):
        before, parents = exact_draws(target, posterior, rng)
        time, latest, gain = np.ones((3, *shape))
        allowed, part, count = np.zeros((3, *shape), np.int64)
        chain = Replica(time, latest, allowed, part, gain, parents.copy(), count)
        split_parents(lookups, parent_lists(target.required), parents, chain, np.empty(9, np.int16))
        space = new_block(SIZE, SIZE), new_scratch(SIZE, target.max_parents)
        apply_move(number, lookups, plan, chain, *space, new_stream(rng))
        parents.fill(-1)
        join_parents(method.tuning["candidates"], chain, parents)
        after = dag_numbers(parents, posterior)
        assert (after != before).mean() > 0.01, f"{move} stood still"
        for feature in (posterior.log_scores, np.bitwise_count(posterior.dags).sum(axis=1)):
            change = 1.0 * feature[after] - feature[before]
            assert abs(change.mean()) < 4.5 * change.std() / DRAWS**0.5 + 1e-9, move
        assert_follows(parents, posterior)
