"""Finding the trends and seasons in series. Each is then allowed for in every variable."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.name_lists import listing, quoted
from bayesnet.data.dataset import Dataset
from bayesnet.data.rows.features import features_of, standardized
from bayesnet.data.rows.layout import Layout
from bayesnet.data.rows.projection import Projection

# Terms must add to this many of a series' own earlier steps, or any slow series would have them.
_OWN_LAGS = 4
_MOST_DEGREE, _MOST_CYCLES, _TIMES_PER_TERM = 8, 24, 8
_FEWEST_REPEATS = 2.5  # slower cycles are trends
_FALSE_TERMS = 0.002
_OVERSAMPLING, _MOST_GRID = 4, 2**21
_MOST_TRIED = 4  # peaks, in each round


class Trends(NamedTuple):
    """Functions of time as [term, row], and which of the columns were found to follow them."""

    terms: Floats
    columns: Flags
    described: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()


def trend_terms(dataset: Dataset, layout: Layout) -> Trends:
    """A polynomial and sine waves, as far as any column asks for them beyond its own past."""
    options, clock = layout.options, layout.clock
    nothing = Trends(np.empty((0, len(clock))), np.zeros(len(dataset.names), np.bool_))
    if (options.time is None and not options.lags) or options.time in options.groups:
        return nothing
    features, owners = features_of(dataset)
    if not (search := _Search(features, layout)).room:
        return nothing
    while search.add_cycle() or search.raise_degree():
        pass
    if not search.found.any():
        return nothing
    columns = np.bincount(owners, search.found) > 0
    periods = [float(f"{1 / frequency:.4g}") for frequency in search.frequencies]
    parts = [f"a trend of degree {search.degree}"] * bool(search.degree)
    parts += [f"cycles of {listing(f'{x:g}' for x in periods)} steps"] * bool(periods)
    note = (
        f"Found {' and '.join(parts)} in {quoted(dataset.names_where(columns))}. What follows "
        "the clock makes no edges."
    )
    return Trends(search.terms(), columns, {"degree": search.degree, "periods": periods}, (note,))


class _Search:
    """Adds terms one at a time. Its arrays hold the rows that have enough steps before them."""

    def __init__(self, features: Floats, layout: Layout) -> None:
        self.degree, self.frequencies = 0, list[float]()
        self.found = np.zeros(len(features), np.bool_)
        self._clock = layout.clock
        times = len(np.unique(np.rint(layout.clock)))
        # Many short series show the course of their mean with few steps.
        length = len(layout.clock) // len(np.unique(layout.series))
        earlier = layout.earlier(min(_OWN_LAGS, length // _TIMES_PER_TERM))
        earlier = earlier if (earlier[-1] >= 0).mean() > 0.5 else earlier[:1]
        self._rows = (earlier >= 0).all(axis=0)
        self._groups = Projection.of(layout.groups[:, self._rows])
        self._freedom = int(self._rows.sum()) - self._groups.parameters - len(earlier)
        self.room = int(max(min(self._freedom // _TIMES_PER_TERM, times - 1), 0))
        self._bound = math.log(len(features) / _FALSE_TERMS)
        if self.room:
            features = standardized(features)
            steps = [self._groups.residuals(features[:, back[self._rows]]) for back in earlier]
            self._steps = np.stack(steps, axis=1)  # [feature, lag, row]

    def terms(self, degree: int | None = None, more: tuple[float, ...] = ()) -> Floats:
        """The terms so far, or with another degree or further frequencies."""
        scaled = 2 * self._clock / max(self._clock.max(), 1) - 1
        powers = np.polynomial.legendre.legvander(scaled, self.degree if degree is None else degree)
        angles = 2 * np.pi * np.outer([*self.frequencies, *more], self._clock)
        return np.vstack([powers.T[1:], np.cos(angles), np.sin(angles)])

    def raise_degree(self) -> bool:
        """Go to the degree that some column gains most from, if any gains enough."""
        before = self._errors(self.terms())
        most = min(_MOST_DEGREE, self.room - 2 * len(self.frequencies))
        margins = {
            degree: self._gains(before, self.terms(degree))
            - (self._bound + 1.5 * (degree - self.degree))
            for degree in range(self.degree + 1, most + 1)
        }
        if not margins or not (asks := np.max(list(margins.values()), axis=0) > 0).any():
            return False
        self.degree += 1 + int(np.argmax(list(margins.values()), axis=0)[asks].max())
        self.found |= asks
        return True

    def add_cycle(self) -> bool:
        """Add the best of the highest peaks of the spectra, if some column gains enough."""
        cycles, span = len(self.frequencies), self._clock.max()
        if cycles == _MOST_CYCLES or self.degree + 2 * cycles + 2 > self.room:
            return False
        if not 2 * _FEWEST_REPEATS < span < _MOST_GRID / _OVERSAMPLING:
            return False
        before = self._errors(self.terms())
        # A series' own past predicts much of a strong cycle, and so hides it.
        peaks = [x for left in (self._left(self.terms())[:, 0], before) for x in self._peaks(left)]
        gains = np.array([self._gains(before, self.terms(more=(peak,))) for peak in peaks])
        asks = gains > self._bound + math.log(span)
        if not asks.any():
            return False
        best = int(gains.max(axis=1).argmax())
        self.frequencies.append(peaks[best])
        self.found |= asks[best]
        return True

    def _left(self, terms: Floats) -> Floats:
        """The features and their own lags, without `terms`."""
        vectors, sizes, _ = np.linalg.svd(
            self._groups.residuals(terms[:, self._rows]).T, full_matrices=False
        )
        basis = vectors[:, sizes > 1e-6 * math.sqrt(len(vectors))]
        flat = self._steps.reshape(-1, len(basis))
        return (flat - flat @ basis @ basis.T).reshape(self._steps.shape)

    def _errors(self, terms: Floats) -> Floats:
        """What `terms` and each feature's own lags leave of it."""
        left = self._left(terms)
        now, past = left[:, :1], left[:, 1:]
        moments = past @ past.transpose(0, 2, 1) + 1e-9 * np.eye(past.shape[1])
        slopes = np.linalg.solve(moments, past @ now.transpose(0, 2, 1))
        return (now - slopes.transpose(0, 2, 1) @ past)[:, 0]

    def _gains(self, before: Floats, terms: Floats) -> Floats:
        """In nats, for each feature."""
        old, new = (np.square(x).mean(axis=1) + 1e-12 for x in (before, self._errors(terms)))
        return (self._freedom - len(terms)) / 2 * np.log(old / new)

    def _peaks(self, left: Floats) -> list[float]:
        """The frequencies of the features with the highest peaks, each sharpened on its own."""
        clock = self._clock[self._rows]
        places, length = np.rint(clock).astype(np.int64), _OVERSAMPLING * int(clock.max() + 1)
        length = fft.next_fast_len(length, real=True)
        lowest = math.ceil(_FEWEST_REPEATS * _OVERSAMPLING)
        heights, cycles = np.zeros((2, len(left)))
        for feature, values in enumerate(left := standardized(left)):
            power = np.abs(fft.rfft(np.bincount(places, values), length))[lowest:]
            # The flank of a trend is no peak.
            if len(power) and power.argmax() > 0:
                heights[feature], cycles[feature] = power.max(), lowest + power.argmax()
        best = [x for x in np.argsort(-heights, kind="stable")[:_MOST_TRIED] if heights[x]]
        return [_sharpened(left[x], clock, cycles[x] / length, 1 / length) for x in best]


def _sharpened(values: Floats, clock: Floats, frequency: float, width: float) -> float:
    """The nearby frequency whose wave fits best. An error would leave a beat in every column."""
    from scipy.optimize import minimize_scalar

    def misfit(shift: float) -> float:
        angles = 2 * np.pi * (frequency + shift * width) * clock
        waves = np.array([np.cos(angles), np.sin(angles), np.ones(len(clock))])
        products = waves @ values
        return -float(products @ np.linalg.lstsq(waves @ waves.T, products, 1e-9)[0])

    best = minimize_scalar(misfit, bounds=(-1, 1), method="bounded", options={"xatol": 1e-5})
    return float(min(frequency + best.x * width, 0.5))
