"""Effects in MAGs, where a family's parameters have no causal meaning: by adjustment."""

from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Parents
from bayesnet._utils.option_names import option
from bayesnet.queries.criterion import Criterion
from bayesnet.queries.graph_draws import families, flagged
from bayesnet.queries.model import Model
from bayesnet.scores.engine.packing import PARENT_LIMIT


class Adjusted(NamedTuple):
    """Graphs in which the target's parents are the source and a valid set. Flags are by draw."""

    parents: Parents
    has_path: Flags
    identified: Flags


def adjusted(
    model: Model, sources: list[int], target: int, subgroup: list[int], guarded: Flags
) -> Adjusted:
    """The set is the most efficient one and, in the `guarded` draws, the source's side as well.

    A draw without a causal path has no effect, whether or not a set is valid there.
    """
    if len(sources) > 1:
        raise ValueError(f"A run with {option('confounders')} gives the effect of one source only.")
    (source,) = sources
    criterion = Criterion(model.parents, model.spouses, source, target)
    within = flagged(model.parents, [node for node in subgroup if node != source])
    canonical = criterion.canonical(within)
    chosen = criterion.next_to_target(canonical) | within
    chosen |= criterion.next_to_source(canonical) & guarded[:, None]
    has_path = criterion.causal[:, target]
    usable = has_path & criterion.holds(chosen)
    chosen[:, source], chosen[~usable] = True, False
    nodes = np.where(chosen, np.arange(len(model.names), dtype=np.int16), np.int16(-1))
    lists = np.sort(nodes)[:, ::-1][:, : max(chosen.sum(axis=1).max(), 1)]
    for family, draws in families(lists):
        _check_size(model, target, family, len(draws))
    parents = np.full((*chosen.shape, lists.shape[1]), -1, np.int16)
    parents[:, target] = lists
    return Adjusted(parents, has_path, usable | ~has_path)


def _check_size(model: Model, target: int, family: list[int], draws: int) -> None:
    name, names = model.names[target], [model.names[node] for node in family]
    if len(family) > PARENT_LIMIT or model.copies[0].fitted.local(name, names) == -np.inf:
        raise ValueError(
            f"In {draws} draws {name!r} must be adjusted for {len(family) - 1} variables, which is "
            "more than the data can support."
        )
