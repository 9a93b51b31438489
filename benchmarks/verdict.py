"""Is a run that is called converged right? Many short runs, against the reference posteriors.

python -m benchmarks.verdict SHARED [--limits 0.2 4] [--methods order] [--only child] [--csv FILE]
"""

import argparse
import sys
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

import bayesnet as bn
from bayesnet.posterior.schema import settings_of
from benchmarks.cases import Case, compile_first, shared_cases

METHODS: dict[str, dict[str, Any]] = {
    "order": {},
    "untempered": {"replicas": 1},
    "structure": {"method": "structure"},
    "single-edge": {"method": "structure", "moves": ("edge",)},
}
WRONG, ACCURATE = 0.1, 0.05


def one_run(case: Case, method: str, limit: float, seed: int) -> dict[str, Any]:
    """The verdict on a run with the default stopping rule, and its true error."""
    result, error, seconds = case.run(**METHODS[method], time_limit=limit, seed=seed, cores=1)
    verdict = bn.check(result)
    return {
        "case": case.name,
        "method": method,
        "limit": limit,
        "seed": seed,
        "converged": verdict.converged,
        "draws_pass": len(verdict.problems) == len(settings_of(result)["doubts"]),
        "error": error,
        "max_rhat": verdict.max_rhat,
        "sweeps": settings_of(result)["total_sweeps"],
        "seconds": seconds,
    }


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Count, for each method and for all, how the verdicts fell among wrong and accurate runs."""
    runs = runs.assign(wrong=runs.error > WRONG, accurate=runs.error <= ACCURATE).assign(
        missed=lambda x: x.wrong & x.converged,
        hidden=lambda x: x.wrong & x.draws_pass,
        false_alarm=lambda x: x.accurate & ~x.converged,
        passed_error=runs.error.where(runs.converged),
    )
    groups = pd.concat([runs, runs.assign(method="all")]).groupby("method", sort=False)
    return groups.agg(
        runs=("error", "size"),
        converged=("converged", "sum"),
        their_worst_error=("passed_error", "max"),
        wrong=("wrong", "sum"),
        wrong_but_converged=("missed", "sum"),
        wrong_but_draws_pass=("hidden", "sum"),
        accurate=("accurate", "sum"),
        false_alarms=("false_alarm", "sum"),
    )


def main() -> int:
    """Run each case with each method and limit, every time with a new seed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--limits", type=float, nargs="+", default=[0.2, 0.3, 0.5, 0.7, 1, 2, 4])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--only", nargs="+", help="the names of the cases to run")
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--csv", type=Path, help="for a row on every run")
    args = parser.parse_args()
    cases = [x for x in shared_cases(args.shared) if x.name in (args.only or [x.name])]
    for method in args.methods:
        compile_first(**METHODS[method])
    rows = []
    for seed, run in enumerate(product(cases, args.methods, args.limits), args.seed):
        rows.append(row := one_run(*run, seed))
        if row["converged"] and row["error"] > WRONG:
            print(f"CONVERGED BUT WRONG: {row}", flush=True)
    runs = pd.DataFrame(rows)
    if args.csv:
        runs.to_csv(args.csv, index=False)
    summary = summarise(runs)
    print(summary.to_string(float_format="{:.3f}".format))
    return int(summary.wrong_but_converged.any())


if __name__ == "__main__":
    sys.exit(main())
