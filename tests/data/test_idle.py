"""Constant and empty columns are kept with no edges, and change nothing else."""

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.data.preparing import prepare
from bayesnet.data.variables import described_variables
from bayesnet.scores.registry import SCORES

ROWS = 80
IDLE = {"none": np.nan, "word": "same", "gappy": [2.5, None] * (ROWS // 2)}


def table(kind="gaussian"):
    return bn.simulate(4, ROWS, kind=kind, seed=1)[0]


def padded(data):
    """With the idle columns among the others."""
    return data.assign(**IDLE)[["none", "X0", "X1", "word", "X2", "X3", "gappy"]]


@pytest.mark.parametrize("column", [0, 1.5, "same", None, lambda t: t.X0 + 10.1 - t.X0])
def test_they_are_noted(column):
    dataset = prepare(table().assign(x=column), missing="error")
    assert dataset.names_where(dataset.idle) == ["x"]
    assert f"'x' is {'empty' if column is None else 'constant'}: kept" in " ".join(dataset.notes)


def test_they_cost_no_rows_and_sway_no_transform():
    data = np.exp(table())
    plain = prepare(data, transform=True)
    assert (
        prepare(padded(data), missing="drop", transform=True).varying().digest() == plain.digest()
    )
    assert plain.transforms


@pytest.mark.parametrize("score", [*SCORES, bn.BGe(alpha_w=7)], ids=str)
def test_no_score_gives_them_an_edge_or_changes_another(score):
    discrete = isinstance(score, str) and SCORES[score].columns == "categories"
    data = table("discrete" if discrete else "gaussian")
    found = bn.exact_edge_probabilities(padded(data), score).to_pandas()
    assert not found[list(IDLE)].values.any()
    assert not found.loc[list(IDLE)].values.any()
    expected = bn.exact_edge_probabilities(data, score).values
    np.testing.assert_allclose(found.loc[list(data), list(data)], expected, atol=1e-6)
    evidence = [bn.log_marginal_likelihood(each, score) for each in (data, padded(data))]
    assert evidence[0] == pytest.approx(evidence[1], abs=1e-4)


@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
@pytest.mark.parametrize("search", [bn.pc, bn.bfci])
def test_searches(search, kind):
    found = search(padded(table(kind)))
    assert found.names == tuple(padded(table(kind)))
    assert found.edge_strings() == search(table(kind)).edge_strings()


def test_boss():
    found, plain = bn.boss(padded(table()), "bge"), bn.boss(table(), "bge")
    assert (list(found), found.edge_strings()) == (list(padded(table())), plain.edge_strings())
    assert found.graph["score"] == plain.graph["score"]


@pytest.mark.parametrize("method", ["order", "structure"])
def test_samplers(method):
    data = padded(table())
    idata = bn.sample(data, "bge", method=method, seed=0, cores=1)
    assert bn.check(idata).converged
    assert not bn.adjacency_probabilities(idata).to_pandas()[list(IDLE)].values.any()


def test_their_families():
    fitted = bn.BGe().fit(padded(table()))
    assert fitted.local("word") == 0
    assert fitted.local("X0", ["X1", "none"]) == fitted.local("X0", ["X1"])
    for node, value in ((0, np.nan), (6, 2.5)):
        child = (
            fitted.posterior(node, []).draw(2, np.random.default_rng(0)).given(np.empty((0, 1, 3)))
        )
        np.testing.assert_array_equal(child.quantile(np.full((2, 3), 0.3)), np.full((2, 3), value))
        assert child.log_density(np.ones((1, 3))).tolist() == [[0, 0, 0]] * 2


def test_refusals():
    for run in (bn.boss, bn.pc, bn.exact_edge_probabilities):
        with pytest.raises(ValueError, match="'word' does not vary"):
            run(padded(table()), knowledge=bn.Knowledge(required=[("X0", "word")]))
    with pytest.raises(ValueError, match="nothing varies"):
        prepare(padded(table())[list(IDLE)])


def test_a_stored_run_reads_its_columns_as_it_did():
    data = table("discrete").assign(never=0)
    stored = prepare(data).describe()
    assert prepare(data, types=described_variables(stored)).idle[-1]
    del stored["idle"]  # as earlier versions saved it
    assert not prepare(data, types=described_variables(stored)).idle.any()


@pytest.mark.filterwarnings("error::bayesnet.ParentLimitWarning")
def test_queries_pass_over_them():
    data = table()[["X0", "X1"]].assign(X1=lambda t: t.X0 + t.X1)
    runs = [(bn.sample(x, "bge", method="exact", seed=0), x) for x in (data, data.assign(**IDLE))]
    plain, full = (bn.predictive_log_likelihood(idata, x, x[:5]) for idata, x in runs)
    np.testing.assert_allclose(plain, full, atol=0.02)
    made = bn.generate(*runs[1], rows=3, seed=0)
    assert made[list(IDLE)].fillna(0).values.tolist() == [[0, "same", 2.5]] * 3
