"""One sweep on a tiny problem. Run as a program, it leaves the sampler compiled in the cache."""

import numpy as np

from bayesnet.samplers.order.method import Order
from bayesnet.scores.external.custom import CustomScore
from bayesnet.scores.target import build_target


def rehearse() -> None:
    """Every score has the same type to the kernels, so this takes the one quickest to compile."""
    rng = np.random.default_rng(0)
    fitted = CustomScore(lambda name, parents: 0.0).fit(rng.random((5, 3)))
    method = Order(build_target(fitted), False, None, None)
    state = method.start_bare(rng)
    method.adapt([state], map)
    method.advance(state, 1, method.new_draws(1))


if __name__ == "__main__":
    rehearse()
