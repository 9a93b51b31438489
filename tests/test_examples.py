from importlib.util import find_spec

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from examples import alarm, averaging, diagnosing, rivers, sachs
from examples.networks import sample_network
from tests.support.series import autoregressive

needs_pgmpy = pytest.mark.skipif(find_spec("pgmpy") is None, reason="pgmpy is not installed")


@pytest.fixture
def quick(tmp_path):
    figure = tmp_path / "figure.png"
    yield ["--quick", "--figure", str(figure)]
    assert figure.read_bytes().startswith(b"\x89PNG")


@needs_pgmpy
def test_rows_follow_the_tables_of_the_network():
    data, dag = sample_network("asia", 20_000, seed=0)
    assert dag.number_of_edges() == 8
    yes = data == "yes"
    assert yes["either"].equals(yes["lung"] | yes["tub"])
    # The file gives 0.8 for bronchitis alone, and 0.7 for `either` alone.
    assert yes["dysp"][yes["bronc"] & ~yes["either"]].mean() == pytest.approx(0.8, abs=0.02)


@needs_pgmpy
def test_alarm(quick):
    table = alarm.main(quick)
    assert table["method"].tolist() == ["structure", "order", "BOSS"]
    # Of 666 pairs, 65 are in each other's Markov blankets. On 100 rows about half can be found.
    for false, missed in table["Markov FP, FN"]:
        assert missed < 40
        assert false < 20
    gaps = table.set_index("method")["score gap"]
    assert gaps["order"] < gaps["structure"] / 5  # the study's finding: only orders mix


def test_averaging(quick):
    results = averaging.main(quick)
    assert len(results) == 2 * 2 * 6
    assert results["brier"].between(0, 0.5).all()


def test_sachs(quick, tmp_path, capsys):
    data, truth = bn.simulate(dag=nx.DiGraph([("a", "b"), ("b", "c")]), kind="discrete", seed=1)
    data.assign(target=["none", "a"] * 500).to_csv(tmp_path / "table.csv", index=False)
    bn.write_graph(truth, graph := str(tmp_path / "truth.txt"))
    directed = sachs.main([str(tmp_path / "table.csv"), "--truth", graph, *quick])
    assert "Of 2 true arcs, 2 are adjacencies" in capsys.readouterr().out
    assert directed["Interventions known"] > directed["Interventions ignored"] + 0.5


def test_diagnosing(quick):
    assert diagnosing.main(quick) == [False, True]


def test_rivers(quick, tmp_path, capsys):
    levels = autoregressive(300, 3, 0.5)
    levels["b"] += levels["a"].shift(fill_value=0)
    np.exp(levels).loc[levels.index.repeat(4)].to_csv(tmp_path / "flows.csv", index=False)
    (tmp_path / "truth.csv").write_text("source,target\na,b\n")
    table = rivers.main(
        [str(tmp_path / "flows.csv"), "--truth", str(tmp_path / "truth.csv"), *quick]
    )
    assert table[["source", "target", "lag"]].values.tolist() == [["a", "b", 1]]
    assert "1 of the 1 pairs of neighbours" in capsys.readouterr().out
