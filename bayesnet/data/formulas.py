"""Sets of columns of which each is a product of powers of the others, as BMI, weight and height.

Such a formula is a linear relation among logarithms, which is exact but for rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.forward_selection import best_predictors

MOST_INGREDIENTS = 5
_FEWEST_ROWS, _MOST_ROWS = 30, 500
_WILDEST = 0.05  # the share of the rows that the search leaves out
# A set is fitted if some column cuts the variance left by this factor, to under this share.
_SHARP_CUT, _TIGHT = 3.0, 0.1
# Each column must matter this many times as much as the error, if rounding accounts for that
# error and if it does not. A looser relation may have further causes.
_IF_ROUNDED, _IF_NOT = 3.0, 10.0
_ROUNDING_SLACK = 1.5
_FINEST, _MOST_DECIMALS = 1e-7, 6  # single precision, and what it can show of a number near 1
_PASSES, _TRIMMED = 8, 4.0  # deviations
_STRAY = 0.05  # the share of rows that may break a formula, as by a typing error or imputation
_FEWEST_STRAYS, _FEW_VALUES, _FALSE_ALARMS = 5, 12, 0.005  # in the test for a further cause


class Formula(NamedTuple):
    """The arrays have an entry for each of the `columns`."""

    columns: Ints
    unexplained: Floats  # the share of its logarithm's variance that the others leave
    support: Floats  # the log likelihood of the last digits, if it is the one that was computed


class _Fit(NamedTuple):
    powers: Floats  # that make the product constant
    errors: Floats
    deviation: float


def find_formulas(table: Floats, columns: Ints) -> list[Formula]:
    """The formulas among some `columns` of a complete table. None follows from the others."""
    if len(columns) < 3 or len(table) < _FEWEST_ROWS:
        return []
    table = table[np.linspace(0, len(table) - 1, min(len(table), _MOST_ROWS)).astype(np.int64)]
    # A column of two values can switch a factor on, as sex does in a kidney's filtration rate.
    high = table == table.max(axis=0)
    switches = (high ^ (table == table.min(axis=0))).all(axis=0)
    table = np.where(switches, np.exp(high + 0.5), table)
    columns, rows = _with_logarithms(table, np.union1d(columns, np.flatnonzero(switches)))
    table, found = table[rows], []
    while len(columns) > 2:
        suspects = (columns[x] for x in _suspects(np.log(np.abs(table[:, columns].T))))
        fits = (_with_every_cause(table, x, switches) for x in suspects if not switches[x[0]])
        if (formula := next(filter(None, fits), None)) is None:
            break
        formula.support[switches[formula.columns]] = -math.inf
        found.append(formula)
        # The rest are sought without the column that seems computed, which only repeats others.
        computed = formula.columns[np.lexsort((formula.unexplained, -formula.support.round()))[0]]
        columns = columns[columns != computed]
    return found


def _with_every_cause(table: Floats, columns: Ints, switches: Flags) -> Formula | None:
    """A formula allows for no further cause. A rare switch is added, as the search misses it."""
    sizes = np.abs(table[:, columns].T)
    if (fitted := _formula(columns, sizes, np.log(sizes))) is None:
        return None
    formula, leftovers = fitted
    if (cause := _further_cause(table, formula.columns, leftovers)) is None:
        return formula
    addable = switches[cause] and cause not in columns and len(columns) <= MOST_INGREDIENTS
    return _with_every_cause(table, np.append(columns, cause), switches) if addable else None


def _with_logarithms(table: Floats, columns: Ints) -> tuple[Ints, Ints]:
    """As many columns as leave enough rows without a zero, and those rows."""
    sizes = np.abs(table[:, columns].T)
    order = np.argsort(np.count_nonzero(sizes == 0, axis=1), kind="stable")
    whole = np.logical_and.accumulate(sizes[order] > 0)
    kept = order[whole.sum(axis=1) >= max(_FEWEST_ROWS, sizes.shape[1] / 5)]
    sizes = sizes[kept][:, whole[len(kept) - 1]]
    varies = (sizes != sizes[:, :1]).any(axis=1)
    return columns[kept[varies]], np.flatnonzero(whole[len(kept) - 1])


def _suspects(logs: Floats) -> list[Ints]:
    """Columns that a few others nearly fix, each followed by those. The tightest is first."""
    far = (np.abs(_centred(logs)) / logs.std(axis=1)[:, None]).max(axis=0)
    tame = _centred(logs[:, np.argsort(far)[: math.ceil((1 - _WILDEST) * len(far))]])
    tame /= np.maximum(np.linalg.norm(tame, axis=1), 1e-300)[:, None]
    chosen, left = best_predictors(tame @ tame.T, min(MOST_INGREDIENTS, len(logs) - 1))
    left = np.maximum(left, _FINEST**2)
    sharp = (_SHARP_CUT * left[:, 1:] < left[:, :-1]) & (left[:, 1:] < _TIGHT)
    return [
        np.append(column, chosen[column, : np.flatnonzero(sharp[column])[-1] + 2])
        for column in sorted(np.flatnonzero(sharp.any(axis=1)), key=lambda x: left[x, -1])
    ]


def _centred(logs: Floats) -> Floats:
    return logs - logs.mean(axis=1, keepdims=True)


def _formula(columns: Ints, sizes: Floats, logs: Floats) -> tuple[Formula, list[Floats]] | None:
    """The formula for the first column, in those of the others that it needs, and what it leaves.

    That is which rows break it, and any errors that rounding does not account for.
    """
    # The variance that rounding gives each logarithm.
    blur = np.square([np.maximum(_unit(x) / x, _FINEST) for x in sizes]) / 12
    while len(columns) > 2:
        powers, errors, deviation = _fit(logs, blur)
        precisions = np.linalg.pinv(np.cov(logs[1:]), hermitian=True).diagonal()
        needs = np.abs(powers[1:]) / np.sqrt(np.maximum(precisions, 1e-300)) / deviation
        if needs.min() > _IF_ROUNDED:
            rounding = powers[:, None] ** 2 * blur
            rounded = _deviation(errors / np.sqrt(rounding.sum(axis=0))) < _ROUNDING_SLACK
            if not rounded and needs.min() < _IF_NOT:
                return None
            unexplained = np.square(deviation / powers) / logs.var(axis=1)
            strays = np.abs(errors) > _TRIMMED * np.sqrt(rounding.sum(axis=0) + deviation**2)
            leftovers = [strays.astype(np.float64)] if strays.sum() >= _FEWEST_STRAYS else []
            leftovers += [] if rounded else [np.where(strays, 0, errors)]
            return Formula(columns, unexplained, _support(errors, rounding, deviation)), leftovers
        kept = np.arange(len(columns)) != 1 + needs.argmin()
        columns, logs, blur = columns[kept], logs[kept], blur[kept]
    return None


def _further_cause(table: Floats, members: Ints, leftovers: list[Floats]) -> int | None:
    """The other column that best predicts a leftover, by its ranks or a level, if beyond chance."""
    best, cause, count = 0.0, None, 0
    for column in np.setdiff1d(np.arange(table.shape[1]), members).tolist() if leftovers else ():
        values, ranks = np.unique(table[:, column], return_inverse=True)
        if len(values) < 2:
            continue
        tests = ranks == np.c_[: len(values)] if len(values) <= _FEW_VALUES else ranks[None]
        squares = np.corrcoef(leftovers, tests)[: len(leftovers), len(leftovers) :] ** 2
        count += len(tests)
        if squares.max() > best:
            best, cause = squares.max(), column
    return cause if len(table) * best > 2 * math.log(1 + count / _FALSE_ALARMS) else None


def _unit(sizes: Floats) -> float:
    """The last decimal place of most values, or 0 if they are not rounded."""
    for decimals in range(_MOST_DECIMALS + 1):
        shifted = sizes * 10.0**decimals
        if np.mean(np.abs(shifted - np.rint(shifted)) < 0.01) > 2 / 3:
            return 10.0**-decimals
    return 0.0


def _fit(logs: Floats, blur: Floats) -> _Fit:
    """Least squares for the first column, with less weight on coarse rows and none on strays."""
    design, roots = np.vstack((np.ones(logs.shape[1]), _centred(logs[1:]))), np.ones(logs.shape[1])
    for _ in range(_PASSES):
        slopes = np.linalg.lstsq((design * roots).T, logs[0] * roots, rcond=None)[0]
        powers, errors = np.append(1, -slopes[1:]), logs[0] - slopes @ design
        deviation = max(_deviation(errors), _FINEST)
        roots = 1 / np.sqrt(powers**2 @ blur + deviation**2)
        roots *= np.abs(errors) * roots < _TRIMMED * max(_deviation(errors * roots), _FINEST)
    return _Fit(powers, errors, deviation)


def _deviation(errors: Floats) -> float:
    """The standard deviation of normal errors, judged by their median size."""
    return 1.48 * float(np.median(np.abs(errors)))


def _support(errors: Floats, rounding: Floats, deviation: float) -> Floats:
    """A column that was computed from the others as recorded errs by its own rounding alone.

    If all were rounded afterwards, their errors add up, and any of them may be the computed one.
    """
    total = rounding.sum(axis=0)
    misfit = total * len(rounding) / len(errors)  # the variance from estimating the powers
    width = 10 * np.sqrt(total + deviation**2)
    stray = _STRAY * width / (math.pi * (width**2 + errors**2))
    alone, together = (
        np.log((1 - _STRAY) * _blurred_uniform(errors, rounding, rest) + stray).sum(axis=1)
        for rest in (misfit, misfit + total - rounding)
    )
    support = np.logaddexp(alone, together.max())
    return support - support.max()


def _blurred_uniform(errors: Floats, uniform: Floats, normal: Floats) -> Floats:
    """The density of a uniform error plus a normal one, which have these variances."""
    from scipy.special import ndtr

    half, spread, sizes = np.sqrt(3 * uniform), np.sqrt(normal), np.abs(errors)
    return (ndtr((half - sizes) / spread) - ndtr((-half - sizes) / spread)) / (2 * half)
