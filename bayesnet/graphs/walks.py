"""Compiled searches along the edges of a graph.

`links` lists each node's neighbours, in the padded form of parent lists.
"""

from bayesnet._jit.compiling import inline, kernel, routine
from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL, Marks


@inline
def degree(links: Parents, node: int) -> int:
    """The length of a node's list."""
    count = 0
    while count < links.shape[1] and links[node, count] >= 0:
        count += 1
    return count


@kernel
def flag_ancestors(parents: Parents, ancestors: Flags, stack: Ints) -> None:
    """Flag in row v of `ancestors` every node with a directed path to v."""
    for node in range(parents.shape[0]):
        stack[0], waiting = node, 1
        while waiting:
            waiting -= 1
            child = stack[waiting]
            for slot in range(degree(parents, child)):
                parent = parents[child, slot]
                if not ancestors[node, parent]:
                    ancestors[node, parent] = True
                    stack[waiting] = parent
                    waiting += 1


@routine
def uncovered_walks(
    marks: Marks, links: Parents, start: int, slot: int, barred: int, seen: Flags, queue: Ints
) -> int:
    """Queue the edges of all uncovered walks that begin with one edge; return their number.

    An edge is queued as node * width + slot. No step leaves by an arrowhead or arrives at the mark
    `barred`. Zhang's rules speak of paths, but their proofs hold for walks, which take linear time.
    """
    width = links.shape[1]
    queue[0] = start * width + slot
    seen[queue[0]] = True
    done, count = 0, 1
    while done < count:
        last = queue[done] // width
        node = links[last, queue[done] % width]
        done += 1
        for step in range(degree(links, node)):
            ahead = links[node, step]
            if ahead == last or marks[last, ahead] != NONE or seen[node * width + step]:
                continue
            if marks[ahead, node] != ARROW and marks[node, ahead] != barred:
                queue[count] = node * width + step
                seen[queue[count]] = True
                count += 1
    for position in range(count):
        seen[queue[position]] = False
    return count


@kernel
def list_discriminating_paths(
    marks: Marks, links: Parents, paths: Ints, toward: Ints, queue: Ints
) -> int:
    """List a shortest discriminating path d, ..., a, b, c for each a, b, c with b o-* c.

    Each path is written to `paths`, followed by -1. Returns the room needed, which may be more than
    there is. `toward` holds -1 before and after.
    """
    used = 0
    for c in range(links.shape[0]):
        for b_slot in range(degree(links, c)):
            b = links[c, b_slot]
            if marks[c, b] != CIRCLE:
                continue
            for a_slot in range(degree(links, b)):
                a = links[b, a_slot]
                if marks[b, a] == ARROW and marks[a, c] == ARROW and marks[c, a] == TAIL:
                    used = _write_path(marks, links, a, b, c, paths, used, toward, queue)
    return used


@inline
def _write_path(
    marks: Marks,
    links: Parents,
    a: int,
    b: int,
    c: int,
    paths: Ints,
    used: int,
    toward: Ints,
    queue: Ints,
) -> int:
    """Search back from `a`, through colliders that are parents of `c`, for a non-neighbour of c."""
    toward[a], toward[b], toward[c] = b, c, c
    queue[0], done, count, end = a, 0, 1, -1
    while done < count and end < 0:
        node = queue[done]
        done += 1
        for slot in range(degree(links, node)):
            other = links[node, slot]
            if toward[other] >= 0 or marks[other, node] != ARROW:
                continue
            collider = marks[node, other] == ARROW and marks[other, c] == ARROW
            if marks[other, c] == NONE or (collider and marks[c, other] == TAIL):
                toward[other], queue[count] = node, other
                count += 1
                if marks[other, c] == NONE:
                    end = other
                    break
    while end >= 0:
        if used + 1 < len(paths):
            paths[used], paths[used + 1] = end, -1
        used += 2 if end == c else 1
        end = -1 if end == c else toward[end]
    for position in range(count):
        toward[queue[position]] = -1
    toward[b] = toward[c] = -1
    return used
