"""How many confident adjacencies MixedBIC gets right and wrong, by exact posteriors."""

import argparse

import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet._utils.arrays import Flags


def simulate(seed: int, rows: int, kind: str, size: int = 8) -> tuple[pd.DataFrame, Flags]:
    """Half the nodes are measurements, and the rest have 2 or 3 levels.

    Categorical parents shift a node by their joint value, or one by one if `kind` is "additive".
    If it is "conditional", they also set the noise, and categories have no continuous parents.
    """
    rng = np.random.default_rng(seed)
    dag = np.triu(rng.random((size, size)) < 0.3, 1)
    levels = rng.choice([0, 2, 3], size, p=[0.5, 0.25, 0.25])
    if kind == "conditional":
        levels = np.sort(levels)[::-1]
    values = np.zeros((rows, size))
    for node in range(size):
        width = max(levels[node], 1)
        means = np.zeros((rows, width))
        categories = np.flatnonzero(dag[:, node] & (levels > 0))
        for group in categories[:, None] if kind == "additive" else [categories]:
            cells = values[:, group].astype(int) @ 3 ** np.arange(len(group))
            means += rng.normal(size=(3 ** len(group), width))[cells] * bool(len(group))
        for parent in np.flatnonzero(dag[:, node] & (levels == 0)):
            slopes = rng.permutation(np.linspace(-1, 1, width)) * rng.uniform(0.5, 1.5)
            means += np.outer(values[:, parent] / values[:, parent].std(), slopes)
        if levels[node]:
            values[:, node] = (means + rng.gumbel(size=means.shape)).argmax(axis=1)
        elif kind == "conditional":
            spreads = rng.uniform(0.3, 1.2, 3 ** len(categories))[cells]
            values[:, node] = means[:, 0] + rng.normal(size=rows) * spreads
        else:
            values[:, node] = means[:, 0] + rng.normal(size=rows)
    types = dict.fromkeys(np.flatnonzero(levels), "category")
    return pd.DataFrame(values).astype(types).add_prefix("x"), dag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=20)
    args = parser.parse_args()
    for kind in ("conditional", "joint", "additive"):
        for rows in (200, 1000):
            counts = np.zeros(3, int)
            for seed in range(args.networks):
                frame, dag = simulate(seed, rows, kind)
                edges = bn.exact_edge_probabilities(frame, score="mixed-bic").to_numpy()
                confident = np.triu(edges + edges.T > 0.9)
                counts += [dag.sum(), (confident & dag).sum(), (confident & ~dag).sum()]
            print("{}, {} rows: {} true, {} found, {} false".format(kind, rows, *counts))


if __name__ == "__main__":
    main()
