"""What the plots share with the report, which is drawn without matplotlib."""

from typing import Any

import numpy as np

LABELLED_UP_TO = 40  # edges
# From pale to dark blue as the probability rises: red, green and blue at each stop.
_STOPS = (0, 0.3, 0.7, 1)
_CHANNELS = ((183, 107, 33, 8), (212, 174, 113, 61), (234, 214, 181, 127))


def line_style(chance: float) -> dict[str, Any]:
    """How an adjacency of this probability is drawn."""
    return {
        "color": "#" + bytes(round(np.interp(chance, _STOPS, x)) for x in _CHANNELS).hex(),
        "linewidth": 0.6 + 1.6 * chance**2,
        "linestyle": "-" if chance > 0.5 else (0, (4, 3)),
    }


def marked_title(title: str, converged: bool) -> tuple[str, str | None]:
    """A title with the mark of a run that has not converged, and then its colour too."""
    return (title, None) if converged else (f"{title} (NOT CONVERGED)", "firebrick")
