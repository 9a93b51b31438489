"""Where the adaptive score keeps its data and its scratch space, and what parameters cost."""

import math

import numpy as np

from bayesnet._jit.compiling import inline
from bayesnet._jit.vectors import view
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.scores.engine.packing import MULTINOMIAL_FIELDS, PackedScore

# The fields. Those for counting come before them.
(
    SIZE,
    LENGTH,  # of a column
    FEATURES,  # [feature, row]; feature 0 is the constant
    WEIGHTS,  # [group, row]
    UNIT,  # the weight that 1 stands for in a table of counts
    SIDE,  # of a matrix of moments
    MOMENTS,  # [group, gate feature, gate feature], if STORED
    STORED,
    WIDEST,  # the most terms of a regression
    WHOLES,  # [node, column of the first list below]
    REALS,  # [node, column of the second]
    LISTS,  # for each child with classes: where each class ends, then the rows class by class
    SOLUTIONS,  # of the formulas among the columns
    SOLUTION_COUNT,
) = range(MULTINOMIAL_FIELDS, MULTINOMIAL_FIELDS + 14)
(
    GROUP,
    FIRST,  # its first feature
    LEAD,  # the number of its lead features
    GATED,  # the number of those that the gate sees
    COUNT,  # the number of all
    GIVEN,  # the feature that holds it on the given scale
    AT_GATE,  # its first row in a matrix of moments
    PLAIN,  # 1 if the linear Gaussian form is all that it needs
    ORDERED,
    CLASSES,  # 0 for a measurement
    LUMPED,  # 1 if a class holds several names
    FLOORED,  # 0, COUNTED or AT_A_LIMIT
    TABULAR,  # 1 if its codes for counting hold all that it says
    LIST,  # its place in LISTS
) = range(WHOLE_COLUMNS := 14)
(
    N,
    EMPTY,  # the score with no parents
    LEAD_JACOBIAN,  # the summed log slope of the lead scale, less that scale's cost
    GIVEN_JACOBIAN,
    RELIABILITY,
    SPREAD,  # the share of the rows that do not have its commonest value
) = range(REAL_COLUMNS := 6)

# The lowest value of a count, or a tie of a measurement, may arise otherwise than the rest.
AT_A_LIMIT, COUNTED = 1, 2

# The forms: regressions on the lead and the given scale, two logits, a table, and a hurdle.
ON_LEAD, ON_GIVEN, CUMULATIVE, MULTINOMIAL, TABLE, HURDLE = range(FORMS := 6)
# A hurdle is two cumulative logits: of leaving the lowest class, and of the classes above it.
LEAVING, ABOVE = FORMS, FORMS + 1

EDGE_COST = 1.0  # nats, beside its parameters

MOST_TERMS, MOST_COEFFICIENTS, MOST_CLASSES, MOST_NOISE_BINS = 200, 256, 12, 64

# Stands for a feature: the fitted mean of the regression at hand, standardized, within this range.
FITTED, FITTED_RANGE = -1, 3.0

# The end of `tally`. A term is the product of two features.
# PASSES counts the fits' passes over the rows, roughly.
FORM, ADDRESS, PASSES, TERM_COUNT, SPREAD_COUNT, NOISE_BINS, TERMS = range(7)
SPREAD_TERMS = TERMS + 2 * MOST_TERMS
FAMILIES = SPREAD_TERMS + 2 * MOST_TERMS  # room for three lists of parents
ENDS = FAMILIES + 3 * 32  # of the classes in a part of a hurdle
OWN_TALLY = ENDS + 32

# `work`: single numbers, short vectors, two square matrices, and then lines of one number a row.
UNEXPLAINED, IF_NORMAL, DEVIATION, SQUASH, CONCENTRATION, RIDGE, PRICE, RECALLED = range(8)
COEFFICIENTS = RECALLED + 3
SPREAD_COEFFICIENTS, STEP, STEPS, PRECISIONS, NOISE, SHARES = (
    COEFFICIENTS + MOST_COEFFICIENTS * place for place in range(1, 7)
)
EQUATIONS = SHARES + 1024
PRODUCTS = EQUATIONS + (MOST_COEFFICIENTS + 2) ** 2
LINES = PRODUCTS + (MOST_COEFFICIENTS + 1) ** 2
SPARE: int = 0
FITTED_LINE, RESIDUALS = 7, 8
CHANCES = RESIDUALS + MOST_CLASSES
DESIGN = CHANCES + MOST_CLASSES


@inline
def member(parents: Parents, position: int) -> int:
    """A parent's number, as the one type of integer that the routines are compiled for."""
    return np.int64(parents[position])  # type: ignore[return-value]


@inline
def whole(packed: PackedScore, node: int, column: int) -> int:
    """One of a node's whole numbers."""
    return packed.ints[np.uint64(packed.ints[WHOLES] + WHOLE_COLUMNS * node + column)]


@inline
def real(packed: PackedScore, node: int, column: int) -> float:
    """One of a node's real numbers."""
    return packed.reals[np.uint64(packed.ints[REALS] + REAL_COLUMNS * node + column)]


@inline
def has_two_scales(packed: PackedScore, node: int) -> bool:
    """Whether a node's lead feature is other than its values as given."""
    return whole(packed, node, GIVEN) != whole(packed, node, FIRST)


@view
def own_tally(packed: PackedScore) -> Ints:
    """The part of `tally` that counting leaves alone."""
    return packed.tally[len(packed.tally) - OWN_TALLY :]


@view
def feature(packed: PackedScore, number: int) -> Floats:
    """A feature's value in every row."""
    if number == FITTED:
        return line(packed, FITTED_LINE)
    start = packed.ints[FEATURES] + number * packed.ints[LENGTH]
    return packed.reals[start : start + packed.ints[LENGTH]]


@view
def weights_of(packed: PackedScore, node: int) -> Floats:
    """Each row's weight in the families of `node`."""
    start = packed.ints[WEIGHTS] + whole(packed, node, GROUP) * packed.ints[LENGTH]
    return packed.reals[start : start + packed.ints[LENGTH]]


@view
def line(packed: PackedScore, number: int) -> Floats:
    """Scratch space for one number a row."""
    start = LINES + number * packed.ints[LENGTH]
    return packed.work[start : start + packed.ints[LENGTH]]


def block_cost(n: float, parameters: int) -> float:
    """What the parameters of one edge cost together, under a g-prior with g = n / parameters.

    One costs (log n) / 2, as in BIC. Many cost less each, since they share one effect's size.
    """
    g = max(n, 2.0) / parameters
    return parameters / 2 * math.log1p(g) * (1 + g) / g + EDGE_COST


def crowding_cost(n: float, before: int, added: int, width: int) -> float:
    """A further cost of `added` terms for `width` responses, where rows are few.

    Chance then gains more than a chi-squared statistic would. The cost depends only on how many
    features there are in all, so it treats equivalent DAGs alike.
    """
    used = before + (added + width) / 2 + 1
    return 4 * added * width * used / (n - used) if n - before - added - width > 1 else math.inf


edge_cost, crowding = inline(block_cost), inline(crowding_cost)
