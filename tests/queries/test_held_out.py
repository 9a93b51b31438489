import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayesnet as bn
from bayesnet.posterior.schema import settings_of
from bayesnet.queries.prediction import held_out
from bayesnet.queries.prediction.held_out import predictive_log_likelihood


def split(kind, rows=40):
    data, dag = bn.simulate(4, rows + 3, kind=kind, mean_degree=2.5, seed=5)
    return data[:rows], data[rows:], dag


def exact(data, score=None, **options):
    return bn.sample(data, score, method="exact", seed=1, progress=False, **options)


def graph_score(score, data, dag, **options):
    fitted = score.fit(data, **options)
    return sum(fitted.local(node, dag.pred[node]) for node in dag)


@pytest.mark.parametrize("intervened", [False, True])
@pytest.mark.parametrize(
    ("kind", "score"),
    [
        ("gaussian", bn.BGe(standardize=False)),
        ("gaussian", bn.BGe(standardize=False, alpha_mu=3, alpha_w=12, precompute=False)),
        ("discrete", bn.BDeu(ess=4)),
    ],
)
def test_one_dag_predicts_by_the_ratio_of_marginal_likelihoods(kind, score, intervened):
    train, test, dag = split(kind)
    train, test = (part * 3 + 7 for part in (train, test))
    options = {"interventions": "set"} if intervened else {}
    if intervened:
        train, test = train.assign(set=["none", "X1"] * 20), test.assign(set=["X2", "none", "X1"])
    before = graph_score(score, train, dag, **options)
    expected = [
        graph_score(score, pd.concat([train, test.loc[[row]]]), dag, **options) - before
        for row in test.index
    ]
    found = predictive_log_likelihood(dag, train, test.iloc[:, ::-1], score=score, **options)
    np.testing.assert_allclose(found, expected)
    assert found.index.equals(test.index)


@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
def test_a_result_averages_the_densities_of_its_dags(kind, monkeypatch):
    train, test, _ = split(kind)
    score = "bge" if kind == "gaussian" else "bdeu"
    idata = exact(train, score).isel(draw=slice(5))
    each = [predictive_log_likelihood(dag, train, test, score=score) for dag in bn.dags(idata)]
    monkeypatch.setattr(held_out, "_BLOCK_CELLS", 40)
    found = predictive_log_likelihood(idata, train, test)
    np.testing.assert_allclose(found, logsumexp(each, axis=0) - np.log(20))


def test_bic_gives_the_usual_prediction_interval():
    train, test, _ = split("gaussian", rows=10)
    train, test = train[["X0"]], test[["X0"]]
    law = stats.t(9, train["X0"].mean(), train["X0"].std() * np.sqrt(1.1))
    found = predictive_log_likelihood(nx.empty_graph(["X0"], nx.DiGraph), train, test, score="bic")
    np.testing.assert_allclose(found, law.logpdf(test["X0"]))


def test_the_density_integrates_to_one_in_the_original_units():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    train = pd.DataFrame({"x": 50 * x, "y": np.exp((x + noise) / 2)})
    idata = exact(train, "bge", transform=True).isel(draw=slice(5))
    assert list(settings_of(idata)["data"]["transforms"]) == ["y"]
    xs, ys = np.linspace(-300, 300, 60), np.append(np.linspace(-1, 3, 900), np.geomspace(3, 99, 90))
    grid = pd.DataFrame({"x": np.repeat(xs, len(ys)), "y": np.tile(ys, len(xs))})
    density = np.exp(predictive_log_likelihood(idata, train, grid)).values.reshape(len(xs), -1)
    assert np.trapezoid(np.trapezoid(density, ys), xs) == pytest.approx(1, abs=0.002)


def test_bad_requests_are_refused():
    train, test, dag = split("discrete")
    numbers = split("gaussian")[0]
    for data, rows, message in (
        (train, test.assign(X1=9), "'X1' holds '9', outside its levels"),
        (train, test.assign(X1=np.nan), "missing values in 'X1'"),
        (train, test.drop(columns="X2"), "no column named 'X2'"),
        (train, test[:0], "at least one row"),
        (train.drop(columns="X2"), test, "must share 'X2'"),
        (bn.Covariance(numbers.cov(), 40), numbers, "no means"),
    ):
        with pytest.raises(ValueError, match=message):
            predictive_log_likelihood(dag, data, rows)
    with pytest.raises(ValueError, match="has its own 'score'"):
        predictive_log_likelihood(exact(train), train, test, score="bdeu")
