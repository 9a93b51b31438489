import arviz as az
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.signal import lfilter
from scipy.special import expit

import bayesnet as bn
from tests.support.queries import TRIAL_TIERS, exact, joint_table, trial


@pytest.fixture(scope="module")
def run(request):
    data = trial()
    return exact(data, getattr(request, "param", None), knowledge=TRIAL_TIERS), data


def assert_near(draws, truth, widest):
    assert abs(float(draws.mean()) - truth) < 3.5 * float(draws.std()) < 3.5 * widest


def test_differences_ratios_and_odds_ratios_match_the_experiment(run):
    low, high = ((trial(100_000, 1, drug)["died"] == "yes").mean() for drug in (0, 1))
    odds = high / (1 - high) / (low / (1 - low))
    for measure, truth in ("difference", high - low), ("ratio", high / low), ("odds_ratio", odds):
        draws = bn.effect(*run, "drug", "died", measure=measure)
        assert draws.dims == ("chain", "draw")
        assert_near(draws, truth, 0.04)
    assert "probability that died is yes, at drug = 1 against drug = 0" in draws.attrs["scale"]
    assert_near(bn.effect(*run, "drug", "died", (1, 0), level="no"), high - low, 0.03)


@pytest.mark.parametrize("run", ["mixed-bic", None], indirect=True)
def test_a_subgroup_has_its_own_effect(run):
    for within, truth in ({"sex": "m"}, -2), ({"sex": "f", "age": (55, None)}, -1), (None, -1.5):
        assert_near(bn.effect(*run, "drug", "marker", within=within), truth, 0.1)


def test_a_subgroup_that_the_source_shapes_keeps_its_own_rows(run):
    """Those who died untreated would all have died untreated, and fewer if treated."""
    within = {"drug": 0, "died": "yes"}
    means = bn.effect(*run, "drug", "died", measure="mean", within=within).mean(("chain", "draw"))
    assert means.sel(value=0) == pytest.approx(1)
    assert 0.3 < means.sel(value=1) < 0.7


def test_several_sources_are_set_together(run):
    both = bn.effect(*run, ["drug", "age"], "marker", {"age": (50, 70), "drug": (0, 1)})
    assert_near(both, 2 - 1.5, 0.15)
    blocked = bn.effect(*run, ["drug", "marker"], "died", [(0, 1), (0, 0)])
    assert_near(blocked, 0, 0.07)


def test_no_path_is_no_effect_and_arviz_reads_the_draws(run):
    draws = bn.effect(*run, "marker", "drug", (0, 1), measure="ratio")
    assert (draws == 1).all()
    assert bn.effect_table(draws).loc[0, "no_effect"] == 1
    draws = bn.effect(*run, "sex", "drug")
    chance = bn.path_probabilities(run[0]).sel(source="sex", target="drug")
    assert bn.effect_table(draws).loc[0, "no_effect"] == pytest.approx(1 - float(chance))
    draws = bn.effect(*run, "drug", "marker")
    assert float(az.summary(draws, round_to=5)["mean"].iloc[0]) == pytest.approx(
        float(draws.mean()), 1e-3
    )


def test_a_dose_response_curve_is_tabulated_and_drawn(run):
    curve = bn.effect(*run, "marker", "died", [-2, 0, 2], measure="mean")
    table = bn.effect_table(curve)
    assert table["value"].tolist() == [-2, 0, 2]
    np.testing.assert_allclose(table["mean"], [0.119, 0.5, 0.881], atol=0.04)
    ax = bn.plot_effect(curve, ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), table["mean"])
    ax = bn.plot_effect(bn.effect(*run, "drug", "marker"), ax=Figure().subplots())
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)


def test_the_effect_on_each_level_equals_the_truncated_product():
    data, dag = bn.simulate(5, 2000, kind="discrete", mean_degree=3, seed=3)
    source, *_, target = nx.dag_longest_path(dag)
    cut = dag.copy()
    cut.remove_edges_from(list(cut.in_edges(source)))
    joint = joint_table(cut, data)
    sums = joint.groupby([source, target])["p"].sum().unstack()
    truth = sums.div(sums.sum(axis=1), axis=0)
    found = bn.effect(dag, data, source, target, measure="mean", guard=False, rows=32, score="bdeu")
    assert found.dims == ("chain", "draw", "level", "value")
    np.testing.assert_allclose(found.mean(("chain", "draw")).T, truth, atol=0.015)
    assert len(bn.plot_effect(found, ax=Figure().subplots()).lines) == 3


def test_a_linear_effect_is_the_sum_over_paths_even_from_a_covariance():
    data, dag = bn.simulate(6, 500, mean_degree=3, seed=2)
    source, *_, target = nx.dag_longest_path(dag)
    for given in (data, bn.Covariance(data.cov(), 500)):
        idata = exact(given, "bge")
        draws = bn.effect(idata, given, source, target, (0, 2), guard=False)
        paths = bn.total_effects(idata, given, source, target, scale="original", guard=False)
        assert draws.attrs["rows"] == 2
        gaps = (draws - 2 * paths["effect"].squeeze()).values
        assert abs(gaps.mean()) < 4 * gaps.std() / 20 < 0.05


def test_a_transformed_column_has_its_effect_in_its_own_units():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    data = pd.DataFrame({"x": x, "y": np.exp(0.5 * x + 0.5 * noise)})
    idata = exact(data, "bge", transform=True, knowledge=bn.Knowledge(tiers=[["x"], ["y"]]))
    assert "y" in bn.settings_of(idata)["data"]["transforms"]
    assert_near(bn.effect(idata, data, "x", "y", (0, 1)), np.exp(0.625) - np.exp(0.125), 0.04)


def test_weak_confounders_do_not_bias_the_effect():
    rng = np.random.default_rng(4)
    causes = rng.normal(size=(400, 6))
    x = causes.sum(axis=1) * 0.5 + rng.normal(size=400)
    y = 0.5 * x + causes.sum(axis=1) * 0.06 + rng.normal(size=400)
    data = pd.DataFrame(causes).add_prefix("w").assign(x=x, y=y)
    tiers = [list(data)[:6], ["x"], ["y"]]
    idata = exact(data, "bge", knowledge=bn.Knowledge(tiers=tiers))
    adjusted = np.linalg.lstsq(np.column_stack([x, causes, 0 * x + 1]), y)[0][0]
    safe, bare = (bn.effect(idata, data, "x", "y", (0, 1), guard=flag) for flag in (True, False))
    assert 0 < safe.mean() - adjusted < 0.5 * (bare.mean() - adjusted) > 0.015
    assert safe.std() > 1.15 * bare.std()
    paths = bn.total_effects(idata, data, "x", "y", scale="original")
    assert abs(paths["effect"].mean() - safe.mean()) < 0.012


def test_a_value_far_outside_the_data_is_warned_of(run):
    with pytest.warns(UserWarning, match="'age' is set to 200, but its data run from"):
        bn.effect(*run, "age", "drug", (60, 200), rows=2)


def test_bad_requests_are_refused(run):
    for arguments, options, message in (
        (("age", "died"), {}, "values must give from 2"),
        (("drug", "drug"), {}, "both a source and the target"),
        (("drug", "nope"), {}, "no variable 'nope'"),
        (("drug", "died", (0, 2)), {}, "outside its levels"),
        (("age", "died", (0, None)), {}, "missing value"),
        (("age", "died", ("a", 1)), {}, "must hold numbers"),
        ((["age", "drug"], "died", [(50, 60, 70), (0, 1)]), {}, "as many values"),
        (("drug", "marker"), {"measure": "odds_ratio"}, "needs a category"),
        (("drug", "marker"), {"measure": "ratio"}, "never negative"),
        (("drug", "marker"), {"measure": "sum"}, "measure must be one of"),
        (("drug", "marker"), {"within": {"age": (200, 300)}}, "No row"),
        (("drug", "marker"), {"horizon": 2}, "needs a run with lags"),
        (("drug", "marker"), {"score": "bge"}, "has its own 'score'"),
    ):
        with pytest.raises(ValueError, match=message):
            bn.effect(*run, *arguments, **options)


@pytest.mark.parametrize("score", ["bge", None])
def test_an_effect_over_time_follows_the_impulse_response(score):
    rain, noise = np.random.default_rng(0).normal(size=(2, 1500))
    flow = lfilter([1], [1, -0.6], np.append(0, rain[:-1]) + noise)
    data = pd.DataFrame({"rain": rain, "flow": flow})
    idata = exact(data, score, lags=2)
    pulse = np.append(0, 0.6 ** np.arange(4))
    for sustained, truth in (False, pulse), (True, pulse.cumsum()):
        draws = bn.effect(idata, data, "rain", "flow", (0, 1), horizon=4, sustained=sustained)
        table = bn.effect_table(draws)
        assert table["lag"].tolist() == list(range(5))
        assert (abs(table["mean"] - truth) < 3.5 * table["sd"] + 0.01).all()
        assert table["sd"].max() < 0.15
        assert table["no_effect"].round().tolist() == [1, 0, 0, 0, 0]
    own = bn.effect(idata, data, "flow", "flow", (0, 1))
    np.testing.assert_allclose(own.mean(("chain", "draw")), 0.6 ** np.arange(7), atol=0.05)
    # Only with one slope for all steps is the second step the square of the first.
    assert np.median(abs(own.sel(lag=2) - own.sel(lag=1) ** 2)) < 1e-9
    assert len(bn.plot_effect(own, ax=Figure().subplots()).lines[0].get_xdata()) == 7
    with pytest.raises(ValueError, match="lags"):
        bn.generate(idata, data)


def test_an_effect_on_a_category_is_taken_within_groups():
    rng, site = np.random.default_rng(0), np.arange(2000) // 250
    wealth = np.linspace(-1, 1, 8)[site]
    treated = rng.random(2000) < expit(2 * wealth)
    cured = rng.random(2000) < expit(treated - 2 * wealth)
    data = pd.DataFrame({"site": site, "treated": treated, "cured": cured})
    idata = exact(data, groups="site", knowledge=bn.Knowledge(tiers=[["treated"], ["cured"]]))
    truth = (expit(1 - 2 * wealth) - expit(-2 * wealth)).mean()
    assert_near(bn.effect(idata, data, "treated", "cured"), truth, 0.04)


def test_few_simulated_rows_do_not_widen_the_interval(run):
    few, many = (bn.effect(*run, "drug", "marker", rows=rows) for rows in (40, 600))
    assert float(few.std()) == pytest.approx(float(many.std()), rel=0.3)


def test_beyond_the_data_a_flexible_score_goes_on_in_a_straight_line():
    rng = np.random.default_rng(0)
    light, other = rng.uniform(0, 80, (2, 1500))
    first = 3 * light + other + rng.laplace(size=1500) * (2 + light / 10)
    second = np.maximum(first - light + 10 * rng.normal(size=1500), 60)
    data = pd.DataFrame({"light": light, "other": other, "first": first, "second": second})
    tiers = bn.Knowledge(tiers=[["light", "other"], ["first"], ["second"]])
    idata = exact(data, knowledge=tiers)
    with pytest.warns(UserWarning, match="rests on the model"):
        far, made = (
            bn.effect(idata, data, "light", "first", (40, 240)),
            bn.generate(idata, data, 200, do={"first": -300}),
        )
    assert float(far.mean()) == pytest.approx(600, rel=0.05)
    assert (made["second"] == 60).mean() > 0.9
