"""Dynamic networks on simulated series, beside tigramite's PCMCI+ and lingam's VARLiNGAM.

An error is an edge that is missing, extra or reversed. An edge within a step that is left without a
direction counts a half. With --speed, the runs are timed under BGe instead.
"""

import argparse
import contextlib
import io
import time
import warnings
from itertools import product

import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet._utils.arrays import Flags

LAGS = 2
CURVES = [
    lambda x: x,
    lambda x: 2 * np.tanh(1.5 * x),
    lambda x: 2 * np.sin(1.5 * x),
    lambda x: 1.5 * np.minimum(np.abs(x), 4),
    lambda x: 3 * np.exp(-(x**2) / 2),
]
NOISES = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape) - 1,
    "curved": lambda rng, shape: rng.normal(size=shape),
}


def simulate(kind: str, size: int, steps: int, seed: int) -> tuple[pd.DataFrame, Flags]:
    """A stable series, and its edges as [source, target, lag].

    Each variable follows its own last step. There are as many other lagged edges as variables, and
    half as many within a step.
    """
    rng = np.random.default_rng([seed, size, steps, list(NOISES).index(kind)])
    slopes = _stable_slopes(size, rng)
    edges = np.argwhere(slopes)
    curves = rng.integers(len(CURVES), size=len(edges)) * (kind == "curved")
    values = NOISES[kind](rng, (steps + 100, size))
    terms = sorted(zip(edges.tolist(), curves, strict=True), key=lambda term: term[0][1])
    for step, ((source, target, lag), curve) in product(range(LAGS, len(values)), terms):
        cause = CURVES[curve * (source != target)](values[step - lag, source])
        values[step, target] += slopes[source, target, lag] * cause
    order = rng.permutation(size)
    return pd.DataFrame(values[100:, order]).add_prefix("x"), slopes[np.ix_(order, order)] != 0


def _stable_slopes(size: int, rng: np.random.Generator) -> np.ndarray:
    within, others = np.argwhere(np.tri(size, k=-1).T), np.argwhere(~np.eye(size, dtype=bool))
    while True:
        slopes = np.zeros((size, size, LAGS + 1))
        slopes[*rng.permutation(within)[: size // 2].T, 0] = 1
        slopes[*rng.permutation(others)[:size].T, rng.integers(1, LAGS + 1, size)] = 1
        slopes *= rng.uniform(0.25, 0.6, slopes.shape) * rng.choice([-1, 1], slopes.shape)
        slopes[range(size), range(size), 1] = rng.uniform(0.2, 0.7, size)
        past = np.linalg.solve(np.eye(size) - slopes[..., 0].T, np.hstack(slopes.T[1:]))
        companion = np.vstack([past, np.eye(size * (LAGS - 1), size * LAGS)])
        if np.abs(np.linalg.eigvals(companion)).max() < 0.95:
            return slopes


def ours(data: pd.DataFrame, lags: int = LAGS, **options: object) -> Flags:
    """The consensus. As from the others, an edge without a direction has both."""
    graph = bn.consensus(bn.sample(data, lags=lags, seed=1, cores=1, progress=False, **options))
    edges, size = (graph.marks > 0) & ~graph.directed.T, data.shape[1]
    return edges[:, :size].reshape(-1, size, size).transpose(1, 2, 0)


def pcmci_plus(data: pd.DataFrame, lags: int = LAGS) -> Flags:
    """With partial correlations, at its default level of 0.01."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    graph = PCMCI(DataFrame(data.to_numpy()), ParCorr()).run_pcmciplus(tau_max=lags)["graph"]
    return (graph != "") & (graph != "<--")


def var_lingam(data: pd.DataFrame) -> Flags:
    """Given the number of lags, and pruned as by default."""
    from lingam import VARLiNGAM

    return VARLiNGAM(LAGS, criterion=None).fit(data.to_numpy()).adjacency_matrices_.T != 0


def errors(found: Flags, true: Flags) -> dict[str, float]:
    """The errors in lagged edges, and in those within a step."""
    now, right = found[..., 0], true[..., 0]
    pairs = ((now | now.T) != (right | right.T)).sum() / 2
    turned = (right & now.T & ~now).sum() + (right & now.T & now).sum() / 2
    return {"lagged": (found != true)[..., 1:].sum(), "within": pairs + turned}


def speed(size: int, steps: int, seed: int) -> dict[str, object]:
    """On one core, so that CPU time is also the wait."""
    data, _ = simulate("gaussian", size, steps, seed)
    began = time.process_time()
    result = bn.sample(data, "bge", lags=LAGS, seed=seed, cores=1, progress=False)
    return {"seconds": time.process_time() - began, "converged": bn.check(result).converged}


METHODS = {"bayesnet": ours, "pcmci+": pcmci_plus, "varlingam": var_lingam}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=NOISES, default=list(NOISES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--variables", nargs="+", type=int, default=[10, 30])
    parser.add_argument("--steps", nargs="+", type=int, default=[200, 1000])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--speed", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    with contextlib.redirect_stderr(io.StringIO()):
        if args.speed:
            speed(4, 100, 0)  # loads the kernels
            for case in product(args.variables, args.steps, args.seeds):
                print(*case, speed(*case), flush=True)
            return
        for case in product(args.kinds, args.variables, args.steps, args.seeds):
            data, true = simulate(*case)
            for method in args.methods:
                began = time.process_time()
                found = errors(METHODS[method](data), true)
                rows.append((*case[:3], method, *found.values(), time.process_time() - began))
                print(*case, *rows[-1][3:6], f"{rows[-1][6]:.1f} s", flush=True)
    keys = ["kind", "variables", "steps", "method"]
    table = pd.DataFrame(rows, columns=[*keys, "lagged", "within", "seconds"])
    print(table.groupby(keys, sort=False).mean().unstack().round(1).to_string())


if __name__ == "__main__":
    main()
