"""Imputing missing values against dropping their rows, on simulated networks."""

import argparse
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit

import bayesnet as bn
from benchmarks.recovery import recovery, summary

TEXTBOOK = {"gaussian": "bge", "discrete": "bdeu", "mixed": "mixed-bic"}


def with_gaps(data: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    """Blank about `share` of all cells, at random given two columns that stay complete."""
    drivers = ((data - data.mean()) / data.std()).to_numpy()[:, :2]
    signs = rng.choice([-1, 1], data.shape[1])
    chance = expit(1.5 * drivers[:, rng.integers(2, size=data.shape[1])] * signs)
    chance[:, :2] = 0
    return data.mask(rng.random(data.shape) < chance * share / chance.mean())


def mixed(truth: nx.DiGraph, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """The first half of the causal order is binary. Its levels shift the continuous rest."""
    order = list(nx.topological_sort(truth))
    binary = truth.subgraph(order[: len(order) // 2]).copy()
    data = bn.simulate(rows=rows, kind="discrete", levels=2, dag=binary, seed=rng)[0]
    for node in order[len(binary) :]:
        data[node] = 0.5 * rng.normal(size=rows) + sum(
            edge["coefficient"] * data[parent] for parent, edge in truth.pred[node].items()
        )
    return data[list(truth)]


def network(
    kind: str, variables: int, rows: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, nx.DiGraph]:
    """Data in which every column varies enough to survive losing cells, and their graph."""
    while True:
        base = "gaussian" if kind == "mixed" else kind
        data, truth = bn.simulate(variables, rows, kind=base, mean_degree=2.5, seed=rng)
        data = mixed(truth, rows, rng) if kind == "mixed" else data
        if data.std().min() > 0.3:
            return data, truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, default=12)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--networks", type=int, default=20)
    parser.add_argument("--method", default="order")
    parser.add_argument("--kinds", nargs="+", default=["gaussian", "discrete", "mixed"])
    parser.add_argument("--textbook", action="store_true", help="BGe, BDeu or MixedBIC")
    parser.add_argument("--imputations", type=int, help="default: as the precision needs")
    args = parser.parse_args()
    run = {"method": args.method, "imputations": args.imputations, "cores": 1, "lags": 0}
    records = []
    for kind, share, seed in product(args.kinds, (0.1, 0.2), range(args.networks)):
        rng = np.random.default_rng(seed)
        data, truth = network(kind, args.variables, args.rows, rng)
        gappy = with_gaps(data, share, rng)
        # Declared levels keep a category usable when dropping rows leaves only one of them.
        levels = {name: np.unique(it) for name, it in data.items() if it.dtype.kind == "i"}
        for treatment in ("complete", "impute", "drop"):
            table, policy = (data, "error") if treatment == "complete" else (gappy, treatment)
            score = TEXTBOOK[kind] if args.textbook else None
            reading = {"missing": policy, "categorical": levels}
            scores = recovery(table, truth, score=score, seed=seed, **reading, **run)
            records.append({"case": f"{kind} {share:.0%}", "treatment": treatment, **scores})
    print(summary(records))


if __name__ == "__main__":
    main()
