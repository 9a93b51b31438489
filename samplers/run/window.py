"""The draws that a run holds: those of its current round, backed by the round before."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesnet.samplers.method import Draws


class Window:
    """Draws with leading axes (lane, draw). A lane is one chain on one completed data set."""

    def __init__(self, most: int, capacity: int) -> None:
        self._most = most
        self.capacity = capacity  # of the current round
        self.count = 0  # draws of the current round
        self._pieces: list[Draws] = []
        self._warm_up: Draws | None = None

    def add(self, lanes: Sequence[Draws]) -> None:
        """Append the same number of draws to every lane."""
        self._pieces.append(_join([_each(lane, lambda x: x[None]) for lane in lanes], axis=0))
        self.count += len(lanes[0].log_score)

    def restart(self, capacity: int) -> None:
        """Count all draws so far as warm-up, and begin a round of `capacity` draws."""
        self._warm_up, self._pieces, self.count = self.shown(), [], 0
        self.capacity = capacity

    def halve(self, capacity: int) -> None:
        """Keep every other draw, to go on at twice the spacing."""
        self._pieces = [_rows(self.shown(), slice((self.count - 1) % 2, None, 2))]
        self.count = self._pieces[0].log_score.shape[1]
        self._warm_up, self.capacity = None, capacity

    def shown(self) -> Draws:
        """The current round's draws or, while those are few, the latest of the run."""
        if len(self._pieces) > 1:
            self._pieces = [_join(self._pieces, axis=1)]
        if self._warm_up is None or not self.shows_warm_up:
            return self._pieces[0]
        return _rows(_join([self._warm_up, *self._pieces], axis=1), slice(-self._most, None))

    def restore(self, shown: Draws, count: int, capacity: int) -> None:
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


def interleave(lanes: Draws, chains: int) -> Draws:
    """Turn (imputation * chain, draw) into (chain, draw * imputation)."""
    split = _each(lanes, lambda x: x.reshape(-1, chains, *x.shape[1:]))
    return _each(split, lambda x: np.moveaxis(x, 0, 2).reshape(chains, -1, *x.shape[3:]))


def separate(draws: Draws, imputations: int) -> Draws:
    """The inverse of `interleave`."""
    split = _each(draws, lambda x: x.reshape(len(x), -1, imputations, *x.shape[2:]))
    return _each(split, lambda x: np.concatenate(np.moveaxis(x, 2, 0)))


def _each(draws: Draws, change: Callable[[Any], Any]) -> Draws:
    return Draws(*map(change, draws))


def _rows(draws: Draws, rows: slice) -> Draws:
    return _each(draws, lambda x: x[:, rows])


def _join(pieces: Sequence[Draws], axis: int) -> Draws:
    width = max(piece.parents.shape[-1] for piece in pieces)
    parents, log_score, acceptance = zip(*pieces, strict=True)
    padded = [
        x
        if x.shape[-1] == width
        else np.concatenate([x, np.full((*x.shape[:-1], width - x.shape[-1]), -1, x.dtype)], -1)
        for x in parents
    ]
    return Draws(*(np.concatenate(x, axis) for x in (padded, log_score, acceptance)))
