"""A measurement: least squares for its mean and for the log of its spread, then the noise."""

import math

from bayesnet._jit.compiling import routine
from bayesnet._jit.vectors import add, assign, dot, exp, multiply, vectorised
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import feature, line, own_tally, real, whole
from bayesnet.scores.adaptive.forms.noise import (
    LEAST_VARIANCE,
    SOFTENING,
    log_sizes,
    noise_fit,
    normal_fit,
    weighted_squares,
)
from bayesnet.scores.adaptive.forms.terms import linear_terms, propose_terms, term_cost
from bayesnet.scores.engine.packing import PackedScore
from bayesnet.scores.gaussian.kernels import back_substitute, eliminate

# Softening flattens the log of a normal residual's size by this factor.
FLATTENING = 1 - 1.25 * math.sqrt(SOFTENING)
_ERRORS, _SIZES, _EVENED = f.SPARE + 2, f.SPARE + 3, f.SPARE + 4
_STRIDE = f.MOST_TERMS + 1


@routine
def regression_fit(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The log likelihood in the data's units, less the costs, on the scale that FORM names."""
    own, work = own_tally(packed), packed.work
    given, n, weights = (
        own[f.FORM] == f.ON_GIVEN,
        real(packed, node, f.N),
        f.weights_of(packed, node),
    )
    length, cost = linear_terms(packed, node, parents, count, given, own[f.TERMS :])
    if not length:
        return -math.inf
    response = feature(packed, whole(packed, node, f.GIVEN if given else f.FIRST))
    errors = line(packed, _ERRORS)
    own[f.TERM_COUNT], extra = _grow(packed, node, parents, count, response, errors, length, False)
    work[f.UNEXPLAINED] = variance = max(weighted_squares(errors, weights) / n, LEAST_VARIANCE)
    total = real(packed, node, f.GIVEN_JACOBIAN if given else f.LEAD_JACOBIAN) - cost - extra

    sizes, evened = line(packed, _SIZES), line(packed, _EVENED)
    _standardize_fit(
        feature(packed, f.FITTED), response, errors, 1 / math.sqrt(max(1 - variance, 1e-6))
    )
    log_sizes(sizes, errors, SOFTENING * variance)
    own[f.SPREAD_TERMS] = own[f.SPREAD_TERMS + 1] = 0
    own[f.SPREAD_COUNT], extra = _grow(packed, node, parents, count, sizes, evened, 1, True)
    even = noise_fit(packed, errors, weights, n)
    work[f.IF_NORMAL] = total + normal_fit(variance, n)
    if own[f.SPREAD_COUNT] == 1:
        return total + even
    # The fitted log spreads average 0, so dividing by them changes no density's scale.
    centre = dot(sizes, weights) / n
    work[f.SPREAD_COEFFICIENTS] -= centre
    _even_out(evened, errors, sizes, centre)
    uneven = noise_fit(packed, evened, weights, n) - extra
    work[f.IF_NORMAL] = max(
        work[f.IF_NORMAL], total + normal_fit(work[f.DEVIATION] ** 2, n) - extra
    )
    if uneven > even:
        return total + uneven
    own[f.SPREAD_COUNT] = 1
    return total + noise_fit(packed, errors, weights, n)


@vectorised
def _standardize_fit(out: Floats, response: Floats, errors: Floats, factor: float) -> None:
    for i in range(len(out)):
        out[i] = min(max((response[i] - errors[i]) * factor, -f.FITTED_RANGE), f.FITTED_RANGE)


@vectorised
def _even_out(left: Floats, errors: Floats, sizes: Floats, centre: float) -> None:
    """Replace what is `left` of the log sizes by the errors over their fitted spread."""
    for i in range(len(left)):
        left[i] = errors[i] * exp((left[i] - sizes[i] + centre) * (1 / FLATTENING))


@routine
def _grow(
    packed: PackedScore,
    node: int,
    parents: Parents,
    count: int,
    response: Floats,
    residuals: Floats,
    length: int,
    for_spread: bool,
) -> tuple[int, float]:
    """Add terms to the first `length` while they pay. Returns their number and the added cost."""
    terms = own_tally(packed)[f.SPREAD_TERMS if for_spread else f.TERMS :]
    coefficients = packed.work[f.SPREAD_COEFFICIENTS if for_spread else f.COEFFICIENTS :]
    n, weights, tests = (
        real(packed, node, f.N),
        f.weights_of(packed, node),
        line(packed, f.RESIDUALS),
    )
    _enter(packed, node, terms, 0, length, response)
    squares, cost = _solve(packed, node, length, response, coefficients, residuals), 0.0
    while count and squares > n * LEAST_VARIANCE:
        own_tally(packed)[f.PASSES] += 20 * count + 4 * length
        multiply(tests, residuals, weights)
        assign(tests, 1 / math.sqrt(squares), tests)
        longer = propose_terms(packed, node, parents, count, 1, for_spread, terms, length)
        if longer == length:
            break
        _enter(packed, node, terms, length, longer, response)
        fewer = _solve(packed, node, longer, response, coefficients, residuals)
        price = (longer - length) * term_cost(packed, node, longer - 1)
        if not n / 2 * math.log(squares / fewer) > price:
            _solve(packed, node, length, response, coefficients, residuals)
            break
        squares, cost, length = fewer, cost + price, longer
    return length, cost


@routine
def _enter(
    packed: PackedScore, node: int, terms: Ints, start: int, stop: int, response: Floats
) -> None:
    """Write out some terms, and their products with the earlier ones and the response."""
    n, products, weighted = (
        real(packed, node, f.N),
        packed.work[f.PRODUCTS :],
        line(packed, f.SPARE),
    )
    for term in range(start, stop):
        values = line(packed, f.DESIGN + term)
        multiply(values, feature(packed, terms[2 * term]), feature(packed, terms[2 * term + 1]))
        multiply(weighted, values, f.weights_of(packed, node))
        for other in range(term + 1):
            products[term * _STRIDE + other] = dot(weighted, line(packed, f.DESIGN + other)) / n
        products[term * _STRIDE + f.MOST_TERMS] = dot(weighted, response) / n


@routine
def _solve(
    packed: PackedScore,
    node: int,
    length: int,
    response: Floats,
    coefficients: Floats,
    residuals: Floats,
) -> float:
    """Regress on the first `length` terms, and return the residuals' weighted sum of squares."""
    equations, products, side = packed.work[f.EQUATIONS :], packed.work[f.PRODUCTS :], length + 1
    for term in range(length):
        for other in range(term + 1):
            equations[term * side + other] = products[term * _STRIDE + other]
        equations[length * side + term] = products[term * _STRIDE + f.MOST_TERMS]
    equations[length * side + length] = 0.0
    eliminate(equations, length, 0)
    back_substitute(equations, length)
    assign(residuals, 1.0, response)
    for term in range(length):
        coefficients[term] = equations[length * side + term]
        add(residuals, -coefficients[term], line(packed, f.DESIGN + term))
    return max(weighted_squares(residuals, f.weights_of(packed, node)), 1e-300)
