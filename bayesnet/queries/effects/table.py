"""Draws of effects, summarised."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet._utils.validation import check_number


def effect_table(effects: xr.DataArray | xr.Dataset, probability: float = 0.95) -> pd.DataFrame:
    """One row for each effect. Pairs that are most likely to have one come first.

    Parameters
    ----------
    effects : result of `effect` or `total_effects`
    probability : float
        Of the interval, which leaves equal tails.

    Returns
    -------
    pandas.DataFrame
        ``source``, ``target``, any ``level`` and ``value``, the probability of ``no_effect``, the
        ``mean`` and ``sd``, the interval from ``lower`` to ``upper``, and ``mean_if_any``: the mean
        over the graphs that have a path. ``attrs["scale"]`` says what the numbers are.
    """
    check_number("probability", probability, 0, 1)
    if not isinstance(effects, xr.Dataset | xr.DataArray) or not hasattr(effects, "no_effect"):
        raise ValueError("effects must be what effect or total_effects returned.")
    effect = effects if isinstance(effects, xr.DataArray) else effects["effect"]
    none = effects["no_effect"].broadcast_like(effect).reset_coords(drop=True)
    ends = {end: effects.attrs.get(end) for end in ("source", "target") if end not in effect.coords}
    effect = effect.assign_coords(ends)
    labels = [x for x in ("source", "target", "lag", "level", "value") if x in effect.coords]
    effect = effect.expand_dims([dim for dim in labels if dim not in effect.dims])
    effect, none = (x.transpose(*labels, ...) for x in xr.broadcast(effect, none))
    index = pd.MultiIndex.from_product([effect[dim].values for dim in labels], names=labels)
    draws, absent = (
        x.values.reshape(len(effect), len(index) // len(effect), -1) for x in (effect, none)
    )
    parts = [_summary(*part, probability) for part in zip(draws, absent, strict=True)]
    table = pd.concat(parts).set_axis(index).reset_index().query("source != target")
    table = table.sort_values("no_effect", kind="stable", ignore_index=True)
    table.attrs = dict(effects.attrs)
    return table if effects.attrs.get("converged", True) else table.assign(converged=False)


def _summary(draws: np.ndarray, absent: np.ndarray, probability: float) -> pd.DataFrame:
    """Of `[effect, draw]`."""
    lower, upper = np.quantile(draws, [(1 - probability) / 2, (1 + probability) / 2], axis=1)
    paths = (absent == 0).sum(axis=1)
    return pd.DataFrame(
        {
            "no_effect": absent.mean(axis=1),
            "mean": draws.mean(axis=1),
            "sd": draws.std(axis=1),
            "lower": lower,
            "upper": upper,
            "mean_if_any": draws.sum(axis=1, where=absent == 0) / np.where(paths, paths, np.nan),
        }
    )
