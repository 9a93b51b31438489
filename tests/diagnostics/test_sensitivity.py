"""Sampling again under other assumptions."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from bayesnet.data.preparing import prepare
from bayesnet.diagnostics.sensitivity import _halves
from tests.diagnostics.test_model_check import QUICK, network
from tests.diagnostics.test_report import section


@pytest.fixture(scope="module")
def data():
    """The edge b --> d is sure, but only just."""
    return network(1000, d=lambda x: x.d + 0.125 * x.b)


@pytest.fixture(scope="module")
def idata(data):
    return bn.sample(data, "bge", **QUICK | {"draws": 1000})


@pytest.fixture(scope="module")
def table(idata, data):
    return bn.sensitivity(idata, data, progress=False)


def pairs(table):
    return {"".join(sorted(pair)) for pair in table[["source", "target"]].values}


def test_strong_edges_are_robust_and_a_weak_one_is_only_sure(table):
    assert pairs(table[table.adjacency > 0.9]) == {"ac", "bc", "cd", "bd"}
    assert pairs(table[table.robust]) == {"ac", "bc", "cd"}
    assert "flexible_score" in table
    assert table.lowest.tolist() == table.loc[:, "adjacency":"less_evidence"].min(axis=1).tolist()
    ax = bn.plot_sensitivity(table)
    weights = [label.get_fontweight() for label in ax.get_yticklabels()]
    assert weights == ["bold" if robust else "normal" for robust in table.robust]
    assert len(bn.plot_sensitivity(table, 1).texts) == table.shape[1] - 4
    plt.close("all")


def test_a_variation_is_the_posterior_that_it_names(table, data):
    row = table[~table.robust].iloc[0]
    changes = {
        "sparser_prior": {"prior": bn.EdgePenalty(np.log(4) + 3)},
        "less_evidence": {"score": bn.BGe(effective_sample_size=10 * np.sqrt(1000))},
    }
    for name, options in changes.items():
        edges = bn.exact_edge_probabilities(data, **{"score": "bge"} | options).to_pandas()
        exact = (edges + edges.T).loc[row.source, row.target]
        assert row[name] == pytest.approx(exact, abs=0.1)  # twice the runs' precision


def confounded():
    """a --> b <-> c <-- d."""
    a, b, c, d, hidden = np.random.default_rng(0).normal(size=(5, 1500))
    return pd.DataFrame({"a": a, "b": a + b + hidden, "c": d + c + hidden, "d": d})


def test_an_edge_that_a_hidden_cause_explains_is_not_robust():
    data = confounded()
    idata = bn.sample(data, "bge", **QUICK)
    table = bn.sensitivity(idata, data, progress=False)
    assert pairs(table[table.robust]) == {"ab", "cd"}
    assert "bc" in pairs(table[(table.less_evidence > 0.9) & (table.hidden_confounders < 0.5)])


def test_a_run_with_confounders_is_checked_and_varied():
    data = confounded()
    idata = bn.sample(data, "bge", confounders=True, **QUICK)
    assert bn.check_model(idata, data).adequate
    table = bn.sensitivity(idata, data, progress=False)
    assert pairs(table[table.robust]) == {"ab", "bc", "cd"}
    data["b"] += 0.5 * data.a**2
    found = bn.check_model(bn.sample(data, "bge", confounders=True, **QUICK), data)
    assert "b" in set(found.problems.column)


@pytest.mark.filterwarnings("error")
def test_a_run_with_lags_is_varied():
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    data = pd.DataFrame({"a": a, "b": b + np.append(0, a[:-1]), "c": c})
    table = bn.sensitivity(bn.sample(data, "bge", lags=1, **QUICK), data, progress=False)
    assert table.loc[table.robust, ["source", "target"]].values.tolist() == [["a", "b"]]
    assert "resampled_rows" in table


def test_halves_share_no_observation(data):
    rng = np.random.default_rng(0)
    first, second = (half.table[:, 0] for half in _halves(prepare(data), rng))
    assert sorted([*first, *second]) == sorted(data.a)
    assert len(first) == 500
    counted = prepare((data > 0).value_counts().reset_index(), weights="count")
    first, second = _halves(counted, rng)
    assert first.n + second.n == 1000
    assert abs(first.n - 500) < 60


def test_knowledge_holds_in_every_variation_and_a_covariance_has_fewer(data):
    covariance = bn.Covariance(data.cov(), len(data))
    known = bn.Knowledge(required=[("a", "b")])
    table = bn.sensitivity(bn.sample(covariance, knowledge=known, **QUICK), covariance)
    assert "ab" in pairs(table[table.lowest == 1])
    assert list(table.columns[3:-2]) == [
        "sparser_prior",
        "denser_prior",
        "hidden_confounders",
        "less_evidence",
    ]


def test_the_command_prints_the_table_and_stores_it_for_the_report(
    idata, data, table, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    data.to_parquet("data.parquet")
    bn.save(idata, "run.nc")
    assert (
        main(
            ["sensitivity", "run.nc", "data.parquet", "-o", "run.nc", "--format", "csv", "--quiet"]
        )
        == 0
    )
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(printed[table.columns], table, check_dtype=False, atol=1e-5)
    page = bn.report(bn.load("run.nc"))
    assert "3 of the run’s 4 likely edges are robust" in section(page, "sensitivity")  # noqa: RUF001
    assert "resampled rows, less evidence)" in section(page, "methods")
    with pytest.raises(ValueError, match="sensitivity on this run"):
        bn.report(idata, sensitivity=bn.edge_table(idata))
