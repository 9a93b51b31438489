"""Friedman and Koller's (2003) study of ALARM: structure MCMC against order MCMC. Needs pgmpy."""

import time
import warnings
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn
from examples.networks import sample_network
from examples.options import new_parser

# The classic structure chain adds, removes or reverses one edge. The default sampler decides
# for itself when to stop.
METHODS = {
    "structure": {"method": "structure", "moves": ["edge"], "sweeps": 300_000},
    "order": {"method": "order"},
}
QUICK = {"sweeps": 60, "max_parents": 2}
FEATURES = {"Markov": bn.markov_blanket_probabilities, "path": bn.path_probabilities}


def features_of(dag: nx.DiGraph, names: list[str]) -> dict[str, np.ndarray]:
    """Which pairs share a Markov blanket, and which are joined by a directed path."""
    graphs = {"Markov": nx.moral_graph(dag), "path": nx.transitive_closure_dag(dag)}
    return {name: pairs(nx.to_numpy_array(x, names) > 0, name) for name, x in graphs.items()}


def pairs(matrix: np.ndarray, feature: str) -> np.ndarray:
    """The entries off the diagonal. A symmetric feature counts once."""
    left_out = np.tri if feature == "Markov" else np.eye
    return matrix[~left_out(len(matrix), dtype=bool)]


def mistakes(probability: np.ndarray, true: np.ndarray, threshold: float) -> tuple[int, int]:
    """The false positives and the false negatives."""
    claimed = probability > threshold
    return int((claimed & ~true).sum()), int((~claimed & true).sum())


def study(rows: int, limits: dict, axes: Any) -> list[dict]:
    """Fill one row of the figure, and return that of the table for each method."""
    data, dag = sample_network("alarm", rows, seed=rows)
    truth, found = features_of(dag, list(data)), []
    for colour, (name, options) in zip(("C1", "C0"), METHODS.items(), strict=True):
        start = time.process_time()
        idata = bn.sample(data, "bdeu", **(options | limits), seed=1, cores=1, progress=False)
        row = {"rows": rows, "method": name, "CPU s": round(time.process_time() - start, 1)}
        scores = idata["posterior"]["log_score"].to_pandas().T
        axes[0].plot(scores.rolling(25, min_periods=1).mean().values, colour, linewidth=0.6)
        # Chains have their own starts and share nothing, so each pair of them is a run.
        runs = (idata.sel(chain=chains) for chains in ([0, 1], [2, 3]))
        first, second = (pairs(FEATURES["Markov"](run).values, "Markov") for run in runs)
        axes[1].scatter(first, second, 8, colour, label=name)
        row["converged"] = bn.check(idata).converged
        row["score gap"] = round(np.ptp(scores.mean()), 1)
        row["Markov gap"] = round(abs(first - second).max(), 2)
        for ax, (feature, function) in zip(axes[2:], FEATURES.items(), strict=True):
            chance = pairs(function(idata).values, feature)
            curve = [mistakes(chance, truth[feature], x) for x in np.linspace(0.1, 0.99, 90)]
            ax.plot(*np.transpose(curve), colour)
            row[f"{feature} FP, FN"] = mistakes(chance, truth[feature], 0.5)
        found.append(row)
    best = features_of(bn.boss(data, "bdeu", prior="fair"), list(data))
    single = {f"{name} FP, FN": mistakes(best[name], truth[name], 0.5) for name in FEATURES}
    for ax, feature, point in zip(axes[2:], FEATURES, single.values(), strict=True):
        ax.plot(*point, "k*", label="BOSS's DAG")
        ax.set(title=f"{feature} features", xlabel="false positives", ylabel="false negatives")
    axes[0].set(title=f"{rows} rows: each chain's score", xlabel="draw")
    axes[1].set(title="Markov features", xlabel="one run", ylabel="another run")
    return [*found, {"rows": rows, "method": "BOSS"} | single]


def main(argv: list[str] | None = None) -> pd.DataFrame:
    args = new_parser(__doc__, "alarm.png").parse_args(argv)
    sizes, limits = ([100], QUICK) if args.quick else ([100, 500, 1000], {})
    shape = {"figsize": (14, 3.2 * len(sizes)), "squeeze": False, "layout": "constrained"}
    figure, axes = plt.subplots(len(sizes), 4, **shape)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the table says so
        table = pd.DataFrame(
            x for n, own in zip(sizes, axes, strict=True) for x in study(n, limits, own)
        )
    axes[0, 1].legend()
    axes[0, 2].legend()
    figure.savefig(args.figure)
    print(table.to_string(index=False, na_rep=""))
    return table


if __name__ == "__main__":
    main()
