"""The options of a run, checked before any work starts."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from bayesnet._utils.option_names import OptionError, option
from bayesnet._utils.validation import check_count, check_flag, check_number, check_time_limit
from bayesnet.posterior.mixing.stopping_rule import MIN_DRAWS
from bayesnet.samplers.order.tuning.candidates import MOST_CANDIDATES

METHODS = ("order", "structure", "exact")
_MOST_CHAINS = 256
_MOST_REPLICAS = 64
_MOST_IMPUTATIONS = 1000
_MOST_FAMILIES = 200_000_000  # chains * draws * variables; each takes 2 bytes a parent slot
_OWNERS = {"replicas": "order", "candidates": "order", "moves": "structure", "start": "structure"}


@dataclass(frozen=True)
class SamplerOptions:
    """See `bayesnet.sample` for the meaning of each."""

    method: str
    order_prior: bool
    chains: int
    draws: int
    precision: float
    sweeps: int | None
    time_limit: float | None
    imputations: int
    replicas: int | None
    candidates: int | None
    moves: Any
    start: Any

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise OptionError(
                "method", f"must be one of {', '.join(METHODS)}, not {self.method!r}."
            )
        check_flag("order_prior", self.order_prior)
        check_count("chains", self.chains, 1, _MOST_CHAINS)
        check_count("draws", self.draws, 1)
        check_count("imputations", self.imputations, 2, _MOST_IMPUTATIONS)
        check_number("precision", self.precision, 0, 0.5)
        optional = {"sweeps": 2**60, "replicas": _MOST_REPLICAS, "candidates": MOST_CANDIDATES}
        for name, most in optional.items():
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), 1, most)
        check_time_limit(self.time_limit)
        for name, owner in _OWNERS.items():
            if getattr(self, name) is not None and self.method != owner:
                raise OptionError(name, f"is an option of {option('method', owner)} alone.")
        if not isinstance(self.moves, Collection | None):
            raise OptionError("moves", f"must be a list of names, not {self.moves!r}.")
        if self.order_prior and self.method == "structure":
            raise OptionError(
                "order_prior", f"needs {option('method', 'order')} or {option('method', 'exact')}."
            )
        if self.sweeps is None and self.method != "exact":
            self._check_reachable()

    def describe(self) -> dict[str, Any]:
        """The options as they are stored with a result."""
        stored = {name: value for name, value in vars(self).items() if name != "start"}
        if self.moves is not None:
            stored["moves"] = sorted(
                {self.moves} if isinstance(self.moves, str) else set(self.moves)
            )
        return stored | {"time_limit": None if self.time_limit == math.inf else self.time_limit}

    def check_size(self, variables: int) -> None:
        """Refuse more draws than memory should hold."""
        if self.chains * self.draws * variables > _MOST_FAMILIES:
            raise ValueError(
                f"chains * draws can be at most {_MOST_FAMILIES // variables:,} for {variables} "
                f"variables, not {self.chains * self.draws:,}. Lower {option('draws')}."
            )

    def _check_reachable(self) -> None:
        # An edge of probability 1/2 has this error even if all draws are independent.
        needed = max(math.floor(0.25 / self.precision**2) + 1, MIN_DRAWS)
        if self.chains * self.draws < needed:
            raise ValueError(
                f"{option('precision', self.precision)} cannot be reached with {self.chains} "
                f"chains of {self.draws} draws. Set {option('draws')} to "
                f"{-(-3 * needed // (2 * self.chains))} or more, or give a fixed number of "
                f"{option('sweeps')}."
            )
