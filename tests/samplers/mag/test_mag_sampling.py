"""`sample` with confounders: its posterior, its options and its limits."""

from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.graphs.ancestral.editing import SPOUSE
from bayesnet.graphs.ancestral.lists import kinds_of
from bayesnet.posterior.schema import lists_of, log_score_of
from bayesnet.samplers.mag.grafting import graft
from bayesnet.samplers.mag.posterior import MagTarget
from tests.support.mags import confounded, kinds_from
from tests.support.runs import UNCONVERGED
from tests.support.sampling import table, target_of

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)
QUIET = {"seed": 1, "progress": False, "cores": 1}
SHORT = QUIET | {"confounders": True, "sweeps": 200, "draws": 200, "chains": 2}


def assert_close(ours, theirs):
    error = np.hypot(ours["mcse"], theirs["mcse"] if "mcse" in theirs.coords else 0).values
    assert (np.abs(ours.values - theirs.values) <= 4.5 * error + 0.003).all()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("numbers", {"score": "bic", "confounders": 2.0, "max_parents": 2}),
        ("numbers", {"score": "bge", "confounders": True, "replicas": 1}),
        ("mixed", {"confounders": 1.0}),
    ],
)
@pytest.mark.filterwarnings("ignore::bayesnet.ParentLimitWarning")
def test_the_sampler_agrees_with_exact_draws(kind, options):
    data = table(4, 100, kind)
    sampled = bn.sample(data, **options, **QUIET)
    exact = bn.sample(data, **options | {"replicas": None}, method="exact", draws=5000, **QUIET)
    assert bn.check(sampled).converged
    for feature in (bn.edge_probabilities, bn.confounding_probabilities):
        assert_close(feature(sampled), feature(exact))


def test_a_tiny_rho_gives_the_posterior_over_dags():
    data = table(5, 60)
    result = bn.sample(data, "bge", confounders=1e-9, **QUIET)
    assert not bn.confounding_probabilities(result).any()
    assert_close(bn.edge_probabilities(result), bn.exact_edge_probabilities(data, "bge"))


def test_running_scores_are_those_of_the_graphs_beyond_one_word_of_nodes():
    data = bn.simulate(70, 300, latents=12, seed=1)[0]
    result = bn.sample(data, "bge", **SHORT | {"sweeps": 30, "draws": 10})
    kinds = kinds_of(**{name: np.concatenate(x) for name, x in lists_of(result).items()})
    fresh = MagTarget(target_of(data, score="bge"), 0.5).log_weights(kinds)
    np.testing.assert_allclose(log_score_of(result).ravel(), fresh, rtol=1e-12)
    assert (kinds[:, 64:] == SPOUSE).any()
    assert all(map(bn.is_legal_mag, bn.mags(result)))


@pytest.mark.parametrize("rows", [30, 10**4, 10**9])
@pytest.mark.parametrize("score", ["bge", "bic", "poisson", "zhang-shen"])
@pytest.mark.filterwarnings("ignore::bayesnet.ParentLimitWarning")
def test_no_mag_far_outscores_the_best_dag_on_data_from_a_dag(score, rows):
    data, dag = bn.simulate(8, 30, mean_degree=3, seed=2)
    if rows > len(data):  # the covariance that such a sample would have
        spread = np.linalg.inv(np.eye(8) - nx.to_numpy_array(dag, list(data), weight="coefficient"))
        data = bn.Covariance(spread.T @ spread, rows)
    model = {"score": bn.ZhangShen(m0=0) if score == "zhang-shen" else score}
    dags = bn.sample(data, **model, method="exact", **QUIET)
    assert log_score_of(bn.sample(data, **model, **SHORT)).max() < log_score_of(dags).max() + 5


def test_tiers_forbid_causes_but_not_confounding():
    knowledge = bn.Knowledge(tiers=[["a", "d"], ["b", "c"]], forbidden=[("b", "c"), ("c", "b")])
    result = bn.sample(confounded(), "bge", knowledge=knowledge, **SHORT)
    assert not bn.path_probabilities(result).sel(source=["b", "c"], target=["a", "d"]).any()
    assert bn.confounding_probabilities(result).sel(source="b", target="c") > 0.99
    assert bn.is_legal_pag(bn.consensus(result))


def test_gaps_weights_and_constant_columns():
    data = confounded().assign(still=1.0)
    data.loc[::9, "a"] = np.nan
    weights = np.arange(len(data)) % 2 + 1
    result = bn.sample(
        data, "bge", prior=bn.EdgePenalty(4), weights=weights, imputations=2, **SHORT
    )
    assert bn.confounding_probabilities(result).sel(source="b", target="c") > 0.9
    assert not bn.adjacency_probabilities(result).sel(source="still").any()


@pytest.mark.parametrize("categories", [False, True])
def test_what_the_rows_of_a_group_share_is_no_hidden_cause(categories):
    rng = np.random.default_rng(0)
    site = np.arange(1200) % 12
    a, d = rng.normal(size=(2, len(site)))
    shared = np.linspace(-2, 2, 12)[site]
    data = confounded(len(site), seed=1)
    data = data.assign(a=a, d=d, b=a + shared + data["a"], c=d + shared + data["d"], site=site)
    if categories:
        data["c"] = np.where(data["c"] > 0, "high", "low")
    result = bn.sample(data, groups="site", **SHORT)
    assert bn.adjacency_probabilities(result).sel(source="b", target="c") < 0.5
    assert bn.consensus(result).names == tuple("abcd")
    assert {tuple(sorted(x)) for x in bn.edge_table(result, 0.9).values[:, :2]} == {
        ("a", "b"),
        ("c", "d"),
    }


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("method", ["order", "exact"])
def test_the_smallest_tables(size, method):
    result = bn.sample(table(2).iloc[:, :size], "bge", method=method, **SHORT)
    assert len(bn.pag_table(result)) == len(bn.edge_table(result)) == size - 1
    assert bn.hidden_cause_probability(result) == 0
    assert bn.is_legal_pag(bn.consensus(result))
    assert bn.likeliest_pags(result)["probability"].sum() == pytest.approx(1)


def test_cores_executors_and_checkpoints_change_nothing(tmp_path):
    data, path = confounded(), tmp_path / "run.nc"
    first = bn.sample(data, "bge", checkpoint=path, **SHORT)
    with ThreadPoolExecutor(2) as executor:
        second = bn.sample(data, "bge", executor=executor, **SHORT | {"cores": 2})
    np.testing.assert_equal(lists_of(first), lists_of(second))
    resumed = [bn.sample(data, resume=x, **SHORT | {"confounders": 0.5}) for x in (first, path)]
    np.testing.assert_equal(*map(lists_of, resumed))
    for other in (False, 1.0):
        with pytest.raises(ValueError, match="Cannot resume"):
            bn.sample(data, resume=path, **SHORT | {"confounders": other})


def test_a_limit_that_binds_is_warned_of():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(2000, 11))
    chain = hidden[:, 1:] + hidden[:, :-1] + 0.3 * rng.normal(size=(2000, 10))
    with pytest.warns(bn.ParentLimitWarning, match="limit on confounding"):
        bn.sample(chain, "bge", **SHORT | {"sweeps": 100})


def test_a_graft_takes_only_the_better_pieces():
    data = confounded().join(confounded(seed=1).add_suffix("2"))
    posterior = MagTarget(target_of(data, score="bge"), 0.5)
    first, second = ["a --> b", "b <-> c", "d --> c"], ["a2 --> b2", "b2 <-> c2", "d2 --> c2"]
    kinds = kinds_from(first, data)
    graft(posterior, kinds, kinds_from(second, data), 12)
    np.testing.assert_equal(kinds, kinds_from(first + second, data))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confounders": 0}, "confounders must be a finite number above 0"),
        ({"confounders": "yes"}, "confounders must be"),
        ({"method": "structure"}, "method must be one of order, exact"),
        ({"order_prior": True}, "order_prior cannot be used"),
        ({"lags": 1}, "cannot be used with `?lags"),
        ({"candidates": 3}, "candidates cannot be used"),
        ({"score": "mixed-bic"}, "'mixed-bic' does not treat equivalent graphs alike"),
        ({"score": bn.BIC(singularity_lambda=0.1)}, "'bic' does not treat"),
        ({"score": lambda name, parents: 0.0}, "'custom' does not treat"),
        ({"score": "bdeu", "data": table(3, 50, "categories")}, "cannot use the score 'bdeu'"),
        (
            {"data": table(3).assign(set=["a", "none"] * 15), "interventions": "set"},
            "interventions",
        ),
        ({"data": np.random.default_rng(0).normal(size=(30, 6)), "method": "exact"}, "at most 5"),
        ({"data": bn.Covariance(np.eye(301), 500)}, "at most 300 variables"),
    ],
)
def test_what_it_cannot_take_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        bn.sample(**{"data": table(3), "score": "bge"} | SHORT | options)
