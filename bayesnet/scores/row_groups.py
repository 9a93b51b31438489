"""Which rows speak about which node."""

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.dataset import Dataset


def row_groups(dataset: Dataset) -> tuple[Ints, Floats]:
    """Each node's group, and each group's weight for every row.

    A row that set a node by intervention says nothing about that node's parents, so it has weight
    0 there. Nodes that were set in the same rows share a group.
    """
    size, weights = len(dataset.names), np.asarray(dataset.row_weights, float)
    if dataset.intervened is None:
        return np.zeros(size, np.int64), weights[None]
    patterns: dict[bytes, int] = {}
    columns = dataset.intervened.T
    groups = np.array(
        [patterns.setdefault(np.packbits(column).tobytes(), len(patterns)) for column in columns]
    )
    return groups, weights * ~columns[np.unique(groups, return_index=True)[1]]
