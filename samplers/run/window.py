"""The draws that a run holds: those of its current round, backed by the round before."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Ints
from bayesnet.posterior.schema import SLOTS, join_lists, padded
from bayesnet.samplers.method import AnyDraws


class Window:
    """Draws with leading axes (lane, draw). A lane is one chain on one completed data set."""

    def __init__(self, most: int, capacity: int) -> None:
        self._most = most
        self.capacity = capacity  # of the current round
        self.count = 0  # draws of the current round
        self._pieces: list[AnyDraws] = []
        self._warm_up: AnyDraws | None = None

    def add(self, lanes: Sequence[AnyDraws]) -> None:
        """Append the same number of draws to every lane."""
        self._pieces.append(_join([_each(lane, lambda x: x[None]) for lane in lanes], axis=0))
        self.count += len(lanes[0].log_score)

    def restart(self, capacity: int) -> None:
        """Count all draws so far as warm-up, and begin a round of `capacity` draws."""
        self._warm_up, self._pieces, self.count = self.shown(), [], 0
        self.capacity = capacity

    def thin_out(self, share: float, capacity: int) -> None:
        """Keep a share of the draws, evenly spread, to go on at a wider spacing."""
        kept = max(int(share * min(self.count, capacity)), 1)
        self._pieces = [_rows(self.shown(), np.arange(1, kept + 1) * self.count // kept - 1)]
        self.count = self._pieces[0].log_score.shape[1]
        self._warm_up, self.capacity = None, capacity

    def shown(self) -> AnyDraws:
        """The current round's draws or, while those are few, the latest of the run."""
        if len(self._pieces) > 1:
            self._pieces = [_join(self._pieces, axis=1)]
        if self._warm_up is None or not self.shows_warm_up:
            return self._pieces[0]
        return _rows(_join([self._warm_up, *self._pieces], axis=1), slice(-self._most, None))

    def restore(self, shown: AnyDraws, count: int, capacity: int) -> None:
        """Take back what `shown` returned, whose last `count` draws are the current round's."""
        older = shown.log_score.shape[1] - count
        self._warm_up = _rows(shown, slice(older)) if older else None
        self._pieces, self.count = [_rows(shown, slice(older, None))], count
        self.capacity = capacity

    @property
    def shows_warm_up(self) -> bool:
        """Whether `shown` includes draws from before the current round."""
        return self._warm_up is not None and 2 * self.count < self.capacity

    @property
    def empty(self) -> bool:
        """Whether there is nothing to show yet."""
        return not self._pieces and self._warm_up is None


def interleave(lanes: AnyDraws, chains: int) -> AnyDraws:
    """Turn (imputation * chain, draw) into (chain, draw * imputation)."""
    split = _each(lanes, lambda x: x.reshape(-1, chains, *x.shape[1:]))
    return _each(split, lambda x: np.moveaxis(x, 0, 2).reshape(chains, -1, *x.shape[3:]))


def separate(draws: AnyDraws, imputations: int) -> AnyDraws:
    """The inverse of `interleave`."""
    split = _each(draws, lambda x: x.reshape(len(x), -1, imputations, *x.shape[2:]))
    return _each(split, lambda x: np.concatenate(np.moveaxis(x, 2, 0)))


def last_draw(lanes: AnyDraws, lane: int, blank: AnyDraws) -> AnyDraws:
    """A copy of a lane's last draw, whose lists have as many slots as those of `blank`."""
    draw = {name: x[lane, -1].copy() for name, x in lanes._asdict().items()}
    for name in draw.keys() & SLOTS:
        draw[name] = padded(draw[name], getattr(blank, name).shape[-1])
    return type(lanes)(**draw)


def stacked(lanes: Sequence[AnyDraws]) -> AnyDraws:
    """The lanes of several sets of (lane, draw), one after another."""
    return _join(lanes, axis=0)


def last_draws(lanes: AnyDraws, count: int) -> AnyDraws:
    """The last `count` draws of each lane."""
    return _rows(lanes, slice(-count, None))


def _each(draws: AnyDraws, change: Callable[[Any], Any]) -> AnyDraws:
    return type(draws)(*map(change, draws._asdict().values()))


def _rows(draws: AnyDraws, rows: slice | Ints) -> AnyDraws:
    return _each(draws, lambda x: x[:, rows])


def _join(pieces: Sequence[AnyDraws], axis: int) -> AnyDraws:
    joined = {}
    for name in pieces[0]._asdict():
        arrays = [getattr(piece, name) for piece in pieces]
        joined[name] = (join_lists if name in SLOTS else np.concatenate)(arrays, axis)
    return type(pieces[0])(**joined)
