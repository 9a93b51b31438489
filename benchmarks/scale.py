"""Large problems with default settings, the cost of a sweep, and the gain from a second core.

python -m benchmarks.scale SHARED [--only NAME ...] [--seeds N ...]
"""

import argparse
import multiprocessing
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import bayesnet as bn
from bayesnet.samplers.order.method import Order
from bayesnet.samplers.problem import build_problem
from bayesnet.samplers.run.workers import Parcel, advance
from benchmarks.cases import compile_first, quiet_sample
from examples.networks import sample_network

_PRECISION = {
    "gauss100": 0.02,
    "gauss100_1000": 0.02,
    "gauss1000": 0.02,
    "gauss5000": 0.05,
    "andes": 0.05,
    "pigs": 0.05,
    "win95pts": 0.02,
    "million": 0.02,
}


def load(name: str, shared: Path, seed: int) -> Any:
    """A simulated table, or the path of a shared one."""
    if name == "million":
        return bn.simulate(30, 10**6, kind="discrete", mean_degree=3, seed=seed)[0]
    if name == "win95pts":
        return sample_network(name, 1000, seed)[0]
    if name in ("gauss100", "gauss1000", "gauss5000"):
        return bn.simulate(
            int(name[5:]), 1000, mean_degree=4 if name == "gauss100" else 3, seed=seed
        )[0]
    return shared / "data" / "bench" / f"{name}.csv"


def converge(name: str, shared: Path, seed: int, cap: float) -> str:
    """Runs in a process of its own, so that the peak memory is this case's."""
    compile_first()
    data = load(name, shared, seed)
    wall, cpu = time.perf_counter(), time.process_time()
    options = {"score": "bge" if name.startswith("gauss") else "bdeu", "seed": seed, "cores": 2}
    result, _ = quiet_sample(data, precision=_PRECISION[name], time_limit=cap, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    verdict, sweeps = bn.check(result), bn.settings_of(result)["total_sweeps"]
    return (
        f"{name:<14} converged {verdict.converged}, {wall:.1f} s wall, {cpu:.1f} s CPU, "
        f"{peak:.2f} GB, {sweeps} sweeps, R-hat {verdict.max_rhat:.3f}"
    )


def time_sweeps(seed: int) -> None:
    """Time the sweeps alone, with two replicas at every size."""
    for size in (100, 200, 500, 1000, 2000):
        rng = np.random.default_rng(seed)
        data, _ = bn.simulate(size, 1000, mean_degree=3, seed=seed)
        method = Order(build_problem(data, score="bge").targets[0], False, 2, 10)
        state = method.start(1, rng, lambda: False)
        for sweeps in (50, 100, 200):
            method.adapt([state], map)
            began = time.process_time()
            state, _ = advance(Parcel(method), state, sweeps, 1)
            seconds = (time.process_time() - began) / sweeps
        print(
            f"{size:>5} nodes: {1e3 * seconds:.2f} ms a sweep, {1e6 * seconds / size:.2f} µs each"
        )


def time_cores(seed: int) -> None:
    """Alternate one and two cores on the same run."""
    data, _ = bn.simulate(100, 1000, mean_degree=4, seed=seed)
    ratios = []
    for _ in range(5):
        seconds = []
        for cores in (1, 2):
            began = time.perf_counter()
            quiet_sample(data, score="bge", sweeps=4000, seed=seed, cores=cores)
            seconds.append(time.perf_counter() - began)
        ratios.append(seconds[0] / seconds[1])
    print(
        f"Two cores are {statistics.median(ratios):.2f} times as fast as one ({seconds[0]:.1f} s)."
    )


def main() -> None:
    """Run the chosen parts in turn."""
    parts = [*_PRECISION, "sweep", "cores"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--cap", type=float, default=600, help="the time limit of a run")
    args = parser.parse_args()
    compile_first()
    for part, seed in product(args.only, args.seeds):
        if part in _PRECISION:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(pool.submit(converge, part, args.shared, seed, args.cap).result(), flush=True)
        else:
            {"sweep": time_sweeps, "cores": time_cores}[part](seed)


if __name__ == "__main__":
    main()
