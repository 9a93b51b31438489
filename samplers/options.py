"""The options of a run, checked before any work starts."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from bayesnet._utils.option_names import OptionError, option
from bayesnet._utils.validation import check_count, check_flag, check_number, check_time_limit
from bayesnet.posterior.mixing.stopping_rule import MIN_DRAWS
from bayesnet.samplers.registry import method_class, method_names

_DEFAULT_RHO = 0.5
_MOST_CHAINS = 256
_MOST_REPLICAS = 64
LEADING_IMPUTATIONS, FIRST_IMPUTATIONS, MOST_IMPUTATIONS = 2, 10, 1000
_MOST_FAMILIES = 200_000_000  # chains * draws * variables; each takes 2 bytes a parent slot
_OF_SOME_METHODS = ("order_prior", "replicas", "candidates", "moves", "start")


@dataclass(frozen=True)
class SamplerOptions:
    """See `bayesnet.sample` for the meaning of each."""

    method: str
    chains: int
    draws: int
    precision: float
    sweeps: int | None = None
    time_limit: float | None = None
    imputations: int | None = None
    confounders: bool | float = False
    order_prior: bool = False
    replicas: int | None = None
    candidates: int | None = None
    moves: Any = None
    start: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.confounders, bool):
            check_number("confounders", self.confounders, 0)
        names = method_names(self.graph)
        if not isinstance(self.method, str) or self.method not in names:
            raise OptionError("method", f"must be one of {', '.join(names)}, not {self.method!r}.")
        check_flag("order_prior", self.order_prior)
        check_count("chains", self.chains, 1, _MOST_CHAINS)
        check_count("draws", self.draws, 1)
        if self.imputations is not None:
            check_count("imputations", self.imputations, 2, MOST_IMPUTATIONS)
        check_number("precision", self.precision, 0, 0.5)
        for name, most in {"sweeps": 2**60, "replicas": _MOST_REPLICAS}.items():
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), 1, most)
        check_time_limit(self.time_limit)
        method = method_class(self.graph, self.method)
        self._check_taken(method.takes)
        method.check(self)
        if self.sweeps is None and not method.independent:
            self._check_reachable()

    @property
    def graph(self) -> str:
        """The kind of graph to draw."""
        return "mag" if self.confounders else "dag"

    @property
    def rho(self) -> float:
        """The prior weight of a bidirected edge, beside that of a directed one."""
        return _DEFAULT_RHO if self.confounders is True else float(self.confounders)

    @property
    def adds_imputations(self) -> bool:
        """Whether the run chooses their number itself."""
        return self.imputations is None and self.sweeps is None

    def describe(self) -> dict[str, Any]:
        """The options as they are stored with a result."""
        stored = {name: value for name, value in vars(self).items() if name != "start"}
        if isinstance(self.moves, Collection):
            stored["moves"] = sorted(
                {self.moves} if isinstance(self.moves, str) else set(self.moves)
            )
        limit = None if self.time_limit == math.inf else self.time_limit
        return stored | {"time_limit": limit, "graph": self.graph, "confounders": self.rho or False}

    def check_size(self, variables: int) -> None:
        """Refuse more draws than memory should hold."""
        if self.chains * self.draws * variables > _MOST_FAMILIES:
            raise ValueError(
                f"chains * draws can be at most {_MOST_FAMILIES // variables:,} for {variables} "
                f"variables, not {self.chains * self.draws:,}. Lower {option('draws')}."
            )

    def _check_taken(self, taken: Collection[str]) -> None:
        for name in _OF_SOME_METHODS:
            value = getattr(self, name)
            if name in taken or value is None or (name == "order_prior" and not value):
                continue
            takers = [
                option("method", method)
                for method in method_names(self.graph)
                if name in method_class(self.graph, method).takes
            ]
            if not takers:
                raise OptionError(name, f"cannot be used with {option('confounders')}.")
            raise OptionError(name, f"is an option of {' or '.join(takers)} alone.")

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
