"""A graph to be drawn: places, colours, widths and key. SVG and matplotlib both paint it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.graphs.drawing.labels import distinct_labels, fold
from bayesnet.graphs.drawing.positions import node_positions
from bayesnet.graphs.marks import ARROW, CIRCLE, TAIL, Marks

LABELLED_UP_TO = 40  # edges
_LIKELY = 0.5
_MOST_UNMEASURED = 0.1  # the share of likely edges that may lack a strength
_INK, _CONFOUNDED = "#333333", "#c2541b"
# Red, green and blue at the palest and the darkest, by sign. Colour-blind readers tell them apart.
_SHADES = {
    1: ((205, 224, 242), (8, 69, 148)),
    -1: ((253, 218, 195), (196, 60, 8)),
    0: ((220, 220, 220), (60, 60, 60)),
}
_THINNEST, _THICKEST, _PLAIN = 0.9, 5.5, 1.6  # pixels


class Link(NamedTuple):
    """An edge, with whatever is known of it."""

    source: int
    target: int
    marks: tuple[int, int] = (TAIL, TAIL)  # at the source and at the target
    chance: float | None = None  # of the adjacency
    strength: float | None = None  # at least 0, on any scale
    sign: int = 0
    stated: bool = False  # its arrowheads rest on knowledge, not on the data
    mark_chances: tuple[float, float] = (1.0, 1.0)  # of each mark, given the adjacency


class Stroke(NamedTuple):
    """How an edge looks."""

    colour: str = _INK
    width: float = _PLAIN  # pixels
    dashed: bool = False
    marks: tuple[int, int] = (TAIL, TAIL)
    hollow: bool = False  # of its arrowheads
    mark_opacities: tuple[float, ...] = (1.0, 1.0)
    label: str = ""


class Picture(NamedTuple):
    """All that a painter needs. Edges are painted in order, so the weightiest come last."""

    labels: list[str]  # which may have several lines
    places: Floats  # (node, 2), in the unit square
    links: list[Link]
    strokes: list[Stroke]
    key: dict[str, Stroke]

    @property
    def pairs(self) -> Ints:
        return np.array([link[:2] for link in self.links], np.int64).reshape(-1, 2)


def compose(names: Sequence[str], links: Sequence[Link], layout_from: float = 0) -> Picture:
    """Lay out and style a graph. Edges less likely than `layout_from` do not move the nodes."""
    strongest = _strongest([link for link in links if _chance(link) >= layout_from])
    links = sorted(links, key=lambda link: _weight(link, strongest))
    pulling = [link for link in links if _chance(link) >= layout_from]
    weights = [_weight(link, strongest) for link in pulling] if strongest else None
    return Picture(
        [fold(label) for label in distinct_labels(names)],
        node_positions(len(names), [link[:2] for link in pulling], weights),
        links,
        [_stroke(link, strongest) for link in links],
        _key(links, strongest),
    )


def plain_links(marks: Marks) -> list[Link]:
    """The edges of a single graph."""
    return [Link(a, b, (marks[b, a], marks[a, b])) for a, b in np.argwhere(np.triu(marks))]


def _strongest(links: Sequence[Link]) -> float:
    """The strength that gets the full width, or 0 to draw by probability alone."""
    unmeasured = [link.strength is None for link in links if _chance(link) > _LIKELY]
    if sum(unmeasured) > _MOST_UNMEASURED * len(unmeasured):  # they would pass for weak edges
        return 0.0
    # The few strongest edges all get the full width, or one of them could make the rest look weak.
    return float(np.quantile([link.strength or 0 for link in links] or [0], 0.96, method="higher"))


def _chance(link: Link) -> float:
    return 1.0 if link.chance is None else link.chance


def _weight(link: Link, strongest: float) -> float:
    """From 0 to 1: how much an edge should stand out."""
    return _chance(link) * (min((link.strength or 0) / strongest, 1) if strongest else 1)


def _stroke(link: Link, strongest: float) -> Stroke:
    if link.chance is None:
        return Stroke(_CONFOUNDED if link.marks == (ARROW, ARROW) else _INK, marks=link.marks)
    weight = _weight(link, strongest)
    if strongest:
        share = _weight(link._replace(chance=1), strongest)
        width, shade = _THINNEST + (_THICKEST - _THINNEST) * share**2, weight
    else:
        width, shade = 1 + 1.8 * weight**2, weight
    pale, dark = np.array(_SHADES[link.sign if strongest else 1])
    return Stroke(
        "#" + bytes(np.rint(pale + shade * (dark - pale)).astype(np.uint8)).hex(),
        width,
        link.chance <= _LIKELY,
        link.marks,
        link.stated,
        tuple(chance**2 for chance in link.mark_chances),
        f"{link.chance:.2f}",
    )


def _key(links: Sequence[Link], strongest: float) -> dict[str, Stroke]:
    """A sample of each look that the picture uses."""
    if all(link.chance is None for link in links):
        return {}
    sure = Link(0, 1, chance=1.0, strength=0.6 * strongest)
    if strongest:
        samples = {
            f"strength {share * strongest:.2g}{' or more' * (share == 1)}": sure._replace(
                strength=share * strongest
            )
            for share in (1, 0.5, 0.15)
        }
        for sign, name in ((1, "positive"), (-1, "negative"), (0, "no single sign")):
            if any(link.sign == sign for link in links):
                samples[name] = sure._replace(sign=sign)
    else:
        samples = {f"probability {x}": sure._replace(chance=x) for x in (1.0, 0.7)}
    arrow = sure._replace(marks=(TAIL, ARROW))
    used = {
        f"probability {_LIKELY} or less": (
            sure._replace(chance=_LIKELY),
            any(_chance(link) <= _LIKELY for link in links),
        ),
        "directed by the data": (arrow, any(ARROW in x.marks and not x.stated for x in links)),
        "directed by knowledge": (arrow._replace(stated=True), any(x.stated for x in links)),
        "an open end": (sure._replace(marks=(TAIL, CIRCLE)), any(CIRCLE in x.marks for x in links)),
        "a mark of probability 0.6": (
            arrow._replace(mark_chances=(1, 0.6)),
            any(min(link.mark_chances) < 1 for link in links),
        ),
    }
    samples |= {name: sample for name, (sample, needed) in used.items() if needed}
    return {name: _stroke(link, strongest)._replace(label="") for name, link in samples.items()}
