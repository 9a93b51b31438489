"""The posterior of a family's parameters in each form. The kernels choose the terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.coding import Coding, Names, Numbers
from bayesnet.scores.adaptive.forms.regression import FLATTENING
from bayesnet.scores.adaptive.outcomes import Counted, Rescaled, Shaped
from bayesnet.scores.adaptive.scales import Scale
from bayesnet.scores.categorical.posterior import DirichletTable
from bayesnet.scores.distributions import Categorical, Distribution, Normal, log_sum
from bayesnet.scores.posterior import FamilyPosterior, Parameters

# A factor of a term: a parent's position, and one of its features or GIVEN_SCALE.
Factor = tuple[int, int]
Term = tuple[Factor, ...]
GIVEN_SCALE = -1
FITTED: Factor = -1, 0  # the mean, where the spread depends on it
# Turns the distribution of a child's classes into that of its values.
Spreading = Callable[[Categorical], Distribution]

_WIDEST_SPREAD = 5.0  # the log of the most by which parents may scale the noise


@dataclass(frozen=True)
class Design:
    """The terms of a regression, as functions of the parents' values."""

    codings: Sequence[Coding]
    terms: Sequence[Term]

    def __call__(self, parents: Floats, fitted: Floats | None = None) -> Floats:
        """`[term, ...]` from `[parent, ...]`."""
        factors = {factor for term in self.terms for factor in term} - {FITTED}
        values: dict[Factor, Any] = {FITTED: fitted}
        for position in {position for position, _ in factors}:
            coding, wanted = self.codings[position], [x for at, x in factors if at == position]
            count = max(wanted) + 1
            features = coding.features(parents[position], count) if count else np.empty(0)
            values |= {(position, x): features[x] for x in wanted if x != GIVEN_SCALE}
            if GIVEN_SCALE in wanted and isinstance(coding, Numbers):
                values[position, GIVEN_SCALE] = coding.score(parents[position], 1)
        design = np.ones((len(self.terms), *parents.shape[1:]))
        for row, term in zip(design, self.terms, strict=True):
            for factor in term:
                row *= values[factor]
        return design

    def slopes(self) -> Floats | None:
        """Each term's slope in its parent's units, if term i + 1 is linear in parent i."""
        slopes = []
        for coding, term in zip(self.codings, self.terms[1:], strict=False):
            if not isinstance(coding, Numbers) or (term[0][1] == 0 and len(coding.scales) > 1):
                return None
            ends = coding.scales[-1].knots
            images = coding.features(ends, 1)[0] if term[0][1] == 0 else coding.scales[-1].images
            slopes.append((images[1] - images[0]) / (ends[1] - ends[0]))
        return np.array(slopes) if len(self.terms) == len(self.codings) + 1 else None


def combined(coefficients: Floats, design: Floats) -> Floats:
    """`[draw, row]` from `[draw, term]` and `[term, draw or 1, row]`."""
    if design.shape[1] == 1:
        return coefficients @ design[:, 0]
    return np.einsum("dt,tdr->dr", coefficients, design)


def fit_coefficients(work: Floats, terms: int) -> Floats:
    """The kernel's coefficients of the mean, scaled to give it a variance near 1."""
    return work[f.COEFFICIENTS :][:terms] / np.sqrt(max(1 - work[f.UNEXPLAINED], 1e-6))


def standard_fit(coefficients: Floats, terms: Floats) -> Floats:
    """What FITTED stands for."""
    return np.clip(np.tensordot(coefficients, terms, 1), -f.FITTED_RANGE, f.FITTED_RANGE)


class Rows(NamedTuple):
    """What a regression was fitted to. Terms are `[term, row]`."""

    mean_terms: Floats
    spread_terms: Floats
    response: Floats
    weights: Floats


class Measurement(FamilyPosterior):
    """A weighted regression under a flat prior. The spread and the noise's shape stay as fitted.

    `designs` are those of the mean and of the spread. `work` is what the kernel left, and `bins`
    the length of its histogram of the noise, if it made one.
    """

    def __init__(
        self,
        designs: tuple[Design, Design],
        rows: Rows,
        scale: Scale,
        is_count: bool,
        work: Floats,
        bins: int,
    ) -> None:
        mean_terms, spread_terms, response, weights = rows
        (self.design, self.spread), self.scale, self.is_count = designs, scale, is_count
        self.spread_slopes = work[f.SPREAD_COEFFICIENTS :][: len(spread_terms)] / FLATTENING
        if len(spread_terms) == 1:
            self.spread_slopes = np.zeros(1)
        self.as_fitted = fit_coefficients(work, len(mean_terms))
        spreads, n = self.spreads(spread_terms), float(weights.sum())
        weighted = mean_terms * (weights / spreads**2)
        # One made-up row for each coefficient, where the real ones are too few to fix them.
        ridge = 1.0 if n < 2 * len(mean_terms) + 2 else 1e-10 * n
        self.root = np.linalg.inv(
            np.linalg.cholesky(weighted @ mean_terms.T + ridge * np.eye(len(mean_terms)))
        )
        self.mode = self.root.T @ (self.root @ (weighted @ response))
        errors = (response - self.mode @ mean_terms) / spreads
        self.freedom = max(n - len(mean_terms), 0) + 3 * (ridge == 1)
        self.squares = max(float(errors**2 @ weights) + 3 * (ridge == 1), 1e-13 * n)
        self.shape = _noise_cdf(work, bins, errors[weights > 0]) if bins else None
        self.squash = work[f.SQUASH] / work[f.DEVIATION]

    def spreads(self, terms: Floats) -> Floats:
        logs = np.tensordot(self.spread_slopes, terms, 1)
        return np.exp(np.clip(logs, -_WIDEST_SPREAD, _WIDEST_SPREAD))

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        deviations = np.sqrt(self.squares / rng.chisquare(self.freedom, (count, 1)))
        noise = deviations * rng.standard_normal((count, len(self.mode)))
        return _DrawnMeasurement(self, self.mode + noise @ self.root, deviations)


def _noise_cdf(work: Floats, bins: int, errors: Floats) -> Scale:
    """The kernel's histogram, ending a little beyond the largest errors."""
    edges = np.clip((np.arange(bins + 2) - 0.5) * (2 / bins) - 1, -1, 1)
    reach = 1.2 * np.array([errors.min(), errors.max()]) / work[f.SQUASH]
    low, high = reach / np.hypot(1, reach)
    inner = np.flatnonzero((edges > low) & (edges < high))
    below = np.append(0, (work[f.NOISE :][: bins + 1] + 0.01).cumsum())
    return Scale(np.r_[low, edges[inner], high], np.r_[0, below[inner] / below[-1], 1])


@dataclass(frozen=True)
class _DrawnMeasurement(Parameters):
    family: Measurement
    coefficients: Floats  # [draw, term]
    deviations: Floats  # [draw, 1]

    def given(self, parents: Floats) -> Distribution:
        family, deviation = self.family, self.deviations
        terms = family.design(parents)
        mean = combined(self.coefficients, terms)
        if len(family.spread_slopes) > 1:
            fitted = standard_fit(family.as_fitted, terms)
            deviation = deviation * family.spreads(family.spread(parents, fitted))
        noise: Distribution = Normal(mean, deviation)
        if family.shape is not None:
            noise = Shaped(mean, deviation * family.squash, family.shape)
        child = Rescaled(noise, family.scale)
        return Counted(child) if family.is_count else child

    def slopes(self) -> Floats | None:
        scale, slopes = self.family.scale, self.family.design.slopes()
        if slopes is None or len(scale.knots) > 2:
            return None
        return self.coefficients[:, 1:] * slopes * (np.ptp(scale.knots) / np.ptp(scale.images))


class Logit(FamilyPosterior):
    """Laplace's approximation, from the mode and the eliminated equations that the kernel left."""

    def __init__(
        self, design: Design, classes: int, ordered: bool, spreading: Spreading, work: Floats
    ) -> None:
        self.design, self.cuts, self.ordered, self.spreading = (
            design,
            classes - 1,
            ordered,
            spreading,
        )
        size = self.cuts + (len(design.terms) - 1) * (1 if ordered else self.cuts)
        self.mode = work[f.COEFFICIENTS :][:size].copy()
        lower = np.tril(work[f.EQUATIONS :][: size * (size + 1)].reshape(size, -1)[:, :size])
        np.fill_diagonal(lower, np.maximum(lower.diagonal(), 1e-6))
        self.root = np.linalg.inv(lower / np.sqrt(lower.diagonal()))

    def draw(self, count: int, rng: np.random.Generator) -> "_DrawnLogit":
        return _DrawnLogit(
            self, self.mode + rng.standard_normal((count, len(self.mode))) @ self.root
        )


@dataclass(frozen=True)
class _DrawnLogit(Parameters):
    family: Logit
    coefficients: Floats  # [draw, coefficient]

    def given(self, parents: Floats) -> Distribution:
        return self.family.spreading(Categorical(self.chances(parents)))

    def chances(self, parents: Floats) -> Floats:
        """`[class, draw, row]`."""
        family, cuts = self.family, self.family.cuts
        design = family.design(parents)
        if family.ordered:
            sums = combined(self.coefficients[:, cuts:], design[1:])
            thresholds = np.sort(self.coefficients[:, :cuts]).T[:, :, None]
            upto = 1 / (1 + np.exp(np.clip(sums - thresholds, -30, 30)))
            chances = np.maximum(np.diff(upto, axis=0, prepend=0, append=1), 1e-14)
        else:
            logits = [combined(self.coefficients[:, part::cuts], design) for part in range(cuts)]
            stacked = np.clip([0 * logits[0], *logits], -300, 300)
            chances = np.exp(stacked - log_sum(stacked))
        return chances


@dataclass(frozen=True)
class Hurdle(FamilyPosterior):
    """A logit of leaving the lowest class, and one of the classes above it."""

    leaving: Logit
    above: Logit
    spreading: Spreading

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        return _DrawnHurdle(self, self.leaving.draw(count, rng), self.above.draw(count, rng))


@dataclass(frozen=True)
class _DrawnHurdle(Parameters):
    family: Hurdle
    leaving: "_DrawnLogit"
    above: "_DrawnLogit"

    def given(self, parents: Floats) -> Distribution:
        stays, leaves = self.leaving.chances(parents)
        chances = np.concatenate(([stays], leaves * self.above.chances(parents)))
        return self.family.spreading(Categorical(chances))


@dataclass(frozen=True)
class Table(FamilyPosterior):
    """A Dirichlet table over the codes that the kernel counts."""

    table: DirichletTable
    codings: Sequence[Coding]
    spreading: Spreading

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        return _DrawnTable(self, self.table.draw(count, rng))


@dataclass(frozen=True)
class _DrawnTable(Parameters):
    family: Table
    drawn: Parameters

    def given(self, parents: Floats) -> Distribution:
        codes = [coding.codes(parents[at]) for at, coding in enumerate(self.family.codings)]
        cells = self.drawn.given(np.reshape(codes, (len(codes), *parents.shape[1:])))
        assert isinstance(cells, Categorical)
        return self.family.spreading(Categorical(np.maximum(cells.chances, 1e-14)))


def by_level(coding: Names | Numbers, classes: Ints) -> Spreading:
    """Share each class's chance among its levels, as in the table. `classes` is by level."""
    masses = np.bincount(coding.tally.values.astype(np.int64), coding.tally.masses, len(classes))
    shares = (masses + 0.1) / np.bincount(classes, masses + 0.1)[classes]
    return lambda drawn: Categorical(drawn.chances[classes] * shares[:, None, None])
