"""Family scores that were computed elsewhere, as a stand-in for data."""

import hashlib
import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import FittedScore, Score
from bayesnet.scores.engine.cache import checks_of, new_cache
from bayesnet.scores.engine.packing import pack
from bayesnet.scores.external import lookup


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreTable(Dataset):
    """The possible families of each variable and their log scores. `read_jkl` makes one.

    Attributes
    ----------
    parents : tuple of arrays
        For each variable, one row of column numbers per family, padded with -1.
    scores : tuple of arrays
        For each variable, the log score of each family.
    """

    parents: tuple[Parents, ...]
    scores: tuple[Floats, ...]

    @property
    def n(self) -> float:
        """Unknown."""
        return math.nan

    @property
    def table(self) -> Floats:
        raise ValueError("This needs the rows of the data, not a table of scores.")

    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self.names).encode())
        for parents, scores in zip(self.parents, self.scores, strict=True):
            digest.update(parents.tobytes() + scores.tobytes())
        return digest.hexdigest()

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"n": None, "types": dict.fromkeys(self.names, "unknown")}

    def __repr__(self) -> str:
        return f"ScoreTable({len(self.names)} variables, {sum(map(len, self.scores))} families)"


@dataclass(frozen=True)
class ListedScore(Score):
    """The scores of a `ScoreTable`, which hold their prior already."""

    name = "jkl"
    default_prior = "uniform"

    def _fit(self, dataset: Dataset) -> FittedScore:
        if not isinstance(dataset, ScoreTable):
            raise ValueError("This run was made from a jkl file, and needs that file as its data.")
        keys = new_cache(len(dataset.names), 1)
        # Samplers start from the empty family. Where it is not listed it gets a score so low that
        # any DAG using it is e^1000 times less likely than the worst DAG of listed families.
        depth = sum(np.ptp(scores) for scores in dataset.scores) + 1000
        all_checks, all_scores = [], []
        for node, (parents, scores) in enumerate(zip(dataset.parents, dataset.scores, strict=True)):
            checks = checks_of(keys, node, np.vstack([parents, np.full_like(parents[0], -1)]))
            checks, first = np.unique(checks, return_index=True)
            all_checks.append(checks)
            all_scores.append(np.append(scores, scores.min() - depth)[first])
        ints, reals = pack(
            {
                lookup.STARTS: np.cumsum([0, *map(len, all_checks)]),
                lookup.CHECKS: np.concatenate(all_checks),
                lookup.SCORES: np.concatenate(all_scores),
            }
        )
        widest = max(parents.shape[1] for parents in dataset.parents)
        return ListedFit(
            self, dataset.names, widest, lookup.listed_score, ints, reals, parents=dataset.parents
        )


@dataclass(eq=False, repr=False, kw_only=True)
class ListedFit(FittedScore):
    """Adds the check that the listed families make up at least one DAG."""

    parents: tuple[Parents, ...]

    prunable = False

    def check_constraints(self, forbidden: Flags, required: Flags, max_parents: int) -> None:
        super().check_constraints(forbidden, required, max_parents)
        waiting = {}
        for node, parents in enumerate(self.parents):
            # Padding picks the False that is appended.
            allowed = ~np.append(forbidden[:, node], False)[parents].any(axis=1)
            needed = np.append(required[:, node], False)[parents].sum(axis=1)
            small = (parents >= 0).sum(axis=1) <= max_parents
            waiting[node] = parents[allowed & small & (needed == required[:, node].sum())]
        placed = np.append(np.zeros(len(self.names), np.bool_), True)
        while ready := [node for node, sets in waiting.items() if placed[sets].all(axis=1).any()]:
            placed[ready] = True
            waiting = {node: sets for node, sets in waiting.items() if not placed[node]}
        if waiting:
            raise ValueError(
                "No DAG can be made of the listed families, within the constraints: "
                f"none is left for {quoted(self.names[node] for node in waiting)}."
            )

    def _new_memo(self) -> Ints:
        return new_cache(len(self.names), 1)
