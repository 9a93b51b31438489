"""Between the user's values and the model's, which are codes or transformed numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import listing, quoted
from bayesnet.data.columns import as_numbers, encode, label
from bayesnet.data.dataset import Dataset
from bayesnet.data.declarations import Declaration
from bayesnet.data.transforms.maps import apply_transform, invert_transform
from bayesnet.posterior.draws import warn_caller
from bayesnet.queries.model import Model

_FAR = 0.1  # of a column's range


def to_model(dataset: Dataset, node: int, values: Floats) -> Floats:
    """Numbers in the data's units, as the score saw them."""
    transform = dataset.transforms.get(dataset.names[node])
    return values if transform is None else apply_transform(transform, values)


def to_data(dataset: Dataset, node: int, values: Floats) -> Floats:
    """The inverse of `to_model`."""
    transform = dataset.transforms.get(dataset.names[node])
    return values if transform is None else invert_transform(transform, values)


def read_column(dataset: Dataset, node: int, column: pd.Series) -> Floats:
    """New cells of a column as codes, or numbers in the data's units. Gaps are NaN."""
    variable = dataset.variables[node]
    if variable.levels and (column.dtype.kind not in "iuf" or "True" in variable.levels):
        column = column.map(lambda cell: _spelled(cell, variable.levels), na_action="ignore")
    return encode(variable.name, column, Declaration.of(variable))[0]


def _spelled(cell: Any, levels: Any) -> Any:
    """As in Python, True is 1 and False is 0."""
    if label(cell) not in levels and cell in (0, 1):
        return next((x for x in (bool(cell), int(cell)) if label(x) in levels), cell)
    return cell


def read_settings(dataset: Dataset, node: int, values: Sequence[Any]) -> Floats:
    """Values to set a variable to, as the model sees them. Any far from the data are warned of."""
    name, levels = dataset.names[node], dataset.levels[node]
    column = pd.Series(list(values), dtype=object).rename_axis("value")
    given = read_column(dataset, node, column) if levels else as_numbers(name, column)
    if np.isnan(given).any():
        raise ValueError(f"{name!r} cannot be set to a missing value.")
    if dataset.values is None:
        return given
    seen = dataset.values[:, node]
    low, high = to_data(dataset, node, np.array([np.nanmin(seen), np.nanmax(seen)]))
    beyond = np.maximum(low - given, given - high) > _FAR * (high - low)
    if (far := ~np.isin(given, seen) if levels else beyond).any():
        where = "which no row has" if levels else f"but its data run from {low:.4g} to {high:.4g}"
        shown = quoted(column[far]) if levels else listing(f"{x:.4g}" for x in given[far])
        warn_caller(
            f"{name!r} is set to {shown}, {where}. The answer there "
            "rests on the model's form, not on data.",
            UserWarning,
        )
    return to_model(dataset, node, given)


def level_values(model: Model, node: int) -> list[Any]:
    """Each level of a category as the user's table holds it: 1, True or "yes"."""
    name, labels = model.names[node], model.dataset.levels[node] or ()
    own = {}
    if model.frame is not None:
        column = model.frame[name]
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        own = {label(x): x for x in (column.cat.categories if is_declared else column.unique())}
    elif set(labels) <= {"False", "True"}:
        own = {"False": False, "True": True}
    elif (numbers := level_numbers(labels)) is not None:
        own = {label(x): int(x) if x.is_integer() else x for x in numbers.tolist()}
    return [own.get(text, text) for text in labels]


def level_numbers(labels: Sequence[str]) -> Floats | None:
    """The levels as numbers, if that is what all of them are."""
    numbers = np.asarray(pd.to_numeric(list(labels), errors="coerce"), float)
    return numbers if np.isfinite(numbers).all() else None


def as_column(model: Model, node: int, values: Floats) -> pd.Series:
    """The model's values as a column like the user's."""
    variable = model.dataset.variables[node]
    if variable.levels is None:
        numbers = pd.Series(to_data(model.dataset, node, values))
        whole = variable.kind == "count" and (numbers % 1 == 0).all()
        return numbers.astype(np.int64) if whole else numbers
    column = pd.Series(level_values(model, node)).take(values.astype(np.int64))
    dtype = None if model.frame is None else model.frame[variable.name].dtype
    if isinstance(dtype, pd.CategoricalDtype) and column.isin(dtype.categories).all():
        column = column.astype(dtype)
    return column.reset_index(drop=True)
