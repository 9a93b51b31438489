"""The scores of the families in which a column is a ratio or a product of its parents.

A formula can be solved for any of its columns. The forms only approximate each solution, and the
one that they happen to fit best would win by far more than an independence is worth. So all get
the same total, less a doubt from the last digits and from how their ingredients are related.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.data.formulas import Formula
from bayesnet.scores.adaptive.formulas import INGREDIENTS, LIKELIEST, NODE, SCORE, blank_solutions

# In nats a row. It is less than an ingredient gains, so knowledge can overrule the doubt.
_MOST_DOUBT = 0.5
_SETTLED = 10.0  # nats of doubt from the last digits
# Ingredients may be independent given this many of the columns that are closest to them.
_MOST_GIVEN, _CLOSEST = 3, 5

Nodes = frozenset[int]
Local = Callable[[int, Nodes], float]


def solutions(formulas: list[Formula], local: Local, counts: Floats, leads: Floats) -> Floats:
    """Each formula solved for each of its columns.

    `local` scores a family, which has `counts[node]` rows. `leads` is `[node, row]`, standardized.
    """
    table, start, local = blank_solutions(formulas), 0, cache(local)
    for formula in formulas:
        columns, n = formula.columns.tolist(), counts[formula.columns]
        nodes, nobody = frozenset(columns), frozenset[int]()
        others = np.array([_joined(local, nodes - {x}, nobody) for x in columns])
        exact = [local(x, nobody) for x in columns] - n / 2 * np.log(formula.unexplained)
        # Neither a switch nor a column that an experiment set was computed.
        free = (n == n.max()) & np.isfinite(others + formula.support)
        total = (others + exact).max(where=free, initial=_joined(local, nodes, nobody))
        doubts = _doubts(formula, np.where(free, -formula.support, math.inf), local, leads)
        likeliest = np.lexsort((formula.unexplained, doubts))[0]
        for place in np.flatnonzero(free):
            row = table[start + place]
            row[NODE], row[LIKELIEST] = columns[place], place == likeliest
            row[SCORE] = total - others[place] - min(doubts[place], _MOST_DOUBT * n[place])
            row[INGREDIENTS:][: len(columns) - 1] = sorted(nodes - {columns[place]})
        start += len(columns)
    return table


def _joined(local: Local, nodes: Nodes, given: Nodes) -> float:
    """The score of the best complete DAG of some nodes, which all have the `given` parents too."""
    ends = (_joined(local, nodes - {x}, given) + local(x, given | nodes - {x}) for x in nodes)
    return max(ends, default=0.0)


def _doubts(formula: Formula, by_digits: Floats, local: Local, leads: Floats) -> Floats:
    """Where the digits leave a choice and one solution has independent ingredients, doubt the rest.

    The graph gains only an edge's cost by that independence, which a slight misfit can outweigh.
    """
    open_places = np.flatnonzero(by_digits < by_digits.min() + _SETTLED)
    if len(open_places) < 2:
        return by_digits
    nodes, dependence = frozenset(formula.columns.tolist()), np.zeros(len(by_digits))
    separators = list(_separators(nodes, leads))
    for place in open_places:
        rest = nodes - {int(formula.columns[place])}
        gains = (_joined(local, rest, x) - sum(local(y, x) for y in rest) for x in separators)
        dependence[place] = min(filter(math.isfinite, gains), default=0.0)
    separable = dependence[open_places].min() < 0
    return by_digits + separable * np.maximum(dependence, 0)


def _separators(nodes: Nodes, leads: Floats) -> Iterator[Nodes]:
    closeness = np.abs(leads @ leads[sorted(nodes)].T).sum(axis=1)
    closest = [x for x in np.argsort(-closeness).tolist() if x not in nodes][:_CLOSEST]
    for size in range(_MOST_GIVEN + 1):
        yield from map(frozenset, combinations(closest, size))
