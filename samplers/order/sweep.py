"""One chain's sweeps: every move on every replica, and the recording of draws."""

from typing import NamedTuple

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import Stream
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.samplers.order.chain import Chain
from bayesnet.samplers.order.moves.blocks import Block, BlockPlan, resample_blocks
from bayesnet.samplers.order.moves.covered import reverse_covered
from bayesnet.samplers.order.moves.edges import update_edges
from bayesnet.samplers.order.moves.extras import update_extras
from bayesnet.samplers.order.moves.pairs import resample_pairs
from bayesnet.samplers.order.moves.relocation import relocate_all
from bayesnet.samplers.order.moves.shuffles import shuffle_order
from bayesnet.samplers.order.moves.swaps import swap_replicas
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
from bayesnet.samplers.order.tuning.tallies import (
    ALL,
    COLD,
    HOT,
    WATCHED,
    count_parents,
    follow_extras,
    is_watched,
    try_reserves,
)


class Plan(NamedTuple):
    """Where and how often a round tries its moves."""

    neighbours: Neighbours
    blocks: BlockPlan
    pair_chances: Floats  # by entry of `neighbours`
    reserves: Parents  # a cold and a hot list for each node
    tries: Floats  # births and deaths of extras, by node
    heated_every: int


@kernel
def run_sweeps(
    lookups: Lookups,
    plan: Plan,
    betas: Floats,
    chain: Chain,
    block: Block,
    scratch: Scratch,
    thin: int,
    parents: Parents,
    log_score: Floats,
    acceptance: Floats,
) -> None:
    """Make `thin` sweeps before each draw."""
    tallies, stream = chain.tallies, chain.stream
    for draw in range(len(log_score)):
        moved = tried = 0
        for _ in range(thin):
            turn, rest = divmod(tallies.sweeps[ALL], plan.heated_every)
            heated = rest == 0
            watched = heated and is_watched(turn)
            for rung in range(len(betas) if heated else 1):
                replica, beta, hot = _on_rung(chain, rung), betas[rung], rung > 0
                timed = hot or not lookups.births
                _move_extras(lookups, plan, replica, beta, hot, timed, scratch, stream)
                if timed:
                    _move_times(lookups, replica, beta, scratch, stream)
                else:
                    changes, visits = _move_graph(lookups, plan, replica, block, scratch, stream)
                    moved, tried = moved + changes, tried + visits
                if timed or heated:
                    changes = _move_order(lookups, plan, replica, beta, scratch, stream)
                    if not hot:
                        moved, tried = moved + changes, tried + lookups.tables.children
                if watched or not hot:
                    count_parents(replica, tallies.tally[HOT if hot else COLD])
                if watched and hot and rung == len(betas) - 1:
                    try_reserves(lookups, plan.reserves[HOT], replica, tallies, scratch, stream)
            _end_sweep(lookups, chain, betas, heated, watched)
        log_score[draw] = _record(lookups, _on_rung(chain, 0), parents[draw])
        acceptance[draw] = moved / max(tried, 1)


@inline
def _on_rung(chain: Chain, rung: int) -> Replica:
    return replica_of(chain.replicas, chain.ladder.replica_at[rung])


@inline
def _move_extras(
    lookups: Lookups,
    plan: Plan,
    replica: Replica,
    beta: float,
    hot: bool,
    timed: bool,
    scratch: Scratch,
    stream: Stream,
) -> None:
    """The moves for what the tables cannot propose."""
    reserves = plan.reserves[HOT if hot else COLD]
    update_extras(lookups, reserves, plan.tries, replica, beta, timed, scratch, stream)
    if not hot:
        update_edges(lookups, replica, scratch, stream)


@inline
def _move_times(
    lookups: Lookups, replica: Replica, beta: float, scratch: Scratch, stream: Stream
) -> None:
    """The moves of all times at once, in a replica whose target depends on their order."""
    if not lookups.births:
        shuffle_order(lookups, replica, beta, scratch, stream)
    draw_gaps(lookups.tables, replica, lookups.births, scratch, stream)


@inline
def _move_graph(
    lookups: Lookups, plan: Plan, replica: Replica, block: Block, scratch: Scratch, stream: Stream
) -> tuple[int, int]:
    """The moves that ignore the times, then new times. Returns the pairs' changes and visits."""
    neighbours = plan.neighbours
    resample_blocks(lookups, neighbours, plan.blocks, replica, block, scratch, stream)
    counts = resample_pairs(lookups, neighbours, plan.pair_chances, replica, scratch, stream)
    reverse_covered(lookups, neighbours, replica, scratch, stream)
    draw_births(lookups.tables, replica, scratch, stream)
    return counts


@inline
def _move_order(
    lookups: Lookups, plan: Plan, replica: Replica, beta: float, scratch: Scratch, stream: Stream
) -> int:
    """Relocate the nodes, redraw their table parts, and return how many moved."""
    moved = relocate_all(lookups, plan.neighbours, replica, beta, scratch, stream)
    redraw_parts(lookups, replica, beta, scratch, stream)
    return moved


@inline
def _end_sweep(lookups: Lookups, chain: Chain, betas: Floats, heated: bool, watched: bool) -> None:
    """Note the cold replica's extras, swap after a heated sweep, and count the sweep."""
    sweeps = chain.tallies.sweeps
    follow_extras(_on_rung(chain, 0), sweeps[ALL], chain.tallies.followed)
    for parity in range(2 if heated and len(betas) > 1 else 0):
        swap_replicas(lookups.tables, chain.replicas, chain.ladder, betas, parity, chain.stream)
    sweeps[ALL] += 1
    sweeps[WATCHED] += watched


@inline
def _record(lookups: Lookups, replica: Replica, parents: Parents) -> float:
    log_score = 0.0
    for node in range(len(parents)):
        count = list_parents(lookups.tables, replica, node, replica.part[node], parents[node])
        for slot in range(count, parents.shape[1]):
            parents[node, slot] = -1
        log_score += family_weight(lookups.tables, replica, node)
    return log_score
