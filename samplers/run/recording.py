"""Turning a run into a result, and a result back into a run."""

import json
import os
import secrets
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from bayesnet._utils.option_names import OptionError, option
from bayesnet._utils.terminal import say
from bayesnet._utils.validation import check_count
from bayesnet.posterior.mixing.stopping_rule import Assessment
from bayesnet.posterior.schema import (
    Result,
    build_result,
    log_score_of,
    parents_of,
    resume_arrays,
    settings_of,
    stat_of,
)
from bayesnet.posterior.storage import load, save
from bayesnet.samplers.method import Draws
from bayesnet.samplers.run.driver import Run
from bayesnet.scores.engine.subsets import weigh_families

_FINISHED = ("converged", "unverifiable", "sweeps", "exact")
# Further doubts about draws that pass, given whether their run is finished.
Confirm = Callable[[Assessment, bool], list[str]]

# The settings that define the chains. The others only say when to stop.
_DEFINING = (
    "score",
    "prior",
    "max_parents",
    "knowledge",
    "method",
    "order_prior",
    "chains",
    "draws",
    "imputations",
    "replicas",
    "candidates",
    "moves",
    "seed",
)


class UnsavedWarning(UserWarning):
    """A run could not be saved when it ended, so it exists only in memory."""


def record(run: Run, settings: dict[str, Any], confirm: Confirm) -> Result:
    """The run as it stands, with its verdict and all that is needed to continue it."""
    draws = run.draws()
    finished = settings["stop_reason"] in _FINISHED
    assessment = run.assessment if finished and run.assessment else run.judge(draws)
    warming = run.rounds[0].warm_up or run.window.shows_warm_up
    doubts = ["The run stopped early, so some of its draws are from warm-up."] if warming else []
    if assessment.converged and not doubts:
        doubts = confirm(assessment, finished)
    verdict = {"converged": assessment.converged and not doubts, "doubts": doubts}
    return build_result(
        run.methods[0].target.names,
        *draws,
        settings=settings | verdict | {"total_sweeps": run.sweeps},
        extra_stats=run.statistics(draws),
        resume=None if run.independent else run.arrays(draws),
    )


def save_run(result: Result, path: str | os.PathLike[str], last: bool) -> None:
    """Save without raising: a full disk must not cost the draws in memory."""
    try:
        save(result, path)
    except (OSError, ValueError, RuntimeError) as error:
        if last:
            warnings.warn(f"Could not save the run to {path}: {error}", UnsavedWarning, 4)
        else:
            say(f"Could not write a checkpoint to {path}, but sampling goes on: {error}")


def open_earlier(resume: Any, seed: int | None) -> tuple[Result | None, int]:
    """Load the run to be continued, if there is one, and settle the seed."""
    if seed is not None:
        check_count("seed", seed, 0)
    if resume is None:
        return None, secrets.randbits(48) if seed is None else int(seed)
    earlier = load(resume) if isinstance(resume, str | os.PathLike) else resume
    try:
        stored = settings_of(earlier)["seed"]
    except ValueError as error:
        raise OptionError("resume", f"must be a result or the path of one. {error}") from None
    return earlier, stored if seed is None else int(seed)


def continue_from(earlier: Result, run: Run, settings: dict[str, Any]) -> None:
    """Put `run` where `earlier` stopped, once it is certain that both sample the same thing."""
    before, arrays = settings_of(earlier), resume_arrays(earlier)
    now = json.loads(json.dumps(settings, default=lambda value: value.tolist()))
    if before["data_digest"] != now["data_digest"]:
        raise ValueError("Cannot resume: the run was made from other data, or read them otherwise.")
    for name in _DEFINING:
        if before[name] != now[name]:
            raise ValueError(f"Cannot resume: {_difference(name, before[name], now[name])}.")
    log_score = log_score_of(earlier)
    if not arrays or tuple(arrays["shape"]) != log_score.shape:
        raise ValueError("Cannot resume: the result is exact, or only a part of a run.")
    acceptance: Any = stat_of(earlier, "acceptance_rate")
    run.restore(arrays, Draws(parents_of(earlier), log_score, acceptance))
    if not np.allclose(_rescored(earlier, run), log_score[:, -1], rtol=1e-9, atol=1e-6):
        raise ValueError("Cannot resume: the score now gives the run's graphs other values.")
    ended = before["stop_reason"] in _FINISHED
    if now["sweeps"] != before["sweeps"] or (ended and now["sweeps"] is not None):
        run.append_last_round()


def _difference(name: str, before: Any, now: Any) -> str:
    if name == "knowledge":
        return "the run was made with other knowledge"
    if isinstance(before, dict):  # a score or a prior, whose name comes first
        key = next(key for key in before | now if before.get(key) != now.get(key))
        name, before, now = name if key == "name" else key, before.get(key), now.get(key)
    if before is None:
        return f"the run was made without {option(name)}"
    shown = ",".join(before) if isinstance(before, list) else before
    return f"the run was made with {option(name, shown)}" + ("" if now is None else f", not {now}")


def _rescored(earlier: Result, run: Run) -> Any:
    """The score of each chain's last graph, which tells apart functions of the same name."""
    target, graphs = run.methods[-1].target, parents_of(earlier)[:, -1]
    scorer, weights = target.scorer(), np.empty((target.size, len(graphs)))
    for node, row in enumerate(weights):
        weigh_families(scorer, node, np.array(graphs[:, node], np.int16, order="C"), row)
    target.raise_pending()
    return weights.sum(axis=0)
