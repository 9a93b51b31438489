"""The slope of every measurement in every other: by sums over paths, where the model is linear."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet._utils.name_lists import columns_are
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_flag
from bayesnet.graphs.sorting import topological_orders
from bayesnet.posterior.features.api import Names
from bayesnet.posterior.schema import Result
from bayesnet.queries.effects.experiment import Experiment
from bayesnet.queries.effects.guard import guarded, guarded_draws, guarded_edges
from bayesnet.queries.effects.kernels import sum_paths
from bayesnet.queries.effects.outcomes import Outcome
from bayesnet.queries.forward import Forward, blocks_of
from bayesnet.queries.graph_draws import Edges, families, flagged
from bayesnet.queries.model import Copy, Model, open_model
from bayesnet.scores.gaussian.moments import moments_of

_SCALES = {
    "standardized": "standard deviations of the target per standard deviation of the source",
    "original": "units of the target per unit of the source",
}
_MOST_EFFECTS = 2**27  # 1 GB


def total_effects(
    idata: Result,
    data: Any = None,
    source: Names | None = None,
    target: Names | None = None,
    *,
    scale: str = "standardized",
    guard: bool = True,
    interventions: Any = None,
    weights: Any = None,
    seed: int | None = None,
) -> xr.Dataset:
    """Draw the change in `target` that setting `source` one unit higher would cause.

    Each DAG of the run gets one draw of its parameters. In a linear model the effect is the sum of
    the slopes' products along all directed paths. In any other it is a mean slope: each row's
    source is moved from half a standard deviation below its value to half one above. This assumes
    that there is no unmeasured confounder.

    Parameters
    ----------
    idata : result of `sample`
    data, guard, interventions, weights, seed
        As in `effect`.
    source, target : name or list of names, optional
        By default all that hold numbers. Several sources are each set on their own, not together.
    scale : {"standardized", "original"}
        In standard deviations, or in the data's units. A column that the run transformed has no
        linear effect in its own units, so it is given in standard deviations after the transform.

    Returns
    -------
    xarray.Dataset
        ``effect`` and ``no_effect``, with dimensions ``(chain, draw, source, target)``. The latter
        is 1 where no path leads from source to target, so its mean is the probability of no
        effect. ``attrs["scale"]`` states the scale. `effect_table` and ``az.summary`` take it.

    Raises
    ------
    ValueError
        If a source or target is a category, the data are not the run's, or the draws would exceed
        1 GB.

    Examples
    --------
    >>> data = bn.example_data()
    >>> idata = bn.sample(data, "bge", seed=1, progress=False)
    >>> effects = bn.total_effects(idata, data, "salt", "blood_pressure", scale="original")
    >>> table = bn.effect_table(effects)
    """
    check_flag("guard", guard)
    model = open_model(idata, data, interventions, weights, {})
    sources, targets = _nodes(model, source, "source"), _nodes(model, target, "target")
    statement, rng = _check(model, sources, targets, scale), model.rng(seed)
    edges, parents = Edges.of(model.parents), model.parents
    drawn = edges.descendants(flagged(parents, sources)) & edges.ancestors(
        flagged(parents, targets)
    )
    chosen = guarded_draws(model, guard, rng)[:, None]
    deviations = np.mean([moments_of(copy.dataset).scales for copy in model.copies], axis=0)
    effects = np.empty((len(parents), len(sources), len(targets)))
    no_effect = np.empty(effects.shape, np.int8)
    is_linear = _by_paths(model, chosen, drawn, sources, targets, effects, rng)
    for place, node in enumerate(sources.tolist()):
        affected = edges.descendants(flagged(parents, node))
        no_effect[:, place] = ~affected[:, targets]
        if not is_linear:
            on_path = affected & drawn & ~flagged(parents, node)
            own = guarded(model, [node], on_path & chosen, affected)
            moved = (own, on_path, node, deviations[node])
            effects[:, place] = _by_simulation(model, *moved, targets, rng)
    if scale == "standardized":
        effects *= deviations[sources, None] / deviations[targets]
    names = np.array(model.names, dtype=object)
    coords = model.coords | {"source": names[sources], "target": names[targets]}
    dims, shape = list(coords), tuple(map(len, coords.values()))
    variables: dict[str, np.ndarray] = {"effect": effects, "no_effect": no_effect}
    return xr.Dataset(
        {name: (dims, values.reshape(shape)) for name, values in variables.items()},
        coords,
        {"scale": statement, "converged": int(model.converged)},
    )


def _nodes(model: Model, names: Any, option: str) -> Ints:
    numbers, varying = model.dataset.continuous, ~model.dataset.idle
    if names is None:
        nodes = np.flatnonzero(varying & (numbers | ~numbers[varying].any())).tolist()
    else:
        several = np.iterable(names) and not isinstance(names, str)
        nodes = list(dict.fromkeys(map(model.target, names if several else [names])))
    if not nodes:
        raise OptionError(option, "must name at least one variable, or be None for all.")
    if categories := [model.names[node] for node in nodes if not numbers[node]]:
        raise ValueError(
            f"{columns_are(categories)} categorical, but a slope needs numbers. "
            "bayesnet.effect takes columns of every kind."
        )
    return np.array(nodes, np.int64)


def _check(model: Model, sources: Ints, targets: Ints, scale: str) -> str:
    """Refuse what cannot be computed, and state the scale."""
    if scale not in _SCALES:
        raise OptionError("scale", f"must be 'standardized' or 'original', not {scale!r}.")
    if (count := len(model.parents) * len(sources) * len(targets)) > _MOST_EFFECTS:
        raise ValueError(
            f"That is {count:,} draws of effects; the limit is {_MOST_EFFECTS:,}. Name a source or "
            "a target, or thin the run."
        )
    asked = [model.names[node] for node in np.union1d(sources, targets)]
    if not (bent := [name for name in asked if name in model.dataset.transforms]):
        return _SCALES[scale]
    if scale == "original":
        raise ValueError(
            f"{columns_are(bent)} transformed, so effects are not linear in the original units. "
            'Use scale="standardized", or bayesnet.effect.'
        )
    return f"{_SCALES[scale]}, after transforming {', '.join(bent)}"


def _by_paths(
    model: Model,
    chosen: Flags,
    drawn: Flags,
    sources: Ints,
    targets: Ints,
    effects: Floats,
    rng: np.random.Generator,
) -> bool:
    """Fill `effects`, from whichever side has fewer nodes. False if some family is not linear."""
    if _slopes(model.copies[0], model.parents[:20], drawn[:20], rng) is None:
        return False  # a quick look spares the guard's work
    parents = guarded_edges(model, drawn & chosen)
    downwards = len(sources) <= len(targets)
    starts = sources if downwards else targets
    totals = np.empty((parents.shape[1], len(starts)))
    for copy in model.copies:
        for block in blocks_of(copy.draws, parents[0].size):
            lists = np.ascontiguousarray(np.sort(parents[block])[..., ::-1])
            if (slopes := _slopes(copy, lists, drawn[block], rng)) is None:
                return False
            slopes *= (lists[..., None] == model.parents[block][:, :, None]).any(axis=3)
            orders = topological_orders(lists)
            for place, draw in enumerate(block):
                sum_paths(lists[place], slopes[place], orders[place], starts, downwards, totals)
                effects[draw] = totals[targets].T if downwards else totals[sources]
    return True


def _slopes(copy: Copy, lists: Parents, drawn: Flags, rng: np.random.Generator) -> Floats | None:
    """A slope for each place of the descending `lists`."""
    slopes = np.zeros(lists.shape)
    for node in np.flatnonzero(drawn.any(axis=0)).tolist():
        draws = np.flatnonzero(drawn[:, node])
        for family, some in families(lists[draws, node]):
            if family:
                own = copy.fitted.posterior(node, family).draw(len(some), rng).slopes()
                if own is None:
                    return None
                slopes[draws[some], node, : len(family)] = own[:, ::-1]
    return slopes


def _by_simulation(
    model: Model,
    parents: Parents,
    drawn: Flags,
    source: int,
    step: float,
    targets: Ints,
    rng: np.random.Generator,
) -> Floats:
    """`[draw, target]`: the mean slopes in one source."""

    def treat(forward: Forward) -> None:
        values = forward.values(source).reshape(len(forward.values(source)), 2, -1)
        forward.set(source, values + np.array([[-step], [step]]) / 2)

    plain = replace(model.dataset, transforms={})
    outcomes = [Outcome(plain, node, "") for node in targets.tolist()]
    experiment = Experiment(model, parents, drawn, 2, treat, outcomes)
    rows = experiment.rows_needed("difference", rng)
    effects = experiment.effects("difference", rows, drawn[:, None, targets], rng)
    return effects[:, 0, :, 1] / step + (targets == source)
