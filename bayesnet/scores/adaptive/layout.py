"""Coding every column of a table, and laying the result out for the kernels."""

import math
from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.dataset import Dataset
from bayesnet.data.formulas import Formula, find_formulas
from bayesnet.data.variables import Variable
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.coding import (
    FEW_LEVELS,
    Coding,
    Names,
    Numbers,
    code_names,
    code_numbers,
)
from bayesnet.scores.adaptive.formulas import blank_solutions
from bayesnet.scores.adaptive.gate import FEW_CLASSES
from bayesnet.scores.adaptive.scales import Tally
from bayesnet.scores.adaptive.screening import unbent
from bayesnet.scores.categorical.fit import bit_fields, row_fields, whole_weights
from bayesnet.scores.engine.packing import Fields

_MOST_CURVES, _ROWS_PER_CURVE = 7, 20
_MOST_CONTRASTS = 63
_MOST_GATED = 4
# Fewer features are made where they would take more numbers than this, as would their moments.
_MOST_CELLS, _MOST_MOMENTS = 2**27, 2**26
_KNOT_COST = 0.5  # nats: what a knot of a fitted scale gains by chance


@dataclass(frozen=True)
class CodedTable:
    """A table's columns with their codings, and the weights of the rows by group."""

    codings: list[Coding]
    features: list[Floats]  # for each column, [feature, row]
    plain: Flags
    gaussian: bool  # whether the columns are jointly Gaussian as they are
    groups: Ints
    weights: Floats
    formulas: list[Formula]


def code_table(dataset: Dataset, groups: Ints, weights: Floats, linear: bool) -> CodedTable:
    """With `linear`, every column counts as plain, and has only its lead features."""
    (rows, size), all_weights = dataset.table.shape, weights.max(axis=0)
    all_weights = np.where(all_weights > 0, all_weights, all_weights.max() or 1.0)
    room = min(_MOST_CELLS // rows, 3 * math.isqrt(_MOST_MOMENTS)) // size
    curves = 0 if linear else int(min(all_weights.sum() / _ROWS_PER_CURVE, _MOST_CURVES, room - 2))
    names = sum(variable.kind == "nominal" for variable in dataset.variables)
    contrasts = min(max(min(_MOST_CELLS // rows, 2**13) // max(names, 1), 2), _MOST_CONTRASTS)
    codings: list[Coding] = []
    for variable, column, group in zip(dataset.variables, dataset.table.T, groups, strict=True):
        own = everywhere = Tally.of(column, all_weights)
        if 0 < np.count_nonzero(natural := weights[group] > 0) < rows:
            own = Tally.of(column[natural], all_weights[natural])
        if variable.kind == "nominal":
            codings.append(code_names(variable, own, everywhere, contrasts))
        else:
            codings.append(code_numbers(variable, own, size).with_curves(curves, everywhere))
    features = [coding.features(x) for coding, x in zip(codings, dataset.table.T, strict=True)]
    plain = np.array([_is_gaussian(coding) for coding in codings])
    if plain.any() and curves > 0:
        tested = np.flatnonzero([isinstance(coding, Numbers) for coding in codings])
        plain[tested] &= unbent([features[node] for node in tested], all_weights)
    gaussian = bool(plain.all())
    if linear:
        plain[:] = True
        features = [own[: coding.lead] for own, coding in zip(features, codings, strict=True)]
    # Linear relations are alike in all directions already.
    numbers = np.flatnonzero(dataset.continuous & ~dataset.idle)
    formulas = [] if linear or gaussian else find_formulas(dataset.table, numbers)
    return CodedTable(codings, features, plain, gaussian, groups, weights, formulas)


def _is_gaussian(coding: Coding) -> bool:
    return bool(
        isinstance(coding, Numbers)
        and coding.cuts is None
        and len(coding.scales) == 1
        and np.isinf(coding.tame).all()
    )


def table_fields(dataset: Dataset, table: CodedTable) -> Fields:
    """The fields of the packed score."""
    rows, size = dataset.table.shape
    wholes, reals = np.zeros((size, f.WHOLE_COLUMNS), np.int64), np.zeros((size, f.REAL_COLUMNS))
    wholes[:, f.GROUP], wholes[:, f.PLAIN] = table.groups, table.plain
    reals[:, f.N], reals[:, f.RELIABILITY] = table.weights.sum(axis=1)[table.groups], 1.0
    codes, levels = np.zeros((size, rows), np.uint16), np.zeros(size, np.int64)
    features, lists = [np.ones((1, rows))], [np.empty(0, np.int64)]
    listed, made, gated = 0, 1, max(min(math.isqrt(_MOST_MOMENTS) // size, _MOST_GATED), 1)
    for node, (coding, column) in enumerate(zip(table.codings, dataset.table.T, strict=True)):
        own, weights = table.features[node], table.weights[table.groups[node]]
        wholes[node, [f.FIRST, f.GIVEN]] = made
        wholes[node, [f.LEAD, f.GATED, f.COUNT]] = (
            coding.lead,
            max(min(len(own), gated), coding.lead),
            len(own),
        )
        if isinstance(coding, Numbers):
            wholes[node, f.ORDERED] = 1
            if len(coding.scales) > 1 and not table.plain[node]:
                wholes[node, f.GIVEN] = made + len(own)
                own = np.vstack((own, coding.score(column, 1)))
        features.append(own)
        reals[node, f.SPREAD] = 1 - coding.tally.masses.max() / coding.tally.n
        made += len(own)
        if isinstance(coding, Numbers) and coding.cuts is None:
            _describe_measurement(coding, column, weights, reals[node])
            continue
        codes[node], levels[node] = _describe_classes(coding, column, wholes[node], reals[node])
        wholes[node, f.FLOORED] = _floor_of(dataset.variables[node], coding.tally)
        lists.append(_rows_by_class(coding.classes(column), weights))
        wholes[node, f.CLASSES], wholes[node, f.LIST] = (
            len(lists[-1]) - np.count_nonzero(weights),
            listed,
        )
        listed += len(lists[-1])
    wholes[:, f.AT_GATE] = wholes[:, f.GATED].cumsum() - wholes[:, f.GATED]
    counts, unit = whole_weights(table.weights)
    return (
        row_fields(codes, counts, np.arange(size), levels, table.groups)
        | bit_fields(codes, counts, levels)
        | _moment_fields(table, wholes[:, f.GATED])
        | {
            f.SIZE: size,
            f.LENGTH: rows,
            f.FEATURES: np.concatenate(features),
            f.WEIGHTS: table.weights,
            f.UNIT: np.array([unit]),
            f.WIDEST: min(made + size * size, f.MOST_TERMS),
            f.WHOLES: wholes,
            f.REALS: reals,
            f.LISTS: np.concatenate(lists),
            f.SOLUTIONS: blank_solutions(table.formulas),
            f.SOLUTION_COUNT: 0,
        }
    )


def _describe_measurement(coding: Numbers, column: Floats, weights: Floats, reals: Floats) -> None:
    lead, given = coding.lead_scale, coding.scales[-1]
    tame = np.clip(column, *coding.tame)
    reals[f.LEAD_JACOBIAN] = lead.log_slope(tame) @ weights - _KNOT_COST * (len(lead.knots) - 2)
    reals[f.GIVEN_JACOBIAN] = given.log_slope(tame) @ weights
    reals[f.EMPTY] = reals[f.LEAD_JACOBIAN] - reals[f.N] / 2 * (math.log(2 * math.pi) + 1)


def _describe_classes(
    coding: Coding, column: Floats, wholes: Ints, reals: Floats
) -> tuple[Ints, int]:
    """The codes for counting, and their number."""
    values, masses = coding.tally
    reals[f.EMPTY] = masses @ np.log(masses / masses.sum())
    if isinstance(coding, Names):
        wholes[f.TABULAR], wholes[f.LUMPED] = 1, len(values) > FEW_LEVELS
        return coding.codes(column), len(coding.ranks)
    wholes[f.TABULAR] = len(values) <= FEW_LEVELS and np.isin(column, values).all()
    if len(values) > 2:
        reals[f.RELIABILITY] = coding.reliability
    return coding.codes(column), int(coding.codes(values).max()) + 1


def _floor_of(variable: Variable, tally: Tally) -> int:
    """For a column with classes. Codes from 0 may be a count too."""
    if variable.kind == "continuous":
        return f.AT_A_LIMIT if len(tally.values) > FEW_LEVELS else f.COUNTED
    labels = variable.levels
    from_zero = (
        variable.kind == "ordinal" and labels and labels[0] == "0" and len(labels) > FEW_CLASSES
    )
    return f.COUNTED if labels is None or from_zero else 0


def _rows_by_class(classes: Ints, weights: Floats) -> Ints:
    rows = np.flatnonzero(weights)
    sizes = np.bincount(classes[rows])
    order = np.argsort(classes[rows].astype(np.uint8), kind="stable")
    return np.concatenate((sizes[sizes > 0].cumsum(), rows[order]))


def _moment_fields(table: CodedTable, gated: Ints) -> Fields:
    side, groups = int(gated.sum()), len(table.weights)
    if groups > 1 and groups * side**2 > _MOST_MOMENTS:
        return {f.STORED: 0}
    features = np.concatenate(
        [own[:count] for own, count in zip(table.features, gated, strict=True)]
    )
    moments = np.empty((groups, side, side))
    for matrix, weights in zip(moments, table.weights, strict=True):
        shares = weights / max(weights.sum(), 1e-300)
        root = (features - features @ shares[:, None]) * np.sqrt(shares)
        np.matmul(root, root.T, out=matrix)
    return {f.STORED: 1, f.SIDE: side, f.MOMENTS: moments}
