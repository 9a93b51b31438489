import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayesnet as bn
from bayesnet.queries.prediction import elimination
from tests.support.queries import TRIAL_TIERS, exact, joint_table, trial


def conditionals(joint, rows, target):
    for _, row in rows.iterrows():
        known = row.dropna().drop(target, errors="ignore")
        yield joint[(joint[known.index] == known).all(axis=1)].groupby(target)["p"].sum()


@pytest.mark.parametrize("seed", range(2))
def test_queries_on_categories_equal_enumeration(seed):
    data, dag = bn.simulate(6, 300, kind="discrete", mean_degree=3, seed=seed)
    rows = data[:40].mask(np.random.default_rng(seed).random((40, 6)) < 0.5)
    for target in data.columns[:3]:
        truth = [x / x.sum() for x in conditionals(joint_table(dag, data), rows, target)]
        found = bn.predict(dag, data, rows, target, score="bdeu", draws=2)
        np.testing.assert_allclose(found, truth, atol=1e-9)
        assert list(found) == [0, 1, 2]


@pytest.mark.parametrize("sampled", [False, True])
def test_evidence_of_one_in_a_million_points_to_its_rare_cause(sampled, monkeypatch):
    rng = np.random.default_rng(0)
    cause = rng.random(50_000) < 0.002
    state = cause ^ (rng.random(len(cause)) < 0.002)
    signs = {f"s{i}": rng.random(len(cause)) < np.where(state, 0.12, 0.05) for i in range(5)}
    data = pd.DataFrame({"cause": cause, "state": state} | signs)
    dag = nx.DiGraph([("cause", "state"), *(("state", sign) for sign in signs)])
    evidence = pd.DataFrame([dict.fromkeys(signs, True)])
    (truth,) = conditionals(joint_table(dag, data), evidence, "cause")
    assert truth.sum() < 1e-6
    if sampled:
        monkeypatch.setattr(elimination, "MOST_STATES", 1)
    found = bn.predict(dag, data, dict.fromkeys(signs, 1.0), "cause", score="bdeu")
    assert found.loc[0, True] == pytest.approx(truth[True] / truth.sum(), abs=0.03 * sampled + 1e-9)


@pytest.mark.parametrize("known", [[], ["a"], ["a", "e"], ["a", "b", "d", "e"]])
def test_a_measurement_has_its_conditional_normal_distribution(known):
    noise = np.random.default_rng(0).normal(size=(5000, 5)) * [1, 0.3, 1, 0.3, 0.3]
    data = pd.DataFrame(noise.cumsum(axis=1), columns=list("abcde"))
    rows, covariance = pd.DataFrame(2.5, [7, 9], known).mul([1, -1], axis=0), data.cov()
    slopes = np.linalg.solve(covariance.loc[known, known], covariance.loc[known, "c"])
    mean = data["c"].mean() + (rows - data[known].mean()) @ slopes
    spread = np.sqrt(covariance.loc["c", "c"] - slopes @ covariance.loc[known, "c"])
    found = bn.predict(nx.path_graph("abcde", nx.DiGraph), data, rows, "c", score="bge")
    assert found.index.equals(rows.index)
    for column, shift in ("mean", 0), ("low", -1.96), ("high", 1.96):
        np.testing.assert_allclose(found[column], mean + shift * spread, atol=0.04)


@pytest.fixture(scope="module")
def run(request):
    data = trial()
    return exact(data, getattr(request, "param", None), knowledge=TRIAL_TIERS), data


def test_mixed_predictions_are_calibrated(run):
    new = trial(600, seed=5)
    chances = bn.predict(*run, new, "died", draws=20)
    assert list(chances) == ["no", "yes"]
    assert np.abs(chances["yes"] - expit(new["marker"])).mean() < 0.02
    for columns in (list(new), ["died", "sex"]):
        found = bn.predict(*run, new[columns], "marker", probability=0.8, draws=20)
        inside = new["marker"].between(found["low"], found["high"])
        assert stats.binomtest(inside.sum(), len(new), 0.8).pvalue > 0.001
    assert np.isfinite(bn.predictive_log_likelihood(*run, new)).all()


@pytest.mark.parametrize("run", ["mixed-bic", None], indirect=True)
def test_a_generated_table_is_like_the_data_or_the_experiment(run):
    idata, data = run
    for drug in (None, 1):
        made = bn.generate(idata, data, 4000, do=None if drug is None else {"drug": drug}, seed=1)
        real = trial(4000, 7, drug)
        assert made.dtypes.equals(data.dtypes)
        assert len(made) == 4000
        for name in ("age", "marker"):
            assert stats.ks_2samp(made[name], real[name]).statistic < 0.05
        for name in ("drug", "died", "sex"):
            shares = [table[name].value_counts(normalize=True) for table in (made, real)]
            assert (shares[0] - shares[1]).abs().max() < 0.04
        assert made.age.corr(made.marker) == pytest.approx(real.age.corr(real.marker), abs=0.06)
    assert made.equals(bn.generate(idata, data, 4000, do={"drug": 1}, seed=1))


def test_bad_requests_are_refused(run):
    for rows, message in (
        ({"sex": "x"}, "outside its levels"),
        ({"age": "old"}, "must hold numbers"),
        ({"Marker": 1, "age": 50}, "Rename it 'marker'"),
        ({"other": 1}, "none of the variables"),
        (run[1][:0], "at least one row"),
    ):
        with pytest.raises(ValueError, match=message):
            bn.predict(*run, rows, "died")
    for options, message in ({"rows": 0}, "rows must"), ({"do": ["drug"]}, "do must map"):
        with pytest.raises(ValueError, match=message):
            bn.generate(*run, **options)


def test_constant_and_empty_columns_change_no_answer():
    plain = bn.simulate(3, 100, mean_degree=2, seed=1)[0]
    data = plain.assign(word="same", none=np.nan)
    one, other = (exact(x, "bge") for x in (plain, data))
    made = bn.generate(other, data, 5)
    assert made["word"].tolist() == ["same"] * 5
    assert made["none"].isna().all()
    assert list(bn.total_effects(other, data)["source"]) == list(plain)
    for ask in (bn.predictive_log_likelihood, lambda *given: bn.predict(*given, "X0")):
        found = ask(other, data, plain[:5].assign(word="new"))
        np.testing.assert_allclose(found, ask(one, plain, plain[:5]), atol=0.1)
    with pytest.raises(ValueError, match="'word' is constant"):
        bn.predict(other, data, plain, "word")
