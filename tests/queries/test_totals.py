import arviz as az
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesnet as bn
from bayesnet import effect_table, total_effects
from bayesnet.queries.model import open_model
from benchmarks.coverage import LEVELS, one_data_set

CHAIN = bn.Knowledge(required=[("a", "b"), ("b", "c")], forbidden=[("a", "c")])


def exact(data, score="bge", **options):
    return bn.sample(data, score, method="exact", seed=1, progress=False, **options)


def chain(rows=60, seed=0):
    a, b, c = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"a": 5 + 10 * a, "b": 2 * a + b, "c": 100 * (c - 2 * a - b)})


@pytest.fixture(scope="module")
def run():
    data = bn.simulate(5, 80, seed=2)[0]
    return exact(data), data


def test_intervals_cover_on_data_from_the_prior():
    found = pd.DataFrame(one_data_set("matching prior", 3, 8, seed, 100) for seed in range(100))
    for level in LEVELS:
        share = found[f"randomised {level}"]
        assert abs(share.mean() - level) < 3.5 * share.sem()


def test_under_bic_one_slope_has_the_t_distribution_of_least_squares():
    data = chain(rows=8)
    effects = total_effects(exact(data, "bic", knowledge=CHAIN), data, "a", "b", scale="original")
    fit = stats.linregress(data["a"], data["b"])
    law = stats.t(6, fit.slope, fit.stderr)
    assert stats.kstest(effects["effect"].values.ravel(), law.cdf).pvalue > 0.001


def test_effects_add_over_paths_on_either_scale():
    dag = nx.DiGraph([("a", "b"), ("a", "c"), ("b", "d"), ("c", "d")])
    data, truth = bn.simulate(dag=dag, rows=20_000, seed=1)
    slope = nx.get_edge_attributes(truth, "coefficient")
    expected = slope["a", "b"] * slope["b", "d"] + slope["a", "c"] * slope["c", "d"]
    data["d"] *= 1000
    idata = exact(data, knowledge=bn.Knowledge(tiers=[["a"], ["b", "c"], ["d"]]))
    for scale, unit in (("standardized", 1), ("original", 1000)):
        row = effect_table(total_effects(idata, data, "a", "d", scale=scale)).iloc[0]
        assert abs(row["mean"] - unit * expected) < 4 * row["sd"] < 0.04 * unit


def test_no_effect_means_no_path_and_a_part_equals_the_whole(run):
    effects = total_effects(*run)
    chance = 1 - effects["no_effect"].mean(("chain", "draw")) - np.eye(5)
    np.testing.assert_allclose(chance, bn.path_probabilities(run[0]), atol=1e-12)
    for part in ({"source": ["X3"]}, {"target": ["X1"]}):
        found, whole = total_effects(*run, **part)["effect"], effects["effect"].sel(part)
        np.testing.assert_array_equal(found == 0, whole == 0)
        gaps = (found - whole).stack(all=("chain", "draw"))
        assert (abs(gaps.mean("all")) <= 0.005 + 4 * gaps.std("all") / 4000**0.5).all()


def test_arviz_and_the_table_agree(run):
    effects = total_effects(*run, "X0", ["X1", "X2"])
    summary, table = az.summary(effects, round_to=6), effect_table(effects).set_index("target")
    for name in ("X1", "X2"):
        for variable, column in (("effect", "mean"), ("no_effect", "no_effect")):
            mean = float(summary.loc[f"{variable}[X0, {name}]", "mean"])
            assert mean == pytest.approx(table.loc[name, column], abs=1e-5)
    assert "standard deviations" in table.attrs["scale"]
    assert len(effect_table(effects.sel(source="X0", target="X1"))) == 1


def test_covariance_weights_and_column_order_give_the_same_draws():
    data = chain()
    doubled = pd.concat([data, data])
    expected = total_effects(exact(doubled, lags=0), doubled[["c", "a", "b"]].assign(other=1))[
        "effect"
    ]
    covariance = bn.Covariance(doubled.cov(), 120)
    np.testing.assert_allclose(total_effects(exact(covariance), covariance)["effect"], expected)
    weighted = data.assign(count=2)
    idata = exact(weighted, weights="count", weight_kind="counts", lags=0)
    np.testing.assert_allclose(total_effects(idata, weighted, weights="count")["effect"], expected)
    with pytest.raises(ValueError, match="same `weights`"):
        total_effects(idata, weighted)


@pytest.mark.parametrize("score", ["bge", "bic"])
def test_rows_that_set_a_variable_do_not_inform_its_slopes(score):
    data = chain(4000).assign(target=["none", "b"] * 2000)
    rng = np.random.default_rng(1)
    data.loc[1::2, "b"] = rng.normal(size=2000)
    data["c"] = rng.normal(size=4000) - data["b"]
    idata = exact(data, score, interventions="target")
    effects = total_effects(idata, data, "a", "c", scale="original", interventions="target")
    assert float(effects["effect"].mean()) == pytest.approx(-0.2, abs=0.01)


@pytest.mark.parametrize("options", [{"imputations": 4}, {"missing": "drop"}])
def test_each_draw_meets_the_data_that_it_was_scored_on(options):
    data = chain()
    data.iloc[::4, 1] = np.nan
    idata = exact(data, prior="uniform", **options)
    scores, dags = idata["posterior"]["log_score"].values.ravel(), bn.dags(idata)
    for copy in open_model(idata, data, None, None, {}).copies:
        fitted, draws, dag = copy.fitted, copy.draws, dags[copy.draws[-1]]
        assert sum(fitted.local(x, dag.pred[x]) for x in dag) == pytest.approx(scores[draws[-1]])
    assert np.isfinite(total_effects(idata, data)["effect"]).all()


def test_a_transformed_column_has_no_original_scale_unless_it_only_mediates():
    data = chain(2000)
    data["b"] = np.exp(data["b"] / 2)
    idata = exact(data, knowledge=CHAIN, transform=True)
    assert total_effects(idata, data).attrs["scale"].endswith("after transforming b")
    effect = total_effects(idata, data, "a", "c", scale="original")["effect"]
    assert float(effect.mean()) == pytest.approx(-20, rel=0.05)
    with pytest.raises(ValueError, match="'b' is transformed"):
        total_effects(idata, data, "a", "b", scale="original")


def test_bad_requests_are_refused(run):
    idata, data = run
    changed = data.copy()
    changed.iloc[3, 3] += 1e-6
    for arguments, message in (
        ((changed,), "not the data"),
        ((bn.Covariance(data.cov(), 80),), "not the data"),
        ((data.drop(columns="X1"),), "no column named 'X1'"),
        ((data, "nope"), "no variable 'nope'"),
        ((data, []), "at least one"),
    ):
        with pytest.raises(ValueError, match=message):
            total_effects(idata, *arguments)
    with pytest.raises(ValueError, match="scale must be"):
        total_effects(idata, data, scale="raw")
    with pytest.raises(ValueError, match="'X4' are categorical"):
        total_effects(exact(data > 0, "bdeu"), data > 0)
