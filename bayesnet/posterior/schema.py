"""The groups of a result: building them, and reading them back on either ArviZ."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from xarray.indexes import PandasIndex

from bayesnet import __version__
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.posterior.mixing.kernels import EDGE
from bayesnet.posterior.mixing.segments import Timeline

# `arviz.InferenceData` under ArviZ 0.23, `xarray.DataTree` under 1.x.
Result: TypeAlias = Any

FORMAT_VERSION = 1
_ATTRIBUTE = "bayesnet"
_FREQUENT = 0.01
_MAX_EDGES = 38  # with the two other variables, ArviZ's limit of 40 subplots


def build_result(
    names: Sequence[str],
    parents: Parents,
    log_score: Floats,
    acceptance: Floats,
    *,
    settings: Mapping[str, Any],
    extra_stats: Mapping[str, tuple[Any, NDArray[Any]]] | None = None,
    resume: Mapping[str, NDArray[Any]] | None = None,
) -> Result:
    """Label draws as ArviZ data. The arrays are copied.

    Parameters
    ----------
    names : sequence of str
    parents : int16 array (chain, draw, node, slot)
    log_score, acceptance : array (chain, draw)
    settings : mapping
        Anything that JSON can hold; `settings_of` returns it.
    extra_stats : mapping, optional
        More variables for `sample_stats`, each as its dimensions and its values.
    resume : mapping of arrays, optional
        The sampler's state; `resume_arrays` returns it.
    """
    parents, n_edges = _trim(parents)
    edges = _traced_edges(parents)
    labels = np.array(names, dtype=object)
    dims = ("chain", "draw")
    stats = {"lp": (dims, log_score), "acceptance_rate": (dims, acceptance), **(extra_stats or {})}
    variables: dict[str, dict[str, Any]] = {
        "posterior": {
            "has_edge": ((*dims, "edge"), edge_presence(parents, edges)),
            "n_edges": (dims, n_edges),
            "log_score": (dims, log_score.copy()),
        },
        "graphs": {"parents": ((*dims, "node", "slot"), parents)},
        "sample_stats": {name: (axes, np.array(values)) for name, (axes, values) in stats.items()},
        "constant_data": {
            "source": ("edge", labels[edges[:, 0]]),
            "target": ("edge", labels[edges[:, 1]]),
        },
    }
    if resume:
        variables["resume"] = {"state": _pack(resume)}
    chain, draw = map(np.arange, log_score.shape)
    coords = coordinates(edge=edge_labels(names, edges), node=labels, chain=chain, draw=draw)
    # Cutting one dataset into groups is quicker than building each.
    whole = xr.Dataset({k: x for group in variables.values() for k, x in group.items()}, coords)
    groups = {name: whole[list(group)] for name, group in variables.items()}
    header = {"format_version": FORMAT_VERSION, "settings": settings}
    groups["posterior"].attrs = {
        "inference_library": "bayesnet",
        "inference_library_version": __version__,
        _ATTRIBUTE: json.dumps(header, default=lambda value: value.tolist()),
    }
    return wrap_groups(groups)


def coordinates(**given: Any) -> xr.Coordinates:
    """Labels for dimensions, and other coordinates as (dimensions, values).

    The indexes are made here because xarray would spend longer guessing their types.
    """
    indexes = {
        dim: PandasIndex(pd.Index(labels, labels.dtype, copy=False, name=dim), dim, labels.dtype)
        for dim, labels in given.items()
        if isinstance(labels, np.ndarray)
    }
    labelled = {dim: index.create_variables()[dim] for dim, index in indexes.items()}
    return xr.Coordinates(given | labelled, indexes)


def wrap_groups(groups: Mapping[str, xr.Dataset], attrs: Mapping[Any, Any] | None = None) -> Result:
    """Put datasets into the container that the installed ArviZ works on."""
    if _arviz_uses_trees():
        # `DataTree.from_dict` would copy every group twice more.
        tree = xr.DataTree()
        tree.attrs = dict(attrs or {})
        tree.children = {name: xr.DataTree(group) for name, group in groups.items()}
        return tree
    import arviz

    container: Any = arviz.InferenceData
    return container(attrs=attrs, **groups)


def groups_of(idata: Result) -> dict[str, xr.Dataset]:
    """The groups of a result, as plain datasets."""
    if isinstance(idata, xr.DataTree):
        return {name: child.to_dataset() for name, child in idata.children.items()}
    return dict(idata)


def settings_of(idata: Result) -> dict[str, Any]:
    """How a result was made: its options, seed, data, and why the run stopped.

    Raises
    ------
    ValueError
        If `idata` is not a result of this package, or is in a newer format.
    """
    try:
        header = json.loads(idata["posterior"].attrs[_ATTRIBUTE])
        found = header["format_version"]
        if found <= FORMAT_VERSION and "parents" in idata["graphs"]:
            return dict(header["settings"])
    except (LookupError, TypeError, AttributeError, ValueError):
        found = FORMAT_VERSION
    if found > FORMAT_VERSION:
        raise ValueError(
            f"The result has format version {found}, and bayesnet {__version__} reads up to "
            f"version {FORMAT_VERSION}. Upgrade bayesnet."
        )
    raise ValueError(f"This {type(idata).__name__} is not a whole result of bayesnet.sample.")


def names_of(idata: Result) -> tuple[str, ...]:
    """The variables, in the order in which parent lists number them."""
    return tuple(map(str, idata["graphs"].variables["node"].values))


def parents_of(idata: Result) -> Parents:
    """Every draw, as (chain, draw, node, slot)."""
    return _by_draw(idata["graphs"].variables["parents"])


def log_score_of(idata: Result) -> Floats:
    """The log score plus log prior of every draw, as (chain, draw)."""
    return _by_draw(idata["posterior"].variables["log_score"])


def stat_of(idata: Result, name: str) -> NDArray[Any] | None:
    """A variable of `sample_stats`, or None if the run has none of that name."""
    stats = idata["sample_stats"].variables
    return np.atleast_1d(stats[name].values) if name in stats else None


def resume_arrays(idata: Result) -> dict[str, NDArray[Any]]:
    """Copies of the arrays given to `build_result` as `resume`; empty if there were none."""
    if "resume" not in idata:
        return {}
    state = idata["resume"]["state"]
    buffer = state.values.tobytes()
    return {
        name: np.ndarray(shape, dtype, buffer, offset).copy()
        for name, dtype, shape, offset in json.loads(state.attrs["contents"])
    }


def edge_presence(parents: Parents, edges: Ints) -> NDArray[np.int8]:
    """Whether each draw has each of `edges`, as (chain, draw, edge)."""
    present = np.zeros((*parents.shape[:2], len(edges)), np.bool_)
    for slot in range(parents.shape[-1]):
        present |= parents[..., slot][..., edges[:, 1]] == edges[:, 0].astype(np.int16)
    return present.view(np.int8)


def edge_labels(names: Sequence[str], edges: Ints) -> NDArray[np.object_]:
    """Distinct labels, "a -> b", that ArviZ can hand to matplotlib."""
    shown = [json.dumps(name, ensure_ascii=False) if "->" in name else name for name in names]
    labels = [f"{shown[source]} -> {shown[target]}" for source, target in edges.tolist()]
    # Two dollar signs would start a formula.
    return np.array([x.replace("$", r"\$") if x.count("$") > 1 else x for x in labels], object)


def _by_draw(variable: xr.Variable) -> NDArray[Any]:
    """The values, with any chain or draw axis put back that a selection dropped."""
    others = [dim for dim in variable.dims if dim not in ("chain", "draw")]
    if variable.ndim < len(others) + 2:
        variable = variable.set_dims(["chain", "draw", *others])
    return variable.values


@cache
def _arviz_uses_trees() -> bool:
    return not version("arviz").startswith("0.")


def _trim(parents: Parents) -> tuple[Parents, Ints]:
    """A copy without the slots that no draw uses, and each draw's number of edges."""
    n_edges = np.zeros(parents.shape[:2], np.int64)
    used = 0
    while used < parents.shape[-1] and (filled := parents[..., used] >= 0).any():
        n_edges += np.count_nonzero(filled, axis=2)
        used += 1
    return np.array(parents[..., : max(used, 1)], np.int16, order="C"), n_edges


def _traced_edges(parents: Parents) -> Ints:
    """The frequent edges, likeliest first. Of too many, those that vary most are kept."""
    timeline = Timeline.of(*parents.shape[:2])
    blocks = [
        (pairs, np.bitwise_count(bits).sum(axis=1) / timeline.total)
        for pairs, bits in timeline.pack_pairs(parents, EDGE)
    ]
    edges, share = map(np.concatenate, zip(*blocks, strict=True))
    kept = np.lexsort((-share, -share * (1 - share)))
    kept = kept[share[kept] >= _FREQUENT][:_MAX_EDGES]
    if not len(kept):  # ArviZ cannot summarise an empty dimension
        return edges[[share.argmax()]] if len(edges) else np.array([[0, parents.shape[2] - 1]])
    return edges[kept[np.argsort(-share[kept], kind="stable")]]


def _pack(arrays: Mapping[str, NDArray[Any]]) -> xr.Variable:
    """One variable of bytes: netCDF would change some types and shapes, and is slow with many."""
    contents, buffer = [], bytearray()
    for name, values in arrays.items():
        array = np.asarray(values)
        contents.append((name, array.dtype.str, array.shape, len(buffer)))
        buffer += array.tobytes()
    attrs = {"contents": json.dumps(contents)}
    return xr.Variable("byte", np.frombuffer(buffer, np.uint8), attrs)
