"""What the kernel looks up about columns that are a ratio or a product of others."""

import math

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.vectors import view
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.data.formulas import MOST_INGREDIENTS, Formula
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import edge_cost, member, real, whole
from bayesnet.scores.engine.packing import PackedScore

# A solution is a row of numbers: its column, its score, 1 if it is the likeliest of its formula,
# and its ingredients, padded with -1.
NODE, SCORE, LIKELIEST, INGREDIENTS = range(4)
_WIDTH = INGREDIENTS + MOST_INGREDIENTS


def blank_solutions(formulas: list[Formula]) -> Floats:
    """A row for each column of each formula."""
    return np.full((sum(len(formula.columns) for formula in formulas), _WIDTH), -1.0)


@routine
def formula_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The score of a family that holds a formula, or -inf. Further parents only cost."""
    best, n = -math.inf, real(packed, node, f.N)
    for number in range(packed.ints[f.SOLUTION_COUNT]):
        row = _solution(packed, number)
        if row[NODE] == node and _has_ingredients(row, parents, count):
            score = row[SCORE]
            for position in range(count):
                if not _is_ingredient(row, member(parents, position)):
                    score -= edge_cost(n, whole(packed, member(parents, position), f.LEAD))
            best = max(best, score)
    return best


@routine
def as_ingredients(
    packed: PackedScore, node: int, parents: Parents, count: int, out: Parents
) -> int:
    """List the parents with their ingredients in place of computed ones, in ascending order.

    Returns how many there are; 0 if they are the same or more, and so do not restate the parents.
    """
    size, changed = count, False
    for position in range(count):
        out[position] = parents[position]
    for number in range(packed.ints[f.SOLUTION_COUNT]):
        row = _solution(packed, number)
        usable = row[LIKELIEST] == 1.0 and size <= count + MOST_INGREDIENTS
        if usable and _is_parent(row[NODE], out, size) and not _is_ingredient(row, node):
            size, changed = _substitute(row, out, size), True
    return size if changed and size <= count else 0


@inline
def _substitute(row: Floats, parents: Parents, count: int) -> int:
    size = 0
    for position in range(count):
        parents[size] = parents[position]
        size += parents[position] != row[NODE]
    for place in range(INGREDIENTS, _WIDTH):
        if row[place] >= 0 and not _is_parent(row[place], parents, size):
            position = size
            while position > 0 and parents[position - 1] > row[place]:
                parents[position] = parents[position - 1]
                position -= 1
            parents[position] = int(row[place])
            size += 1
    return size


@view
def _solution(packed: PackedScore, number: int) -> Floats:
    start = packed.ints[f.SOLUTIONS] + number * _WIDTH
    return packed.reals[start : start + _WIDTH]


@inline
def _has_ingredients(row: Floats, parents: Parents, count: int) -> bool:
    found = True
    for place in range(INGREDIENTS, _WIDTH):
        found &= row[place] < 0 or _is_parent(row[place], parents, count)
    return found


@inline
def _is_ingredient(row: Floats, node: int) -> bool:
    found = False
    for place in range(INGREDIENTS, _WIDTH):
        found |= row[place] == node
    return found


@inline
def _is_parent(node: float, parents: Parents, count: int) -> bool:
    found = False
    for position in range(count):
        found |= parents[position] == node
    return found
