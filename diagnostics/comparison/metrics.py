"""How close graphs and probabilities come to a true graph. Each pair of variables counts once."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats
from bayesnet.graphs.marks import ARROW, NONE, TAIL, Marks

_BINS = 10


def graph_metrics(marks: Marks, truth: Marks) -> dict[str, float]:
    """Precision and recall, and the number of pairs whose edges differ in any way.

    A mark on a false adjacency is false, and a mark on a missed one is missed.
    """
    metrics = {}
    claims = {
        "adjacency": (marks != NONE, truth != NONE),
        "arrowhead": (marks == ARROW, truth == ARROW),
        "tail": (marks == TAIL, truth == TAIL),
    }
    for name, (claimed, true) in claims.items():
        right = np.count_nonzero(claimed & true)
        metrics[f"{name}_precision"] = _share(right, np.count_nonzero(claimed))
        metrics[f"{name}_recall"] = _share(right, np.count_nonzero(true))
    differing = marks != truth
    return metrics | {"shd": int(np.count_nonzero(differing | differing.T)) // 2}


def probability_metrics(probability: Floats, true: Flags) -> dict[str, float]:
    """The area under the ROC curve, Brier score and calibration error of some forecasts."""
    rank = np.unique(probability, return_inverse=True)[1]
    positives, negatives = np.bincount(rank, true), np.bincount(rank, ~true)
    wins = positives @ (negatives.cumsum() - negatives / 2)
    bins = calibration(probability, true)
    gaps = (bins["probability"] - bins["frequency"]).abs()
    return {
        "auroc": _share(wins, positives.sum() * negatives.sum()),
        "brier": _share(np.square(probability - true).sum(), len(true)),
        "calibration_error": _share(gaps @ bins["pairs"], len(true)),
    }


def calibration(probability: Floats, true: Flags) -> pd.DataFrame:
    """For each tenth that holds forecasts: their number, mean, and the share that is true."""
    tenth = np.minimum(probability * _BINS, _BINS - 1).astype(np.int64)
    pairs = np.bincount(tenth)
    used = np.flatnonzero(pairs)
    columns = {
        "lower": used / _BINS,
        "upper": (used + 1) / _BINS,
        "pairs": pairs[used],
        "probability": np.bincount(tenth, probability)[used] / pairs[used],
        "frequency": np.bincount(tenth, true)[used] / pairs[used],
    }
    return pd.DataFrame(columns)


def _share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else math.nan
