"""Decide which columns to transform.

A skewed column is no reason in itself. If the effects are linear and only the noise is skewed, or
if the column mixes Gaussian groups, a transform bends the effects and invents edges.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import listing
from bayesnet.data.columns import MAX_CODES
from bayesnet.data.dataset import Dataset
from bayesnet.data.transforms.linearity import better_transformed, within_groups
from bayesnet.data.transforms.maps import (
    Transform,
    fit_transform,
    transform_name,
    transformed_values,
)

_MOST_ROWS = 10_000  # that the choice is based on


def transformed(dataset: Dataset) -> Dataset:
    """The data with each column transformed that is far from Gaussian and fits better so."""
    if dataset.idle.any():
        rest = transformed(dataset.varying())
        values = transformed_values(dataset.table, dataset.names, rest.transforms)
        return replace(dataset, values=values, transforms=rest.transforms, notes=rest.notes)
    fitted = _fit_candidates(dataset)
    if not fitted:
        return dataset
    sample = dataset.take(slice(None, None, -(-len(dataset.table) // _MOST_ROWS)))
    chosen = list(fitted)
    if not dataset.continuous.all():
        chosen = _not_mixtures(sample, chosen)
    if chosen:
        bent = _applied(sample, {index: fitted[index] for index in chosen})
        better = better_transformed(sample, bent.table, chosen)
        chosen = [index for index in chosen if better[index]]
    result = _applied(dataset, {index: fitted[index] for index in chosen})
    notes = list(dataset.notes)
    if done := [f"{name} ({transform_name(it)})" for name, it in result.transforms.items()]:
        notes.append(f"Transformed, as far from Gaussian: {listing(done, 12)}.")
    if kept := [dataset.names[index] for index in fitted if index not in chosen]:
        notes.append(f"Far from Gaussian, but a better fit as given: {listing(kept, 12)}.")
    return replace(result, notes=tuple(notes))


def _fit_candidates(dataset: Dataset) -> dict[int, Transform]:
    weights, fitted = dataset.row_weights, {}
    for index in np.flatnonzero(dataset.continuous):
        column = dataset.table[:, index]
        seen = ~np.isnan(column)
        natural = seen if dataset.intervened is None else seen & ~dataset.intervened[:, index]
        values = column[natural]
        far = _departure(values, weights[natural]) > _tolerance(weights[natural], dataset)
        if far and len(pd.unique(values)) > MAX_CODES:
            fitted[int(index)] = fit_transform(column[seen], weights[seen])
    return fitted


def _applied(dataset: Dataset, fitted: dict[int, Transform]) -> Dataset:
    transforms = {dataset.names[index]: transform for index, transform in fitted.items()}
    values = transformed_values(dataset.table, dataset.names, transforms)
    return replace(dataset, values=values, transforms=transforms)


def _departure(values: Floats, weights: Floats) -> float:
    """Jarque and Bera's measure of skewness and kurtosis, for each observation."""
    if len(values) <= MAX_CODES or values.min() == values.max():
        return 0.0
    n = weights.sum()
    centred = values - weights @ values / n
    standard = centred / np.sqrt(weights @ (centred * centred) / n)
    squares = standard * standard
    weighted = weights * squares / n
    return float((weighted @ standard) ** 2 / 6 + (weighted @ squares - 3) ** 2 / 24)


def _tolerance(weights: Floats, dataset: Dataset) -> float:
    """A departure that Gaussian columns rarely reach by chance, and large enough to matter."""
    return max(0.005, (20 + 6 * np.log(len(dataset.names))) / max(weights.sum(), 1))


def _not_mixtures(given: Dataset, candidates: list[int]) -> list[int]:
    """The candidates that stay far from Gaussian within the levels of every category."""
    remaining = []
    for index in candidates:
        departures = []
        for codes in given.table.T[~given.continuous]:
            usable = ~np.isnan(codes + given.table[:, index])
            weights, values = given.row_weights[usable], given.table[usable, index]
            within = within_groups(values, codes[usable].astype(np.int64), weights)
            departures.append(_departure(within, weights) / _tolerance(weights, given))
        if min(departures) > 1:
            remaining.append(index)
    return remaining
