"""Candidate parents for scores without a screen, where trying every variable each time is slow."""

import math

from bayesnet._jit.compiling import inline
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.search.boss.best_parents import NOBODY, TOLERANCE, Families, best_use, members_of

# The candidates that one survey can give a node from each side of it in the order.
_NEW_CANDIDATES = 4


@inline
def survey(families: Families, family: int, order: Parents, home: int, gains: Floats) -> None:
    """Try every variable in the family of the node at `home`, and make the best candidates."""
    node, candidates, members = order[home], families.candidates, families.members
    for at in range(len(order)):
        is_new = at != home and not candidates[node, order[at]]
        gains[at] = best_use(families, family, order[at])[0] if is_new else -math.inf
    for turn in range(2 * _NEW_CANDIDATES):
        best, best_gain = NOBODY, 0.0
        for at in range(len(order)):
            if (at > home) == turn % 2 and gains[at] > best_gain + TOLERANCE:
                best, best_gain = at, gains[at]
        if best != NOBODY:
            gains[best] = -math.inf
            candidates[node, order[best]] = candidates[order[best], node] = True
    # Reversing an edge needs the child's other parents.
    for i in members_of(families, family):
        for j in members_of(families, family):
            candidates[members[i], members[j]] = i != j
