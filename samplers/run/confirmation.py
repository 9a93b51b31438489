"""A second opinion on a run without tempering, whose chains can agree and all miss a mode."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import listing
from bayesnet._utils.parallel import Mapper
from bayesnet.posterior.mixing.stopping_rule import MARKS, Assessment
from bayesnet.samplers.method import Method
from bayesnet.samplers.order.method import Order
from bayesnet.samplers.run.driver import Run
from bayesnet.scores.target import Target

MOST_EXACT = 12  # up to here, exact sums cost no more than a sampler's tables
LEAST_GAP, STANDARD_ERRORS = 0.05, 4


def confirm(
    run: Run,
    seed: np.random.SeedSequence,
    mapper: Mapper,
    reason_to_stop: Callable[[], str | None],
    found: Assessment,
    finished: bool,
) -> list[str]:
    """Doubts about a run whose draws passed as `found`, from comparing it with a safer method."""
    if found.independent or found.round_trips is not None:
        return []
    if not finished:
        return ["The run ended before it was checked against a safer method."]
    options = replace(run.options, chains=4, draws=1000, precision=0.02, sweeps=None)
    count = len(run.methods)
    methods = [
        x.second_opinion(options, count) or _safest(x.target, options.order_prior, count)
        for x in run.methods
    ]
    witness = Run(methods, options, mapper, None)
    witness.start(seed, lambda: reason_to_stop() is not None)
    ended = witness.proceed(reason_to_stop, lambda _: None) in ("converged", "exact")
    if not (ended and witness.assessment and witness.assessment.converged):
        return [
            "The chains agree, but without tempering they can all miss a mode, and the tempered "
            "run that checks them was stopped. Resume with a higher time limit."
        ]
    names = run.methods[0].target.names
    (ours, our_error), (theirs, their_error) = (
        _matrices(x, len(names)) for x in (found, witness.assessment)
    )
    gap = np.abs(ours - theirs)
    apart = gap > np.maximum(LEAST_GAP, STANDARD_ERRORS * np.hypot(our_error, their_error))
    edges = [
        f"{names[i]} {MARKS[k]} {names[j]} ({ours[k, i, j]:.2f} against {theirs[k, i, j]:.2f})"
        for k, i, j in np.argwhere(apart)[np.argsort(-gap[apart], kind="stable")]
    ]
    other = "exact draws" if witness.independent else "a tempered run"
    doubt = f"The chains agree with each other, but not with {other}: {listing(edges, 5)}."
    return [doubt] if edges else []


def _safest(target: Target, order_prior: bool, count: int) -> Method:
    if target.size > MOST_EXACT:
        return Order(target, order_prior, None, None, count)
    from bayesnet.samplers.exact.method import Exact

    return Exact(target, order_prior)


def _matrices(found: Assessment, size: int) -> Floats:
    """The (marks, source, target) probabilities, and their standard errors."""
    matrices = np.zeros((2, len(MARKS), size, size))
    marks = np.array([MARKS.index(x) for x in found.marks], np.int64)
    matrices[:, marks, found.edges[:, 0], found.edges[:, 1]] = (
        found.probability,
        found.error,
    )
    return matrices
