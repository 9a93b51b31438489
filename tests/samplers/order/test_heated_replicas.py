"""Heated replicas follow their stated target, birth times included.

The edges of the cold replica hardly show a fault here. At beta, the target is

    prod_v f_v(Pa_v) exp(-(t_v - m_v)) * exp((beta - 1) E),

where E depends on the graph and the order alone. Given those two, the gap before each birth is
exponential, and its rate is the number of unborn nodes whose parents are all born.
"""

from itertools import permutations

import numpy as np
import pytest
from scipy import special, stats

from bayesnet.samplers.order.conversion import join_parents
from bayesnet.samplers.order.method import Order
from bayesnet.samplers.order.replica import Replica
from tests.support.enumeration import SIGNIFICANCE, chi_squared, dags_of_order, family_weights
from tests.support.sampling import new_draws, table, target_of

SIZE = 4
NODES = np.arange(SIZE)
BETAS = np.array([1.0, 0.4, 0.1])
STATES = [
    (order, tuple(dag)) for order in permutations(range(SIZE)) for dag in dags_of_order(order)
]
ORDERS, DAGS = map(np.array, zip(*STATES, strict=True))
BORN = np.cumsum(1 << ORDERS, axis=1) - (1 << ORDERS)  # (state, place): the nodes born before
RATES = (((BORN[..., None] >> NODES & 1) == 0) & ((DAGS[:, None] & ~BORN[..., None]) == 0)).sum(2)


def state_probabilities(method, beta):
    """The target of each pair of an order and a DAG, with the times integrated out."""
    weights, masks = family_weights(method.target), np.arange(1 << SIZE)
    within = (masks & ~masks[:, None]) == 0
    sums = special.logsumexp(np.where(within, weights[:, None], -np.inf), axis=2)
    candidates = np.array(
        [sum(1 << int(x) for x in row[row >= 0]) for row in method.tuning["candidates"]]
    )
    gains = weights[NODES, DAGS] - weights[NODES, DAGS & candidates]
    energy = (sums[ORDERS, BORN & candidates[ORDERS]] + np.maximum(gains, 0)).sum(axis=1)
    log_mass = weights[NODES, DAGS].sum(axis=1) + (beta - 1) * energy
    return special.softmax(log_mass - method.births * np.log(RATES).sum(axis=1))


def watch_replicas(method, count, thin):
    """The (rung, draw) places in `STATES`, and the (rung, draw, place) gaps before births."""
    state = method.start(0, np.random.default_rng(1), lambda: False)
    for _ in range(6):  # late rounds are the most heated
        method.adapt([state], map)
        method.advance(state, 1, new_draws(method.target, 100))
    method.tuning["betas"] = BETAS
    parents = np.full((count, *state["extras"].shape), -1, np.int16)
    times, draw = np.empty((count, *state["time"].shape)), new_draws(method.target, 1)
    chain = Replica(*(state[name] for name in Replica._fields))
    for graphs, time in zip(parents, times, strict=True):
        method.advance(state, thin, draw)
        join_parents(method.tuning["candidates"], chain, graphs)
        graphs[:], time[:] = graphs[state["replica_at"]], chain.time[state["replica_at"]]
    dags = np.where(parents >= 0, 1 << np.maximum(parents, 0), 0).sum(axis=-1)
    number = {key: index for index, key in enumerate(STATES)}
    seen = zip(times.argsort().reshape(-1, SIZE), dags.reshape(-1, SIZE), strict=True)
    numbers = np.reshape([number[tuple(order), tuple(dag)] for order, dag in seen], (count, -1))
    return numbers.T, np.diff(np.sort(times), prepend=0).swapaxes(0, 1)


@pytest.mark.parametrize(("order_prior", "candidates"), [(False, 1), (False, 2), (True, 2)])
def test_every_replica_has_its_law_of_graphs_orders_and_times(order_prior, candidates):
    target = target_of(table(SIZE, rows=40), score="bge", prior="uniform")
    method = Order(target, order_prior, len(BETAS), candidates)
    numbers, gaps = watch_replicas(method, count=2000, thin=48 if order_prior else 96)
    for beta, states, waits in zip(BETAS, numbers, gaps, strict=True):
        assert chi_squared(states[None], state_probabilities(method, beta))[0] > SIGNIFICANCE
        law = stats.beta(1, SIZE) if order_prior else stats.expon
        for scaled in (waits if order_prior else waits * RATES[states]).T:
            assert stats.kstest(scaled, law.cdf).pvalue > SIGNIFICANCE
    # The test can tell a heated replica from a cold one.
    assert chi_squared(numbers[-1:], state_probabilities(method, 1.0))[0] < SIGNIFICANCE
