"""Searches for parents that help only together, which no move of one parent would find."""

import math

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.replica import has
from bayesnet.samplers.shared.survey import mark_descendants
from bayesnet.scores.engine.scorer import Scorer, log_family

_SEARCH = DIALS.search


@kernel
def search_pairs(
    scorer: Scorer, nodes: Ints, gains: NDArray[np.float32], useless: Ints, family: Parents
) -> None:
    """Raise `gains[node]` to the most that each variable useless alone adds with another such."""
    for node in nodes:
        plain, count = log_family(scorer, node, family, 0), 0
        useful = plain + _SEARCH.useless_gain
        for other in range(len(gains)):
            family[0], useless[count] = other, other
            count += other != node and log_family(scorer, node, family, 1) < useful
        for first in range(count):
            for second in range(first):
                family[0], family[1] = useless[first], useless[second]
                gain = log_family(scorer, node, family, 2) - plain
                for other in family[:2]:
                    if gain > gains[node, other]:
                        gains[node, other] = gain


@kernel
def search_families(
    scorer: Scorer,
    parents: Parents,
    order: Ints,
    nodes: Ints,
    chance: NDArray[np.float32],
    leads: Parents,
    beam: Parents,
    beam_scores: Floats,
    toll: Floats,
    peak: Floats,
    family: Parents,
) -> None:
    """Add a non-descendant on each level to each node's firm parents in the graph `parents`.

    `chance[node]` rises to about the probability of the best set found with each variable, and the
    best set of all goes over the padding in `leads[node]`.
    `beam` is (level, place, member), and `beam_scores` is (level, place).
    """
    for node in nodes:
        firm = _firm_parents(
            scorer,
            node,
            parents[node],
            mark_descendants(scorer, parents, order, node, toll, family),
            family,
        )
        best = log_family(scorer, node, family, firm)
        for other in range(len(peak)):
            peak[other] = -math.inf
        for level in range(min(len(beam), parents.shape[1] - firm)):
            size, worst, kept = firm + level, 0, beam_scores[level]
            for place in range(len(kept)):
                kept[place] = -math.inf
            for place in range(len(kept) if level else 1):
                if level and beam_scores[level - 1, place] == -math.inf:
                    continue
                for member in range(level):
                    family[firm + member] = beam[level - 1, place, member]
                for other in range(len(peak)):
                    if toll[other] or has(family, size, other):
                        continue
                    family[size] = other
                    score = log_family(scorer, node, family, size + 1)
                    if score > best:
                        best = score
                        for slot in range(size + 1):
                            leads[node, slot] = family[slot]
                    for member in family[firm : size + 1]:
                        peak[member] = max(peak[member], score)
                    if score > kept[worst] and level < len(beam) - 1:
                        worst = _keep(beam[level], kept, worst, family[firm : size + 1], score)
        for other in range(len(peak)):
            if peak[other] > best - _SEARCH.beam_reach:
                share = _SEARCH.beam_chance * math.exp(peak[other] - best)
                chance[node, other] = max(chance[node, other], share)


@inline
def _firm_parents(scorer: Scorer, node: int, parents: Parents, count: int, family: Parents) -> int:
    """Drop the weak parents one by one; write the rest to `family`, and return their number."""
    for slot in range(count):
        family[slot] = parents[slot]
    for slot in range(count - 1, -1, -1):
        family[slot], family[count - 1] = family[count - 1], family[slot]
        loss = log_family(scorer, node, family, count) - log_family(scorer, node, family, count - 1)
        count -= loss < _SEARCH.firm_gain
    return count


@inline
def _keep(beam: Parents, scores: Floats, worst: int, members: Parents, score: float) -> int:
    """Put a set in place of the worst, unless it is held already. Returns the new worst."""
    for held in scores:
        if held == score:
            return worst
    scores[worst] = score
    for member in range(len(members)):
        beam[worst, member] = members[member]
    for place in range(len(scores)):
        if scores[place] < scores[worst]:
            worst = place
    return worst
