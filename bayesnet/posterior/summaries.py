"""Single graphs that stand for a posterior."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.validation import check_probability
from bayesnet.graphs.equivalence import cpdag_marks
from bayesnet.graphs.mixed_graph import MixedGraph
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features.directions import (
    DIRECTION,
    GROUNDS,
    OPEN,
    directions_of,
    without_cycles,
)
from bayesnet.posterior.features.pags import drawn_pags, rules_of
from bayesnet.posterior.networks import Dags
from bayesnet.posterior.pag_consensus import consensus_pag
from bayesnet.posterior.schema import Result, log_score_of, stat_of

if TYPE_CHECKING:
    import networkx as nx


class Consensus(MixedGraph):
    """A MixedGraph whose `directed_by` maps each arrow, (source, target), to what it rests on."""

    directed_by: dict[tuple[str, str], str]


def consensus(idata: Result, threshold: float = 0.5, direction: float = DIRECTION) -> MixedGraph:
    """The likely adjacencies, directed only where the data or stated knowledge give the direction.

    Parameters
    ----------
    idata : result of `sample`
    threshold : float
        An adjacency is kept if its probability is above this.
    direction : float
        It is directed if one direction is identified, in the sense of `edge_table`, in at least
        this share of its probability, and is itself above `threshold`.

    Returns
    -------
    MixedGraph
        With no directed cycle: the weakest edge of one is left undirected. It need not be a
        CPDAG, nor equivalent to any draw. Its attribute ``directed_by`` maps each arrow, as
        (source, target), to "v-structures", "interventions", "form" or "knowledge".

        With `confounders` it is a legal PAG instead, with the likeliest marks, whatever
        `direction` is. It departs from those, and from `threshold`, only to stay legal.
    """
    check_probability("threshold", threshold)
    check_probability("direction", direction)
    sample = Sample.of(idata, mags=True, lags=True)
    if sample.spouses is not None:
        return consensus_pag(drawn_pags(sample, rules_of(sample)), threshold)
    directions = directions_of(sample)
    edge, grounds, names = directions.edge.values, directions.grounds(direction), sample.names
    directed = without_cycles((grounds > 0) & (edge > threshold), edge)
    graph = Consensus(names, (edge + edge.T > threshold).astype(np.int8) + directed)
    graph.directed_by = {
        (names[a], names[b]): GROUNDS[grounds[a, b]] for a, b in np.argwhere(directed)
    }
    graph.edge_attributes = {
        (names[a], names[b]): {
            "probability": round(float(edge[a, b] + edge[b, a]), 4),
            "forward": round(float(edge[a, b]), 4),
            "backward": round(float(edge[b, a]), 4),
            "directed_by": graph.directed_by.get((names[a], names[b]), OPEN),
            **({} if sample.converged else {"converged": "no"}),
        }
        for a, b in np.argwhere(graph.marks * ~directed.T)
    }
    return graph


def best_dag(idata: Result) -> nx.DiGraph:
    """The draw with the highest score, prior included.

    With missing values, scores are measured from the mean of their own imputation.

    Returns
    -------
    networkx.DiGraph
        Its score is ``dag.graph["log_score"]``.
    """
    sample, draw = Sample.of(idata, lags=True), _best_draw(idata)
    dag = Dags(sample.names, sample.parents)[draw]
    dag.graph["log_score"] = float(log_score_of(idata).flat[draw])
    return dag


def best_cpdag(idata: Result) -> MixedGraph:
    """The equivalence class of `best_dag`, given the run's interventions.

    Returns
    -------
    MixedGraph
    """
    sample = Sample.of(idata, lags=True)
    parents = sample.parents[_best_draw(idata)]
    return MixedGraph(sample.names, cpdag_marks(parents, sample.regimes))


def _best_draw(idata: Result) -> int:
    return int(comparable_scores(idata).argmax())


def comparable_scores(idata: Result) -> Floats:
    """The scores as (chain, draw), with those of all imputations shifted to one mean."""
    scores, imputation = log_score_of(idata).copy(), stat_of(idata, "imputation")
    if imputation is not None:
        overall = scores.mean()
        for label in np.unique(imputation):
            scores[:, imputation == label] += overall - scores[:, imputation == label].mean()
    return scores
