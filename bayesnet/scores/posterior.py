"""What a score believes about one family's parameters: `FittedScore.posterior` returns this.

Effects, predictions, generated tables, imputation and residual checks all rest on three steps::

    parameters = fitted.posterior(node, parents).draw(count, rng)
    child = parameters.given(values)    # values[parent, draw or 1, row]
    child.log_density(seen), child.cdf_limits(seen), child.quantile(uniforms)    # [draw, row]

Parents keep the order in which they were listed. Values are those of `Dataset.values`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.distributions import Distribution, log_sum

_PREDICTIVE_DRAWS = 100


class Parameters(ABC):
    """Some draws of a family's parameters. Each stays the same from call to call."""

    @abstractmethod
    def given(self, parents: Floats) -> Distribution:
        """The child's distribution at `parents[parent, draw or 1, row]`, even at new ones."""

    def slopes(self) -> Floats | None:
        """`[draw, parent]` in the data's units, if the child's mean is linear in its parents."""
        return None


class FamilyPosterior(ABC):
    """The posterior of a family's parameters, from the rows in which the child was not set."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        """Independent draws."""

    def for_one_row(self, rng: np.random.Generator) -> Parameters:
        """One draw; or, where one set of parameters gives the predictive distribution, that set."""
        return self.draw(1, rng)

    def log_predictive(self, values: Floats, parents: Floats, rng: np.random.Generator) -> Floats:
        """The log density of `values[row]` at `parents[parent, row]`, averaged over parameters.

        Override it where there is a closed form.
        """
        child = self.draw(_PREDICTIVE_DRAWS, rng).given(parents[:, None])
        return log_sum(child.log_density(values[None])) - math.log(_PREDICTIVE_DRAWS)


class Mixture(FamilyPosterior):
    """A posterior over several forms. `form(i)` is called when form `i` is first needed."""

    def __init__(self, log_weights: Floats, form: Callable[[int], FamilyPosterior]) -> None:
        self.weights = np.exp(log_weights - log_sum(log_weights))
        self._make = form
        self._forms: dict[int, FamilyPosterior] = {}

    def form(self, number: int) -> FamilyPosterior:
        if number not in self._forms:
            self._forms[number] = self._make(number)
        return self._forms[number]

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        chosen = self.weights.cumsum()[:-1].searchsorted(rng.random(count), side="right")
        numbers = np.unique(chosen).tolist()
        draws = [np.flatnonzero(chosen == number) for number in numbers]
        parts = [self.form(x).draw(len(own), rng) for x, own in zip(numbers, draws, strict=True)]
        return parts[0] if len(parts) == 1 else JoinedParameters(draws, parts)

    def log_predictive(self, values: Floats, parents: Floats, rng: np.random.Generator) -> Floats:
        # Forms this light change no density that matters, and each would have to be fitted.
        kept = np.flatnonzero(self.weights > 1e-4 * self.weights.max())
        logs = np.array([self.form(x).log_predictive(values, parents, rng) for x in kept.tolist()])
        return log_sum(logs + np.log(self.weights[kept] / self.weights[kept].sum())[:, None])


@dataclass(frozen=True)
class JoinedParameters(Parameters):
    """Draws of several forms: `parts[i]` holds the draws numbered `draws[i]`."""

    draws: Sequence[Ints]
    parts: Sequence[Parameters]

    def given(self, parents: Floats) -> Distribution:
        pairs = zip(self.draws, self.parts, strict=True)
        parts = [part.given(of_draws(parents, own)) for own, part in pairs]
        return JoinedDistribution(self.draws, parts, parents.shape[2])

    def slopes(self) -> Floats | None:
        parts = [slopes for part in self.parts if (slopes := part.slopes()) is not None]
        if len(parts) < len(self.parts):
            return None
        return np.concatenate(parts)[np.concatenate(self.draws).argsort()]


@dataclass(frozen=True)
class JoinedDistribution(Distribution):
    """`parts[i]` is the distribution under the draws numbered `draws[i]`."""

    draws: Sequence[Ints]
    parts: Sequence[Distribution]
    rows: int

    def log_density(self, values: Floats) -> Floats:
        return self._joined([part.log_density(own) for part, own in self._split(values)])

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        below, upto = zip(*(part.cdf_limits(own) for part, own in self._split(values)), strict=True)
        return self._joined(below), self._joined(upto)

    def quantile(self, uniforms: Floats) -> Floats:
        return self._joined([part.quantile(own) for part, own in self._split(uniforms)])

    def mean_estimate(self, uniforms: Floats) -> Floats:
        return self._joined([part.mean_estimate(own) for part, own in self._split(uniforms)])

    def _split(self, array: Floats) -> list[tuple[Distribution, Floats]]:
        pairs = zip(self.parts, self.draws, strict=True)
        return [(part, of_draws(np.atleast_2d(array), own)) for part, own in pairs]

    def _joined(self, arrays: Sequence[Floats]) -> Floats:
        whole = np.empty((sum(map(len, self.draws)), max(self.rows, arrays[0].shape[-1])))
        for own, array in zip(self.draws, arrays, strict=True):
            whole[own] = array
        return whole


def of_draws(array: Floats, draws: Ints) -> Floats:
    """Some draws of `array[..., draw or 1, row]`."""
    return array if array.shape[-2] == 1 else array[..., draws, :]
