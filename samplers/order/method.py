"""The order sampler as the driver sees it: its starts, its tuning and its sweeps."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from bayesnet._jit.ahead import compiled_ahead
from bayesnet._utils.arrays import Floats, Parents
from bayesnet._utils.parallel import Mapper
from bayesnet._utils.validation import check_count
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.samplers.method import Draws, Method, State
from bayesnet.samplers.options import SamplerOptions
from bayesnet.samplers.order.chain import Chain, new_chain
from bayesnet.samplers.order.conversion import join_parents, split_parents
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.moves.blocks import new_block
from bayesnet.samplers.order.replica import Lookups, new_scratch
from bayesnet.samplers.order.sweep import Plan, run_sweeps
from bayesnet.samplers.order.table_building import TableBuilder, build_neighbours
from bayesnet.samplers.order.tables import Tables
from bayesnet.samplers.order.tuning.candidates import affordable, choose, rank
from bayesnet.samplers.order.tuning.evidence import Evidence, pair_gains
from bayesnet.samplers.order.tuning.focus import (
    largest_block,
    plan_sweeps,
    plan_tries,
    refocus,
    whole_graph_plan,
)
from bayesnet.samplers.order.tuning.ladder import (
    default_replicas,
    first_ladder,
    is_blocked,
    tune_ladder,
)
from bayesnet.samplers.order.tuning.pace import pace_of
from bayesnet.samplers.order.tuning.record import Matrix, Ranking, Tuning
from bayesnet.samplers.run.schedule import LONGEST_WARM_UP, SHORTEST_WARM_UP
from bayesnet.samplers.shared.blankets import blanket_evidence, unexplained_blankets
from bayesnet.samplers.shared.products import ProductSearch
from bayesnet.scores.target import Target
from bayesnet.search.boss.api import starting_parents


class _Built(NamedTuple):
    """What follows from the tuning. It is large, so it is rebuilt and never stored or sent."""

    tables: Tables
    plan: Plan


class Order(Method):
    """Order MCMC with birth times, moves of blocks and pairs, and tempering."""

    takes = ("order_prior", "replicas", "candidates")
    warm_up = SHORTEST_WARM_UP, LONGEST_WARM_UP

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
        self.replicas = replicas or default_replicas(target.children)
        self.most_candidates = candidates
        self._sharing, self._budget = sharing, budget
        self._required = parent_lists(target.required)
        self._required_count = target.required.sum(axis=0)
        self._builder = TableBuilder(target)
        self._built: _Built | None = None
        self._pair_gains: Matrix | None = None
        self._blanket_evidence: Floats | None = None
        self._products = ProductSearch(target)

    @classmethod
    def check(cls, options: SamplerOptions) -> None:
        if options.candidates is not None:
            check_count("candidates", options.candidates, 1, DIALS.candidates.most)

    @classmethod
    def compiling(cls) -> AbstractContextManager[None]:
        return compiled_ahead(run_sweeps, f"{__package__}.rehearsal")

    @classmethod
    def build(cls, target: Target, options: SamplerOptions, copies: int) -> "Order":
        own = options.order_prior, options.replicas, options.candidates
        return cls(target, *own, copies, options.sweeps)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {
            "_built": None,
            "_pair_gains": None,
            "_blanket_evidence": None,
            "_builder": TableBuilder(self.target),
        }

    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        # A thorough search tends to one optimum, so all chains but the first get a plain one.
        parents = starting_parents(self.target, rng, chain == 0, stop)
        return new_chain(parents, self.replicas, self.births, rng, self.target.children).arrays()

    def start_at(self, draw: Draws, rng: np.random.Generator) -> State:
        return new_chain(
            draw.parents, self.replicas, self.births, rng, self.target.children
        ).arrays()

    def first_graph(self, state: State) -> Parents:
        return Chain.of(state).replicas.extras[0]

    def adapt(self, states: list[State], mapper: Mapper) -> None:
        old = Tuning.of(self.tuning) if self.tuning else self._first_tuning()
        chains = [Chain.of(state) for state in states]
        graphs = _graphs_of(chains, old.candidates)
        self.tuning = self._retune(old, chains, graphs, mapper).arrays()
        built = self._begin_round(chains, graphs, mapper)
        if self.births and (whole := whole_graph_plan(built.plan)):
            leaping = states[: pace_of(old.rounds + 1, True, self._budget).whole_graphs]
            once = built._replace(plan=whole)
            list(mapper(lambda state: self._sweep(once, state, 1, self.new_draws(1)), leaping))

    def take_over(self, tuning: State, states: list[State], mapper: Mapper) -> None:
        self.tuning, chains = tuning, [Chain.of(state) for state in states]
        self._begin_round(chains, _graphs_of(chains, Tuning.of(tuning).candidates), mapper)

    def advance(self, state: State, thin: int, draws: Draws) -> None:
        self._sweep(self._built or self._build(map), state, thin, draws)

    def statistics(self, states: list[State]) -> dict[str, Any]:
        if self.replicas == 1:
            return {}
        accepted, tried = np.stack([Chain.of(state).ladder.swaps for state in states], axis=1)
        return {
            "beta": (("replica",), Tuning.of(self.tuning).heat.betas),
            "swap_rate": (("chain", "rung"), accepted / np.maximum(tried, 1)),
        }

    def _sweep(self, built: _Built, state: State, thin: int, draws: Draws) -> None:
        run_sweeps(
            self._lookups(built),
            built.plan,
            Tuning.of(self.tuning).heat.betas,
            Chain.of(state),
            new_block(self.target.size, len(built.plan.blocks.size_weight) - 1),
            new_scratch(self.target.size, self.target.max_parents),
            thin,
            *draws,
        )

    def _retune(self, old: Tuning, chains: list[Chain], graphs: Parents, mapper: Mapper) -> Tuning:
        target = self.target
        evidence = Evidence(target, old, chains, graphs, mapper)
        slowness = evidence.slowness()
        with_pairs = evidence.affords_pairs(self._sharing)
        if with_pairs and self._pair_gains is None:
            self._pair_gains = pair_gains(target, mapper)
        joint = self._products.families(3 if with_pairs else 2, evidence.product_budget(), mapper)
        if evidence.thorough:
            if self._blanket_evidence is None:
                self._blanket_evidence = blanket_evidence(target)
            joint += unexplained_blankets(target, self._blanket_evidence, evidence.held)
        cold = evidence.cold(self._pair_gains if with_pairs else None, joint)
        ranking = rank(target, cold, evidence.hot(), slowness, old.ranking)
        pace = pace_of(old.rounds + 1, self.births, self._budget)
        most = affordable(evidence.sweeps, target.fitted.costliness)
        most = self.most_candidates or min(most, pace.most_candidates)
        candidates, reserves = choose(ranking, old.candidates, most, self._sharing)
        return Tuning(
            heat=tune_ladder(old.heat, [chain.ladder for chain in chains]),
            ranking=ranking,
            rounds=old.rounds + 1,
            candidates=candidates,
            reserves=reserves,
            held=np.concatenate([evidence.held, evidence.leads]),
            focus=refocus(old.focus, old.candidates, [chain.tallies for chain in chains]),
            toggles=plan_tries(target, old.toggles, slowness, candidates, evidence.held),
            largest_block=largest_block(target.children, evidence.sweeps),
        )

    def _first_tuning(self) -> Tuning:
        nodes, children = self.target.size, self.target.children
        no_parents, no_values = np.empty((nodes, 0), np.int16), np.empty((nodes, 0), np.float32)
        return Tuning(
            heat=first_ladder(self.replicas, children),
            ranking=Ranking(no_parents, no_values, no_values),
            rounds=0,
            candidates=np.full((nodes, DIALS.candidates.most), -1, np.int16),
            reserves=np.stack([no_parents, no_parents]),
            held=no_parents[None],
            focus=np.ones(children),
            toggles=np.ones(children),
            largest_block=0,
        )

    def _begin_round(self, chains: list[Chain], graphs: Parents, mapper: Mapper) -> _Built:
        built = self._build(mapper)
        lookups = self._lookups(built)
        for chain, parents in zip(chains, graphs, strict=True):
            self._refit(lookups, chain, parents)
        return built

    def _refit(self, lookups: Lookups, chain: Chain, parents: Parents) -> None:
        """Fit the chain, whose replicas hold `parents`, to new tables, and clear its counts."""
        replicas, ladder = chain.replicas, chain.ladder
        if is_blocked(ladder):  # its hot replicas start again from the cold one
            cold, *hot = ladder.replica_at
            parents[hot], replicas.time[hot] = parents[cold], replicas.time[cold]
            ladder.journey.fill(0)
        family = np.empty(self.target.max_parents + 1, np.int16)
        split_parents(lookups, self._required, parents, replicas, family)
        for counter in (ladder.swaps, *chain.tallies):
            counter.fill(0)

    def _build(self, mapper: Mapper) -> _Built:
        tuning = Tuning.of(self.tuning)
        tables = self._builder.build(tuning.candidates, tuning.held, mapper)
        pace = pace_of(tuning.rounds, self.births, self._budget)
        self._built = _Built(
            tables, plan_sweeps(build_neighbours(tuning.candidates, tables.children), tuning, pace)
        )
        return self._built

    def _lookups(self, built: _Built) -> Lookups:
        return Lookups(built.tables, self.target.scorer(), self._required_count, self.births)


def _graphs_of(chains: list[Chain], candidates: Parents) -> Parents:
    """The parents in every replica, as (chain, replica, node, slot)."""
    graphs = np.full((len(chains), *chains[0].replicas.extras.shape), -1, np.int16)
    for chain, parents in zip(chains, graphs, strict=True):
        join_parents(candidates, chain.replicas, parents)
    return graphs
