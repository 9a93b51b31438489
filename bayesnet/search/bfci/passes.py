"""The passes of Bfci, which look for sepsets and propose removals."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bayesnet._utils.arrays import Flags
from bayesnet._utils.parallel import available_cores
from bayesnet.graphs.ancestry import edge_pairs, neighbour_sets
from bayesnet.graphs.marks import ARROW, NONE, Marks
from bayesnet.search.bfci.options import BfciOptions
from bayesnet.search.bfci.orient import Pair
from bayesnet.search.bfci.trials import Trials
from bayesnet.search.independence.fitted import Sepset
from bayesnet.search.sepsets import SepsetSearch

# The largest subset of a Possible-D-SEP that is tried when no depth is given.
_POSSIBLE_DSEP_DEPTH = 4


class Passes:
    """Runs the passes. Whenever they stop, `trials` holds the result so far."""

    def __init__(
        self,
        trials: Trials,
        search: SepsetSearch,
        options: BfciOptions,
        required: Flags,
        show: Callable[[str], None],
    ) -> None:
        self._trials, self._search, self._options, self._show = trials, search, options, show
        start = trials.orienter.start
        self._edges = edge_pairs(np.triu((start != NONE) & ~required & ~required.T))
        self._neighbours = [set(around) for around in trials.orienter.neighbours]
        self._blankets = _markov_blankets(start == ARROW)
        self._blocks = _blocks(start != NONE)
        self._sepsets: dict[Pair, Sepset] = {}
        self._ungated_marks: Marks | None = None

    def run(self) -> None:
        """All passes, in order."""
        while self._sweep("adjacency", self._among_neighbours):
            pass
        gated = self._options.do_legality_gating
        if self._options.use_possible_dsep:
            self._ungated_marks = None if gated else self._trials.marks()
            self._sweep("possible_dsep", self._among_possible_dsep)
        if gated:
            self._saturate()
        self._trials.repair()

    def _sweep(self, step: str, seek: Callable[[Pair], Sepset | None]) -> bool:
        """Visit each edge once. Returns whether any was removed."""
        edges = self._surviving()
        if self._options.parallelized:
            # The searches remember their answers, which serve below unless a pool has changed.
            threads = self._options.num_threads
            with ThreadPoolExecutor(threads if threads > 1 else available_cores()) as pool:
                try:
                    list(pool.map(seek, (pair for pair in edges if pair not in self._sepsets)))
                except KeyboardInterrupt:
                    self._search.clock.limit = 0
                    raise
        for number, pair in enumerate(edges, 1):
            self._show(f"{step} pass: edge {number} of {len(edges)}")
            self._search.clock.check()
            if sepset := self._sepsets.get(pair) or seek(pair):
                self._sepsets[pair] = sepset
                self._propose(step, [pair])
        return len(self._surviving()) < len(edges)

    def _saturate(self) -> None:
        """Edges that cannot go one at a time may go together."""
        pairs = [pair for pair in self._surviving() if pair in self._sepsets]
        for number, spared in enumerate((None, *pairs), 1):
            self._show(f"saturating step: trial {number} of {len(pairs) + 1}")
            self._search.clock.check()
            chosen = [pair for pair in pairs if pair != spared]
            if chosen and self._propose("saturating", chosen):
                return

    def _propose(self, step: str, pairs: list[Pair]) -> bool:
        accepted = self._trials.propose(step, {pair: self._sepsets[pair] for pair in pairs})
        for x, y in pairs if accepted else ():
            self._neighbours[x].remove(y)
            self._neighbours[y].remove(x)
        return accepted

    def _surviving(self) -> list[Pair]:
        return [(x, y) for x, y in self._edges if y in self._neighbours[x]]

    def _among_neighbours(self, pair: Pair) -> Sepset | None:
        pools = [(self._neighbours[end] & self._blocks[pair]).difference(pair) for end in pair]
        return self._search.either_side(*pair, pools)

    def _among_possible_dsep(self, pair: Pair) -> Sepset | None:
        if not self._may_need_more_than_neighbours(pair):
            return None
        marks = self._trials.marks() if self._ungated_marks is None else self._ungated_marks
        pools = [
            self._possible_dsep(marks, end, self._blankets[end] & self._blocks[pair]).difference(
                pair
            )
            for end in pair
        ]
        deepest = _POSSIBLE_DSEP_DEPTH if self._options.depth is None else None
        return self._search.either_side(*pair, pools, deepest)

    def _may_need_more_than_neighbours(self, pair: Pair) -> bool:
        """Elsewhere, a sepset beyond the neighbours can only be an error of the test.

        A false edge of a minimal I-map lies in a triangle. And if no neighbours separate x and y,
        each has a parent, and a spouse that is an ancestor of the other (Claassen et al. 2013).
        """
        x, y = pair
        start = self._trials.orienter.neighbours
        others = min(len(self._neighbours[end] & self._blocks[pair]) - 1 for end in pair)
        return others >= 2 and bool(start[x] & start[y])

    def _possible_dsep(self, marks: Marks, start: int, inside: set[int]) -> set[int]:
        """The ends of the paths from `start` on which every triple is a collider or a triangle.

        The true D-SEP is joined to `start` by colliders, so it lies in the Markov blanket of any
        I-map. Keeping `inside` that blanket loses no sepset, and spares most of the tests.
        """
        longest = self._options.max_possible_dsep_path_length
        queue = deque((start, node, 1) for node in self._neighbours[start] & inside if longest != 0)
        seen = {(last, node) for last, node, _ in queue}
        while queue:
            last, node, length = queue.popleft()
            for ahead in self._neighbours[node] & inside if length != longest else ():
                if ahead == last or (node, ahead) in seen:
                    continue
                collider = marks.item(last, node) == marks.item(ahead, node) == ARROW
                if collider or marks.item(last, ahead) != NONE:
                    seen.add((node, ahead))
                    queue.append((node, ahead, length + 1))
        return {node for _, node in seen}


def _markov_blankets(dag: Flags) -> list[set[int]]:
    parents, children = neighbour_sets(dag.T), neighbour_sets(dag)
    return [
        parents[node].union(below, *(parents[child] for child in below)) - {node}
        for node, below in enumerate(children)
    ]


def _blocks(adjacent: Flags) -> dict[Pair, set[int]]:
    """For each edge, the nodes on a path between its ends. A smallest sepset has no others."""
    import networkx as nx

    blocks = {}
    for edges in nx.biconnected_component_edges(nx.Graph(edge_pairs(np.triu(adjacent)))):
        nodes = {node for edge in edges for node in edge}
        blocks.update({(min(edge), max(edge)): nodes for edge in edges})
    return blocks
