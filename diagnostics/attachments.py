"""Findings that are stored with a run, each as JSON in a group of its own, for the report."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet.posterior.schema import Result, groups_of, wrap_groups

COMPARISON, MODEL_CHECK, SENSITIVITY = "comparison", "model_check", "sensitivity"


def attached(idata: Result, group: str, contents: Mapping[str, Any]) -> Result:
    """The result with `contents` in a group. `idata` is left as it is."""
    text = np.frombuffer(json.dumps(contents).encode(), np.uint8)
    return wrap_groups(
        groups_of(idata) | {group: xr.Dataset({"json": ("byte", text)})}, idata.attrs
    )


def attachment(idata: Result, group: str) -> dict[str, Any] | None:
    """What `attached` stored, if anything."""
    return json.loads(idata[group]["json"].values.tobytes()) if group in idata else None


def model_of(settings: Mapping[str, Any]) -> list[Any]:
    """What two runs share if a finding about one holds for the other."""
    return [settings.get(x) for x in ("data_digest", "score", "prior", "knowledge", "max_parents")]


def with_sensitivity(idata: Result, table: pd.DataFrame) -> Result:
    """The result with a table from `sensitivity`."""
    return attached(idata, SENSITIVITY, {"columns": table.to_dict("list"), "attrs": table.attrs})


def stored_sensitivity(idata: Result) -> pd.DataFrame | None:
    """The table that `with_sensitivity` stored, if any."""
    if (stored := attachment(idata, SENSITIVITY)) is None:
        return None
    table = pd.DataFrame(stored["columns"]).astype({"robust": bool})
    table.attrs = stored["attrs"]
    return table
