"""Scoring every variable as a possible parent, near the parent sets that a replica holds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.replica import has
from bayesnet.scores.engine.scorer import Scorer, log_family

_SURVEY = DIALS.survey


@kernel
def survey(
    scorer: Scorer,
    parents: Parents,
    order: Ints,
    nodes: Ints,
    weight: float,
    chance: NDArray[np.float32],
    promise: NDArray[np.float32],
    toll: Floats,
    scores: Floats,
    family: Parents,
) -> None:
    """Try each variable beside a node's parents, in place of one of them, and alone.

    `chance[node]` gains about `weight` times the probability of being a parent in the graph
    `parents`, whose topological order is `order`. `promise[node]` rises towards 1 for a variable
    that would help if the node lost parents, as it does when edges are reversed.
    """
    for node in nodes:
        count = mark_descendants(scorer, parents, order, node, toll, family)
        for left_out in range(count + 1 + (count > 1)):
            size = 0
            for slot in range(count if left_out <= count else 0):
                family[size] = parents[node, slot]
                size += slot != left_out
            plain = log_family(scorer, node, family, size)
            reduced = plain > -math.inf and (size < count or count == 0)
            for other in range(len(scores)):
                family[size], scores[other] = other, -math.inf
                if other != node and not has(parents[node], count, other):
                    scores[other] = log_family(scorer, node, family, size + 1)
                gain = scores[other] - plain
                if gain > _SURVEY.least_promising and reduced:
                    level = _promise_of(gain) * (_SURVEY.descendant_promise if toll[other] else 1.0)
                    promise[node, other] = max(promise[node, other], level)
                if not gain < _SURVEY.weak_gain:
                    scores[other] -= toll[other]
            if left_out < count:
                family[size] = parents[node, left_out]
                scores[family[size]] = log_family(scorer, node, family, size + 1)
            if left_out <= count:
                _add_shares(scores, plain, weight, chance[node])


@inline
def mark_descendants(
    scorer: Scorer, parents: Parents, order: Ints, node: int, toll: Floats, family: Parents
) -> int:
    """Give each descendant of `node` a toll above 0, and return the node's number of parents.

    The toll is what the graph would lose with the node's strongest edge towards that descendant.
    """
    own = 0
    for other in order:
        toll[other], count, is_child = 0.0, 0, False
        for parent in parents[other]:
            if parent < 0:
                break
            family[count] = parent
            count += parent != node
            is_child |= parent == node
            toll[other] = max(toll[other], 0.0 if parent == node else toll[parent])
        if is_child:
            family[count] = node
            loss = log_family(scorer, other, family, count + 1)
            loss -= log_family(scorer, other, family, count)
            toll[other] = max(toll[other], loss, _SURVEY.least_toll)
        if other == node:
            toll[other], own = math.inf, count
    return own


@inline
def _add_shares(scores: Floats, plain: float, weight: float, chance: NDArray[np.float32]) -> None:
    """Share `weight` between adding each variable and adding none."""
    top = plain
    for score in scores:
        top = max(top, score)
    total = math.exp(plain - top)
    for other in range(len(scores)):
        counts = scores[other] > top + _SURVEY.negligible_gain
        scores[other] = math.exp(scores[other] - top) if counts else 0.0
        total += scores[other]
    for other in range(len(scores)):
        chance[other] += weight / total * scores[other]


def promise_of(gain: Any) -> Any:
    """From 0 for a variable that loses a little, towards 1."""
    half, least = _SURVEY.half_promise, _SURVEY.least_promising
    return 1.0 - half / (np.maximum(gain, least) + (half - least))


_promise_of = inline(promise_of)
