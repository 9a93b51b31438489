"""The directed edges of a MAG that no hidden common cause can accompany."""

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Flags, Ints, Parents


@kernel
def mark_visible(parents: Parents, spouses: Parents, visible: Flags, queue: Ints) -> None:
    """Flag the slots of `parents`, a stack of lists, whose edges are visible (Zhang 2008).

    a --> b is visible if a path of colliders, all parents of b, leads into a from a node that is
    not adjacent to b. The path may be a single edge.
    """
    for graph in range(parents.shape[0]):
        for child in range(parents.shape[1]):
            for slot in range(parents.shape[2]):
                parent = parents[graph, child, slot]
                visible[graph, child, slot] = parent >= 0 and _is_visible(
                    parents[graph], spouses[graph], int(parent), child, queue
                )


@inline
def _is_visible(parents: Parents, spouses: Parents, parent: int, child: int, queue: Ints) -> bool:
    queue[0] = parent
    count, done = 1, 0
    while done < count:
        node = queue[done]
        done += 1
        for other in parents[node]:
            # An ancestor of the child can be adjacent to it only as its parent.
            if other >= 0 and not _holds(parents[child], other):
                return True
        for other in spouses[node]:
            if other < 0 or _holds(queue[:count], other):
                continue
            if _holds(parents[child], other):
                queue[count] = other
                count += 1
            elif not (_holds(spouses[child], other) or _holds(parents[other], child)):
                return True
    return False


@inline
def _holds(nodes: Parents | Ints, node: int) -> bool:
    found = False
    for each in nodes:
        found |= each == node
    return found
