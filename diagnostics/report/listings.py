"""The tables of a report. The page's script only sorts, filters and shortens them."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet._utils.arrays import Floats, Ints

LIKELY, POSSIBLE = 0.5, 0.1
_MOST_POSSIBLE = 6  # in one blanket


def table(name: str, headings: Sequence[str], rows: Iterable[str]) -> str:
    """A table from the markup of its headings and of its rows' cells."""
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return (
        f'<div class="listing" id="{name}"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def cells(*texts: object) -> str:
    """Cells that hold plain text."""
    return "".join(f"<td>{escape(str(text))}</td>" for text in texts)


def edge_listing(edges: pd.DataFrame, checked: pd.DataFrame) -> str:
    """An edge table. `checked` is a verdict's, which says what edges are in doubt."""
    doubts = set(map(frozenset, checked.loc[checked["in_doubt"], ["source", "target"]].values))
    headings = ["Source", "Target", "Adjacent", "Source → target", "Source ← target"]
    headings.append("Directed by")
    doubts &= set(map(frozenset, edges[["source", "target"]].values))
    rows = []
    for row in edges.itertuples():
        markup = cells(row.source, row.target)
        for name in ("adjacency", "forward", "backward"):
            markup += _probability_cell(getattr(row, name), getattr(row, f"{name}_mcse"))
        markup += cells(row.directed_by)
        if doubts:
            doubted = frozenset((row.source, row.target)) in doubts
            markup += '<td class="doubt">in doubt</td>' if doubted else "<td></td>"
        rows.append(markup)
    return table("edge-table", headings + ["Mixing"] * bool(doubts), rows)


def blanket_listing(blankets: xr.DataArray) -> str:
    """For each variable, the likely and the possible members of its Markov blanket."""
    names = [escape(name) for name in blankets["source"].values]
    rows = []
    for name, chance, error in zip(names, blankets.values, blankets["mcse"].values, strict=True):
        members = np.flatnonzero(chance >= POSSIBLE)
        members = members[np.argsort(-chance[members], kind="stable")]
        likely, possible = np.split(members, [np.count_nonzero(chance > LIKELY)])
        rest = len(possible) - _MOST_POSSIBLE
        rows.append(
            f"<td>{name}</td><td>{_members(likely, names, chance, error)}</td>"
            f"<td>{_members(possible[:_MOST_POSSIBLE], names, chance, error)}"
            f"{f' <small>and {rest} more</small>' * (rest > 0)}</td>"
        )
    headings = ["Variable", f"Likely (above {LIKELY})", f"Possible ({POSSIBLE} to {LIKELY})"]
    return table("blanket-table", headings, rows)


def _members(nodes: Ints, names: Sequence[str], chance: Floats, error: Floats) -> str:
    spans = (
        f"<span><bdi>{names[node]}</bdi> {_estimate(chance[node], error[node], 2)}</span>"
        for node in nodes
    )
    return " ".join(spans) or "<small>none</small>"


def _probability_cell(chance: float, error: float) -> str:
    return f'<td style="--p:{chance:.6g}">{_estimate(chance, error, 3)}</td>'


def _estimate(chance: float, error: float, digits: int) -> str:
    shown = "?" if np.isnan(error) else f"{error:.{digits}f}"
    return f"{chance:.{digits}f}<small> ±{shown}</small>"
