"""Structure MCMC: a Markov chain on the DAGs themselves."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesnet._jit.primitives import Stream, new_stream
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.method import Draws, Method, State
from bayesnet.samplers.options import SamplerOptions
from bayesnet.samplers.shared.subset_tables import spread_weights, subset_tables
from bayesnet.samplers.structure.candidates import parent_relevance
from bayesnet.samplers.structure.graph import empty_dag
from bayesnet.samplers.structure.moves import (
    StructureChain,
    StructureProposals,
    load_dag,
    run_sweeps,
)
from bayesnet.samplers.structure.starts import given_parents, random_parents
from bayesnet.scores.target import Target
from bayesnet.search.boss.api import starting_parents

if TYPE_CHECKING:
    import networkx as nx

MOVES = ("edge", "reversal", "blanket")
MOST_CANDIDATES = 16
SNAPSHOTS = 32


class Structure(Method):
    """Changes single edges, reverses edges with new parents, and redraws Markov blankets.

    Parameters
    ----------
    target
        The posterior to sample.
    moves
        "edge", with any of "reversal" and "blanket". "edge" alone is the classic chain.
    start
        A graph for all chains, or one for each. By default even chains start at the optimum of a
        search and odd ones at a random DAG, so that a chain that cannot mix gives itself away.
    candidates
        How many parents of each node the two large moves choose among. It limits no parent set.
    """

    takes = ("moves", "start")

    def __init__(
        self,
        target: Target,
        moves: str | Sequence[str] = MOVES,
        start: nx.DiGraph | Sequence[nx.DiGraph] | None = None,
        candidates: int | None = None,
    ) -> None:
        super().__init__(target)
        self.moves = _checked_moves(moves)
        if candidates is None:
            candidates = 12 if target.size <= 500 else 10
        elif candidates not in range(1, MOST_CANDIDATES + 1):
            raise ValueError(f"candidates must be from 1 to {MOST_CANDIDATES}, not {candidates!r}.")
        self.width = 0 if self.moves == {"edge"} else min(int(candidates), target.size - 1)
        self.one_start_each = isinstance(start, list | tuple)
        graphs = start if isinstance(start, list | tuple) else [] if start is None else [start]
        self.starts = [self._checked_start(graph) for graph in graphs]
        self._proposals: StructureProposals | None = None

    @classmethod
    def check(cls, options: SamplerOptions) -> None:
        if not isinstance(options.moves, Collection | None):
            raise OptionError("moves", f"must be a list of names, not {options.moves!r}.")

    @classmethod
    def build(cls, target: Target, options: SamplerOptions, copies: int) -> Structure:
        return cls(target, MOVES if options.moves is None else options.moves, options.start)

    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        if self.one_start_each and chain >= len(self.starts):
            raise ValueError(f"start has {len(self.starts)} graphs, but there are more chains.")
        if self.starts:
            parents = self.starts[chain if self.one_start_each else 0].copy()
        elif chain % 2:
            parents = random_parents(self.target, rng)
        else:
            parents = starting_parents(self.target, rng, True, stop)
        return self._first_state(parents, rng)

    def start_at(self, draw: Draws, rng: np.random.Generator) -> State:
        return self._first_state(draw.parents, rng)

    def first_graph(self, state: State) -> Parents:
        return state["parents"]

    def _first_state(self, parents: Parents, rng: np.random.Generator) -> State:
        return {
            "parents": parents,
            "snapshots": np.repeat(parents[None], SNAPSHOTS if self.width else 1, axis=0),
            "sweeps": np.zeros(1, np.int64),
            "stream": new_stream(rng),
        }

    def adapt(self, states: list[State], mapper: Mapper) -> None:
        if self.one_start_each and len(states) < len(self.starts):
            raise ValueError(f"start has {len(self.starts)} graphs, but there are fewer chains.")
        size = self.target.size
        relevance = parent_relevance(self.target, states) if self.width else np.zeros((size, size))
        if self.tuning:
            nodes, bits = np.nonzero(self.tuning["candidates"] >= 0)
            earlier = self.tuning["candidates"][nodes, bits]
            relevance[nodes, earlier] += 0.5 * self.tuning["relevance"][nodes, bits]
        relevance[(self.target.forbidden | self.target.required).T] = -1.0
        # Sorted by number, so that an unchanged choice keeps its table.
        best = np.sort(np.argsort(-relevance, axis=1, kind="stable")[:, : self.width], axis=1)
        chosen = np.take_along_axis(relevance, best, axis=1)
        self.tuning = {"candidates": np.where(chosen < 0, -1, best), "relevance": chosen}
        self._current_proposals(mapper)

    def advance(self, state: State, thin: int, draws: Draws) -> None:
        chain = self._chain(state["parents"], state["stream"])
        done = int(state["sweeps"][0])
        run_sweeps(chain, self._current_proposals(map), done, thin, state["snapshots"], *draws)
        state["sweeps"] += thin * len(draws.parents)
        state["parents"][:] = chain.dag.parents[:, : self.target.max_parents]

    def _chain(self, parents: Parents, stream: Stream) -> StructureChain:
        size = self.target.size
        dag = empty_dag(size, self.target.max_parents + self.width + 1)
        scratch = np.zeros((3, size), np.int64), np.empty(size)
        chain = StructureChain(dag, self.target.scorer(), stream, *scratch)
        load_dag(chain, parents)
        return chain

    def _current_proposals(self, mapper: Mapper) -> StructureProposals:
        """The tables follow from `tuning`, which may have come from a saved run."""
        candidates, built = self.tuning["candidates"], self._proposals
        if built is None or not np.array_equal(built.candidates, candidates):
            tables = subset_tables(self._table_weights(candidates, mapper), mapper)
            built = self._proposals = StructureProposals(
                np.array(candidates, np.int64, order="C"),
                tables,
                "reversal" in self.moves,
                "blanket" in self.moves,
                self.target.children,
            )
        return built

    def _table_weights(self, candidates: Ints, mapper: Mapper) -> Floats:
        built = self._proposals

        def weigh(node: int) -> Floats:
            if built is not None and (built.candidates[node] == candidates[node]).all():
                return built.tables.weights[node]
            real = candidates[node] >= 0
            scored = self.target.subset_weights(node, candidates[node, real])
            return spread_weights(scored - scored.max(), real, np.zeros_like(real))

        return np.array(list(mapper(weigh, range(self.target.size))))

    def _checked_start(self, graph: nx.DiGraph) -> Parents:
        parents = given_parents(self.target, graph)
        weights = self._chain(parents, np.zeros(4, np.uint64)).dag.log_weights
        if weights.min() == -np.inf:
            name = self.target.names[weights.argmin()]
            raise ValueError(f"start gives {name!r} parents that the score rules out.")
        return parents


def _checked_moves(moves: str | Sequence[str]) -> frozenset[str]:
    chosen = frozenset([moves] if isinstance(moves, str) else moves)
    if unknown := chosen - set(MOVES):
        raise OptionError("moves", f"must be among {MOVES}, not {min(unknown, key=str)!r}.")
    if "edge" not in chosen:
        raise OptionError("moves", 'must include "edge": the other moves cannot reach every DAG.')
    return chosen
