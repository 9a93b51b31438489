"""The score of a MAG as a sum over its heads (Hu and Evans), from the scores of families.

A head H is a set with no ancestor among its members that lies in one district D of the graph on
its ancestors. Its tail T is D and D's parents, less H. With m(S) the score of a complete DAG on S,
a head is worth the sum of (-1)^|H - W| m(W + T) over its subsets W. A head of one node is that
node's family. All others lie within a district of the whole graph, and are summed here.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import bit_count, lowest_bit
from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.graphs.ancestral.editing import PARENT, SPOUSE, Mag, is_ancestor, stir
from bayesnet.scores.engine.cache import remember
from bayesnet.scores.engine.scorer import Scorer, log_family, recall_weight

# A district of k nodes has up to 2^k heads, and a head of k nodes needs 2^(k - 1) families.
MOST_DISTRICT = 16
MOST_HEAD = 8
# Rows of `HeadScorer.masks`. Each holds, for each member, a set of places in `HeadScorer.nodes`.
_ABOVE, _BESIDE, _PARENTS = range(3)


class HeadScorer(NamedTuple):
    """One thread's access to the weights of districts."""

    families: Scorer  # with no prior and no constraints; its cache holds the districts too
    log_confounding: float  # the log prior of one bidirected edge
    most_nodes: int  # in a district together with its parents
    confoundable: Flags  # the nodes that may have a spouse
    nodes: Ints  # scratch: a district's members, then their other parents
    masks: Ints
    pending: Ints
    heads: Ints
    given: Parents


def head_scorer(
    families: Scorer, log_confounding: float, most_nodes: int, confoundable: Flags
) -> HeadScorer:
    """Add scratch space."""
    size = len(confoundable)
    return HeadScorer(
        families,
        float(log_confounding),
        int(most_nodes),
        confoundable,
        np.empty(size, np.int64),
        np.empty((3, MOST_DISTRICT), np.int64),
        np.empty((MOST_DISTRICT**2, 2), np.int64),
        np.empty((2 ** min(size, MOST_DISTRICT), 2), np.int64),
        np.empty(size, np.int16),
    )


@inline
def log_district(scorer: HeadScorer, mag: Mag, count: int) -> float:
    """The weight that the district `scorer.nodes[:count]` adds to its members' families.

    It includes the prior of the bidirected edges. It is -inf if the district is past a limit, or
    keeps the graph from being ancestral and maximal.
    """
    if count == 1:
        return 0.0
    if count > MOST_DISTRICT:
        return -math.inf
    key = _key(mag, scorer.nodes, count)
    held, weight = recall_weight(scorer.families.cache, key, key)
    if not held:
        weight = _weigh(scorer, mag, count)
        remember(scorer.families.cache, key, key, np.float64(weight).view(np.int64))  # type: ignore[arg-type]
    return weight


@inline
def at_limit(scorer: HeadScorer, mag: Mag, count: int) -> bool:
    """Whether one more node would take a legal district past a limit that its graph can reach."""
    if count == 1 or not _describe(scorer, mag, count):
        return False
    nodes, heads, largest = _add_parents(scorer, mag, count), _list_heads(scorer, count), 0
    for head in range(heads):
        largest = max(largest, bit_count(scorer.heads[head, 0]))
    size = int(scorer.confoundable.sum())
    return (
        count == MOST_DISTRICT < size
        or largest == MOST_HEAD < size
        or nodes == scorer.most_nodes < size
    )


@inline
def _key(mag: Mag, nodes: Ints, count: int) -> int:
    """A hash of all that a district's weight depends on, whatever the order of its members."""
    ancestors, key = mag.ancestors, 0
    for word in range(ancestors.shape[1]):
        members = 0
        for place in range(count):
            members |= np.int64(nodes[place] >> 6 == word) << (nodes[place] & 63)
        for place in range(count):
            above = ancestors[nodes[place], word] & members
            key ^= stir(stir(mag.signatures[nodes[place]] ^ word) ^ above)
    return key


@routine
def _describe(scorer: HeadScorer, mag: Mag, count: int) -> bool:
    """Sort the members and fill their masks. False if one has a spouse that it may not have."""
    nodes = scorer.nodes
    for place in range(1, count):
        while place > 0 and nodes[place - 1] > nodes[place]:
            nodes[place - 1], nodes[place] = nodes[place], nodes[place - 1]
            place -= 1
    for place in range(count):
        node, above, beside = nodes[place], 0, 0
        for other in range(count):
            above |= is_ancestor(mag, nodes[other], node) << other
            beside |= int(mag.kinds[node, nodes[other]] == SPOUSE) << other
        if above & beside or not scorer.confoundable[node]:
            return False
        scorer.masks[_ABOVE, place], scorer.masks[_BESIDE, place] = above, beside
    return True


@routine
def _weigh(scorer: HeadScorer, mag: Mag, count: int) -> float:
    if not _describe(scorer, mag, count) or _add_parents(scorer, mag, count) > scorer.most_nodes:
        return -math.inf
    heads = _list_heads(scorer, count)
    if heads < 0:
        return -math.inf
    weight = 0.0
    for place in range(count):
        weight += 0.5 * scorer.log_confounding * bit_count(scorer.masks[_BESIDE, place])
    for row in range(heads):
        head, district = scorer.heads[row, 0], scorer.heads[row, 1]
        tail = (district | _union(scorer.masks, _PARENTS, district)) & ~head
        weight += _weigh_head(scorer, head, tail)
    # Terms are subtracted, so a set that the score rules out could otherwise be worth +inf.
    return weight if math.isfinite(weight) else -math.inf


@routine
def _add_parents(scorer: HeadScorer, mag: Mag, count: int) -> int:
    """List the members' parents after the members. Stops as soon as there are too many nodes."""
    nodes, total = scorer.nodes, count
    for member in range(count):
        parents = 0
        for slot in range(mag.counts[PARENT, nodes[member]]):
            parent, place = mag.relatives[PARENT - 1, nodes[member], slot], 0
            while place < total and nodes[place] != parent:
                place += 1
            nodes[place], total = parent, max(total, place + 1)
            if total > scorer.most_nodes:
                return total
            parents |= 1 << place
        scorer.masks[_PARENTS, member] = parents
    return total


@routine
def _list_heads(scorer: HeadScorer, count: int) -> int:
    """List each head of two or more with its district. -1 if one is too large or not allowed.

    The districts are the connected sets that gain nothing by adding their ancestors. Each is
    reached once, by adding a spouse to a smaller one and barring it from the later branches.
    """
    masks, pending, found = scorer.masks, scorer.pending, 0
    for place in range(count):
        pending[place, 0], pending[place, 1] = 1 << place, (1 << place) - 1
    waiting = count
    while waiting:
        waiting -= 1
        district, barred = pending[waiting, 0], pending[waiting, 1]
        spouses = _union(masks, _BESIDE, district) & ~district & ~barred
        while spouses:
            newcomer = spouses & -spouses
            spouses ^= newcomer
            above = _union(masks, _ABOVE, district | newcomer)
            grown = _spread(masks, district | newcomer, above)
            if not grown & barred:
                head = grown & ~above
                size = bit_count(head)
                # A head of two that are not adjacent has an inducing path: it is not maximal.
                if size > MOST_HEAD or (size == 2 and not masks[_BESIDE, lowest_bit(head)] & head):
                    return -1
                scorer.heads[found, 0], scorer.heads[found, 1] = head, grown
                pending[waiting, 0], pending[waiting, 1] = grown, barred
                found += 1
                waiting += 1
            barred |= newcomer
    return found


@inline
def _union(masks: Ints, row: int, members: int) -> int:
    union = 0
    while members:
        union |= masks[row, lowest_bit(members)]
        members &= members - 1
    return union


@inline
def _spread(masks: Ints, members: int, within: int) -> int:
    """Add to `members` all that bidirected edges lead to through `within`."""
    fresh = members
    while fresh:
        fresh = _union(masks, _BESIDE, fresh) & within & ~members
        members |= fresh
    return members


@inline
def _weigh_head(scorer: HeadScorer, head: int, tail: int) -> float:
    """The subsets with and without one member pair up into that member's families."""
    node, others = scorer.nodes[lowest_bit(head)], head & (head - 1)
    weight, subset = 0.0, others
    while True:
        count, left = 0, subset | tail
        while left:
            scorer.given[count] = scorer.nodes[lowest_bit(left)]
            left &= left - 1
            count += 1
        family = log_family(scorer.families, node, scorer.given, count)
        weight += -family if bit_count(others ^ subset) & 1 else family
        if subset == 0:
            return weight
        subset = (subset - 1) & others
