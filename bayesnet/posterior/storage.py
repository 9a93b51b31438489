"""Saving and loading results, as netCDF or JSON."""

import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayesnet._utils.option_names import for_caller
from bayesnet._utils.safe_files import replacing
from bayesnet.posterior.agreement import check_agreement
from bayesnet.posterior.schema import (
    Result,
    groups_of,
    migrated,
    settings_of,
    wrap_groups,
)

_COMPRESSION = {"zlib": True, "complevel": 2}
_CUT_SHORT = {
    "checkpoint": "was killed or is still going",
    "time_limit": "stopped at its time limit",
    "interrupted": "was interrupted",
}
_IDENTITY = ("seed", "data_digest", "score", "prior", "knowledge", "method", "chains")
_DAMAGE = (OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError, OverflowError)


def save(idata: Result, path: str | os.PathLike[str]) -> None:
    """Write a result to a compressed netCDF file, which either ArviZ can also open.

    An existing file is replaced in one step: a crash leaves the old file or the new one, whole.

    Parameters
    ----------
    idata : result of `sample`
    path : path
        One that ends in ``.json`` gets JSON in place of netCDF.

    Raises
    ------
    ValueError
        If `idata` is not a whole result, or `path` is no place for a file.
    OSError
        If the disk is full.
    """
    check_agreement(idata)  # never replace a file with one that `load` would refuse
    groups = {"/": xr.Dataset(attrs=idata.attrs)} | groups_of(idata)
    with replacing(path) as partial:
        partial.write_bytes((_json if Path(path).suffix.lower() == ".json" else _netcdf)(groups))


def load(path: str | os.PathLike[str]) -> Result:
    """Read a saved result into memory and close the file.

    Parameters
    ----------
    path : path
        A file written by `save` of any version, or by the result's own `to_netcdf`.

    Returns
    -------
    arviz.InferenceData or xarray.DataTree
        Whichever the installed ArviZ works on.

    Raises
    ------
    ValueError
        If the file is missing, damaged, not a result, or in a newer format.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise ValueError(f"Cannot read {path}: there is no such file.")
    try:
        # Given a path, xarray may reuse a handle to the file that this one has replaced.
        with file.open("rb") as stream:
            groups = (_read_json if stream.peek(1).startswith(b"{") else _read_netcdf)(stream)
        attrs = groups.pop("/").attrs
        idata = wrap_groups(groups, attrs)
    except _DAMAGE as error:
        raise ValueError(
            f"Cannot read {path}: it is not a saved result, or it is damaged ({error})."
        ) from error
    try:
        check_agreement(idata)
        return migrated(idata)
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. {error}") from error


def check_replaceable(path: str | os.PathLike[str], successor: Result | None) -> None:
    """Refuse to write over a run that was cut short, unless `successor` continues it."""
    try:
        held = settings_of(load(path))
    except ValueError:
        return
    if held.get("stop_reason") not in _CUT_SHORT or not held["total_sweeps"]:
        return
    if successor is not None:
        later = settings_of(successor)
        same = all(later.get(key) == held.get(key) for key in _IDENTITY)
        if same and later.get("total_sweeps", 0) >= held["total_sweeps"]:
            return
    how = for_caller(f"resume={os.fspath(path)!r}", f"bayesnet sample --resume {path}")
    raise ValueError(
        f"{path} holds a run that {_CUT_SHORT[held['stop_reason']]}. Continue it with {how}, name "
        "another file, or delete this one to start again."
    )


def _netcdf(groups: dict[str, xr.Dataset]) -> bytes:
    """Built in memory, because the HDF5 library crashes the process when a write fails."""
    import h5netcdf

    buffer = io.BytesIO()
    # `to_netcdf` does the same, but first spends half a second importing Dask if it is installed.
    with h5netcdf.File(buffer, "w") as file:
        for name, group in groups.items():
            numeric = [key for key, x in group.items() if x.ndim and x.dtype.kind in "iuf"]
            store = xr.backends.H5NetCDFStore(file, None if name == "/" else name, mode="w")
            plain = group.drop_encoding().load()
            plain.dump_to_store(store, encoding=dict.fromkeys(numeric, _COMPRESSION))
    return buffer.getvalue()


def _read_netcdf(stream: Any) -> dict[str, xr.Dataset]:
    with xr.open_datatree(stream, engine="h5netcdf", phony_dims="access") as tree:
        groups = groups_of(tree.load()) if "graphs" in tree else {}
        return groups | {"/": xr.Dataset(attrs=tree.attrs)}


def _json(groups: dict[str, xr.Dataset]) -> bytes:
    """Each group as xarray's `to_dict`, with the type of every array."""
    described = {name: group.to_dict(data="array") for name, group in groups.items()}
    for group in described.values():
        for variable in (group["coords"] | group["data_vars"]).values():
            variable["dtype"] = str(variable["data"].dtype)
    return json.dumps(described, default=lambda value: value.tolist()).encode()


def _read_json(stream: Any) -> dict[str, xr.Dataset]:
    described = json.load(stream)
    for group in described.values():
        for variable in (group["coords"] | group["data_vars"]).values():
            variable["data"] = np.array(variable["data"], variable["dtype"])
    return {name: xr.Dataset.from_dict(group) for name, group in described.items()}
