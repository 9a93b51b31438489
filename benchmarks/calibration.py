"""Simulation-based calibration: are edges of probability q true in a fraction q of cases?

python -m benchmarks.calibration [--data-sets 200] [--scores bge bdeu] [--order-prior]

Graphs come from the fair prior, and parameters from the score's own. No draw uses the samplers.
"""

import argparse
import sys
from collections.abc import Callable
from functools import cache
from math import comb

import numpy as np
import pandas as pd
from scipy import stats

import bayesnet as bn
from bayesnet._utils.arrays import Flags, Floats
from benchmarks.cases import quiet_sample

MAX_PARENTS = 4
ESS = 5
BINS = (0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1)
SIGNIFICANCE = 0.001

Families = dict[int, list[int]]  # each node's parents, with parents listed first


def _count_weights(size: int, placed: int, last: int) -> Floats:
    """By number of parents, the fair weight of the sets that reach into the `last` nodes placed."""
    counts = range(min(MAX_PARENTS, size - 1) + 1)
    outside = [comb(placed - last, k) if placed else 0 for k in counts]
    return np.array([(comb(placed, k) - outside[k]) / comb(size - 1, k) for k in counts])


@cache
def _layer_weights(size: int, placed: int, last: int) -> Floats:
    """For each width of the next layer from 1 up, the weight of all ways to finish the DAG."""
    if placed == size:
        return np.ones(1)
    each, left = _count_weights(size, placed, last).sum(), size - placed
    return np.array(
        [
            comb(left, width) * each**width * _layer_weights(size, placed + width, width).sum()
            for width in range(1, left + 1)
        ]
    )


def prior_dag(size: int, rng: np.random.Generator) -> Families:
    """An exact draw: the roots, then layers whose nodes each have a parent in the one before."""
    nodes, families, last = rng.permutation(size), {}, 0
    while (placed := len(families)) < size:
        widths, counts = _layer_weights(size, placed, last), _count_weights(size, placed, last)
        width = 1 + rng.choice(len(widths), p=widths / widths.sum())
        for node in nodes[placed : placed + width]:
            count = rng.choice(len(counts), p=counts / counts.sum())
            places = rng.choice(placed, count, replace=False)
            while count and places.max() < placed - last:
                places = rng.choice(placed, count, replace=False)
            families[int(node)] = nodes[places].tolist()
        last = width
    return families


def bge_data(families: Families, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Rows of a network from BGe's default prior: t = 1/2, alpha_mu = 1 and alpha_w = p + 2."""
    values = np.empty((rows, len(families)))
    for node, parents in families.items():
        spread = np.sqrt(0.5 / rng.chisquare(3 + len(parents)))
        slopes = rng.normal(0, spread / np.sqrt(0.5), len(parents))
        values[:, node] = values[:, parents] @ slopes + rng.normal(
            rng.normal(0, spread), spread, rows
        )
    return pd.DataFrame(values)


def bdeu_data(families: Families, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Rows of a network of two or three levels a variable, from BDeu's prior."""
    levels = rng.integers(2, 4, len(families))
    codes = np.empty((len(families), rows), np.int64)
    for node, parents in families.items():
        cells = levels[parents].prod()
        table = rng.dirichlet(np.full(levels[node], ESS / cells / levels[node]), cells)
        cell = np.ravel_multi_index(codes[parents], levels[parents]) if parents else 0
        codes[node] = rng.multinomial(1, table[cell], size=rows).argmax(axis=1)
    return pd.DataFrame(dict(enumerate(map(pd.Categorical, codes, map(range, levels)))))


SCORES: dict[str, tuple[object, Callable[..., pd.DataFrame]]] = {
    "bge": (bn.BGe(standardize=False), bge_data),
    "bdeu": (bn.BDeu(ess=ESS), bdeu_data),
}


def forecast(name: str, seed: int, args: argparse.Namespace) -> tuple[Floats, Flags]:
    """The probability of each possible edge of one new data set, and whether it is true."""
    score, simulate = SCORES[name]
    rng = np.random.default_rng(seed)
    while True:  # choosing by the data alone leaves every posterior as it is
        families = prior_dag(args.variables, rng)
        data = simulate(families, args.rows, rng)
        if data.nunique().min() > 1:
            break
    options = {"prior": "fair", "max_parents": MAX_PARENTS, "order_prior": args.order_prior}
    _, edges = quiet_sample(
        data, score=score, **options, chains=2, sweeps=args.sweeps, seed=seed, cores=1
    )
    truth = np.zeros(edges.shape, bool)
    for node, parents in families.items():
        truth[parents, node] = True
    pairs = ~np.eye(args.variables, dtype=bool)
    return edges[pairs], truth[pairs]


def calibration(forecasts: Floats, truth: Flags) -> pd.DataFrame:
    """Compare (data set, edge) forecasts with the truth, bin by bin.

    The edges of one data set are dependent, so the standard error counts each data set once.
    That estimate collapses in a bin with no surprises, so it is at least the binomial one.
    """
    bins, rows = np.digitize(forecasts, BINS[1:-1]), {}
    for index in np.unique(bins):
        chosen = bins == index
        counts, excess = chosen.sum(axis=1), ((truth - forecasts) * chosen).sum(axis=1)
        gap = excess.sum() / counts.sum()
        binomial = (forecasts * (1 - forecasts))[chosen].sum()
        error = np.sqrt(max(np.sum((excess - gap * counts) ** 2), binomial)) / counts.sum()
        rows[f"{BINS[index]} to {BINS[index + 1]}"] = {
            "edges": counts.sum(),
            "forecast": forecasts[chosen].mean(),
            "true": truth[chosen].mean(),
            "error": error,
            "z": gap / error,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> int:
    """Print a table for each score, and fail if a bin is further off than chance allows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", nargs="+", choices=SCORES, default=list(SCORES))
    parser.add_argument("--data-sets", type=int, default=200)
    parser.add_argument("--variables", type=int, default=15)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--sweeps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first data set")
    parser.add_argument("--order-prior", action="store_true", help="the wrong prior: should fail")
    args = parser.parse_args()
    failed = False
    for name in args.scores:
        found = [
            forecast(name, seed, args) for seed in range(args.seed, args.seed + args.data_sets)
        ]
        table = calibration(*map(np.array, zip(*found, strict=True)))
        p_value = min(1.0, 2 * stats.norm.sf(table.z.abs().max()) * len(table))
        print(f"{name}\n{table.round(4)}\nWorst bin, by Bonferroni: p = {p_value:.2g}", flush=True)
        failed |= p_value < SIGNIFICANCE
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
