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

# A node's parent sets, each with the draws that have it.
Families = list[tuple[Ints, list[int]]]

_LIKELY, _GUARDED_SHARE = 0.05, 2 / 3
_ROWS_PER_PARAMETER = 10


def guarded_draws(model: Model, guard: bool, rng: np.random.Generator) -> Flags:
    """The draws to guard.

    The guarded estimate has no such bias, but more noise. With some draws of each kind the interval
    spans both, and the mean has a smaller error than either.
    """
    return rng.random(len(model.parents)) < _GUARDED_SHARE * guard


def guarded(model: Model, sources: list[int], on_path: Flags, affected: Flags) -> Parents:
    """The model's parent lists, with more parents for the nodes `on_path`. Flags are (draw, node).

    Each gains the likely causes of the sources, of itself and of its parents on the path, as far as
    those are not `affected` by the sources. So the paths stay as they are.
    """
    shares, wider = _likely(model), {}
    for node in np.flatnonzero(on_path.any(axis=0)).tolist():
        draws = np.flatnonzero(on_path[:, node])
        own = model.parents[draws, node]
        carriers = np.unique(own[(own >= 0) & on_path[draws[:, None], own]])
        priority = shares[:, [node, *sources, *carriers]].max(axis=1) * ~model.forbidden[:, node]
        likely = np.flatnonzero(priority)
        wanted = np.tile(shares[likely][:, [node, *sources]].any(axis=1), (len(draws), 1))
        for carrier in carriers:
            carries = on_path[draws, carrier] & (own == carrier).any(axis=1)
            wanted |= carries[:, None] & (shares[likely, carrier] > 0)
        extras = np.where(wanted & ~affected[draws[:, None], likely], likely, -1)
        wider[node] = _widened(model, node, draws, extras, priority)
    return _with_families(model.parents, wider)


def guarded_edges(model: Model, drawn: Flags) -> Parents:
    """For all sources at once: each `drawn` node gains the likely parents of its parents.

    These only adjust the slopes of the true edges. Their own slopes must carry no effect.
    """
    parents, shares, wider = model.parents, _likely(model), {}
    for node in np.flatnonzero(drawn.any(axis=0)).tolist():
        draws = np.flatnonzero(drawn[:, node])
        own = parents[draws, node]
        above = parents[draws[:, None], own]
        kept = (own[..., None] >= 0) & (above >= 0) & (shares[above, own[..., None]] > 0)
        extras = np.where(kept & ~model.forbidden[above, node], above, -1).reshape(len(draws), -1)
        wider[node] = _widened(model, node, draws, extras, shares @ shares[:, node])
    return _with_families(parents, wider)


def _likely(model: Model) -> Floats:
    """`[source, target]`: the probability of each edge, or 0 if it is unlikely."""
    shares = edge_shares(model.parents)
    return shares * (shares >= _LIKELY)


def _widened(
    model: Model, node: int, draws: Ints, extras: np.ndarray, priority: Floats
) -> Families:
    """The node's families with the `extras[draw]`, which are padded with -1 and may repeat."""
    own = model.parents[draws, node]
    extras = np.sort(np.pad(extras, ((0, 0), (0, 1)), constant_values=-1), axis=1).astype(np.int16)
    extras[:, 1:][extras[:, 1:] == extras[:, :-1]] = -1
    extras[(extras[:, :, None] == own[:, None]).any(axis=2)] = -1
    return [
        (draws[some[same]], _affordable(model.copies[0], node, family, more, priority))
        for family, some in families(own)
        for more, same in families(extras[some])
    ]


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


def _with_families(parents: Parents, wider: dict[int, Families]) -> Parents:
    most = max((len(family) for each in wider.values() for _, family in each), default=0)
    spare = ((0, 0), (0, 0), (0, max(most - parents.shape[2], 0)))
    parents = np.pad(parents, spare, constant_values=-1)
    for node, each in wider.items():
        for draws, family in each:
            parents[draws, node, : len(family)] = family
    return parents
