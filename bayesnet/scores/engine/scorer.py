"""The weight of one family, as samplers and searches see it."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.addresses import Address
from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.references import reference, referent
from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.scores.engine.cache import locate, recall, remember
from bayesnet.scores.engine.packing import SCORE, PackedScore


class Scorer(NamedTuple):
    """One thread's access to a score, a prior and constraints. Every score has this one type."""

    function: Address
    packed: PackedScore
    cache: Ints
    # The log prior by number of parents, from 0 to the limit.
    size_terms: Floats
    # [target, source], or empty if nothing is known about any edge: NaN for an ordinary edge,
    # -inf if forbidden, +inf if required, else the prior log odds. The diagonal counts the
    # required parents.
    edge_terms: Floats
    tolls: Floats  # [target, source], or empty: see `Dataset.tolls`
    ascending: Parents  # scratch
    halted: Flags  # see `FittedScore.halted`


_call = SCORE.call


@inline
def log_family(scorer: Scorer, node: int, parents: Parents, count: int) -> float:
    """The score plus the log prior of `parents[:count]`, in any order, or -inf if ruled out."""
    if count >= len(scorer.size_terms):
        return -math.inf
    slot, check = locate(scorer.cache, node, parents, count)
    held, weight = recall_weight(scorer.cache, slot, check)
    if held:
        return weight
    return _learn(reference(scorer), np.int64(node), parents, np.int64(count), slot, check)  # type: ignore[arg-type]


@inline
def recall_weight(cache: Ints, slot: int, check: int) -> tuple[bool, float]:
    """Whether a scorer's cache holds a family, and if so its weight."""
    held, bits = recall(cache, slot, check)
    return held, np.int64(bits).view(np.float64)


@routine
def _learn(scorer: Scorer, node: int, parents: Parents, count: int, slot: int, check: int) -> float:
    if scorer.halted[0]:
        return -math.inf if count else 0.0
    weight = _weigh(scorer, node, parents, count)
    remember(scorer.cache, slot, check, np.float64(weight).view(np.int64))  # type: ignore[arg-type]
    return weight


@inline
def _weigh(scorer: Scorer, node: int, parents: Parents, count: int) -> float:
    # Sorting first makes every sum, and so every rounding error, a function of the set.
    ascending, edge_terms = scorer.ascending, scorer.edge_terms
    _sort(parents, count, ascending)
    known = len(edge_terms) > 0
    missing = edge_terms[node, node] if known else 0.0
    log_prior, size = 0.0, count
    for position in range(count):
        if ascending[position] == node:
            return -math.inf
        term = edge_terms[node, ascending[position]] if known else math.nan
        if term == math.inf:
            missing -= 1.0
        elif not math.isnan(term):
            log_prior += term
            size -= 1
    if missing > 0.0 or log_prior == -math.inf:
        return -math.inf
    log_prior += scorer.size_terms[size]
    for position in range(count if len(scorer.tolls) else 0):
        log_prior -= scorer.tolls[node, ascending[position]]
    return _call(scorer.function, referent(scorer.packed), node, ascending, count) + log_prior


@inline
def _sort(parents: Parents, count: int, ascending: Parents) -> None:
    for position in range(count):
        place = position
        while place > 0 and ascending[place - 1] > parents[position]:
            ascending[place] = ascending[place - 1]
            place -= 1
        ascending[place] = parents[position]
