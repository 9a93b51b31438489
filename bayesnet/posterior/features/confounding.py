"""The features of a posterior over MAGs that one over DAGs does not have."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet._utils.arrays import Flags
from bayesnet._utils.validation import check_count, check_probability
from bayesnet.graphs.ancestral.orientation import Rules
from bayesnet.graphs.ancestral.visibility import mark_visible
from bayesnet.posterior.draws import Estimate, Sample
from bayesnet.posterior.features.directions import KNOWLEDGE, OPEN, V_STRUCTURES
from bayesnet.posterior.features.indicators import keep_slots
from bayesnet.posterior.features.pags import (
    PAG_EDGES,
    DrawnPags,
    Pag,
    drawn_pags,
    open_mags,
    rules_of,
)
from bayesnet.posterior.mixing.kernels import ADJACENCY, EDGE
from bayesnet.posterior.networks import Mags
from bayesnet.posterior.schema import Result

_MIRRORED = dict(zip(PAG_EDGES, ("<--", "-->", "<->", "<-o", "o->", "o-o"), strict=True))


def confounding_probabilities(idata: Result) -> xr.DataArray:
    """The probability of source <-> target: a hidden common cause, and neither causes the other.

    Parameters
    ----------
    idata : result of `sample` with `confounders`

    Returns
    -------
    xarray.DataArray
        Symmetric, and laid out like `edge_probabilities`. It includes draws in which an equivalent
        graph has a directed edge there. `pag_table` has the part that the data insist on.
    """
    return _confounding(open_mags(idata, "confounding_probabilities"))


def visible_probabilities(idata: Result) -> xr.DataArray:
    """The probability of a visible edge: source causes target, and no hidden cause joins them.

    Other directed edges of a MAG may be confounded as well as causal.

    Parameters
    ----------
    idata : result of `sample` with `confounders`

    Returns
    -------
    xarray.DataArray
        Laid out like `edge_probabilities`.
    """
    return _visible(open_mags(idata, "visible_probabilities"))


def pag_table(idata: Result, threshold: float = 0.05) -> pd.DataFrame:
    """For each pair of variables, the probability of each edge that a PAG can have.

    The marks include those that the run's knowledge settles.

    Parameters
    ----------
    idata : result of `sample` with `confounders`
    threshold : float
        Leave out pairs that are less likely to be adjacent, and those that never are.

    Returns
    -------
    pandas.DataFrame
        ``source``, ``target``, the likeliest ``marks``, and the probability of ``adjacency``. That
        is the sum of the columns ``-->``, ``<--``, ``<->``, ``o->``, ``<-o`` and ``o-o``. Each
        probability has a column ``*_mcse``. The likeliest adjacency comes first.
    """
    check_probability("threshold", threshold)
    sample = open_mags(idata, "pag_table")
    return sample.table(_pag_columns(drawn_pags(sample, rules_of(sample)), threshold), "adjacency")


def likeliest_pags(idata: Result, top: int | None = 10) -> pd.DataFrame:
    """The likeliest equivalence classes.

    Parameters
    ----------
    idata : result of `sample` with `confounders`
    top : int or None
        How many to list. None lists all that occur.

    Returns
    -------
    pandas.DataFrame
        Columns ``pag`` (MixedGraph objects), ``probability`` and ``mcse``; likeliest first.
    """
    if top is not None:
        check_count("top", top, 1)
    sample = open_mags(idata, "likeliest_pags")
    pags = drawn_pags(sample, rules_of(sample))
    _, first, classes, counts = np.unique_all(_as_keys(pags))
    kept = np.argsort(-counts, kind="stable")[:top]
    mixing = pags.mixing(classes == kept[:, None])
    graphs = [Pag(sample.names, pags.marks(draw), pags.rules) for draw in first[kept]]
    return sample.table({"pag": graphs, "probability": mixing.mean, "mcse": mixing.total_error})


def hidden_cause_probability(
    idata: Result, nodes: Hashable | Iterable[Hashable] | None = None
) -> Estimate:
    """The probability that the data need a hidden cause: that the PAG has a bidirected edge.

    Without one, some DAG has the same independences. That does not rule a hidden cause out.

    Parameters
    ----------
    idata : result of `sample` with `confounders`
    nodes : name or list of names, optional
        Count only bidirected edges at these variables.

    Returns
    -------
    float
        With its Monte Carlo standard error as the attribute ``mcse``.
    """
    sample = open_mags(idata, "hidden_cause_probability")
    chosen = sample.nodes(sample.names if nodes is None else nodes)
    pags = drawn_pags(sample, rules_of(sample))
    return sample.mean(pags.where("<->")[np.isin(pags.pairs, chosen).any(axis=1)].any(axis=0))


def mags(idata: Result) -> Mags:
    """The draws of a run with `confounders`, chain after chain.

    Returns
    -------
    sequence of MixedGraph
        They are built on demand, so the sequence is small.
    """
    sample = open_mags(idata, "mags")
    assert sample.spouses is not None
    return Mags(sample.names, sample.parents, sample.spouses)


def mag_edge_table(sample: Sample, threshold: float, direction: float) -> pd.DataFrame:
    """`edge_table` for draws that are MAGs."""
    rules = rules_of(sample)
    pags = drawn_pags(sample, rules)
    found = _pag_columns(pags, threshold)
    columns = {name: found[name] for name in ("source", "target", "adjacency", "adjacency_mcse")}
    source, target = (np.array(sample.nodes(found[end]), int) for end in ("source", "target"))
    edge = sample.matrix("edge", sample.pack(EDGE))
    matrices = {"forward": edge, "backward": edge.T, "confounded": _confounding(sample)}
    for name, matrix in (matrices | {"visible": _visible(sample)}).items():
        columns[name] = matrix.values[source, target]
        columns[f"{name}_mcse"] = matrix["mcse"].values[source, target]
    by_data = found["-->"]
    if rules.forbidden is not None:
        by_data = _pag_columns(drawn_pags(sample, Rules(True, False)), threshold)["-->"]
    needed = direction * found["adjacency"] * (1 - 1e-12)
    grounds = [(chance >= needed) & (chance > 0) for chance in (by_data, found["-->"])]
    columns |= {"identified": found["-->"], "identified_mcse": found["-->_mcse"]}
    columns["directed_by"] = np.select(grounds, [V_STRUCTURES, KNOWLEDGE], OPEN).astype(object)
    columns |= {name: found[name] for name in ("marks", "marks_probability")}
    return sample.table(columns, by="adjacency")


def _confounding(sample: Sample) -> xr.DataArray:
    assert sample.spouses is not None
    blocks = sample.timeline.pack_pairs(sample.spouses, ADJACENCY)
    return sample.matrix("confounding", blocks, symmetric=True)


def _visible(sample: Sample) -> xr.DataArray:
    assert sample.spouses is not None
    visible = np.empty(sample.parents.shape, np.bool_)
    mark_visible(sample.parents, sample.spouses, visible, np.empty(len(sample.names), np.int64))
    blocks = sample.timeline.pack_pairs(keep_slots(sample.parents, visible), EDGE)
    return sample.matrix("visible", blocks)


def _pag_columns(pags: DrawnPags, threshold: float) -> dict[str, np.ndarray]:
    """The columns of `pag_table`, with each pair in the direction that its edge more often has."""
    sample, adjacent = pags.sample, pags.ends > 0
    kept = np.lexsort(pags.pairs.T[::-1])
    kept = kept[adjacent.mean(axis=1)[kept] >= threshold]
    low, high = pags.pairs[kept].T
    edge = sample.matrix("edge", sample.pack(EDGE)).values
    rising = edge[low, high] >= edge[high, low]
    source, target = np.where(rising, (low, high), (high, low))
    indicators: dict[str, Flags] = {"adjacency": adjacent[kept]}
    for symbol, mirrored in _MIRRORED.items():
        either = pags.where(symbol)[kept], pags.where(mirrored)[kept]
        indicators[symbol] = np.where(rising[:, None], *either)
    numbers: dict[str, np.ndarray] = {}
    for name, holds in indicators.items():
        mixing = pags.mixing(holds)
        numbers |= {name: mixing.mean, f"{name}_mcse": mixing.total_error}
    chances = np.array([numbers[symbol] for symbol in PAG_EDGES])
    return {
        "source": sample.labels(source),
        "target": sample.labels(target),
        "marks": np.array(PAG_EDGES, object)[chances.argmax(axis=0)],
        "marks_probability": chances.max(axis=0),
    } | numbers


def _as_keys(pags: DrawnPags) -> np.ndarray:
    """One value for each draw, the same for the same PAG."""
    rows = np.pad(pags.ends.T, ((0, 0), (0, 1)))  # a key cannot be empty
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel()
