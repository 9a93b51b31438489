"""Painting a graph as SVG, which needs no script or style sheet."""

from collections.abc import Sequence
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from markupsafe import Markup

from bayesnet._utils.templates import render
from bayesnet.graphs.drawing.picture import Picture, Stroke, compose, plain_links
from bayesnet.graphs.drawing.positions import label_positions
from bayesnet.graphs.marks import ARROW, CIRCLE, Marks

# Lengths are in pixels. Points are complex numbers.
_FONT, _LINE, _RING = 14, 16, 4
_MARGIN, _SAMPLE = 26, 34
_MOST_NODES, _MOST_EDGES = 80, 240  # in a notebook, which shows a larger graph as text


def notebook_svg(names: Sequence[str], marks: Marks) -> str | None:
    """A picture of a graph with its marks, if it is small enough to be read."""
    if not 0 < len(names) <= _MOST_NODES or np.count_nonzero(marks) > 2 * _MOST_EDGES:
        return None
    return str(svg_graph(compose(names, plain_links(marks))))


def svg_graph(picture: Picture, shown_from: float = 0) -> Markup:
    """The nodes and edges. An edge less likely than `shown_from` is there but not displayed."""
    halves = np.array([_half_size(label) for label in picture.labels])
    typical = np.percentile([halves.real, halves.imag], 90, axis=1)
    inner = np.sqrt(len(halves)) * (np.array([115, 85]) + np.array([1.3, 2]) * typical)
    corner = np.array([halves.real.max(), halves.imag.max()]) + _MARGIN
    centres, spots = (
        (corner + inner * np.abs([0, 1] - points)) @ np.array([1, 1j])
        for points in (picture.places, label_positions(picture.places, picture.pairs))
    )
    edges = [
        _edge(stroke, *_outlines(centres[pair].tolist(), halves[pair].tolist()))
        | {"link": link, "spot": spot}
        for link, stroke, pair, spot in zip(
            picture.links, picture.strokes, picture.pairs, spots.tolist(), strict=True
        )
    ]
    return render(
        __file__,
        "graph.svg",
        size=np.ceil(inner + 2 * corner).astype(int).tolist(),
        edges=edges,
        nodes=zip(picture.labels, centres.tolist(), halves.tolist(), strict=True),
        shown_from=shown_from,
        font=_FONT,
        line_height=_LINE,
    )


def svg_key(picture: Picture) -> Markup:
    """A small picture for each entry of the key, so that a page can wrap them."""
    entries = [
        (text, round(_SAMPLE + 1.9 * _half_size(text).real), _edge(stroke, 2 + 0j, _SAMPLE + 0j))
        for text, stroke in picture.key.items()
    ]
    return render(__file__, "key.svg", entries=entries, indent=_SAMPLE + 6)


def _half_size(label: str) -> complex:
    """From the centre of a node's box to its corner. The reader's font is not known."""
    lines = label.split("\n")
    ems = max(sum(map(_letter_width, line)) for line in lines)
    return complex(max(_FONT * ems / 2 + 8, 14), _LINE * len(lines) / 2 + 5)


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF" or letter in "mMW@%…":
        return 1.0
    return 0.3 if letter in "fijlrtI .,'" else 0.72 if letter.isupper() else 0.57


def _outlines(centres: list[complex], halves: list[complex]) -> tuple[complex, complex]:
    """Where the line between two nodes leaves each one's box."""
    step = centres[1] - centres[0] + 1e-9 * (1 + 1j)
    shares = [1 / max(abs(step.real) / half.real, abs(step.imag) / half.imag) for half in halves]
    scale = min(1, 0.99 / sum(shares))  # boxes that overlap must not turn the edge round
    return centres[0] + scale * shares[0] * step, centres[1] - scale * shares[1] * step


def _edge(stroke: Stroke, start: complex, end: complex) -> dict[str, Any]:
    """The line, which stops short of each mark, and each mark with its place and angle."""
    along, head = (end - start) / abs(end - start), 9 + 1.4 * stroke.width
    tips = ((start, along), (end, -along))
    stops, marks = [], []
    for mark, opacity, (tip, away) in zip(stroke.marks, stroke.mark_opacities, tips, strict=True):
        gap = {ARROW: head, CIRCLE: 2 * _RING + 1}.get(mark, 0)
        stops += [(tip + gap * away).real, (tip + gap * away).imag]
        place = f"translate({tip.real:.1f} {tip.imag:.1f}) rotate({np.angle(away, deg=True):.1f})"
        marks.append({"arrow": mark == ARROW, "gap": gap, "place": place, "opacity": opacity})
    line = "M{:.1f} {:.1f} {:.1f} {:.1f}".format(*stops)
    return {"stroke": stroke, "line": line, "marks": marks}
