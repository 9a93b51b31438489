"""The edges of a posterior, as the plots and the report draw them."""

import math
from typing import Any

from bayesnet.graphs.drawing.picture import Link
from bayesnet.graphs.marks import ARROW, TAIL
from bayesnet.graphs.mixed_graph import SYMBOLS
from bayesnet.posterior.features.api import edge_table
from bayesnet.posterior.features.confounding import pag_table
from bayesnet.posterior.features.directions import DIRECTION, KNOWLEDGE, OPEN
from bayesnet.posterior.features.pags import PAG_EDGES
from bayesnet.posterior.schema import Result, names_of, settings_of


def posterior_links(idata: Result, threshold: float, direction: float = DIRECTION) -> list[Link]:
    """An edge for each row of `edge_table`."""
    if settings_of(idata).get("graph") == "mag":
        return _pag_links(idata, threshold)
    numbers = {name: number for number, name in enumerate(names_of(idata))}
    return [
        Link(
            numbers[row.source],
            numbers[row.target],
            (TAIL, TAIL if row.directed_by == OPEN else ARROW),
            row.adjacency,
            _number(row, "strength"),
            int(_number(row, "sign")),
            row.directed_by == KNOWLEDGE,
        )
        for row in edge_table(idata, threshold, direction=direction).itertuples()
    ]


def _pag_links(idata: Result, threshold: float) -> list[Link]:
    """Each pair's likeliest edge in a PAG, with the probability of each of its marks."""
    numbers, links = {name: number for number, name in enumerate(names_of(idata))}, []
    for row in pag_table(idata, threshold).to_dict("records"):
        marks = SYMBOLS[row["marks"]]
        near, far = (
            sum(row[edge] for edge in PAG_EDGES if SYMBOLS[edge][end] == mark) / row["adjacency"]
            for end, mark in enumerate(marks)
        )
        ends, chances = (
            (numbers[row["source"]], numbers[row["target"]]),
            (min(near, 1), min(far, 1)),
        )
        links.append(Link(*ends, marks, row["adjacency"], mark_chances=chances))
    return links


def _number(row: Any, column: str) -> float:
    """A cell of a column that only some results have, or 0."""
    value = float(getattr(row, column, 0))
    return value if math.isfinite(value) else 0.0
