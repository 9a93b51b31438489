"""The state of one chain, and the arrays under which the driver holds it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.primitives import Stream, new_stream
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.samplers.order.moves.swaps import Ladder
from bayesnet.samplers.order.replica import Replica
from bayesnet.samplers.order.tuning.tallies import Tallies, new_tallies


class Chain(NamedTuple):
    """Kernels change these arrays in place."""

    replicas: Replica  # with a leading axis
    ladder: Ladder
    tallies: Tallies
    stream: Stream

    @classmethod
    def of(cls, state: dict[str, NDArray[Any]]) -> "Chain":
        """A view of what `arrays` returned."""
        state = {"round_trips": np.zeros(1, np.int64)} | state
        return cls(
            Replica(*(state[name] for name in Replica._fields)),
            Ladder(*(state[name] for name in Ladder._fields)),
            Tallies(*(state[name] for name in Tallies._fields)),
            state["stream"],
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Every array by name. Only a tempered chain has `round_trips`."""
        state = self.replicas._asdict() | self.ladder._asdict() | self.tallies._asdict()
        if len(self.ladder.journey) == 1:
            del state["round_trips"]
        return state | {"stream": self.stream}


def new_chain(
    parents: Parents, rungs: int, births: bool, rng: np.random.Generator, children: int
) -> Chain:
    """Start all replicas at one DAG. There are no tables yet, so every parent is an extra."""
    shape = rungs, len(parents)
    time = _times_for(parents, rng, children)
    replicas = Replica(
        time=np.tile(time if births else time / (time.max() + 1), (rungs, 1)),
        latest=np.zeros(shape),
        allowed=np.zeros(shape, np.int64),
        part=np.zeros(shape, np.int64),
        gain=np.zeros(shape),
        extras=np.tile(parents, (rungs, 1, 1)),
        extra_count=np.tile((parents >= 0).sum(axis=1), (rungs, 1)),
    )
    ladder = Ladder(
        replica_at=np.arange(rungs),
        journey=np.zeros(rungs, np.int64),
        swaps=np.zeros((2, rungs - 1)),
        round_trips=np.zeros(1, np.int64),
    )
    return Chain(replicas, ladder, new_tallies(len(parents)), new_stream(rng))


def _times_for(parents: Parents, rng: np.random.Generator, children: int) -> Floats:
    """Birth times for a DAG, by passing them down one generation at a time."""
    delay = np.pad(rng.exponential(size=children), (0, len(parents) - children))
    time = np.append(delay, 0.0)  # padding points at the last entry
    while not np.array_equal(later := time[parents].max(axis=1) + delay, time[:-1]):
        time[:-1] = later
    return time[:-1]
