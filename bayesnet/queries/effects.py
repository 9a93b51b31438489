"""Total causal effects in linear-Gaussian networks, averaged over graphs and parameters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet._utils.name_lists import columns_are
from bayesnet._utils.validation import check_count, check_number
from bayesnet.graphs.sorting import topological_orders
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features.api import Names
from bayesnet.posterior.schema import Result, parents_of
from bayesnet.queries.kernels import sum_paths
from bayesnet.queries.run_data import run_data
from bayesnet.scores.gaussian.parameters import Regressions

_SCALES = {
    "standardized": "standard deviations of the target per standard deviation of the source",
    "original": "units of the target per unit of the source",
}
_MOST_EFFECTS = 2**27  # 1 GB
_BLOCK_SLOPES = 2**24


def total_effects(
    idata: Result,
    data: Any,
    source: Names | None = None,
    target: Names | None = None,
    *,
    scale: str = "standardized",
    interventions: Any = None,
    weights: Any = None,
    seed: int | None = None,
) -> xr.Dataset:
    """Draw the change in `target` that setting `source` one unit higher would cause.

    Each DAG of the run gets one draw of its slopes, and the effect is the sum of their products
    along all directed paths. This assumes linear effects and no unmeasured confounder.

    Parameters
    ----------
    idata : result of `sample`
    data : DataFrame, 2-D array, path or Covariance
        What the run was made from. It is checked against the run's digest.
    source, target : name or list of names, optional
        By default all variables. Several sources are each set on their own, not together.
    scale : {"standardized", "original"}
        In standard deviations, or in the data's units. A column that the run transformed has no
        linear effect in its own units, so it is given in standard deviations after the transform.
    interventions, weights
        As they were given to `sample`.
    seed : int, optional
        For the slopes. By default the run's seed.

    Returns
    -------
    xarray.Dataset
        ``effect`` and ``no_effect``, with dimensions ``(chain, draw, source, target)``. The latter
        is 1 where no path leads from source to target, so its mean is the probability of no
        effect. ``attrs["scale"]`` states the scale. `effect_table` and ``az.summary`` take it.

    Raises
    ------
    ValueError
        If there are categories, the data are not the run's, or the draws would exceed 1 GB.

    Examples
    --------
    >>> effects = bn.total_effects(idata, data, "salt", "blood_pressure", scale="original")
    >>> bn.effect_table(effects)
    """
    sample = Sample.of(idata)
    sources, targets = _nodes(sample, source, "source"), _nodes(sample, target, "target")
    statement = _check(sample, sources, targets, scale)
    if seed is not None:
        check_count("seed", seed, 0)
    run = run_data(idata, data, interventions, weights)
    rng = np.random.default_rng(sample.settings["seed"] if seed is None else seed)
    effects = np.empty((len(sample.parents), len(sources), len(targets)))
    for dataset, draws in run.copies:
        model = Regressions(dataset, run.score)
        units = model.deviations if scale == "standardized" else np.ones(len(sample.names))
        factors = units[sources, None] / units[targets]
        blocks = -(-len(draws) * sample.parents[0].size // _BLOCK_SLOPES)
        for block in np.array_split(draws, blocks):
            drawn = _draw(model, sample.parents[block], sources, targets, rng)
            for draw, effect in zip(block, drawn, strict=True):
                effects[draw] = effect * factors
    effects = effects.reshape(*parents_of(idata).shape[:2], *effects.shape[1:])
    coords = {dim: np.atleast_1d(idata["graphs"][dim]) for dim in ("chain", "draw")}
    coords |= {"source": sample.labels(sources), "target": sample.labels(targets)}
    dims = list(coords)
    variables = {"effect": (dims, effects), "no_effect": (dims, (effects == 0).view(np.int8))}
    return xr.Dataset(variables, coords, {"scale": statement, "converged": int(sample.converged)})


def effect_table(effects: xr.Dataset, probability: float = 0.95) -> pd.DataFrame:
    """One row for each source and each other target, those most likely to have an effect first.

    Parameters
    ----------
    effects : result of `total_effects`
    probability : float
        Of the interval, which leaves equal tails.

    Returns
    -------
    pandas.DataFrame
        ``source``, ``target``, the probability of ``no_effect``, the ``mean`` and ``sd``, the
        interval from ``lower`` to ``upper``, and ``mean_if_any``: the mean over the graphs that
        have a path. ``attrs["scale"]`` states the scale.
    """
    check_number("probability", probability, 0, 1)
    if not isinstance(effects, xr.Dataset) or "no_effect" not in effects:
        raise ValueError("effects must be what total_effects returned.")
    effect = effects["effect"]
    effect = effect.expand_dims([dim for dim in ("source", "target") if dim not in effect.dims])
    tails = [(1 - probability) / 2, (1 + probability) / 2]
    rows = []
    for row in effect.transpose("source", "target", ...):
        draws = row.values.reshape(len(row), -1)
        mean, none = draws.mean(axis=1), (draws == 0).mean(axis=1)
        lower, upper = np.quantile(draws, tails, axis=1)
        columns = {
            "source": row["source"].item(),
            "target": row["target"].values,
            "no_effect": none,
        }
        columns |= {"mean": mean, "sd": draws.std(axis=1), "lower": lower, "upper": upper}
        rows.append(
            pd.DataFrame(columns | {"mean_if_any": mean / np.where(none < 1, 1 - none, np.nan)})
        )
    table = pd.concat(rows).query("source != target")
    table = table.sort_values("no_effect", kind="stable", ignore_index=True)
    table.attrs = dict(effects.attrs)
    return table if effects.attrs.get("converged", True) else table.assign(converged=False)


def _nodes(sample: Sample, names: Names | None, option: str) -> Ints:
    nodes = range(len(sample.names)) if names is None else dict.fromkeys(sample.nodes(names))
    if not nodes:
        raise ValueError(f"{option} must name at least one variable, or be None for all.")
    return np.array(list(nodes), np.int64)


def _check(sample: Sample, sources: Ints, targets: Ints, scale: str) -> str:
    """Refuse what cannot be computed, and state the scale."""
    stored = sample.settings["data"]
    if scale not in _SCALES:
        raise ValueError(f"scale must be 'standardized' or 'original', not {scale!r}.")
    if stored["levels"]:
        raise ValueError(
            f"{columns_are(stored['levels'])} categorical, but total effects need measurements. "
            "If those are numbers, sample again with categorical=[]. bayesnet.path_probabilities "
            "gives the probability of any effect for all types."
        )
    if (count := len(sample.parents) * len(sources) * len(targets)) > _MOST_EFFECTS:
        raise ValueError(
            f"That is {count:,} draws of effects; the limit is {_MOST_EFFECTS:,}. Name a source or "
            "a target, or thin the run."
        )
    asked = sample.labels(np.union1d(sources, targets))
    if not (bent := [name for name in asked if name in stored["transforms"]]):
        return _SCALES[scale]
    if scale == "original":
        raise ValueError(
            f"{columns_are(bent)} transformed, so effects are not linear in the original units. "
            'Use scale="standardized", or sample again with transform=False.'
        )
    return f"{_SCALES[scale]}, after transforming {', '.join(bent)}"


def _draw(
    model: Regressions, parents: Parents, sources: Ints, targets: Ints, rng: np.random.Generator
) -> Iterator[Floats]:
    """The effects in each DAG, found from whichever side has fewer nodes."""
    size = parents.shape[1]
    slopes = np.empty(parents.shape)
    for node in range(size):
        slopes[:, node] = model.draw_slopes(node, parents[:, node], rng)
    downwards = len(sources) <= len(targets)
    starts = sources if downwards else targets
    totals = np.empty((size, len(starts)))
    for dag in zip(parents, slopes, topological_orders(parents), strict=True):
        sum_paths(*dag, starts, downwards, totals)
        yield totals[targets].T if downwards else totals[sources]
