"""The report's charts of the chains, as SVG. Matplotlib takes longer than a small run does."""

import math
from collections.abc import Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesnet._utils.arrays import Floats
from bayesnet.diagnostics.plots.looks import marked_title
from bayesnet.diagnostics.plots.traces import AGREEMENT_TEXTS, NEAR, TRACE_TEXTS, Agreement, Trace

# Matplotlib's, so that a chain has the same colour in the plots.
_COLOURS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"),
)
_BAND = "#ededed"
# Lengths are in pixels.
_TOP, _BOTTOM, _LEGEND, _LINE, _DIGIT = 32, 50, 110, 18, 8

Range = tuple[float, float]


def trace_chart(traces: Sequence[Trace], converged: bool) -> str:
    """The same picture as `plot_trace`."""
    scores = np.array([trace.scores for trace in traces])
    low, high = scores.min(), scores.max()
    margin = 0.05 * (high - low) if high - low > 1e-6 else 0.5
    margin = max(margin, 1e-12 * abs(high))
    chart = _Chart(680, 225, (0, max(scores.shape[1] - 1, 1)), (low - margin, high + margin))
    faint, bold = [], []
    for trace, colour in zip(traces, cycle(_COLOURS)):
        draws = chart.curve(np.arange(len(trace.scores)), trace.scores)
        faint.append(_stroke(draws, colour, 0.7, opacity=0.25))
        bold.append(_stroke(chart.curve(trace.centres, trace.means), colour, 2))
    keys = list(zip((trace.name for trace in traces), cycle(_COLOURS)))
    return chart.svg([*faint, *bold], keys, TRACE_TEXTS, converged, least_step=1)


def agreement_chart(found: Agreement, converged: bool) -> str:
    """The same picture as `plot_chains`."""
    chart = _Chart(350, 350, (-0.03, 1.03), (-0.03, 1.03))
    band = chart.points([0, 1, 1, 0], [-NEAR, 1 - NEAR, 1 + NEAR, NEAR])
    marks = [
        f'<path d="M{" ".join(band)}z" fill="{_BAND}"/>',
        _stroke("M" + " ".join(chart.points([0, 1], [0, 1])), "#999", 1),
    ]
    for x, y, colour in zip(found.others, found.own, cycle(_COLOURS)):
        dots = "".join(f"M{point}h0" for point in dict.fromkeys(chart.points(x, y)))
        marks.append(_stroke(dots, colour, 5.5, opacity=0.7))
    for text, x, y in found.named:
        across, down = chart.pixels(x, y)
        offset, anchor = (7, "start") if x < 0.5 else (-7, "end")
        marks.append(_text(text, across + offset, down + 3, anchor, 'font-size="10"'))
    keys = [(f"within {NEAR}", _BAND), *zip(found.chains, cycle(_COLOURS))]
    return chart.svg(marks, keys, AGREEMENT_TEXTS, converged)


class _Chart:
    """Two axes around an area whose top left corner is the origin."""

    def __init__(self, width: int, height: int, across: Range, up: Range) -> None:
        self.width, self.height, self.across, self.up = width, height, across, up

    def pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        (left, right), (low, high) = self.across, self.up
        return (
            np.subtract(x, left) * (self.width / (right - left)),
            np.subtract(high, y) * (self.height / (high - low)),
        )

    def points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        across, down = (values.tolist() for values in self.pixels(x, y))
        return [f"{a:.1f} {b:.1f}" for a, b in zip(across, down, strict=True)]

    def curve(self, x: np.ndarray, y: Floats) -> str:
        """A path. Of many points to a pixel, it needs only the lowest and the highest."""
        if len(x) > 2 * self.width:
            starts = np.arange(self.width) * len(x) // self.width
            x = x[starts].repeat(2)
            y = np.ravel([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)], "F")
        return "M" + " ".join(self.points(x, y))

    def svg(
        self,
        marks: list[str],
        keys: list[tuple[str, str]],
        texts: tuple[str, str, str],
        converged: bool,
        least_step: float = 0,
    ) -> str:
        """The whole picture, with a legend of names and colours."""
        (title, ink), width, height = marked_title(texts[0], converged), self.width, self.height
        xs, ys = _ticks(*self.across, least_step), _ticks(*self.up, 0)
        left = 38 + _DIGIT * max(map(len, ys))
        across, down = self.pixels(list(xs.values()), list(ys.values()))
        ticks = [f"M{x:.1f} {height}v5" for x in across] + [f"M0 {y:.1f}h-5" for y in down]
        parts = [
            f'<svg width="{width}" height="{height}">{"".join(marks)}</svg>',  # which clips them
            f'<path d="M0 0V{height}H{width}{"".join(ticks)}" fill="none" stroke="black"/>',
            *(_text(text, x, height + 20) for text, x in zip(xs, across, strict=True)),
            *(_text(text, -9, y + 4, "end") for text, y in zip(ys, down, strict=True)),
            _text(title, width / 2, -10, style=f'font-size="16" fill="{ink or "black"}"'),
            _text(texts[1], width / 2, height + 41),
            _text(texts[2], -height / 2, 18 - left, style='transform="rotate(-90)"'),
        ]
        rows = height // _LINE
        for place, (name, colour) in enumerate(keys):
            x, y = width + 16 + _LEGEND * (place // rows), 10 + _LINE * (place % rows)
            parts += [_stroke(f"M{x} {y}h12", colour, 6), _text(name, x + 22, y + 4, "start")]
        whole = left + width + _LEGEND * math.ceil(len(keys) / rows), _TOP + height + _BOTTOM
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{whole[0]}" height="{whole[1]}" '
            f'viewBox="{-left} {-_TOP} {whole[0]} {whole[1]}" style="background: white" '
            f'font-family="Helvetica, Arial, sans-serif" font-size="13">{"".join(parts)}</svg>'
        )


def _ticks(low: float, high: float, least_step: float) -> dict[str, float]:
    """Up to eight round numbers, by their labels."""
    rough = max((high - low) / 7, least_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    digits = max(0, -math.floor(math.log10(step) + 1e-9))
    values = (step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1))
    return {f"{value:.{digits}f}".replace("-", "\N{MINUS SIGN}"): value for value in values}


def _stroke(path: str, colour: str, width: float, opacity: float = 1) -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
        f'stroke-opacity="{opacity}" stroke-linecap="round" stroke-linejoin="round"/>'
    )


def _text(text: str, x: float, y: float, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {style}>{escape(text)}</text>'
