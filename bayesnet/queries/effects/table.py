"""Draws of effects, summarised."""

import warnings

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
        ``source``, ``target``, any ``lag``, ``level`` and ``value``, the probability of
        ``no_effect``, the ``mean`` and ``sd``, the interval from ``lower`` to ``upper``, and
        ``mean_if_any``: the mean over the graphs that have a path. For MAGs, ``unidentified`` is
        the share of the draws that these leave out. ``attrs["scale"]`` says what the numbers are.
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
    table = pd.concat(parts).set_axis(index).reset_index()
    if isinstance(effects, xr.Dataset):
        table = table.query("source != target")
        table = table.sort_values("no_effect", kind="stable", ignore_index=True)
    if effects.attrs.get("graph") != "mag":
        del table["unidentified"]
    table.attrs = dict(effects.attrs)
    return table if effects.attrs.get("converged", True) else table.assign(converged=False)


def _summary(draws: np.ndarray, absent: np.ndarray, probability: float) -> pd.DataFrame:
    """Of `[effect, draw]`. A draw in which the effect is not identified is NaN."""
    tails, unknown = [(1 - probability) / 2, (1 + probability) / 2], np.isnan(draws)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of means of nothing
        lower, upper = (np.nanquantile if unknown.any() else np.quantile)(draws, tails, axis=1)
        columns = {
            "no_effect": absent.mean(axis=1),
            "unidentified": unknown.mean(axis=1),
            "mean": draws.mean(axis=1, where=~unknown),
            "sd": draws.std(axis=1, where=~unknown),
            "lower": lower,
            "upper": upper,
            "mean_if_any": draws.mean(axis=1, where=~unknown & (absent == 0)),
        }
    return pd.DataFrame(columns)
