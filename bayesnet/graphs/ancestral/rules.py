"""Zhang's (2008) orientation rules, but for R4, which needs a decision from outside.

Every rule replaces circles only. `links` lists each node's neighbours.
"""

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL, Marks
from bayesnet.graphs.walks import degree, uncovered_walks


@kernel
def copy_colliders(marks: Marks, links: Parents, reference: Marks) -> None:
    """R0: orient the unshielded colliders of `reference` whose two edges are in `marks`."""
    for b in range(links.shape[0]):
        count = degree(links, b)
        for first in range(count):
            a = links[b, first]
            if reference[a, b] == ARROW:
                for second in range(first):
                    c = links[b, second]
                    if reference[c, b] == ARROW and reference[a, c] == NONE:
                        marks[a, b] = marks[c, b] = ARROW


@kernel
def arrowhead_rules(marks: Marks, links: Parents) -> None:
    """Apply R1 to R3 until nothing changes."""
    changed = True
    while changed:
        changed = False
        for b in range(links.shape[0]):
            count = degree(links, b)
            for slot in range(count):
                c = links[b, slot]
                if marks[c, b] == CIRCLE:
                    _settle_circle(marks, links, b, c, count)
                    changed |= marks[c, b] != CIRCLE


@inline
def _settle_circle(marks: Marks, links: Parents, b: int, c: int, count: int) -> None:
    """Try R1 to R3 on the circle of b o-* c."""
    for first in range(count):
        a = links[b, first]
        if marks[a, b] != ARROW:
            continue
        if marks[a, c] == NONE and marks[b, c] != TAIL:  # R1
            marks[c, b], marks[b, c] = TAIL, ARROW
            return
        if marks[c, a] == ARROW and (marks[a, c] == TAIL or marks[b, a] == TAIL):  # R2
            marks[c, b] = ARROW
            return
        if marks[a, c] == CIRCLE:  # R3
            for second in range(first):
                d = links[b, second]
                if marks[d, b] == ARROW and marks[d, c] == CIRCLE and marks[a, d] == NONE:
                    marks[c, b] = ARROW
                    return


@kernel
def selection_rules(marks: Marks, links: Parents, seen: Flags, queue: Ints) -> bool:
    """Apply R5 to R7 once to every circle. Returns whether anything changed."""
    changed = False
    width = links.shape[1]
    for b in range(links.shape[0]):
        count = degree(links, b)
        for slot in range(count):
            c = links[b, slot]
            if marks[c, b] != CIRCLE:
                continue
            for other in range(count):
                a = links[b, other]
                if a == c or marks[b, a] != TAIL:
                    continue
                if marks[a, b] == TAIL or (marks[a, b] == CIRCLE and marks[a, c] == NONE):  # R6, R7
                    marks[c, b] = TAIL
            if marks[c, b] == CIRCLE and marks[b, c] != ARROW:  # R5: a walk comes back round
                for position in range(uncovered_walks(marks, links, b, slot, ARROW, seen, queue)):
                    last = queue[position] // width
                    back = links[last, queue[position] % width] == b
                    if back and last != c and marks[last, c] == NONE:
                        marks[c, b] = marks[b, c] = TAIL
            changed |= marks[c, b] != CIRCLE
    return changed


@kernel
def tail_rules(marks: Marks, links: Parents, seen: Flags, queue: Ints, leads: Flags) -> bool:
    """Apply R8 to R10 once to every edge a o-> c. Returns whether anything changed."""
    changed = False
    for a in range(links.shape[0]):
        count = degree(links, a)
        explored = False
        for slot in range(count):
            c = links[a, slot]
            if marks[c, a] != CIRCLE or marks[a, c] != ARROW:
                continue
            if not explored:
                _find_leads(marks, links, a, count, seen, queue, leads)
                explored = True
            for first in range(count):
                b = links[a, first]
                if marks[b, a] == TAIL != marks[a, b] and _is_parent(marks, b, c):  # R8
                    marks[c, a] = TAIL
                # One of two non-adjacent neighbours must be a child of a. With c among them this
                # is R9, and otherwise R10.
                if leads[first, slot]:
                    for second in range(first):
                        if leads[second, slot] and marks[b, links[a, second]] == NONE:
                            marks[c, a] = TAIL
            changed |= marks[c, a] == TAIL
    return changed


@inline
def _find_leads(
    marks: Marks, links: Parents, a: int, count: int, seen: Flags, queue: Ints, leads: Flags
) -> None:
    """Set leads[i, j] if, were a's neighbour i its child, neighbour j would be its descendant."""
    width = links.shape[1]
    for first in range(count):
        for slot in range(count):
            leads[first, slot] = False
        b, paired = links[a, first], False
        for slot in range(count):
            other = links[a, slot]
            paired |= other != b and marks[b, other] == NONE and _may_be_child(marks, a, other)
        if not (paired and _may_be_child(marks, a, b)):
            continue
        for position in range(uncovered_walks(marks, links, a, first, TAIL, seen, queue)):
            node = links[queue[position] // width, queue[position] % width]
            for slot in range(count):
                c = links[a, slot]
                if marks[c, a] == CIRCLE and (node == c or _is_parent(marks, node, c)):
                    leads[first, slot] = True


@inline
def _may_be_child(marks: Marks, source: int, target: int) -> bool:
    return marks[target, source] != ARROW and marks[source, target] != TAIL


@inline
def _is_parent(marks: Marks, source: int, target: int) -> bool:
    return marks[source, target] == ARROW and marks[target, source] == TAIL
