"""Which edges of a DAG keep their direction throughout its equivalence class."""

from collections.abc import Sequence

import numpy as np

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.graphs.sorting import topological_orders
from bayesnet.graphs.walks import degree


def compelled_slots(parents: Parents, targets: Sequence[Sequence[int]] = ()) -> Flags:
    """Label the edges that are directed in each DAG's essential graph (Chickering 1995).

    Parameters
    ----------
    parents : int16 array of shape (draws, p, slots)
    targets : the distinct sets of nodes that were intervened on together
        With these the class is the interventional one (Hauser and Bühlmann 2012).

    Returns
    -------
    A boolean array shaped like `parents`, false in the padding.
    """
    size = parents.shape[1]
    # Nodes share a regime if every intervention sets both or neither.
    regime = np.zeros(size, np.int64)
    for target in targets:
        regime = np.unique(2 * regime + np.isin(np.arange(size), target), return_inverse=True)[1]
    compelled = np.zeros(parents.shape, np.bool_)
    lists, scratch = np.require(parents, np.int16, ["C", "W"]), np.full((2, size), -1, np.int64)
    _label_draws(lists, topological_orders(lists), regime, compelled, scratch)
    return compelled


@kernel
def _label_draws(
    parents: Parents, orders: Parents, regime: Ints, compelled: Flags, scratch: Ints
) -> None:
    rank, slot_of = scratch[0], scratch[1]
    for draw in range(parents.shape[0]):
        for position in range(parents.shape[1]):
            node = int(orders[draw, position])
            rank[node], count = position, degree(parents[draw], node)
            if count:
                _label_family(parents[draw], compelled[draw], node, count, regime, rank, slot_of)


@inline
def _label_family(
    parents: Parents,
    compelled: Flags,
    node: int,
    count: int,
    regime: Ints,
    rank: Ints,
    slot_of: Ints,
) -> None:
    """Compare a node's parents with those of its latest parent, whose edges are labelled."""
    latest = parents[node, 0]
    for slot in range(count):
        slot_of[parents[node, slot]] = slot
        if rank[parents[node, slot]] > rank[latest]:
            latest = parents[node, slot]
    # An intervention acts as one more compelled parent of each of its targets.
    all_compelled = regime[latest] != regime[node]
    shared = 0
    for slot in range(parents.shape[1]):
        grandparent = parents[latest, slot]
        if grandparent < 0:
            break
        if slot_of[grandparent] >= 0:
            shared += 1
            compelled[node, slot_of[grandparent]] = compelled[latest, slot]
        elif compelled[latest, slot]:
            all_compelled = True
    for slot in range(count):
        slot_of[parents[node, slot]] = -1
        if all_compelled or shared < count - 1:
            compelled[node, slot] = True
