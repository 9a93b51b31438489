"""How a column enters a family: its features as a parent, and its scales or classes as a child."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.variables import Variable
from bayesnet.scores.adaptive.scales import (
    Scale,
    Tally,
    given_scale,
    is_gaussian,
    latent_means,
    normal_scale,
    tame_range,
)

FEW_LEVELS = 12  # up to here, every value is a class of its own
# A normal density is unbounded on ties. A value with this share, in this many rows, is one.
_TIED_SHARE, _TIED_ROWS = 0.05, 5
_MOST_BINS = 24
_CURVED_RANGE = 3.0  # of the lead score; curves are level beyond it


@dataclass(frozen=True)
class Names:
    """A nominal column. Levels are ranked by weight, and the rarest may share their features."""

    tally: Tally  # of the rows in which it was not set
    ranks: Ints  # by level
    contrasts: Floats  # [feature, level]

    @property
    def lead(self) -> int:
        """The number of features by which the column enters a linear relation."""
        return len(self.contrasts)

    @property
    def direction(self) -> float:
        """Whether the first feature rises from the first level to the last."""
        return float(np.sign(self.contrasts[0, -1] - self.contrasts[0, 0]))

    def features(self, values: Floats, count: int | None = None) -> Floats:
        """The first `count` as `[feature, ...]`. They are orthonormal over the table's rows."""
        return self.contrasts[:count, values.astype(np.int64)]

    def codes(self, values: Floats) -> Ints:
        """What a table is indexed by."""
        return values.astype(np.int64)

    def classes(self, values: Floats) -> Ints:
        """What a logit predicts: each common level, or the rest together."""
        return np.minimum(self.ranks, min(FEW_LEVELS, len(self.tally.values)) - 1)[
            values.astype(np.int64)
        ]


@dataclass(frozen=True)
class Numbers:
    """A column whose values have an order."""

    tally: Tally  # of the rows in which it was not set
    tame: tuple[float, float]
    scales: tuple[Scale, ...]  # the lead score and then, if that is another, the given scale
    cuts: Floats | None  # between its classes, if it has ties
    spike: float  # a floor or the like among many other values; else NaN
    curves: int = 0
    mixing: Floats = field(default_factory=lambda: np.eye(1, 2, 1))  # [feature, basis function]

    lead, direction = 1, 1.0

    @cached_property
    def lead_scale(self) -> Scale:
        """The first feature, but for wild values."""
        scale = self.scales[0]
        return Scale(scale.knots, self.mixing[0, 0] + self.mixing[0, 1] * scale.images)

    def features(self, values: Floats, count: int | None = None) -> Floats:
        """The first `count` as `[feature, ...]`. They are orthonormal over the table's rows."""
        if count == 1:
            return self.lead_scale(np.clip(values, *self.tame))[None]
        mixing = self.mixing[:count]
        return (mixing @ self._basis(values.ravel())).reshape(len(mixing), *values.shape)

    def score(self, values: Floats, scale: int = 0) -> Floats:
        """The values on one of the scales, with wild ones pulled in."""
        return self.scales[scale](np.clip(values, *self.tame))

    def classes(self, values: Floats) -> Ints:
        """What a logit or a table predicts."""
        return np.searchsorted(self.cuts, values)  # type: ignore[arg-type]

    codes = classes

    @property
    def reliability(self) -> float:
        """The share of a hidden Gaussian's variance that is left, if the ties are its rounding."""
        if self.cuts is None:
            return 1.0
        return float(latent_means(self.tally) ** 2 @ self.tally.masses / self.tally.n)

    def with_curves(self, curves: int, everywhere: Tally) -> "Numbers":
        """Fix the features, for the column's values in all rows."""
        coding = replace(self, curves=max(min(curves, len(everywhere.values) - 2), 0))
        basis = coding._basis(everywhere.values)
        products = basis * (everywhere.masses / everywhere.n) @ basis.T
        return replace(coding, mixing=_orthonormal(products))

    def _basis(self, values: Floats) -> Floats:
        tame = values.clip(*self.tame)
        scores = [scale(tame) for scale in self.scales]
        spike = [] if math.isnan(self.spike) else [values == self.spike]
        # Cosines over the range, by the recurrence of Chebyshev's polynomials.
        waves = [np.ones(values.shape)]
        if self.curves:
            waves.append(np.sin((scores[0] / _CURVED_RANGE).clip(-1, 1) * (math.pi / 2)))
        for _ in range(self.curves):
            waves.append(2 * waves[1] * waves[-1] - waves[-2])
        return np.array([waves[0], *scores, *waves[2:4], *spike, *waves[4:]])


Coding = Names | Numbers


def code_names(variable: Variable, own: Tally, everywhere: Tally, most: int) -> Names:
    """Code a nominal column by at most `most` features."""
    masses, all_masses = (
        np.bincount(tally.values.astype(np.int64), tally.masses, len(variable.levels or ()))
        for tally in (own, everywhere)
    )
    ranks = np.lexsort((-all_masses, -masses)).argsort()
    indicators = ranks == np.arange(-1, min(most, len(everywhere.values) - 1))[:, None]
    basis = np.vstack((np.ones(len(ranks)), indicators[1:]))
    return Names(own, ranks, _orthonormal(basis * (all_masses / everywhere.n) @ basis.T) @ basis)


def code_numbers(variable: Variable, own: Tally, variables: int) -> Numbers:
    """Choose the scales of an ordered column, and its classes if it has ties."""
    tame = (-math.inf, math.inf) if variable.levels else tame_range(own)
    if np.isfinite(tame).any():
        own = Tally.of(np.clip(own.values, *tame), own.masses)
    given, (values, masses) = given_scale(own), own
    tied = masses.max() >= max(_TIED_SHARE * own.n, _TIED_ROWS) or len(values) < 3
    if not (tied or variable.levels):
        scales = (given,) if is_gaussian(own, variables) else (normal_scale(own), given)
        return Numbers(own, tame, scales, None, math.nan)
    scales = (given,)
    if len(values) > 2:
        scales = (Scale(values, latent_means(own)).standardized(own), given)
    cuts, spike = (values[1:] + values[:-1]) / 2, math.nan
    if len(values) > FEW_LEVELS:
        bins = min(math.sqrt(own.n), _MOST_BINS - 1)
        steps = np.floor((np.clip(own.normal_scores(), -2.5, 2.5) + 2.5) * (bins / 5))
        cuts, spike = cuts[np.diff(steps) > 0], values[masses.argmax()]
    return Numbers(own, tame, scales, cuts, spike)


def _orthonormal(products: Floats) -> Floats:
    """Gram-Schmidt on functions with these inner products, of which the first is the constant.

    Returns a row of coefficients for each later one that adds anything; at least one row.
    """
    rows = np.eye(len(products))
    kept = []
    for index, row in enumerate(rows):
        pull = products @ row
        if (square := row @ pull) > 1e-7 * products[index, index]:
            rows[index + 1 :] -= (rows[index + 1 :] @ pull / square)[:, None] * row
            kept.append(row / math.sqrt(square))
    return np.array(kept[1:] or [np.zeros(len(rows))])
