"""Data sets with reference posteriors: the shared ones, and fresh ones made on first use."""

import contextlib
import io
import json
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet._utils.arrays import Floats
from bayesnet.posterior.draws import verdict_shown
from bayesnet.posterior.schema import log_score_of
from examples.networks import sample_network


class Recipe(NamedTuple):
    """How to make a fresh case. The network "gauss18" is simulated, with that many variables."""

    network: str
    rows: int
    max_parents: int
    prior: str
    score: str = "bdeu"
    seed: int = 7

    @property
    def name(self) -> str:
        return f"{self.network}_{self.rows}"


# The sampler was tuned on these and on the shared cases.
TUNING = (
    Recipe("sachs", 500, 4, "uniform"),
    Recipe("child", 250, 3, "uniform"),
    Recipe("insurance", 300, 3, "uniform"),
    Recipe("water", 1000, 3, "uniform"),
    Recipe("alarm", 5000, 3, "uniform"),
    Recipe("hepar2", 1000, 3, "uniform"),
    Recipe("gauss18", 500, 5, "fair", "bic"),
)
# These were chosen before either program was timed on them. Never tune on them.
HELD_OUT = (
    Recipe("asia", 2000, 4, "fair", seed=23),
    Recipe("child", 4000, 3, "fair", seed=23),
    Recipe("mildew", 1500, 3, "uniform", seed=23),
    Recipe("alarm", 400, 3, "uniform", seed=23),
    Recipe("barley", 800, 3, "uniform", seed=23),
    Recipe("hailfinder", 500, 3, "fair", seed=23),
    Recipe("win95pts", 600, 3, "fair", seed=23),
    Recipe("gauss16", 100, 5, "fair", "bge", seed=23),
    Recipe("sachs", 3000, 4, "uniform", seed=23),
    Recipe("insurance", 2000, 3, "fair", seed=23),
    Recipe("water", 400, 3, "fair", seed=23),
)
_OPTIONS = "score", "prior", "max_parents"
_MOST_EXACT = 20
_AGREEMENT = 0.03
_TRAPPED = 3.0  # nats of mean log score below the best chain of either sampler


@dataclass(frozen=True)
class Case:
    """A table, the options that define its posterior, and that posterior's edge probabilities."""

    name: str
    data: pd.DataFrame
    options: dict[str, Any]
    reference: Floats

    def run(self, **options: Any) -> tuple[Any, float, float]:
        """Sample, and return the result, its largest error and the CPU seconds."""
        began = time.process_time()
        result, edges = quiet_sample(self.data, **self.options, **options)
        return result, self.error(edges), time.process_time() - began

    def error(self, edges: Floats) -> float:
        """The largest difference from the reference, where that is known."""
        return float(np.nan_to_num(np.abs(edges - self.reference)).max())


def quiet_sample(data: Any, **options: Any) -> tuple[Any, Floats]:
    """A result and its edge probabilities, without notes or warnings."""
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        result = bn.sample(data, progress=False, **options)
        return result, bn.edge_probabilities(result).values


def compile_first(**options: Any) -> None:
    """Load or compile every kernel, so that no measurement includes that."""
    for kind, score in (("gaussian", "bic"), ("gaussian", None), ("discrete", None)):
        data, _ = bn.simulate(14, 100, kind=kind, seed=0)
        quiet_sample(data, score=score, **{"sweeps": 1500} | options)


def shared_cases(shared: Path) -> list[Case]:
    """The cases that `data/bench/cases.json` lists."""
    bench = shared / "data" / "bench"
    return [
        Case(
            case["name"],
            pd.read_csv(bench / f"{case['name']}.csv"),
            {key: case[key] for key in _OPTIONS},
            pd.read_csv(bench / f"{case['name']}.edges.csv", index_col=0).to_numpy(),
        )
        for case in json.loads((bench / "cases.json").read_text())
    ]


def fresh_cases(recipes: Iterable[Recipe], folder: Path, seconds: float = 40) -> list[Case]:
    """New draws from standard networks. Their references are kept in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    cases = []
    for recipe in recipes:
        name, data = recipe.name, _draw(recipe)
        options = {key: getattr(recipe, key) for key in _OPTIONS}
        file = folder / f"{'_'.join(map(str, recipe))}.npy"
        if not file.exists():
            np.save(file, _references(data, options, seconds))
        references = np.load(file)
        if (gap := np.ptp(references, axis=0).max()) > _AGREEMENT:
            print(f"{name} is left out: its two references are {gap:.2f} apart.")
        else:
            cases.append(Case(name, data, options, references.mean(axis=0)))
    return cases


def _draw(recipe: Recipe) -> pd.DataFrame:
    network, rows, seed = recipe.network, recipe.rows, recipe.seed
    if network.startswith("gauss"):
        return bn.simulate(int(network[5:]), rows, mean_degree=4, seed=seed)[0]
    data = sample_network(network, rows, seed)[0].apply(lambda x: pd.factorize(x)[0])
    return data.loc[:, data.nunique() > 1]


def _references(data: pd.DataFrame, options: dict[str, Any], seconds: float) -> list[Floats]:
    """The exact answer, or long runs of two different samplers."""
    if data.shape[1] <= _MOST_EXACT:
        with contextlib.redirect_stderr(io.StringIO()):
            return [bn.exact_edge_probabilities(data, **options).values]
    long = {"draws": 10_000, "precision": 0.004, "time_limit": seconds, "seed": 1000}
    runs = [quiet_sample(data, method=x, **options, **long)[0] for x in ("order", "structure")]
    levels = [log_score_of(run).mean(axis=1) for run in runs]
    return [_untrapped(*pair, np.max(levels)) for pair in zip(runs, levels, strict=True)]


def _untrapped(run: Any, levels: Floats, best: float) -> Floats:
    """The edges of the chains that reached the best mode, or of all if none did."""
    free = levels > best - _TRAPPED
    with verdict_shown():
        return bn.edge_probabilities(run.isel(chain=free) if free.any() else run).values
