"""More imputations for a run whose chains have converged, until their error is small enough.

An edge that is in half of the copies needs 625 of them for a standard error of 0.02. So each new
copy is cheap: it takes the tuning and the states of one of the first, and gives only a few draws.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

import numpy as np

from bayesnet._jit.primitives import new_stream
from bayesnet._utils.clock import OutOfTime
from bayesnet.samplers.method import AnyDraws
from bayesnet.samplers.options import FIRST_IMPUTATIONS, MOST_IMPUTATIONS
from bayesnet.samplers.problem import Problem
from bayesnet.samplers.run.driver import Run
from bayesnet.samplers.run.window import last_draws, stacked
from bayesnet.samplers.run.workers import Parcel, advance

# In draws. Chains that meet the default precision forget an edge within about six.
_WARM_UP = 20
_FEWEST_DRAWS = 4  # of a chain on one copy, for it to have two halves with a variance


def wants_copies(run: Run) -> bool:
    """Whether a run that has ended is short only of imputations, and is free to add some."""
    found = run.assessment
    if not run.options.adds_imputations or found is None:
        return False
    return _falls_short(run) and (run.pool is not None or found.mixed)


def has_few_copies(run: Run) -> bool:
    """Whether a run that began with a few imputations still has too few to judge their error."""
    return run.options.imputations is None and 1 < run.copies < FIRST_IMPUTATIONS


def _falls_short(run: Run) -> bool:
    return has_few_copies(run) or not (run.assessment and run.assessment.converged)


def add_copies(
    run: Run,
    problem: Problem,
    reason_to_stop: Callable[[], str | None],
    report: Callable[[Run], None],
) -> str:
    """Add copies, one to each of the run's methods at a time, and return why that ended."""
    first = len(run.methods)
    while run.assessment and _falls_short(run):
        if run.copies + first > MOST_IMPUTATIONS:
            return "unverifiable"
        copies = max(run.copies + first, FIRST_IMPUTATIONS)
        count = max(-(-run.options.draws // copies), _FEWEST_DRAWS)
        # Should the short chains mix badly, longer ones are added.
        thin = run.rounds[0].thin * (1 if run.assessment.mixed else 4)
        numbers = range(run.copies, run.copies + first)
        try:
            added = run.in_time(partial(_lanes, run, problem, thin, count), numbers)
        except OutOfTime:
            return reason_to_stop() or "time_limit"
        earlier = run.window.shown() if run.pool is None else run.pool
        count = min(count, earlier.log_score.shape[1])
        run.pool = stacked([last_draws(lanes, count) for lanes in (earlier, *added)])
        run.assessment = run.judge(run.draws())
        report(run)
        if _falls_short(run) and (reason := reason_to_stop()):
            return reason
    return "exact" if run.independent else "converged"


def _lanes(run: Run, problem: Problem, thin: int, count: int, number: int) -> AnyDraws:
    """The draws of every chain on one new copy, as (chain, draw)."""
    place, chains = number % len(run.methods), run.options.chains
    model = run.methods[place]
    halted = model.target.fitted.halted
    target = problem.further_target(number, lambda: bool(halted[0]))
    target.fitted.halted = halted
    target.raise_pending()
    method = type(model).build(target, run.options, len(run.methods))
    states = deepcopy(run.states[place * chains : (place + 1) * chains])
    for chain, state in enumerate(states):
        seed = np.random.SeedSequence(problem.seed, spawn_key=(3, number, chain))
        state["stream"] = new_stream(np.random.default_rng(seed))
    method.take_over(deepcopy(model.tuning), states, map)
    total = count + (0 if method.independent else _WARM_UP)
    made = [advance(Parcel(method), state, thin, total)[1] for state in states]
    return stacked([type(draws)(*(x[None] for x in draws._asdict().values())) for draws in made])
