"""The strength, sign and form of each likely edge. A result holds no data, so it stores these."""

from collections import defaultdict

import numpy as np

from bayesnet._utils.arrays import Parents
from bayesnet.scores.base import FittedScore

_MOST_DRAWS = 200
_LIKELY = 0.01  # rarer adjacencies are left out


def likely_relations(fitted: FittedScore, parents: Parents) -> list[list[str | float]]:
    """Source, target, strength, sign and form, for each pair in its likelier direction.

    An edge is measured beside the parents that its target has in most of the draws that have it.
    """
    size = parents.shape[-2]
    lists = parents.reshape(-1, size, parents.shape[-1])
    lists = lists[:: -(-len(lists) // _MOST_DRAWS)]
    draw, target, slot = np.nonzero(lists >= 0)
    keys, edge = np.unique(target * size + lists[draw, target, slot], return_inverse=True)
    present = np.zeros((len(keys), len(lists)), np.float32)
    present[edge, draw] = 1
    (targets, sources), counts = np.divmod(keys, size), present.sum(axis=1)
    opposite = keys.searchsorted(sources * size + targets).clip(max=len(keys) - 1)
    reverse = np.where(keys[opposite] == sources * size + targets, counts[opposite], 0)
    wanted = (counts >= reverse) & (counts + reverse >= _LIKELY * len(lists))
    starts, found = targets.searchsorted(np.arange(size + 1)), []
    for node in np.unique(targets[wanted]).tolist():
        own = np.arange(starts[node], starts[node + 1])
        families = defaultdict(list)
        asking, members = own[wanted[own]], sources[own]
        besides = present[asking] @ present[own].T > counts[asking, None] / 2
        for source, beside in zip(sources[asking].tolist(), besides, strict=True):
            families[tuple(members[beside].tolist())].append(source)
        for family, asked in families.items():
            found += [
                [fitted.names[source], fitted.names[node], round(x.strength, 4), x.sign, x.form]
                for source, x in zip(family, fitted.relations(node, family), strict=False)
                if source in asked and x.strength == x.strength
            ]
    return found
