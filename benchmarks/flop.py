"""BOSS against FLOP (PyPI flopsearch) on linear-Gaussian data: CPU seconds and BIC, on one core."""

import argparse

import networkx as nx
import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet._utils.arrays import Flags, Floats
from bayesnet.graphs.equivalence import extend
from benchmarks.timing import timed

# Differences in BIC below this are ties.
TIE = 1e-3


def simulate(size: int, degree: float, rows: int, seed: int) -> Floats:
    """An Erdős-Rényi network with weights of size 0.25 to 1, standardised only at the end."""
    rng = np.random.default_rng([size, int(degree), seed])
    edges = np.triu(rng.random((size, size)) < degree / (size - 1), 1)
    weights = edges * rng.uniform(0.25, 1, edges.shape) * rng.choice([-1, 1], edges.shape)
    noise = rng.standard_normal((rows, size)) * np.sqrt(rng.uniform(0.5, 2, size))
    data = (noise @ np.linalg.inv(np.eye(size) - weights))[:, rng.permutation(size)]
    return (data - data.mean(axis=0)) / data.std(axis=0)


def bic(data: Floats, edges: Flags, penalty: float) -> float:
    """The BIC in nats, up to a constant, computed without either program. Higher is better."""
    rows = len(data)
    total = -0.5 * penalty * np.log(rows) * edges.sum()
    for column, parents in zip(data.T, edges.T, strict=True):
        fitted = data[:, parents] @ np.linalg.lstsq(data[:, parents], column)[0]
        total -= 0.5 * rows * np.log(np.mean((column - fitted) ** 2))
    return float(total)


def run_flop(data: Floats, penalty: float, restarts: int) -> tuple[float, float]:
    import flopsearch

    marks, seconds = timed(lambda: flopsearch.flop(data, penalty, restarts=restarts))
    edges, _ = extend(marks == 1, marks == 2, range(len(marks)))
    return bic(data, edges, penalty), seconds


def run_boss(data: Floats, penalty: float) -> tuple[float, float]:
    frame = pd.DataFrame(data).add_prefix("X")
    dag, seconds = timed(
        lambda: bn.boss(frame, bn.BIC(penalty_discount=penalty), prior="uniform", cores=1)
    )
    edges = nx.to_numpy_array(dag, nodelist=list(frame), dtype=bool)
    return bic(data, edges, penalty), seconds


def compare(size: int, degree: float, args: argparse.Namespace) -> str:
    """One row of the table."""
    results = []
    for seed in range(args.first_seed, args.first_seed + args.sets):
        data = simulate(size, degree, args.rows, seed)
        results.append(run_boss(data, args.penalty) + run_flop(data, args.penalty, args.restarts))
    ours, our_time, theirs, their_time = np.array(results).T
    lead = ours - theirs
    record = f"{(lead > TIE).sum()} / {(abs(lead) <= TIE).sum()} / {(lead < -TIE).sum()}"
    return (
        f"| {size} | {degree:g} | {our_time.mean():.3f} | {their_time.mean():.3f} "
        f"| {their_time.sum() / our_time.sum():.1f} | {record} "
        f"| {lead.mean():+.1f} | {lead.min():+.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, nargs="+", default=[50, 100, 200, 500])
    parser.add_argument("--degrees", type=float, nargs="+", default=[4, 8])
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--sets", type=int, default=5, help="data sets per row")
    parser.add_argument("--first-seed", type=int, default=200, help="tuning used those below")
    parser.add_argument("--penalty", type=float, default=2.0, help="FLOP's recommended value")
    parser.add_argument("--restarts", type=int, default=20, help="of FLOP")
    args = parser.parse_args()
    run_boss(simulate(10, 2, args.rows, 0), args.penalty)  # Compiles.
    print(
        "| Variables | Degree | BOSS, s | FLOP, s | Speed-up | Better / equal / worse "
        "| Mean lead | Least lead |\n" + "| --- " * 8 + "|"
    )
    for size in args.variables:
        for degree in args.degrees:
            print(compare(size, degree, args), flush=True)


if __name__ == "__main__":
    main()
