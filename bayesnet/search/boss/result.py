"""The result of a score search."""

from collections.abc import Sequence

import networkx as nx

from bayesnet._utils.arrays import Parents
from bayesnet.graphs.mixed_graph import MixedGraph


class ScoredDag(nx.DiGraph):
    """A networkx.DiGraph that prints like the other graphs. Its score is ``graph["score"]``."""

    def edge_strings(self) -> list[str]:
        """The edges as text, such as ``["a --> b"]``, in name order."""
        return MixedGraph.from_networkx(self).edge_strings()

    def __repr__(self) -> str:
        return repr(MixedGraph.from_networkx(self)).replace("MixedGraph", type(self).__name__, 1)

    def _repr_svg_(self) -> str | None:
        return MixedGraph.from_networkx(self)._repr_svg_()


def scored_dag(nodes: Sequence[str], names: Sequence[str], parents: Parents) -> ScoredDag:
    """A graph on `nodes`, from the parent lists of those in `names`."""
    dag = ScoredDag()
    dag.add_nodes_from(nodes)
    for name, row in zip(names, parents, strict=True):
        dag.add_edges_from((names[parent], name) for parent in row if parent >= 0)
    return dag
