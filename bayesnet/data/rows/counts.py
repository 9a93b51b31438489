"""Whether whole weights on rows of categories can be counts of observations."""

import math

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats, Ints

_FEWEST_JUDGED = 30  # rows
_FEW_REPEATS = 0.02  # of the rows: a table may have these from merged levels
# A left-out column repeats this share of the patterns as often as it has levels, or this many.
_MOST_PATTERNS, _MANY_PATTERNS = 0.75, 8
_CLEAR_Z = 3.0
_HARMLESS = 0.1  # other observations in the row of an average one
_LONELY = 0.1  # as a share of the near misses that independent columns would have
_EVEN, _MOSTLY_ONES = 2.0, 0.6  # Kish's design effect, and a share of the rows
# Counts of many different rows have small ones among them, unless the table is nearly full.
_SMALL_COUNT, _SMALL_SHARE, _CELLS_A_ROW = 10, 0.05, 10


def why_no_table(columns: Floats, weights: Floats) -> str | None:
    """What shows that weighted rows, as [column, row], are no table of counts."""
    if len(weights) < _FEWEST_JUDGED:
        return None
    codes = np.array([pd.factorize(x, use_na_sentinel=False)[0] for x in columns])
    # A row's key is the sum of its cells' keys, so a column is left out by a subtraction.
    rng = np.random.default_rng(0)
    keys = np.array([rng.integers(2**63, size=x.max() + 1)[x] for x in codes])
    patterns = pd.factorize(keys.sum(axis=0))[0]
    if _repeat_by_chance(np.bincount(patterns)) and not _outgrow_repeats(patterns, weights):
        return "equal rows are listed apart, where a table of counts would have them once"
    if _are_even(weights) and _lack_near_misses(codes, keys, weights):
        return "the rows are too varied for each to have been observed several times"
    full = np.log(codes.max(axis=1) + 1).sum() < math.log(_CELLS_A_ROW * len(weights))
    if np.quantile(weights, _SMALL_SHARE) >= _SMALL_COUNT and not full:
        return f"nearly all are {_SMALL_COUNT} or more and the rows are no table of counts"
    return None


def _repeat_by_chance(repeats: Ints) -> bool:
    """Chance repeats thin out towards the largest. Those from a left-out column pile up at it."""
    if len(repeats) > (1 - _FEW_REPEATS) * repeats.sum():
        return False
    *_, below, top = np.bincount(repeats)
    return bool(top < _MOST_PATTERNS * len(repeats) and top < max(_MANY_PATTERNS, below / 2))


def _outgrow_repeats(patterns: Ints, weights: Floats) -> bool:
    """In a sparse table that lost a column, counts start at 1 and are larger where rows repeat."""
    repeats = np.bincount(patterns)
    if weights.max() <= repeats.max() or np.mean(weights == 1) < _SMALL_SHARE:
        return False
    sizes = np.bincount(patterns, np.log(weights) - np.log(weights).mean())
    terms = sizes * (repeats - repeats[patterns].mean())
    spread = np.log(weights).std() * repeats[patterns].std() * math.sqrt(len(weights))
    return bool(terms.sum() > _CLEAR_Z * spread)


def _are_even(weights: Floats) -> bool:
    """Closely tied columns also lack near misses, but their counts are mostly 1, or a few huge."""
    even = weights @ weights < _EVEN * weights.sum() * weights.mean()
    return bool(even and np.mean(weights == 1) < _MOSTLY_ONES)


def _lack_near_misses(codes: Ints, keys: Ints, weights: Floats) -> bool:
    """Where observations coincide by chance, others differ in just one column."""
    rows, n = keys.sum(axis=0), weights.sum()
    if weights @ (weights - 1) < _HARMLESS * n:
        return False
    equal = _pairs(rows, weights)
    found = sum(_pairs(rows - own, weights) - equal for own in keys)
    odds = sum(n**2 / _pairs(own, weights) - 1 for own in codes)
    return bool(found < _LONELY * odds * (equal - n))


def _pairs(keys: Ints, weights: Floats) -> float:
    """The ordered pairs of observations with equal keys, counting each with itself."""
    totals = np.bincount(pd.factorize(keys)[0], weights)
    return float(totals @ totals)
