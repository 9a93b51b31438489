"""The parts of the order sampler that four or five variables do not exercise."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesnet as bn
from bayesnet._jit.compiling import kernel
from bayesnet._jit.primitives import new_stream, rough_exp, uniform
from bayesnet.graphs.mixed_graph import edge_matrix
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.method import Order
from bayesnet.samplers.order.moves.swaps import Ladder
from bayesnet.samplers.order.rehearsal import rehearse
from bayesnet.samplers.order.sweep import run_sweeps
from bayesnet.samplers.order.table_building import TableBuilder
from bayesnet.samplers.order.tables import draw_part
from bayesnet.samplers.order.tuning.candidates import affordable, choose
from bayesnet.samplers.order.tuning.ladder import first_ladder, respace, tune_ladder
from bayesnet.samplers.order.tuning.record import Ranking
from bayesnet.samplers.run.schedule import planned_rounds
from tests.support.sampling import new_draws, target_of

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.usefixtures("chains_alone"),
]
HOTTEST = DIALS.ladder.hottest


@kernel
def fill_uniform(stream, out):
    for i in range(len(out)):
        out[i] = uniform(stream)


@kernel
def apply_rough_exp(values):
    for i in range(len(values)):
        values[i] = rough_exp(values[i])


@kernel
def fill_parts(tables, allowed, before, current, stream, out):
    for i in range(len(out)):
        out[i] = draw_part(tables, 0, allowed, before, current, stream)


def tables_of(rows):
    """Node 0 has the other six as candidates."""
    data, _ = bn.simulate(7, rows, mean_degree=4, seed=3)
    candidates = np.full((7, 6), -1, np.int16)
    candidates[0] = range(1, 7)
    held = np.full((1, 7, 1), -1, np.int16)
    return TableBuilder(target_of(data, score="bic", prior="uniform")).build(candidates, held, map)


def test_streams_are_numpys_sfc64():
    stream = new_stream(np.random.default_rng(0))
    reference = np.random.SFC64()
    reference.state = reference.state | {"state": {"state": stream.copy()}}
    drawn = np.empty(1000)
    fill_uniform(stream, drawn)
    np.testing.assert_allclose(drawn, reference.random_raw(1000) / 2.0**64, atol=1e-15)


@pytest.mark.parametrize("rows", [30, 3000, 300_000])
def test_subset_sums_hold_over_any_range_of_weights(rows):
    tables = tables_of(rows)
    masks = np.arange(64)
    expected = [special.logsumexp(tables.weight[:64][masks & ~mask == 0]) for mask in masks]
    np.testing.assert_allclose(tables.total[:64], expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("allowed", "before", "current"),
    [(63, -1, 0), (63, -1, 0b010001), (0b101101, -1, 0b000110), (0b111011, 0b011001, 999)],
)
def test_table_parts_are_drawn_by_weight(allowed, before, current):
    tables, drawn = tables_of(12), np.empty(40_000, np.int64)
    fill_parts(tables, allowed, before, current, new_stream(np.random.default_rng(1)), drawn)
    parts = np.array([mask for mask in range(64) if mask & ~allowed == 0])
    outcome = np.where((before >= 0) & (parts & ~before == 0), 999, parts)
    expected = pd.Series(special.softmax(tables.weight[parts])).groupby(outcome).sum()
    expected = expected[expected > 0]
    counts = pd.Series(drawn).value_counts()
    assert set(counts.index) <= set(expected.index)
    counts = counts.reindex(expected.index, fill_value=0)
    assert stats.chisquare(counts, expected * len(drawn)).pvalue > 1e-4


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("gaussian", {}),
        ("gaussian", {"candidates": 3, "replicas": 1}),
        ("gaussian", {"candidates": 4, "order_prior": True}),
        ("discrete", {"candidates": 5}),
    ],
)
def test_edges_match_the_exact_posterior_when_blocks_are_part_of_the_graph(kind, options):
    data, _ = bn.simulate(14, 60, kind=kind, mean_degree=2.5, levels=2, seed=4)
    problem = {"prior": bn.EdgePenalty(1), "max_parents": 3, "transform": False}
    problem["score"] = "bge" if kind == "gaussian" else "bdeu"
    order_prior = options.get("order_prior", False)
    exact = bn.exact_edge_probabilities(data, order_prior=order_prior, **problem).values
    result = bn.sample(data, sweeps=6000, draws=3000, seed=1, progress=False, **problem, **options)
    found = bn.edge_probabilities(result)
    tested = exact * (1 - exact) > 0.01
    z = (found.values - exact)[tested] / found["mcse"].values[tested]
    assert tested.sum() > 30
    assert np.abs(z).max() < 4.5
    assert 0.5 < np.mean(z**2) < 1.8


def test_parents_that_help_only_as_a_pair_are_found_among_many_variables():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(300, 45))).add_prefix("x")
    data["x7"] = data["x20"] ^ data["x33"] ^ (rng.random(300) < 0.05)
    result = bn.sample(data, "bdeu", seed=1, progress=False)
    trio = ["x7", "x20", "x33"]
    edges = bn.edge_probabilities(result).sel(source=trio, target=trio).values
    # Any of the three can be the child of the other two.
    assert edges.sum() == pytest.approx(2, abs=0.02)
    assert (edges[~np.eye(3, dtype=bool)] > 0.1).all()


def test_parents_that_help_only_as_a_pair_beside_a_third_are_found():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(2000, 40))).add_prefix("x")
    # x1 matters alone. x2 and x3 matter only together, and only once x1 is known.
    chance = 0.3 + 0.4 * data["x1"] + 0.2 * (2 * (data["x1"] ^ data["x2"] ^ data["x3"]) - 1)
    data["x0"] = (rng.random(2000) < chance).astype(int)
    result = bn.sample(data, "bdeu", seed=1, progress=False)
    group = ["x0", "x1", "x2", "x3"]
    blankets = bn.markov_blanket_probabilities(result).sel(source=group, target=group).values
    assert blankets[~np.eye(4, dtype=bool)].min() > 0.99


def test_each_of_four_in_a_parity_is_as_likely_to_be_the_child():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(1000, 18))).add_prefix("x")
    data["x0"] = data["x1"] ^ data["x2"] ^ data["x3"] ^ (rng.random(1000) < 0.15)
    found = bn.edge_probabilities(
        bn.sample(data, "bdeu", max_parents=4, seed=1, progress=False)
    ).values
    exact = bn.exact_edge_probabilities(data, "bdeu", max_parents=4).values
    assert exact[:4, :4].sum() > 2.9
    np.testing.assert_allclose(found, exact, atol=4 * 0.02)


def test_a_block_of_the_whole_graph_leaves_a_poor_mode_at_once():
    data = bn.simulate(14, 3000, mean_degree=5, seed=0)[0]
    method = Order(target_of(data, score="bic"), False, 1, 13)
    best = bn.exact_edge_probabilities(data, "bic").values
    for seed in range(5):
        state = method.start(1, np.random.default_rng(seed), lambda: False)
        method.tuning = {}
        for _ in range(5):
            method.adapt([state], map)
        draws = new_draws(method.target, 1)
        method.advance(state, 1, draws)
        edges = edge_matrix(draws.parents[0])
        assert (edges | edges.T)[best + best.T > 0.999].all()
        assert not edges[best + best.T < 0.001].any()


def test_the_rehearsal_compiles_the_form_that_runs_use():
    rehearse()
    bn.sample(bn.example_data(), "bic", sweeps=20, progress=False)
    assert len(run_sweeps.signatures) == 1


def test_the_rough_exponential_is_within_four_percent():
    exponents = np.linspace(-100, 100, 5001)
    rough = exponents.copy()
    apply_rough_exp(rough)
    np.testing.assert_allclose(rough, np.exp(exponents), rtol=0.04)


def test_tables_stay_within_their_memory_bound():
    nodes = 3000
    ones = np.ones((nodes, 40), np.float32)
    ranking = Ranking(np.tile(np.arange(40, dtype=np.int16), (nodes, 1)), ones, ones)
    candidates, _ = choose(ranking, np.full((nodes, 18), -1, np.int16), 18, 1)
    sizes = (candidates >= 0).sum(axis=1)
    assert 2**22 < (2**sizes).sum() <= 2**23


def test_tables_are_smaller_where_scores_are_costly():
    sizes = [affordable(20_000, costliness) for costliness in (1, 50, 5000)]
    assert sizes == [18, 11, 6]


def test_the_ladder_closes_up_where_swaps_fail():
    betas = np.geomspace(1, HOTTEST, 4)
    even = respace(betas, np.array([0.6, 0.6, 0.6]))
    np.testing.assert_allclose(even, betas)
    assert respace(betas, np.array([0.3, 0.9, 0.9]))[1] > betas[1]
    assert respace(betas, np.zeros(3))[-1] > 2 * HOTTEST


def test_a_fixed_budget_is_kept():
    for draws, sweeps in itertools.product((1, 7, 1000), (1, 50, 999, 1001, 54_321)):
        *warm_up, last = planned_rounds(draws, sweeps)
        assert all(x.warm_up for x in warm_up)
        assert (last.warm_up, last.draws) == (False, min(draws, sweeps))
        assert sweeps - last.draws < last.thin * last.draws <= sweeps
        assert sum(x.thin * x.draws for x in (*warm_up, last)) <= sweeps + sweeps // 3


def test_a_ladder_that_is_blocked_twice_running_is_shortened():
    free = Ladder(None, None, swaps=np.array([[50.0, 50.0], [100, 100]]), round_trips=[9])
    stuck = Ladder(None, None, swaps=np.array([[50.0, 0.0], [100, 100]]), round_trips=[0])
    ladder = tune_ladder(first_ladder(3, 4), [free, stuck])
    assert ladder.hottest == HOTTEST
    assert tune_ladder(ladder, [free, free]).hottest == HOTTEST
    assert tune_ladder(ladder, [free, stuck]).betas[-1] > 3 * HOTTEST
