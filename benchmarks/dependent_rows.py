"""Dependent rows with no option given, groups, and real tables of each kind."""

import argparse
import contextlib
import io
import runpy
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bayesnet as bn
from bayesnet.scores.registry import load_data
from benchmarks.series import pcmci_plus
from tests.support.series import autoregressive, stacked

SIZE, SURE = 8, 0.9
Case = tuple[pd.DataFrame, dict[str, Any]]


def _weighted(rows: int, seed: int, whole: bool) -> Case:
    weights = 1000 * np.random.default_rng(seed + 1000).lognormal(size=rows)
    return autoregressive(rows, SIZE, 0, seed), {"weights": weights.round(0 if whole else 2)}


def _survey(rows: int, seed: int) -> Case:
    weights = np.random.default_rng(seed + 1000).integers(1, 6, rows)
    return (autoregressive(rows, SIZE, 0, seed) > 0).astype(int), {"weights": weights}


def _beside_years(rows: int, seed: int) -> Case:
    table = stacked(4, rows // 4, SIZE - 1, seed).iloc[:, :-1]
    return table.assign(year=1990 + np.arange(rows) * 30 // rows), {}


UNRELATED: dict[str, Callable[[int, int], Case]] = {
    "random walks": lambda rows, seed: (autoregressive(rows, SIZE, 1, seed), {}),
    "AR(0.9)": lambda rows, seed: (autoregressive(rows, SIZE, 0.9, seed), {}),
    "AR(0.5)": lambda rows, seed: (autoregressive(rows, SIZE, 0.5, seed), {}),
    "5 stacked groups": lambda rows, seed: (stacked(5, rows // 5, SIZE, seed).iloc[:, :-1], {}),
    "groups of 10": lambda rows, seed: (stacked(rows // 10, 10, SIZE, seed).iloc[:, :-1], {}),
    "4 stacked groups beside the year": _beside_years,
    "rows copied 10 times": lambda rows, seed: (
        pd.concat([autoregressive(rows // 10, SIZE, 0, seed)] * 10).sample(frac=1, random_state=0),
        {},
    ),
    "fractional weights": lambda rows, seed: _weighted(rows, seed, False),
    "whole weights": lambda rows, seed: _weighted(rows, seed, True),
    "weights of 1 to 5 on categories": _survey,
}


def adjacent(data: pd.DataFrame, score: str | None = None, **options: Any) -> np.ndarray:
    """The probability of each pair, from a short run."""
    run = {"seed": 1, "cores": 1, "progress": False, "precision": 0.04, "draws": 200}
    return bn.adjacency_probabilities(bn.sample(data, score, **run, **options)).values


def unrelated(args: argparse.Namespace) -> Iterator[str]:
    """The sure pairs, where there is no edge."""
    for name, make in UNRELATED.items():
        cases = [make(*case) for case in product(args.rows, range(args.seeds))]
        counts = [
            sum(np.triu(adjacent(data, score, **options) > SURE).sum() for data, options in cases)
            for score in (None, "bge")
        ]
        yield f"{name}: {counts[0]} by default, {counts[1]} under BGe, of {len(cases) * 28} pairs"
    weather = adjacent(args.shared / "data/studies/weather_unrelated.csv")
    yield f"weather_unrelated.csv: the likeliest pair has {weather.max():.2f}"


def panel(args: argparse.Namespace) -> Iterator[str]:
    """How many of the panel's tables are touched at all. The others keep their result exactly."""
    made = runpy.run_path(str(args.shared / "panel.py"))
    for keys in ([], ["v0"], ["v1", "v2"], [f"v{x}" for x in range(12)]):
        cases = list(product(made["KINDS"], [12], [300, 2000], range(args.seeds)))
        tables = (made["make"](*case)[0].sort_values(keys) for case in cases)
        touched = sum(load_data(table, None)[0].source is not None for table in tables)
        yield f"sorted by {len(keys)} columns: {touched} of {len(cases)} tables are discounted"
    tables = (made["make"](*case)[0] for case in cases)
    by_total = (x.iloc[x.sum(axis=1, numeric_only=True).argsort(kind="stable")] for x in tables)
    touched = sum(load_data(table, None)[0].source is not None for table in by_total)
    yield f"sorted by their total: {touched} of {len(cases)} tables are discounted"


def groups(args: argparse.Namespace) -> Iterator[str]:
    """Errors in adjacencies, where the groups' levels are correlated and there is a chain."""
    truth = np.eye(6, k=1, dtype=bool) & (np.arange(6) < 4)
    for (count, length), binary in product([(3, 2000), (500, 4)], [False, True]):
        wrong = np.zeros((2, 2), int)
        for seed in range(args.seeds):
            data = stacked(count, length, 6, seed, shared=0.5)
            labels = data.pop("g")
            for place, (before, name) in enumerate(zip("abc", "bcd", strict=True)):
                cause = 3 * (data[before] > 0) - 1.5 if binary and place != 1 else data[before]
                data[name] += 0.5 * cause
            data = data.assign(**{x: data[x] > 0 for x in "ace" * binary})
            grouped = adjacent(data.assign(g=labels), groups="g")
            for row, found in enumerate((grouped, adjacent(data, lags=0))):
                found = np.triu(found > 0.5)
                wrong[row] += (found & ~truth).sum(), (truth & ~found).sum()
        yield f"{count} of {length}, binary {binary}: false, missed {wrong[0]}; pooled {wrong[1]}"


def _truth(path: Path, names: list[str]) -> np.ndarray:
    edges = np.zeros((len(names),) * 2, bool)
    for source, target in pd.read_csv(path).iloc[:, :2].to_numpy():
        edges[names.index(source), names.index(target)] = True
    return edges


def _against(chances: np.ndarray, true: np.ndarray, pairs: np.ndarray) -> str:
    found, true = chances[pairs], true[pairs]
    return (
        f"Brier sum {np.sum((found - true) ** 2):.1f}; {np.sum(true & (found > 0.5))} of "
        f"{true.sum()} true and {np.sum(~true & (found > 0.5))} false"
    )


def studies(args: argparse.Namespace) -> Iterator[str]:
    """Traffic deaths by state, and Sachs by condition."""
    folder = args.shared / "data/studies"
    table = pd.read_csv(folder / "Fatalities.csv").eval("rate = 10000 * fatal / pop")
    causes = ["beertax", "spirits", "unemp", "income"]
    known = bn.Knowledge([causes, ["rate"]])
    for keys in ([], ["state"], ["state", "year"]):
        data = table[[*keys, *causes, "rate"]]
        result = bn.sample(data, groups=keys, lags=None if keys else 0, knowledge=known, seed=1)
        effect = bn.effect(result, data, "beertax", "rate", values=(0.45, 0.55)) / 0.1
        parents = bn.edge_probabilities(result).sel(target="rate").to_series().round(2).to_dict()
        yield f"Fatalities, groups {keys}: slope of beer tax {float(effect.mean()):.2f}; {parents}"
    cells = pd.read_csv(folder / "sachs.csv")
    proteins = cells.drop(columns="condition")
    true = _truth(folder / "sachs.truth.csv", list(proteins))
    for label, data, options in (
        ("pooled, lags=0", proteins, {"lags": 0}),
        ("pooled", proteins, {}),
        ("groups", cells, {"groups": "condition"}),
    ):
        found = bn.exact_edge_probabilities(data, max_parents=4, cores=1, **options).values
        found = found + found.T
        yield f"Sachs, {label}: {_against(found, true | true.T, np.tri(len(true), k=-1) > 0)}"


def rivers(args: argparse.Namespace) -> Iterator[str]:
    """Which gauges are linked, at any lag, in the logarithms of the hourly flows."""
    folder, lags = args.shared / "data/studies", 2
    flows = pd.read_csv(folder / "rivers_flood.csv").interpolate(limit_direction="both")
    data = np.log(flows.groupby(np.arange(len(flows)) // 4).mean() + 0.01)
    true = _truth(folder / "rivers_flood.truth.csv", list(data))
    kept = np.argsort(-flows.mean().to_numpy())[: args.gauges]
    data, true = data.iloc[:, kept], true[np.ix_(kept, kept)]
    result = bn.sample(data, args.score, lags=lags, seed=1, cores=1, time_limit=args.time_limit)
    ours = bn.adjacency_probabilities(result).values
    yield f"converged: {bn.check(result).converged}"
    for name, find in (("bayesnet", lambda *_: ours), ("VAR", var), ("PCMCI+", pcmci_plus)):
        edges = find(data, lags).reshape(*ours.shape, -1).max(axis=2)
        chances = np.maximum(edges, edges.T).astype(float)
        yield f"{name}: {_against(chances, true | true.T, np.tri(len(true), k=-1) > 0)}"


def var(data: pd.DataFrame, lags: int) -> np.ndarray:
    """[source, target]: whether least squares gives some lag a t test with p below 0.01 / lags."""
    values = (data - data.mean()).to_numpy()
    past = np.hstack([values[lags - lag : -lag] for lag in range(1, lags + 1)])
    slopes, squares, *_ = np.linalg.lstsq(past, values[lags:])
    freedom = len(past) - past.shape[1] - 1
    errors = np.sqrt(np.outer(np.linalg.inv(past.T @ past).diagonal(), squares / freedom))
    clear = np.abs(slopes / errors) > stats.t.isf(0.005 / lags, freedom)
    return clear.reshape(lags, -1, data.shape[1]).any(axis=0)


STUDIES = {study.__name__: study for study in (unrelated, panel, groups, studies, rivers)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--rows", nargs="+", type=int, default=[200, 1000])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--gauges", type=int, default=42, help="for the rivers, largest first")
    parser.add_argument("--score", help="for the rivers")
    parser.add_argument("--time-limit", type=float, default=120, help="for the rivers")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with contextlib.redirect_stderr(io.StringIO()):
        for line in STUDIES[args.study](args):
            print(line, flush=True)


if __name__ == "__main__":
    main()
