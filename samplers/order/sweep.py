"""One chain's sweeps: every move on every replica, and the recording of draws."""

from typing import NamedTuple

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import Stream
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.moves.blocks import Block, BlockPlan, resample_blocks
from bayesnet.samplers.order.moves.covered import reverse_covered
from bayesnet.samplers.order.moves.edges import update_edges
from bayesnet.samplers.order.moves.extras import update_extras
from bayesnet.samplers.order.moves.pairs import resample_pairs
from bayesnet.samplers.order.moves.relocation import relocate_all
from bayesnet.samplers.order.moves.shuffles import shuffle_order
from bayesnet.samplers.order.moves.swaps import Ladder, swap_replicas
from bayesnet.samplers.order.moves.table_parts import redraw_parts
from bayesnet.samplers.order.moves.times import draw_births, draw_gaps
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    family_weight,
    list_parents,
    replica_of,
)
from bayesnet.samplers.order.tables import Neighbours
from bayesnet.samplers.order.tuning.tallies import count_parents, follow_extras, try_reserves

# The hot replicas are watched, and the scout runs, in a round's first heated sweeps, then in a few.
_ALWAYS_WATCHED, _THEN_EVERY = 200, 4


class Plan(NamedTuple):
    """Where and how often a round tries its moves."""

    blocks: BlockPlan
    pair_chances: Floats  # by entry of `Neighbours`
    reserves: Parents  # a cold and a hot list for each node
    tries: Floats  # births and deaths of extras, by node
    heated_every: int


@kernel
def run_sweeps(
    lookups: Lookups,
    neighbours: Neighbours,
    plan: Plan,
    betas: Floats,
    rungs: int,
    chain: Replica,
    ladder: Ladder,
    tally: Floats,
    followed: Ints,
    sweeps: Ints,
    stream: Stream,
    block: Block,
    scratch: Scratch,
    thin: int,
    parents: Parents,
    log_score: Floats,
    acceptance: Floats,
) -> None:
    """Make `thin` sweeps before each draw.

    The first `rungs` of `betas` are the ladder; any other is the scout. `tally` is for the cold
    candidates, the hot candidates and the hot reserves. `sweeps` counts all sweeps, and those that
    were watched.
    """
    reserves, tries = plan.reserves, plan.tries
    for draw in range(len(log_score)):
        moved = tried = 0
        for _ in range(thin):
            turn, rest = divmod(sweeps[0], plan.heated_every)
            heated = rest == 0
            watched = heated and (turn < _ALWAYS_WATCHED or turn % _THEN_EVERY == 0)
            for rung in range(len(betas) if watched else rungs if heated else 1):
                replica, beta = replica_of(chain, ladder.replica_at[rung]), betas[rung]
                hot = min(rung, 1)
                timed = rung > 0 or not lookups.births
                update_extras(lookups, reserves[hot], tries, replica, beta, timed, scratch, stream)
                if not hot:
                    update_edges(lookups, replica, scratch, stream)
                if timed:
                    if not lookups.births:
                        shuffle_order(lookups, replica, beta, scratch, stream)
                    draw_gaps(lookups.tables, replica, lookups.births, scratch, stream)
                else:
                    resample_blocks(
                        lookups, neighbours, plan.blocks, replica, block, scratch, stream
                    )
                    changes, visits = resample_pairs(
                        lookups, neighbours, plan.pair_chances, replica, scratch, stream
                    )
                    moved, tried = moved + changes, tried + visits
                    reverse_covered(lookups, neighbours, replica, scratch, stream)
                    draw_births(lookups.tables, replica, scratch, stream)
                if timed or heated:
                    changes = relocate_all(lookups, neighbours, replica, beta, scratch, stream)
                    if not hot:
                        moved, tried = moved + changes, tried + len(tries)
                    redraw_parts(lookups, replica, beta, scratch, stream)
                if watched or not hot:
                    count_parents(replica, tally[hot])
                if watched and rung == len(betas) - 1:
                    family = scratch.family
                    try_reserves(lookups, reserves[1], replica, sweeps[1], tally[2], family, stream)
            follow_extras(replica_of(chain, ladder.replica_at[0]), sweeps[0], followed)
            for parity in range(2 if heated and rungs > 1 else 0):
                swap_replicas(lookups.tables, chain, ladder, betas[:rungs], parity, stream)
            sweeps[0] += 1
            sweeps[1] += watched
        log_score[draw] = _record(lookups, replica_of(chain, ladder.replica_at[0]), parents[draw])
        acceptance[draw] = moved / max(tried, 1)


@inline
def _record(lookups: Lookups, replica: Replica, parents: Parents) -> float:
    log_score = 0.0
    for node in range(len(parents)):
        count = list_parents(lookups.tables, replica, node, replica.part[node], parents[node])
        for slot in range(count, parents.shape[1]):
            parents[node, slot] = -1
        log_score += family_weight(lookups.tables, replica, node)
    return log_score
