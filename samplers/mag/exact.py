"""Independent draws from the posterior over MAGs on a few variables, by listing them all."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesnet._jit.primitives import new_stream
from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.option_names import option
from bayesnet._utils.parallel import Mapper
from bayesnet.graphs.ancestral.editing import ABSENT, CHILD, PARENT, SPOUSE, Kinds
from bayesnet.graphs.ancestral.lists import fill_lists
from bayesnet.samplers.mag.base import MagDraws, MagMethod
from bayesnet.samplers.mag.posterior import MagTarget
from bayesnet.samplers.method import State
from bayesnet.samplers.options import SamplerOptions
from bayesnet.scores.target import Target

MOST_EXACT = 5
_PARTS = 16
_MIRRORED = np.array([ABSENT, PARENT, CHILD, SPOUSE], np.int8)


class ExactMags(MagMethod):
    """Weighs every MAG once, then draws each independently of the last."""

    independent = True

    def __init__(self, target: Target, rho: float) -> None:
        super().__init__(target, rho)
        if target.size > MOST_EXACT:
            raise ValueError(
                f"With {option('confounders')}, {option('method', 'exact')} can take at most "
                f"{MOST_EXACT} variables, not {target.size}."
            )

    @classmethod
    def build(cls, target: Target, options: SamplerOptions, copies: int) -> "ExactMags":
        return cls(target, options.rho)

    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        return {"stream": new_stream(rng)}

    def start_at(self, draw: Any, rng: np.random.Generator) -> State:
        return {"stream": new_stream(rng)}

    def adapt(self, states: list[State], mapper: Mapper) -> None:
        self.numbers, self.log_weights = enumerate_mags(self.posterior, mapper)
        self.cumulative = np.exp(self.log_weights - self.log_weights.max()).cumsum()

    def advance(self, state: State, thin: int, draws: MagDraws) -> None:
        bits = np.random.SFC64(0)
        bits.state = {**bits.state, "state": {"state": state["stream"]}}
        points = np.random.Generator(bits).random(len(draws.log_score)) * self.cumulative[-1]
        state["stream"][:] = bits.state["state"]["state"]
        chosen = np.searchsorted(self.cumulative[:-1], points, side="right")
        kinds = numbered_graphs(self.numbers[chosen], self.target.size)
        fill_lists(kinds, PARENT, draws.parents)
        fill_lists(kinds, SPOUSE, draws.spouses)
        draws.log_score[:], draws.acceptance[:] = self.log_weights[chosen], 1.0


def enumerate_mags(posterior: MagTarget, mapper: Mapper = map) -> tuple[Ints, Floats]:
    """The number of every allowed MAG, ascending, and its log weight."""
    size = posterior.dags.size
    parts = np.array_split(np.arange(2 ** (size * (size - 1))), _PARTS)
    weighed = mapper(lambda part: posterior.log_weights(numbered_graphs(part, size)), parts)
    weights = np.concatenate(list(weighed))
    numbers = np.flatnonzero(np.isfinite(weights))
    return numbers, weights[numbers]


def numbered_graphs(numbers: Ints, size: int) -> Kinds:
    """The graphs whose pairs have the digits of `numbers`, in base 4, as their kinds."""
    graphs = np.zeros((len(numbers), size, size), np.int8)
    for digit, (a, b) in enumerate(zip(*np.triu_indices(size, 1), strict=True)):
        kinds = numbers >> 2 * digit & 3
        graphs[:, a, b], graphs[:, b, a] = kinds, _MIRRORED[kinds]
    return graphs
