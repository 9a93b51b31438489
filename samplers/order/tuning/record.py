"""What the order sampler has learnt, and the arrays under which a checkpoint holds it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Floats, Parents
from bayesnet.samplers.method import State

Matrix = NDArray[np.float32]  # a row for each node, about its possible parents


class Heat(NamedTuple):
    """The ladder of temperatures."""

    betas: Floats
    hottest: float  # how far it may reach
    blocked: bool  # in the last round


class Ranking(NamedTuple):
    """Each node's likeliest parents. Before the first survey the rows are empty."""

    ranked: Parents
    relevance: Matrix  # as a candidate
    chance: Matrix  # of being a parent


class Tuning(NamedTuple):
    """Everything that stays fixed within a round."""

    heat: Heat
    ranking: Ranking
    rounds: int  # that have been tuned for
    candidates: Parents  # (node, bit)
    reserves: Parents  # (cold or hot, node, place)
    held: Parents  # (graph, node, slot): families whose table parts get true weights
    focus: Floats  # each node's share of the blocks and pairs
    toggles: Floats  # each node's births and deaths of extras in a sweep
    largest_block: int

    @classmethod
    def of(cls, arrays: State) -> "Tuning":
        """The inverse of `arrays`."""
        values: dict[str, Any] = {name: x if x.ndim else x.item() for name, x in arrays.items()}
        heat = Heat(*(values.pop(name) for name in Heat._fields))
        return cls(heat, Ranking(*(values.pop(name) for name in Ranking._fields)), **values)

    def arrays(self) -> State:
        """Every field by name, the inner ones too."""
        values = self._asdict()
        values |= values.pop("heat")._asdict() | values.pop("ranking")._asdict()
        return {name: np.asarray(value) for name, value in values.items()}
