"""Saving and loading results as netCDF files."""

import os
from pathlib import Path

import xarray as xr

from bayesnet._utils.safe_files import replacing
from bayesnet.posterior.schema import Result, groups_of, settings_of, wrap_groups

_COMPRESSION = {"zlib": True, "complevel": 2}


def save(idata: Result, path: str | os.PathLike[str]) -> None:
    """Write a result to a compressed netCDF file, which either ArviZ can also open.

    An existing file is replaced in one step: a crash leaves the old file or the new one, whole.

    Parameters
    ----------
    idata : result of `sample`
    path : path

    Raises
    ------
    ValueError
        If `idata` is not a result, or `path` cannot be written.
    """
    import h5netcdf

    settings_of(idata)
    groups = [(None, xr.Dataset(attrs=idata.attrs)), *groups_of(idata).items()]
    # `to_netcdf` does the same, but first spends half a second importing Dask if it is installed.
    with replacing(path) as partial, h5netcdf.File(partial, "w") as file:
        for name, group in groups:
            numeric = [key for key, x in group.items() if x.ndim and x.dtype.kind in "iuf"]
            store = xr.backends.H5NetCDFStore(file, name, mode="w")
            plain = group.drop_encoding().load()
            plain.dump_to_store(store, encoding=dict.fromkeys(numeric, _COMPRESSION))


def load(path: str | os.PathLike[str]) -> Result:
    """Read a saved result into memory and close the file.

    Parameters
    ----------
    path : path
        A file written by `save`, or by the result's own `to_netcdf`.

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
        with (
            file.open("rb") as stream,
            xr.open_datatree(stream, engine="h5netcdf", phony_dims="access") as tree,
        ):
            groups = groups_of(tree.load() if "graphs" in tree else tree)
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"Cannot read {path}: it is not a saved result, or it is damaged ({error})."
        ) from error
    try:
        settings_of(tree)
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. {error}") from error
    return wrap_groups(groups, tree.attrs)
