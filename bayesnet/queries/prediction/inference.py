"""One variable given any of the others, in each of several networks.

Tables are `[node, row]`. Three routes lead there, by what else is unknown in a row: nothing that
bears on the target; only categories, which are summed out; or numbers too, which are sampled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.queries.prediction.elimination import TooWide, eliminate
from bayesnet.scores.distributions import log_sum
from bayesnet.scores.network import Network

# A target's values `[option, row]`, with probabilities that add up to 1 in each row.
Options = tuple[Floats, Floats]

_WARM_UP = 20


@dataclass(frozen=True)
class Inference:
    """The networks, and how hard to work: `points` for a number, and `particles` for each row."""

    networks: list[Network]
    target: int
    points: int
    particles: int
    rng: np.random.Generator

    def routes(self, table: Floats, gaps: Flags) -> Iterator[tuple[Ints, list[Options]]]:
        """Groups of rows, each with its options under every network. Gaps hold any valid value."""
        numbers = self.networks[0].levels == 0
        patterns, which = np.unique(gaps, axis=1, return_inverse=True)
        joined = [self._joined(network, patterns) for network in self.networks]
        ever = np.any(joined, axis=0)
        direct = ever.sum(axis=0) == 1
        exact = ~direct & ~ever[numbers].any(axis=0)
        which = which.ravel()
        if len(rows := np.flatnonzero(direct[which])):
            cells = table[:, rows], gaps[:, rows]
            yield rows, [self._options(x, *cells, self.points) for x in self.networks]
        if len(rows := np.flatnonzero(exact[which])):
            try:
                unknown = (own[:, which[rows]] for own in joined)
                yield rows, self._exact(table[:, rows], gaps[:, rows], unknown)
            except TooWide:
                exact[:] = False
        if len(rows := np.flatnonzero(~(direct | exact)[which])):
            yield rows, self._sampled(table[:, rows], gaps[:, rows])

    def _pruned(self, network: Network, gaps: Flags) -> Network:
        """Without the factors of unknown cells that lead neither to the target nor to evidence."""
        others = gaps.copy()
        others[self.target] = False
        return network.without_barren(others)[0]

    def _joined(self, network: Network, gaps: Flags) -> Flags:
        """The unknown cells that families link to the target."""
        natural = self._pruned(network, gaps).natural
        assert natural is not None
        joined, before = np.zeros_like(gaps), 0
        joined[self.target] = True
        while (count := int(joined.sum())) > before:
            before, met = count, set(np.flatnonzero(joined.any(axis=1)).tolist())
            for node, parents in network.parents.items():
                if not met.isdisjoint(family := [node, *parents]):
                    joined[family] |= gaps[family] & (joined[family].any(axis=0) & natural[node])
        return joined

    def _options(self, network: Network, table: Floats, gaps: Flags, points: int) -> Options:
        rows = np.arange(table.shape[1])
        network = self._pruned(network, gaps)
        values, logs = network.options(self.target, table, rows, self.rng, points)
        return values, np.exp(logs - log_sum(logs))

    def _exact(self, table: Floats, gaps: Flags, unknown: Iterator[Flags]) -> list[Options]:
        codes = np.arange(float(self.networks[0].levels[self.target]))[:, None]
        values = np.broadcast_to(codes, (len(codes), table.shape[1]))
        return [
            (values, eliminate(self._pruned(network, gaps), self.target, table, own))
            for network, own in zip(self.networks, unknown, strict=True)
        ]

    def _sampled(self, table: Floats, gaps: Flags) -> list[Options]:
        """Each row has a few chains, which go on from one network to the next: those are alike."""
        rows = table.shape[1]
        table, gaps = np.tile(table, self.particles), np.tile(gaps, self.particles)
        self.networks[0].generate(table, gaps, self.rng)
        found = []
        for number, network in enumerate(self.networks):
            informed = (gaps & ~network.without_barren(gaps)[1]).any()
            for _ in range(_WARM_UP if informed and not number else 1):
                if informed:
                    self._leap(network, table, gaps)
                network.sweep(table, gaps, self.rng)
            points = max(self.points // self.particles, 8)
            values, chances = self._options(network, table, gaps, points)
            found.append((values.reshape(-1, rows), chances.reshape(-1, rows) / self.particles))
        return found

    def _leap(self, network: Network, table: Floats, gaps: Flags) -> None:
        """Propose all gaps at once from their parents: closely tied cells move no other way."""
        proposed, rows = table.copy(), np.arange(table.shape[1])
        network.generate(proposed, gaps, self.rng)
        evidence, gain = replace(network, natural=~gaps), self.rng.exponential(size=len(rows))
        for node, parents in network.parents.items():
            if (~gaps[node] & gaps[list(parents)].any(axis=0)).any():
                gain += evidence.log_factor(node, proposed, rows)
                gain -= evidence.log_factor(node, table, rows)
        np.copyto(table, proposed, where=gain > 0)
