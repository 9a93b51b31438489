"""The sampler's state within a result: bytes that only the version that wrote them reads."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bayesnet import __version__


def pack_state(arrays: Mapping[str, NDArray[Any]]) -> xr.Variable:
    """One variable of bytes: netCDF would change some types and shapes, and is slow with many."""
    entries, buffer = [], bytearray()
    for name, values in arrays.items():
        array = np.asarray(values)
        entries.append((name, array.dtype.str, array.shape, len(buffer)))
        buffer += array.tobytes()
    contents = json.dumps(entries)
    attrs = {"contents": contents, "seal": _seal(contents, buffer)}
    return xr.Variable("byte", np.frombuffer(buffer, np.uint8), attrs)


def unpack_state(state: xr.Variable) -> dict[str, NDArray[Any]]:
    """Copies of the arrays, or nothing if they have changed or are those of another version.

    Kernels trust a state, and its layout is free to change between versions.
    """
    buffer, contents = state.values.tobytes(), str(state.attrs.get("contents"))
    if state.attrs.get("seal") != _seal(contents, buffer):
        return {}
    return {
        name: np.ndarray(shape, dtype, buffer, offset).copy()
        for name, dtype, shape, offset in json.loads(contents)
    }


def _seal(contents: str, buffer: bytes | bytearray) -> str:
    digest = hashlib.sha256(f"{__version__} {contents}".encode())
    digest.update(buffer)
    return digest.hexdigest()
