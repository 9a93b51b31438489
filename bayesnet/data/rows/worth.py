"""What rows are worth when they resemble their neighbours.

The worth differs from pair to pair, but a score treats equivalent DAGs alike only if all families
see the same rows. So the weights are scaled by what every column has lost, and an edge between two
columns that have lost more pays a toll, the same in both directions.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet._utils.name_lists import listing, quoted
from bayesnet._utils.option_names import option
from bayesnet.data.dataset import Dataset
from bayesnet.data.rows.features import by_column, features_of, standardized, tamed
from bayesnet.data.rows.hidden_keys import sorted_by_a_sum, sorted_by_an_effect
from bayesnet.data.rows.projection import Projection
from bayesnet.data.rows.serial import dependent, design_effects, persistence, screened_rows
from bayesnet.data.rows.shifts import stacked_features
from bayesnet.data.rows.sorting import key_effects, sort_keys

_FEWEST_JUDGED = 12
# Scores find edges in noise when there are fewer rows than this, so tolls do the rest.
_LEAST_WORTH, _LEAST_WITHOUT_TOLLS = 30, 5
_HARMLESS = 1.2  # a design effect
# The more persistent the sort keys leave a column, the more of their fit may be chance.
_CLUSTERED, _DRIFTING = 0.2, 0.65
# In nats: what chance earns an edge in 1 of 1000 tables, and what keeps an edge clear.
_CHANCE_GAIN, _CLEAR_GAIN = 5.5, 15.0
_CLEAR_Z = 4.0


class Worth(NamedTuple):
    """The share of its weight that each row keeps, and the toll in nats on each pair."""

    share: float = 1.0
    tolls: Floats | None = None
    notes: tuple[str, ...] = ()


def serial_worth(dataset: Dataset, fit: Projection | None, tolled: bool, advice: str) -> Worth:
    """Judge rows in their order, after the `fit` of any groups and trends.

    `advice` says how to model the dependence. Unless `tolled`, all pairs pay for the worst.
    """
    if dataset.idle.any():
        worth = serial_worth(dataset.varying(), fit, tolled, advice)
        if worth.tolls is None:
            return worth
        tolls = np.zeros((len(dataset.names),) * 2)
        tolls[np.ix_(~dataset.idle, ~dataset.idle)] = worth.tolls
        return worth._replace(tolls=tolls)
    rows = len(dataset.table)
    if rows < _FEWEST_JUDGED or len(dataset.names) < 2:
        return Worth()
    if fit is None and not dependent(_features(dataset.take(screened_rows(rows)))[0]).any():
        return Worth()
    return _suspect_worth(dataset, fit, tolled, advice)


def _suspect_worth(dataset: Dataset, fit: Projection | None, tolled: bool, advice: str) -> Worth:
    """For rows that no quick look has cleared."""
    rows, (features, owners) = len(dataset.table), _features(dataset, fit)
    if fit is not None and fit.factors.any():
        # Groups are independent. Random signs cancel the products of rows from different ones.
        signs = np.random.default_rng(0).choice([-1, 1], fit.factors[0].max() + 1)
        features = standardized(features * signs[fit.factors[0]])
    keys = sort_keys(dataset) if fit is None else []
    stacked = stacked_features(dataset, keys, features, owners)
    if keys or (fit is None and dataset.intervened is not None):
        features, serial = _beyond_keys(dataset, keys, features, owners, stacked)
    else:
        serial = dependent(features, 0 if fit is None else fit.parameters)
    if not serial.any() or (fit is None and _merely_sorted(dataset, keys, features, serial)):
        return Worth()
    # Fitted levels leave negative correlations, for which the rows have paid already.
    paid = 1.0 if fit is None else rows / (rows - fit.parameters)
    # A key that merely rises beside stacked groups is no factor that they respond to.
    measured = dataset.continuous[owners] | (np.isin(owners, keys) & stacked.any())
    effects, evident, gains = _judge_pairs(features, measured)
    effects = np.maximum(by_column(effects, owners) / paid, 1)
    effects[np.ix_(keys, keys)] = 1
    np.fill_diagonal(effects, 1)
    if effects.max() < _HARMLESS:
        return Worth()
    evident = by_column(evident.astype(np.float64), owners) > 0
    worth = _settle(dataset, effects, evident, by_column(gains, owners), owners, tolled)
    names = [dataset.names[column] for column in np.unique(owners[serial])]
    return worth._replace(notes=(_note(dataset, names, effects, worth, advice),))


def _features(dataset: Dataset, fit: Projection | None = None) -> tuple[Floats, Ints]:
    features, owners = features_of(dataset)
    return tamed(features if fit is None else fit.residuals(features)), owners


def _beyond_keys(
    dataset: Dataset, keys: list[int], features: Floats, owners: Ints, stacked: Flags
) -> tuple[Floats, Flags]:
    """The features without the order that sorting gave them, and which are dependent still."""
    named, lined, close = key_effects(dataset, keys)
    is_key = np.isin(owners, keys)
    left = tamed(close.residuals(features))
    serial = dependent(left, max(close.parameters, 1)) & ~is_key
    lasting = persistence(left)
    for fit, least in ((lined, _CLUSTERED), (named, _DRIFTING)):
        chosen = serial & (lasting > least)
        left[chosen] = tamed(fit.residuals(features[chosen]))
    left[stacked] = tamed(named.residuals(features[stacked]))
    left[is_key] = features[is_key]
    return left, serial | stacked


def _merely_sorted(dataset: Dataset, keys: list[int], features: Floats, serial: Flags) -> bool:
    """Whether a key outside the table accounts for the features that are `serial`."""
    untamed, owners = features_of(dataset)
    if sorted_by_a_sum(standardized(untamed), np.isin(owners, keys)):
        return True
    return not keys and sorted_by_an_effect(features, serial)


def _judge_pairs(features: Floats, measured: Flags) -> tuple[Floats, Flags, Floats]:
    """Each pair's design effect, whether its link is evident anyway, and that link's nats.

    A link is evident if it also shows in the changes from row to row, which chance cannot bring
    about. The design effect of another pair is the larger of that alone and that given the rest.
    """
    rows = features.shape[1]
    left, partial = _given_the_rest(features)
    alone, given = design_effects(features), design_effects(left)
    changes = tamed(np.diff(features))
    evident = _clear(changes) & _clear(_given_the_rest(changes)[0])
    # A factor that is changed seldom shows in few changes, but leaves the response's noise free.
    explained = ~measured[:, None] & ~dependent(left) & (rows * partial**2 > _CLEAR_Z**2)
    evident |= (explained | explained.T) & (np.square(features @ features.T) > rows * _CLEAR_Z**2)
    np.fill_diagonal(evident, False)
    gains = -rows / 2 * np.log(np.maximum(1 - partial**2, 1e-12))
    return np.where(evident, given, np.maximum(alone, given)), evident, gains * evident


def _given_the_rest(features: Floats) -> tuple[Floats, Floats]:
    """Each feature's residuals on all the others, and the partial correlations."""
    count, rows = features.shape
    ridge = 1e-6 + (count / rows) ** 2
    precision = np.linalg.inv(features @ features.T / rows + ridge * np.eye(count))
    scales = np.sqrt(precision.diagonal())
    return standardized(precision @ features), -precision / scales / scales[:, None]


def _clear(features: Floats) -> Flags:
    """Which pairs are clearly correlated, by an error that allows for shared jumps."""
    squares = np.square(features)
    variances = np.maximum(squares @ squares.T, features.shape[1]) * design_effects(features)
    return np.square(features @ features.T) > _CLEAR_Z**2 * variances


def _settle(
    dataset: Dataset, effects: Floats, evident: Flags, gains: Floats, owners: Ints, tolled: bool
) -> Worth:
    rows, size = len(dataset.table), len(dataset.names)
    # A mean and a slope use up two of the rows' worth, which matters when only a few are left.
    effects = np.where(effects > 1, (rows - 2) / np.maximum(rows / effects - 2, 0.5), 1)
    if not tolled:
        worst = effects.max(where=~evident, initial=1.0)
        return Worth(_rounded(min(max(1 / worst, _LEAST_WITHOUT_TOLLS / dataset.n), 1)))
    others = effects[~np.eye(size, dtype=np.bool_)].reshape(size, -1)
    common = min(np.median(others, axis=1).min(), dataset.n / _LEAST_WORTH)
    keeps_clear = np.maximum(effects, gains / _CLEAR_GAIN).min(where=evident, initial=math.inf)
    share = _rounded(1 / max(min(common, keeps_clear), 1))
    freedom = np.outer(*[np.bincount(owners)] * 2)
    needed = _CHANCE_GAIN + math.log(size) / 2 + (freedom - 1)
    tolls = np.round(np.maximum(effects * share - 1, 0) * needed * ~evident, 2)
    return Worth(share, tolls if tolls.any() else None)


def _rounded(share: float) -> float:
    """Rounding keeps the last bits of a machine's arithmetic out of the scores."""
    return float(f"{share:.3g}")


def _note(dataset: Dataset, names: list[str], effects: Floats, worth: Worth, advice: str) -> str:
    found = f"The rows are not independent: they resemble other rows in {quoted(names)}."
    done = []
    if worth.share < 1:
        done.append(f"They count as {dataset.n * worth.share:,.0f}, not {dataset.n:,.0f}.")
    if worth.tolls is not None:
        pairs = np.argwhere(np.triu(worth.tolls))
        worst = pairs[np.argsort(-effects[*pairs.T], kind="stable")]
        shown = (
            f"{dataset.names[a]} - {dataset.names[b]} ({dataset.n / effects[a, b]:,.0f})"
            for a, b in worst
        )
        done.append(
            f"Some pairs have fewer rows' worth, and need more evidence: {listing(shown, 3)}."
        )
    return " ".join([found, *done, advice, f"{option('lags', 0)} declares the rows independent."])
