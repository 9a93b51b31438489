"""The likelihood of residuals: normal, or of any shape if that pays.

The shape is a smoothed histogram of x / sqrt(1 + x^2), which holds any tail in a bounded range.
"""

import math

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.vectors import dot, log, vectorised
from bayesnet._utils.arrays import Floats
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.engine.packing import PackedScore

LEAST_VARIANCE = 1e-13
_FEWEST_SHAPED = 60  # rows
# A smoothed bin fits about a third of a nat of chance, and a free shape must beat that clearly.
_BIN_COST, _SHAPE_COST = 1 / 3, 6.0
# The offset that keeps the logarithm of a squared residual finite, as a share of the variance.
SOFTENING = 0.01


@routine
def noise_fit(packed: PackedScore, residuals: Floats, weights: Floats, n: float) -> float:
    """The log likelihood less its cost. Leaves the deviation, and any shape, in `work`."""
    work, squashed = packed.work, f.line(packed, f.SPARE)
    variance = max(weighted_squares(residuals, weights) / n, LEAST_VARIANCE)
    normal = normal_fit(variance, n)
    work[f.DEVIATION], f.own_tally(packed)[f.NOISE_BINS] = math.sqrt(variance), 0
    if n < _FEWEST_SHAPED:
        return normal
    log_sizes(squashed, residuals, SOFTENING * variance)
    work[f.SQUASH] = unit = 3 * math.exp(dot(squashed, weights) / n)
    bins = min(int(2.5 * n ** (1 / 3)), f.MOST_NOISE_BINS)
    shaped = _squash(squashed, residuals, weights, unit, bins) - n * math.log(unit)
    shaped += _histogram(work[f.NOISE : f.NOISE + bins + 1], squashed, weights, n)
    shaped -= _BIN_COST * bins + _SHAPE_COST
    if shaped <= normal:
        return normal
    f.own_tally(packed)[f.NOISE_BINS] = bins
    return shaped


@inline
def normal_fit(variance: float, n: float) -> float:
    """The log likelihood of normal residuals."""
    return -n / 2 * (math.log(2 * math.pi * variance) + 1)


@vectorised
def weighted_squares(values: Floats, weights: Floats) -> float:
    """The weighted sum of squares."""
    total = 0.0
    for i in range(len(values)):
        total += weights[i] * values[i] * values[i]
    return total


@vectorised
def log_sizes(out: Floats, residuals: Floats, offset: float) -> None:
    """Half the log of each squared residual plus `offset`."""
    for i in range(len(out)):
        out[i] = 0.5 * log(residuals[i] * residuals[i] + offset)


@vectorised
def _squash(out: Floats, residuals: Floats, weights: Floats, unit: float, bins: int) -> float:
    """Map the residuals to places from 0 to `bins`. Returns the summed log slope of the squash."""
    total, half, inverse = 0.0, (bins - 1e-9) / 2, 1 / unit
    for i in range(len(out)):
        x = residuals[i] * inverse
        out[i] = half + half * x / math.sqrt(1 + x * x)
        total += weights[i] * log(1 + x * x)
    return -1.5 * total


@routine
def _histogram(masses: Floats, places: Floats, weights: Floats, n: float) -> float:
    """Share each weight between the two nearest knots. Returns minus n times the entropy."""
    bins = len(masses) - 1
    for knot in range(bins + 1):
        masses[knot] = 0.0
    for i in range(len(places)):
        lower = min(max(int(places[i]), 0), bins - 1)
        upper = weights[i] * (places[i] - lower)
        masses[lower] += weights[i] - upper
        masses[lower + 1] += upper
    total = 0.0
    for knot in range(bins + 1):
        width = (2.0 if 0 < knot < bins else 1.0) / bins
        total += masses[knot] * math.log(max(masses[knot], 1e-300) / (n * width))
    return total
