"""Parents that help only all together are found among more variables than exact sums can take."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.data.preparing import prepare
from bayesnet.samplers.order.table_building import TableBuilder
from bayesnet.samplers.shared.products import ProductSearch, signs_of, striking_sets
from tests.support.sampling import parity, target_of


def excess(values, members):
    chosen = values[list(members)]
    found = abs(chosen.prod(axis=0).mean() - chosen.mean(axis=1).prod())
    return found * (found > np.abs(np.triu(np.cov(chosen, bias=True), 1)).max())


@pytest.mark.parametrize(("size", "rows"), [(3, 70), (4, 1024), (5, 2500), (8, 300)])
def test_each_column_keeps_the_set_that_plain_arithmetic_gives(size, rows):
    rng = np.random.default_rng(size)
    minus = rng.random((8, rows)) < rng.uniform(0.4, 0.6, (8, 1))
    minus[7] = np.bitwise_xor.reduce(minus[7 - (size - 1) : 7]) ^ (rng.random(rows) < 0.2)
    minus[0] = np.bitwise_xor.reduce(minus[1:size]) ^ (rng.random(rows) < 0.1)
    found = {x: excess(1.0 - 2 * minus, x) for x in combinations(range(8), size)}
    floor = (2 * np.log(len(found)) / rows) ** 0.5
    best = {max((x for x in found if column in x), key=found.get) for column in range(8)}
    expected = sorted(list(x) for x in best if found[x] > floor)
    assert tuple(range(size)) in best
    assert striking_sets(minus, size, map).tolist() == expected


def test_a_weighted_row_counts_as_so_many_rows():
    data = parity(4, 3, rows=400)
    counted = data.value_counts().reset_index()
    repeated = counted.loc[counted.index.repeat(counted["count"])].drop(columns="count")
    signs = signs_of(prepare(counted, weights="count"), 400)
    np.testing.assert_array_equal(signs, signs_of(prepare(repeated), 400))


def test_knowledge_decides_who_can_be_the_child():
    knowledge = bn.Knowledge(forbidden=[("x0", "x1")], required=[("x9", "x2")])
    target = target_of(parity(10, 3), score="bdeu", knowledge=knowledge)
    families = {child: set(x) for child, x in ProductSearch(target).families(3, 250, map)}
    assert families == {0: {1, 2, 3}, 2: {0, 1, 3}, 3: {0, 1, 2}}


def test_a_family_that_pruning_gave_up_gets_its_true_weight_and_so_do_those_above():
    target = target_of(parity(7, 4), score="bdeu")
    candidates, held = np.full((7, 6), -1, np.int16), np.full((1, 7, 4), -1, np.int16)
    candidates[0], true = range(1, 7), target.subset_weights(0, range(1, 7))
    sets = [0b1111, 0b11111, 0b101111]
    assert (TableBuilder(target).build(candidates, held, map).weight[sets] < true[0]).all()
    held[0, 0] = range(1, 5)
    corrected = TableBuilder(target).build(candidates, held, map)
    np.testing.assert_allclose(corrected.weight[sets], true[sets])


def assert_exact_among_the_first(data, count, edges):
    """The other columns are noise. The exact sums keep the few that chance has linked to these."""
    group, options = list(data)[:count], {"score": "bdeu", "prior": bn.EdgePenalty(3)}
    shuffled = data.iloc[:, np.random.default_rng(0).permutation(data.shape[1])]
    result = bn.sample(shuffled, seed=1, progress=False, **options)
    links = bn.adjacency_probabilities(result).to_pandas()[group].drop(group).max(axis=1)
    exact = bn.exact_edge_probabilities(data[[*group, *links.nlargest(5).index]], **options)
    found, exact = (
        x.sel(source=group, target=group) for x in (bn.edge_probabilities(result), exact)
    )
    assert exact.sum() == pytest.approx(edges, abs=0.1)
    np.testing.assert_allclose(found, exact, atol=4 * 0.02)


@pytest.mark.parametrize(("variables", "parents", "levels"), [(25, 6, 2), (40, 4, 2), (25, 3, 3)])
def test_a_planted_parity_gets_its_exact_probabilities(variables, parents, levels):
    assert_exact_among_the_first(parity(variables, parents, levels=levels), parents + 1, parents)


def test_a_parity_is_found_beside_a_parent_that_helps_alone():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(3000, 24))).add_prefix("x")
    odd = data[["x1", "x2", "x3", "x4"]].sum(axis=1) % 2
    data["x0"] = (rng.random(3000) < 0.02 + 0.48 * odd + 0.48 * data["x5"]).astype(int)
    assert_exact_among_the_first(data, 6, 5)
