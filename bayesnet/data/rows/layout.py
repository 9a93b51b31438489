"""Where each row stands: in which groups, and at which step of which series."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet._utils.name_lists import columns_are, quoted
from bayesnet._utils.option_names import OptionError, option
from bayesnet.data.artefacts import numbers_in
from bayesnet.data.columns import MAX_CODES, as_numbers
from bayesnet.data.dates import as_dates
from bayesnet.data.names import require_columns
from bayesnet.data.rows.options import RowOptions

_SUBJECT = "subject|subj|patient|participant|person|respondent|animal|mouse|user"
_SUBJECT_NAME = re.compile(
    rf"(?i:(^|[\W_])id$|^id[\W_]|^({_SUBJECT})[\W_]*(id|no|nr|num|number|code)?$)|[a-z]I[Dd]$"
)
_WEEK, _WORKING_WEEK = 7, 5
# Times that are no larger than this share of the steps between rows are the usual step.
_SHORT_STEPS = 0.1


@dataclass(frozen=True, eq=False)
class Layout:
    """Arrays with an entry for each row.

    Attributes
    ----------
    groups : int array (column of `options.groups`, row)
    series : int array
        Rows of one series share all their groups, other than the time itself.
    steps : int array
        Neighbours in a series are 1 apart, unless there is a gap between them.
    clock : array
        The time in steps, on one scale for all series.
    subjects : dict
        Codes of the columns that were left out because they seem to name subjects.
    """

    options: RowOptions
    groups: Ints
    series: Ints
    steps: Ints
    clock: Floats
    subjects: dict[str, Ints]
    notes: tuple[str, ...] = ()

    def take(self, rows: Ints | Flags) -> "Layout":
        """Some of the rows. Those left out leave gaps."""
        return replace(
            self,
            groups=self.groups[:, rows],
            series=self.series[rows],
            steps=self.steps[rows],
            clock=self.clock[rows],
            subjects={name: codes[rows] for name, codes in self.subjects.items()},
        )

    @property
    def columns(self) -> list[str]:
        """The columns that are no variables."""
        return [*self.options.columns, *self.subjects]

    @property
    def order(self) -> Ints:
        """The rows by subject and series, and then in time."""
        return np.lexsort((self.steps, self.series, *self.subjects.values()))

    def earlier(self, lags: int) -> Ints:
        """For each lag from 0 and each row, the row that many steps before, or -1."""
        order = np.lexsort((self.steps, self.series))
        series, steps = self.series[order], self.steps[order]
        rows = np.full((lags + 1, len(order)), -1)
        rows[0] = np.arange(len(order))
        for lag in range(1, min(lags + 1, len(order))):
            linked = (series[lag:] == series[:-lag]) & (steps[lag:] - steps[:-lag] == lag)
            rows[lag, order[lag:][linked]] = order[:-lag][linked]
        return rows


def with_index_columns(frame: pd.DataFrame, options: RowOptions) -> pd.DataFrame:
    """The table, with any levels of its index that the options name as columns too."""
    levels = [x for x in frame.index.names if x in options.columns and x not in frame.columns]
    return frame.assign(**{str(x): frame.index.get_level_values(x) for x in levels})


def subject_columns(frame: pd.DataFrame, exempt: Collection[str]) -> dict[str, int]:
    """The columns whose names and repeated labels say that they name subjects, and how many."""
    found = {}
    for name in frame.columns:
        if name not in exempt and _SUBJECT_NAME.search(name) and frame[name].dtype.kind in "iufOU":
            count = frame[name].astype(str)[frame[name].notna()].nunique()
            if 2 < count < frame[name].count() and not (numbers_in(frame[name]) % 1 > 0).any():
                found[name] = count
    return found


def lay_out(
    frame: pd.DataFrame, options: RowOptions, declared: Collection[str], takes_names: bool
) -> tuple[Layout, list[str]]:
    """The layout of a table, and the columns that name a few subjects and so are nominal.

    `takes_names` says whether the score can take such a column.
    """
    for name, wanted in (("groups", options.groups), ("time", options.columns)):
        require_columns(wanted, frame.columns, option(name).strip("`"))
    if both := [name for name in options.columns if name in declared]:
        raise ValueError(f"{columns_are(both)} not a variable, so it cannot be given a type.")
    named = subject_columns(frame, [*declared, *options.columns])
    notes = []
    if named and options.lags and set(options.groups) <= {options.time}:
        notes.append(f"{columns_are(named)} taken for {option('groups')}, so no lag crosses them.")
        options, named = replace(options, groups=(*options.groups, *named)), {}
    few = [name for name, count in named.items() if count <= MAX_CODES and takes_names]
    subjects = {name: _subject_codes(frame[name]) for name in named if name not in few}
    if subjects:
        notes.append(
            f"{columns_are(subjects)} left out: the labels of subjects are not a variable. "
            f"{option('groups', next(iter(subjects)))} gives each subject its own levels."
        )
    groups = np.array([_group_codes(x, frame[x]) for x in options.groups], np.int64)
    groups = groups.reshape(-1, len(frame))
    series = joint_codes(groups[[name != options.time for name in options.groups]])
    if options.time is None:
        times = pd.Series(series).groupby(series).cumcount().to_numpy(np.float64)
        steps, clock = times.astype(np.int64), times
    else:
        steps, clock = _steps(frame[options.time], series, options)
    return Layout(options, groups, series, steps, clock, subjects, tuple(notes)), few


def joint_codes(columns: Ints | Floats) -> Ints:
    """A code from 0 for each combination of the values in [column, row]."""
    codes = np.zeros(columns.shape[1], np.int64)
    for column in columns:
        own, values = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes


def _subject_codes(column: pd.Series) -> Ints:
    """A row without a label is its own subject."""
    codes = pd.factorize(column.astype(str).where(column.notna()))[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _group_codes(name: str, column: pd.Series) -> Ints:
    _refuse_gaps("groups", name, column)
    try:
        return pd.factorize(column, sort=True)[0]
    except TypeError:
        raise ValueError(f"Column {name!r} must hold one label in each cell.") from None


def _refuse_gaps(keyword: str, name: str, column: pd.Series) -> None:
    if column.isna().any():
        place = f"{column.index.name or 'row'} {column.index[column.isna()][0]}"
        raise OptionError(keyword, f"names {name!r}, which is empty in {place}.")


def _steps(column: pd.Series, series: Ints, options: RowOptions) -> tuple[Ints, Floats]:
    """Round each interval by itself, since months and local days differ in length."""
    times = _times(str(options.time), column)
    order = np.lexsort((times, series))
    within = np.diff(series[order]) == 0
    intervals = np.diff(times[order]) * within
    usual = _usual(intervals) or _usual(np.diff(np.unique(times))) or 1.0
    jumps = np.rint(intervals / usual)
    if options.lags and len(close := np.flatnonzero(within & (jumps == 0))):
        first, second = column.iloc[order[close[0] : close[0] + 2]].astype(str)
        if intervals[close[0]] == 0:
            raise ValueError(
                f"Two rows of one series have the time {first!r} in {options.time!r}. If the "
                f"table holds several series, name their column in {option('groups')}."
            )
        raise ValueError(
            f"Lags need evenly spaced times, but {quoted([first, second])} in {options.time!r} are "
            "less than half the usual step apart. Put the rows on a regular grid."
        )
    steps = np.empty(len(times), np.int64)
    # No lag crosses a gap, so its length does not matter here.
    steps[order] = np.append(0, np.minimum(jumps, 2).cumsum())
    return steps, (times - times.min()) / _mean_step(intervals[jumps == 1], usual)


def _usual(intervals: Floats) -> float:
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return 0.0
    short = np.quantile(intervals, _SHORT_STEPS, method="lower")
    return float(np.median(intervals[intervals < 1.5 * short]))


def _mean_step(intervals: Floats, usual: float) -> float:
    return float(intervals.mean()) if len(intervals) else usual


def _times(name: str, column: pd.Series) -> Floats:
    """Numbers as they are, and dates in days. Weekends that never occur are no gaps."""
    _refuse_gaps("time", name, column)
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.codes if column.dtype.ordered else column.astype(object)
    if (dates := as_dates(name, column)) is None:
        if np.isnan(numbers_in(column)).any():
            cell = column[np.isnan(numbers_in(column))].iloc[0]
            raise OptionError("time", f"needs numbers or dates, but {name!r} has {cell!r}.")
        return as_numbers(name, column)
    days = ((dates - dates.min()) / pd.Timedelta(days=1)).to_numpy(np.float64)
    whole = np.rint(days).astype(np.int64)
    weekdays = np.unique(whole % _WEEK)
    daily = np.abs(days - whole).max() < 0.1 and _usual(np.diff(np.unique(whole))) == 1
    if daily and len(weekdays) == _WORKING_WEEK and whole.max() > 2 * _WEEK:
        return whole // _WEEK * _WORKING_WEEK + np.searchsorted(weekdays, whole % _WEEK) * 1.0
    return days
