"""Features of a run with lags, whose nodes are the variables at lag 0, then at lag 1, and so on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from bayesnet._utils.arrays import Ints, Parents
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features.lag_kernels import mark_cyclic_paths
from bayesnet.posterior.mixing.kernels import EDGE, WORD
from bayesnet.posterior.mixing.segments import Timeline
from bayesnet.posterior.schema import Result


def lag_probabilities(idata: Result) -> xr.DataArray:
    """The probability of an edge from each variable, some steps earlier, to each variable.

    Parameters
    ----------
    idata : result of `sample`

    Returns
    -------
    xarray.DataArray
        Dimensions ``(source, target, lag)``, with lags from 0, the same step, to the run's `lags`.
        The coordinate ``mcse`` holds each probability's Monte Carlo standard error.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> series = pd.DataFrame({"rain": np.random.default_rng(1).normal(size=200)})
    >>> series["flow"] = series["rain"].shift(fill_value=0) + np.random.default_rng(2).random(200)
    >>> chances = bn.lag_probabilities(bn.sample(series, "bge", lags=1, seed=1))
    >>> float(chances.sel(source="rain", target="flow", lag=1))
    1.0
    """
    sample = Sample.of(idata, lags=True)
    edges = sample.matrix("lag", sample.timeline.pack_pairs(sample.parents, EDGE))
    size, dims = len(sample.variables), ("source", "target", "lag")
    mean, error = (
        x.values[:, :size].reshape(-1, size, size).transpose(1, 2, 0)
        for x in (edges, edges["mcse"])
    )
    labels = np.array(sample.variables, dtype=object)
    coords: dict[str, Any] = {"source": labels, "target": labels, "lag": np.arange(sample.lags + 1)}
    return xr.DataArray(mean, coords | {"mcse": (dims, error)}, dims, "edge_at_lag", edges.attrs)


def with_lag_column(sample: Sample, columns: dict[str, Any], sources: Ints) -> dict[str, Any]:
    """The columns of a table of edges, with each source as a variable and its lag."""
    if not sample.lags:
        return columns
    lag, variable = np.divmod(sources, len(sample.variables))
    ends = {"source": sample.labels(variable), "target": columns["target"], "lag": lag}
    return ends | {name: values for name, values in columns.items() if name not in ends}


def repeated_in_time(sample: Sample) -> Parents:
    """The draws with their edges also at each earlier step, as far as the lags reach."""
    size, total = len(sample.variables), len(sample.names)
    present = sample.parents[:, :size]
    shifted = [
        np.where((present >= 0) & (present < total - shift), present + np.int16(shift), -1)
        for shift in range(0, total, size)
    ]
    return -np.sort(-np.concatenate(shifted, axis=1).astype(np.int16))


def cyclic_path_blocks(parents: Parents, timeline: Timeline) -> Iterator[tuple[Ints, Ints]]:
    """As `path_blocks`, for edges at any lag, which can form cycles."""
    size = parents.shape[1]
    masks = np.empty(size, np.int64)
    for first in range(0, size, WORD):
        bits = np.zeros((size, WORD, timeline.words), np.int64)
        mark_cyclic_paths(parents, timeline.positions, first, masks, bits)
        target, source = np.nonzero(bits.any(axis=2))
        yield np.column_stack((first + source, target)), bits[target, source]
