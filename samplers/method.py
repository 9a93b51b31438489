"""What the driver asks of a sampling method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Floats, Parents
from bayesnet._utils.parallel import Mapper
from bayesnet.scores.target import Target

# Plain numeric arrays, so that a chain can be sent to a worker or written to a checkpoint.
State = dict[str, NDArray[Any]]


class Draws(NamedTuple):
    """Rows for a chain's kernel to fill, one for each draw."""

    parents: Parents  # (draw, node, target.max_parents)
    log_score: Floats  # the sum of the log family weights: score and prior
    acceptance: Floats  # the share of proposals accepted since the previous draw


class Method(ABC):
    """A transition kernel that leaves the posterior of `target` unchanged.

    A chain's path depends on its state and on `tuning` alone, never on how its sweeps are cut
    into calls. Instances are pickled for executors, and `advance` runs on several threads at once.
    """

    independent = False  # True if every draw is exact, so that there is nothing to warm up

    def __init__(self, target: Target) -> None:
        self.target = target
        self.tuning: State = {}  # all that `adapt` has learnt

    @abstractmethod
    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        """Return the first state of chain number `chain`, its random stream included.

        A search for a good start should end early once `stop()` is true.
        """

    def adapt(self, states: list[State], mapper: Mapper) -> None:  # noqa: B027
        """Tune the kernel from what the chains saw. Called after `start`, then between rounds."""

    def statistics(self, states: list[State]) -> dict[str, Any]:
        """Variables for the result's `sample_stats`, each as its dimensions and its values."""
        return {}

    @abstractmethod
    def advance(self, state: State, thin: int, draws: Draws) -> None:
        """Fill every row of `draws`, making `thin` sweeps before each, and update `state`."""
