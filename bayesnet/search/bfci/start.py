"""The DAG that Bfci starts from."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from bayesnet._utils.arrays import Flags
from bayesnet._utils.clock import Clock
from bayesnet.graphs.ancestry import ancestor_matrix
from bayesnet.graphs.mixed_graph import edge_matrix
from bayesnet.scores.target import build_target
from bayesnet.search.bfci.options import BfciOptions
from bayesnet.search.boss.api import best_parents
from bayesnet.search.inputs import Study


def binding(forbidden: Flags, required: Flags) -> Flags:
    """The forbidden edges that some order of the variables avoids altogether.

    A DAG can stand for confounding only by an edge. If that edge were forbidden both ways, or round
    a cycle, the pair would start apart and could never be found confounded.
    """
    one_way = forbidden & ~forbidden.T
    if not one_way.any():
        return one_way
    earlier = ancestor_matrix(one_way.T | required)
    return one_way & ~(earlier & earlier.T)


def start_search(
    study: Study, options: BfciOptions, clock: Clock, show: Callable[[str], None]
) -> Callable[[Flags], Flags]:
    """A function from the forbidden edges to the start DAG."""
    if study.score is None:
        return lambda forbidden: _imap_from_tests(study, forbidden, clock)
    fitted = study.score.fit(study.dataset)

    def stop() -> bool:
        show("BOSS")
        return clock.expired()

    def search(forbidden: Flags) -> Flags:
        target = build_target(
            fitted,
            prior=options.prior,
            max_parents=options.max_parents,
            forbidden=forbidden,
            required=study.required,
            edge_probabilities=study.probabilities,
        )
        parents = best_parents(
            target,
            np.random.default_rng(options.seed or 0),
            restarts=options.num_starts,
            kicks=options.boss_kicks,
            bes=options.boss_use_bes,
            cores=options.num_threads,
            stop=stop,
        )
        return edge_matrix(parents)

    return search


def _imap_from_tests(study: Study, forbidden: Flags, clock: Clock) -> Flags:
    """Without data there is no score, so build a minimal I-map from its last node backwards.

    Each step takes the node with the smallest Markov boundary, and that boundary as its parents.
    """
    size = len(study.names)
    left = set(range(size))
    before = study.required | (forbidden & ~forbidden.T).T
    edges, linked = study.required.copy(), np.zeros((size, size), np.bool_)
    stale = list(range(size))
    while left:
        for x, y in combinations(stale, 2):
            # Out of time, the pair is kept: the result is an I-map still.
            apart = not clock.expired() and study.test.outcome(x, y, [*left - {x, y}]).independent
            linked[x, y] = linked[y, x] = not apart
        remaining = sorted(left)
        node = min(remaining, key=lambda k: (before[k, remaining].any(), linked[k].sum()))
        stale = np.flatnonzero(linked[node]).tolist()
        edges[stale, node] = True
        linked[node] = linked[:, node] = False
        left.remove(node)
    return edges & ~forbidden
