"""A comparison as plain text and as HTML."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd

from bayesnet._utils.name_lists import listing
from bayesnet._utils.terminal import aligned
from bayesnet.diagnostics.comparison.agreement import AGREED, DOUBTED, MISSED, OTHER_MARKS
from bayesnet.diagnostics.comparison.record import ComparisonRecord

_MOST_PAIRS = 60
_MOST_LISTED = 12
_METRICS = {"shd": "SHD", "expected_shd": "expected SHD", "auroc": "AUROC", "brier": "Brier score"}
_DIGITS = {"shd": 0, "expected_shd": 1, "auroc": 3, "brier": 4, "calibration_error": 4}
_MEANINGS = {
    "-->": "a causes b",
    "---": "the direction is open (in a PAG, both affect which rows were selected)",
    "o->": "b does not cause a, so a causes b or they have a hidden common cause",
    "o-o": "either may cause the other, or they have a hidden common cause",
    "<->": "neither causes the other, and they have a hidden common cause",
    "--o": "a causes b or affects which rows were selected",
}

# A heading, a paragraph, or a table of text.
Block: TypeAlias = tuple[str, str] | pd.DataFrame


def as_text(comparison: ComparisonRecord, most: int | None = _MOST_PAIRS) -> str:
    """The summary, with at most `most` pairs in its table."""
    lines: list[str] = []
    for block in _blocks(comparison, most):
        if isinstance(block, pd.DataFrame):
            rows = (block.columns, *block.values)
            lines += aligned(([" ".join(cell.split()) for cell in row] for row in rows), "  ")
        else:
            lines += ["", block[1]] if block[0] == "h4" else [block[1]]
    return "\n".join(lines).lstrip("\n")


def as_html(comparison: ComparisonRecord, most: int | None = _MOST_PAIRS) -> str:
    """The same as a fragment of a page."""
    from bayesnet._utils.templates import render

    return render(__file__, "blocks.html", blocks=_blocks(comparison, most))


def notable_rows(comparison: ComparisonRecord, most: int | None) -> tuple[pd.DataFrame, int]:
    """The rows of the pairs that are likely, asserted or true, and how many pairs were left out.

    Of too many pairs, those on which the posterior and an estimate differ most are kept.
    """
    table = comparison.table
    asserted, adjacency = table["marks"] != "", table["adjacency"]
    notable = asserted | (adjacency > comparison.threshold) | (table.get("true_marks", "") != "")
    dispute = (asserted - adjacency).abs() + (table["status"] != AGREED)
    ranked = dispute.groupby(level=0).max()[notable.groupby(level=0).any()]
    kept = ranked.sort_values(ascending=False, kind="stable").index[:most]
    return table[table.index.isin(kept)], len(ranked) - len(kept)


def marks_text(marks: str, probability: float) -> str:
    """An estimate's edge with the posterior probability of those marks, if a DAG can have them."""
    return marks if not marks or np.isnan(probability) else f"{marks} {probability:.2f}"


def _blocks(comparison: ComparisonRecord, most: int | None) -> Iterator[Block]:
    if not comparison.converged:
        yield "h4", "NOT CONVERGED, so do not rely on these probabilities."
    yield "h4", f"The posterior beside {', '.join(comparison.estimates)}"
    yield from (("p", note) for note in comparison.notes)
    yield "p", "After each edge: the probability that a draw's equivalence class has those marks."
    rows, left_out = notable_rows(comparison, most)
    used = {*rows["marks"], *rows.get("true_marks", ())}
    used |= {*rows["likeliest_marks"][rows["status"] == OTHER_MARKS]}
    used |= {marks[::-1].replace("<", ">") for marks in used}
    if meanings := [f"a {marks} b, {text}" for marks, text in _MEANINGS.items() if marks in used]:
        yield "p", f"Marks: {'; '.join(meanings)}."
    yield _side_by_side(comparison, rows)
    if left_out:
        yield "p", f"{left_out} less disputed pairs are not shown."
    for name in comparison.estimates:
        yield from _findings(comparison, name)
    if comparison.metrics is not None and comparison.calibration is not None:
        yield "h4", "Against the truth"
        if comparison.latents:
            yield "p", f"Latent: {listing(comparison.latents)}. The reference is the true PAG."
        yield _metrics(comparison.metrics)
        yield "h4", "Calibration of the posterior's adjacencies"
        bins = [
            (f"{lower:.1f} to {upper:.1f}", f"{pairs:.0f}", f"{mean:.3f}", f"{frequency:.3f}")
            for lower, upper, pairs, mean, frequency in comparison.calibration.values
        ]
        yield pd.DataFrame(bins, columns=["probability", "pairs", "mean", "true"])


def _side_by_side(comparison: ComparisonRecord, rows: pd.DataFrame) -> pd.DataFrame:
    first = rows[~rows.index.duplicated()]
    columns = [(name, list(first[name])) for name in ("source", "target")]
    columns.append(("adjacency", [f"{chance:.2f}" for chance in first["adjacency"]]))
    for name in comparison.estimates:
        own = rows[rows["estimate"] == name]
        texts = map(marks_text, own["marks"], own["marks_probability"])
        if name in comparison.posteriors:
            columns.append((f"{name}'s adjacency", [f"{x:.2f}" for x in own["own_adjacency"]]))
        columns.append((name, [text or "none" for text in texts]))
    if "true_marks" in first:
        columns.append(("truth", [marks or "none" for marks in first["true_marks"]]))
    headings, cells = zip(*columns, strict=True)
    return pd.DataFrame(list(zip(*cells, strict=True)), columns=headings)


def _findings(comparison: ComparisonRecord, name: str) -> Iterator[Block]:
    own = comparison.table[comparison.table["estimate"] == name]
    status = own["status"][own["marks"] != ""]
    counts = f"{len(status)} edges, {(status == AGREED).sum()} as in the posterior"
    if other := (status == OTHER_MARKS).sum():
        counts += f", {other} likely but with other marks"
    yield "h4", f"{name} ({comparison.kinds[name]}): {counts}"
    lists = {
        f"Asserted, but {DOUBTED} by the posterior": comparison.doubted,
        f"Likely in the posterior, but {MISSED}": comparison.missed,
        "Possible confounding, which a posterior over DAGs cannot express": comparison.confounding,
    }
    for title, rows in lists.items():
        edges = [
            f"{row.source} {row.marks or 'with'} {row.target} ({row.adjacency:.2f})"
            for row in rows[rows["estimate"] == name].itertuples()
        ]
        if edges:
            yield "p", f"{title}: {listing(edges, _MOST_LISTED)}."
    if other:
        edges = [
            f"{row.source} {row.marks} {row.target} ({row.marks_probability:.2f}, against "
            f"{row.likeliest_probability:.2f} for {row.likeliest_marks})"
            for row in own[own["status"] == OTHER_MARKS].itertuples()
        ]
        yield "p", f"Likely, but with {OTHER_MARKS}: {listing(edges, _MOST_LISTED)}."


def _metrics(metrics: pd.DataFrame) -> pd.DataFrame:
    rows = [
        [
            _METRICS.get(name, name.replace("_", " ")),
            *("n/a" if np.isnan(x) else f"{x:.{_DIGITS.get(name, 2)}f}" for x in values),
        ]
        for name, values in metrics.items()
    ]
    return pd.DataFrame(rows, columns=["", *metrics.index])
