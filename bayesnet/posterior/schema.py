"""The groups of a result: building them, and reading them back on either ArviZ."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from xarray.indexes import PandasIndex

from bayesnet import __version__
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet.posterior.migration import migrated_header, migrated_log_prior
from bayesnet.posterior.mixing.kernels import EDGE
from bayesnet.posterior.mixing.segments import Timeline
from bayesnet.posterior.saved_state import pack_state, unpack_state
from bayesnet.posterior.settings import Settings
from bayesnet.posterior.soundness import sound_lists

FORMAT_VERSION = 2
# The lists of nodes that a draw can have, each with the name of its last axis.
SLOTS = {"parents": "slot", "spouses": "spouse_slot"}
DRAW_AXES = ("chain", "draw")
_ATTRIBUTE = "bayesnet"
_FREQUENT = 0.01
_MAX_EDGES = 38  # with the two other variables, ArviZ's limit of 40 subplots


class Result(Protocol):
    """`arviz.InferenceData` under ArviZ 0.23, `xarray.DataTree` under 1.x."""

    @property
    def attrs(self) -> Mapping[Any, Any]: ...
    @property
    def posterior(self) -> Any: ...
    @property
    def sample_stats(self) -> Any: ...
    def __getitem__(self, group: str, /) -> Any: ...
    def __contains__(self, group: object, /) -> bool: ...
    def sel(self, *args: Any, **labels: Any) -> "Result": ...
    def isel(self, *args: Any, **positions: Any) -> "Result": ...
    def to_netcdf(self, *args: Any, **options: Any) -> Any: ...


def build_result(
    names: Sequence[str],
    parents: Parents,
    log_score: Floats,
    acceptance: Floats,
    spouses: Parents | None = None,
    *,
    settings: Mapping[str, Any],
    log_prior: Floats | None = None,
    extra_stats: Mapping[str, tuple[Any, NDArray[Any]]] | None = None,
    resume: Mapping[str, NDArray[Any]] | None = None,
) -> Result:
    """Label draws as ArviZ data. The arrays are copied.

    Parameters
    ----------
    names : sequence of str
    parents : int16 array (chain, draw, node, slot)
    log_score, acceptance : array (chain, draw)
    spouses : int16 array (chain, draw, node, slot), optional
        The bidirected edges of MAGs, each listed at both its ends.
    settings : mapping
        Anything that JSON can hold; `settings_of` returns it.
    log_prior : array (chain, draw), optional
        The prior's part in `log_score`.
    extra_stats : mapping, optional
        More variables for `sample_stats`, each as its dimensions and its values.
    resume : mapping of arrays, optional
        The sampler's state; `resume_arrays` returns it.
    """
    lists = {"parents": parents} | ({} if spouses is None else {"spouses": spouses})
    lists = {name: np.array(trimmed(x), np.int16, order="C") for name, x in lists.items()}
    edges, labels = _traced_edges(lists["parents"]), np.array(names, dtype=object)
    stats = {"lp": (DRAW_AXES, log_score), "acceptance_rate": (DRAW_AXES, acceptance)}
    stats |= ({} if log_prior is None else _split_score(log_score, log_prior)) | dict(
        extra_stats or {}
    )
    variables: dict[str, dict[str, Any]] = {
        "posterior": {
            "has_edge": ((*DRAW_AXES, "edge"), _plottable(edge_presence(lists["parents"], edges))),
            "n_edges": (DRAW_AXES, _plottable(_count_edges(lists))),
            "log_score": (DRAW_AXES, log_score.copy()),
        },
        "graphs": {name: ((*DRAW_AXES, "node", SLOTS[name]), x) for name, x in lists.items()},
        "sample_stats": {name: (axes, np.array(values)) for name, (axes, values) in stats.items()},
        "constant_data": {
            "source": ("edge", labels[edges[:, 0]]),
            "target": ("edge", labels[edges[:, 1]]),
        },
    }
    if resume:
        variables["resume"] = {"state": pack_state(resume)}
    chain, draw = map(np.arange, log_score.shape)
    coords = coordinates(edge=edge_labels(names, edges), node=labels, chain=chain, draw=draw)
    # Cutting one dataset into groups is quicker than building each.
    whole = xr.Dataset({k: x for group in variables.values() for k, x in group.items()}, coords)
    groups = {name: whole[list(group)] for name, group in variables.items()}
    header = {
        "format_version": FORMAT_VERSION,
        # These three tell what a selection has moved or cut.
        "names": list(names),
        "slots": {name: x.shape[-1] for name, x in lists.items()},
        "imputations": len(np.unique(stats["imputation"][1])) if "imputation" in stats else 1,
        "settings": {"graph": "dag" if spouses is None else "mag", "lags": 0, **settings},
    }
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
    result: Result = container(attrs=attrs, **groups)
    return result


def groups_of(idata: Result) -> dict[str, xr.Dataset]:
    """The groups of a result, as plain datasets."""
    if isinstance(idata, xr.DataTree):
        return {name: child.to_dataset() for name, child in idata.children.items()}
    return dict(idata)  # type: ignore[call-overload]


def settings_of(idata: Result) -> Settings:
    """How a result was made, as a dictionary: its options, seed, data, and why the run stopped.

    Raises
    ------
    ValueError
        If `idata` is not a result of this package, or is in a newer format.
    """
    settings: Settings = header_of(idata)["settings"]
    return settings


def header_of(idata: Result) -> dict[str, Any]:
    """The JSON object that a result carries, in the current format."""
    try:
        header = json.loads(idata["posterior"].attrs[_ATTRIBUTE])
        if header["format_version"] == 1:
            header = migrated_header(header, stat_of(idata, "imputation"))
        found = header["format_version"]
        if found <= FORMAT_VERSION and header["names"] and all(_holds(idata, header)):
            return dict(header)
    except (LookupError, TypeError, AttributeError, ValueError):
        found = FORMAT_VERSION
    if found > FORMAT_VERSION:
        raise ValueError(
            f"The result has format version {found}, and bayesnet {__version__} reads up to "
            f"version {FORMAT_VERSION}. Upgrade bayesnet."
        )
    raise ValueError(
        f"This {type(idata).__name__} is not a whole result of bayesnet.sample. To thin, join or "
        "save results and keep their graphs, use bayesnet.thin, bayesnet.join and bayesnet.save."
    )


def migrated(idata: Result) -> Result:
    """A result in the current format."""
    header, groups = header_of(idata), groups_of(idata)
    if "migrated_from" not in header or "log_prior" in groups["sample_stats"]:
        return idata
    log_prior = migrated_log_prior(names_of(idata), parents_of(idata), header["settings"])
    axes = groups["sample_stats"]["lp"].dims
    for name, (_, values) in _split_score(log_score_of(idata), log_prior).items():
        kept = {axis: 0 for axis in DRAW_AXES if axis not in axes}
        groups["sample_stats"] = groups["sample_stats"].assign(
            {name: xr.Variable(DRAW_AXES, values).isel(kept)}
        )
    groups["posterior"] = groups["posterior"].assign_attrs({_ATTRIBUTE: json.dumps(header)})
    return wrap_groups(groups, idata.attrs)


def names_of(idata: Result) -> tuple[str, ...]:
    """The variables, in the order in which lists number them. Reordering `node` leaves it."""
    return tuple(header_of(idata)["names"])


def parents_of(idata: Result) -> Parents:
    """Every draw's directed edges, as (chain, draw, node, slot)."""
    return lists_of(idata)["parents"]


def lists_of(idata: Result) -> dict[str, Parents]:
    """Every draw's `parents` and, for MAGs, `spouses`, whatever was transposed or reordered.

    Raises
    ------
    ValueError
        If a selection has cut into the graphs, or they are damaged.
    """
    header, graphs = header_of(idata), idata["graphs"].variables
    draw_labels(idata)
    places, lists = _node_places(graphs, header["names"]), {}
    for name in _list_names(header):
        values = _arranged(graphs, name, *DRAW_AXES, "node", SLOTS[name])[:, :, places]
        lists[name] = sound_lists(name, values, directed=name == "parents")
    if {name: x.shape[-1] for name, x in lists.items()} != header.get("slots"):
        check_edge_counts(idata, lists)
    return lists


def draw_labels(idata: Result) -> dict[str, NDArray[Any]]:
    """The labels of the chains and of the draws, on which all groups must agree."""
    groups = [idata[name].variables for name in ("graphs", "posterior", "sample_stats")]
    labels = {}
    for axis in DRAW_AXES:
        first, *others = (np.atleast_1d(x[axis].values if axis in x else ()) for x in groups)
        if not all(np.array_equal(first, other) for other in others):
            raise ValueError(
                f"The groups of the result do not hold the same {axis}s. Select from the whole "
                "result, or use bayesnet.thin."
            )
        if len(np.unique(first)) < len(first):
            raise ValueError(
                f"The result holds some {axis}s twice, so its errors would be too small. To put "
                "runs together, use bayesnet.join."
            )
        labels[axis] = first
    return labels


def log_score_of(idata: Result) -> Floats:
    """The log score plus log prior of every draw, as (chain, draw)."""
    return _arranged(idata["posterior"].variables, "log_score", *DRAW_AXES)


def stat_of(idata: Result, name: str) -> NDArray[Any] | None:
    """A variable of `sample_stats`, with chain and draw first, or None if the run has none."""
    stats = idata["sample_stats"].variables
    if name not in stats:
        return None
    return np.atleast_1d(stats[name].transpose(*DRAW_AXES, ..., missing_dims="ignore").values)


def resume_arrays(idata: Result) -> dict[str, NDArray[Any]]:
    """Copies of the arrays given to `build_result` as `resume`, or none if they are unusable."""
    whole = "resume" in idata and "state" in idata["resume"]
    return unpack_state(idata["resume"].variables["state"]) if whole else {}


def check_edge_counts(idata: Result, lists: Mapping[str, Parents]) -> None:
    """Refuse lists that have lost or gained edges since `n_edges` was counted."""
    stored = _arranged(idata["posterior"].variables, "n_edges", *DRAW_AXES)
    if not np.array_equal(stored, _count_edges(lists)):
        raise ValueError(
            "The result's graphs do not have the numbers of edges in its n_edges: some slots were "
            "cut off, or it is damaged."
        )


def trimmed(lists: Parents) -> Parents:
    """A view without the slots that no list uses. One is always kept."""
    used = 1
    while used < lists.shape[-1] and lists[..., used].max(initial=-1) >= 0:
        used += 1
    return lists[..., :used]


def padded(lists: Parents, slots: int) -> Parents:
    """`lists` with at least so many slots."""
    if lists.shape[-1] >= slots:
        return lists
    return np.concatenate(
        [lists, np.full((*lists.shape[:-1], slots - lists.shape[-1]), -1, lists.dtype)], -1
    )


def join_lists(pieces: Sequence[Parents], axis: int) -> Parents:
    """Concatenate lists that differ in their numbers of slots."""
    slots = max(piece.shape[-1] for piece in pieces)
    return np.concatenate([padded(piece, slots) for piece in pieces], axis)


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


def _list_names(header: Mapping[str, Any]) -> list[str]:
    return ["parents", "spouses"] if header["settings"]["graph"] == "mag" else ["parents"]


def _holds(idata: Result, header: Mapping[str, Any]) -> list[bool]:
    """Whether each array is there that a result cannot do without."""
    imputed = header["imputations"] > 1
    return [
        *(name in idata["graphs"].variables for name in _list_names(header)),
        "log_score" in idata["posterior"].variables,
        ("imputation" in idata["sample_stats"].variables) == imputed,
    ]


def _arranged(variables: Mapping[str, xr.Variable], name: str, *axes: str) -> NDArray[Any]:
    """The values along `axes`, with any chain or draw axis put back that a selection dropped."""
    found = variables[name].dims if name in variables else ("none",)
    if {*found, *DRAW_AXES} != set(axes):
        raise ValueError(
            f"The result's {name} must keep the dimensions {', '.join(axes)}. Select from what is "
            "computed from the result, not from its graphs."
        )
    return (variables[name] if found == axes else variables[name].set_dims(axes)).values


def _node_places(graphs: Mapping[str, xr.Variable], names: list[str]) -> slice | Ints:
    """Where each of `names` stands along the axis `node`."""
    labels = [str(x) for x in np.ravel(graphs["node"].values)] if "node" in graphs else []
    if labels == names:
        return slice(None)
    if sorted(labels) == sorted(names):
        return pd.Index(labels).get_indexer(pd.Index(names))
    absent = [name for name in names if name not in labels]
    raise ValueError(
        f"The result's graphs {f'lack {quoted(absent)}' if absent else 'have too many nodes'}. A "
        "graph needs each of its nodes once, under its own name. Select from what is computed "
        "from the result, as in edge_probabilities(idata).sel(source=names, target=names)."
    )


def _count_edges(lists: Mapping[str, Parents]) -> Ints:
    counts = {name: np.count_nonzero(x >= 0, axis=(2, 3)) for name, x in lists.items()}
    return counts["parents"] + counts.get("spouses", 0) // 2


def _split_score(log_score: Floats, log_prior: Floats) -> dict[str, Any]:
    # ArviZ would take a variable named `log_likelihood` for that of each observation.
    return {
        "log_prior": (DRAW_AXES, log_prior),
        "graph_log_likelihood": (DRAW_AXES, log_score - log_prior),
    }


@cache
def _arviz_uses_trees() -> bool:
    return not version("arviz").startswith("0.")


def _plottable(counts: NDArray[Any]) -> NDArray[Any]:
    """ArviZ's rank plot fails on integers that never change, but not on such floats."""
    return counts.astype(float) if counts.size and counts.min() == counts.max() else counts


def _traced_edges(parents: Parents) -> Ints:
    """The frequent edges that vary, likeliest first. Of too many, those that vary most."""
    timeline = Timeline.of(*parents.shape[:2])
    blocks = [
        (pairs, np.bitwise_count(bits).sum(axis=1) / timeline.total)
        for pairs, bits in timeline.pack_pairs(parents, EDGE)
    ]
    edges, share = map(np.concatenate, zip(*blocks, strict=True))
    kept = np.lexsort((-share, -share * (1 - share)))
    kept = kept[(share[kept] >= _FREQUENT) & (share[kept] < 1)][:_MAX_EDGES]
    if not len(kept):  # ArviZ cannot summarise an empty dimension
        return (
            edges[[(share * (1 - share)).argmax()]]
            if len(edges)
            else np.array([[0, parents.shape[2] - 1]])
        )
    return edges[kept[np.argsort(-share[kept], kind="stable")]]
