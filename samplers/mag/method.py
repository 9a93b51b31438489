"""The MAG sampler as the driver sees it: its starts, its tuning and its sweeps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesnet._jit.primitives import new_stream
from bayesnet._utils.arrays import Parents
from bayesnet._utils.parallel import Mapper
from bayesnet.graphs.ancestral.editing import CHILD, empty_mag
from bayesnet.graphs.ancestral.lists import kinds_of
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.samplers.mag.base import MagDraws, MagMethod
from bayesnet.samplers.mag.exact import MOST_EXACT, ExactMags
from bayesnet.samplers.mag.grafting import graft
from bayesnet.samplers.mag.moves import Guide, Walker
from bayesnet.samplers.mag.replica import new_trial
from bayesnet.samplers.mag.swaps import Ladder
from bayesnet.samplers.mag.sweep import JUMP, Chain, run_sweeps
from bayesnet.samplers.mag.tuning import BLOCK, build_guide, tune
from bayesnet.samplers.method import Method, State
from bayesnet.samplers.options import SamplerOptions
from bayesnet.scores.target import Target
from bayesnet.search.boss.api import best_parents

REPLICAS, HOTTEST = 3, 0.33
# For each node of a pass, in the order of the moves in sweep.py.
COLD_TRIES, HOT_TRIES = (1.2, 1.5, 0.15, 0.3, 8.0), (1.0, 0.7, 0.1, 0.3, 0.0)
# A run that must space its draws has slow modes, and jumps are then the best use of its time.
_SPACED_JUMPS = 25.0
_SNAPSHOTS, _SNAPSHOT_SPACING, _SNAPSHOT_SLOTS = 8 * BLOCK, 4, 6
_GRAFT_MARGIN = 12.0  # in nats: more than two draws from one mode often differ by in one place


class Mags(MagMethod):
    """Tempered moves on the edges of a MAG."""

    takes = ("replicas",)
    warm_up = 1260, 1260  # its sweeps are costly, and the chains share what they find

    def __init__(self, target: Target, rho: float, replicas: int | None) -> None:
        super().__init__(target, rho)
        self.replicas = replicas or REPLICAS
        self.betas = np.geomspace(1, HOTTEST, self.replicas)
        self._guide: Guide | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_guide": None}

    @classmethod
    def build(cls, target: Target, options: SamplerOptions, copies: int) -> "Mags":
        return cls(target, options.rho, options.replicas)

    def second_opinion(self, options: SamplerOptions, copies: int) -> Method:
        if self.target.size <= MOST_EXACT:
            return ExactMags(self.target, self.posterior.rho)
        return Mags(self.target, self.posterior.rho, None)

    def start(self, chain: int, rng: np.random.Generator, stop: Callable[[], bool]) -> State:
        parents = best_parents(self.target, rng, kicks=0 if chain else None, stop=stop)
        return self.start_at(MagDraws(parents, np.empty(()), np.empty(()), parents[:, :0]), rng)

    def start_at(self, draw: MagDraws, rng: np.random.Generator) -> State:
        size, kinds = self.target.size, kinds_of(draw.parents[None], draw.spouses[None])
        snapshots = np.full((2, _SNAPSHOTS, size, _SNAPSHOT_SLOTS), -1, np.int16)
        for kept, lists in zip(snapshots, (draw.parents, draw.spouses), strict=True):
            kept[..., : lists.shape[1]] = lists[:, :_SNAPSHOT_SLOTS]
        trips = {"round_trips": np.zeros(size, np.int64)} if self.replicas > 1 else {}
        return trips | {
            "kinds": kinds.repeat(self.replicas, axis=0),
            "journeys": np.zeros((self.replicas, size), np.int64),
            "swaps": np.zeros((2, self.replicas - 1)),
            "snapshots": snapshots,
            "drawn": np.zeros(1, np.int64),
            "stream": new_stream(rng),
        }

    def first_graph(self, state: State) -> Parents:
        return parent_lists(state["kinds"][0] == CHILD)

    def adapt(self, states: list[State], mapper: Mapper) -> None:
        parents, spouses = np.concatenate([state["snapshots"] for state in states], axis=1)
        self.tuning = tune(parents, spouses, self.tuning)
        self._guide = build_guide(self.tuning, self.posterior.rho)
        donors = [state["kinds"][0].copy() for state in states]
        for state in states:
            cold, *hot = state["kinds"]
            for donor in donors:
                graft(self.posterior, cold, donor, _GRAFT_MARGIN)
            for kinds, beta in zip(hot, self.betas[1:], strict=True):
                graft(self.posterior, kinds, cold, _GRAFT_MARGIN / beta)
            state["swaps"].fill(0)

    def advance(self, state: State, thin: int, draws: MagDraws) -> None:
        size, rungs = self.target.size, self.replicas
        if self._guide is None:
            self._guide = build_guide(self.tuning, self.posterior.rho)
        weights, pairs = np.zeros((rungs, 2 * size)), np.empty((size * size, 2), np.int64)
        chain = Chain(empty_mag(size, rungs), weights, new_trial(size), new_trial(size))
        piece, seen, uncounted = np.zeros((3, size), np.int64)
        trips = state.get("round_trips", uncounted)
        ladder = Ladder(self.betas, state["swaps"], state["journeys"], trips, piece, pairs, seen)
        walker = Walker(self.posterior.weigher(), self._guide, state["stream"])
        tries = np.array([COLD_TRIES] + [HOT_TRIES] * (rungs - 1))
        if thin > 1:
            tries[0, JUMP] = _SPACED_JUMPS
        run_sweeps(walker, chain, ladder, state["kinds"], tries, thin, *draws)
        state["kinds"][:] = chain.mags.kinds
        _take_snapshots(state, draws)

    def statistics(self, states: list[State]) -> dict[str, Any]:
        if self.replicas == 1:
            return {}
        accepted, tried = np.stack([state["swaps"] for state in states], axis=1)
        return {
            "beta": (("replica",), self.betas),
            "swap_rate": (("chain", "rung"), accepted / np.maximum(tried, 1)),
        }


def _take_snapshots(state: State, draws: MagDraws) -> None:
    """Keep the latest of evenly spaced draws. A list that is cut short only makes tuning worse."""
    numbers = state["drawn"][0] + np.arange(len(draws.parents))
    taken = np.flatnonzero(numbers % _SNAPSHOT_SPACING == 0)[-_SNAPSHOTS:]
    places = numbers[taken] // _SNAPSHOT_SPACING % _SNAPSHOTS
    for snapshots, lists in zip(state["snapshots"], (draws.parents, draws.spouses), strict=True):
        snapshots[places, :, : lists.shape[2]] = lists[taken, :, :_SNAPSHOT_SLOTS]
    state["drawn"] += len(numbers)
