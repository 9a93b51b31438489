"""How often `check_model` passes a right model and catches a wrong one; what `sensitivity` gains.

python -m benchmarks.model_check SHARED right|wrong|default|series|robust|real [--seeds N]
"""

import argparse
import contextlib
import io
import runpy
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import bayesnet as bn

SIZES, SURE = (300, 2000), 0.9
RUNNING: dict[str, Any] = {"cores": 1, "progress": False}

# A label, the data, the true edges, and the options of `sample`.
Case = tuple[str, pd.DataFrame, np.ndarray, dict[str, Any]]


def panel_cases(shared: Path, study: str, seeds: range, variables: int) -> Iterator[Case]:
    """The panel under the score that made it, under a linear one, or under the default."""
    panel = runpy.run_path(str(shared / "panel.py"))
    kinds = {"right": ["linear", "tables"], "wrong": panel["KINDS"][:-1]}.get(study, panel["KINDS"])
    for kind, rows, seed in ((x, n, seed) for x in kinds for n in SIZES for seed in seeds):
        data, dag = panel["make"](kind, variables, rows, seed)
        score = None
        if study in ("right", "wrong"):
            numbers = data.select_dtypes("number").shape[1]
            score = {0: "bdeu", variables: "bge"}.get(numbers, "mixed-bic")
        yield f"{kind}, {rows} rows", data, dag, {"score": score, "seed": seed}


def series_cases(seeds: range, variables: int) -> Iterator[Case]:
    """Unrelated series, whose rows are declared independent."""
    for memory, rows, seed in ((x, n, k) for x in (0.5, 0.9, 1) for n in SIZES for k in seeds):
        noise = np.random.default_rng(seed).normal(size=(rows, variables))
        data = pd.DataFrame(lfilter([1], [1, -memory], noise, axis=0)).add_prefix("v")
        none = np.zeros((variables, variables), bool)
        yield f"AR({memory}), {rows} rows", data, none, {"lags": 0, "seed": seed}


def real_cases(shared: Path) -> Iterator[Case]:
    """The real tables whose graphs are known."""
    folder = shared / "data" / "studies"
    for name, rows in (("sachs", 853), ("sachs", 7466), ("light_tunnel", 1000)):
        data = pd.read_csv(folder / f"{name}.csv").drop(columns="condition", errors="ignore")[:rows]
        dag = pd.DataFrame(False, data.columns, data.columns)
        for source, target in pd.read_csv(folder / f"{name}.truth.csv").values[:, :2]:
            dag.loc[source, target] = True
        yield f"{name}, {rows} rows", data, dag.values, {"seed": 1}


def checked(case: Case) -> dict[str, Any]:
    """Whether a run passes, whether it has a sure false edge, and the CPU time of both steps."""
    _, data, dag, options = case
    start = time.process_time()
    idata = bn.sample(data, **options, **RUNNING)
    middle = time.process_time()
    passed = bn.check_model(idata, data).adequate
    times = {"sampling": middle - start, "checking": time.process_time() - middle}
    misled = (bn.adjacency_probabilities(idata).values[~(dag | dag.T)] > SURE).any()
    return {"runs": 1, "passed": passed, "misled": misled, "caught": misled and not passed} | times


def varied(case: Case) -> dict[str, Any]:
    """How many sure adjacencies are robust or not, and how many of each are false."""
    _, data, dag, options = case
    table = bn.sensitivity(bn.sample(data, **options, **RUNNING), data, **RUNNING)
    sure = table[table["adjacency"] > SURE]
    false = ~(dag | dag.T)[*(data.columns.get_indexer(sure[end]) for end in ("source", "target"))]
    robust = sure["robust"].to_numpy()
    return {
        "robust": robust.sum(),
        "robust and false": (robust & false).sum(),
        "only sure": (~robust).sum(),
        "only sure and false": (~robust & false).sum(),
    }


def main() -> None:
    """Print the totals for each kind of data."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("study", choices=["right", "wrong", "default", "series", "robust", "real"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--variables", type=int, default=10)
    parser.add_argument("--only", default="", help="the data whose label holds this text")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    cases = {
        "series": series_cases(seeds, args.variables),
        "real": real_cases(args.shared),
    }.get(args.study, panel_cases(args.shared, args.study, seeds, args.variables))
    measure = varied if args.study in ("robust", "real") else checked
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        rows = [{"data": case[0]} | measure(case) for case in cases if args.only in case[0]]
    totals = pd.DataFrame(rows).groupby("data", sort=False).sum()
    print(pd.concat([totals, totals.sum().to_frame("all").T]).to_string(float_format="%.4g"))


if __name__ == "__main__":
    main()
