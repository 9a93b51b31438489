"""Reading a run's data again, exactly as it read them. A result holds them only if asked."""

import os
from typing import Any

import pandas as pd

from bayesnet._utils.option_names import option
from bayesnet.data.covariance import Covariance
from bayesnet.data.dataset import Dataset
from bayesnet.data.names import require_columns
from bayesnet.data.preparing import as_frame, prepare
from bayesnet.data.readers.read import read_data
from bayesnet.data.rows.layout import with_index_columns
from bayesnet.data.rows.options import ROW_OPTIONS, RowOptions
from bayesnet.data.variables import described_variables
from bayesnet.posterior.schema import Result, names_of, settings_of, stat_of
from bayesnet.queries.kept_data import kept_data


def run_dataset(idata: Result, data: Any, interventions: Any, weights: Any) -> Dataset:
    """`data` with the run's types and transforms.

    Raises
    ------
    ValueError
        If these are not the data that the run was made from.
    """
    settings = settings_of(idata)
    stored = settings["data"]
    if stored["n"] is None:
        raise ValueError("The run was made from a table of scores, so it has no data to work from.")
    if data is None:
        data, interventions, weights = kept_data(idata)
    if stored["weighted"] and weights is None:
        raise ValueError(f"The run was made with weights. Pass the same {option('weights')} again.")
    if settings["intervention_targets"] and interventions is None:
        raise ValueError(
            f"The run was made with interventions. Pass the same {option('interventions')} again."
        )
    data = opened(data)
    options: dict[str, Any] = {
        "interventions": interventions,
        "weights": weights,
        "allow_collinear": True,
    }
    if isinstance(data, pd.DataFrame) and stored["rows"] is not None:
        names, rows = list(stored["types"]), stored.get("design")
        if rows is not None:
            options["rows"] = RowOptions.of(**{name: rows[name] for name in ROW_OPTIONS})
            options["columns"], data = rows["typing"], with_index_columns(data, options["rows"])
            names += [*options["rows"].columns, *rows["subjects"]]
        require_columns(names, data.columns, "data")
        options["missing"] = "drop" if stat_of(idata, "imputation") is None else "impute"
        options["types"] = described_variables(stored)
        design = [x for x in (interventions, weights) if isinstance(x, str) and x in data]
        data = data[names + design]
    elif isinstance(data, Covariance):
        data = data.select(names_of(idata))
    dataset = prepare(data, transform=stored["transforms"], **options)
    if dataset.digest() != settings["data_digest"]:
        raise ValueError(
            f"These are not the data that the run was made from (n is {stored['n']:g} there, and "
            f"{dataset.n:g} here). Pass the same rows in the same order, with the same weights and "
            "interventions."
        )
    return dataset


def opened(data: Any, time: Any = None, groups: Any = None) -> pd.DataFrame | Covariance:
    """Any form of data that `sample` takes, as a covariance or a frame with those columns."""
    data = read_data(data) if isinstance(data, str | os.PathLike) else data
    return (
        data
        if isinstance(data, Covariance)
        else with_index_columns(as_frame(data), RowOptions.of(time=time, groups=groups))
    )
