"""What the direction of each edge rests on.

A direction can be likely only because more equivalent DAGs have it. So it counts in a draw only if
no equivalent DAG that the evidence allows has the other direction.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.graphs.ancestry import find_cycle
from bayesnet.graphs.compelled import compelled_slots
from bayesnet.graphs.knowledge import Knowledge
from bayesnet.graphs.lagged_knowledge import at_each_lag
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features.indicators import keep_slots
from bayesnet.posterior.features.kernels import fix_implied, mark_covered
from bayesnet.posterior.mixing.kernels import EDGE

# What a direction can rest on. Each kind of evidence is added to those before it.
OPEN, V_STRUCTURES, INTERVENTIONS, FORM, KNOWLEDGE, TIME = GROUNDS = (
    "nothing",
    "v-structures",
    "interventions",
    "form",
    "knowledge",
    "time",
)
DIRECTION = 0.8  # the share of an adjacency's probability that makes an arrow, by default
# Other scores treat equivalent DAGs alike, or differ on them only through their penalties.
_TELL_FORMS = ("adaptive", "custom", "jkl")
_CLEAR_SHARE, _CLEAR_ERRORS = 0.8, 4


@dataclass(frozen=True)
class Directions:
    """The evidence for every directed edge, as [source, target] matrices."""

    edge: xr.DataArray  # the probability of the edge
    fixed: dict[str, xr.DataArray]  # and that the evidence up to each kind fixes its direction
    stated: Flags  # knowledge speaks for the edge and against its reverse
    present: int  # the number of nodes that are no lagged copies

    @property
    def identified(self) -> xr.DataArray:
        """The probability that an edge is present, and that any evidence fixes its direction."""
        return [*self.fixed.values()][-1]

    def grounds(self, direction: float = DIRECTION) -> Ints:
        """For each edge the position in GROUNDS of what directs it, which is 0 if nothing does."""
        edge = self.edge.values
        needed = direction * (edge + edge.T) * (1 - 1e-12)
        grounds = np.zeros(edge.shape, np.int64)
        for name, chance in reversed(self.fixed.items()):
            grounds[(chance.values >= needed) & (chance.values > 0)] = GROUNDS.index(name)
        # Where knowledge decides, the run has not weighed the other direction fairly.
        grounds[self.stated & (grounds > 0)] = GROUNDS.index(KNOWLEDGE)
        grounds[self.present :] = GROUNDS.index(TIME)
        return np.where(edge > edge.T, grounds, 0)


def directions_of(sample: Sample) -> Directions:
    """Weigh the evidence for each direction over all draws."""
    parents, targets = sample.parents, sample.intervention_targets
    slots = compelled_slots(parents, sample.regimes[len(targets) :])
    fixed = {V_STRUCTURES: _probabilities(sample, slots)}
    if targets:
        slots = compelled_slots(parents, sample.regimes)
        fixed[INTERVENTIONS] = _probabilities(sample, slots)
    stated, soft = _knowledge(sample)
    tells_forms = sample.settings.get("score", {}).get("name") in _TELL_FORMS
    # Where each category has a context of its own, equivalent DAGs differ for that reason alone.
    judged = (tells_forms or soft.any()) and not sample.has_contexts
    favoured = _favoured(sample, slots) if judged else np.zeros_like(soft)
    stated |= favoured & soft
    for name, edges in ((FORM, favoured & ~stated & tells_forms), (KNOWLEDGE, stated)):
        if edges.any():
            fix_implied(parents, np.ascontiguousarray(edges), slots)
            fixed[name] = _probabilities(sample, slots)
    edge = sample.matrix("edge", sample.timeline.pack_pairs(parents, EDGE))
    return Directions(edge, fixed, stated, len(sample.variables))


def without_cycles(directed: Flags, probability: Floats) -> Flags:
    """The directed edges, less the least likely one of each cycle."""
    directed = directed.copy()
    while cycle := find_cycle(directed):
        weakest = probability[cycle[:-1], cycle[1:]].argmin()
        directed[cycle[weakest], cycle[weakest + 1]] = False
    return directed


def _probabilities(sample: Sample, slots: Flags) -> xr.DataArray:
    return sample.matrix(
        "identified", sample.timeline.pack_pairs(keep_slots(sample.parents, slots), EDGE)
    )


def _knowledge(sample: Sample) -> tuple[Flags, Flags]:
    """The edges whose reverse is ruled out, and the pairs that have a stated probability."""
    known = Knowledge.from_description(sample.settings.get("knowledge") or {})
    forbidden, required, chances = at_each_lag(known, sample.variables, sample.lags).masks(
        sample.names
    )
    if order := sample.settings.get("order"):
        forbidden |= Knowledge([[name] for name in order]).masks(sample.names)[0]
    soft = np.zeros_like(required) if chances is None else ~np.isnan(chances)
    return (forbidden.T & ~forbidden) | required, soft | soft.T


def _favoured(sample: Sample, compelled: Flags) -> Flags:
    """The edges that clearly outweigh their reverses, with everything else the same.

    Reversing a covered edge pairs off equivalent DAGs, and leaves the numbers of parents, hence the
    structure prior, as they were (Chickering 1995). So counting alone gives each direction half of
    the draws in which the edge is covered. A prior over orders has no such symmetry.
    """
    covered = np.zeros_like(compelled)
    if not sample.settings.get("order_prior"):
        mark_covered(sample.parents, covered)
    found = _probabilities(sample, covered & ~compelled)
    chance, error = found.values, found["mcse"].values
    clear = chance - chance.T > _CLEAR_ERRORS * (error + error.T)
    return clear & (chance >= _CLEAR_SHARE * (chance + chance.T))
