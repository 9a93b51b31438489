"""Turning a result back into a run, under the model that it was made with."""

import json
import os
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from bayesnet._utils.clock import OutOfTime
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.option_names import OptionError, option
from bayesnet._utils.terminal import say
from bayesnet._utils.validation import check_count
from bayesnet.data.dataset import Dataset
from bayesnet.data.rows.options import ROW_OPTIONS, RowOptions
from bayesnet.posterior.draws import assess_result
from bayesnet.posterior.schema import (
    Result,
    draw_labels,
    lists_of,
    log_score_of,
    migrated,
    resume_arrays,
    settings_of,
    stat_of,
)
from bayesnet.posterior.settings import Settings
from bayesnet.posterior.storage import load
from bayesnet.queries.run_data import opened, run_dataset
from bayesnet.samplers.method import AnyDraws
from bayesnet.samplers.options import FIRST_IMPUTATIONS
from bayesnet.samplers.run.driver import Run
from bayesnet.samplers.run.recording import FINISHED
from bayesnet.scores.priors import prior_from_description
from bayesnet.scores.registry import SCORES, score_from_description

# Every other setting defines the chains. These say when to stop, or follow from the data's digest.
_FREE = ("precision", "sweeps", "time_limit", "data", "notes", "intervention_targets", "graph")


def open_earlier(resume: Any, seed: int | None) -> tuple[Result | None, int]:
    """Load the run to be continued, if there is one, and settle the seed."""
    if seed is not None:
        check_count("seed", seed, 0)
    if resume is None:
        return None, secrets.randbits(48) if seed is None else int(seed)
    earlier = load(resume) if isinstance(resume, str | os.PathLike) else resume
    try:
        earlier = migrated(earlier)
    except ValueError as error:
        raise OptionError("resume", f"must be a result or the path of one. {error}") from None
    return earlier, settings_of(earlier)["seed"] if seed is None else int(seed)


def model_as_saved(earlier: Result, given: Mapping[str, Any]) -> dict[str, Any]:
    """The score, the prior and the parent limit: those given, or else the run's own."""
    saved, model = settings_of(earlier), dict(given)
    if model["score"] is None:
        model["score"] = score_from_description(saved["score"])
    if model["prior"] is None:
        model["prior"] = prior_from_description(saved["prior"])
    if model["max_parents"] is None:
        model["max_parents"] = saved["max_parents"]
    return model


def data_as_saved(earlier: Result, data: Any, reading: Mapping[str, Any]) -> Any:
    """`data` with the run's types and transforms, whatever would be chosen for them now."""
    saved = settings_of(earlier)
    if saved["data"]["n"] is None or isinstance(data, Dataset):  # there is nothing to choose
        return data
    if name := _contradicted(earlier, reading):
        raise ValueError(
            f"Cannot resume: the run read its data otherwise than {option(name)} says. Leave that "
            "option out."
        )
    data = opened(data)
    try:
        if isinstance(data, pd.DataFrame):
            _check_columns(list(data.columns), saved, reading)
        dataset = run_dataset(earlier, data, reading["interventions"], reading["weights"])
    except ValueError as error:
        raise ValueError(f"Cannot resume with other data. {error}") from None
    say(*saved["notes"])
    return replace(dataset, notes=tuple(saved["notes"]))


def continue_from(
    earlier: Result, run: Run, settings: Settings, seed: np.random.SeedSequence, cut_short: bool
) -> bool:
    """Put `run` where `earlier` stopped, once it is certain that both sample the same thing.

    Return False if `earlier` stands as it is: it needs no more sweeps, or time is already up.
    """
    before, arrays = settings_of(earlier), resume_arrays(earlier)
    _check_settings(before, settings)
    draws = _whole_draws(earlier, run, arrays.get("shape"))
    if cut_short:
        say("Time ran out while imputing, so the saved run is returned as it was.")
        return False
    added = int(arrays["copies"][0]) - len(run.methods) if arrays else 0
    last = type(draws)(*(x[:, -1 - added] for x in draws._asdict().values()))
    try:
        # This also tells apart functions of the same name.
        same_data = np.allclose(run.methods[-1].log_score(last), last.log_score, 1e-9, 1e-6)
    except OutOfTime:
        return False
    # Imputations cannot be made again if another version made them, or the clock cut them short.
    remade = len(run.methods) == 1 or (arrays and before["score"]["name"] == "custom")
    if remade and not same_data:
        raise ValueError("Cannot resume: the score now gives the run's graphs other values.")
    same_data = same_data and bool(arrays or remade)  # one copy of several may agree by chance
    sweeps = settings["sweeps"]
    if arrays and same_data:
        run.restore(arrays, draws)
        if sweeps != before["sweeps"] or (before["stop_reason"] in FINISHED and sweeps is not None):
            run.append_last_round()
        return True
    ended = same_data and before["converged"] and (sweeps is None or run.independent)
    if ended and assess_result(earlier, settings["precision"]).converged:
        if run.independent:
            say("The saved draws are exact, so they stand as they are.")
        return False
    say(
        "The saved run has no state that this version can use. Its chains go on from their last "
        f"graphs{'' if same_data else ', on new imputations'}, and its draws count as warm-up."
    )
    run.start_after(draws, before["total_sweeps"], seed)
    return True


def _contradicted(earlier: Result, reading: Mapping[str, Any]) -> str | None:
    """The first of the options for reading that asks for something else than the run did."""
    saved = settings_of(earlier)["data"]
    types, categories = reading["types"] or {}, reading["categorical"] or {}
    if not isinstance(categories, Mapping):
        categories = dict.fromkeys(
            [categories] if isinstance(categories, str) else categories, True
        )
    imputed = stat_of(earlier, "imputation") is not None
    contradictions = {
        "types": not isinstance(types, Mapping)
        or any(
            saved["types"].get(str(name)) != (kind if isinstance(kind, str) else "ordinal")
            for name, kind in types.items()
        ),
        "categorical": any(
            (choice is not False) != (str(name) in saved["levels"])
            for name, choice in categories.items()
        ),
        **_row_contradictions(saved.get("design", {}), reading),
        "missing": imputed and reading["missing"] != "impute",
        "transform": reading["transform"] is False and saved["transforms"],
    }
    return next((name for name, found in contradictions.items() if found), None)


def _row_contradictions(design: Mapping[str, Any], reading: Mapping[str, Any]) -> dict[str, Any]:
    given = RowOptions.of(**{name: reading[name] for name in ROW_OPTIONS})
    lags, discounted = design.get("lags") or 0, design.get("serial") or design.get("copies")
    return {
        "lags": given.lags is not None
        and (discounted or (not lags if given.lags == "auto" else given.lags != lags)),
        "time": given.time not in (None, design.get("time")),
        "groups": given.groups and list(given.groups) != design.get("groups"),
        "weight_kind": given.weight_kind not in (None, design.get("weights") or "counts"),
    }


def _check_columns(columns: list[str], saved: Settings, reading: Mapping[str, Any]) -> None:
    names, notes = list(saved["data"]["types"]), " ".join(saved["notes"])
    design: list[Any] = [x for x in reading.values() if isinstance(x, str)]
    rows = saved["data"].get("design", {})
    design += [rows.get("time"), *rows.get("groups", ())]
    # A column that the run left out is named in its notes.
    if new := [x for x in columns if x not in (*names, *design) and repr(x) not in notes]:
        raise ValueError(f"The run did not have {quoted(new)}.")
    if set(names) <= set(columns) and names != [x for x in columns if x in names]:
        raise ValueError("The run had its columns in another order.")


def _check_settings(saved: Settings, settings: Settings) -> None:
    before: dict[str, Any] = dict(saved)
    if before["score"]["name"] in SCORES:  # an option that the score has gained takes its default
        before["score"] = score_from_description(before["score"]).describe()
    before, now = json.loads(json.dumps([before, settings], default=lambda value: value.tolist()))
    if before["data_digest"] != now["data_digest"]:
        raise ValueError("Cannot resume: the run was made from other data, or read them otherwise.")
    for each in (before, now):  # a run that adds copies starts as one with a fixed number does
        first = each.pop("first_imputations", FIRST_IMPUTATIONS)
        each["imputations"] = each.get("imputations") or first
    for name in now:
        if name not in _FREE and (before.get(name) or None) != (now[name] or None):
            raise ValueError(f"Cannot resume: {_difference(name, before.get(name), now[name])}.")


def _difference(name: str, before: Any, now: Any) -> str:
    if name == "knowledge":
        return "the run was made with other knowledge"
    if isinstance(before, dict):  # a score or a prior, whose name comes first
        key = next(key for key in before | now if before.get(key) != now.get(key))
        name, before, now = name if key == "name" else key, before.get(key), now.get(key)
    if before is None or before is False:
        return f"the run was made without {option(name)}"
    shown = option(name, ",".join(before) if isinstance(before, list) else before)
    return f"the run was made with {shown}" + ("" if now is None else f", not {now}")


def _whole_draws(earlier: Result, run: Run, shape: Any) -> AnyDraws:
    """The draws of `earlier` in the method's own tuple, if no selection has moved or cut them."""
    lists, log_score = lists_of(earlier), log_score_of(earlier)
    _, draws = log_score.shape if shape is None else shape
    labels = draw_labels(earlier)
    whole = (
        np.array_equal(labels["chain"], np.arange(run.options.chains))
        and np.array_equal(labels["draw"], np.arange(draws))
        and draws % len(run.methods) == 0 < draws
    )
    if not whole:
        raise ValueError("Cannot resume: the result is only a part of a run.")
    acceptance = stat_of(earlier, "acceptance_rate")
    blank = run.methods[0].new_draws(0)
    return cast(AnyDraws, blank._replace(**lists, log_score=log_score, acceptance=acceptance))
