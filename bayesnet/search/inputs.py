"""What PC and Bfci start from: checked data, a fitted test and the knowledge.

The variables are numbered by `data_order`, which keeps their names and order out of every result.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm import tqdm

from bayesnet._jit.compiling import announce_compilation
from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.clock import Clock
from bayesnet._utils.option_names import OptionError, option
from bayesnet._utils.terminal import say, watched
from bayesnet._utils.validation import check_number
from bayesnet.data.dataset import Dataset
from bayesnet.data.ordering import data_order
from bayesnet.data.rows.options import ROW_OPTIONS, RowOptions
from bayesnet.graphs.knowledge import Knowledge, as_knowledge
from bayesnet.graphs.marks import Marks
from bayesnet.scores.base import Score
from bayesnet.scores.observational import complete
from bayesnet.scores.registry import choose_score, load_data
from bayesnet.scores.target import varying_part
from bayesnet.search.independence.fitted import FittedTest
from bayesnet.search.independence.recipes import (
    FisherZ,
    GSquared,
    IndependenceTest,
    PoissonBICTest,
    ScoreTest,
    SeparationOracle,
)

DEFAULT_ALPHA = 0.01
_LOG_EVERY = 10  # seconds
_NAMED_TESTS: dict[str, type[IndependenceTest]] = {
    "fisher-z": FisherZ,
    "g-squared": GSquared,
    "poisson-bic": PoissonBICTest,
}


@dataclass(frozen=True)
class Study:
    """`dataset` and `score` are None if there is only an oracle."""

    column_names: tuple[str, ...]
    dataset: Dataset | None
    score: Score | None
    test: FittedTest
    test_name: str
    knowledge: Knowledge
    forbidden: Flags
    required: Flags
    probabilities: Floats | None
    choices: tuple[str, ...]  # sentences that name the test and the score

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, and the choices."""
        return (*(self.dataset.notes if self.dataset else ()), *self.choices)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order in which the search numbers them."""
        return self.test.names

    def in_columns(self, matrix: Marks | Flags) -> Any:
        """A square matrix, back in the order of the user's columns."""
        numbers = {name: number for number, name in enumerate(self.names)}
        # Constant and empty columns were not searched. They take the row of zeros.
        order = [numbers.get(name, -1) for name in self.column_names]
        return np.pad(matrix, (0, 1))[np.ix_(order, order)]

    @contextmanager
    def progress(self, shown: bool, clock: Clock) -> Iterator[Callable[[str], None]]:
        """Give a function that reports a status, and keep compiling off the clock.

        A terminal or a notebook gets a status line, and a log gets a line now and then.
        """
        log_at: float = _LOG_EVERY

        def show(status: str) -> None:
            nonlocal log_at
            if not line.disable:
                line.set_description_str(status, refresh=False)
                line.update()
            elif shown and clock.seconds >= log_at:
                log_at = clock.seconds + _LOG_EVERY
                say(f"[{tqdm.format_interval(clock.seconds)}] {status}")

        if shown:
            say(*self.choices)
        line = tqdm(
            bar_format="[{elapsed}] {desc}",
            disable=not (shown and watched()),
            leave=False,
            mininterval=0.2,
            miniters=1,
        )
        with line, announce_compilation(say) as clock.compilation:
            yield show


def load_study(
    data: Any, score: Any, test: Any, alpha: float, knowledge: Any, **reading: Any
) -> Study:
    """Settle the data, score and test. `reading` holds the options of `load_data`."""
    check_number("alpha", alpha, 0, 1)
    known = as_knowledge(knowledge)
    if isinstance(data, SeparationOracle) and test is None:
        data, test = None, data
    if data is None and isinstance(test, SeparationOracle):
        if score is not None:
            raise ValueError("A score needs data: pass them first, and the oracle as test.")
        known = known.for_columns(test.names)
        masks = known.masks(test.names)
        return Study(test.column_names, None, None, test, repr(test), known, *masks, ())
    dataset, score = read_for_search(data, score, test, **reading)
    column_names, known = dataset.names, known.for_columns(dataset.names)
    dataset = dataset.reordered(data_order(dataset))
    dataset, masks = varying_part(dataset, known.masks(dataset.names))
    test = _chosen_test(test, alpha, dataset, score)
    fitted = (
        test.numbered(dataset.names) if isinstance(test, SeparationOracle) else test.fit(dataset)
    )
    choices = (f"Independence test: {test!r}.",)
    return Study(column_names, dataset, score, fitted, repr(test), known, *masks, choices)


def read_for_search(data: Any, score: Any, test: Any, **reading: Any) -> tuple[Dataset, Score]:
    """Type the columns as the score needs or, under the default score, as the test does."""
    if isinstance(test, str) and test not in (*_NAMED_TESTS, "score"):
        raise ValueError(f"test must be a test, {', '.join(_NAMED_TESTS)} or score, not {test!r}.")
    test = _NAMED_TESTS[test]() if isinstance(test, str) and test != "score" else test
    if reading["missing"] == "impute":  # refuse before a note promises it
        reading["missing"] = "error"
    rows: dict[str, Any] = {name: reading.pop(name, None) for name in ROW_OPTIONS} | {
        "tolls": False
    }
    for name in (name for name in ("lags", "time", "groups") if rows[name]):
        raise OptionError(name, "is for sampling and BOSS. PC and Bfci take the graph of one row.")
    if isinstance(data, Dataset) and len(data.own_names) < len(data.names):
        raise ValueError(f"PC and Bfci cannot search data with {option('lags')} or such groups.")
    if score is None and isinstance(test, IndependenceTest):
        reading["rows"] = RowOptions.of(**rows)
        dataset = test.prepare(data, **reading | {"transform": bool(reading["transform"])})
        if dataset is not data:
            say(*dataset.notes)
        return complete(dataset), choose_score(None, dataset, textbook=True)
    dataset, score = load_data(data, score, **reading, **rows, textbook=True)
    return complete(dataset), score


def _chosen_test(
    test: Any, alpha: float, dataset: Dataset, score: Score
) -> IndependenceTest | SeparationOracle:
    if test is None:
        numbers = dataset.continuous
        test = "fisher-z" if numbers.all() else "score" if numbers.any() else "g-squared"
    chosen: Any = test
    if isinstance(test, str):
        named: Any = ScoreTest(score) if test == "score" else _NAMED_TESTS[test]()
        chosen = replace(named, alpha=alpha) if hasattr(named, "alpha") else named
    if not isinstance(chosen, IndependenceTest | SeparationOracle):
        raise ValueError(f"test must be a test such as FisherZ(), not fitted to data: {test!r}.")
    if alpha not in (DEFAULT_ALPHA, getattr(chosen, "alpha", None)):
        raise ValueError(f"{option('alpha', alpha)} would have no effect: the test is {chosen!r}.")
    return chosen
