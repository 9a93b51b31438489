"""What is averaged of an effect's target, and how the averages are compared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.option_names import OptionError, option
from bayesnet.data.dataset import Dataset
from bayesnet.queries.forward import Step
from bayesnet.queries.model import Model
from bayesnet.queries.values import level_numbers, level_values, read_column, to_data

# What each measure is where there is no effect.
NULLS = {"difference": 0.0, "ratio": 1.0, "odds_ratio": 1.0, "mean": np.nan}


@dataclass(frozen=True)
class Outcome:
    """The target's value or, for a category, the numbers `worth[outcome, level]`.

    `levels` labels the outcomes, if there are several.
    """

    dataset: Dataset
    node: int
    text: str
    worth: Floats | None = None
    levels: list[Any] | None = None

    def expected(self, step: Step, own_noise: Flags | None = None) -> Floats:
        """`[outcome, draw, row]`: the mean given the parents; with a row's own noise, the value."""
        child, noise = step.child, step.noise
        if self.worth is not None:
            codes = np.flatnonzero(self.worth.any(axis=0))
            logs = np.array([child.log_density(np.full(noise.shape, float(x))) for x in codes])
            means = np.tensordot(self.worth[:, codes], np.exp(logs), 1)
        elif self.dataset.names[self.node] in self.dataset.transforms:
            means = self.of(child.quantile(noise))
        else:
            means = child.mean_estimate(noise)[None]
        if own_noise is None or not own_noise[step.draws].any():
            return means
        return np.where(own_noise[step.draws, None], self.of(child.quantile(noise)), means)

    def of(self, values: Floats) -> Floats:
        """`[outcome, draw, row]` from the target's values."""
        if self.worth is None:
            return to_data(self.dataset, self.node, values)[None]
        return self.worth[:, values.astype(np.int64)]


def outcome_of(model: Model, node: int, measure: str, level: Any) -> Outcome:
    """Numbers and numbered ratings have a mean. Other categories have probabilities."""
    if not isinstance(measure, str) or measure not in NULLS:
        raise OptionError("measure", f"must be one of {', '.join(NULLS)}, not {measure!r}.")
    dataset, variable = model.dataset, model.dataset.variables[node]
    name, labels = variable.name, variable.levels
    if labels is None:
        _check_numbers(model, node, measure, level)
        return Outcome(dataset, node, f"the mean of {name}")
    numbers, each = level_numbers(labels), np.eye(len(labels))
    if level is not None:
        several = isinstance(level, list | tuple | set)
        codes = read_column(dataset, node, pd.Series(list(level) if several else [level]))
        if not len(codes) or np.isnan(codes).any():
            raise OptionError("level", f"must be a level of {name!r}, or a list of some.")
        chosen = np.unique(codes).astype(np.int64)
    elif len(labels) == 2 and (numbers is None or "ratio" in measure or labels == ("0", "1")):
        chosen = np.ones(1, np.int64)
    elif numbers is not None and measure != "odds_ratio" and _is_scale(variable.kind, labels):
        return Outcome(dataset, node, f"the mean of {name}", numbers[None])
    else:
        text = f"the probability of each level of {name}"
        return Outcome(dataset, node, text, each, level_values(model, node))
    text = f"the probability that {name} is {' or '.join(labels[code] for code in chosen)}"
    return Outcome(dataset, node, text, each[chosen].sum(axis=0, keepdims=True))


def _is_scale(kind: str, labels: tuple[str, ...]) -> bool:
    return kind == "ordinal" or len(labels) == 2


def _check_numbers(model: Model, node: int, measure: str, level: Any) -> None:
    name, dataset = model.names[node], model.dataset
    if level is not None or measure == "odds_ratio":
        asked = option("level") if level is not None else option("measure", measure)
        raise ValueError(f"{asked} needs a category as the target, but {name!r} holds numbers.")
    if measure != "difference":
        model.require_rows(option("measure", measure))
    if measure == "ratio" and (to_data(dataset, node, dataset.table[:, node]) < -1e-9).any():
        raise ValueError(
            f"A ratio of means needs a target that is never negative, unlike {name!r}."
        )


def compared(means: Floats, measure: str) -> Floats:
    """`means[..., arm]`, each arm against the first."""
    if measure == "mean":
        return means
    if measure == "difference":
        return means - means[..., :1]
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = means if measure == "ratio" else means / (1 - means)
        return np.where(sizes == sizes[..., :1], 1.0, sizes / sizes[..., :1])
