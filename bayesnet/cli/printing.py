"""Printing the probabilities of pairs, for a reader or for a spreadsheet."""

import numpy as np
import pandas as pd

from bayesnet._utils.spreadsheets import as_text
from bayesnet._utils.terminal import aligned, printable
from bayesnet.posterior.features.api import markov_blanket_probabilities
from bayesnet.posterior.schema import Result

_HEADINGS = {
    "forward": "source -> target",
    "backward": "source <- target",
    "confounded": "source <-> target",
}


def blanket_table(idata: Result, threshold: float) -> pd.DataFrame:
    """The pairs that are likely to be in each other's Markov blanket, likeliest first."""
    matrix = markov_blanket_probabilities(idata)
    mean, names = matrix.values, matrix["source"].values
    first, second = np.nonzero(np.triu((mean >= threshold) & (mean > 0)))
    columns = {
        "variable": names[first],
        "other": names[second],
        "blanket": mean[first, second],
        "blanket_mcse": matrix["mcse"].values[first, second],
    }
    return pd.DataFrame(columns).sort_values("blanket", ascending=False, kind="stable")


def as_csv(table: pd.DataFrame, converged: bool) -> str:
    """A table whose first two columns are names, with the verdict in every row."""
    # Marks such as "-->" would be read as formulas too.
    texts = [*table.columns[:2], *(name for name in table if name.endswith("marks"))]
    names = {column: table[column].map(as_text) for column in texts}
    marked = table.assign(**names, converged=converged)
    return str(marked.to_csv(index=False, float_format="%.6g", lineterminator="\n"))


def as_lines(table: pd.DataFrame) -> list[str]:
    """A table whose first two columns are names, with each error beside its probability."""
    columns = [[name, *map(printable, table[name])] for name in table.columns[:2]]
    for name in table.columns[2:]:
        if f"{name}_mcse" in table and name != "identified":
            cells = zip(table[name], table[f"{name}_mcse"], strict=True)
            columns.append([_HEADINGS.get(name, name), *(_estimate(*cell) for cell in cells)])
        elif name == "lag":
            columns.append([name, *map(str, table[name])])
        elif name == "strength" and table[name].notna().any():
            cells = zip(table[name], table["sign"], strict=True)
            columns.append([name, *(_signed(*cell) for cell in cells)])
        elif name == "marks":
            cells = zip(table[name], table["marks_probability"], strict=True)
            columns.append(["in the PAG", *(f"{marks} {chance:.2f}" for marks, chance in cells)])
        elif name == "directed_by" and "marks" not in table:
            columns.append(["directed by", *table[name]])
    return aligned(zip(*columns, strict=True), "   ")


def _signed(strength: float, sign: float) -> str:
    mark = "+" if sign > 0 else "-" if sign < 0 else " "
    return "" if np.isnan(strength) else f"{mark}{strength:.2f}"


def _estimate(probability: float, error: float) -> str:
    return f"{probability:.3f} ({'?' if np.isnan(error) else format(error, '.3f')})"
