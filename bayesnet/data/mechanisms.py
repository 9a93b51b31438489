"""How simulated variables other than Gaussian and discrete ones arise from their parents."""

from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np

from bayesnet._utils.arrays import Floats

# From the summed effects of the parents: what the children respond to, and what is recorded.
Response = Callable[[Floats, np.random.Generator], tuple[Floats, np.ndarray]]

_BENDS: tuple[Any, ...] = (
    np.abs,
    np.arctan,
    lambda x: np.cos(1.5 * x),
    lambda x: np.exp(np.minimum(x, 2.5)),
    lambda x: 1.0 * (x > 0.3),
)


def _measurement(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    values = signal + rng.standard_normal(len(signal))
    return values, values


def _skewed(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    shape = rng.uniform(0.7, 3)
    values = signal + rng.standard_gamma(shape, len(signal)) / np.sqrt(shape)
    return values, values


def _positive(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    logs = signal + 1.7 * rng.uniform(-1, 1, len(signal))
    return logs, np.exp(_standardized(logs))


def _censored(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    values = _measurement(signal, rng)[0]
    return values, np.maximum(values, np.quantile(values, rng.uniform(0, 0.4)))


def _rating(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    values = _standardized(_measurement(signal, rng)[0])
    return values, np.clip(np.rint(rng.uniform(3, 5) + 1.5 * values), 1, 7).astype(np.int64)


def _flag(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    flags = 1.5 * signal + rng.logistic(size=len(signal)) > rng.uniform(-1, 2.5)
    return flags.astype(np.float64), flags.astype(np.int64)


def _count(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    rates = np.exp(np.clip(0.8 * signal, -3, 3) + rng.uniform(0, 2))
    counts = rng.poisson(rates) * (rng.random(len(signal)) > rng.uniform(0, 0.3))
    return np.sqrt(counts), counts


def _name(signal: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    pulls = rng.permutation(np.linspace(-1.2, 1.2, rng.integers(3, 6)))
    levels = (np.outer(signal, pulls) + rng.gumbel(size=(len(signal), len(pulls)))).argmax(axis=1)
    return pulls[levels], np.array(list("abcde"))[levels]


RESPONSES: dict[str, tuple[Response, ...]] = {
    "curved": (_measurement,),
    "interacting": (_measurement,),
    "skewed": (_skewed,),
    "positive": (_positive,),
    "censored": (_censored,),
    "ordinal": (_rating,),
    "binary": (_flag,),
    "count": (_count,),
    "mixed": (_measurement, _skewed, _positive, _rating, _flag, _count, _name),
}


def respond(graph: nx.DiGraph, rows: int, kind: str, rng: np.random.Generator) -> dict[Any, Any]:
    """A column for each node. Parents act through their standardized values."""
    felt: dict[Any, Floats] = {}
    columns = {}
    for node in nx.topological_sort(graph):
        causes, signal = [felt[parent] for parent in graph.pred[node]], np.zeros(rows)
        for cause, edge in zip(causes, graph.pred[node].values(), strict=True):
            if kind == "curved":
                cause = _standardized(_BENDS[rng.integers(len(_BENDS))](cause))
            signal += edge.get("weight", rng.uniform(0.4, 1.0) * (-1) ** rng.integers(2)) * cause
        if kind == "interacting" and len(causes) > 1:
            signal += causes[0] * np.tanh(causes[-1])
        response = RESPONSES[kind][rng.integers(len(RESPONSES[kind]))]
        values, columns[node] = response(signal, rng)
        felt[node] = _standardized(values)
    return columns


def _standardized(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1.0)
