"""The table that a result holds if it was asked to, as Parquet bytes."""

import io
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet._utils.option_names import OptionError, for_caller
from bayesnet.data.columns import label
from bayesnet.data.design import split_interventions, split_weights
from bayesnet.posterior.schema import Result, groups_of, wrap_groups

KEPT = "kept_data"


def packed_data(table: Any, interventions: Any, weights: Any) -> xr.Dataset:
    """A table that `opened` returned, with its design, as a group of a result."""
    if not isinstance(table, pd.DataFrame):
        raise OptionError("keep_data", "needs a table of rows.")
    table, weights = split_weights(table, weights)
    table, intervened = split_interventions(table, interventions)
    # Parquet has no column of mixed types. The run knows each column's kind and levels.
    plain = {
        name: cells if cells.dtype.kind in "biufM" else cells.astype(object).map(label, "ignore")
        for name, cells in table.reset_index(drop=True).items()
    }
    parquet = np.frombuffer(pd.DataFrame(plain).to_parquet(), np.uint8)
    group = xr.Dataset({"parquet": ("byte", parquet)})
    if weights is not None:
        group["weights"] = "row", weights
    if intervened is not None:
        group["intervened"] = ("row", "column"), intervened.astype(np.int8)
    return group


def with_data(idata: Result, group: xr.Dataset) -> Result:
    """The result, holding what `packed_data` made."""
    return wrap_groups(groups_of(idata) | {KEPT: group}, idata.attrs)


def kept_data(idata: Result) -> tuple[pd.DataFrame, Any, Any]:
    """The data, the interventions and the weights that a result holds."""
    if KEPT not in idata:
        raise ValueError(
            "The run did not keep its data. Give the table that it was made from, or sample with "
            f"{for_caller('keep_data=True', '--keep-data')}."
        )
    group = idata[KEPT].variables
    try:
        table = pd.read_parquet(io.BytesIO(group["parquet"].values.astype(np.uint8).tobytes()))
    except (OSError, ValueError, LookupError) as error:
        raise ValueError(f"The data that the run kept are damaged ({error}).") from None
    intervened = None
    if "intervened" in group:
        flags = group["intervened"].transpose("row", "column").values > 0
        intervened = pd.DataFrame(flags, columns=table.columns)
        intervened = intervened.loc[:, intervened.any()]
    return table, intervened, group["weights"].values if "weights" in group else None
