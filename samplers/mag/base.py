"""What the methods for MAGs share: their draws, their prior and their limits."""

from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats, Parents
from bayesnet._utils.name_lists import listing
from bayesnet._utils.option_names import option
from bayesnet.graphs.ancestral.lists import kinds_of
from bayesnet.samplers.mag.posterior import MagTarget
from bayesnet.samplers.method import Method
from bayesnet.scores.ancestral.heads import MOST_DISTRICT, MOST_HEAD
from bayesnet.scores.target import Target

MOST_VARIABLES = 300
_INSPECTED_DRAWS, _BINDING_SHARE = 200, 0.1


class MagDraws(NamedTuple):
    """`Draws`, with each bidirected edge listed at both of its ends."""

    parents: Parents
    log_score: Floats
    acceptance: Floats
    spouses: Parents


class MagMethod(Method):
    """A method for the posterior over MAGs."""

    def __init__(self, target: Target, rho: float) -> None:
        super().__init__(target)
        if target.size > MOST_VARIABLES:
            raise ValueError(
                f"{option('confounders')} can take at most {MOST_VARIABLES} variables, "
                f"not {target.size}."
            )
        self.posterior = MagTarget(target, rho)

    def new_draws(self, count: int) -> MagDraws:
        size = self.target.size
        spouses = np.empty((count, size, min(size, MOST_DISTRICT)), np.int16)
        parents = np.empty((count, size, self.target.max_parents), np.int16)
        return MagDraws(parents, np.empty(count), np.empty(count), spouses)

    def log_score(self, draws: MagDraws) -> Floats:
        return self.posterior.log_weights(kinds_of(draws.parents, draws.spouses))

    def log_prior(self, draws: MagDraws) -> Floats:
        bidirected = np.count_nonzero(draws.spouses >= 0, axis=(-2, -1)) // 2
        return super().log_prior(draws) + bidirected * self.posterior.log_confounding

    def limits(self, draws: MagDraws) -> list[str]:
        step = -(-draws.log_score.size // _INSPECTED_DRAWS)
        lists = (x.reshape(-1, *x.shape[-2:])[::step] for x in (draws.parents, draws.spouses))
        share = self.posterior.limited(kinds_of(*lists)).mean(axis=0)
        nodes = np.argsort(-share, kind="stable")[: np.count_nonzero(share >= _BINDING_SHARE)]
        names = self.target.names
        listed = listing((f"{names[node]} ({share[node]:.0%} of draws)" for node in nodes), 5)
        note = (
            f"A limit on confounding is reached by {listed}, so hidden causes may be missed there. "
            f"Bidirected edges can join at most {MOST_DISTRICT} variables, {MOST_HEAD} that do not "
            f"cause one another, and with these data {self.posterior.most_nodes} counting their "
            "parents."
        )
        return [note] if len(nodes) else []
