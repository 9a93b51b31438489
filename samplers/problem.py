"""From a user's arguments to the posteriors that samplers and exact methods work on."""

from dataclasses import dataclass
from typing import Any

from bayesnet._utils.validation import check_count
from bayesnet.data.dataset import Dataset
from bayesnet.graphs.knowledge import Knowledge, as_knowledge
from bayesnet.scores.base import Score
from bayesnet.scores.registry import load_data
from bayesnet.scores.target import Target, build_targets
from bayesnet.search.imputation.imputer import Stop, impute, never


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked data with their posterior: one target, or one for each imputation."""

    dataset: Dataset
    score: Score
    knowledge: Knowledge
    targets: tuple[Target, ...]

    def describe(self) -> dict[str, Any]:
        """The part of a result's settings that says what was sampled."""
        return {
            **self.targets[0].describe(),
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
    imputations: int = 10,
    seed: int | None = 0,
    stop: Stop = never,
    **reading: Any,
) -> Problem:
    """Read and check everything. The arguments are those of `sample`; `stop` cuts imputing."""
    check_count("imputations", imputations, 1)
    knowledge = as_knowledge(knowledge)
    dataset, score = load_data(data, score, **reading)
    knowledge = knowledge.for_columns(dataset.names)
    masks = knowledge.masks(dataset.names)
    copies = impute(dataset, score, imputations, seed, stop)
    targets = build_targets(map(score.fit, copies), masks, prior, max_parents)
    return Problem(dataset, score, knowledge, targets)
