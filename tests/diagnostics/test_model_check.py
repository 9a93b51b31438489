"""The model check: it passes right models, names what is wrong with others, and is stored."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import bayesnet as bn
from bayesnet.cli.main import main
from bayesnet.diagnostics.model_check.departures import _correlations
from tests.diagnostics.test_report import pictures, section

QUICK = {"method": "exact", "draws": 200, "seed": 1, "progress": False}


def network(rows=800, seed=0, **noises):
    """a --> c <-- b and c --> d. A keyword replaces a column's noise by a function of the table."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    for name, parents in {"a": "", "b": "", "c": "ab", "d": "c"}.items():
        data[name] = noises.get(name, lambda x, name=name: x[name])(data)
        data[name] += 0.7 * data[list(parents)].sum(axis=1)
    return data


def checked(data, score="bge", design=(), **options):
    design = dict(design)
    return bn.check_model(bn.sample(data, score, **QUICK, **design, **options), data, **design)


def named(found):
    return {(x.check, x.column, *x.others) for x in found.problems.itertuples()}


def test_right_models_pass():
    assert checked(bn.example_data(), "adaptive")
    verdicts = [checked(network(300, seed)) for seed in range(10)]
    assert sum(map(bool, verdicts)) >= 9
    assert str(verdicts[0]).startswith("Model check passed: 300 rows")
    assert (
        checked(network() > 0.5, "bdeu", max_parents=3).problems.check.isin(["independence"]).all()
    )


@pytest.mark.parametrize(
    ("noises", "expected"),
    [
        ({"c": lambda x: x.c + 0.4 * x.a**2}, ("curvature", "c", "a")),
        ({"c": lambda x: x.c + 0.5 * x.a * x.b}, ("interaction", "c", "a", "b")),
        ({"c": lambda x: x.c * np.exp(0.4 * x.b)}, ("spread", "c", "b")),
        ({"d": lambda x: x.d + 9 * (x.index % 80 == 0)}, ("outliers", "d")),
        ({"a": lambda x: np.exp(x.a)}, ("distribution", "a")),
    ],
)
def test_each_misfit_is_named_with_its_edges_and_a_remedy(noises, expected):
    found = checked(network(**noises))
    assert not found.adequate
    assert expected in named(found)
    edges = found.problems.edges[found.problems.column == expected[1]].iloc[0]
    assert edges
    assert all(expected[1] in edge for edge in edges)
    assert 'score="adaptive"' in str(found)


def test_a_sure_departure_that_is_too_small_to_matter_is_ignored():
    data = network(20_000, c=lambda x: x.c + 0.04 * x.a**2)
    errors = data.c - 0.7 * (data.a + data.b)
    assert np.corrcoef(errors, data.a**2)[0, 1] * np.sqrt(len(data)) > 6
    found = checked(data)
    assert found.adequate
    assert found.rows == 4000


def test_dependent_rows_are_found_but_sorted_ones_pass():
    series = pd.DataFrame(lfilter([1], [1, -0.95], network(), axis=0), columns=list("abcd"))
    assert checked(series, lags=1)
    assert checked(series)  # the run counted the rows for what they are worth
    found = checked(series, lags=0)
    assert {("rows", name) for name in "abcd"} <= named(found)
    assert "`lags`" in str(found)
    assert checked(network().sort_values("d")).adequate
    graded = network().assign(g=np.arange(800) % 3 * 1.0).astype({"g": "category"})
    assert checked(graded.sort_values(["g", "c"], ascending=[True, False]), "mixed-bic").adequate


@pytest.mark.filterwarnings("ignore::bayesnet.ParentLimitWarning")
def test_a_dependence_that_constraints_keep_out_is_blamed_on_them():
    found = checked(
        network(),
        knowledge=bn.Knowledge(
            forbidden=[(x, y) for x in "abc" for y in "d"] + [("d", x) for x in "abc"]
        ),
    )
    assert set(found.problems.cause) == {"knowledge"}
    assert "parent limit" in set(checked(network(), max_parents=1).problems.cause)


def test_set_cells_missing_cells_and_counts_raise_no_alarm():
    chosen = np.arange(800) % 2 == 0
    data = network(c=lambda x: np.where(chosen, 3 - 0.7 * (x.a + x.b) + x.c / 9, x.c))
    assert checked(data.assign(set=np.where(chosen, "c", "none")), design={"interventions": "set"})
    assert not checked(data)
    gaps = network(400).mask(np.random.default_rng(2).random((400, 4)) < 0.15)
    assert checked(gaps, imputations=2, precision=0.3)
    counts = (network(3000) > 0)[list("acd")].value_counts().reset_index()
    found = checked(counts, "bdeu", {"weights": "count"})
    assert (found.adequate, found.rows) == (True, 3000)


def test_constant_and_empty_columns_change_nothing():
    data = network(c=lambda x: x.c + 0.4 * x.a**2)
    assert ("curvature", "c", "a") in named(checked(data.assign(e=1.0, f=np.nan)))
    assert checked(network().assign(e=1.0, f=np.nan))


def test_p_values_are_safe_for_rare_events_and_uneven_spread():
    rng = np.random.default_rng(0)
    rare = (rng.random((4000, 300)) < 0.01).astype(float)
    smooth = rng.normal(size=(4000, 300))
    smooth[:, :30] *= 4
    for draws in (rare, smooth):
        features = draws - draws.mean(axis=1, keepdims=True)
        p_values = np.concatenate([_correlations(x, features[20:])[1] for x in features[:20]])
        assert (p_values < 0.001).mean() < 0.002


def test_other_data_and_runs_without_rows_are_refused():
    data = network(100)
    with pytest.raises(ValueError, match="not the data"):
        bn.check_model(bn.sample(data, "bge", **QUICK), data[1:])
    with pytest.raises(ValueError, match="covariance"):
        checked(bn.Covariance(data.cov(), 100))
    with pytest.raises(ValueError, match="score of your own"):
        checked(data, lambda name, parents: -len(parents))


@pytest.fixture(scope="module")
def curved():
    data = network(c=lambda x: x.c + 0.6 * x.a**2).rename(columns={"a": "$a_<b>$"})
    idata = bn.sample(data, "bge", **QUICK | {"draws": 1000})
    return data, idata, bn.check_model(idata, data)


def test_the_plots_show_the_bend_and_the_columns(curved):
    found: bn.ModelCheck = curved[2]
    ax = found.plot_residuals()
    assert ax.get_legend().get_texts()[0].get_text() == "mean of c, along $a_<b>$"
    heights = ax.lines[1].get_ydata()
    assert min(heights[0], heights[-1]) > 0.5 > 0 > heights[len(heights) // 2]
    ax.figure.canvas.draw()
    real, generated = found.plot_generated().lines[1].get_data()
    assert 0.02 < np.abs(np.subtract(real, generated)).max() < 0.2
    plt.close("all")


def test_the_report_shows_a_check_of_its_own_run_only(curved):
    _, idata, found = curved
    page = bn.report(idata, model_check=found)
    assert "MODEL CHECK FAILED" in section(page, "verdict")
    assert "$a_&lt;b&gt;$" in section(page, "fit-of-model")
    assert "found departures from the model" in section(page, "methods")
    assert "mean of c" in pictures(page)[0]
    with pytest.raises(ValueError, match="check_model on this run"):
        bn.report(bn.sample(network(), "bge", **QUICK), model_check=found)


def test_the_command_prints_the_check_stores_it_and_keeps_its_status(
    curved, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    curved[0].to_csv("data.csv", index=False)

    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr().out

    sampling = "sample data.csv --score bge --method exact --seed 1 -o run.nc"
    out = run(sampling)
    assert out.index("Converged") < out.index("MODEL CHECK FAILED") < out.index("--score adaptive")
    assert "MODEL CHECK FAILED" in bn.report(bn.load("run.nc"))
    assert run(f"{sampling} --no-model-check").endswith("The model was not checked.\n")
    assert "model_check" not in bn.load("run.nc")
    assert out.endswith(run("check run.nc data.csv -o run.nc --plot fit.png"))
    assert "model_check" in bn.load("run.nc")
    assert (tmp_path / "fit.png").stat().st_size > 10_000
    assert main(["check", "run.nc", "data.csv", "-o", "data.csv"]) == 2
