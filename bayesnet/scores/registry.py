"""From what the user passed as `data` and `score` to a data set and a score."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesnet._utils.option_names import OptionError, option
from bayesnet._utils.terminal import say
from bayesnet.data.dataset import Dataset
from bayesnet.data.preparing import prepare
from bayesnet.data.rows.options import RowOptions
from bayesnet.scores.adaptive.score import Adaptive
from bayesnet.scores.base import Score
from bayesnet.scores.categorical.score import BDeu, DiscreteBIC
from bayesnet.scores.external.custom import CustomScore
from bayesnet.scores.external.jkl import read_jkl
from bayesnet.scores.external.listed import ListedScore, ScoreTable
from bayesnet.scores.gaussian.score import BIC, BGe, PoissonPrior, ZhangShen
from bayesnet.scores.mixed.score import MixedBIC

SCORES: dict[str, type[Score]] = {
    score.name: score
    for score in (Adaptive, BGe, BIC, PoissonPrior, ZhangShen, BDeu, DiscreteBIC, MixedBIC)
}


def as_score(score: Any) -> Score:
    """Turn a name or a function into a score, and pass a score through."""
    if isinstance(score, Score):
        return score
    if isinstance(score, str) and (name := score.lower().replace("_", "-")) in SCORES:
        return SCORES[name]()
    if isinstance(score, type) and score in SCORES.values():
        return score()
    if callable(score):
        return CustomScore(score)
    raise OptionError(
        "score", f"must be a score, a function or one of {', '.join(SCORES)}, not {score!r}."
    )


def choose_score(score: Any, dataset: Dataset, textbook: bool = False) -> Score:
    """The score that was asked for or, for None, the default.

    With `textbook` that is BGe, BDeu or MixedBIC, by the kinds of the columns.
    """
    if isinstance(dataset, ScoreTable):
        if score is not None and not isinstance(score, ListedScore):
            raise ValueError(f"A table of scores is its own score: leave {option('score')} out.")
        return ListedScore()
    if dataset.source is not None and dataset.describe()["design"]["linear"]:
        if score is None:
            return BIC()
        if isinstance(as_score(score), Adaptive):
            raise OptionError("score", "must be linear for short series with many ties, as bic is.")
    if score is not None:
        return as_score(score)
    return _textbook_score(dataset) if textbook or dataset.values is None else Adaptive()


def score_with_parameters(score: Score | None, dataset: Dataset) -> Score:
    """`score`; or for a user's function, which has none, the textbook score of the columns."""
    return _textbook_score(dataset) if isinstance(score, CustomScore | None) else score


def _textbook_score(dataset: Dataset) -> Score:
    numbers = dataset.continuous[~dataset.idle]
    return BGe() if numbers.all() else MixedBIC() if numbers.any() else BDeu()


def row_options(score: Any, **rows: Any) -> RowOptions:
    """The checked options. A score that is told the rows' worth, or sees none, is left alone."""
    options, chosen = RowOptions.of(**rows), None if score is None else as_score(score)
    settled = isinstance(chosen, CustomScore) or getattr(chosen, "effective_sample_size", None)
    if isinstance(chosen, CustomScore) and options.groups:
        raise OptionError("groups", "needs a built-in score: your function sees its own data.")
    return replace(options, lags=0) if settled and options.lags is None else options


def load_data(
    data: Any,
    score: Any,
    *,
    types: Any = None,
    categorical: Any = None,
    interventions: Any = None,
    weights: Any = None,
    missing: Any = "impute",
    transform: bool | None = None,
    textbook: bool = False,
    **rows: Any,
) -> tuple[Dataset, Score]:
    """Read `data` with the typing that `score` needs, print the notes, and settle the score.

    With `transform=None`, skewed columns are transformed only under the `textbook` default.
    `rows` are the options of `RowOptions.of`.
    """
    prepared, relations = isinstance(data, Dataset), row_options(score, **rows)
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() == ".jkl":
        data = read_jkl(data)
    if isinstance(data, ScoreTable):
        given = {
            "types": types,
            "categorical": categorical,
            "interventions": interventions,
            "weights": weights,
        } | relations.given
        for name in (name for name, value in given.items() if value is not None):
            raise OptionError(name, "needs the rows of the data, not a table of scores.")
    read = (
        prepare
        if score is None and textbook
        else as_score(Adaptive if score is None else score).prepare
    )
    dataset = read(
        data,
        types=types,
        categorical=categorical,
        interventions=interventions,
        weights=weights,
        missing=missing,
        transform=score is None and textbook if transform is None else transform,
        rows=relations,
    )
    if not prepared:
        say(*dataset.notes)
    return dataset, choose_score(score, dataset, textbook)


def score_from_description(description: dict[str, Any]) -> Score:
    """Rebuild a score from what its `describe` returned."""
    options = dict(description)
    name = options.pop("name")
    if name == CustomScore.name:
        raise ValueError(
            f"The run used your own score function, {options['function']}, which a result cannot "
            f"store. Pass it as {option('score')} again."
        )
    return ListedScore() if name == ListedScore.name else SCORES[name](**options)
