"""The edges of a posterior, as the plots and the report draw them."""

import math
from typing import Any

from bayesnet._utils.lag_names import lag_name
from bayesnet.graphs.drawing.picture import Link
from bayesnet.graphs.marks import ARROW, TAIL
from bayesnet.graphs.mixed_graph import SYMBOLS
from bayesnet.posterior.draws import Sample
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
            numbers[lag_name(row.source, getattr(row, "lag", 0))],
            numbers[row.target],
            (TAIL, TAIL if row.directed_by == OPEN else ARROW),
            row.adjacency,
            _number(row, "strength") or None,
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


def among(
    sample: Sample, variables: list[int], links: list[Link], threshold: float
) -> tuple[list[str], list[Link]]:
    """Some variables, their lagged copies that have a likely edge, and the links among these."""
    size, chosen = len(sample.variables), set(variables)
    likely = (x for x in links if x.target in chosen and (x.chance or 0) >= threshold)
    copies = {x.source for x in likely if x.source >= size and x.source % size in chosen}
    places = {node: place for place, node in enumerate([*variables, *sorted(copies)])}
    return [sample.names[node] for node in places], [
        link._replace(source=places[link.source], target=places[link.target])
        for link in links
        if link.source in places and link.target in places
    ]


def _number(row: Any, column: str) -> float:
    """A cell of a column that only some results have, or 0."""
    value = float(getattr(row, column, 0))
    return value if math.isfinite(value) else 0.0
