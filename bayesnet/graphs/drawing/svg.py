"""Drawing a graph as SVG, which needs no script or style sheet."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.graphs.drawing.labels import fold, short
from bayesnet.graphs.drawing.positions import label_positions, node_positions
from bayesnet.graphs.marks import ARROW, CIRCLE, Marks

# Lengths are in pixels. Points are complex numbers.
_FONT, _LINE = 14, 16
_HEAD, _RING = 11, 4
_MARGIN = 26
_MOST_NODES, _MOST_EDGES = 80, 240  # in a notebook, which shows a larger graph as text


class Link(NamedTuple):
    """An edge and its looks."""

    source: int
    target: int
    marks: tuple[int, int]  # at the source and at the target
    colour: str = "#333"
    width: float = 1.6
    dashed: bool = False
    hollow: bool = False  # of its arrowheads
    label: str = ""
    attributes: str = ""  # markup, put into the edge's <g> as it is


def notebook_svg(names: Sequence[str], marks: Marks) -> str | None:
    """A picture of a graph with its marks, if it is small enough to be read."""
    pairs = np.argwhere(np.triu(marks))
    if not 0 < len(names) <= _MOST_NODES or len(pairs) > _MOST_EDGES:
        return None
    links = [Link(a, b, (marks[b, a], marks[a, b])) for a, b in pairs]
    labels = [fold(short(name)) for name in names]
    return svg_graph(labels, node_positions(len(names), pairs), links)


def svg_graph(labels: Sequence[str], places: Floats, links: Sequence[Link]) -> str:
    """Draw nodes at `places` in the unit square. A label may have several lines."""
    halves = np.array([_half_size(label) for label in labels])
    across = np.sqrt(len(labels))
    inner = across * np.array([115 + 1.3 * np.percentile(halves.real, 90), 115])
    corner = np.array([halves.real.max(), halves.imag.max()]) + _MARGIN
    width, height = np.ceil(inner + 2 * corner).astype(int)
    pairs = np.array([link[:2] for link in links], np.int64).reshape(-1, 2)
    centres, spots = (
        (corner + inner * np.abs([0, 1] - points)) @ np.array([1, 1j])
        for points in (places, label_positions(places, pairs))
    )
    edges = [_edge(link, centres, halves, spot) for link, spot in zip(links, spots, strict=True)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" font-family="Helvetica, Arial, sans-serif" font-size="{_FONT}" '
        'text-anchor="middle" role="img" aria-label="The graph" style="background: white">'
        # An outline in white keeps the labels of edges clear of their lines.
        '<g font-size="11" fill="#333" stroke="white" stroke-width="7" paint-order="stroke" '
        'stroke-linejoin="round">'
        f"{''.join(edges)}</g><g>{''.join(map(_node, labels, centres, halves))}</g></svg>"
    )


def _half_size(label: str) -> complex:
    """From the centre of a node's box to its corner. The reader's font is not known."""
    lines = label.split("\n")
    ems = max(sum(map(_letter_width, line)) for line in lines)
    return complex(max(_FONT * ems / 2 + 8, 14), _LINE * len(lines) / 2 + 5)


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF" or letter in "mMW@%…":
        return 1.0
    return 0.3 if letter in "fijlrtI .,'" else 0.72 if letter.isupper() else 0.57


def _node(label: str, centre: complex, half: complex) -> str:
    lines, corner = label.split("\n"), centre - half
    top = centre.imag + 0.35 * _FONT - _LINE * (len(lines) - 1) / 2
    texts = (
        f'<text x="{centre.real:.0f}" y="{top + _LINE * row:.0f}">{escape(line)}</text>'
        for row, line in enumerate(lines)
    )
    return (
        f'<g class="node"><rect x="{corner.real:.0f}" y="{corner.imag:.0f}" rx="6" '
        f'width="{2 * half.real:.0f}" height="{2 * half.imag:.0f}" fill="#fdf6e3" '
        f'stroke="#595959"/>{"".join(texts)}</g>'
    )


def _edge(link: Link, centres: np.ndarray, halves: np.ndarray, spot: complex) -> str:
    along = centres[link.target] - centres[link.source] + 1e-9 * (1 + 1j)
    along /= abs(along)
    stops, parts = [], []
    for node, mark, away in zip(link[:2], link.marks, (along, -along), strict=True):
        reach = 1 / max(abs(away.real) / halves[node].real, abs(away.imag) / halves[node].imag)
        stop, shape = _mark(mark, centres[node] + reach * away, away, link)
        stops.append(stop)
        parts.append(shape)
    if link.label:
        parts.append(
            f'<text x="{spot.real:.0f}" y="{spot.imag + 4:.0f}">{escape(link.label)}</text>'
        )
    dashes = ' stroke-dasharray="6 4"' * link.dashed
    return (
        f'<g class="edge" {link.attributes}><path d="M{_path(*stops)}" stroke="{link.colour}" '
        f'stroke-width="{link.width:.1f}"{dashes}/>{"".join(parts)}</g>'
    )


def _mark(mark: int, tip: complex, away: complex, link: Link) -> tuple[complex, str]:
    """Where the line stops short of a node's outline at `tip`, and what fills the gap."""
    if mark == ARROW:
        corners = tip + away * np.array([1, _HEAD + 2 + 5j, _HEAD + 2 - 5j])
        fill = "white" if link.hollow else link.colour
        paint = f'fill="{fill}" stroke="{link.colour}" stroke-width="1.2"'
        return tip + _HEAD * away, f'<path d="M{_path(*corners)}z" {paint}/>'
    if mark == CIRCLE:
        centre = tip + (_RING + 1) * away
        return centre, (
            f'<circle cx="{centre.real:.0f}" cy="{centre.imag:.0f}" r="{_RING}" fill="white" '
            f'stroke="{link.colour}" stroke-width="1.5"/>'
        )
    return tip, ""


def _path(*points: complex) -> str:
    return " ".join(f"{point.real:.1f} {point.imag:.1f}" for point in points)
