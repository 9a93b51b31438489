"""Sets of variables to adjust for, each with the probability that it is valid."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Parents
from bayesnet._utils.option_names import OptionError
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.schema import Result
from bayesnet.queries.graph_draws import Edges, flagged

Nodes = frozenset[int]

_COMMONEST = 5
_SHARES = (0.01, 0.05, 0.2, 0.5)
# Leaving a variable out of a set may cost this much probability.
_TOLERANCE = 0.01


def adjustment_sets(
    idata: Result, source: Any, target: Any, *, sets: Iterable[Iterable[Any]] | None = None
) -> pd.DataFrame:
    """Sets of covariates for your own estimate of the effect of `source` on `target`.

    A set is valid in a graph if it meets the adjustment criterion (Shpitser, VanderWeele and Robins
    2010): it holds nothing that lies on a causal path or follows from one, and it blocks all other
    paths.

    Parameters
    ----------
    idata : result of `sample`
    source, target : name
    sets : list of lists of names, optional
        The sets to judge. By default the empty set; the source's parents, the most efficient set
        and their union, each as it is in the commonest graphs and pooled over graphs; and the best
        of these without the variables that it can spare.

    Returns
    -------
    pandas.DataFrame
        The ``set``, as a tuple of names; the ``probability`` that it is valid, with its ``mcse``;
        and its ``size``. The likeliest come first and, of those that tie, the one that holds most
        of the likely causes of source and target. ``attrs["adjustable"]`` is the probability that
        any set is valid.

    Examples
    --------
    >>> idata = bn.sample(bn.example_data(), seed=1, progress=False)
    >>> sets = bn.adjustment_sets(idata, "salt", "blood_pressure")
    """
    sample = Sample.of(idata)
    first, second = sample.node(source), sample.node(target)
    if first == second:
        raise ValueError(f"{source!r} cannot be both the source and the target.")
    criterion = Criterion(sample.parents, first, second)
    if sets is None:
        valid = _proposals(criterion)
    else:
        valid = {own: criterion.holds(own) for own in _given(sample, sets, {first, second})}
    causes = (criterion.own_parents | criterion.efficient).mean(axis=0) - _SHARES[2]
    ranked = sorted(valid, key=lambda own: (-causes[list(own)].sum(), sorted(own)))
    estimates = [sample.mean(valid[own]) for own in ranked]
    table = sample.table(
        {
            "set": [tuple(sample.names[node] for node in sorted(own)) for own in ranked],
            "probability": [float(estimate) for estimate in estimates],
            "mcse": [estimate.mcse for estimate in estimates],
            "size": [len(own) for own in ranked],
        }
    )
    table.attrs["adjustable"] = float(criterion.holds(criterion.canonical).mean())
    return table


class Criterion:
    """The adjustment criterion for one pair, in many graphs. Flags are (draw, node)."""

    def __init__(self, parents: Parents, source: int, target: int) -> None:
        edges, self._ends = Edges.of(parents), flagged(parents, [source, target])
        self._source, self._target = source, target
        is_source = flagged(parents, source)
        self.causal = edges.descendants(is_source) & edges.ancestors(flagged(parents, target))
        self.causal &= ~is_source
        self.forbidden = edges.descendants(self.causal) | self._ends
        # If any set is valid, this one is (van der Zander, Liśkiewicz and Textor 2014).
        self.canonical = edges.ancestors(self._ends) & ~self.forbidden
        self.own_parents = self._parents_of(edges, is_source)
        # Of the valid sets it gives the least variance (Henckel, Perković and Maathuis 2022).
        self.efficient = self._parents_of(edges, self.causal)
        first_steps = is_source.ravel()[edges.sources] & self.causal.ravel()[edges.targets]
        self._back_door = edges.only(~first_steps)

    def _parents_of(self, edges: Edges, children: Flags) -> Flags:
        flags = np.zeros_like(children)
        flags.ravel()[edges.sources[children.ravel()[edges.targets]]] = True
        return flags & ~self.forbidden

    def holds(self, chosen: Nodes | Flags) -> Flags:
        """In which draws a set is valid: where it parts the pair in the moral back-door graph."""
        given = np.zeros_like(self._ends)
        given[:, sorted(chosen) if isinstance(chosen, frozenset) else slice(None)] = (
            True if isinstance(chosen, frozenset) else chosen
        )
        edges, size = self._back_door, given.size
        edges = edges.only(edges.ancestors(given | self._ends).ravel()[edges.targets])
        # A second node for each family joins those of its members that are not given.
        members = np.append(edges.sources, edges.targets)
        hubs = np.tile(edges.targets, 2) + size
        members, hubs = (ends[~given.ravel()[members]] for ends in (members, hubs))
        start = np.zeros((2, *given.shape), np.bool_)
        start[0, :, self._source] = True
        reached = Edges(np.append(members, hubs), np.append(hubs, members)).descendants(start)
        return ~reached[0, :, self._target] & ~(given & self.forbidden).any(axis=1)


def _proposals(criterion: Criterion) -> dict[Nodes, Flags]:
    """Sets worth judging, with the draws in which each is valid."""
    either = criterion.own_parents | criterion.efficient
    candidates: list[Nodes] = [frozenset()]
    safe = criterion.forbidden.mean(axis=0) < either.mean(axis=0)
    for flags in (either, criterion.efficient, criterion.own_parents):
        common = Counter(map(bytes, flags)).most_common(_COMMONEST)
        chosen = [np.frombuffer(key, np.bool_) for key, _ in common]
        chosen += [safe & (flags.mean(axis=0) >= share) for share in _SHARES]
        candidates += [frozenset(np.flatnonzero(own).tolist()) for own in chosen]
    valid = {own: criterion.holds(own) for own in dict.fromkeys(candidates)}
    best = max(valid, key=lambda own: valid[own].mean())
    least, holds = valid[best].mean() - _TOLERANCE, valid[best]
    for node in sorted(best, key=lambda node: either[:, node].mean()):
        if (without := criterion.holds(best - {node})).mean() >= least:
            best, holds = best - {node}, without
    return valid | {best: holds}


def _given(sample: Sample, sets: Any, ends: set[int]) -> list[Nodes]:
    if isinstance(sets, str) or not isinstance(sets, Iterable):
        raise OptionError("sets", f"must be a list of lists of names, not {sets!r}.")
    listed = list(sets)
    if not listed or any(isinstance(own, str) for own in listed):
        raise OptionError("sets", f"must be a list of lists of names, not {listed!r}.")
    given = [frozenset(sample.nodes(own)) for own in listed]
    if any(own & ends for own in given):
        raise OptionError("sets", "cannot hold the source or the target.")
    return given
