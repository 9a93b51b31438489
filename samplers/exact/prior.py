"""The structure prior on its own, whose sum normalises a marginal likelihood."""

from dataclasses import replace

import numpy as np

from bayesnet._utils.arrays import Parents
from bayesnet.scores.base import FittedScore
from bayesnet.scores.engine.packing import PackedScore
from bayesnet.scores.target import Target


def prior_only(target: Target) -> Target:
    """`target` as it is before any data are seen."""
    nothing = np.empty(0, np.int64), np.empty(0)
    flat = FittedScore(
        target.fitted.score, target.names, target.max_parents, _no_evidence, *nothing
    )
    return replace(target, fitted=flat)


def _no_evidence(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    return 0.0
