"""Increasing maps that make one column more nearly Gaussian.

A transform is a dictionary that JSON can hold. Each is fitted in the same way whatever the
column's units, and continues as a straight line outside the range of values it was fitted on.
"""

from typing import Any

import numpy as np

from bayesnet._utils.arrays import Floats

Transform = dict[str, Any]

_KNOTS = 200
# The distance from the power's origin to the nearest value, in units of that value's distance
# from the median.
_GAPS = np.geomspace(1e-5, 30, 80)
_POWERS = (0.0, 1 / 3, 0.5)


def fit_transform(values: Floats, weights: Floats) -> Transform:
    """A shifted logarithm or root if one makes the values Gaussian; otherwise normal scores."""
    from scipy.special import ndtri

    distinct, inverse = np.unique(values, return_inverse=True)
    mass = np.bincount(inverse, weights)
    scores = ndtri((mass.cumsum() - mass / 2) / mass.sum())
    even = ndtri((np.arange(_KNOTS) + 0.5) / _KNOTS)
    quantiles = np.interp(even, scores, distinct)
    # Three times what a Gaussian sample misses by, on average; less does not matter.
    tolerance = max(6 / mass.sum(), 0.002)
    for power in _POWERS:
        transform, misfit = _best_shift(quantiles, even, power, distinct[0], distinct[-1])
        if misfit < tolerance:
            return transform
    steps = np.linspace(scores[0], scores[-1], _KNOTS)
    knots, first = np.unique(np.interp(steps, scores, distinct), return_index=True)
    return {"kind": "normal scores", "values": knots.tolist(), "scores": steps[first].tolist()}


def _best_shift(
    quantiles: Floats, scores: Floats, power: float, low: float, high: float
) -> tuple[Transform, float]:
    """The origin that makes the normal quantile plot straightest, and what it leaves of 1 - r²."""
    median = float(np.median(quantiles))
    sign = 1 if quantiles.mean() > median else -1
    end = low if sign > 0 else high
    gaps = _GAPS * (abs(median - end) or high - low)
    bent = _bend(sign * (quantiles - end) + gaps[:, None], power)
    bent -= bent.mean(axis=1, keepdims=True)
    misfit = 1 - (bent @ scores) ** 2 / (bent**2).sum(axis=1) / (scores @ scores)
    best = misfit.argmin()
    transform = {
        "kind": "power" if power else "log",
        "power": power,
        "sign": sign,
        "end": float(end),
        "gap": float(gaps[best]),
    }
    return transform, float(misfit[best])


def _bend(distance: Floats, power: float) -> Floats:
    return distance**power / power if power else np.log(distance)


def apply_transform(transform: Transform, values: Floats) -> Floats:
    """Transform old or new values. NaN stays NaN."""
    if transform["kind"] == "normal scores":
        knots, scores, slopes, piece = _pieces(transform, values)
        start = np.maximum(piece - 1, 0)
        return scores[start] + slopes[piece] * (values - knots[start])
    sign, gap, power = transform["sign"], transform["gap"], transform["power"]
    inside = sign * (values - transform["end"])
    beyond = np.minimum(inside, 0) * gap ** (power - 1)
    return sign * (_bend(np.maximum(inside, 0) + gap, power) + beyond)


def invert_transform(transform: Transform, values: Floats) -> Floats:
    """The inverse of `apply_transform`."""
    if transform["kind"] == "normal scores":
        swapped = {"values": transform["scores"], "scores": transform["values"]}
        return apply_transform(transform | swapped, values)
    sign, gap, power = transform["sign"], transform["gap"], transform["power"]
    bent = np.maximum(sign * values, _bend(np.array(gap), power))
    inside = ((power * bent) ** (1 / power) if power else np.exp(bent)) - gap
    return transform["end"] + sign * (inside + (sign * values - bent) * gap ** (1 - power))


def transformed_values(
    values: Floats, names: tuple[str, ...], transforms: dict[str, Transform]
) -> Floats:
    """A copy of rows by variables, with the fitted `transforms` applied."""
    values = values.copy(order="F")
    for name, transform in transforms.items():
        column = names.index(name)
        values[:, column] = apply_transform(transform, values[:, column])
    return values


def log_slope(transform: Transform, values: Floats) -> Floats:
    """The log of the transform's derivative, which turns a density back to the original scale."""
    if transform["kind"] == "normal scores":
        _, _, slopes, piece = _pieces(transform, values)
        return np.where(np.isnan(values), np.nan, np.log(slopes[piece]))
    inside = np.maximum(transform["sign"] * (values - transform["end"]), 0)
    return (transform["power"] - 1) * np.log(inside + transform["gap"])


def _pieces(transform: Transform, values: Floats) -> tuple[Floats, Floats, Floats, np.ndarray]:
    knots, scores = np.array(transform["values"]), np.array(transform["scores"])
    overall = (scores[-1] - scores[0]) / (knots[-1] - knots[0])
    slopes = np.concatenate([[overall], np.diff(scores) / np.diff(knots), [overall]])
    return knots, scores, slopes, np.searchsorted(knots, values)


def transform_name(transform: Transform) -> str:
    """A few words for the notes."""
    roots = {0.0: "log", 1 / 3: "cube root", 0.5: "square root"}
    return f"shifted {roots[transform['power']]}" if "power" in transform else transform["kind"]
