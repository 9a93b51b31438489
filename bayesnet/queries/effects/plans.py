"""Which nodes an experiment must draw in each graph, and from which parents."""

from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Parents
from bayesnet.posterior.draws import warn_caller
from bayesnet.queries.effects.confounded import adjusted
from bayesnet.queries.effects.guard import guarded
from bayesnet.queries.graph_draws import Edges, flagged
from bayesnet.queries.model import Model

_NOTABLE_SHARE = 0.05


class Plan(NamedTuple):
    """What to simulate in each draw. See `Experiment`."""

    parents: Parents
    drawn: Flags
    own_noise: Flags | None
    has_path: Flags  # (draw, step)
    identified: Flags


def plan_of(
    model: Model, sources: list[int], target: int, subgroup: list[int], chosen: Flags, means: bool
) -> Plan:
    """`chosen` flags the draws to guard. `means` are wanted even where there is no effect."""
    is_target = flagged(model.parents, target)
    if model.spouses is not None:
        parents, has_path, identified = adjusted(model, sources, target, subgroup, chosen)
        if (share := 1 - identified.mean()) >= _NOTABLE_SHARE:
            warn_caller(
                f"In {share:.0%} of the graphs a hidden cause may distort this effect, and no set "
                "adjusts for it. Their draws are NaN, and summaries rest on the others.",
                UserWarning,
            )
        drawn = is_target & (identified & (has_path | means))[:, None]
        return Plan(parents, drawn, ~has_path, has_path[:, None], identified)
    affected, on_path = _causal_nodes(model, sources, target)
    parents = guarded(model, sources, on_path & chosen[:, None], affected)
    # A subgroup that the source itself shapes is a set of rows, each with its own noise.
    shaped = affected[:, [node for node in subgroup if node not in sources]].any(axis=1)
    has_path = on_path[:, target]
    drawn = on_path | (is_target & means)
    return Plan(parents, drawn, shaped | ~has_path, has_path[:, None], np.ones_like(has_path))


def _causal_nodes(model: Model, sources: list[int], target: int) -> tuple[Flags, Flags]:
    """(draw, node): the sources with all that they affect; and what lies on paths to the target."""
    is_source, edges = flagged(model.parents, sources), Edges.of(model.parents)
    edges = edges.only(~is_source.ravel()[edges.targets])
    affected = edges.descendants(is_source)
    return affected, affected & edges.ancestors(flagged(model.parents, target)) & ~is_source


def plan_over_time(
    model: Model, sources: list[int], target: int, chosen: Flags, steps: int, sustained: bool
) -> Plan:
    """Each step draws all that ever leads to the target, as the data's next rows are not kept."""
    dataset, edges = model.dataset, Edges.of(model.parents)
    size, is_source = len(dataset.own_names), flagged(model.parents, sources)
    cut, copies = edges.only(~is_source.ravel()[edges.targets]), size * (dataset.lags + 1)
    affected, has_path = np.zeros_like(is_source), []
    for step in range(steps):
        earlier = np.zeros_like(affected)
        earlier[:, size:copies] = affected[:, : copies - size]
        is_set = sustained or not step
        affected = cut.descendants(earlier | is_source) if is_set else edges.descendants(earlier)
        has_path.append(affected[:, target])
    is_target, own = flagged(model.parents, target), flagged(model.parents, np.arange(size))
    ever = _with_copies(model, edges).descendants(is_source)
    on_path = ever & _with_copies(model, edges).ancestors(is_target) & own & ~is_source
    parents = guarded(model, sources, on_path & chosen[:, None], ever)
    drawn = _with_copies(model, Edges.of(parents)).ancestors(is_target) & own
    if dataset.intervened is not None:  # what was always set has no model
        drawn &= ~dataset.intervened.all(axis=0) | is_target
    return Plan(parents, drawn, None, np.column_stack(has_path), np.ones(len(drawn), np.bool_))


def _with_copies(model: Model, edges: Edges) -> Edges:
    """The edges, and one from each variable to each of its lagged copies."""
    draws, nodes = model.parents.shape[:2]
    size, starts = len(model.dataset.own_names), nodes * np.arange(draws)[:, None]
    copies = np.arange(size, size * (model.dataset.lags + 1))
    sources, targets = (starts + copies % size), (starts + copies)
    return Edges(np.append(edges.sources, sources), np.append(edges.targets, targets))
