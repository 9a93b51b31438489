"""Independent draws from the exact posterior, as a method for the driver."""

from collections.abc import Callable

import numpy as np

from bayesnet._jit.primitives import Stream, new_stream
from bayesnet._utils.arrays import Floats
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.exact.families import fill_uniforms
from bayesnet.samplers.exact.given import GivenParents
from bayesnet.samplers.exact.sums import sum_dags
from bayesnet.samplers.exact.whole import (
    check_target,
    edges_from_copies,
    given_weight,
    variable_weights,
)
from bayesnet.samplers.method import Draws, Method, State
from bayesnet.samplers.options import SamplerOptions
from bayesnet.samplers.shared.subset_tables import subset_tables
from bayesnet.scores.target import Target


class Exact(Method):
    """Sums over all DAGs once, then draws each DAG independently of the last."""

    independent = True
    takes = ("order_prior",)

    def __init__(self, target: Target, order_prior: bool = False) -> None:
        super().__init__(target)
        check_target(target, order_prior)
        self._given = GivenParents(target)
        self._order_prior = order_prior

    @classmethod
    def build(cls, target: Target, options: SamplerOptions, copies: int) -> "Exact":
        return cls(target, options.order_prior)

    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        return {"stream": new_stream(rng)}

    def start_at(self, draw: Draws, rng: np.random.Generator) -> State:
        return {"stream": new_stream(rng)}

    def adapt(self, states: list[State], mapper: Mapper) -> None:
        weights, self.offset = variable_weights(self.target, mapper)
        self.tables = subset_tables(weights, mapper)
        self.posterior = sum_dags(self.tables.sums, self._order_prior, mapper)

    def edges(self, mapper: Mapper) -> Floats:
        """The (source, target) probabilities of all the nodes."""
        target, count = self.target, self.target.children
        edges = np.pad(self.posterior.edges(mapper), (0, target.parent_only))
        if target.parent_only:
            weights = self.tables.weights
            edges[count:, :count] = edges_from_copies(target, weights, self._order_prior, mapper)
        return edges

    def advance(self, state: State, thin: int, draws: Draws) -> None:
        if self.target.parent_only:
            return self._advance_with_given(state["stream"], draws)
        count, size, slots = draws.parents.shape
        subsets = np.empty((count, size), np.int64)
        self.posterior.draw(self.tables, state["stream"], subsets)
        nodes, bits = np.arange(size), np.arange(max(size - 1, 1))
        others = (bits + (bits >= nodes[:, None])).astype(np.int16)
        chosen = np.where(subsets[..., None] >> bits & 1, others, np.int16(-1))
        draws.parents[:] = np.sort(chosen)[..., ::-1][..., :slots]
        # A running sum adds in the same order however many draws there are.
        log_weights = self.tables.weights[nodes, subsets].cumsum(axis=1)
        draws.log_score[:] = log_weights[:, -1] + self.offset
        draws.acceptance[:] = 1.0

    def _advance_with_given(self, stream: Stream, draws: Draws) -> None:
        """Draw a DAG of the variables, then each one's other parents, before the next DAG."""
        count = self.target.children
        subsets, uniforms, bits = (
            np.empty((1, count), np.int64),
            np.empty(count),
            np.arange(count - 1),
        )
        draws.parents[:], draws.log_score[:] = -1, given_weight(self.target)
        draws.acceptance[:] = 1.0
        for draw, parents in enumerate(draws.parents):
            self.posterior.draw(self.tables, stream, subsets)
            fill_uniforms(stream, uniforms)
            for node, mask in enumerate(subsets[0].tolist()):
                given, log_weight = self._given.draw(node, mask, uniforms[node])
                family = np.concatenate([(bits + (bits >= node))[mask >> bits & 1 > 0], given])
                parents[node, : len(family)] = family
                draws.log_score[draw] += log_weight
