from argparse import ArgumentParser

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import bayesnet as bn
from bayesnet.cli.arguments import data as inputs
from bayesnet.cli.commands import simulate


def test_gaussian_data_follow_the_coefficients():
    data, truth = bn.simulate(12, 20_000, mean_degree=4, seed=0)
    assert truth.number_of_edges() == 24
    assert list(data) == list(truth)
    assert np.allclose(data.var(), 1, atol=0.05)
    places = [list(data).index(b) - list(data).index(a) for a, b in truth.edges]
    assert min(places) < 0 < max(places)
    order = list(nx.topological_sort(truth))
    for place, node in enumerate(order[1:], 1):
        fitted = np.linalg.lstsq(data[order[:place]], data[node])[0]
        real = [truth.pred[node].get(one, {}).get("coefficient", 0) for one in order[:place]]
        assert np.allclose(fitted, real, atol=0.05)


def test_discrete_data_follow_the_given_graph():
    dag = nx.DiGraph([("a", "c"), ("b", "c")])
    data, _ = bn.simulate(rows=5000, kind="discrete", levels=4, dag=dag, seed=1)
    assert set(data.c) == {0, 1, 2, 3}
    assert chi2_contingency(pd.crosstab(data.a, data.b)).pvalue > 0.001
    assert chi2_contingency(pd.crosstab([data.a, data.b], data.c)).pvalue < 1e-9


def test_latents_are_in_the_graph_only():
    data, truth = bn.simulate(6, 10, latents=2, seed=0)
    assert set(truth) - set(data) == {"L0", "L1"} == set(nx.get_node_attributes(truth, "latent"))
    assert truth.out_degree("L0") >= 2
    assert data.equals(bn.simulate(6, 10, latents=2, seed=0)[0])


def test_complete_graph():
    truth = bn.simulate(7, 5, mean_degree=100)[1]
    assert truth.number_of_edges() == 21
    assert nx.is_directed_acyclic_graph(truth)


@pytest.mark.parametrize(
    "options",
    [
        {"variables": 0},
        {"variables": 5001},
        {"rows": 2.5},
        {"kind": "poisson"},
        {"levels": 1},
        {"mean_degree": -1},
        {"latents": -1},
        {"dag": nx.DiGraph([(0, 1), (1, 2), (2, 0)])},
    ],
)
def test_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        bn.simulate(**{"variables": 3, **options})


def parsed(add_arguments, *words):
    parser = ArgumentParser()
    add_arguments(parser)
    return parser.parse_args(list(map(str, words)))


@pytest.mark.parametrize("name", [None, "data.tsv", "data.parquet"])
def test_simulate_command(tmp_path, capsys, name):
    words = ["--variables", 4, "--rows", 30, "--seed", 5, "--graph", tmp_path / "truth.txt"]
    path = tmp_path / (name or "printed.csv")
    assert (
        simulate.run(parsed(simulate.add_arguments, *words, *(["-o", path] if name else []))) == 0
    )
    if not name:
        path.write_text(capsys.readouterr().out)
    data, truth = bn.simulate(4, 30, seed=5)
    pd.testing.assert_frame_equal(bn.read_data(path), data, check_column_type=False)
    assert all(f"{a} --> {b}" in (tmp_path / "truth.txt").read_text() for a, b in truth.edges)


def test_data_arguments():
    words = "--example --score bic --penalty-discount 2 --categorical a,b --continuous c --seed 1"
    args = parsed(inputs.add_data_arguments, *words.split())
    options = inputs.data_options(args)
    assert options["score"] == bn.BIC(penalty_discount=2)
    assert options["categorical"] == {"a": True, "b": True, "c": False}
    assert bn.read_data(inputs.data_source(args)).equals(bn.example_data())
    fewer = parsed(inputs.add_data_arguments, "--example", "--exclude", "age,salt")
    assert inputs.data_source(fewer).equals(bn.example_data().drop(columns=["age", "salt"]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "FILE or --example"),
        ("a.csv --example", "FILE or --example"),
        ("--example --ess 5", "--ess needs --score bdeu"),
        ("--example --score bge --penalty-discount 2", "needs --score bic"),
        ("--example --exclude height", "no column named 'height'"),
        ("--example --categorical age --continuous age", "'age' is under both"),
    ],
)
def test_bad_data_arguments(words, cause):
    args = parsed(inputs.add_data_arguments, *words.split())
    with pytest.raises(ValueError, match=cause):
        (inputs.data_source(args), inputs.data_options(args))
