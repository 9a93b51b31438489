"""Thinning and joining results. ArviZ's own functions would leave the graphs behind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from bayesnet._utils.option_names import option
from bayesnet._utils.validation import check_count
from bayesnet.posterior.draws import assess_result
from bayesnet.posterior.schema import (
    Result,
    build_result,
    draw_labels,
    groups_of,
    join_lists,
    lists_of,
    log_score_of,
    migrated,
    names_of,
    settings_of,
    stat_of,
    wrap_groups,
)

# What two runs must share to be draws of one posterior, with verdicts of one kind.
_SHARED = (
    *("data_digest", "graph", "confounders", "lags", "score", "prior", "order_prior"),
    *("max_parents", "knowledge", "order", "method", "replicas"),
)
_UNCHECKED = "None of the joined runs converged alone, so none was checked against a safer method."
_JOINED_STATS = ("round_trips", "swap_rate", "log_prior", "graph_log_likelihood")


def thin(idata: Result, factor: int) -> Result:
    """Keep one draw in every `factor`, with its graph, and from all imputations alike.

    Parameters
    ----------
    idata : result of `sample`
        It is left as it is. The thinned result cannot be continued.
    factor : int

    Examples
    --------
    >>> idata = bn.sample(bn.example_data(), seed=1, progress=False)
    >>> len(bn.dags(bn.thin(idata, 10)))
    400
    """
    check_count("factor", factor, 1)
    settings_of(idata)
    count, labels = len(draw_labels(idata)["draw"]), stat_of(idata, "imputation")
    labels = np.zeros(count) if labels is None else labels
    kept = np.sort(np.hstack([np.flatnonzero(labels == x)[::factor] for x in np.unique(labels)]))
    groups = {
        name: group.isel(draw=kept, missing_dims="ignore")
        for name, group in groups_of(idata).items()
        if name != "resume"
    }
    return wrap_groups(groups, idata.attrs)


def join(runs: Sequence[Result]) -> Result:
    """Put the chains of runs with different seeds into one result, and judge them together.

    Parameters
    ----------
    runs : sequence of results of `sample`
        Made from the same data and model by the same method, with equally many draws in a chain.

    Raises
    ------
    ValueError
        If the runs differ in more than their seeds, chains and lengths, or have imputed values.

    Examples
    --------
    >>> runs = [bn.sample(bn.example_data(), seed=seed, progress=False) for seed in (1, 2)]
    >>> len(bn.dags(bn.join(runs)))
    8000
    """
    if not isinstance(runs, Sequence) or not runs:
        raise ValueError(f"runs must be a list of results, not {type(runs).__name__}.")
    runs = [migrated(run) for run in runs]
    settings, lists = _joined_settings(runs), [lists_of(run) for run in runs]
    stats = [groups_of(run)["sample_stats"].variables for run in runs]
    log_score = np.concatenate([log_score_of(run) for run in runs])
    settings["chains"] = len(log_score)

    def chains_of(name: str) -> xr.Variable:
        axes = ["chain", *(axis for axis in stats[0][name].dims if axis != "chain")]
        return xr.Variable.concat([x[name].set_dims(axes) for x in stats], "chain")

    extra = {name: chains_of(name) for name in _JOINED_STATS if all(name in x for x in stats)}
    parts: dict[str, Any] = {name: join_lists([x[name] for x in lists], 0) for name in lists[0]}
    parts |= {
        "log_score": log_score,
        "acceptance": chains_of("acceptance_rate").values.reshape(log_score.shape),
        "extra_stats": {name: (x.dims, x.values) for name, x in extra.items()},
    }
    unjudged = build_result(names_of(runs[0]), **parts, settings=settings)
    passed = assess_result(unjudged, settings["precision"]).converged and not settings["doubts"]
    joined = build_result(names_of(runs[0]), **parts, settings=settings | {"converged": passed})
    further = {name: x for name, x in groups_of(runs[0]).items() if name != "resume"}
    return wrap_groups(further | groups_of(joined), runs[0].attrs)


def _joined_settings(runs: Sequence[Result]) -> dict[str, Any]:
    each: list[dict[str, Any]] = [dict(settings_of(run)) for run in runs]
    for name in _SHARED:
        if any((x.get(name) or None) != (each[0].get(name) or None) for x in each):
            what = "data" if name == "data_digest" else option(name)
            raise ValueError(f"Cannot join the runs: they differ in their {what}.")
    if any(stat_of(run, "imputation") is not None for run in runs):
        raise ValueError(
            "Cannot join runs with missing values: each seed completes the data in its own way. "
            f"Make one run with more {option('chains')} or {option('imputations')}."
        )
    times = [draw_labels(run)["draw"] for run in runs]
    if len({len(x) for x in times}) > 1 or any((np.diff(x) < 0).any() for x in times):
        raise ValueError("Cannot join the runs: their chains need equally many draws, in order.")
    seeds = [seed for x in each for seed in x.get("seeds", [x["seed"]])]
    if len(set(seeds)) < len(seeds):
        raise ValueError("Cannot join runs with the same seed: they repeat each other's draws.")
    sentences = {
        name: list(
            dict.fromkeys(text for x in each for text in x.get(name, ()) if text != _UNCHECKED)
        )
        for name in ("doubts", "limits")
    }
    if not any(x["converged"] or not x.get("check_due", True) for x in each):
        sentences["doubts"].append(_UNCHECKED)
    # Exact draws may stand beside a Markov chain, and are then judged as one.
    first = min(each, key=lambda x: x["stop_reason"] == "exact")
    relations = {frozenset(row[:2]): row for x in each[::-1] for row in x.get("relations", ())}
    return (
        first
        | sentences
        | {"relations": list(relations.values())}
        | {"seeds": seeds, "seconds": sum(x["seconds"] for x in each)}
    )
