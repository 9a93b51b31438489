"""The order sampler as the driver sees it: its starts, its tuning and its sweeps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesnet._jit.primitives import new_stream
from bayesnet._utils.arrays import Floats, Parents
from bayesnet._utils.parallel import Mapper
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.samplers.method import Draws, Method, State
from bayesnet.samplers.order.conversion import join_parents, split_parents
from bayesnet.samplers.order.moves.blocks import new_block
from bayesnet.samplers.order.moves.swaps import Ladder
from bayesnet.samplers.order.replica import Lookups, Replica, new_scratch
from bayesnet.samplers.order.sweep import Plan, run_sweeps
from bayesnet.samplers.order.table_building import TableBuilder, build_neighbours
from bayesnet.samplers.order.tables import Neighbours, Tables
from bayesnet.samplers.order.tuning.candidates import MOST_CANDIDATES, affordable, choose, rank
from bayesnet.samplers.order.tuning.evidence import Evidence, Matrix, pair_gains
from bayesnet.samplers.order.tuning.focus import largest_block, plan_sweeps, plan_tries, refocus
from bayesnet.samplers.order.tuning.ladder import (
    default_replicas,
    first_ladder,
    is_blocked,
    tune_ladder,
    with_scout,
)
from bayesnet.samplers.order.tuning.pace import Pace, pace_of
from bayesnet.samplers.order.tuning.tallies import new_followed
from bayesnet.scores.target import Target
from bayesnet.search.boss.api import best_parents


class _Built(NamedTuple):
    """What follows from the tuning. It is large, so it is rebuilt and never stored or sent."""

    tables: Tables
    neighbours: Neighbours
    plan: Plan


class Order(Method):
    """Order MCMC with birth times, moves of blocks and pairs, and tempering."""

    def __init__(
        self,
        target: Target,
        order_prior: bool,
        replicas: int | None,
        candidates: int | None,
        sharing: int = 1,
        budget: int | None = None,
    ) -> None:
        super().__init__(target)
        self.births = not order_prior
        self.replicas = replicas or default_replicas(target.size)
        self.most_candidates = candidates
        self._sharing, self._budget = sharing, budget
        self._required = parent_lists(target.required)
        self._required_count = target.required.sum(axis=0)
        self._builder = TableBuilder(target)
        self._built: _Built | None = None
        self._pair_gains: Matrix | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {
            "_built": None,
            "_pair_gains": None,
            "_builder": TableBuilder(self.target),
        }

    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        # A thorough search tends to one optimum, so all chains but the first get a plain one.
        parents = best_parents(self.target, rng, kicks=0 if chain else None, stop=stop)
        copies = self.replicas + 1  # the last is the scout
        shape = copies, self.target.size
        time = _times_for(parents, rng)
        trips = {"round_trips": np.zeros(1, np.int64)} if self.replicas > 1 else {}
        return trips | {
            "time": np.tile(time if self.births else time / (time.max() + 1), (copies, 1)),
            "latest": np.zeros(shape),
            "allowed": np.zeros(shape, np.int64),
            "part": np.zeros(shape, np.int64),
            "gain": np.zeros(shape),
            "extras": np.tile(parents, (copies, 1, 1)),
            "extra_count": np.tile((parents >= 0).sum(axis=1), (copies, 1)),
            "replica_at": np.arange(copies),
            "journey": np.zeros(self.replicas, np.int64),
            "swaps": np.zeros((2, self.replicas - 1)),
            "tally": np.zeros((3, self.target.size, MOST_CANDIDATES)),
            "followed": new_followed(self.target.size),
            "sweeps": np.zeros(2, np.int64),
            "stream": new_stream(rng),
        }

    def adapt(self, states: list[State], mapper: Mapper) -> None:
        old = self.tuning or self._first_tuning()
        graphs = np.full((len(states), *states[0]["extras"].shape), -1, np.int16)
        for state, parents in zip(states, graphs, strict=True):
            join_parents(old["candidates"], _chain(state), parents)
        self.tuning = self._retune(old, states, graphs, mapper)
        lookups = self._lookups(self._build(mapper))
        family = np.empty(self.target.max_parents + 1, np.int16)
        for state, parents in zip(states, graphs, strict=True):
            if is_blocked(state):  # its hot replicas start again from the cold one
                cold, *hot = state["replica_at"][: self.replicas]
                parents[hot], state["time"][hot] = parents[cold], state["time"][cold]
                state["journey"].fill(0)
            split_parents(lookups, self._required, parents, _chain(state), family)
            for counter in ("swaps", "tally", "followed", "sweeps"):
                state[counter].fill(0)

    def advance(self, state: State, thin: int, draws: Draws) -> None:
        built = self._built or self._build(map)
        run_sweeps(
            self._lookups(built),
            built.neighbours,
            built.plan,
            with_scout(self.tuning["betas"]),
            self.replicas,
            _chain(state),
            Ladder(*(state.get(name, np.zeros(1, np.int64)) for name in Ladder._fields)),
            state["tally"],
            state["followed"],
            state["sweeps"],
            state["stream"],
            new_block(self.target.size, len(built.plan.blocks.size_weight) - 1),
            new_scratch(self.target.size, self.target.max_parents),
            thin,
            *draws,
        )

    def statistics(self, states: list[State]) -> dict[str, Any]:
        if self.replicas == 1:
            return {}
        accepted, tried = np.stack([state["swaps"] for state in states], axis=1)
        return {
            "beta": (("replica",), self.tuning["betas"]),
            "swap_rate": (("chain", "rung"), accepted / np.maximum(tried, 1)),
        }

    def _retune(self, old: State, states: list[State], graphs: Parents, mapper: Mapper) -> State:
        target = self.target
        evidence = Evidence(target, old, states, graphs, mapper)
        slowness = evidence.slowness()
        with_pairs = evidence.affords_pairs(self._sharing)
        if with_pairs and self._pair_gains is None:
            self._pair_gains = pair_gains(target, mapper)
        cold = evidence.cold(self._pair_gains if with_pairs else None)
        tuning = rank(target, cold, evidence.hot(), slowness, old) | {"rounds": old["rounds"] + 1}
        most = affordable(evidence.sweeps, target.fitted.costliness)
        pace = self._pace(tuning)
        most = self.most_candidates or min(most, pace.most_candidates)
        tuning |= choose(tuning, old["candidates"], most, self._sharing) | tune_ladder(old, states)
        tries = plan_tries(target, old["toggles"], slowness, tuning["candidates"], evidence.held)
        return tuning | {
            "held": np.concatenate([evidence.held, [evidence.leads]]),
            "toggles": tries,  # the name that saved runs use
            "focus": refocus(old["focus"], old["candidates"], states),
            "largest_block": np.array(largest_block(target.size, evidence.sweeps, pace)),
        }

    def _first_tuning(self) -> State:
        nodes = self.target.size
        return first_ladder(self.replicas, nodes) | {
            "rounds": np.array(0),
            "candidates": np.full((nodes, MOST_CANDIDATES), -1, np.int16),
            "focus": np.ones(nodes),
            "toggles": np.ones(nodes),
        }

    def _build(self, mapper: Mapper) -> _Built:
        candidates = self.tuning["candidates"]
        tables = self._builder.build(candidates, self.tuning["held"], mapper)
        neighbours = build_neighbours(candidates)
        plan = plan_sweeps(neighbours, self.tuning, self._pace(self.tuning))
        self._built = _Built(tables, neighbours, plan)
        return self._built

    def _pace(self, tuning: State) -> Pace:
        return pace_of(tuning, self.births, self._budget)

    def _lookups(self, built: _Built) -> Lookups:
        return Lookups(built.tables, self.target.scorer(), self._required_count, self.births)


def _chain(state: State) -> Replica:
    return Replica(*(state[name] for name in Replica._fields))


def _times_for(parents: Parents, rng: np.random.Generator) -> Floats:
    """Birth times for a DAG, by passing them down one generation at a time."""
    delay = rng.exponential(size=len(parents))
    time = np.append(delay, 0.0)  # padding points at the last entry
    while not np.array_equal(later := time[parents].max(axis=1) + delay, time[:-1]):
        time[:-1] = later
    return time[:-1]
