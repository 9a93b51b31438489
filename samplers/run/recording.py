"""Turning a run into a result, and saving it."""

import os
import warnings
from collections.abc import Callable

from bayesnet._utils.clock import OutOfTime
from bayesnet._utils.terminal import say
from bayesnet.posterior.mixing.stopping_rule import Assessment
from bayesnet.posterior.schema import (
    Result,
    build_result,
)
from bayesnet.posterior.settings import Settings
from bayesnet.posterior.storage import save
from bayesnet.samplers.run.driver import Run
from bayesnet.samplers.run.relations import likely_relations

FINISHED = ("converged", "unverifiable", "sweeps", "exact")
# Further doubts about draws that pass, given whether their run is finished.
Confirm = Callable[[Assessment, bool], list[str]]


class UnsavedWarning(UserWarning):
    """A run could not be saved when it ended, so it exists only in memory."""


def record(run: Run, settings: Settings, confirm: Confirm) -> Result:
    """The run as it stands, with its verdict and all that is needed to continue it."""
    drawn = not run.window.empty
    run.show_first_graphs()
    draws = run.draws()
    finished = settings["stop_reason"] in FINISHED
    assessment = run.assessment if finished and run.assessment else run.judge(draws)
    doubts = _early_stop(run, drawn, finished) or list(settings.get("doubts", ()))
    if assessment.converged and not doubts:
        try:
            doubts = confirm(assessment, finished)
        except OutOfTime:
            doubts = ["The run ended before it was checked against a safer method."]
    method = run.methods[0]
    outcome: Settings = {
        "converged": assessment.converged and not doubts,
        "doubts": doubts,
        "total_sweeps": run.sweeps,
    }
    if not hasattr(draws, "spouses"):
        with method.target.fitted.unhalted():  # a run that time cut short has its strengths too
            outcome["relations"] = likely_relations(method.target.fitted, draws.parents)
    if not outcome["converged"]:  # `join` may yet find that these draws pass, among others
        outcome["check_due"] = bool(confirm(assessment, False))
    if limits := method.limits(draws):
        outcome["limits"] = limits
    return build_result(
        method.target.names,
        **draws._asdict(),
        settings=settings | outcome,
        log_prior=method.log_prior(draws),
        extra_stats=run.statistics(draws),
        resume=run.arrays(draws) if run.resumable and not run.independent else None,
    )


def _early_stop(run: Run, drawn: bool, finished: bool) -> list[str]:
    """What is wrong with the draws of a run that was cut short, however well they pass."""
    if not drawn:
        return ["The run stopped before its first draw. These are only its starting graphs."]
    if run.rounds[0].warm_up or run.window.shows_warm_up:
        return ["The run stopped early, so some of its draws are from warm-up."]
    return ["The run stopped before it had made all its draws."] * (
        run.independent and not finished and run.pool is None
    )


def save_run(result: Result, path: str | os.PathLike[str], last: bool) -> None:
    """Save without raising: a full disk must not cost the draws in memory."""
    try:
        save(result, path)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        if last:
            warnings.warn(f"Could not save the run to {path}: {cause}", UnsavedWarning, 4)
        else:
            say(f"Could not write a checkpoint to {path}, but sampling goes on: {cause}")
