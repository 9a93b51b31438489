"""What the plots of the chains show, apart from how it is drawn."""

from typing import Any, NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.graphs.drawing.labels import distinct_labels
from bayesnet.posterior.mixing.kernels import EDGE
from bayesnet.posterior.mixing.segments import Timeline
from bayesnet.posterior.schema import Result, names_of, parents_of
from bayesnet.posterior.summaries import comparable_scores

NEAR = 0.1  # how far a chain may be from the others before its edge is named


class Trace(NamedTuple):
    """One chain's scores, and their running mean."""

    name: str
    scores: Floats
    centres: Floats  # of the windows, in draws
    means: Floats


class Agreement(NamedTuple):
    """The frequency of each edge that is not rare, as (chain, edge)."""

    chains: list[str]
    others: Floats  # in all the other chains
    own: Floats
    named: list[tuple[str, float, float]]  # the edges furthest apart, with those two frequencies


def traces(idata: Result) -> list[Trace]:
    """A trace for each chain."""
    found = []
    for name, scores in zip(_chain_names(idata), comparable_scores(idata), strict=True):
        window = max(1, len(scores) // 25)
        means = np.convolve(scores, np.full(window, 1 / window), "valid")
        found.append(
            Trace(name, scores, np.arange(len(means), dtype=float) + (window - 1) / 2, means)
        )
    return found


def agreement(idata: Result) -> Agreement:
    """Each chain against the others. A single chain is cut into halves."""
    names, (chains, edges, own) = distinct_labels(names_of(idata)), _frequencies(idata)
    others = (own.sum(axis=0) - own) / (len(own) - 1)
    gaps = np.abs(own - others)
    named: list[tuple[str, float, float]] = []
    for edge in np.argsort(-gaps.max(axis=0))[:50]:
        chain = gaps[:, edge].argmax()
        x, y = others[chain, edge], own[chain, edge]
        crowded = any(abs(x - a) < 0.45 and abs(y - b) < 0.04 for _, a, b in named)
        if gaps[chain, edge] > NEAR and len(named) < 6 and not crowded:
            named.append((" → ".join(names[node] for node in edges[edge]), x, y))
    return Agreement(chains, others, own, named)


def _chain_names(idata: Result) -> list[str]:
    return [f"chain {chain}" for chain in np.atleast_1d(idata["posterior"]["chain"])]


def _frequencies(idata: Result) -> tuple[list[str], Any, Any]:
    """The names of the chains, the edges that are not rare in all, and (chain, edge) shares."""
    parents = parents_of(idata)
    chains, draws = parents.shape[:2]
    if chains * draws < 2:
        raise ValueError("It takes at least two draws to compare chains.")
    groups = _chain_names(idata) if chains > 1 else ["first half", "second half"]
    timeline = Timeline.of(chains, draws)
    owner = np.arange(timeline.total) * len(groups) // timeline.total
    masks = timeline.pack_events(owner, np.arange(timeline.total), len(groups))
    edges, shares = [], []
    for pairs, bits in timeline.pack_pairs(parents, EDGE):
        counts = np.array([np.bitwise_count(bits & mask).sum(axis=1) for mask in masks])
        share = counts / np.bincount(owner)[:, None]
        kept = share.max(axis=0) >= 0.01
        edges.append(pairs[kept])
        shares.append(share[:, kept])
    return groups, np.concatenate(edges), np.concatenate(shares, axis=1)
