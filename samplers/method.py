"""What the driver asks of a sampling method. `registry.py` lists the methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Floats, Parents
from bayesnet._utils.parallel import Mapper
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.posterior.schema import SLOTS
from bayesnet.samplers.options import SamplerOptions
from bayesnet.samplers.run.schedule import LONGEST_WARM_UP
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.target import Target

# Plain numeric arrays, so that a chain can be sent to a worker or written to a checkpoint.
State = dict[str, NDArray[Any]]


class Draws(NamedTuple):
    """Rows for a chain's kernel to fill, one for each draw."""

    parents: Parents  # (draw, node, target.max_parents)
    log_score: Floats  # the sum of the log family weights: score and prior
    acceptance: Floats  # the share of proposals accepted since the previous draw


class AnyDraws(Protocol):
    """`Draws`, or a method's own named tuple with further lists of nodes, such as `spouses`.

    Every list is stored with the result, and the stopping rule judges the edges in it.
    """

    @property
    def parents(self) -> Parents: ...
    @property
    def log_score(self) -> Floats: ...
    @property
    def acceptance(self) -> Floats: ...
    def _asdict(self) -> dict[str, Any]: ...


class Method(ABC):
    """A transition kernel that leaves the posterior of `target` unchanged.

    A chain's path depends on its state and on `tuning` alone, never on how its sweeps are cut
    into calls. Instances are pickled for executors, and `advance` runs on several threads at once.
    """

    independent: ClassVar[bool] = False  # True if every draw is exact, and needs no warm-up
    takes: ClassVar[tuple[str, ...]] = ()  # the options of `sample` that not every method takes
    # Under the stopping rule: the fewest sweeps, for chains that soon agree, and the most.
    warm_up: ClassVar[tuple[int, int]] = LONGEST_WARM_UP, LONGEST_WARM_UP

    def __init__(self, target: Target) -> None:
        self.target = target
        self.tuning: State = {}  # all that `adapt` has learnt

    @classmethod  # noqa: B027
    def check(cls, options: SamplerOptions) -> None:
        """Refuse bad values of the options in `takes`, before the data are read."""

    @classmethod
    def compiling(cls) -> AbstractContextManager[None]:
        """A block in which a spare core may compile the method, while this one does the score."""
        return nullcontext()

    @classmethod
    @abstractmethod
    def build(cls, target: Target, options: SamplerOptions, copies: int) -> "Method":
        """The method for one of `copies` completed data sets, which share the memory."""

    @abstractmethod
    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        """Return the first state of chain number `chain`, its random stream included.

        A search for a good start should end early once `stop()` is true.
        """

    @abstractmethod
    def start_at(self, draw: Any, rng: np.random.Generator) -> State:
        """Return a first state at the graph of one row of `new_draws`."""

    def start_bare(self, rng: np.random.Generator) -> State:
        """Return a first state at the graph of just the required edges, which needs no search."""
        draws = self.as_draw(parent_lists(self.target.required))
        return self.start_at(type(draws)(*(x[0] for x in draws)), rng)

    def first_graph(self, state: State) -> Parents:
        """A DAG to show for a first state, if time runs out before there is any draw."""
        return parent_lists(self.target.required)

    def adapt(self, states: list[State], mapper: Mapper) -> None:  # noqa: B027
        """Tune the kernel from what the chains saw. Called after `start`, then between rounds.

        Once time is up, `mapper` and the target raise `OutOfTime`, and the changes are undone.
        """

    def new_draws(self, count: int) -> Any:
        """`AnyDraws` for `advance` to fill. Lists of nodes are int16 (draw, node, slot)."""
        parents = np.empty((count, self.target.size, self.target.max_parents), np.int16)
        return Draws(parents, np.empty(count), np.empty(count))

    def as_draw(self, graph: Parents) -> Any:
        """One row of `new_draws`, which holds a DAG and no score yet."""
        draws = self.new_draws(1)
        for name, array in draws._asdict().items():
            array.fill(-1 if name in SLOTS else 0)
        draws.parents[0, :, : graph.shape[1]] = graph
        return draws

    def take_over(self, tuning: State, states: list[State], mapper: Mapper) -> None:
        """Go on with the tuning and the states of a method on another imputation."""
        self.tuning = tuning
        self.adapt(states, mapper)

    @abstractmethod
    def advance(self, state: State, thin: int, draws: Any) -> None:
        """Fill every row of `draws`, making `thin` sweeps before each, and update `state`."""

    def log_score(self, draws: Any) -> Floats:
        """The score plus the log prior of each of a few draws, from its graph alone."""
        scorer, weights = self.target.scorer(), np.empty((self.target.size, len(draws.parents)))
        for node, row in enumerate(weights):
            weigh_families(scorer, node, np.array(draws.parents[:, node], np.int16, order="C"), row)
        self.target.raise_pending()
        return weights.sum(axis=0)

    def log_prior(self, draws: Any) -> Floats:
        """The prior's part in `draws.log_score`, whose axes are (chain, draw)."""
        return self.target.log_prior(draws.parents)

    def statistics(self, states: list[State]) -> dict[str, Any]:
        """Variables for the result's `sample_stats`, each as its dimensions and its values."""
        return {}

    def limits(self, draws: Any) -> list[str]:
        """A sentence on each of the method's own limits that `draws` often reach."""
        return []

    def second_opinion(self, options: SamplerOptions, copies: int) -> "Method | None":
        """A method of the same posterior to check an untempered run against.

        None stands for the safest of the methods for DAGs.
        """
        return None
