"""The effects in a linear network: sums of the slopes' products along all directed paths."""

from bayesnet._jit.compiling import kernel
from bayesnet._utils.arrays import Floats, Ints, Parents


@kernel
def sum_paths(
    parents: Parents,
    slopes: Floats,
    orders: Parents,
    starts: Ints,
    downwards: bool,
    totals: Floats,
) -> None:
    """Set `totals[node, i]` to the effect of `starts[i]` on the node, or upwards the reverse."""
    size, count = totals.shape
    for node in range(size):
        for i in range(count):
            totals[node, i] = starts[i] == node
    for position in range(size):
        node = orders[position if downwards else size - 1 - position]
        for slot in range(parents.shape[1]):
            parent = parents[node, slot]
            if parent < 0:
                break
            to, of = (node, parent) if downwards else (parent, node)
            slope = slopes[node, slot]
            for i in range(count):
                totals[to, i] += slope * totals[of, i]
