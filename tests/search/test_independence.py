"""Independence tests, the search for sepsets, and RICF."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayesnet as bn
from bayesnet._utils.clock import Clock
from bayesnet.scores.ancestral.ricf import MagLikelihood
from bayesnet.search.independence import fitted as fitted_tests
from bayesnet.search.independence.fitted import FittedTest
from tests.support.graph_cases import graph


@pytest.fixture(scope="module")
def data():
    return bn.simulate(9, 150, mean_degree=3, seed=1)[0]


def test_fisher_z_tests_the_correlation_of_residuals(data):
    design = np.column_stack([np.ones(len(data)), data[["X2", "X3"]]])
    pair = data[["X0", "X1"]].to_numpy()
    r = np.corrcoef((pair - design @ np.linalg.lstsq(design, pair)[0]).T)[0, 1]
    outcome = bn.FisherZ().fit(data).test("X0", "X1", ["X2", "X3"])
    assert outcome.statistic == pytest.approx(np.sqrt(145) * np.arctanh(r))
    assert outcome.p_value == pytest.approx(2 * stats.norm.sf(abs(outcome.statistic)))


def test_the_poisson_test_is_the_poisson_score_as_a_test(data):
    direct, scored = bn.PoissonBICTest(2).fit(data), bn.ScoreTest(bn.PoissonPrior(2)).fit(data)
    for x, y, *given in list(combinations(data, 4))[::9]:
        first, second = direct.test(x, y, given), scored.test(x, y, given)
        assert first.statistic == pytest.approx(second.statistic)
        assert first.independent == second.independent == (first.statistic < 0)


def test_g_squared_adds_up_the_strata_and_counts_weights():
    table = bn.simulate(4, 400, kind="discrete", mean_degree=3, seed=2)[0].astype(str)
    tables = [pd.crosstab(part["X0"], part["X1"]) for _, part in table.groupby("X2")]
    parts = [stats.chi2_contingency(each, False, "log-likelihood") for each in tables]
    statistic, freedom = sum(part.statistic for part in parts), sum(part.dof for part in parts)
    counted = table.value_counts().reset_index()
    for test in (bn.GSquared().fit(table), bn.GSquared().fit(counted, weights="count")):
        outcome = test.test("X0", "X1", ["X2"])
        assert outcome.statistic == pytest.approx(statistic)
        assert outcome.p_value == pytest.approx(stats.chi2.sf(statistic, freedom))


def test_a_table_too_sparse_to_test_is_not_called_independent():
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (100, 5)), columns=[*"vwxyz"])
    assert not bn.GSquared().fit(table).test("x", "y", ["v", "w", "z"]).independent
    assert bn.GSquared(min_count=0).fit(table).test("x", "y", ["v", "w", "z"]).p_value > 0


@pytest.mark.parametrize("test", [bn.FisherZ(0.2), bn.PoissonBICTest()])
def test_the_compiled_scan_finds_what_single_tests_find(data, test, monkeypatch):
    monkeypatch.setattr(fitted_tests, "_SUBSETS_PER_CALL", 3)
    fitted, hits = test.fit(data), 0
    for x, y in list(combinations(range(9), 2))[::3]:
        others = [node for node in range(9) if node not in (x, y)]
        for fixed, size in [(0, 1), (0, 3), (2, 1), (1, 3), (0, 7)]:
            arguments = x, y, others[fixed:], size, Clock(), others[:fixed]
            quick, plain = fitted.scan(*arguments), FittedTest.scan(fitted, *arguments)
            assert (quick and quick.nodes) == (plain and plain.nodes)
            assert quick is None or quick.strength == pytest.approx(plain.strength)
            hits += quick is not None
    assert 5 < hits < 55


def test_the_oracle_hides_latent_variables():
    oracle = bn.SeparationOracle(graph("a --> b, u --> b, u --> c"), latent=["u"])
    assert oracle.test("a", "c").independent
    assert not oracle.test("a", "c", ["b"]).independent
    with pytest.raises(ValueError, match="no variable 'u'"):
        oracle.test("a", "c", ["u"])


def test_tetrads_tests(shared):
    reference = shared / "reference"
    tables = {}
    for query in json.loads((reference / "tetrad_tests.json").read_text())["queries"]:
        if query["data"] not in tables:
            table = pd.read_csv(reference / query["data"])
            tests = bn.FisherZ(), bn.PoissonBICTest(1), bn.PoissonBICTest(2)
            tables[query["data"]] = [test.fit(table) for test in tests]
        fisher, *poisson = (
            t.test(query["x"], query["y"], query["z"]) for t in tables[query["data"]]
        )
        assert fisher.p_value == pytest.approx(query["fisher_z_p_scipy"], rel=1e-7)
        assert fisher.independent == query["fisher_z_independent"]
        for mean, outcome in enumerate(poisson, 1):
            assert outcome.statistic == pytest.approx(query[f"poisson_lambda{mean}_diff"], abs=1e-8)
            assert outcome.independent == query[f"poisson_lambda{mean}_independent"]


def test_ricf_finds_the_maximum_that_an_optimiser_finds(data):
    names = ["X0", "X1", "X2", "X3"]
    table = data[names] * [1, 2, 0.5, 1]
    sample = table.cov().to_numpy()

    def deviance(theta):
        slopes, errors = np.zeros((4, 4)), np.diag(np.exp(theta[:4]))
        slopes[1, 0], slopes[2, 3] = theta[4:6]
        errors[1, 2] = errors[2, 1] = np.tanh(theta[6]) * np.exp(theta[1:3].mean())
        effects = np.linalg.inv(np.eye(4) - slopes)
        model = effects @ errors @ effects.T
        return np.linalg.slogdet(model)[1] + np.trace(np.linalg.solve(model, sample))

    best = optimize.minimize(deviance, np.zeros(7), tol=1e-8)
    fit = bn.ricf(graph("X0 --> X1, X1 <-> X2, X3 --> X2"), table)
    assert fit.log_likelihood == pytest.approx(-75 * (4 * np.log(2 * np.pi) + best.fun))
    assert fit.coefficients.loc["X0", "X1"] == pytest.approx(best.x[4], abs=1e-4)
    assert fit.error_covariance.loc["X1", "X1"] == pytest.approx(np.exp(best.x[1]), abs=1e-4)
    assert fit.bic(2) == pytest.approx(fit.log_likelihood - 7 * np.log(150))


def test_only_changed_districts_are_refitted_and_the_others_cancel(data):
    names = list(data)
    common = "X0 <-> X1, X1 <-> X2, X6 --- X7, "
    model = MagLikelihood.of(data, names)
    before = model.districts(graph(common + "X3 --> X4, X5 --> X4", names).marks)
    after = model.districts(graph(common + "X3 --> X4", names).marks)
    assert [each.members for key, each in after.items() if before.get(key) is not each] == [[4]]
    local = bn.BIC().fit(data).local
    expected = local("X4", ["X3"]) - local("X4", ["X3", "X5"])
    assert model.bic_change(before, after, 1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ("X0 --- X1", {}, "undirected"),
        ("X0 o-> X1", {}, "circle"),
        ("X0 --> y", {}, "lack 'y'"),
        ("X0 <-> X1, X1 <-> X2", {"max_sweeps": 1}, "did not converge"),
    ],
)
def test_ricf_says_why_it_cannot_fit(data, edges, options, message):
    with pytest.raises(ValueError, match=message):
        bn.ricf(graph(edges), data, **options)


def test_tetrads_ricf(shared):
    for case in json.loads((shared / "reference/tetrad_ricf.json").read_text())["cases"]:
        mag = bn.MixedGraph.from_edge_strings(case["mag"], case["nodes"])
        fit = bn.ricf(mag, bn.Covariance(case["cov"], case["n"], case["nodes"]))
        scales = np.sqrt(np.diag(case["cov"]))
        errors = fit.covariance.to_numpy() - case["fitted_cov"]
        assert np.abs(errors / np.outer(scales, scales)).max() < 1e-7
        assert fit.log_likelihood == pytest.approx(case["loglik"], abs=1e-6)
        assert 2 * fit.bic() == pytest.approx(case["bic_c1"], abs=1e-6)
