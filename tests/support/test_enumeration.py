"""The yardstick of the samplers is itself right: it passes sound draws and fails biased ones."""

import numpy as np
import pytest
from scipy import stats

from tests.support.enumeration import (
    adjacency,
    all_dags,
    assert_follows,
    enumerate_posterior,
    whole_dag_test,
)

WEIGHTS = np.random.default_rng(0).normal(size=(4, 16))
POSTERIOR = enumerate_posterior(WEIGHTS)


def draw(probabilities, seed, count=20_000, stay=0.0):
    """Parent lists from a chain that repeats its last draw with probability `stay`."""
    rng = np.random.default_rng(seed)
    numbers = rng.choice(len(probabilities), count, p=probabilities / probabilities.sum())
    last_move = np.maximum.accumulate(np.arange(count) * (rng.random(count) >= stay))
    lists = np.where(adjacency(POSTERIOR.dags).swapaxes(1, 2), np.arange(4), -1)
    return -np.sort(-lists)[numbers[last_move]]


def test_the_numbers_of_dags_are_robinsons():
    assert [len(all_dags(size)[0]) for size in range(1, 6)] == [1, 3, 25, 543, 29281]
    assert all_dags(4)[1][0] == 24


@pytest.mark.parametrize("stay", [0.0, 0.7])
def test_p_values_of_sound_chains_are_uniform(stay):
    chains = (draw(POSTERIOR.probabilities, seed, 10_000, stay) for seed in range(40))
    fits = [whole_dag_test(chain, POSTERIOR) for chain in chains]
    assert all(fit.passed for fit in fits)
    assert stats.kstest([fit.p_value for fit in fits], "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    "bias",
    [
        all_dags(4)[1] ** 0.15,  # a trace of the order prior
        1.15 ** adjacency(POSTERIOR.dags)[:, 0, 1],
        1.3 ** (adjacency(POSTERIOR.dags).sum(axis=(1, 2)) % 2),  # all but hidden from the edges
    ],
)
def test_a_biased_sampler_fails(bias):
    chain = draw(POSTERIOR.probabilities * bias, 1, 80_000, stay=0.5)
    assert not whole_dag_test(chain, POSTERIOR).passed


def test_a_chain_that_hardly_moves_fails():
    with pytest.raises(AssertionError, match="too slowly"):
        assert_follows(draw(POSTERIOR.probabilities, 1, stay=0.999), POSTERIOR)


def test_one_cyclic_or_impossible_draw_fails():
    chain = draw(POSTERIOR.probabilities, 1)
    weights = WEIGHTS.copy()
    weights[0, 0b1110] = -np.inf
    with pytest.raises(AssertionError, match="impossible"):
        assert_follows(chain, enumerate_posterior(weights))
    chain[5] = -1
    chain[5, :2, 0] = 1, 0
    with pytest.raises(AssertionError, match="not a DAG"):
        assert_follows(chain, POSTERIOR)
