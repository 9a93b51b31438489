"""MAGs and their score straight from the definitions, as a check on the compiled code."""

import math
from itertools import chain, combinations

import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet.graphs.ancestral.editing import CHILD, SPOUSE
from bayesnet.graphs.marks import ARROW


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def heads(kinds):
    """Each head with its tail."""
    directed, bidirected = nx.DiGraph(1 * (kinds == CHILD)), nx.Graph(1 * (kinds == SPOUSE))
    above = {node: nx.ancestors(directed, node) for node in directed}
    for head in filter(None, map(set, subsets(range(len(kinds))))):
        ancestors = set().union(*(above[node] for node in head))
        district = nx.node_connected_component(bidirected.subgraph(head | ancestors), min(head))
        if head <= district and not head & ancestors:
            yield head, district.union(*(directed.pred[node] for node in district)) - head


def head_score(kinds, fitted):
    """The sum over heads and their subsets of the scores of complete DAGs."""

    def complete(nodes):
        names = [fitted.names[node] for node in nodes]
        return sum(fitted.local(name, names[:place]) for place, name in enumerate(names))

    return sum(
        (-1) ** (len(head) - len(part)) * complete([*part, *tail])
        for head, tail in heads(kinds)
        for part in subsets(head)
    )


def log_fair_prior(kinds, rho):
    others = len(kinds) - 1
    families = sum(math.log(math.comb(others, count)) for count in (kinds == CHILD).sum(axis=0))
    return np.triu(kinds == SPOUSE).sum() * math.log(rho / others) - families


def confounded(rows=1000, seed=0):
    """a --> b <-> c <-- d: no DAG on these four has the same independences."""
    a, b, c, d, hidden = np.random.default_rng(seed).normal(size=(5, rows))
    return pd.DataFrame({"a": a, "b": a + b + hidden, "c": c + d + hidden, "d": d})


def kinds_from(edges, names):
    arrows = bn.MixedGraph.from_edge_strings(edges, names).marks == ARROW
    return (arrows + 2 * arrows.T).astype(np.int8)


def random_mags(size, count, seed):
    """The margins of random DAGs with many hidden causes, as matrices of kinds."""
    for each in range(seed, seed + count):
        data, dag = bn.simulate(size, 1, mean_degree=1.5, latents=size // 2, seed=each)
        mag = bn.dag_to_mag(dag, [node for node in dag if node not in data])
        yield kinds_from(mag.edge_strings(), data)
