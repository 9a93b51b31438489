"""Data from random networks whose true graph is known."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_count
from bayesnet.data.limits import MAX_LEVELS, check_size
from bayesnet.data.mechanisms import RESPONSES, respond
from bayesnet.data.names import default_names

KINDS = ("gaussian", "discrete", *RESPONSES)


def simulate(
    variables: int | None = None,
    rows: int = 1000,
    *,
    kind: str = "gaussian",
    mean_degree: float = 2.0,
    levels: int = 3,
    latents: int = 0,
    dag: nx.DiGraph | None = None,
    seed: int | np.random.Generator | None = None,
) -> tuple[pd.DataFrame, nx.DiGraph]:
    """Draw a network at random, and data from it.

    A Gaussian variable is a weighted sum of its parents plus standard normal noise, scaled to
    variance one, so that variances do not betray the causal order. The weights have a random sign
    and a size between 0.4 and 1. A discrete variable has a distribution drawn from Dirichlet(1/2)
    for each combination of its parents' levels.

    Parameters
    ----------
    variables : int, optional
        The number of columns, named X0, X1 and so on in no causal order. Not needed with `dag`.
    rows : int
        The number of observations.
    kind : str
        "gaussian" or "discrete", or one of these, whose weights are drawn in the same way:

        - "curved": each effect is a bend, a wave or a step;
        - "interacting": one parent's slope depends on another;
        - "skewed": linear effects with gamma noise;
        - "positive": effects multiply, and the noise is bounded;
        - "censored": Gaussian, with up to 40% of each column recorded at a detection limit;
        - "ordinal": Gaussian, recorded on a scale from 1 to 7;
        - "binary": logistic regressions;
        - "count": Poisson regressions with extra zeros;
        - "mixed": measurements, ratings, yes/no answers, counts and names.
    mean_degree : float
        The average number of neighbours of a node, as far as the number of nodes allows.
    levels : int
        The number of levels of each discrete variable.
    latents : int
        Hidden common causes, L0, L1 and so on, each of two or three columns. They are in the
        graph but not in the data.
    dag : networkx.DiGraph, optional
        A graph to use in place of a random one. An edge's "weight" is used if it has one.
    seed : int or numpy.random.Generator, optional

    Returns
    -------
    data : pandas.DataFrame
    truth : networkx.DiGraph
        Hidden nodes have the attribute ``latent=True``. Gaussian edges have a "coefficient": the
        direct effect on the scale of the data.

    Examples
    --------
    >>> data, truth = simulate(10, 500, seed=1)
    >>> data.shape, truth.number_of_edges()
    ((500, 10), 10)
    """
    if kind not in KINDS:
        raise OptionError("kind", f"must be one of {KINDS}, not {kind!r}.")
    if dag is not None:
        _check_dag(dag, variables)
        variables = len(dag)
    size = check_count("variables", variables, least=2 if latents else 1)
    check_size(check_count("rows", rows, least=1), size + check_count("latents", latents, least=0))
    check_count("levels", levels, 2, MAX_LEVELS)
    rng = np.random.default_rng(seed)
    truth = _random_dag(size, mean_degree, rng) if dag is None else dag.copy()
    _add_latents(truth, latents, rng)
    if kind == "gaussian":
        columns = _gaussian(truth, rows, rng)
    elif kind == "discrete":
        columns = _discrete(truth, rows, levels, rng)
    else:
        columns = respond(truth, rows, kind, rng)
    observed = [node for node, hidden in truth.nodes(data="latent") if not hidden]
    return pd.DataFrame({node: columns[node] for node in observed}), truth


def _check_dag(dag: nx.DiGraph, variables: int | None) -> None:
    if not isinstance(dag, nx.DiGraph):
        raise ValueError(f"dag must be a networkx.DiGraph, not {type(dag).__name__}.")
    if not nx.is_directed_acyclic_graph(dag):
        raise ValueError(f"dag has a cycle: {nx.find_cycle(dag)}.")
    if variables not in (None, len(dag)):
        raise ValueError(f"variables is {variables}, but dag has {len(dag)} nodes.")


def _random_dag(size: int, mean_degree: float, rng: np.random.Generator) -> nx.DiGraph:
    if not 0 <= mean_degree < np.inf:
        raise OptionError("mean_degree", f"must be zero or more, not {mean_degree!r}.")
    pairs = size * (size - 1) // 2
    chosen = rng.choice(pairs, min(pairs, round(mean_degree * size / 2)), replace=False)
    # Pair number later * (later - 1) / 2 + earlier joins those two places of the order.
    later = ((1 + np.sqrt(1 + 8 * chosen)) // 2).astype(int)
    earlier = chosen - later * (later - 1) // 2
    names = default_names(size)
    order = rng.permutation(size)
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(
        (names[a], names[b]) for a, b in sorted(zip(order[earlier], order[later], strict=True))
    )
    return graph


def _add_latents(graph: nx.DiGraph, count: int, rng: np.random.Generator) -> None:
    nodes = list(graph)
    for name in (f"L{index}" for index in range(count)):
        if name in graph:
            raise ValueError(f"dag already has a node named {name!r}, which latents needs.")
        children = rng.choice(len(nodes), min(len(nodes), int(rng.integers(2, 4))), replace=False)
        graph.add_node(name, latent=True)
        graph.add_edges_from((name, nodes[child]) for child in children)


def _gaussian(graph: nx.DiGraph, rows: int, rng: np.random.Generator) -> dict[Any, np.ndarray]:
    position = {node: index for index, node in enumerate(nx.topological_sort(graph))}
    # Each row writes a variable in terms of the independent noises, which gives its variance.
    loadings = np.eye(len(position))
    columns: dict[Any, np.ndarray] = {}
    for node, index in position.items():
        column = rng.standard_normal(rows)
        weights = {
            parent: edge.get("weight", rng.uniform(0.4, 1.0) * (-1) ** rng.integers(2))
            for parent, edge in graph.pred[node].items()
        }
        for parent, weight in weights.items():
            column += weight * columns[parent]
            loadings[index] += weight * loadings[position[parent]]
        spread = np.linalg.norm(loadings[index])
        loadings[index] /= spread
        columns[node] = column / spread
        for parent, weight in weights.items():
            graph.edges[parent, node]["coefficient"] = float(weight / spread)
    return columns


def _discrete(
    graph: nx.DiGraph, rows: int, levels: int, rng: np.random.Generator
) -> dict[Any, np.ndarray]:
    columns: dict[Any, np.ndarray] = {}
    for node in nx.topological_sort(graph):
        # Only the combinations that occur get a distribution, so many parents cost little.
        context = np.zeros(rows, dtype=np.int64)
        for parent in graph.pred[node]:
            context = pd.factorize(context * levels + columns[parent])[0]
        table = rng.dirichlet(np.full(levels, 0.5), context.max() + 1).cumsum(axis=1)
        chance = rng.random(rows)
        columns[node] = np.zeros(rows, dtype=np.int64)
        for threshold in table.T[:-1]:
            columns[node] += chance > threshold[context]
    return columns
