"""Putting back the weak confounders that a sparse graph drops.

If w causes u strongly and v weakly, most graphs lack w -> v. The edge u -> v then takes up w's
share, and its interval is narrower for it. So the regression for an edge also adjusts for the
likely causes of its source: double selection (Belloni, Chernozhukov and Hansen 2014).
"""

import math

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.queries.graph_draws import edge_shares, families
from bayesnet.queries.model import Copy, Model
from bayesnet.scores.engine.packing import PARENT_LIMIT

_LIKELY = 0.05
_ROWS_PER_PARAMETER = 10


def guarded(model: Model, drawn: Flags, carriers: Flags, unaffected: Flags) -> Parents:
    """The model's parent lists, with more parents for the `drawn` nodes. Flags are (draw, node).

    A node gains the likely parents of itself and of those of its parents that are `carriers` of
    the effect. Each must be `unaffected` by the source, or be that carrier's parent in the same
    draw, so that no path is made where there was none.
    """
    parents, shares = model.parents, edge_shares(model.parents)
    wider: dict[int, list[tuple[Ints, list[int]]]] = {}
    for node in np.flatnonzero(drawn.any(axis=0)).tolist():
        draws = np.flatnonzero(drawn[:, node])
        own = parents[draws, node]
        columns, priority = [own], shares[:, node] * (shares[:, node] >= _LIKELY)
        likely = np.flatnonzero(priority)
        columns.append(np.where(unaffected[draws[:, None], likely], likely, -1))
        for carrier in np.flatnonzero(shares[:, node]):
            carries = carriers[draws, carrier] & (own == carrier).any(axis=1)
            likely = np.flatnonzero((shares[:, carrier] >= _LIKELY) & ~model.forbidden[:, node])
            is_parent = (parents[draws, carrier, :, None] == likely).any(axis=1)
            safe = is_parent | unaffected[draws[:, None], likely]
            columns.append(np.where(safe & carries[:, None], likely, -1))
            priority[likely] = np.maximum(
                priority[likely], shares[likely, carrier] * carries.mean()
            )
        extras = np.sort(np.column_stack(columns[1:]), axis=1).astype(np.int16)
        extras[:, 1:][extras[:, 1:] == extras[:, :-1]] = -1
        extras[(extras[:, :, None] == own[:, None]).any(axis=2)] = -1
        wider[node] = [
            (draws[some[same]], _affordable(model.copies[0], node, family, more, priority))
            for family, some in families(own)
            for more, same in families(np.pad(extras[some], ((0, 0), (0, 1)), constant_values=-1))
        ]
    return _with_families(parents, wider)


def _affordable(
    copy: Copy, node: int, family: list[int], extras: list[int], priority: Floats
) -> list[int]:
    """The family with as many of the extras as leave enough rows for each new parameter.

    A parameter that explains nothing costs about log(n) / 2 under any score, so the score counts
    them, for a table as for a regression.
    """
    names, n = copy.fitted.names, copy.dataset.n
    allowance = n / _ROWS_PER_PARAMETER * math.log(n) / 2

    def score(parents: list[int]) -> float:
        return copy.fitted.local(names[node], [names[parent] for parent in parents])

    extras = sorted(extras, key=lambda extra: -priority[extra])[: PARENT_LIMIT - len(family)]
    while extras and not score(family + extras) > score(family) - allowance:
        extras.pop()
    return family + extras


def _with_families(parents: Parents, wider: dict[int, list[tuple[Ints, list[int]]]]) -> Parents:
    most = max((len(family) for each in wider.values() for _, family in each), default=0)
    spare = ((0, 0), (0, 0), (0, max(most - parents.shape[2], 0)))
    parents = np.pad(parents, spare, constant_values=-1)
    for node, each in wider.items():
        for draws, family in each:
            parents[draws, node, : len(family)] = family
    return parents
