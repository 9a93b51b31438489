"""Coverage and error of `bn.effect` on simulated networks, beside one graph and one regression.

Each network has nine variables in causal order: five, the source, two more, and the target. The
truth is a simulated experiment on 200,000 rows.
"""

import argparse
import contextlib
import io
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesnet as bn

SIZE, SOURCE = 9, 5
NAMES = [f"v{node}" for node in range(SIZE)]
TIERS = bn.Knowledge(tiers=[NAMES[:SOURCE], [NAMES[SOURCE]], NAMES[SOURCE + 1 : -1], NAMES[-1:]])
CURVES = (lambda x: x, lambda x: np.tanh(1.5 * x) * 1.3, np.abs, lambda x: np.sin(1.5 * x) * 1.3)
DESIGNS = ("mixed", "curved", "weak confounders")


@dataclass(frozen=True)
class Network:
    slopes: np.ndarray  # [source, target]
    curves: np.ndarray
    kinds: list[str]

    @classmethod
    def drawn(cls, design: str, rng: np.random.Generator) -> "Network":
        signs = rng.choice([-1, 1], (SIZE, SIZE))
        slopes = (
            np.triu(rng.random((SIZE, SIZE)) < 0.3, 1) * signs * rng.uniform(0.3, 0.8, signs.shape)
        )
        slopes[SOURCE, rng.integers(SOURCE + 1, SIZE)] = slopes[SIZE - 2, -1] = 0.6
        if design == "weak confounders":  # each pushes the estimate the same way
            slopes[:SOURCE, :] = 0
            slopes[:SOURCE, SOURCE] = rng.uniform(0.4, 0.8, SOURCE)
            slopes[:SOURCE, -1] = rng.uniform(0.04, 0.12, SOURCE)
        curves = rng.integers(len(CURVES), size=signs.shape) * (design == "curved")
        kinds = rng.choice(["number", "number", "yes/no", "rating", "count"], SIZE).tolist()
        kinds[SOURCE], kinds[-1] = rng.choice(["number", "yes/no"], 2)
        return cls(slopes, curves, ["number"] * SIZE if design == "curved" else kinds)

    def rows(self, count: int, seed: int, source: float | None = None) -> pd.DataFrame:
        table, signals = {}, np.zeros((SIZE, count))
        for node, kind in enumerate(self.kinds):
            rng = np.random.default_rng([seed, node])
            mean = np.zeros(count)
            for parent in np.flatnonzero(self.slopes[:, node]):
                mean += self.slopes[parent, node] * CURVES[self.curves[parent, node]](
                    signals[parent]
                )
            values = _recorded(kind, mean, rng)
            if node == SOURCE and source is not None:
                values = np.full(count, source)
            table[NAMES[node]] = values
            signals[node] = _signal(kind, values)
        return pd.DataFrame(table)


def _recorded(kind: str, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind == "yes/no":
        return (rng.random(len(mean)) < expit(1.5 * mean)).astype(int)
    if kind == "rating":
        return 1 + np.digitize(1.5 * mean + rng.logistic(size=len(mean)), [-2, -0.6, 0.6, 2])
    if kind == "count":
        return rng.poisson(np.exp(0.5 + 0.5 * mean.clip(-3, 3)))
    return mean + rng.normal(size=len(mean))


def _signal(kind: str, values: np.ndarray) -> np.ndarray:
    if kind == "count":
        return (np.log1p(values) - 0.9) / 0.6
    return {"yes/no": 2 * values - 1, "rating": (values - 3) / 1.3}.get(kind, values)


def one_network(design: str, seed: int, rows: int, tiers: bool) -> dict[str, float]:
    """Errors are in standard deviations of the target."""
    network = Network.drawn(design, np.random.default_rng([seed, DESIGNS.index(design)]))
    data, source, target = network.rows(rows, seed), NAMES[SOURCE], NAMES[-1]
    values = (
        (0, 1) if network.kinds[SOURCE] == "yes/no" else tuple(data[source].quantile([0.25, 0.75]))
    )
    low, high = (network.rows(200_000, 10**6, value)[target].mean() for value in values)
    knowledge = TIERS if tiers else None
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        idata = bn.sample(
            data, knowledge=knowledge, method="exact", chains=2, draws=250, seed=seed, cores=1
        )
        best = bn.boss(data, knowledge=knowledge, cores=1)
        draws = {
            "effect": bn.effect(idata, data, source, target, values),
            "no guard": bn.effect(idata, data, source, target, values, guard=False),
            "one graph": bn.effect(best, data, source, target, values, guard=False, rows=32),
        }
    design_matrix = np.column_stack([data[source], data[NAMES[:SOURCE]], np.ones(rows)])
    slope = np.linalg.lstsq(design_matrix, data[target])[0][0]
    means = {name: float(own.mean()) for name, own in draws.items()}
    means["regression"] = slope * (values[1] - values[0])
    found = {
        f"error: {x}": ((own - high + low) / data[target].std()) ** 2 for x, own in means.items()
    }
    for name in ("effect", "no guard"):
        lower, upper = np.quantile(draws[name], [0.025, 0.975])
        found[f"covers: {name}"] = float(lower <= high - low <= upper)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--designs", nargs="+", default=DESIGNS)
    parser.add_argument("--no-tiers", action="store_true")
    args = parser.parse_args()
    for design in args.designs:
        seeds = range(args.first, args.first + args.networks)
        means = pd.DataFrame(
            one_network(design, x, args.rows, not args.no_tiers) for x in seeds
        ).mean()
        means[means.index.str.startswith("error")] **= 0.5
        print(
            design, *(f"{name} {value:.3f}" for name, value in means.items()), sep="; ", flush=True
        )


if __name__ == "__main__":
    main()
