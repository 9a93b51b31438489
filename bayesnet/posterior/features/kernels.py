"""Compiled loops that read a feature off every draw. Draws are (draw, node, slot) parent lists."""

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import lowest_bit
from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.graphs.walks import degree
from bayesnet.posterior.mixing.kernels import WORD

FIRST, SECOND, GIVEN = 1, 2, 3  # the parts that nodes play in a d-separation statement


@kernel
def mark_paths(
    parents: Parents, orders: Parents, positions: Ints, first: int, masks: Ints, bits: Ints
) -> None:
    """Set `bits[word, target, source - first]` for the paths from WORD sources at once."""
    for draw in range(parents.shape[0]):
        word, bit = positions[draw] // WORD, 1 << (positions[draw] % WORD)
        for position in range(orders.shape[1]):
            node, ancestors = int(orders[draw, position]), 0
            for slot in range(parents.shape[2]):
                if parents[draw, node, slot] < 0:
                    break
                ancestors |= masks[parents[draw, node, slot]]
            masks[node] = ancestors | (1 << (node - first) if 0 <= node - first < WORD else 0)
            while ancestors:
                bits[word, node, lowest_bit(ancestors)] |= bit
                ancestors &= ancestors - 1


@kernel
def list_v_structures(parents: Parents, start: int, stop: int, keys: Ints, draws: Ints) -> int:
    """List those at the nodes from `start` to `stop`, as (collider, a, b) in base p, with a < b."""
    size, count = parents.shape[1], 0
    for draw in range(parents.shape[0]):
        for node in range(start, stop):
            for slot in range(1, parents.shape[2]):
                a = int(parents[draw, node, slot])
                if a < 0:
                    break
                for other in range(slot):
                    b = int(parents[draw, node, other])
                    if not (_is_parent(parents, draw, a, b) or _is_parent(parents, draw, b, a)):
                        keys[count] = (node * size + min(a, b)) * size + max(a, b)
                        draws[count] = draw
                        count += 1
    return count


@inline
def _is_parent(parents: Parents, draw: int, source: int, target: int) -> bool:
    found = False
    for slot in range(parents.shape[2]):
        found |= parents[draw, target, slot] == source
    return found


@kernel
def mark_separated(
    parents: Parents, orders: Parents, roles: Ints, leader: Ints, separated: Flags
) -> None:
    """Join each family of the statement's ancestors, less the given nodes (Lauritzen 1990)."""
    size = parents.shape[1]
    for draw in range(parents.shape[0]):
        # Two extra leaders gather the two sides. A node not known to be an ancestor has -1.
        leader[size], leader[size + 1] = size, size + 1
        for node in range(size):
            role = roles[node]
            leader[node] = -1 if role == 0 else node if role == GIVEN else size + role - FIRST
        for position in range(size - 1, -1, -1):
            node = int(orders[draw, position])
            if leader[node] < 0:
                continue
            joined = -1 if roles[node] == GIVEN else _find(leader, node)
            for slot in range(parents.shape[2]):
                parent = int(parents[draw, node, slot])
                if parent < 0 or roles[parent] == GIVEN:
                    continue
                root = parent if leader[parent] < 0 else _find(leader, parent)
                joined = root if joined < 0 else joined
                leader[root] = joined
        separated[draw] = _find(leader, size) != _find(leader, size + 1)


@inline
def _find(leader: Ints, node: int) -> int:
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node


@kernel
def mark_covered(parents: Parents, covered: Flags) -> None:
    """Flag the edges whose source has just the target's other parents."""
    for draw in range(parents.shape[0]):
        for node in range(parents.shape[1]):
            count = degree(parents[draw], node)
            for slot in range(count):
                source = int(parents[draw, node, slot])
                alike = degree(parents[draw], source) == count - 1
                for other in range(count - 1):
                    alike = alike and _is_parent(parents, draw, parents[draw, source, other], node)
                covered[draw, node, slot] = alike


@kernel
def fix_implied(parents: Parents, given: Flags, fixed: Flags) -> None:
    """Add to the `fixed` slots the `given` [source, target] edges, and all that they imply."""
    for draw in range(parents.shape[0]):
        changed = True
        while changed:
            changed = False
            for node in range(parents.shape[1]):
                for slot in range(degree(parents[draw], node)):
                    source = int(parents[draw, node, slot])
                    if not fixed[draw, node, slot] and (
                        given[source, node] or _is_implied(parents, fixed, draw, source, node)
                    ):
                        fixed[draw, node, slot] = changed = True


@inline
def _is_implied(parents: Parents, fixed: Flags, draw: int, a: int, b: int) -> bool:
    """Whether rule 1, 2 or 4 of Meek (1995) directs a --> b. Rule 3 ends with the CPDAG."""
    for slot in range(degree(parents[draw], a)):
        if fixed[draw, a, slot] and not _is_parent(parents, draw, parents[draw, a, slot], b):
            return True
    for slot in range(degree(parents[draw], b)):
        c = int(parents[draw, b, slot])
        if not fixed[draw, b, slot]:
            continue
        for earlier in range(degree(parents[draw], c)):
            d = int(parents[draw, c, earlier])
            if fixed[draw, c, earlier] and (
                d == a
                or (_is_parent(parents, draw, d, a) | _is_parent(parents, draw, a, d))
                & (not _is_parent(parents, draw, d, b))
            ):
                return True
    return False
