"""Independent draws from the exact posterior, as a method for the driver."""

from collections.abc import Callable

import numpy as np

from bayesnet._jit.primitives import new_stream
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.exact.sums import all_weights, check_size, sum_dags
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
        check_size(target.size, order_prior)
        self._order_prior = order_prior

    @classmethod
    def build(cls, target: Target, options: SamplerOptions, copies: int) -> "Exact":
        return cls(target, options.order_prior)

    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        return {"stream": new_stream(rng)}

    def start_at(self, draw: Draws, rng: np.random.Generator) -> State:
        return {"stream": new_stream(rng)}

    def adapt(self, states: list[State], mapper: Mapper) -> None:
        weights, self.offset = all_weights(self.target, mapper)
        self.tables = subset_tables(weights, mapper)
        self.posterior = sum_dags(self.tables.sums, self._order_prior, mapper)

    def advance(self, state: State, thin: int, draws: Draws) -> None:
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
