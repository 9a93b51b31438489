"""Dependence that is left only because a rating or a floor hides part of a variable.

If a acts on c through b, and b is recorded coarsely, a and c stay correlated given b. Where that
can account for their partial correlation, a family that holds all three gets no credit for it.
The charge depends on the three as a set, so it treats equivalent DAGs alike.
"""

import math

from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import real, whole
from bayesnet.scores.adaptive.gate import moment
from bayesnet.scores.engine.packing import PackedScore

_REACH = 3.0  # standard errors beyond what coarseness explains, at which the charge fades


@routine
def leaked_gain(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The gain that coarseness explains, summed over the node with each pair of its parents."""
    total = 0.0
    for later in range(count):
        for earlier in range(later):
            a, b = f.member(parents, later), f.member(parents, earlier)
            own, of_a = real(packed, node, f.RELIABILITY), real(packed, a, f.RELIABILITY)
            of_b = real(packed, b, f.RELIABILITY)
            ordered = (
                whole(packed, node, f.LEAD) * whole(packed, a, f.LEAD) * whole(packed, b, f.LEAD)
            )
            if min(own, of_a, of_b) < 1.0 and ordered == 1:
                with_a, with_b = (
                    _correlation(packed, node, node, a),
                    _correlation(packed, node, node, b),
                )
                between, n = _correlation(packed, node, a, b), real(packed, node, f.N)
                total += max(
                    _leak(between, with_a, with_b, own, n),
                    _leak(with_b, with_a, between, of_a, n),
                    _leak(with_a, with_b, between, of_b, n),
                )
    return total


@routine
def _correlation(packed: PackedScore, node: int, a: int, b: int) -> float:
    variances = moment(packed, node, a, 0, a, 0) * moment(packed, node, b, 0, b, 0)
    return moment(packed, node, a, 0, b, 0) / math.sqrt(max(variances, 1e-300))


@inline
def _leak(ends: float, first: float, second: float, reliability: float, n: float) -> float:
    """For correlations of the ends with each other and with a middle of this reliability."""
    through = first * second
    scale = math.copysign(math.sqrt(n / max((1 - first**2) * (1 - second**2), 1e-12)), through)
    found, expected = (ends - through) * scale, through * (1 / reliability - 1) * scale
    beyond = max(found - expected, 0.0)
    # Curves can find more of what leaks than a correlation does.
    leaked = max(found, min(expected, found + _REACH), 0.0)
    return (leaked**2 - beyond**2) / 2 * math.exp(-((beyond / _REACH) ** 4))
