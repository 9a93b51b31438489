"""From whatever the user passed to a checked Dataset."""

import os
from dataclasses import replace
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags
from bayesnet._utils.name_lists import columns_are, listing
from bayesnet._utils.option_names import OptionError, option
from bayesnet.data.artefacts import check_artefacts
from bayesnet.data.checks import check_columns, row_numbers
from bayesnet.data.collinearity import check_collinearity
from bayesnet.data.columns import Typing
from bayesnet.data.covariance import Covariance
from bayesnet.data.dataset import Dataset
from bayesnet.data.declarations import Declaration, declarations
from bayesnet.data.design import split_interventions, split_weights
from bayesnet.data.idle import encode_any, idle_notes, needless_gaps
from bayesnet.data.limits import MIN_ROWS, check_size
from bayesnet.data.names import checked_names, default_names
from bayesnet.data.readers.read import read_data
from bayesnet.data.rows.layout import Layout, lay_out, with_index_columns
from bayesnet.data.rows.modelling import modelled
from bayesnet.data.rows.options import RowOptions
from bayesnet.data.transforms.choice import transformed
from bayesnet.data.transforms.maps import transformed_values
from bayesnet.data.variables import KINDS, Variable

MISSING_POLICIES = ("impute", "drop", "error")
_MOST_NAMED = 200


def prepare(
    data: Any,
    *,
    columns: str = "auto",
    types: Any = None,
    categorical: Any = None,
    interventions: Any = None,
    weights: Any = None,
    missing: str = "impute",
    transform: bool | dict[str, Any] = False,
    allow_collinear: bool = False,
    rows: RowOptions | None = None,
) -> Dataset:
    """Read, type and check data.

    Parameters
    ----------
    data : DataFrame, 2-D array, path, Covariance or Dataset
        A Dataset is returned as it is.
    columns : {"kinds", "auto", "numbers", "categories"}
        How to take the columns that `types` and `categorical` do not settle.
    types : mapping, optional
        The kinds of some columns, or the levels of an ordinal one in order.
    categorical : list of names or mapping, optional
        A list names all the categories among the numeric columns. A mapping gives True, False or
        the levels of some columns.
    interventions : str or boolean frame, optional
        The column that names each row's targets, or the cells that were set.
    weights : str or array, optional
        How many observations each row stands for.
    missing : {"impute", "drop", "error"}
        With "impute", missing cells stay NaN for `impute` to fill.
    transform : bool or dict
        Whether to transform columns that are far from Gaussian, where that fits better; or the
        transforms that a run stored.
    allow_collinear : bool
        For scores that can cope with a singular covariance.
    rows : RowOptions, optional
        Without these, the rows are taken as independent and the weights as counts.

    Raises
    ------
    ValueError
        If the data cannot be used. The message names the columns at fault.
    """
    if isinstance(data, Dataset):
        return data
    if columns not in get_args(Typing):
        raise ValueError(f"columns must be one of {get_args(Typing)}, not {columns!r}.")
    if missing not in MISSING_POLICIES:
        raise OptionError("missing", f"must be one of {MISSING_POLICIES}, not {missing!r}.")
    notes: list[str] = []
    layout = None
    if isinstance(data, str | os.PathLike):
        data, notes = _read(data)
    if isinstance(data, Covariance):
        needs_rows = {
            "A score for categories": columns == "categories" or None,
            "types": types,
            "categorical": categorical,
            "interventions": interventions,
            "weights": weights,
        } | (rows.given if rows else {})
        dataset = _from_covariance(data, needs_rows)
    else:
        frame = as_frame(data) if rows is None else with_index_columns(as_frame(data), rows)
        frame, weights = split_weights(frame, weights)
        frame, intervened = split_interventions(frame, interventions)
        dataset, layout = _from_frame(
            frame, weights, intervened, categorical, types, columns, missing, rows
        )
    if not allow_collinear:
        check_collinearity(dataset.varying())
    if isinstance(transform, dict) and dataset.values is not None:
        values = transformed_values(dataset.values, dataset.names, transform)
        dataset = replace(dataset, values=values, transforms=transform)
    elif transform and dataset.values is not None:
        dataset = transformed(dataset)
        if dataset.transforms and not allow_collinear:
            check_collinearity(dataset.varying())
    if layout is not None:
        dataset = modelled(dataset, layout, cast(Typing, columns), allow_collinear)
    return replace(dataset, notes=(*notes, *dataset.notes))


def _read(path: str | os.PathLike[str]) -> tuple[pd.DataFrame | Covariance, list[str]]:
    data = read_data(path)
    if isinstance(data, Covariance):
        return data, []
    if isinstance(data.index, pd.RangeIndex):
        # Errors count the rows of a file from 1.
        data.index = pd.RangeIndex(1, len(data) + 1, name="data row")
    return data, data.attrs.get("notes", [])


def as_frame(data: Any) -> pd.DataFrame:
    """A table or array as a DataFrame whose column names are distinct text."""
    if not isinstance(data, pd.DataFrame):
        if isinstance(data, dict) or getattr(getattr(data, "dtype", None), "names", None):
            data = pd.DataFrame(data)
        elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
            import pyarrow

            data = pyarrow.table(data).to_pandas()
        elif np.ndim(data) == 2:
            names = getattr(data, "columns", default_names(np.shape(data)[1]))
            rows = data if isinstance(data, list | np.ndarray) else np.asarray(data)
            data = pd.DataFrame(rows, columns=list(names), copy=False)
        else:
            raise ValueError(
                "data must be a DataFrame, a 2-D array, a path or a Covariance, not "
                f"{type(data).__name__} of shape {np.shape(data)}."
            )
    check_size(len(data), data.shape[1], spare=3)
    frame = data.copy(deep=False)
    # pandas would copy the attributes along with every column.
    frame.columns, frame.attrs = pd.Index(checked_names(data.columns.tolist()), dtype=object), {}
    return frame


def _from_covariance(covariance: Covariance, needs_rows: dict[str, Any]) -> Dataset:
    for name, value in needs_rows.items():
        if value is not None:
            raise OptionError(name, "needs the rows of the data, not a covariance matrix.")
    size = len(covariance.names)
    note = f"A covariance matrix of {size} continuous variables, from {covariance.n} observations."
    return Dataset(
        tuple(map(Variable, covariance.names)), None, covariance=covariance, notes=(note,)
    )


def _from_frame(
    frame: pd.DataFrame,
    weights: np.ndarray | None,
    intervened: Flags | None,
    categorical: Any,
    types: Any,
    typing: Any,
    missing: str,
    rows: RowOptions | None,
) -> tuple[Dataset, Layout | None]:
    choices, declared = declarations(categorical, types, frame)
    layout = None
    if rows is not None:
        layout, nominal = lay_out(frame, rows, declared, takes_names=typing != "numbers")
        choices |= dict.fromkeys(nominal, Declaration(True, "nominal"))
        frame, intervened = _without(frame, intervened, layout.columns)
    notes = check_artefacts(frame, declared)
    if counters := row_numbers(frame, declared):
        notes.append(f"{columns_are(counters)} left out: row numbers are not a variable.")
        frame, intervened = _without(frame, intervened, counters)
    check_size(*frame.shape)
    if frame.shape[1] == 0:
        raise ValueError(" ".join([*notes, "The data have no columns."]))
    keep, counts, row_notes = _usable_rows(
        frame.drop(columns=needless_gaps(frame, choices)), weights, missing, counted=rows is None
    )
    if not keep.all():
        frame = frame[keep]
        layout = None if layout is None else layout.take(keep)
        weights = None if weights is None else weights[keep]
        intervened = None if intervened is None else intervened[keep]
    if intervened is not None and not intervened.any():
        intervened = None
    values = np.empty(frame.shape, order="F")
    variables = []
    for index, (name, column) in enumerate(frame.items()):
        values[:, index], variable = encode_any(
            name, column, choices.get(name, Declaration()), typing
        )
        variables.append(variable)
    dataset = Dataset(tuple(variables), values, weights, intervened, missing=counts)
    notes += idle_notes(dataset)
    suspects = check_columns(dataset.varying(), declared, typing)
    return replace(dataset, notes=(*_summary(dataset), *notes, *row_notes, *suspects)), layout


def _without(
    frame: pd.DataFrame, intervened: Flags | None, names: list[str]
) -> tuple[pd.DataFrame, Flags | None]:
    kept = None if intervened is None else intervened[:, ~frame.columns.isin(names)]
    return frame.drop(columns=names) if names else frame, kept


def _usable_rows(
    frame: pd.DataFrame, weights: np.ndarray | None, missing: str, counted: bool
) -> tuple[Flags, dict[str, int], list[str]]:
    """The rows to keep, the number of missing cells by column, and a note about them."""
    empty = frame.isna().to_numpy()
    keep = np.ones(len(frame), dtype=bool) if weights is None else weights > 0
    counts: dict[str, int] = {}
    notes = []
    if empty.any():
        totals = pd.Series(empty[keep].sum(axis=0), frame.columns)
        if len(blank := totals.index[totals == keep.sum()]):
            raise ValueError(f"{columns_are(blank)} empty in the rows that count.")
        counts = totals[totals > 0].sort_values(ascending=False, kind="stable").to_dict()
    if counts:
        by_column = (f"{name} {count}" for name, count in counts.items())
        # A list too long to read is cut to the worst columns. The settings hold every count.
        named = len(counts) if len(counts) <= _MOST_NAMED else 12
        report = f"Missing values: {listing(by_column, named)}."
        if missing == "error":
            raise ValueError(
                f"{report} Set {option('missing', 'drop')} to leave those rows out or, except in "
                f"PC and Bfci, {option('missing', 'impute')}."
            )
        partial = keep & empty.any(axis=1)
        fate = "dropped" if missing == "drop" else "completed by multiple imputation"
        notes.append(f"{report} {partial.sum():,} of {keep.sum():,} rows are {fate}.")
        if missing == "drop":
            keep &= ~partial
    # Sampling weights may add up to anything, and have yet to be told from counts.
    if weights is not None and not counted and weights[keep].sum() <= keep.sum():
        weights = None
    n = keep.sum() if weights is None else weights[keep].sum()
    if n < MIN_ROWS:
        found = f"the data have {n}" if weights is None else f"the weights add up to {n:g}"
        raise ValueError(" ".join([*notes, f"Too few rows: {found}, and {MIN_ROWS} are needed."]))
    return keep, counts, notes


def _summary(dataset: Dataset) -> list[str]:
    kinds = {kind: [x for x in dataset.variables if x.kind == kind] for kind in KINDS}
    size = f"{len(dataset.table):,} rows"
    if dataset.weights is not None:
        size += f", weighted to {dataset.n:,.10g} observations"
    # Naming all of the rarer kinds tells the kind of every column.
    most = max(12, min(sorted(map(len, kinds.values()))[-2], _MOST_NAMED))
    typed = [f"{len(each)} {kind}: {listing(each, most)}" for kind, each in kinds.items() if each]
    notes = [f"{size}. {'. '.join(typed)}."]
    if dataset.intervened is not None:
        counts = zip(dataset.names, dataset.intervened.sum(axis=0), strict=True)
        targets = listing(f"{name} {count}" for name, count in counts if count)
        notes.append(f"Rows that intervene on each target: {targets}.")
    return notes
