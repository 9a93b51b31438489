"""The sentences of a verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesnet._utils.option_names import for_caller, option
from bayesnet.posterior.mixing.stopping_rule import (
    MIN_DRAWS,
    MIN_ESS,
    MIN_ROUND_TRIPS,
    RHAT_LIMIT,
    Assessment,
)

_NAMED = 5  # edges in one sentence


def headline(found: Assessment, *, converged: bool) -> str:
    """The verdict, and the figures behind it."""
    figures = [f"{found.chains} x {found.draws} {'independent ' * found.independent}draws"]
    if not np.isnan(found.max_rhat):
        figures += [] if found.independent else [f"largest R-hat {found.max_rhat:.3f}"]
        figures.append(f"largest standard error of an edge {found.max_error:.3f}")
    if found.round_trips is not None:
        figures.append(f"{found.round_trips.sum()} round trips")
    verdict = "Converged" if converged else "NOT CONVERGED, so do not rely on these probabilities"
    return f"{verdict}: {', '.join(figures)}."


def describe_problem(name: str, found: Assessment, names: Sequence[str]) -> str:
    """One of `found.problems`, in words."""
    if name in found.edge_problems:
        return _edge_problem(name, found, names)
    trips = [] if found.round_trips is None else found.round_trips.tolist()
    return {
        "few_draws": f"There are too few draws to judge: it takes {MIN_DRAWS} in all, and 4 for "
        "each chain and imputation.",
        "one_chain": "There is only one chain, so nothing shows whether another would agree.",
        "frozen": "Every draw is the same graph. Either it is the only likely one or the chains "
        "cannot move, and without tempering the draws cannot tell which.",
        "round_trips": f"Replicas made too few round trips of the temperature ladder ({trips} by "
        f"chain; it takes 1 each and {MIN_ROUND_TRIPS} in all), so chains may agree and yet all "
        "miss a mode.",
        "score": f"The score has not settled: its R-hat is {found.score_rhat:.3f} (it must be "
        f"below {RHAT_LIMIT}) and its effective sample size {found.score_ess:.0f} (it must reach "
        f"{MIN_ESS}).",
    }[name]


def advice(found: Assessment, settings: Mapping[str, Any]) -> tuple[str, ...]:
    """What to try, the most promising first."""
    problems, steps = set(found.problems) - {"imputations"}, []
    # A run that adds imputations does so only once its chains pass.
    if "imputations" in found.problems and (settings.get("imputations") or not problems):
        steps.append(_more_imputations(found, settings))
        if not problems:
            return tuple(steps)
    if "one_chain" in problems:
        steps.append("Run several chains, such as the default of 4.")
    few = "few_draws" in problems or found.precision**2 * found.chains * found.draws < 0.25
    if few and settings.get("stop_reason") not in ("time_limit", "interrupted", "checkpoint"):
        steps.append("Keep more draws: their number limits the precision.")
    untempered = found.round_trips is None and not found.independent
    finished = settings.get("stop_reason") in ("converged", "sweeps")
    unconfirmed = untempered and finished and not problems and bool(settings.get("doubts"))
    if unconfirmed or (untempered and problems - {"one_chain"}):
        steps.append(
            f"Use {option('method', 'order')} with tempering, the default: it can cross between "
            "modes."
        )
    if not (problems or unconfirmed) or problems - {"one_chain", "frozen"}:
        steps.append(_go_on(settings))
    if found.round_trips is not None and (found.highest - found.lowest > 0.5).any():
        traces = for_caller("plot_chains", "the traces of `bayesnet report`")
        steps.append(
            f"If chains still disagree, the posterior has modes far apart. Look at {traces}; try "
            f"more {option('replicas')} or {option('candidates')}, or narrow the problem with "
            f"{option('knowledge')} or fewer variables."
        )
    return tuple(steps)


def _more_imputations(found: Assessment, settings: Mapping[str, Any]) -> str:
    if settings.get("imputations"):
        return f"Leave {option('imputations')} out, so that the run adds as many as it needs."
    if "order" in settings:
        return f"Raise {option('imputations')}."
    reached = f"Or accept {option('precision', round(found.max_error + 0.001, 3))}."
    if settings.get("stop_reason") == "unverifiable" and found.mixed:
        return f"The run has the most imputations that it can add. {reached.replace('Or a', 'A')}"
    if found.independent:
        return f"Sample again with a higher {option('time_limit')}. {reached}"
    return f"{_go_on(settings)} {reached}"


def _go_on(settings: Mapping[str, Any]) -> str:
    resume = for_caller(
        "pass this result as `resume`", "give --resume a run that was saved with -o"
    )
    again = f"and {resume} to keep the work done."
    return {
        "time_limit": f"The time limit ended the run. Raise {option('time_limit')}, {again}",
        "sweeps": f"The budget of sweeps ended the run. Leave {option('sweeps')} out, so that it "
        f"goes on until it converges, {again}",
        "interrupted": f"The run was interrupted. Sample again, {again}",
        "checkpoint": f"This is a checkpoint of an unfinished run. To go on, {resume}.",
    }.get(settings.get("stop_reason", ""), f"Sample for longer, {again}")


def _edge_problem(name: str, found: Assessment, names: Sequence[str]) -> str:
    failing = np.flatnonzero(found.edge_problems[name])
    failing = failing[np.argsort(-found.total_error[failing], kind="stable")]
    count = "1 edge" if len(failing) == 1 else f"{len(failing)} edges"
    claim, figure = {
        "stuck": (f"Chains are stuck, some with and some without {count}", "{probability:.2f}"),
        "rhat": (
            f"Chains, or their halves, disagree on {count}",
            "from {lowest:.2f} to {highest:.2f}, R-hat {rhat:.3f}",
        ),
        "ess": (
            f"Chains agree, but on fewer than {MIN_ESS} effective draws, for {count}",
            "{ess:.0f}",
        ),
        "error": (
            f"The standard error is above the precision of {found.precision:g} for {count}",
            "{probability:.2f} +/- {error:.3f}",
        ),
        "imputations": (
            f"There are too few imputations for a precision of {found.precision:g} on {count}",
            "{probability:.2f} +/- {total_error:.3f}",
        ),
    }[name]
    fields = ("probability", "lowest", "highest", "rhat", "ess", "error", "total_error")
    named = [
        f"{found.label(edge, names)} "
        f"({figure.format(**{field: getattr(found, field)[edge] for field in fields})})"
        for edge in failing[:_NAMED]
    ]
    return f"{claim}: {', '.join(named)}{', ...' if len(failing) > _NAMED else '.'}"
