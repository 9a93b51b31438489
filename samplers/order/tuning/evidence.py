"""What a round says about each node's possible parents: its tallies, and surveys of its end."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.order.chain import Chain
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.tuning.record import Matrix, Tuning
from bayesnet.samplers.order.tuning.tallies import COLD, HOT, HOT_RESERVES, followed_sums
from bayesnet.samplers.shared.joint_parents import search_families, search_pairs
from bayesnet.samplers.shared.products import Family
from bayesnet.samplers.shared.survey import promise_of, survey
from bayesnet.scores.target import Target

_SURVEY, _SEARCH, _PRODUCTS = DIALS.survey, DIALS.search, DIALS.products


class Findings(NamedTuple):
    """See `survey` for their meaning."""

    chance: Matrix
    promise: Matrix


class Evidence:
    """Surveys cost a score for every pair of nodes, so they grow with the round's length."""

    def __init__(
        self, target: Target, tuning: Tuning, chains: list[Chain], graphs: Parents, mapper: Mapper
    ) -> None:
        self._target, self._tuning, self._mapper = target, tuning, mapper
        self._chains, self._graphs = chains, graphs
        self._tally = np.sum([x.tallies.tally for x in chains], axis=0)
        self.sweeps, self._watched = np.sum([x.tallies.sweeps for x in chains], axis=0).tolist()
        self.thorough = self.sweeps >= _SEARCH.thorough_from
        self._credit = max(self.sweeps, _SEARCH.thorough_sweeps * self.thorough)
        self.held, self._times = self._replicas(slice(1))
        self.leads = np.full_like(self.held[:1], -1)  # layers of good families that `cold` found

    def affords_pairs(self, sharing: int) -> bool:
        """Whether to score every pair of parents of every node, in each of `sharing` samplers."""
        size, costliness = self._target.size, self._target.fitted.costliness
        brief = size**3 * costliness * sharing <= _SEARCH.most_paired**3
        return bool(brief and size**4 < (self._credit / costliness**0.5) ** 3)

    def product_budget(self) -> int:
        """How much the round has earned for `ProductSearch`."""
        earned = _PRODUCTS.blocks_per_sweep * self._credit * self._target.size
        return self.thorough * min(max(earned, _PRODUCTS.least_blocks), _PRODUCTS.most_blocks)

    def cold(self, gains: Matrix | None, joint: list[Family]) -> Findings:
        """The findings at beta = 1, with those of the searches for pairs and for products."""
        found = self._survey(self.held, self._times)
        _raise_to(found.chance, self._tuning.candidates, self._tally[COLD] / max(self.sweeps, 1))
        self._search_families(found.chance)
        self._add_leads(joint, found.chance)
        if gains is not None:
            np.maximum(found.promise, promise_of(gains), out=found.promise)
            chance = _SEARCH.pair_chance * np.exp(np.minimum(gains - _SEARCH.good_pair, 0))
            np.maximum(found.chance, chance, out=found.chance)
        return found

    def hot(self) -> Findings | None:
        """The findings in the heated replicas, once they have run."""
        heated = len(self._tuning.heat.betas) - 1
        if not (self._watched and heated):
            return None
        found = self._survey(*self._replicas(slice(1, 1 + heated)))
        candidates, reserves = self._tally[[HOT, HOT_RESERVES]] / self._watched
        _raise_to(found.chance, self._tuning.candidates, candidates / heated)
        _raise_to(found.chance, self._tuning.reserves[HOT], reserves)
        return found

    def slowness(self) -> Matrix:
        """For each extra parent at beta = 1, its frequency times half the length of its spells."""
        nodes = self._target.size
        slowness = np.zeros((nodes, nodes), np.float32)
        parents, sums = followed_sums(np.array([x.tallies.followed for x in self._chains]))
        shares = (sums / max(self.sweeps, 1)).astype(np.float32)
        np.add.at(slowness, (np.arange(nodes)[:, None], parents), shares)
        return slowness

    def _replicas(self, rungs: slice) -> tuple[Parents, Floats]:
        """The graphs and the times of all chains' replicas on `rungs`."""
        at = np.array([x.ladder.replica_at[rungs] for x in self._chains])
        chains = np.repeat(np.arange(len(at)), at.shape[1])
        times = np.array([x.replicas.time for x in self._chains])
        return self._graphs[chains, at.ravel()], times[chains, at.ravel()]

    def _survey(self, graphs: Parents, times: Floats) -> Findings:
        target, size = self._target, self._target.size
        paid = (self.sweeps + _SURVEY.spare_sweeps) / _SURVEY.sweeps_per_node / size
        repeats = int(min(max(paid, 1), len(graphs)))
        found = Findings(*np.zeros((2, size, size), np.float32))
        orders = np.argsort(times, axis=1)

        def visit(task: int, nodes: Ints) -> None:
            scorer, space = target.scorer(), _space(target)
            for repeat in range(repeats):
                index = (task + self._tuning.rounds + repeat * len(graphs) // repeats) % len(graphs)
                survey(scorer, graphs[index], orders[index], nodes, 1 / repeats, *found, *space)

        _share_nodes(visit, target, self._mapper)
        return found

    def _add_leads(self, families: list[Family], chance: Matrix) -> None:
        counts = np.bincount(np.array([node for node, _ in families], np.int64), minlength=1)
        layers = np.full((counts.max(), *self.leads.shape[1:]), -1, np.int16)
        for node, parents in families:
            counts[node] -= 1
            layers[counts[node], node, : len(parents)] = parents
            chance[node, parents] = np.maximum(chance[node, parents], _PRODUCTS.chance)
        self.leads = np.concatenate([self.leads, layers])

    def _search_families(self, chance: Matrix) -> None:
        target, depth = self._target, _SEARCH.beam_depth
        widest = max(_SEARCH.beam_scores / target.size**2, _SEARCH.least_widest_beam)
        paid = _SEARCH.beam_growth * (self._credit - _SEARCH.beam_after) / target.size
        every_pair = target.size**2 / 2
        width = int(min(paid, widest, every_pair) / target.fitted.costliness)

        def visit(task: int, nodes: Ints) -> None:
            index = (task + self._tuning.rounds) % len(self.held)
            graph, order = self.held[index], np.argsort(self._times[index])
            beam = np.empty((depth, width, depth), np.int16), np.empty((depth, width))
            search_families(
                target.passing_scorer(),
                graph,
                order,
                nodes,
                chance,
                self.leads[0],
                *beam,
                *_space(target),
            )

        if width > 0:
            _share_nodes(visit, target, self._mapper)


def pair_gains(target: Target, mapper: Mapper) -> Matrix:
    """The result of `search_pairs`, which does not depend on any chain."""
    gains = np.full((target.size, target.size), -np.inf, np.float32)

    def visit(_: int, nodes: Ints) -> None:
        space = np.empty(target.size, np.int64), np.empty(2, np.int16)
        search_pairs(target.passing_scorer(), nodes, gains, *space)

    _share_nodes(visit, target, mapper)
    return gains


def _share_nodes(visit: Callable[[int, Ints], None], target: Target, mapper: Mapper) -> None:
    """Call `visit` with a task's number and its nodes. Threads then never write to one row."""
    size, most = target.children, _SURVEY.most_in_one_task
    tasks = 1 if size * target.fitted.costliness <= most else max(size // most, _SURVEY.least_tasks)
    list(mapper(lambda task: visit(task, np.arange(task, size, tasks)), range(tasks)))


def _space(target: Target) -> tuple[Any, Any, Any]:
    """Room for a toll and a score for each variable, and for one family."""
    family = np.empty(target.max_parents + 2, np.int16)
    return np.empty(target.size), np.empty(target.size), family


def _raise_to(chance: Matrix, listed: Parents, frequency: Floats) -> None:
    node, place = np.nonzero(listed >= 0)
    pairs = node, listed[node, place]
    chance[pairs] = np.maximum(chance[pairs], frequency[node, place])
