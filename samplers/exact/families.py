"""Kernels that list a node's parent sets a batch at a time, in constant memory."""

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import Stream, uniform
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.scores.engine.scorer import Scorer, log_family


@kernel
def list_families(
    scorer: Scorer,
    node: int,
    required: Ints,
    free: Ints,
    cursor: Ints,
    parents: Parents,
    log_weights: Floats,
) -> int:
    """Fill rows with the next parent sets and their weights, and return how many there were.

    `cursor` starts as zeros: the number of `free` nodes chosen, then their positions. Its length
    sets the most that are chosen.
    """
    for row in range(len(parents)):
        if cursor[0] < 0:
            return row
        for slot in range(parents.shape[1]):
            chosen = slot - len(required)
            if chosen < 0:
                parents[row, slot] = required[slot]
            else:
                parents[row, slot] = free[cursor[1 + chosen]] if chosen < cursor[0] else -1
        log_weights[row] = log_family(scorer, node, parents[row], len(required) + cursor[0])
        _advance(cursor, len(free))
    return len(parents)


@inline
def _advance(cursor: Ints, available: int) -> None:
    """Step to the next set in dictionary order."""
    size = cursor[0]
    following = cursor[size] + 1 if size else 0
    if following < available and size < len(cursor) - 1:
        size += 1
    elif following == available and size:
        size -= 1
        following = cursor[size] + 1
    cursor[size] = following
    cursor[0] = size if size else -1


@kernel
def add_members(parents: Parents, weights: Floats, singles: Floats, pairs: Floats) -> None:
    """Add each set's weight to its members and, unless `pairs` is empty, to their pairs."""
    for row in range(len(weights)):
        for slot in range(parents.shape[1]):
            member = parents[row, slot]
            if member < 0:
                break
            singles[member] += weights[row]
            for other in range(slot if len(pairs) else 0):
                pairs[parents[row, other], member] += weights[row]


@kernel
def fill_uniforms(stream: Stream, out: Floats) -> None:
    """Draw from a chain's stream for code that is not compiled."""
    for place in range(len(out)):
        out[place] = uniform(stream)
