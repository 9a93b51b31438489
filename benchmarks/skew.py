"""The default score beside BGe, with and without transforms, on skewed data."""

import argparse
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn
from benchmarks.recovery import recovery, summary

TREATMENTS = {
    "default": {},
    "transformed": {"score": "bge", "transform": True},
    "as given": {"score": "bge"},
}


def linear(truth: nx.DiGraph, noise: Callable[[], np.ndarray]) -> pd.DataFrame:
    """Data with the network's linear effects and other noise."""
    columns = {}
    for node in nx.topological_sort(truth):
        drawn = noise()
        effects = (edge["coefficient"] * columns[one] for one, edge in truth.pred[node].items())
        columns[node] = sum(effects) + 0.7 * drawn / drawn.std()
    return pd.DataFrame(columns)[list(truth)]


def cases(data: pd.DataFrame, truth: nx.DiGraph, rng: np.random.Generator) -> dict:
    """Tables that share the graph of the Gaussian `data`."""
    rows = len(data)
    some = data.columns[: data.shape[1] // 2]
    return {
        "gaussian": data,
        "exponentiated": np.exp(data),
        "mildly exponentiated": np.exp(data / 2),
        "half exponentiated": data.assign(**np.exp(data[some])),
        "cubed": data**3,
        "exponential noise": linear(truth, lambda: rng.exponential(size=rows)),
        "lognormal noise": linear(truth, lambda: rng.lognormal(size=rows)),
        "two-sided skew": linear(truth, lambda: rng.choice([-1, 1]) * rng.gamma(2, size=rows)),
        "t(3) noise": linear(truth, lambda: rng.standard_t(3, size=rows)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, default=12)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--networks", type=int, default=20)
    parser.add_argument("--method", default="order")
    args = parser.parse_args()
    records = []
    for seed in range(args.networks):
        rng = np.random.default_rng(seed)
        data, truth = bn.simulate(args.variables, args.rows, mean_degree=2.5, seed=rng)
        for case, table in cases(data, truth, rng).items():
            for treatment, options in TREATMENTS.items():
                scores = recovery(table, truth, **options, method=args.method, seed=seed)
                records.append({"case": case, "treatment": treatment, **scores})
    print(summary(records))


if __name__ == "__main__":
    main()
