"""Giving each variable its own level in each group and at each time.

A measurement has its fitted level subtracted. A category cannot, so its level becomes a context: a
node that is only a parent, and that the category must have. Given a group's own share of each
level, which of its rows has which no longer depends on anything that the group shares.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet._utils.name_lists import columns_are, listing, quoted
from bayesnet._utils.option_names import option
from bayesnet.data.columns import Typing
from bayesnet.data.dataset import Dataset
from bayesnet.data.limits import MIN_ROWS
from bayesnet.data.rows.features import features_of, tamed
from bayesnet.data.rows.layout import Layout, joint_codes
from bayesnet.data.rows.projection import Projection
from bayesnet.data.rows.short_series import bias_matters, unbiased
from bayesnet.data.variables import Variable

_MOST_CLASSES, _ROWS_PER_CLASS = 12, 60
# In nats. A slight gain does not pay for bending a relation that is linear as given.
_LOG_GAIN, _LOG_GAIN_PER_ROW = 100.0, 0.05
# The squared t that the groups' spreads must give to the correlation of two variables' sizes.
_SPREAD_EVIDENCE = 6.0

_MANY_TIES = 0.1

Context = tuple[Floats, Variable]


def fitted_levels(dataset: Dataset, layout: Layout, terms: Floats) -> Projection | None:
    """The fit on groups and functions of time, if there are any."""
    factors = layout.groups
    if not len(factors) and not len(terms):
        return None
    if len(factors) and dataset.intervened is not None:
        # A value that was set does not have its group's level.
        crossed = joint_codes(np.vstack([factors[:1], dataset.intervened.T]))
        factors = np.vstack([crossed, factors[1:]])
    fit = Projection.of(factors, terms, dataset.weights)
    _check_freedom(fit, layout)
    return fit


def without_levels(
    dataset: Dataset, layout: Layout, fit: Projection, trending: Flags, typing: Typing
) -> Dataset:
    """The table of what varies within groups and times. `dataset` may hold lagged copies."""
    _check_freedom(fit, layout)
    size, grouped = len(trending), len(layout.groups) > 0
    if short := is_short(dataset, layout):
        dataset = _as_measurements(dataset, size, typing)
    measured = np.array([variable.kind == "continuous" for variable in dataset.variables])
    # Only a score that chooses each column's scale has a use for levels that multiply.
    logged = np.tile(_multiplied(dataset, fit) & (typing == "kinds"), dataset.lags + 1)
    values = dataset.table.T.copy()
    values[logged] = np.log(values[logged])
    left, share = fit.residuals(values[measured]), 1 - fit.parameters / len(dataset.table)
    if short or (dataset.lags and grouped and typing != "kinds" and measured.any()):
        left, inflation = unbiased(left, dataset.lags, layout, fit)
        share /= inflation
    values[measured] = left + pd.DataFrame(values[measured].T).mean().to_numpy()[:, None]
    values[logged] = np.exp(values[logged])
    levelled = []
    for column in np.flatnonzero(~measured[:size] & (trending | grouped)).tolist():
        if np.nan_to_num(fit.residuals(values[[column]])).any():
            levelled.append(column)
        else:
            values[column::size] = 0
    contexts = _level_contexts(dataset, fit, levelled, typing)
    if grouped and typing == "kinds":
        contexts += _spread_context(left[: measured[:size].sum()], fit.factors[0])
    notes = [_groups_note(layout)] if grouped else []
    if logged.any():
        notes.append(f"The levels multiply in {quoted(dataset.names_where(logged[:size]))}.")
    weights, notes = dataset.row_weights * _kept(dataset, share), [*notes, *dataset.notes]
    dataset = replace(dataset, values=values.T, weights=weights, notes=tuple(notes))
    return _with_contexts(dataset, contexts)


def is_short(dataset: Dataset, layout: Layout) -> bool:
    """Whether the levels of the groups bias the slopes on the lagged copies noticeably."""
    return bool(dataset.lags and len(layout.groups) and bias_matters(layout.series))


def needs_lines(dataset: Dataset, layout: Layout) -> bool:
    """Whether only a linear score will do, once the bias of short series is removed.

    That adds a little of each variable to the others, which shows clearly among tied values.
    """
    if not is_short(dataset, layout):
        return False
    columns = pd.DataFrame(dataset.table[:, ~dataset.idle])
    return any(x.value_counts(normalize=True).max() > _MANY_TIES for _, x in columns.items())


def _multiplied(dataset: Dataset, fit: Projection) -> Flags:
    """The variables whose logarithms the levels fit far better, Jacobian and all."""
    size = len(dataset.own_names)
    lowest = np.fmin.reduce(dataset.table).reshape(-1, size).min(axis=0)
    chosen = (lowest > 0) & [x.kind == "continuous" for x in dataset.variables[:size]]
    plain = dataset.table.T[:size][chosen]
    before, after = (np.nanstd(fit.residuals(x), axis=1) + 1e-300 for x in (plain, np.log(plain)))
    gains = np.log(before) - np.log(after) - np.nanmean(np.log(plain), axis=1)
    chosen[chosen] = gains > max(_LOG_GAIN_PER_ROW, _LOG_GAIN / len(dataset.table))
    # It takes two such variables for the size of one to predict the spread of another.
    return chosen & (chosen.sum() > 1)


def _kept(dataset: Dataset, share: float) -> float:
    """Each fitted level uses up one observation, which is less than a row if rows are counted."""
    lost = (1 - share) * min(len(dataset.table) / dataset.n, 1)
    return float(f"{1 - lost:.3g}")


def _check_freedom(fit: Projection, layout: Layout) -> None:
    if (left := len(fit.weights) - fit.parameters) < MIN_ROWS:
        raise ValueError(
            f"With a level for each group in {quoted(layout.options.groups)}, {max(left, 0)} rows' "
            f"worth is left, and {MIN_ROWS} are needed. {option('groups')} must name columns "
            "whose values several rows share."
        )


def _groups_note(layout: Layout) -> str:
    counted = zip(layout.options.groups, layout.groups, strict=True)
    groups = listing(f"{name} ({len(np.unique(codes)):,})" for name, codes in counted)
    return f"Each variable has its own level in each group of {groups}. Edges are those within."


def _as_measurements(dataset: Dataset, size: int, typing: Typing) -> Dataset:
    """The bias of short series can be removed only from linear relations."""
    discrete = [x for x in dataset.variables[:size] if x.kind != "continuous"]
    names = [x.name for x in discrete if x.kind == "nominal" and len(x.levels or ()) > 2]
    if names or typing == "categories":
        raise ValueError(
            f"Lags within such short series need numbers, ratings or yes/no columns, and a score "
            f"that takes numbers. {columns_are(names or dataset.names[:size])} taken for names: "
            f"recode them or leave them out, or leave out {option('lags')}."
        )
    notes = [f"{columns_are(x.name for x in discrete)} taken as numbers: the series are short."]
    return replace(
        dataset,
        variables=tuple(replace(x, kind="continuous", levels=None) for x in dataset.variables),
        notes=(*dataset.notes, *notes[: len(discrete)]),
    )


def _level_contexts(
    dataset: Dataset, fit: Projection, columns: list[int], typing: Typing
) -> list[Context]:
    cells = joint_codes(fit.factors)
    if columns and not len(fit.terms) and cells.max() < _most_classes(len(cells)):
        return [_nominal("[group]", cells, tuple(dataset.names[x] for x in columns))]
    return [_context(dataset.reordered([column]), fit, typing) for column in columns]


def _spread_context(left: Floats, groups: Ints) -> list[Context]:
    """How widely each row's group varies, if groups differ in that. Any variable may use it.

    Otherwise the size of one variable would predict the spread of all the others.
    """
    if np.count_nonzero(np.nan_to_num(left).any(axis=1)) < 2:
        return []
    sizes, codes = np.abs(tamed(left)).mean(axis=0), pd.factorize(groups)[0]
    means, length = np.bincount(codes, sizes) / np.bincount(codes), len(codes) / (codes.max() + 1)
    within = np.var(sizes - means[codes]) * length / max(length - 1, 1e-9)
    # Subtracting a mean makes the sizes of a few rows alike by itself.
    share = 1 - within / max(sizes.var(), 1e-300) - 1 / max(length - 1, 1) ** 2
    correlation = max(share, 0) / (len(left) - share * (len(left) - 1))
    if len(codes) * correlation**2 < _SPREAD_EVIDENCE:
        return []
    spreads = np.log(means + 0.01 * means.mean())[codes]
    return [(spreads, Variable("[spread]", context_of=()))]


def _with_contexts(dataset: Dataset, contexts: list[Context]) -> Dataset:
    if taken := set(dataset.names) & {variable.name for _, variable in contexts}:
        raise ValueError(f"Rename {quoted(sorted(taken))}: the model needs that name.")
    flags = dataset.intervened
    return replace(
        dataset,
        variables=(*dataset.variables, *(variable for _, variable in contexts)),
        values=np.asfortranarray(np.column_stack([dataset.table, *(x for x, _ in contexts)])),
        intervened=None if flags is None else np.pad(flags, ((0, 0), (0, len(contexts)))),
    )


def _context(column: Dataset, fit: Projection, typing: Typing) -> Context:
    """A column's fitted level in each row: as a number if that can hold it, or else in classes."""
    features, name = features_of(column)[0], f"{column.names[0]}[level]"
    if column.variables[0].kind == "count":
        features = np.log1p(features)
    # A missing cell gets the mean of the levels that were fitted in its group.
    fitted = pd.DataFrame((features - fit.residuals(features)).T)
    fitted = fitted.fillna(fitted.groupby(fit.factors[0]).transform("mean")).fillna(fitted.mean())
    levels = fitted.fillna(0).to_numpy().round(9)
    if levels.shape[1] == 1 and typing != "categories":
        return levels[:, 0], Variable(name, context_of=column.names)
    return _nominal(name, _classes(levels, _most_classes(len(levels))), column.names)


def _most_classes(rows: int) -> int:
    return int(np.clip(rows // _ROWS_PER_CLASS, 3, _MOST_CLASSES))


def _nominal(name: str, codes: Ints, owners: tuple[str, ...]) -> Context:
    labels = tuple(map(str, range(codes.max() + 1)))
    return codes.astype(np.float64), Variable(name, "nominal", labels, context_of=owners)


def _classes(levels: Floats, most: int) -> Ints:
    """Cut the class that varies most at its mean, along the feature in which it does."""
    classes = np.zeros(len(levels), np.int64)
    for new in range(1, most):
        spreads = np.array([levels[classes == x].var(axis=0) for x in range(new)])
        spreads *= np.bincount(classes)[:, None]
        widest, feature = np.unravel_index(spreads.argmax(), spreads.shape)
        if spreads.max() < 1e-9:
            break
        members = classes == widest
        classes[members & (levels[:, feature] > levels[members, feature].mean())] = new
    return classes
