"""Compare default runs with the exact method, on random small tables of every kind.

python -m benchmarks.fuzz [--runs 1000] [--sizes 2 12] [--seed 0] [--minutes M]

A table and its options follow from its seed, so `--seed N --runs 1` repeats one run.
"""

import argparse
import contextlib
import io
import sys
import time
import warnings
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

import bayesnet as bn
from bayesnet._utils.arrays import Floats
from bayesnet.samplers.exact.cost import is_affordable
from bayesnet.samplers.problem import build_problem

WRONG = 0.1


def linear(parents: Floats, rng: Generator) -> Floats:
    """A weighted sum. One in ten is nearly exact."""
    slopes = rng.uniform(0.2, 1.2, parents.shape[1]) * rng.choice([-1, 1], parents.shape[1])
    spread = 0.03 if rng.random() < 0.1 else 1.0
    return _unit(parents) @ slopes + spread * rng.normal(size=len(parents))


def curved(parents: Floats, rng: Generator) -> Floats:
    """A sum of squares and waves, with heavy tails."""
    terms = np.where(rng.random(parents.shape[1]) < 0.5, _unit(parents) ** 2, np.sin(2 * parents))
    return terms.clip(max=9).sum(axis=1) + 0.5 * rng.standard_t(4, len(parents))


def product(parents: Floats, rng: Generator) -> Floats:
    """The product of all parents."""
    return _unit(parents).prod(axis=1).clip(-5, 5) + 0.5 * rng.normal(size=len(parents))


def counted(parents: Floats, rng: Generator) -> Floats:
    """A count, often zero."""
    return rng.poisson(np.exp(0.7 * _unit(linear(parents, rng)).clip(-3, 3))).astype(float)


def rating(parents: Floats, rng: Generator) -> Floats:
    """A weighted sum in two to five grades."""
    cuts = np.sort(rng.uniform(-1.3, 1.3, rng.integers(1, 5)))
    return np.digitize(_unit(linear(parents, rng)), cuts).astype(float)


def table(parents: Floats, rng: Generator) -> Floats:
    """Two or three levels, with chances of their own for each combination of the parents."""
    cell = np.unique(_codes(parents), axis=0, return_inverse=True)[1].ravel()
    weight = rng.choice([0.2, 1.0]) if parents.size else 5.0
    chances = rng.dirichlet(np.full(rng.integers(2, 4), weight), cell.max() + 1)[cell]
    return (rng.random((len(cell), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1).astype(float)


def parity(parents: Floats, rng: Generator) -> Floats:
    """The sum of the parents modulo 2 or 3, with up to a quarter of the rows shifted."""
    codes, rows = _codes(parents), len(parents)
    levels = 3 if codes.size and codes.max(axis=0).min() == 2 else 2
    shift = rng.random(rows) < (rng.choice([0, 0.02, 0.1, 0.25]) if codes.size else 0.5)
    return (codes.sum(axis=1) + shift) % levels


def gate(parents: Floats, rng: Generator) -> Floats:
    """Mostly yes where all parents are high, or where the first is and the others are odd."""
    high = _codes(parents) > 0
    odd = high[:, :1].all(axis=1) & (high[:, 1:].sum(axis=1) % 2 == 1)
    on = odd if high.shape[1] > 2 and rng.random() < 0.5 else high.all(axis=1)
    return (rng.random(len(on)) < expit(3.0 * (2 * on - 1) * bool(high.size))).astype(float)


def _unit(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)


def _codes(parents: Floats) -> Floats:
    """Columns of up to three codes as they are, and the others split at their median."""
    small = np.isin(parents, (0, 1, 2)).all(axis=0)
    return np.where(small, parents, parents > np.median(parents, axis=0))


Relation = Callable[[Floats, Generator], Floats]
NUMBERS, CATEGORIES = ("bge", "bic", "poisson", "zhang-shen"), ("bdeu", "bdeu", "discrete-bic")
# The relations of each kind of table, and the scores that it is tried with beside the default.
KINDS: dict[str, tuple[tuple[Relation, ...], tuple[str, ...]]] = {
    "linear": ((linear,), NUMBERS),
    "curves and products": ((linear, curved, product), NUMBERS),
    "tables": ((table,), CATEGORIES),
    "one parity": ((table,), CATEGORIES),
    "parities": ((parity,), CATEGORIES),
    "gates": ((gate, parity, table), CATEGORIES),
    "survey": ((linear, counted, rating), ("mixed-bic",)),
    "everything": ((linear, curved, product, counted, rating, table, parity, gate), ("mixed-bic",)),
}


def make_table(kind: str, size: int, rng: Generator) -> pd.DataFrame:
    """Columns in random order, each a random relation of some earlier ones."""
    values = np.empty((rng.choice([30, 100, 300, 1000, 3000], p=[0.1, 0.2, 0.3, 0.3, 0.1]), size))
    relations, degree = KINDS[kind][0], rng.uniform(0.5, 2.5)
    planted = rng.integers(min(3, size - 1), min(7, size)) if kind == "one parity" else -1
    for node in range(size):
        parents = rng.permutation(node)[: min(rng.poisson(degree), 5)]
        relation = relations[rng.integers(len(relations))]
        if node <= planted:
            parents, relation = np.arange(node if node == planted else 0), parity
        values[:, node] = relation(values[:, parents], rng)
    return pd.DataFrame(values[:, rng.permutation(size)]).add_prefix("x")


def make_options(kind: str, data: pd.DataFrame, rng: Generator) -> dict[str, Any]:
    """The default score half of the time, and now and then an option that changes the posterior."""
    first, *others = data
    rare = {
        "prior": "uniform",
        "max_parents": int(rng.integers(1, 5)),
        "order_prior": True,
        "weights": rng.integers(1, 4, len(data)),
        "knowledge": bn.Knowledge(tiers=[[first], others]),
    }
    score = None if rng.random() < 0.5 else str(rng.choice(KINDS[kind][1]))
    return {"score": score} | {name: x for name, x in rare.items() if rng.random() < 0.06}


def trial(seed: int, sizes: list[int], time_limit: float) -> dict[str, Any]:
    """Sample one table. A table that the library refuses has no error."""
    rng = np.random.default_rng(seed)
    kind, size = list(KINDS)[seed % len(KINDS)], int(rng.integers(sizes[0], sizes[1] + 1))
    data = make_table(kind, size, rng)
    options = make_options(kind, data, rng)
    if rng.random() < 0.04:
        data, options["imputations"] = data.mask(rng.random(data.shape) < 0.03), 3
    row = {"seed": seed, "kind": kind, "size": size, "score": options["score"] or "default"}
    try:
        exact = bn.exact_edge_probabilities(data, seed=seed, cores=1, **options)
    except ValueError as error:
        return row | {"refusal": str(error)}
    run = {"seed": seed, "cores": 1, "time_limit": time_limit, "progress": False}
    result = bn.sample(data, method="order", **run, **options)
    order_prior = options.pop("order_prior", False)
    settings, problem = bn.settings_of(result), build_problem(data, seed=seed, **options)
    return row | {
        "checked": is_affordable(problem.targets, order_prior),
        "converged": settings["converged"],
        "reason": settings["stop_reason"],
        "replaced": settings["stop_reason"] == "exact",
        "error": float(abs(bn.edge_probabilities(result) - exact).max()),
    }


def main() -> int:
    """Go on until `--runs` have converged. Print each unusual run, and then the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs=2, default=[2, 12], help="least and most")
    parser.add_argument("--seed", type=int, default=0, help="that of the first table")
    parser.add_argument("--time-limit", type=float, default=60)
    parser.add_argument("--minutes", type=float, default=np.inf, help="stop after so long")
    args, rows, began = parser.parse_args(), [], time.monotonic()
    for seed in count(args.seed):
        with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
            rows.append(row := trial(seed, args.sizes, args.time_limit))
        if row.get("error", 0) >= WRONG or not row.get("converged") or row["replaced"]:
            print(row, flush=True)
        late = time.monotonic() - began > 60 * args.minutes
        if late or sum(x.get("converged", 0) for x in rows) == args.runs:
            break
    runs = pd.DataFrame([row for row in rows if "error" in row])
    runs["wrong"] = runs["converged"] & (runs["error"] >= WRONG)
    totals = {name: (name, "sum") for name in ("converged", "replaced", "wrong")}
    for key in ("kind", "score", "checked"):
        summary = runs.groupby(key).agg(runs=("seed", "size"), **totals, worst=("error", "max"))
        print(summary.to_string(float_format="{:.3f}".format), end="\n\n")
    print(f"{len(rows) - len(runs)} tables were refused. {time.process_time():.0f} CPU seconds.")
    return int(runs["wrong"].any())


if __name__ == "__main__":
    sys.exit(main())
