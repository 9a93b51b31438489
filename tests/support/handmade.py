"""Results built from draws that no sampler made."""

import numpy as np

from bayesnet.posterior.schema import build_result


def parent_lists(dense):
    """Turn (..., source, target) indicators into padded parent lists."""
    incoming = np.swapaxes(np.asarray(dense, bool), -1, -2)
    order = np.argsort(~incoming, axis=-1, kind="stable")
    return np.where(np.take_along_axis(incoming, order, -1), order, -1).astype(np.int16)


def wandering(chains=4, draws=300, size=6, flip=0.7, density=0.35, seed=0):
    """DAGs as (chain, draw, source, target). Each part is redrawn with probability `flip`."""
    rng = np.random.default_rng(seed)

    def sticky(*shape):
        fresh = rng.random((chains, draws, *shape))
        redrawn = rng.random(fresh.shape) < flip
        times = np.arange(draws).reshape(-1, *[1] * len(shape))
        return np.take_along_axis(fresh, np.maximum.accumulate(redrawn * times, axis=1), 1)

    rank = sticky(size) + np.linspace(0, 1, size)
    chance = rng.beta(0.5, 0.5 / density - 0.5, (size, size))
    return (sticky(size, size) < chance) & (rank[..., :, None] < rank[..., None, :])


def score_of(dense):
    """A made-up score that depends on the graph alone."""
    weights = np.random.default_rng(1).normal(size=dense.shape[-2:])
    return (dense * weights).sum(axis=(-1, -2)) - 1000.1


def result_of(dense, names=None, stats=None, resume=None, log_score=None, **settings):
    size = dense.shape[-1]
    defaults = {"converged": True, "precision": 0.02, "max_parents": size - 1, "method": "order"}
    return build_result(
        names or [f"x{node}" for node in range(size)],
        parent_lists(dense),
        score_of(dense) if log_score is None else log_score,
        np.full(dense.shape[:2], 0.5),
        settings=defaults | settings,
        extra_stats=stats,
        resume=resume,
    )
