"""Sets of variables to adjust for, each with the probability that it is valid."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags
from bayesnet._utils.option_names import OptionError
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.schema import Result
from bayesnet.queries.criterion import Criterion
from bayesnet.queries.graph_draws import flagged

Nodes = frozenset[int]

_COMMONEST = 5
_SHARES = (0.01, 0.05, 0.2, 0.5)
# Leaving a variable out of a set may cost this much probability.
_TOLERANCE = 0.01


def adjustment_sets(
    idata: Result, source: Any, target: Any, *, sets: Iterable[Iterable[Any]] | None = None
) -> pd.DataFrame:
    """Sets of covariates for your own estimate of the effect of `source` on `target`.

    A set is valid in a graph if it holds nothing that lies on a causal path or follows from one,
    and blocks all other paths. In a MAG each causal path must also begin with a visible edge.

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
    sample = Sample.of(idata, mags=True)
    first, second = sample.node(source), sample.node(target)
    if first == second:
        raise ValueError(f"{source!r} cannot be both the source and the target.")
    criterion = Criterion(sample.parents, sample.spouses, first, second)
    canonical = criterion.canonical()
    sides = criterion.next_to_target(canonical), criterion.next_to_source(canonical)

    def holds(nodes: Nodes) -> Flags:
        return criterion.holds(flagged(sample.parents, sorted(nodes)))

    if sets is None:
        valid = _proposals(criterion, sides, holds)
    else:
        valid = {own: holds(own) for own in _given(sample, sets, {first, second})}
    causes = (sides[0] | sides[1]).mean(axis=0) - _SHARES[2]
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
    table.attrs["adjustable"] = float(criterion.holds(canonical).mean())
    return table


def _proposals(
    criterion: Criterion, sides: tuple[Flags, Flags], holds: Callable[[Nodes], Flags]
) -> dict[Nodes, Flags]:
    """Sets worth judging, with the draws in which each is valid."""
    either = sides[0] | sides[1]
    candidates: list[Nodes] = [frozenset()]
    safe = criterion.forbidden.mean(axis=0) < either.mean(axis=0)
    for flags in (either, *sides):
        common = Counter(map(bytes, flags)).most_common(_COMMONEST)
        chosen = [np.frombuffer(key, np.bool_) for key, _ in common]
        chosen += [safe & (flags.mean(axis=0) >= share) for share in _SHARES]
        candidates += [frozenset(np.flatnonzero(own).tolist()) for own in chosen]
    valid = {own: holds(own) for own in dict.fromkeys(candidates)}
    best = max(valid, key=lambda own: valid[own].mean())
    least, where = valid[best].mean() - _TOLERANCE, valid[best]
    for node in sorted(best, key=lambda node: either[:, node].mean()):
        if (without := holds(best - {node})).mean() >= least:
            best, where = best - {node}, without
    return valid | {best: where}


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
