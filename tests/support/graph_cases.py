"""Random graphs, and slow but plain definitions to check the graph algorithms against."""

from itertools import chain, combinations, product

import networkx as nx
import numpy as np

from bayesnet.graphs.mixed_graph import MixedGraph


def graph(edges, names=None):
    return MixedGraph.from_edge_strings([edge.strip() for edge in edges.split(",")], names)


def random_dag(rng, size, degree):
    names = [f"v{number}" for number in range(size)]
    dag = nx.DiGraph()
    dag.add_nodes_from(names)
    pairs = combinations(rng.permutation(names).tolist(), 2)
    dag.add_edges_from(pair for pair in pairs if rng.random() < degree / (size - 1))
    return dag


def hidden_nodes(rng, dag, latents, selected=0):
    """Common causes to hide, and common effects to select on."""
    nodes = rng.permutation(list(dag)).tolist()
    latent = [node for node in nodes if dag.out_degree(node) > 1][:latents]
    effects = [node for node in nodes if dag.in_degree(node) > 1 and node not in latent]
    return latent, effects[:selected]


def subsets(items):
    items = list(items)
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def queries(names):
    for x, y in combinations(names, 2):
        for given in subsets(name for name in names if name not in (x, y)):
            yield x, y, given


def markings(mixed, kinds):
    """Every graph on the same skeleton whose edges are of these kinds."""
    edges = mixed.edge_list()
    for symbols in product(kinds, repeat=len(edges)):
        triples = [(a, symbol, b) for (a, _, b), symbol in zip(edges, symbols, strict=True)]
        yield MixedGraph.from_edges(triples, mixed.names)


def shd(first, second):
    """The number of pairs whose edge differs in any way."""
    different = first.reordered(second.names).marks != second.marks
    return int(np.triu(different | different.T).sum())
