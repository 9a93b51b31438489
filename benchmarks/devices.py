"""Default runs with each of the sampler's tuning devices switched off in turn, or with none.

python -m benchmarks.devices SHARED FOLDER [--off NAME ...] [--groups GROUP ...] [--seeds N]
"""

import argparse
import contextlib
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet.samplers.order import method
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.tuning.evidence import Evidence
from bayesnet.samplers.run import driver
from benchmarks.cases import (
    HELD_OUT,
    TUNING,
    Case,
    compile_first,
    fresh_cases,
    shared_cases,
)
from benchmarks.default_model import quietly
from examples.networks import sample_network

WRONG = 0.1
_SWITCHES: dict[str, Any] = {
    "none": contextlib.nullcontext(),
    "whole-graph": patch.object(method, "whole_graph_plan", lambda plan: None),
    "patience": patch.object(driver, "prolonged", lambda rounds, *_: rounds),
    "slow-extras": patch.object(
        Evidence, "slowness", lambda self: np.zeros((self._target.size,) * 2, np.float32)
    ),
    "beam": patch.object(Evidence, "_search_families", lambda *_: None),
    "blankets": patch.object(method, "unexplained_blankets", lambda *_: []),
    "pairs": patch.object(Evidence, "affords_pairs", lambda *_: False),
    "products": patch.object(Evidence, "product_budget", lambda _: 0),
    "paces": patch.object(method, "pace_of", lambda *_: DIALS.plan.paces[-2]),
}


def parity(variables: int, parents: int) -> Case:
    """Coin flips, the last of which is nearly the parity of the first few."""
    rng = np.random.default_rng(variables)
    flips = rng.integers(2, size=(1000, variables))
    flips[:, -1] = (flips[:, :parents].sum(axis=1) + (rng.random(1000) < 0.05)) % 2
    return _planted("parity", flips, parents, "bdeu")


def contrast(variables: int, parents: int) -> Case:
    """The last column follows one parent, and faintly a sum of others that nearly cancel."""
    rng = np.random.default_rng(variables)
    noise = rng.normal(size=(1000, variables))
    noise[:, 0] = 0.02 * noise[:, 0] - noise[:, 1 : parents - 1].sum(axis=1)
    noise[:, -1] += 20 * noise[:, : parents - 1].sum(axis=1) + 30 * noise[:, parents - 1]
    return _planted("contrast", noise, parents, "bic")


def _planted(name: str, values: np.ndarray, parents: int, score: str) -> Case:
    """The other columns are independent, so sums over the members alone give their edges."""
    data, variables = pd.DataFrame(values).add_prefix("X"), values.shape[1]
    options = {"score": score, "prior": bn.EdgePenalty(4), "max_parents": 5}
    reference, members = np.full((variables,) * 2, np.nan), [*range(parents), -1]
    exact = quietly(bn.exact_edge_probabilities, data.iloc[:, members], **options)
    reference[np.ix_(members, members)] = exact.values
    return Case(f"{name}{parents}_of_{variables}", data, options, reference)


def large() -> list[Case]:
    """These have no reference, so only their times count."""
    tables = {
        "gauss150": (bn.simulate(150, 300, mean_degree=4, seed=23)[0], "bge"),
        "hepar2_3000": (sample_network("hepar2", 3000, 23)[0], "bdeu"),
        "andes_600": (sample_network("andes", 600, 23)[0], "bdeu"),
    }
    return [
        Case(name, data, {"score": score, "precision": 0.05}, np.array(np.nan))
        for name, (data, score) in tables.items()
    ]


def main() -> None:
    """Print, for each switch, the CPU seconds of each case and the runs that went wrong."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("fresh", type=Path, help="a folder for the fresh cases' references")
    groups = {
        "held-out": lambda: fresh_cases(HELD_OUT, args.fresh),
        "tuning": lambda: fresh_cases(TUNING, args.fresh),
        "shared": lambda: shared_cases(args.shared),
        "planted": lambda: [parity(100, 2), parity(30, 4), contrast(100, 3), contrast(60, 4)],
        "large": large,
    }
    parser.add_argument("--off", nargs="+", choices=_SWITCHES, default=list(_SWITCHES))
    parser.add_argument("--groups", nargs="+", choices=groups, default=["held-out", "planted"])
    parser.add_argument("--only", nargs="+", help="the names of the cases to run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cap", type=float, default=20, help="the time limit of a run")
    parser.add_argument("--precision", type=float, help="not with the large cases")
    args = parser.parse_args()
    compile_first()
    cases = [case for group in args.groups for case in groups[group]()]
    cases = [case for case in cases if case.name in (args.only or [case.name])]
    options = {"cores": 1, "time_limit": args.cap}
    options |= {"precision": args.precision} if args.precision else {}
    for name in args.off:
        rows = []
        with _SWITCHES[name]:
            for case in cases:
                for seed in range(100, 100 + args.seeds):
                    result, error, seconds = case.run(seed=seed, **options)
                    converged = bn.settings_of(result)["converged"]
                    rows.append((case.name, seconds, converged, error * converged))
        runs = pd.DataFrame(rows, columns=["case", "seconds", "converged", "error"])
        times = runs.groupby("case", sort=False).seconds.agg(geometric_mean)
        print(
            f"{name}: {geometric_mean(times):.2f} s; {runs.converged.sum()} of {len(runs)} "
            f"converged, the worst off by {runs.error.max():.3f}; wrong: "
            f"{runs.case[runs.error > WRONG].value_counts().to_dict()}",
            times.round(2).to_dict(),
            sep="\n  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
