"""From a user's arguments to the posteriors that samplers and exact methods work on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayesnet._utils.parallel import Mapper
from bayesnet._utils.validation import check_count
from bayesnet.data.dataset import Dataset
from bayesnet.graphs.knowledge import Knowledge, as_knowledge
from bayesnet.graphs.lagged_knowledge import about, at_each_lag
from bayesnet.samplers.options import FIRST_IMPUTATIONS, LEADING_IMPUTATIONS
from bayesnet.scores.ancestral.suitability import score_for_mags
from bayesnet.scores.base import FittedScore, Score
from bayesnet.scores.registry import load_data
from bayesnet.scores.target import Masks, Target, build_targets
from bayesnet.search.boss.run import is_dear_to_search
from bayesnet.search.imputation.imputer import Imputer, Stop, impute, never


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked data with their posterior: one target, or one for each imputation."""

    dataset: Dataset
    score: Score
    knowledge: Knowledge
    targets: tuple[Target, ...]
    seed: int | None = 0
    cut_short: bool = False  # whether time ran out while imputing

    def further_target(self, number: int, stop: Stop) -> Target:
        """The posterior of one more imputation."""
        first, fitted = self.targets[0], self.score.fit(self._imputer.copy(number, stop))
        masks = _masks(self.knowledge, self.dataset)
        return build_targets([fitted], masks, first.prior, first.max_parents)[0]

    @cached_property
    def _imputer(self) -> Imputer:
        return Imputer(self.dataset, self.score, self.seed)

    def describe(self) -> dict[str, Any]:
        """The part of a result's settings that says what was sampled."""
        return {
            **self.targets[0].describe(),
            "lags": self.dataset.lags,
            "data": self.dataset.describe(),
            "data_digest": self.dataset.digest(),
            "intervention_targets": self.dataset.intervention_targets(),
            "knowledge": self.knowledge.describe(),
            "notes": list(self.dataset.notes),
        }


def build_problem(
    data: Any,
    *,
    score: Any = None,
    prior: Any = None,
    max_parents: int | None = None,
    knowledge: Any = None,
    imputations: int | None = None,
    seed: int | None = 0,
    stop: Stop = never,
    mapper: Mapper = map,
    adding: bool = False,
    mags: bool = False,
    **reading: Any,
) -> Problem:
    """Read and check everything. The arguments are those of `sample`; `stop` cuts imputing.

    A run that is `adding` imputations begins with only two, if its families need slow fits.
    """
    count = FIRST_IMPUTATIONS if imputations is None else check_count("imputations", imputations, 1)
    knowledge = as_knowledge(knowledge)
    dataset, score = load_data(data, score, **reading)
    score = score_for_mags(score, dataset) if mags else score
    knowledge = about(knowledge, dataset.own_names)
    masks = _masks(knowledge, dataset)
    fits: list[FittedScore] = []
    for upto in (LEADING_IMPUTATIONS, count) if adding else (count,):
        for copy in impute(dataset, score, upto, seed, stop, mapper, len(fits)):
            fits.append(fits[0] if fits and stop() else score.fit(copy))
        targets = build_targets(fits, masks, prior, max_parents)
        slow = score.rough() != score and is_dear_to_search(targets[0])
        if slow or not dataset.incomplete:
            break
    cut_short = dataset.incomplete and stop()
    return Problem(dataset, score, knowledge, targets, seed, cut_short)


def _masks(knowledge: Knowledge, dataset: Dataset) -> Masks:
    return at_each_lag(knowledge, dataset.own_names, dataset.lags).masks(dataset.names)
