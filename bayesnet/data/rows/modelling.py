"""From the table as it was read to the table that scores see."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import columns_are
from bayesnet._utils.option_names import option
from bayesnet.data.collinearity import check_collinearity
from bayesnet.data.columns import Typing
from bayesnet.data.dataset import Dataset, Source
from bayesnet.data.limits import MIN_ROWS
from bayesnet.data.rows.lagging import chosen_lags, drift_tolls, with_lags
from bayesnet.data.rows.layout import Layout
from bayesnet.data.rows.levels import fitted_levels, needs_lines, without_levels
from bayesnet.data.rows.projection import Projection
from bayesnet.data.rows.trends import trend_terms
from bayesnet.data.rows.weights import Weighing, weigh_rows
from bayesnet.data.rows.worth import Worth, serial_worth


def modelled(dataset: Dataset, layout: Layout, typing: Typing, allow_collinear: bool) -> Dataset:
    """Add lags, take out the levels of groups and times, and weigh the rows by their worth.

    Independent rows, of which the options say nothing, come back as they are.
    """
    options, source = layout.options, dataset
    weighing = weigh_rows(dataset, layout)
    dataset = replace(dataset, weights=weighing.weights, notes=())
    trends = trend_terms(dataset, layout)
    lags = chosen_lags(dataset, layout, trends.terms)
    fit = fitted_levels(dataset, layout, trends.terms)
    worth = Worth() if options.lags is not None else _worth(dataset, layout, weighing, fit)
    if lags:
        dataset, rows = with_lags(dataset, layout, lags)
        layout, fit = layout.take(rows), None if fit is None else fit.take(rows)
    linear = needs_lines(dataset, layout)
    if fit is not None:
        dataset = without_levels(dataset, layout, fit, trends.columns, typing)
    if lags or fit is not None:
        dataset = _with_idle_marked(dataset)
    if worth.share < 1:
        dataset = replace(dataset, weights=dataset.row_weights * worth.share)
    notes = (*layout.notes, *weighing.notes, *trends.notes, *dataset.notes, *worth.notes)
    if dataset.n < MIN_ROWS:
        found = f"Too few rows: they are worth {dataset.n:.3g}, and {MIN_ROWS} are needed."
        raise ValueError(" ".join([*notes, found]))
    if (lags or fit is not None) and not allow_collinear:
        _check_collinearity(dataset)
    if not (notes or options.columns):
        return source
    design: dict[str, Any] = {
        "lags": lags if lags or options.lags == 0 else None,
        "time": options.time,
        "groups": list(options.groups),
        "weight_kind": options.weight_kind,
        "typing": typing,
        "linear": linear,
        "subjects": list(layout.subjects),
        "weights": weighing.kind,
        "copies": int(np.count_nonzero(~weighing.originals)),
        "trends": trends.described,
        "worth": dataset.n,
        "serial": bool(worth.notes),
        "tolled_pairs": 0 if worth.tolls is None else int(np.count_nonzero(worth.tolls)) // 2,
        "contexts": sum(variable.context_of is not None for variable in dataset.variables),
    }
    return replace(
        dataset,
        tolls=drift_tolls(dataset, len(trends.terms))
        if lags
        else _padded(worth.tolls, len(dataset.names)),
        notes=(*source.notes, *notes),
        source=Source(source.digest(), source.describe() | {"design": design}),
    )


def _worth(dataset: Dataset, layout: Layout, weighing: Weighing, fit: Projection | None) -> Worth:
    options = layout.options
    # A table of counts lists combinations, in an order that is not that of any observations.
    if weighing.kind == "counts" and dataset.row_weights.max() > 1 and options.time is None:
        return Worth()
    if options.columns or layout.subjects or not weighing.originals.all():
        order = layout.order[weighing.originals[layout.order]]
        whole = dataset.n / dataset.row_weights[order].sum()
        dataset, fit = dataset.take(order), None if fit is None else fit.take(order)
        dataset = replace(dataset, weights=dataset.row_weights * whole)
    advice = f"{option('lags')} models a series in time"
    advice += "." if options.groups else f", and {option('groups')} models subjects or sites."
    return serial_worth(dataset, fit, options.tolls, advice)


def _check_collinearity(dataset: Dataset) -> None:
    own = [x.context_of is None and not x.idle for x in dataset.variables]
    try:
        check_collinearity(dataset.reordered(np.flatnonzero(own).tolist()))
    except ValueError as error:
        raise ValueError(
            f"{error} That is so with the lags added and any levels taken out. A column that "
            f"tells the time belongs in {option('time')}."
        ) from None


def _with_idle_marked(dataset: Dataset) -> Dataset:
    """A column can be constant in the rows that are left, or within every group."""
    low, high = np.fmin.reduce(dataset.table), np.fmax.reduce(dataset.table)
    flat = ~(low < high) & ~dataset.idle
    if not flat.any():
        return dataset
    marked = zip(dataset.variables, flat, strict=True)
    variables = tuple(replace(x, idle="constant") if still else x for x, still in marked)
    names = [x.name for x in compress(variables, flat) if not x.parent_only]
    note = f"{columns_are(names)} fixed by the groups or the time: kept, with no edges."
    if all(variable.idle or variable.parent_only for variable in variables):
        raise ValueError(f"{note} Nothing else varies.")
    return replace(
        dataset,
        variables=variables,
        values=np.asfortranarray(np.where(flat, np.nan_to_num(high), dataset.table)),
        notes=(*dataset.notes, note) if names else dataset.notes,
    )


def _padded(tolls: Floats | None, size: int) -> Floats | None:
    return None if tolls is None else np.pad(tolls, (0, size - len(tolls)))
