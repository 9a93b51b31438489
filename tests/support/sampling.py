"""Small data sets with diffuse posteriors, and a way to run a method without the driver."""

import numpy as np
import pandas as pd

from bayesnet.samplers.method import Draws
from bayesnet.samplers.problem import build_problem

NAMES = "abcde"


def table(size, rows=30, kind="numbers", strength=0.5, seed=0):
    """Each column leans on the two before it. `kind` is "numbers", "categories" or "mixed"."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, size))
    for node in range(1, size):
        values[:, node] += strength * values[:, max(node - 2, 0) : node] @ (1, -0.7)[: min(node, 2)]
    data = pd.DataFrame(values, columns=list(NAMES[:size]))
    for name in {"numbers": "", "categories": NAMES[:size], "mixed": NAMES[:size:2]}[kind]:
        data[name] = np.where(data[name] > 0, "high", "low")
    return data


def parity(size, parents, rows=1000, levels=2, noise=0.1, seed=0):
    """Independent categories, but x0 is mostly the sum of the next `parents`, modulo `levels`."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(levels, size=(rows, size))
    codes[:, 0] = (codes[:, 1 : parents + 1].sum(axis=1) + (rng.random(rows) < noise)) % levels
    return pd.DataFrame(codes).add_prefix("x").astype(str).radd("level ")


def target_of(data, **options):
    (target,) = build_problem(data, **options).targets
    return target


def new_draws(target, count):
    parents = np.empty((count, target.size, target.max_parents), np.int16)
    return Draws(parents, np.empty(count), np.empty(count))


def run_method(method, draws, thin=1, chains=2, seed=0):
    """Warm up, then return (chain, draw, ...) parent lists and log scores."""
    rngs = np.random.default_rng(seed).spawn(chains)
    states = [method.start(chain, rng, lambda: False) for chain, rng in enumerate(rngs)]
    for count in (20, 50, draws):
        method.adapt(states, map)
        filled = [new_draws(method.target, count) for _ in states]
        for state, rows in zip(states, filled, strict=True):
            method.advance(state, thin, rows)
    return np.array([rows.parents for rows in filled]), np.array([r.log_score for r in filled])
