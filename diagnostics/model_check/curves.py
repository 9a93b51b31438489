"""The lines of a model check's plots. They are in ranks and scores, not in the data's units."""

import numpy as np

from bayesnet.diagnostics.model_check import departures as tests
from bayesnet.diagnostics.model_check.departures import Departure, Examination
from bayesnet.diagnostics.model_check.features import percentiles
from bayesnet.diagnostics.model_check.record import Curves
from bayesnet.graphs.drawing.labels import distinct_labels

_LINES = 6
_MOST_BINS, _BIN_ROWS = 12, 25
_POINTS = 60


def residual_curves(examination: Examination) -> Curves:
    """The mean or the spread of residuals along another variable, where they depart most."""
    fit, curves = examination.fit, {}
    names = distinct_labels(fit.dataset.names)
    drawn = (tests.CURVATURE, tests.SPREAD, tests.INDEPENDENCE, tests.ROWS)
    for check, node, others, *_ in _worst(examination, drawn):
        along = fit.values[others[0]] if others else np.arange(fit.values.shape[1], dtype=float)
        ranks, residuals = percentiles(along[fit.usable[node]]), examination.residuals[node]
        count = int(np.clip(len(ranks) // _BIN_ROWS, 2, _MOST_BINS))
        bins = np.unique((count * ranks).astype(int), return_inverse=True)[1]
        spread = check == tests.SPREAD
        heights = np.abs(residuals.drawn) * np.sqrt(np.pi / 2) - 1 if spread else residuals.expected
        label = f"{'spread' if spread else 'mean'} of {names[node]}, along "
        label += names[others[0]] if others else "the rows"
        curves[label] = np.array(
            [np.bincount(bins, x) / np.bincount(bins) for x in (ranks, heights)]
        )
    return {label: points.round(3).tolist() for label, points in curves.items()}


def generated_curves(examination: Examination) -> Curves:
    """Cumulative shares of real against generated values, for the columns that differ most."""
    names, curves = distinct_labels(examination.fit.dataset.names), {}
    for departure in _worst(examination, (tests.DISTRIBUTION,)):
        shares = examination.shares(departure.node)
        # The points on both sides of each step of the grid keep the jump at a tie.
        after = shares[0].searchsorted(np.linspace(0, 1, _POINTS)).clip(1, shares.shape[1] - 1)
        curves[names[departure.node]] = shares[:, np.union1d(after - 1, after)].round(3).tolist()
    return curves


def _worst(examination: Examination, checks: tuple[str, ...]) -> list[Departure]:
    chosen = [departure for departure in examination.departures if departure.check in checks]
    return sorted(chosen, key=lambda departure: (departure.p_value, -departure.size))[:_LINES]
