"""Ties are broken by the data, so names and the order of the columns change no result."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.data.ordering import data_order
from bayesnet.data.preparing import prepare
from bayesnet.search.imputation.imputer import impute


def ordered(data, **options):
    dataset = prepare(data, **options)
    return [dataset.names[column] for column in data_order(dataset)]


def disguised(data):
    """Other names and another order, and the way back to the old names."""
    back = dict(zip(data.columns[::-1], data.columns, strict=True))
    return data.set_axis(list(back), axis=1).sample(frac=1, axis=1, random_state=0), back


@pytest.mark.parametrize("rows", [12, 200])
def test_the_order_ignores_how_the_data_are_written(rows):
    data = bn.simulate(20, rows, seed=0)[0]
    assert ordered(bn.Covariance(data.cov(), rows), allow_collinear=True) == ordered(data)
    mixed = data.assign(X3=np.digitize(data.X3, [-1, 0]), X4=data.X4.mask(data.index < 3))
    rewritten = mixed.assign(X0=1e4 - 3 * mixed.X0, X3=mixed.X3.map(dict(enumerate("cab"))))
    assert ordered(rewritten.iloc[::-1, ::-1]) == ordered(mixed)
    counts = 1 + np.arange(rows) % 3
    assert ordered(mixed, weights=counts) == ordered(mixed.loc[mixed.index.repeat(counts)])


def test_names_do_not_settle_a_symmetric_design():
    balanced = pd.DataFrame(np.indices((2, 2, 3, 3)).reshape(4, -1).T, columns=list("abcd"))
    for data in (balanced, bn.simulate(2, 50, seed=0)[0]):
        renamed, back = disguised(data)
        assert [back[name] for name in ordered(renamed)] == ordered(data)


@pytest.mark.filterwarnings("ignore:The score check")
@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
@pytest.mark.parametrize("search", [bn.bfci, bn.bfci_score_check, bn.pc, bn.boss])
def test_renaming_changes_no_graph(search, kind):
    options = {"bes": True, "kicks": 1} if search is bn.boss else {"progress": False}
    for seed in range(6):
        data = bn.simulate(10, 200, mean_degree=3, kind=kind, seed=seed)[0]
        renamed, back = disguised(data)
        edges = (edge.split() for edge in search(renamed, **options).edge_strings())
        found = bn.MixedGraph.from_edges((back[a], symbol, back[b]) for a, symbol, b in edges)
        assert found.edge_strings() == search(data, **options).edge_strings()


@pytest.mark.parametrize(("kind", "score"), [("gaussian", bn.BGe()), ("discrete", bn.BDeu())])
def test_renaming_changes_no_imputation(kind, score):
    data = bn.simulate(6, 100, kind=kind, seed=0)[0]
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    renamed, back = disguised(data)
    plain, other = (impute(prepare(each), score, 1, 0)[0] for each in (data, renamed))
    columns = [plain.names.index(back[name]) for name in other.names]
    np.testing.assert_allclose(plain.table[:, columns], other.table)
