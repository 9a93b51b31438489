"""A plot of what `effect` drew."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayesnet._utils.validation import check_number
from bayesnet.diagnostics.plots.style import SHADES, finish, new_axes


def plot_effect(
    effects: xr.DataArray, probability: float = 0.95, *, ax: Axes | None = None
) -> Axes:
    """Draw a dose-response curve, or a course over time, with its band; or one effect's draws.

    Parameters
    ----------
    effects : result of `effect`
        If it has a dimension ``level``, each level gets its own curve or histogram.
    probability : float
        Of the band, which leaves equal tails at each value.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_number("probability", probability, 0, 1)
    if not isinstance(effects, xr.DataArray) or "measure" not in effects.attrs:
        raise ValueError("effects must be what bayesnet.effect returned.")
    along = [dim for dim in ("value", "lag") if dim in effects.dims]
    if len(along) > 1:
        raise ValueError("Choose one value or one lag first, with effects.sel().")
    ax, attrs = ax or new_axes(6, 4), effects.attrs
    curves = list(effects.transpose("level", ...)) if "level" in effects.dims else [effects]
    for number, curve in enumerate(curves):
        colour = SHADES(0.8) if len(curves) == 1 else f"C{number}"
        if along:
            _band(ax, curve, along[0], probability, colour)
        else:
            draws = curve.values[np.isfinite(curve.values)]
            ax.hist(
                draws,
                50,
                color=colour,
                alpha=0.7,
                weights=np.full(len(draws), 1 / max(len(draws), 1)),
            )
    if len(curves) > 1:
        names = [_plain(level) for level in effects["level"].values]
        ax.legend(ax.lines if along else [bars[0] for bars in ax.containers], names)
    what = _plain(attrs["scale"].split(", at ")[0].removesuffix(" at each value"))
    across = {"value": _plain(attrs["source"]), "lag": "steps later"}
    ax.set(xlabel=across[along[0]] if along else what, ylabel=what if along else "share of draws")
    none = float(effects["no_effect"].mean(("chain", "draw")).min())
    title = _plain(f"{attrs['source']} on {attrs['target']}")
    unknown = float(effects.isnull().mean())
    shares = f"none: {none:.0%}" + (f", not identified: {unknown:.0%}" if unknown else "")
    return finish(ax, f"Effect of {title} ({shares})", bool(attrs["converged"]))


def _band(ax: Axes, curve: xr.DataArray, dim: str, probability: float, colour: object) -> None:
    if is_number := curve[dim].dtype.kind in "iuf":
        curve = curve.sortby(dim)
    draws = curve.transpose(dim, ...).values.reshape(curve.sizes[dim], -1)
    low, high = np.nanquantile(draws, [(1 - probability) / 2, (1 + probability) / 2], axis=1)
    if is_number:
        ax.plot(curve[dim].values, np.nanmean(draws, axis=1), color=colour)
        ax.fill_between(curve[dim].values, low, high, color=colour, alpha=0.25, linewidth=0)
    else:
        places = np.arange(len(draws))
        ax.plot(places, np.nanmean(draws, axis=1), "o", color=colour)
        ax.vlines(places, low, high, colors=[colour])  # type: ignore[list-item]
        ax.set_xticks(places, [_plain(value) for value in curve[dim].values])


def _plain(text: object) -> str:
    """Matplotlib takes what lies between two dollar signs for a formula."""
    return str(text).replace("$", r"\$")
