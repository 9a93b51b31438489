"""The moves of structure MCMC. Each returns whether it was accepted.

The two large moves redraw parent sets from tables over each node's candidates. Parents from
outside the candidates stay as they are, and the ratio corrects for them by the family's *gain*:
its true log weight less the table's. Single-edge moves reach every parent set.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, kernel, routine
from bayesnet._jit.primitives import Stream, accept, below, lowest_bit, uniform
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.shared.subset_kernels import NOTHING, SubsetTables, draw_subset, share_using
from bayesnet.samplers.structure.graph import (
    WORD,
    EditedDag,
    add_edge,
    holds,
    mark_descendants,
    remove_edge,
)
from bayesnet.scores.engine.scorer import Scorer, log_family

EDGE_PROPOSALS = 4  # for each node in a sweep, beside one reversal and half a blanket move
SHARE_AMONG_CANDIDATES = 0.75
SWEEPS_PER_SNAPSHOT = 8
# A smaller share is lost in rounding. Moves that need one, either way, are refused.
SMALLEST_SHARE = 1e-6


class StructureProposals(NamedTuple):
    candidates: Ints  # (node, bit), padded with -1
    tables: SubsetTables
    reversal: bool
    blanket: bool
    children: int  # later nodes are only parents


class StructureChain(NamedTuple):
    dag: EditedDag
    scorer: Scorer
    stream: Stream
    blanket: Ints  # (3, node): a node and its children, their old subsets, the subsets they keep
    new_weights: Floats


@inline
def _weigh(chain: StructureChain, node: int) -> float:
    return log_family(chain.scorer, node, chain.dag.parents[node], chain.dag.counts[node])


@routine
def _change_edge(chain: StructureChain, source: int, target: int) -> bool:
    """Delete source -> target if it is there. Otherwise add it, in place of its reverse if any."""
    dag = chain.dag
    if source == target:
        return False
    present, opposed = holds(dag.children[source], target), holds(dag.children[target], source)
    source_weight = dag.log_weights[source]
    _toggle(dag, source, target)
    if opposed:
        _toggle(dag, target, source)
        source_weight = _weigh(chain, source)
    target_weight = _weigh(chain, target)
    change = (target_weight - dag.log_weights[target]) + (source_weight - dag.log_weights[source])
    accepted = accept(chain.stream, change)
    if accepted and not present:  # most proposals fail on the score, which costs less to check
        mark_descendants(dag, target)
        accepted = not holds(dag.reached, source)
    if accepted:
        dag.log_weights[source], dag.log_weights[target] = source_weight, target_weight
    else:
        _toggle(dag, source, target)
        if opposed:
            _toggle(dag, target, source)
    return accepted


@routine
def _toggle(dag: EditedDag, source: int, target: int) -> None:
    if holds(dag.children[source], target):
        remove_edge(dag, source, target)
    else:
        add_edge(dag, source, target)


@inline
def _propose_edge(chain: StructureChain, candidates: Ints, children: int) -> bool:
    """A pair is as likely as its reverse, whatever the graph, so the proposal is symmetric."""
    stream, (size, width) = chain.stream, candidates.shape
    node = below(stream, children)
    if width == 0 or uniform(stream) > SHARE_AMONG_CANDIDATES:
        other = below(stream, size)
    else:
        other = candidates[node, below(stream, width)]
    if uniform(stream) < 0.5 and other < children:
        node, other = other, node
    return min(node, other) >= 0 and _change_edge(chain, other, node)


@routine
def _set_subset(dag: EditedDag, candidates: Ints, node: int, subset: int) -> int:
    """Make `subset` the parents of `node` among its candidates, and return the former ones."""
    former = 0
    for bit in range(candidates.shape[1]):
        source = candidates[node, bit]
        if source >= 0:
            present = int(holds(dag.children[source], node))
            former |= present << bit
            if present != subset >> bit & 1:
                _toggle(dag, source, node)
    return former


@inline
def _bit_of(candidates: Ints, node: int, source: int) -> int:
    """The mask of `source` among the candidates of `node`, or 0."""
    mask = 0
    for bit in range(candidates.shape[1]):
        mask |= int(candidates[node, bit] == source) << bit
    return mask


@routine
def _unreached(dag: EditedDag, candidates: Ints, node: int) -> int:
    """The candidates of `node` that the last search did not reach."""
    mask = 0
    for bit in range(candidates.shape[1]):
        source = candidates[node, bit]
        mask |= int(source >= 0 and not holds(dag.reached, source)) << bit
    return mask


@routine
def _log_mass(sums: Floats, node: int, allowed: int, needed: int) -> float:
    """The total that `draw_subset` draws from. NaN, which no test accepts, if it is too small."""
    share = share_using(sums, node, allowed, needed) if needed else 1.0
    return sums[node, allowed] + math.log(share) if share > SMALLEST_SHARE else np.nan


@routine
def _redraw(
    chain: StructureChain, proposals: StructureProposals, node: int, allowed: int, needed: int
) -> int:
    subset = draw_subset(proposals.tables, node, allowed, needed, chain.stream)
    _set_subset(chain.dag, proposals.candidates, node, subset)
    chain.new_weights[node] = _weigh(chain, node)
    return subset


@inline
def _gain_change(chain: StructureChain, weights: Floats, node: int, old: int, new: int) -> float:
    change = chain.new_weights[node] - chain.dag.log_weights[node]
    return change - (weights[node, new] - weights[node, old])


@routine
def _reverse(chain: StructureChain, proposals: StructureProposals, head: int) -> bool:
    """Reverse an edge into `head` and redraw both ends' parents (Grzegorczyk and Husmeier 2008).

    The ratio is tested in two factors. The first does not depend on the new parents, and spares
    most of the draws.
    """
    dag, candidates, tables = chain.dag, proposals.candidates, proposals.tables
    choices = dag.counts[head]
    if choices == 0:
        return False
    tail: int = np.int64(dag.parents[head, below(chain.stream, choices)])  # type: ignore[assignment]
    tail_bit, head_bit = _bit_of(candidates, head, tail), _bit_of(candidates, tail, head)
    if tail_bit == 0 or head_bit == 0:
        return False
    old_head = _set_subset(dag, candidates, head, NOTHING)
    old_tail = _set_subset(dag, candidates, tail, NOTHING)
    # Whichever end is drawn second must avoid the descendants of both.
    mark_descendants(dag, head)
    head_first, tail_second = _unreached(dag, candidates, head), _unreached(dag, candidates, tail)
    mark_descendants(dag, tail)
    tail_first, head_second = _unreached(dag, candidates, tail), _unreached(dag, candidates, head)
    forward = _log_mass(tables.sums, tail, tail_first, head_bit)
    forward += tables.sums[head, head_first & head_second]
    backward = _log_mass(tables.sums, head, head_first, tail_bit)
    backward += tables.sums[tail, tail_first & tail_second]
    if accept(chain.stream, forward - backward):
        new_tail = _redraw(chain, proposals, tail, tail_first, head_bit)
        new_head = _redraw(chain, proposals, head, head_first & head_second, NOTHING)
        log_ratio = math.log(choices / dag.counts[tail])
        log_ratio += _gain_change(chain, tables.weights, tail, old_tail, new_tail)
        log_ratio += _gain_change(chain, tables.weights, head, old_head, new_head)
        if accept(chain.stream, log_ratio):
            dag.log_weights[tail] = chain.new_weights[tail]
            dag.log_weights[head] = chain.new_weights[head]
            return True
    _set_subset(dag, candidates, head, old_head)
    _set_subset(dag, candidates, tail, old_tail)
    return False


@inline
def _list_family(chain: StructureChain, node: int, members: Ints) -> int:
    """List `node`, then its children in a random order."""
    members[0] = node
    count = 1
    for word in range(chain.dag.children.shape[1]):
        children = chain.dag.children[node, word]
        while children:
            place = 1 + below(chain.stream, count)
            members[count] = members[place]
            members[place] = word * WORD + lowest_bit(children)
            children &= children - 1
            count += 1
    return count


@routine
def _resample_blanket(chain: StructureChain, proposals: StructureProposals, node: int) -> bool:
    """Redraw the parents of `node`, then its children's other parents (Su and Borsuk 2016).

    The children stay, so the way back redraws the same nodes in the same order. Half of the time
    `node` must give up all its parents, as in the paper; otherwise it may keep any.
    """
    dag, candidates, tables = chain.dag, proposals.candidates, proposals.tables
    members, old, kept = chain.blanket[0], chain.blanket[1], chain.blanket[2]
    count = _list_family(chain, node, members)
    log_ratio, allowed = 0.0, 0
    for index in range(count - 1, -1, -1):  # meets the graphs of the way back, last first
        member = members[index]
        kept[index] = _bit_of(candidates, member, node)
        old[index] = _set_subset(dag, candidates, member, kept[index])
        mark_descendants(dag, member)
        allowed = _unreached(dag, candidates, member)
        if index > 0:
            log_ratio -= _log_mass(tables.sums, member, allowed, kept[index])
    barred = -1 if uniform(chain.stream) < 0.5 else 0
    new = _redraw(chain, proposals, node, allowed & ~(old[0] & barred), kept[0])
    log_ratio += tables.sums[node, allowed & ~(old[0] & barred)]
    log_ratio -= tables.sums[node, allowed & ~(new & barred)]
    log_ratio += _gain_change(chain, tables.weights, node, old[0], new)
    for index in range(1, count):
        member = members[index]
        mark_descendants(dag, member)
        allowed = _unreached(dag, candidates, member)
        log_ratio += _log_mass(tables.sums, member, allowed, kept[index])
        if math.isnan(log_ratio):
            break
        new = _redraw(chain, proposals, member, allowed, kept[index])
        log_ratio += _gain_change(chain, tables.weights, member, old[index], new)
    accepted = accept(chain.stream, log_ratio)
    for index in range(count):
        if accepted:
            dag.log_weights[members[index]] = chain.new_weights[members[index]]
        else:
            _set_subset(dag, candidates, members[index], old[index])
    return accepted


@routine
def _sweep(chain: StructureChain, proposals: StructureProposals) -> float:
    """Returns the share of the proposals that were accepted."""
    size = proposals.children
    accepted, proposed = 0, size * EDGE_PROPOSALS
    for node in range(size):
        for _ in range(EDGE_PROPOSALS):
            accepted += _propose_edge(chain, proposals.candidates, size)
        if proposals.reversal:
            # Chosen at random, because the way back starts from the other end of the edge.
            accepted += _reverse(chain, proposals, below(chain.stream, size))
            proposed += 1
        if proposals.blanket and uniform(chain.stream) < 0.5:
            accepted += _resample_blanket(chain, proposals, node)
            proposed += 1
    return accepted / proposed


@routine
def _copy_parents(dag: EditedDag, into: Parents) -> None:
    for node in range(into.shape[0]):
        for slot in range(into.shape[1]):
            into[node, slot] = dag.parents[node, slot]


@kernel
def load_dag(chain: StructureChain, parents: Parents) -> None:
    """Put `parents` into a chain whose graph is empty, and weigh its families."""
    for node in range(len(parents)):
        for source in parents[node]:
            if source >= 0:
                add_edge(chain.dag, source, node)
        chain.dag.log_weights[node] = _weigh(chain, node)


@kernel
def run_sweeps(
    chain: StructureChain,
    proposals: StructureProposals,
    done: int,
    thin: int,
    snapshots: Parents,
    parents: Parents,
    log_score: Floats,
    acceptance: Floats,
) -> None:
    """Fill the draws after `done` earlier sweeps. `snapshots` is a ring of recent graphs."""
    for draw in range(len(parents)):
        accepted = 0.0
        for _ in range(thin):
            accepted += _sweep(chain, proposals)
            done += 1
            if done % SWEEPS_PER_SNAPSHOT == 0:
                _copy_parents(chain.dag, snapshots[done // SWEEPS_PER_SNAPSHOT % len(snapshots)])
        _copy_parents(chain.dag, parents[draw])
        acceptance[draw] = accepted / thin
        log_score[draw] = 0.0
        for weight in chain.dag.log_weights:
            log_score[draw] += weight
