"""A result opened for computing features, and the warnings that go with them."""

import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayesnet._utils.arrays import Ints, Parents
from bayesnet._utils.name_lists import listing
from bayesnet._utils.option_names import option
from bayesnet.graphs.ancestral.lists import blanket_families, neighbour_lists
from bayesnet.posterior.mixing.kernels import BLANKET, EDGE
from bayesnet.posterior.mixing.rhat_ess import Mixing, indicator_mixing, pair_mixing, value_mixing
from bayesnet.posterior.mixing.segments import Timeline
from bayesnet.posterior.mixing.stopping_rule import Assessment, assess
from bayesnet.posterior.schema import (
    Result,
    coordinates,
    draw_labels,
    header_of,
    lists_of,
    log_score_of,
    stat_of,
)
from bayesnet.posterior.settings import Settings

_FEWEST_IMPUTATIONS = 10
_BINDING_SHARE = 0.1


class ConvergenceWarning(UserWarning):
    """A number was computed from a run that has not converged."""


class ParentLimitWarning(UserWarning):
    """A number was computed from a run in which `max_parents` keeps edges out."""


class Estimate(float):
    """A posterior probability or mean: a float with its Monte Carlo standard error as `mcse`."""

    mcse: float

    def __new__(cls, value: float, mcse: float = np.nan) -> Self:
        self = super().__new__(cls, value)
        self.mcse = float(mcse)
        return self


@dataclass(frozen=True)
class Sample:
    """The draws of a result, chain after chain, with what is needed to label their features."""

    names: tuple[str, ...]
    parents: Parents  # (draw, node, slot)
    timeline: Timeline
    settings: Settings
    spouses: Parents | None = None  # (draw, node, slot), if the draws are MAGs

    @classmethod
    def of(
        cls,
        idata: Result,
        *,
        warn: bool = True,
        mags: bool = False,
        lags: bool = False,
        contexts: bool = False,
    ) -> Self:
        """Open a result, warning if its numbers may mislead.

        A caller sets `mags` if it is right for bidirected edges too. Otherwise they are refused.
        So it is with `lags`, where the nodes are the variables at lag 0, then at lag 1, and so on.
        The nodes that hold the levels of categories in groups are dropped, unless `contexts`.
        """
        header, lists = header_of(idata), lists_of(idata)
        if "spouses" in lists and not mags:
            raise ValueError(
                f"This needs DAGs, and the draws of a run with {option('confounders')} are MAGs."
            )
        if header["settings"]["lags"] and not lags:
            raise ValueError(f"This needs the graph of one row, not a run with {option('lags')}.")
        chains, draws = lists["parents"].shape[:2]
        if chains * draws == 0:
            raise ValueError("The result holds no draws.")
        imputation = stat_of(idata, "imputation")
        _check_imputations(imputation, header["imputations"])
        timeline = Timeline.of(chains, draws, imputation, draw_labels(idata)["draw"])
        flat = {name: x.reshape(chains * draws, *x.shape[2:]) for name, x in lists.items()}
        sample = cls(tuple(header["names"]), timeline=timeline, settings=header["settings"], **flat)
        if warn and not sample.converged:
            warn_caller(
                "This run has not converged, so its probabilities may be far off. "
                "bayesnet.check(result) says what is wrong and what to do.",
                ConvergenceWarning,
            )
        if warn and (note := sample.limit_note()):
            warn_caller(note, ParentLimitWarning)
        return sample if contexts or not sample.has_contexts else sample._without_contexts()

    def _without_contexts(self) -> Self:
        size = len(self.names) - self.settings["data"]["design"]["contexts"]
        lists = np.where(self.parents[:, :size] < size, self.parents[:, :size], np.int16(-1))
        spouses = None if self.spouses is None else self.spouses[:, :size].copy()
        return replace(self, names=self.names[:size], parents=-np.sort(-lists), spouses=spouses)

    @property
    def has_contexts(self) -> bool:
        """Whether some parents stood for the levels or the spreads of groups or seasons."""
        return bool((self.settings.get("data") or {}).get("design", {}).get("contexts"))

    @property
    def lags(self) -> int:
        """How many steps back the edges may reach."""
        return self.settings.get("lags") or 0

    @property
    def variables(self) -> tuple[str, ...]:
        """The names without their lagged copies."""
        return tuple(self.settings["data"]["types"]) if self.lags else self.names

    def at_any_lag(self) -> Self:
        """The draws with each copy taken for its variable. They can have loops and cycles."""
        if not self.lags:
            return self
        size = len(self.variables)
        numbers = np.append(np.arange(len(self.names)) % size, -1).astype(np.int16)
        return replace(self, names=self.variables, parents=numbers[self.parents[:, :size]].copy())

    @property
    def converged(self) -> bool:
        """The verdict that the sampler recorded."""
        return bool(self.settings.get("converged"))

    @property
    def intervention_targets(self) -> list[list[int]]:
        """The distinct sets of nodes that were intervened on."""
        return self.settings.get("intervention_targets") or []

    @property
    def regimes(self) -> list[list[int]]:
        """`intervention_targets` and the lagged copies: edges out of such a set cannot turn."""
        copies = list(range(len(self.variables), len(self.names)))
        return [*self.intervention_targets, copies] if copies else self.intervention_targets

    def limit_note(self) -> str | None:
        """Sentences on the limits that the draws often reach, if there are any."""
        notes = [self._parent_limit_note(), *self.settings.get("limits", ())]
        return " ".join(filter(None, notes)) or None

    def _parent_limit_note(self) -> str | None:
        limit = self.settings.get("max_parents")
        idle = self.settings["data"].get("idle", ()) if "data" in self.settings else ()
        if not limit or limit >= len(self.names) - len(idle) - 1 or limit > self.parents.shape[-1]:
            return None
        share = (self.parents[..., limit - 1] >= 0).mean(axis=0)
        nodes = np.argsort(-share, kind="stable")[: np.count_nonzero(share >= _BINDING_SHARE)]
        if not len(nodes):
            return None
        listed = listing((f"{self.names[node]} ({share[node]:.0%} of draws)" for node in nodes), 5)
        return (
            f"The limit {option('max_parents', limit)} is reached by {listed}. "
            "It may keep edges out or reverse them; raise it to find out."
        )

    def node(self, name: Any) -> int:
        """The number of the variable called `name`."""
        if str(name) not in self.names:
            raise ValueError(f"The result has no variable {name!r}.")
        return self.names.index(str(name))

    def nodes(self, names: Any) -> list[int]:
        """The numbers of one variable or of several."""
        several = isinstance(names, Iterable) and not isinstance(names, str)
        return [self.node(name) for name in (names if several else [names])]

    def labels(self, nodes: Any) -> Any:
        """The names of the variables that an index, or an array of them, picks."""
        return np.array(self.names, dtype=object)[nodes]

    def lists(self, relation: int) -> Parents:
        """Lists that, read as the parents in DAGs, have the draws' pairs in `relation`."""
        if self.spouses is None or relation == EDGE:
            return self.parents
        combine = blanket_families if relation == BLANKET else neighbour_lists
        return combine(self.parents, self.spouses)

    def pack(self, relation: int) -> Iterator[tuple[Ints, Ints]]:
        """Blocks of the pairs that are ever in `relation`, and their packed indicators."""
        return self.timeline.pack_pairs(self.lists(relation), relation)

    def pairs(self, relation: int) -> tuple[Ints, Mixing]:
        """The pairs that are ever in `relation`, and how often."""
        return pair_mixing(self.pack(relation), self.timeline)

    def mean(self, values: ArrayLike) -> Estimate:
        """The mean of one number, or truth value, for each draw."""
        mixing = value_mixing(np.array([values], np.float64), self.timeline)
        return Estimate(mixing.mean[0], mixing.total_error[0])

    def matrix(
        self, name: str, blocks: Iterable[tuple[Ints, Ints]], *, symmetric: bool = False
    ) -> xr.DataArray:
        """Label the probabilities of pairs, given as blocks of pairs and packed indicators."""
        size = len(self.names)
        mean, error = np.zeros((2, size, size))
        for pairs, bits in blocks:
            mixing = indicator_mixing(bits, self.timeline)
            for cells in (pairs, pairs[:, ::-1])[: 1 + symmetric]:
                mean[*cells.T], error[*cells.T] = mixing.mean, mixing.total_error
        dims = ("source", "target")
        labels = self.labels(...)
        coords = coordinates(source=labels, target=labels, mcse=(dims, error))
        return xr.DataArray(mean, coords, dims, name, {"converged": int(self.converged)})

    def table(self, columns: dict[str, Any], by: str = "probability") -> pd.DataFrame:
        """A table with the likeliest rows first, marked if the run has not converged."""
        table = pd.DataFrame(columns).sort_values(
            by, ascending=False, kind="stable", ignore_index=True
        )
        table.attrs["converged"] = self.converged
        # A column, unlike an attribute, is printed and exported with the numbers.
        return table if self.converged else table.assign(converged=False)


def assess_result(idata: Result, precision: float) -> Assessment:
    """Apply the stopping rule to the draws of a result."""
    settings = header_of(idata)["settings"]
    return assess(
        **lists_of(idata),
        log_score=log_score_of(idata),
        precision=precision,
        round_trips=stat_of(idata, "round_trips"),
        imputation=stat_of(idata, "imputation"),
        times=draw_labels(idata)["draw"],
        independent="exact" in (settings.get("stop_reason"), settings.get("method")),
    )


@contextmanager
def verdict_shown() -> Iterator[None]:
    """Silence the features' warnings, for a caller that shows the verdict, which holds them all."""
    with warnings.catch_warnings():
        for category in (ConvergenceWarning, ParentLimitWarning):
            warnings.simplefilter("ignore", category)
        yield


def _check_imputations(imputation: Ints | None, made: int) -> None:
    """Imputations take turns along `draw`, so that a stride can pass over most of them."""
    enough = min(made, _FEWEST_IMPUTATIONS)
    if imputation is not None and len(np.unique(imputation)) < enough <= len(imputation):
        raise ValueError(
            f"This selection of draws keeps only {len(np.unique(imputation))} of the run's {made} "
            "imputations. Use bayesnet.thin, which keeps them all."
        )


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn at the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("bayesnet."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
