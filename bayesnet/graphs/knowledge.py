"""Background knowledge: tiers, required and forbidden edges, and prior edge probabilities."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.lag_names import lag_name
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.safe_files import reading
from bayesnet._utils.terminal import say
from bayesnet._utils.validation import check_count
from bayesnet.graphs.ancestry import find_cycle, path_text
from bayesnet.graphs.formats.knowledge_file import parse_knowledge

Pair = tuple[str, str]

# One wrong letter in four.
_ALIKE = 0.75


class Knowledge:
    """What is known about the edges before the data are seen.

    Parameters
    ----------
    tiers : list of lists of names, optional
        Earliest first. No edge runs from a later tier to an earlier one. A variable in no tier is
        unconstrained.
    required, forbidden : list of (source, target) pairs, optional
        Forbidding a direction rules out neither the opposite one nor confounding. For a run with
        lags, ``("rain[t-1]", "flow")`` or ``("rain", "flow", 1)`` names a lag. Without one, an
        edge is forbidden at every lag, but required or probable within a step.
    probabilities : dict from (source, target) to float, optional
        Soft prior probabilities of single edges, strictly between 0 and 1.
    forbidden_within : list of int, optional
        Positions in `tiers`, from 0, of the tiers that have no edge inside them.
    only_next_tier : list of int, optional
        Positions of the tiers whose edges reach no further than the next tier.

    Raises
    ------
    ValueError
        If the knowledge contradicts itself. The message names the edges.

    Examples
    --------
    >>> knowledge = Knowledge(tiers=[["age"], ["diet", "weight"]], required=[("diet", "weight")])
    """

    def __init__(
        self,
        tiers: Iterable[Iterable[Hashable]] | None = None,
        required: Iterable[Sequence[Hashable]] | None = None,
        forbidden: Iterable[Sequence[Hashable]] | None = None,
        probabilities: Mapping[Any, float] | None = None,
        *,
        forbidden_within: Iterable[int] = (),
        only_next_tier: Iterable[int] = (),
    ) -> None:
        self.tiers = _tiers(() if tiers is None else tiers)
        self.required = _pairs(required, "required")
        self.forbidden = _pairs(forbidden, "forbidden")
        self.probabilities = _probabilities({} if probabilities is None else probabilities)
        self.forbidden_within = self._positions(forbidden_within, "forbidden_within")
        self.only_next_tier = self._positions(only_next_tier, "only_next_tier")
        # A file often serves several tables, so the names in it need not all be columns.
        self._from_file: frozenset[str] = frozenset()
        if self:
            self.masks(self.names)

    @property
    def names(self) -> tuple[str, ...]:
        """Every variable that the knowledge mentions."""
        groups = (*self.tiers, *self.required, *self.forbidden, *self.probabilities)
        return tuple(dict.fromkeys(name for group in groups for name in group))

    def masks(self, names: Sequence[str]) -> tuple[Flags, Flags, Floats | None]:
        """The knowledge as [source, target] matrices over `names`.

        Returns the forbidden edges (with a false diagonal), the required edges, and the edge
        probabilities, which are NaN where not given and None if none is.
        """
        number = {name: position for position, name in enumerate(names)}
        self._refuse_unknown(number)
        forbidden = self._forbidden_by_tiers(number)
        required = np.zeros_like(forbidden)
        for mask, pairs in ((forbidden, self.forbidden), (required, self.required)):
            for source, target in pairs:
                mask[number[source], number[target]] = True
        np.fill_diagonal(forbidden, False)
        _refuse_edges(names, required & forbidden, "both required and forbidden, or against tiers")
        if self.required and (cycle := find_cycle(required)):
            raise ValueError(f"the required edges form a cycle: {path_text(names, cycle)}")
        if not self.probabilities:
            return forbidden, required, None
        soft = np.full(forbidden.shape, np.nan)
        for (source, target), probability in self.probabilities.items():
            soft[number[source], number[target]] = probability
        settled = forbidden | required | required.T
        _refuse_edges(names, settled & ~np.isnan(soft), "given a probability but already settled")
        return forbidden, required, soft

    def describe(self) -> dict[str, Any]:
        """The knowledge in a form that JSON can hold."""
        return {
            "tiers": [list(tier) for tier in self.tiers],
            "required": [list(pair) for pair in self.required],
            "forbidden": [list(pair) for pair in self.forbidden],
            "probabilities": [[*pair, value] for pair, value in self.probabilities.items()],
            "forbidden_within": list(self.forbidden_within),
            "only_next_tier": list(self.only_next_tier),
        }

    @staticmethod
    def from_description(description: Mapping[str, Any]) -> Knowledge:
        """The inverse of `describe`."""
        soft = {(a, b): value for a, b, value in description.get("probabilities", ())}
        return Knowledge(**{**description, "probabilities": soft})

    @staticmethod
    def read(path: str | os.PathLike[str]) -> Knowledge:
        """Read a Tetrad knowledge file, in UTF-8."""
        with reading(path) as file, file.open(encoding="utf-8-sig") as lines:
            knowledge = Knowledge(**parse_knowledge(lines))
        knowledge._from_file = frozenset(knowledge.names)
        return knowledge

    def with_probabilities(self, probabilities: Mapping[Any, float]) -> Knowledge:
        """A copy with these prior probabilities of edges."""
        copy = Knowledge(**{**self._arguments(), "probabilities": probabilities})
        copy._from_file = self._from_file - {name for pair in copy.probabilities for name in pair}
        return copy

    def without(self, names: Iterable[str]) -> Knowledge:
        """A copy that says nothing of some variables. A note on standard error names them."""
        gone = set(names).intersection(self.names)
        if not gone:
            return self
        say(
            f"The knowledge about {quoted(sorted(gone))} is not used: the data have no such column."
        )
        copy = Knowledge(
            [[name for name in tier if name not in gone] for tier in self.tiers],
            filter(gone.isdisjoint, self.required),
            filter(gone.isdisjoint, self.forbidden),
            {pair: value for pair, value in self.probabilities.items() if gone.isdisjoint(pair)},
            forbidden_within=self.forbidden_within,
            only_next_tier=self.only_next_tier,
        )
        copy._from_file = self._from_file - gone
        return copy

    def for_columns(self, columns: Sequence[str]) -> Knowledge:
        """Without the variables of a file that the data lack, unless they look like mistakes."""
        absent = self._from_file.difference(columns)
        if absent == self._from_file:  # the wrong file, or none
            return self
        tiered = {name for tier in self.tiers for name in tier}
        # A column that has its tier is not also in one under another spelling.
        free = [column for column in columns if column not in tiered]
        return self.without(
            name
            for name in absent
            if "*" not in name and not _meant(name, free if name in tiered else columns)
        )

    def __bool__(self) -> bool:
        return bool(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Knowledge) and self._arguments() == other._arguments()

    def __repr__(self) -> str:
        given = ", ".join(f"{key}={value!r}" for key, value in self._arguments().items() if value)
        return f"Knowledge({given})"

    def _arguments(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def _positions(self, positions: Iterable[int], option: str) -> tuple[int, ...]:
        chosen = list(positions) if isinstance(positions, Iterable) else [positions]
        if any(isinstance(k, bool) or k not in range(len(self.tiers)) for k in chosen):
            raise ValueError(f"{option} must list positions in tiers, from 0, not {positions!r}")
        return tuple(sorted(set(map(int, chosen))))

    def _refuse_unknown(self, number: Mapping[str, int]) -> None:
        if unknown := [name for name in self.names if name not in number]:
            close = _meant(unknown[0], number)
            hint = f" (did you mean {close!r}?)" if close else ""
            raise ValueError(f"the knowledge names variables that the data lack: {unknown}{hint}")

    def _forbidden_by_tiers(self, number: Mapping[str, int]) -> Flags:
        tier = np.full(len(number), -1)
        for position, members in enumerate(self.tiers):
            tier[[number[name] for name in members]] = position
        source, target = tier[:, None], tier[None, :]
        forbidden = (source > target) & (target >= 0)
        for position in self.forbidden_within:
            forbidden[tier == position] |= tier == position
        for position in self.only_next_tier:
            forbidden[tier == position] |= tier > position + 1
        return forbidden


def as_knowledge(knowledge: Knowledge | str | os.PathLike[str] | None) -> Knowledge:
    """Accept nothing, a Knowledge, or the path of a Tetrad knowledge file."""
    if knowledge is None:
        return Knowledge()
    if isinstance(knowledge, str | os.PathLike):
        return Knowledge.read(knowledge)
    if not isinstance(knowledge, Knowledge):
        raise ValueError(f"knowledge must be a Knowledge or a path, not {type(knowledge).__name__}")
    return knowledge


def _meant(name: str, columns: Iterable[str]) -> str | None:
    """The column of which `name` may be a misspelling. X12 is none of X1, nor is age2 of age1."""

    def parts(text: str) -> tuple[str, list[int]]:
        return re.sub(r"[\W\d_]", "", text.casefold()), list(map(int, re.findall(r"\d+", text)))

    letters, numbers = parts(name)
    best, least = None, _ALIKE
    for column in columns:
        own, own_numbers = parts(column)
        if numbers and own_numbers and numbers != own_numbers:
            continue
        shuffled = sorted(own) == sorted(letters)
        likeness = max(difflib.SequenceMatcher(None, letters, own).ratio(), _ALIKE * shuffled)
        if likeness >= least:
            best, least = column, likeness
    return best


def _tiers(tiers: Iterable[Iterable[Hashable]]) -> tuple[tuple[str, ...], ...]:
    if isinstance(tiers, str | Mapping | set) or not isinstance(tiers, Iterable):
        raise ValueError(f"tiers must be a list of lists of names, not {tiers!r}")
    checked: list[tuple[str, ...]] = []
    seen: set[str] = set()
    for tier in tiers:
        if isinstance(tier, str) or not isinstance(tier, Iterable):
            raise ValueError(f"each of the tiers must be a list of names: write [{tier!r}]")
        members = set(map(str, tier))
        if members & seen:
            raise ValueError(f"these variables are in two tiers: {sorted(members & seen)}")
        seen |= members
        checked.append(tuple(sorted(members)))
    return tuple(checked)


def _pair(pair: Any, option: str) -> Pair:
    if isinstance(pair, tuple | list) and len(pair) == 3 and isinstance(pair[2], Integral):
        lag = check_count(f"the lag of an edge in {option}", pair[2], 0)
        pair = lag_name(pair[0], lag) if lag else f"{pair[0]}[t]", pair[1]
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise ValueError(f"{option} takes (source, target) pairs, not {pair!r}")
    source, target = map(str, pair)
    if source == target and option != "forbidden":
        raise ValueError(f"{option} has the edge {source} --> {target}, from a variable to itself")
    return source, target


def _pairs(pairs: Iterable[Sequence[Hashable]] | None, option: str) -> tuple[Pair, ...]:
    return () if pairs is None else tuple(sorted({_pair(pair, option) for pair in pairs}))


def _probabilities(given: Mapping[Any, float]) -> dict[Pair, float]:
    if not isinstance(given, Mapping):
        raise ValueError("probabilities must be a dict from (source, target) to a number")
    checked: dict[Pair, float] = {}
    for pair, value in given.items():
        source, target = _pair(pair, "probabilities")
        if not isinstance(value, Real) or not 0 < float(value) < 1:
            raise ValueError(
                f"the probability of {source} --> {target} must lie strictly between 0 and 1, "
                f"not {value!r}; for certainty, list the edge as required or forbidden"
            )
        checked[source, target] = float(value)
    return checked


def _refuse_edges(names: Sequence[str], edges: Flags, problem: str) -> None:
    if edges.any():
        listed = ", ".join(path_text(names, edge) for edge in np.argwhere(edges).tolist())
        raise ValueError(f"the knowledge contradicts itself. Edges {problem}: {listed}")
