"""What all the plots have in common."""

import matplotlib as mpl
from matplotlib.axes import Axes

SHADES = mpl.colormaps["Blues"]
UNCONVERGED = " (NOT CONVERGED)"


def new_axes(width: float, height: float) -> Axes:
    """Axes in a new figure of this size in inches."""
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def finish(ax: Axes, title: str, converged: bool) -> Axes:
    """Give the plot its title, which carries the mark of a run that has not converged."""
    if converged:
        ax.set_title(title)
    else:
        ax.set_title(title + UNCONVERGED, color="firebrick")
    return ax
