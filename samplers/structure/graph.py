"""Kernels that edit a DAG and find descendants in it."""

from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import lowest_bit
from bayesnet._utils.arrays import Floats, Ints, Parents

WORD = 63  # bits used of each word, so that masks are never negative


class EditedDag(NamedTuple):
    parents: Parents  # (node, slot), with room past the parent limit for proposals
    counts: Ints
    children: Ints  # (node, word) bit sets
    log_weights: Floats  # of each node's family
    reached: Ints  # (word,): the result of `mark_descendants`
    stack: Ints


def empty_dag(size: int, slots: int) -> EditedDag:
    """A graph with no edges."""
    words = size // WORD + 1
    return EditedDag(
        parents=np.full((size, slots), -1, np.int16),
        counts=np.zeros(size, np.int64),
        children=np.zeros((size, words), np.int64),
        log_weights=np.empty(size),
        reached=np.empty(words, np.int64),
        stack=np.empty(size, np.int64),
    )


@inline
def holds(words: Ints, node: int) -> bool:
    """Whether a bit set contains `node`."""
    return words[node // WORD] >> node % WORD & 1 == 1


@inline
def add_edge(dag: EditedDag, source: int, target: int) -> None:
    """Add an absent edge, unchecked."""
    dag.parents[target, dag.counts[target]] = source
    dag.counts[target] += 1
    dag.children[source, target // WORD] |= 1 << target % WORD


@inline
def remove_edge(dag: EditedDag, source: int, target: int) -> None:
    """Remove a present edge."""
    last = dag.counts[target] - 1
    for slot in range(last):
        if dag.parents[target, slot] == source:
            dag.parents[target, slot] = dag.parents[target, last]
    dag.parents[target, last] = -1
    dag.counts[target] = last
    dag.children[source, target // WORD] &= ~(1 << target % WORD)


@routine
def mark_descendants(dag: EditedDag, node: int) -> None:
    """Set `dag.reached` to `node` and its descendants."""
    for word in range(len(dag.reached)):
        dag.reached[word] = 0
    dag.reached[node // WORD] = 1 << node % WORD
    dag.stack[0] = node
    waiting = 1
    while waiting:
        waiting -= 1
        current = dag.stack[waiting]
        for word in range(len(dag.reached)):
            new = dag.children[current, word] & ~dag.reached[word]
            dag.reached[word] |= new
            while new:
                dag.stack[waiting] = word * WORD + lowest_bit(new)
                waiting += 1
                new &= new - 1
