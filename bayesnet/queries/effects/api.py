"""`effect`: what setting some variables would do to another."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_count, check_flag
from bayesnet.data.columns import as_numbers, label
from bayesnet.queries.effects.experiment import Experiment
from bayesnet.queries.effects.guard import guarded_draws
from bayesnet.queries.effects.outcomes import NULLS, outcome_of
from bayesnet.queries.effects.plans import plan_of, plan_over_time
from bayesnet.queries.forward import Forward, population
from bayesnet.queries.model import Copy, Model, open_model
from bayesnet.queries.values import level_values, read_column, read_settings, to_model

_MOST_ARMS, _MOST_ROWS, _MOST_STEPS = 200, 10**5, 1000


def effect(
    idata: Any,
    data: Any,
    source: Any,
    target: Any,
    values: Any = None,
    *,
    measure: str = "difference",
    level: Any = None,
    within: Mapping[Any, Any] | None = None,
    horizon: int | None = None,
    sustained: bool = False,
    guard: bool = True,
    rows: int | None = None,
    interventions: Any = None,
    weights: Any = None,
    seed: int | None = None,
    **reading: Any,
) -> xr.DataArray:
    """Draw the effect that setting `source` has on `target`, in the target's own units.

    Each graph of the run gets one draw of its parameters, and the experiment is simulated on rows
    of the data. This assumes that there is no unmeasured confounder, unless the run allowed for
    `confounders`. Then each draw adjusts for a valid set, and is NaN if it has none.

    Parameters
    ----------
    idata : result of `sample`, DAG or CPDAG
    data : DataFrame, 2-D array, path, Covariance or None
        What the run was made from. None if the run has kept its data.
    source : name or list of names
        Several are set together.
    target : name
    values : sequence, optional
        What to set the source to; for several sources, a sequence for each, as a list or a mapping.
        Two values give the second against the first. More give each against the first, along a
        dimension ``value``. By default the levels of a category.
    measure : {"difference", "ratio", "odds_ratio", "mean"}
        How the target's means, or probabilities, are compared. "mean" gives each by itself.
    level : level or list of levels, optional
        Of a categorical target: the event whose probability is compared. By default the second of
        two levels, the mean of a numbered rating, and otherwise each level, along ``level``.
    within : mapping, optional
        The subgroup. A category maps to a level or a list of them, and a number to a value or a
        range ``(low, high)``, whose ends are included and may be None.
    horizon : int, optional
        For a run with lags: how many steps to follow, along a dimension ``lag`` that starts at 0.
        By default three times the run's lags.
    sustained : bool
        For a run with lags: hold the source at its value in every step, and not only in the first.
    guard : bool
        In two draws of three, adjust also for likely causes of the source that the graph does not
        join to the target.
    rows : int, optional
        How many rows to simulate in each draw. More take longer, and leave less noise in a draw.
    interventions, weights
        As they were given to `sample`.
    seed : int, optional
        By default the run's seed.
    **reading
        For a single graph: `score`, `types`, `categorical`, `missing` and `transform`.

    Returns
    -------
    xarray.DataArray
        Dimensions ``(chain, draw)``. The coordinate ``no_effect`` is 1 where no path leads from
        source to target, and ``attrs["scale"]`` says what the numbers are. `effect_table`,
        `plot_effect` and ArviZ take it.

    Raises
    ------
    ValueError
        If the data are not the run's, or a name, level or value is not theirs.

    Examples
    --------
    >>> data = bn.example_data()
    >>> idata = bn.sample(data, seed=1, progress=False)
    >>> draws = bn.effect(idata, data, "salt", "blood_pressure", values=(6, 9))
    >>> table = bn.effect_table(draws)
    """
    check_flag("guard", guard)
    model = open_model(idata, data, interventions, weights, reading, any_run=True)
    given = _given_values(model, source, values)
    outcome, rng = outcome_of(model, model.target(target), measure, level), model.rng(seed)
    steps = _steps(model, horizon, sustained)
    if outcome.node in given and (sustained or steps == 1):
        raise ValueError(f"{target!r} cannot be both a source and the target.")
    settings = {node: read_settings(model.dataset, node, own) for node, own in given.items()}
    subgroup, subgroup_nodes = _subgroup(model, within)
    chosen = guarded_draws(model, guard, rng)
    if model.dataset.lags:
        plan = plan_over_time(model, list(given), outcome.node, chosen, steps, sustained)
    else:
        plan = plan_of(model, list(given), outcome.node, subgroup_nodes, chosen, measure == "mean")

    def treat(forward: Forward) -> None:
        for node, setting in settings.items():
            forward.set(node, setting[:, None])

    arms = len(next(iter(given.values())))
    experiment = Experiment(
        model,
        plan.parents,
        plan.drawn,
        arms,
        treat,
        [outcome],
        subgroup,
        plan.own_noise,
        steps,
        sustained,
    )
    if rows is None:
        rows = experiment.rows_needed(measure, rng)
    rows = check_count("rows", rows, 1, _MOST_ROWS) + rows % 2
    effects = experiment.effects(measure, rows, plan.has_path[..., None], rng)
    if measure != "mean":
        effects[~plan.has_path] = NULLS[measure]
    effects[~plan.identified] = np.nan
    labelled = _labelled(model, effects, ~plan.has_path, given, outcome.levels, measure)
    scale = _scale(model, given, outcome.text, measure, within)
    if model.dataset.lags:
        scale += ", held from lag 0 on" if sustained else ", set at lag 0 alone"
    return labelled.assign_attrs(target=model.names[outcome.node], scale=scale, rows=rows)


def _steps(model: Model, horizon: Any, sustained: bool) -> int:
    check_flag("sustained", sustained)
    if horizon is None and (model.dataset.lags or not sustained):
        return 3 * model.dataset.lags + 1
    if not model.dataset.lags:
        raise OptionError("sustained" if sustained else "horizon", "needs a run with lags.")
    return check_count("horizon", horizon, 0, _MOST_STEPS) + 1


def _given_values(model: Model, source: Any, values: Any) -> dict[int, list[Any]]:
    """For each source, its value in each arm."""
    several = isinstance(source, list | tuple)
    nodes = [model.node(name) for name in (source if several else [source])]
    if not nodes or len(set(nodes)) < len(nodes):
        raise OptionError("source", "must name at least one variable, and each only once.")
    for variable in (model.dataset.variables[node] for node in nodes):
        if variable.parent_only:
            raise OptionError("source", f"must be a variable of the table, not {variable.name!r}.")
    if isinstance(values, Mapping):
        each = {model.node(name): own for name, own in values.items()}
    elif several and _is_sequence(values) and all(map(_is_sequence, values)):
        each = dict(zip(nodes, values, strict=True)) if len(values) == len(nodes) else {-1: None}
    else:
        each = dict.fromkeys(nodes, values)
    if set(each) - set(nodes):
        raise OptionError("values", "must hold one sequence for each source.")
    given = {}
    for node in nodes:
        own = level_values(model, node) if each.get(node) is None else each[node]
        if not _is_sequence(own) or not 2 <= len(own) <= _MOST_ARMS:
            raise OptionError(
                "values",
                f"must give from 2 to {_MOST_ARMS} values to set {model.names[node]!r} to.",
            )
        given[node] = list(own)
    if len(set(map(len, given.values()))) > 1:
        raise OptionError("values", "must give as many values for each source.")
    return given


def _is_sequence(values: Any) -> bool:
    return isinstance(values, Sequence | np.ndarray | pd.Series | pd.Index) and not isinstance(
        values, str
    )


def _subgroup(model: Model, within: Any) -> tuple[Callable[[Copy], Floats], list[int]]:
    """The weights of a copy's rows in the subgroup, and the nodes that define it."""
    if not isinstance(within, Mapping | None):
        raise OptionError("within", f"must map variables to values or ranges, not {within!r}.")
    tests = {model.node(name): wanted for name, wanted in (within or {}).items()}
    if tests:
        model.require_rows("A subgroup")

    def weights(copy: Copy) -> Floats:
        kept = population(copy)
        for node, wanted in tests.items():
            kept = kept * _matching(copy, node, wanted)
        if not kept.any():
            raise ValueError(f"No row of the data is in the subgroup {within}.")
        return kept

    weights(model.copies[0])
    return weights, list(tests)


def _matching(copy: Copy, node: int, wanted: Any) -> Flags:
    dataset, column = copy.dataset, copy.table[node]
    listed = pd.Series(list(wanted) if _is_sequence(wanted) else [wanted], dtype=object)
    if dataset.levels[node]:
        return np.isin(column, read_column(dataset, node, listed))
    if _is_sequence(wanted) and len(listed) != 2:
        name = dataset.names[node]
        raise OptionError("within", f"must give {name!r} one value, or a range (low, high).")
    ends = to_model(dataset, node, as_numbers(dataset.names[node], listed))
    return ~((column < ends[0]) | (column > ends[-1]))


def _labelled(
    model: Model,
    effects: Floats,
    no_effect: Flags,
    given: dict[int, list[Any]],
    levels: list[Any] | None,
    measure: str,
) -> xr.DataArray:
    """From `[draw, step, outcome, arm]`, without the dimensions that tell nothing apart."""
    shape = tuple(map(len, model.coords.values()))
    arms = [x[0] if len(x) == 1 else _joined(x) for x in zip(*given.values(), strict=True)]
    coords = model.coords | {
        "lag": np.arange(effects.shape[1]),
        "level": levels or [0],
        "value": arms,
    }
    attrs = {"source": ", ".join(model.names[node] for node in given), "measure": measure}
    attrs["graph"] = "dag" if model.spouses is None else "mag"
    labelled = xr.DataArray(
        effects.reshape(*shape, *effects.shape[1:]), coords, list(coords), "effect", attrs
    )
    if levels is None:
        labelled = labelled.isel(level=0, drop=True)
    if len(arms) == 2 and measure != "mean":
        labelled = labelled.isel(value=1, drop=True)
    flags = (("chain", "draw", "lag"), no_effect.reshape(*shape, -1).astype(np.int8))
    labelled = labelled.assign_coords(no_effect=flags).assign_attrs(converged=int(model.converged))
    return labelled if model.dataset.lags else labelled.isel(lag=0, drop=True)


def _joined(values: Sequence[Any]) -> str:
    return ", ".join(map(label, values))


def _scale(model: Model, given: dict[int, list[Any]], text: str, measure: str, within: Any) -> str:
    """A sentence that says what the numbers are."""

    def arm(number: int) -> str:
        return ", ".join(f"{model.names[x]} = {label(own[number])}" for x, own in given.items())

    two = len(next(iter(given.values()))) == 2
    if measure == "mean":
        scale = f"{text} at each value"
    else:
        compares = {"difference": "difference in", "ratio": "ratio of"}.get(
            measure, "odds ratio of"
        )
        scale = f"{compares} {text}, at {arm(1) if two else 'each value'} against {arm(0)}"
    return f"{scale}, within {dict(within)}" if within else scale
