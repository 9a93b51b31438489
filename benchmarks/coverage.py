"""Do intervals for total effects cover the truth as often as they claim, on data from the prior?

A DAG comes from the uniform prior, and its parameters from BGe's. The posterior has an atom at
zero, so a plain interval covers more than it claims. A randomised one splits the atom.
"""

import argparse
import contextlib
import io

import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn

LEVELS = (0.5, 0.8, 0.95)


def from_prior(size: int, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Data, and the true total effects, under BGe's defaults: t = 1/2 and alpha_w = p + 2."""
    while True:  # each pair has no edge or either one, so every DAG is as likely
        pairs = np.triu(rng.integers(3, size=(size, size)), 1)
        dag = nx.DiGraph((pairs == 1) | (pairs == 2).T)
        if nx.is_directed_acyclic_graph(dag):
            break
    slopes, noise = np.zeros((size, size)), np.empty((rows, size))
    for node in dag:
        parents = list(dag.pred[node])
        spread = np.sqrt(0.5 / rng.chisquare(3 + len(parents)))
        slopes[parents, node] = rng.normal(0, spread / np.sqrt(0.5), len(parents))
        noise[:, node] = spread * (rng.standard_normal() + rng.standard_normal(rows))
    effects = path_sums(slopes)
    return noise @ effects, effects


def simulated(size: int, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The same from `bn.simulate`, which follows no score's prior."""
    data, dag = bn.simulate(size, rows, seed=rng)
    return data.to_numpy(), path_sums(nx.to_numpy_array(dag, list(data), weight="coefficient"))


def path_sums(slopes: np.ndarray) -> np.ndarray:
    """The total effects. Unlike an inverse, this leaves exact zeros."""
    return sum(np.linalg.matrix_power(slopes, power) for power in range(len(slopes)))


# Where the data come from, and the options of the run. Only the first assumes the true prior.
CASES = {
    "matching prior": (from_prior, {"score": bn.BGe(standardize=False), "prior": "uniform"}),
    "standardized": (from_prior, {"score": bn.BGe(), "prior": "uniform"}),
    "simulated": (simulated, {"score": bn.BGe()}),
}


def one_data_set(case: str, size: int, rows: int, seed: int, draws: int = 500) -> dict:
    """The share of pairs that each interval covers, and the forecast and share of no effect."""
    rng = np.random.default_rng(seed)
    source, options = CASES[case]
    data, truth = source(size, rows, rng)
    with contextlib.redirect_stderr(io.StringIO()):
        idata = bn.sample(
            data, **options, method="exact", chains=2, draws=draws, precision=0.05, seed=seed,
            cores=1, progress=False,
        )  # fmt: skip
    pairs = ~np.eye(size, dtype=bool)
    effects = bn.total_effects(idata, data, scale="original", guard=False)["effect"].values
    effects, truth = effects[:, :, pairs].reshape(2 * draws, -1), truth[pairs]
    ties = (effects == truth).sum(axis=0) + 1
    rank = ((effects < truth).sum(axis=0) + ties * rng.random(len(truth))) / (len(effects) + 1)
    shares = {f"randomised {level}": np.mean(abs(rank - 0.5) < level / 2) for level in LEVELS}
    lower, upper = np.quantile(effects, [0.025, 0.975], axis=0)
    shares["plain 0.95"] = np.mean((lower <= truth) & (truth <= upper))
    return shares | {"no effect, forecast": np.mean(effects == 0), "no effect": np.mean(truth == 0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=400)
    parser.add_argument("--variables", type=int, default=5)
    args = parser.parse_args()
    for case in CASES:
        for rows in (20, 200):
            seeds = range(args.data_sets)
            found = pd.DataFrame(one_data_set(case, args.variables, rows, x) for x in seeds)
            print(f"\n{case}, {rows} rows")
            print(found.agg(["mean", "sem"]).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
