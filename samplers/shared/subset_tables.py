"""Tables over all subsets of each node's candidate parents."""

import numpy as np

from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.shared.subset_kernels import SubsetTables, sum_subsets

# A set this many nats below its own subsets is never drawn, whatever is allowed.
OUTWEIGHED = 50.0


def spread_weights(weights: Floats, free: Flags, required: Flags) -> Floats:
    """Widen a table over the `free` bits to one over all bits, of which `required` must be set."""
    cube = np.full((2,) * len(free), -np.inf)  # an axis for each bit, highest first
    place = [slice(None) if free[bit] else int(required[bit]) for bit in range(len(free))]
    cube[tuple(place[::-1])] = weights.reshape((2,) * int(free.sum()))
    return cube.ravel()


def subset_sums(weights: Floats, mapper: Mapper) -> Floats:
    """Turn (node, set) log weights into their sums over subsets, in place."""
    list(mapper(sum_subsets, weights))
    return weights


def subset_tables(weights: Floats, mapper: Mapper) -> SubsetTables:
    """Add to (node, set) log weights what it takes to draw from them."""
    sums = subset_sums(weights.copy(), mapper)

    def rank(node: int) -> np.ndarray:
        useful = np.flatnonzero(weights[node] > sums[node] - OUTWEIGHED).astype(np.int32)
        return useful[np.argsort(-weights[node, useful], kind="stable")]

    rows = list(mapper(rank, range(len(weights))))
    lengths = np.array([len(row) for row in rows])
    ranked = np.zeros((len(rows), lengths.max()), np.int32)
    for padded, row in zip(ranked, rows, strict=True):
        padded[: len(row)] = row
    return SubsetTables(weights, sums, ranked, lengths)
