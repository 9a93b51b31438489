"""Structure priors: the weight of a parent set as a function of its size."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_number


class Prior(ABC):
    """A prior over DAGs that is a product over nodes of a weight for the number of parents."""

    @abstractmethod
    def log_weights(self, variables: int, max_parents: int) -> Floats:
        """The log weight of one parent set of each size from 0 to `max_parents`."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The name and the options, for storing with a result."""

    def own_past(self, variables: int) -> float:
        """The log odds to add, in a run with lags, for an edge from a variable's own last step."""
        return 0.0


@dataclass(frozen=True)
class Fair(Prior):
    """Every number of parents has the same total weight: a set of k has 1 / C(p - 1, k)."""

    def log_weights(self, variables: int, max_parents: int) -> Floats:
        sets = [math.comb(variables - 1, size) for size in range(max_parents + 1)]
        return np.array([-math.log(count) if count else -math.inf for count in sets])

    def describe(self) -> dict[str, Any]:
        return {"name": "fair"}

    def own_past(self, variables: int) -> float:
        # Most series follow their own past: this edge gets about even odds, however many there are.
        return math.log(max(variables / 2, 1))


@dataclass(frozen=True)
class Uniform(Prior):
    """Every DAG has the same weight."""

    def log_weights(self, variables: int, max_parents: int) -> Floats:
        return np.zeros(max_parents + 1)

    def describe(self) -> dict[str, Any]:
        return {"name": "uniform"}


@dataclass(frozen=True)
class EdgePenalty(Prior):
    """A prior under which every edge costs the same.

    Parameters
    ----------
    penalty : float
        Nats per edge: a DAG with m edges has the weight ``exp(-penalty * m)``.

    Examples
    --------
    >>> prior = EdgePenalty(math.log(20))  # each edge must be 20 times likelier than its absence
    """

    penalty: float = 1.0

    def __post_init__(self) -> None:
        check_number("penalty", self.penalty)

    def log_weights(self, variables: int, max_parents: int) -> Floats:
        return np.arange(max_parents + 1, dtype=np.float64) * -float(self.penalty)

    def describe(self) -> dict[str, Any]:
        return {"name": "edge-penalty", "penalty": float(self.penalty)}


def choose_prior(prior: Prior | str) -> Prior:
    """Turn "fair" or "uniform" into a prior, and pass a prior through."""
    if isinstance(prior, Prior):
        return prior
    named = {"fair": Fair(), "uniform": Uniform()}
    if isinstance(prior, str) and prior.lower() in named:
        return named[prior.lower()]
    raise OptionError("prior", f"must be 'fair', 'uniform' or an EdgePenalty, not {prior!r}.")


def prior_from_description(description: dict[str, Any]) -> Prior:
    """Rebuild a prior from what its `describe` returned."""
    if description["name"] == "edge-penalty":
        return EdgePenalty(description["penalty"])
    return choose_prior(description["name"])
