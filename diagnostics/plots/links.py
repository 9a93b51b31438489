"""The edges of a posterior, as the plots and the report draw them."""

import math
from typing import Any

from bayesnet.graphs.drawing.picture import Link
from bayesnet.graphs.marks import ARROW, TAIL
from bayesnet.posterior.features.api import edge_table
from bayesnet.posterior.features.directions import DIRECTION, KNOWLEDGE, OPEN
from bayesnet.posterior.schema import Result, names_of


def posterior_links(idata: Result, threshold: float, direction: float = DIRECTION) -> list[Link]:
    """An edge for each row of `edge_table`."""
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


def _number(row: Any, column: str) -> float:
    """A cell of a column that only some results have, or 0."""
    value = float(getattr(row, column, 0))
    return value if math.isfinite(value) else 0.0
