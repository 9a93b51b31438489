"""The prior of whole graphs, apart from their score."""

import numpy as np

from bayesnet._utils.arrays import Floats, Parents


def graph_log_prior(parents: Parents, size_terms: Floats, edge_terms: Floats) -> Floats:
    """The log prior, up to a constant, of each DAG in (..., node, slot).

    The terms are those of a `Scorer`: an edge with odds of its own is not counted in a set's size.
    """
    sizes, total = np.zeros(parents.shape[:-1], np.int16), np.zeros(parents.shape[:-2])
    nodes = np.arange(parents.shape[-2])
    for sources in np.moveaxis(parents, -1, 0):
        counted = sources >= 0
        if len(edge_terms):
            odds = edge_terms[nodes, sources]
            own = counted & np.isfinite(odds)
            total += odds.sum(axis=-1, where=own)
            counted &= ~own
        sizes += counted
    return total + size_terms[sizes].sum(axis=-1)
