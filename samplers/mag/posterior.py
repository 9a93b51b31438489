"""The posterior over MAGs: a DAG target, a prior on bidirected edges, and limits on districts."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesnet._jit.compiling import kernel
from bayesnet._jit.references import reference
from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.graphs.ancestral.editing import Kinds, empty_mag, list_district
from bayesnet.samplers.mag.replica import Replica, Weigher, load, new_trial, undo
from bayesnet.scores.ancestral.heads import at_limit, head_scorer
from bayesnet.scores.engine.cache import cache_entries, new_cache
from bayesnet.scores.target import Target


@dataclass(eq=False, repr=False)
class MagTarget:
    """The weight of every MAG. Threads share one, and each takes its own `weigher`."""

    dags: Target  # its score must treat equivalent DAGs alike
    rho: float

    @property
    def most_nodes(self) -> int:
        """The limit on a district with its parents: the largest family that the data support."""
        return self.dags.fitted.supported_parents + 1

    @property
    def confoundable(self) -> Flags:
        """The nodes that may have a bidirected edge."""
        return ~self.dags.fitted.idle & (np.arange(self.dags.size) < self.dags.children)

    @property
    def log_confounding(self) -> float:
        """The log prior of one bidirected edge."""
        return math.log(self.rho) - math.log(max(int(self.confoundable.sum()) - 1, 1))

    def weigher(self) -> Weigher:
        """What the kernels need, with scratch space of its own."""
        dags = self.dags
        bare = dags.fitted.scorer(self._cache, np.zeros(self.most_nodes), np.empty((0, 0)))
        heads = head_scorer(bare, self.log_confounding, self.most_nodes, self.confoundable)
        return Weigher(dags.scorer(), heads)

    def log_weights(self, graphs: Kinds) -> Floats:
        """The log score and prior of each of a stack of graphs; -inf for all but allowed MAGs."""
        weights = self._weigh(graphs, np.empty((0, 0), np.bool_))
        self.dags.raise_pending()
        return weights

    def limited(self, graphs: Kinds) -> Flags:
        """[graph, node]: whether the node's district has reached a limit, for allowed MAGs."""
        flags = np.zeros(graphs.shape[:2], np.bool_)
        self._weigh(graphs, flags)
        return flags

    def _weigh(self, graphs: Kinds, limited: Flags) -> Floats:
        size, weights = self.dags.size, np.empty(len(graphs))
        replica = Replica(empty_mag(size), np.zeros(2 * size), new_trial(size))
        graphs, visits = np.require(graphs, np.int8, ["C", "W"]), np.zeros(size, np.int64)
        _weigh_graphs(self.weigher(), replica, graphs, weights, limited, visits)
        return weights

    @cached_property
    def _cache(self) -> Ints:
        # Even under a cheap score a district is costly, so this is as large as caches get.
        return new_cache(self.dags.size, cache_entries(self.dags.size))

    def __getstate__(self) -> dict[str, Any]:
        return {"dags": self.dags, "rho": self.rho}


@kernel
def _weigh_graphs(
    weigher: Weigher, empty: Replica, graphs: Kinds, weights: Floats, limited: Flags, visits: Ints
) -> None:
    weighing, replica = reference(weigher), reference(empty)
    heads, size = weighing.heads, limited.shape[1]
    for row in range(len(graphs)):
        weights[row] = load(weighing, replica, graphs[row])
        for node in range(size):
            count = list_district(replica.mag, node, heads.nodes, visits, 1 + row * size + node)
            limited[row, node] = at_limit(heads, replica.mag, count)
        undo(replica)
