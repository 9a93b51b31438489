"""Finding parents that nearly cancel, from the inverse of the correlation matrix.

No part of such a family scores well, but a regression on all other variables shows it at once.
"""

import math

import numpy as np

from bayesnet._utils.arrays import Floats, Parents
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.shared.products import Family
from bayesnet.scores.target import Target

_SEARCH = DIALS.search


def blanket_evidence(target: Target) -> Floats:
    """The z statistic of each pair given all the rest, or 0 if it is within chance.

    It is empty if there are too few rows for that, or too many variables.
    """
    dataset, size = target.fitted.dataset, target.size
    if dataset is None or not 2 < size <= min(_SEARCH.most_inverted, dataset.n / 2):
        return np.empty((0, 0))
    if dataset.covariance is not None:
        correlation, rows = dataset.covariance.correlation(), dataset.n
    elif dataset.values is None:  # a table of scores
        return np.empty((0, 0))
    else:
        values = dataset.table[:: -(-len(dataset.table) // _SEARCH.most_inverted_rows)]
        with np.errstate(all="ignore"):  # a constant column has no correlations
            correlation, rows = np.nan_to_num(np.corrcoef(values.T)), len(values)
    np.fill_diagonal(correlation, 1 + 1e-9)
    precision = np.linalg.inv(correlation)
    scales = np.sqrt(np.abs(precision.diagonal()))
    statistics = np.abs(precision) / scales / scales[:, None] * math.sqrt(max(rows - size, 0))
    np.fill_diagonal(statistics, 0)
    return np.where(
        statistics > _SEARCH.beyond_chance + math.sqrt(4 * math.log(size)), statistics, 0
    )


def unexplained_blankets(target: Target, evidence: Floats, graphs: Parents) -> list[Family]:
    """The blanket of each node that is tied to another with which it shares no family."""
    if not evidence.size:
        return []
    ties = np.pad(evidence > 0, (0, 1))  # padding points at the last row
    own = np.broadcast_to(np.arange(target.size)[:, None], (*graphs.shape[:2], 1))
    members = np.concatenate([own, graphs[..., : (graphs >= 0).sum(axis=2).max()]], axis=2)
    ties[members[..., None], members[..., None, :]] = False
    families = []
    for node in np.flatnonzero(ties[: target.children].any(axis=1)).tolist():
        free = evidence[node] * ~(target.forbidden | target.required)[:, node]
        room = min(np.count_nonzero(free), target.max_parents - target.required[:, node].sum())
        families.append((node, np.argsort(-free, kind="stable")[:room].astype(np.int16)))
    return families
