"""Graph files, knowledge and the PAG plot."""

import json

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.diagnostics.plots.pag import plot_pag
from bayesnet.graphs.knowledge import as_knowledge
from tests.support.graph_cases import graph

PAG = graph("a o-> b, b <-> c, c --> d, d --- e, e o-o f, f --o g", "hgfedcba")
DAG = graph("a --> c, b --> c", "cbad")
ODD = ['say "hi"', "a,b;c", "=1+1", "'=x", "-5", "back\\", "<b>&amp;", "größe", "node", "007", "NA"]


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return bn.read_graph(tmp_path / name)


@pytest.mark.parametrize("suffix", ["txt", "dot", "graphml", "csv", "dagitty", "pag"])
@pytest.mark.parametrize("original", [PAG, DAG, graph("a o-o b"), graph("a --- b, b --> c")])
def test_a_graph_comes_back_from_its_file(tmp_path, suffix, original):
    bn.write_graph(original, tmp_path / f"g.{suffix}")
    copy = bn.read_graph(tmp_path / f"g.{suffix}")
    assert (copy, copy.names) == (original, original.names)


@pytest.mark.parametrize("suffix", ["dot", "graphml", "csv", "bnlearn"])
def test_odd_names_stay_text(tmp_path, suffix):
    chain = nx.path_graph(ODD, nx.DiGraph)
    bn.write_graph(chain, tmp_path / f"g.{suffix}")
    assert bn.read_graph(tmp_path / f"g.{suffix}") == bn.MixedGraph.from_networkx(chain)


def test_a_spreadsheet_gets_no_formula(tmp_path):
    bn.write_graph(nx.DiGraph([("=cmd()", "b")]), tmp_path / "g.csv")
    assert (tmp_path / "g.csv").read_text() == ",'=cmd(),b\n'=cmd(),0,1\nb,0,0\n"


@pytest.mark.parametrize(
    ("original", "name", "message"),
    [
        (nx.DiGraph([("body mass", "b")]), "g.txt", "body mass"),
        (nx.DiGraph([("a:b", "c")]), "g.bnlearn", "a:b"),
        (nx.DiGraph([("two\nlines", "c")]), "g.dot", "control characters"),
        (nx.DiGraph([("[Ca]", "b")]), "g.txt", r"\[Ca\].*brackets"),
        (nx.DiGraph([("node", "b")]), "g.dagitty", "'node'"),
        (PAG, "g.bnlearn", "not a DAG"),
        (DAG, "g.png", "no graph format"),
    ],
)
def test_a_refused_graph_leaves_the_old_file(tmp_path, original, name, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        bn.write_graph(original, tmp_path / name)
    assert (tmp_path / name).read_text() == "old"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", "[a][b][d][c|a:b]\n"),
        (
            "g.txt",
            "\ufeffGraph Nodes:\r\na,b,c,(d)\r\n\r\nGraph Edges:\r\n1. a --> c dd nl\r\n"
            "2. c <-- b\r\n\r\nGraph Attributes:\r\nScore: -1.5\r\n",
        ),
        ("g.csv", "My graph,,,\n\na,b,c,d\n0,0,1.0e+00,0\n0,0,1,0\n0,0,0,0\n0,0,0,0\n"),
        ("g.csv", ";a;b;c;d;\nd;0;0;0;0;\nb;0;0;1,0;0;\n;;;;;\nc;0;0;0;0;\na;0;0;TRUE;0;\n"),
        (
            "g.gv",
            '// x\nstrict digraph G { rankdir=LR; node [shape=box] d\n a -> "c" [w=1]; b->c }',
        ),
        ("g.dot", "digraph { edge [dir=back]; c -> a; c -> b; d /* alone */ }"),
        (
            "g.txt",
            "Graph Nodes:\na;b;c;[d]\n\nGraph Edges:\n1. a ... b [no edge]:0.9;[a --> b]:0.1;\n"
            "2. a --> c [a --> c dd nl]:1.0000;[edge]:1.0000\n3. b --> c\n",
        ),
        ("g.txt", 'dag {\nbb="0,0,1,1"\nd [exposure,pos="-1,2"]\na -> c [pos="1,2"]\nc<-b\n}'),
        ("g.dagitty", 'dag G { graph [bb="0,0,1,1"]; {a "b"}->c; d }'),
        ("g.txt", '"a" "b" "c" "d" \n"a" 0 0 2 0 \n"b" 0 0 2 0 \n"c" 3 3 0 0 \n"d" 0 0 0 0 \n'),
    ],
)
def test_files_from_other_programs(tmp_path, name, text):
    assert read(tmp_path, name, text) == DAG


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "", "Graph Nodes:"),
        ("g.txt", "Graph Nodes:\na;b\nGraph Edges:\n1. a -> b", "line 4"),
        ("g.txt", "Graph Nodes:\na;b\nGraph Edges:\n1. a --> z", "no node 'z'"),
        ("g.txt", "[a][b|a", "model string"),
        ("g.csv", "a,b\n0,0.7\n0,0", "'0.7'"),
        ("g.csv", "from,to\na,b\nb,c\nc,d", "square"),
        ("g.csv", ",a,b\na,0,1\nc,0,0", "no row is labelled 'b'"),
        ("g.dot", "digraph { a -> { b c } }", "subgraphs"),
        ("g.dot", "digraph { a [ }", "expected a name"),
        ("g.dot", "a -> b", "looks like"),
        ("g.txt", '"a" "b"\n"a" 0 1\n"b" 0 0', "which way"),
        ("g.dagitty", "dag { a -> ", "closing brace"),
        ("g.dagitty", "dag { a [x } ", "expected a name"),
        ("g.dagitty", "dag { a } b }", "'b' comes after"),
        ("g.dagitty", "dag { a -> b a <-> b }", "two different edges between 'a' and 'b'"),
        ("g.dagitty", "a -> b", "looks like"),
        ("g.graphml", "<graphml", "not GraphML"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(tmp_path, name, text)


def test_dagitty_keeps_odd_names_and_writes_its_own_symbols(tmp_path):
    chain = nx.path_graph([name for name in ODD if name not in ("node", "back\\")], nx.DiGraph)
    chain.add_edge('a\\"b', "edge")
    bn.write_graph(chain, tmp_path / "g.dagitty")
    assert bn.read_graph(tmp_path / "g.dagitty") == bn.MixedGraph.from_networkx(chain)
    assert read(tmp_path, "g.txt", "pag { a @-> b <-> c -> d -- e @-@ f --@ g; h }") == PAG


def test_benchpress_table(tmp_path):
    bn.write_graph(graph("a --> b, b --- c", "abc"), tmp_path / "g.csv", "benchpress")
    assert (tmp_path / "g.csv").read_text() == "a,b,c\n0,1,0\n0,0,1\n0,1,0\n"
    with pytest.raises(ValueError, match="cannot hold the edge a o-> b"):
        bn.write_graph(PAG, tmp_path / "g.csv", "benchpress")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", "Graph Nodes:\na;b;c\nGraph Edges:\n1. a --> b\n2. a <-- b\n3. b --> c"),
        ("g.dagitty", "dag { a -> b -> { a c } }"),
        ("g.dot", "digraph { a -> b -> a; b -> c }"),
    ],
)
def test_a_two_cycle_is_an_adjacency_with_no_direction(tmp_path, name, text):
    assert read(tmp_path, name, text) == graph("a --- b, b --> c")


@pytest.fixture(scope="module")
def idata():
    dag = nx.DiGraph([("a", "c"), ("b", "c"), ("d", "e")])
    return bn.sample(bn.simulate(rows=300, dag=dag, seed=0)[0], "bge", method="exact", seed=0)


def test_latent_and_selection_nodes_reach_a_comparison(tmp_path, idata):
    edges = "a --> S\nb --> S\nL --> d\nL --> [Ca]"
    truth = read(tmp_path, "g.txt", f"Graph Nodes:\na;b;c;d;e;[Ca];[S];(L)\nGraph Edges:\n{edges}")
    bn.write_graph(truth, tmp_path / "g.dagitty")
    for copy in (truth, bn.read_graph(tmp_path / "g.dagitty")):
        assert (copy.names[5], copy.latent, copy.selection) == ("[Ca]", ("L",), ("S",))
    comparison = bn.compare(idata, bn.consensus(idata), truth)
    for each in (comparison, bn.stored_comparison(bn.with_comparison(idata, comparison))):
        joined = each.table[each.table.true_marks != ""]
        assert [sorted(pair) for pair in joined[["source", "target"]].values] == [["a", "b"]]


def test_files_carry_the_probabilities_and_networkx_sees_open_edges(tmp_path, idata):
    consensus, forward = bn.consensus(idata), bn.edge_probabilities(idata).to_pandas()
    for suffix in ("graphml", "dot", "dagitty"):
        bn.write_graph(consensus, tmp_path / f"g.{suffix}")
        assert bn.read_graph(tmp_path / f"g.{suffix}") == consensus
        assert "v-structures" in (tmp_path / f"g.{suffix}").read_text()
    arcs = nx.read_graphml(tmp_path / "g.graphml")
    assert set(map("".join, arcs.edges)) == {"ac", "bc", "de", "ed"}
    for a, b, known in arcs.edges(data=True):
        assert known["forward"] == pytest.approx(forward[b][a], abs=1e-4)
        assert known["probability"] == pytest.approx(forward[b][a] + forward[a][b], abs=1e-4)
    assert f'forward="{arcs["a"]["c"]["forward"]}"' in (tmp_path / "g.dot").read_text()


def test_real_files(shared):
    def edges(path):
        return bn.read_graph(shared / "data" / path).edge_strings()

    assert len(edges("real/sachs.2005.ground.truth.graph.txt")) == 20
    assert "E --> D" in edges("formats/bnlearn_modelstring_asia.txt")
    assert "Erk --> Akt" in edges("formats/benchpress_adjmat_sachs.csv")
    knowledge = as_knowledge(shared / "data/real/airfoil-self-noise.knowledge.txt")
    assert (len(knowledge.tiers), knowledge.forbidden_within) == (3, (0,))


def test_knowledge_as_masks():
    knowledge = bn.Knowledge(
        [["a", "b"], ["c"], ["d"]], [("c", "d")], [("e", "a")], {("b", "c"): 0.8},
        forbidden_within=[0], only_next_tier=[0],
    )  # fmt: skip
    forbidden, required, soft = knowledge.masks("abcde")

    def pairs(mask):
        return {"abcde"[i] + "abcde"[j] for i, j in np.argwhere(mask)}

    assert pairs(forbidden) == {"ab", "ba", "ca", "cb", "da", "db", "dc", "ad", "bd", "ea"}
    assert (pairs(required), pairs(~np.isnan(soft)), soft[1, 2]) == ({"cd"}, {"bc"}, 0.8)
    assert bn.Knowledge.from_description(json.loads(json.dumps(knowledge.describe()))) == knowledge
    assert not as_knowledge(None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "a --> b"),
        ({"required": [("b", "a")], "tiers": [["a"], ["b"]]}, "b --> a"),
        ({"required": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"required": [("b", "x"), ("x", "x")]}, "x --> x"),
        ({"required": ("ab", "cd")}, "pairs"),
        ({"tiers": ["age", "sex"]}, r"write \['age'\]"),
        ({"tiers": [["a"], ["a"]]}, "two tiers"),
        ({"tiers": [["a"]], "forbidden_within": [1]}, "positions in tiers"),
        ({"probabilities": {("a", "b"): 1.5}}, "a --> b"),
        ({"probabilities": {("a", "b"): 0.5}, "forbidden": [("a", "b")]}, "already settled"),
    ],
)
def test_contradictory_knowledge_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bn.Knowledge(**options)


def test_a_misspelt_variable_is_refused():
    with pytest.raises(ValueError, match=r"'wieght'.*did you mean 'weight'"):
        bn.Knowledge(tiers=[["wieght"]]).masks(["age", "weight"])


@pytest.mark.parametrize("search", [bn.boss, bn.pc, bn.bfci])
def test_a_knowledge_file_may_name_what_the_table_lacks(tmp_path, capsys, search):
    data = bn.simulate(4, 100, seed=0)[0].set_axis(["age", "weight", "X1", "bmi"], axis=1)
    path = tmp_path / "k.txt"
    path.write_text("addtemporal\n1 age height\n2 weight X12\nrequiredirect\nage weight\nsex bmi")
    same = bn.Knowledge([["age"], ["weight"]], [("age", "weight")])
    assert as_knowledge(path).for_columns(list(data)) == same
    assert (
        search(data, knowledge=path).edge_strings() == search(data, knowledge=same).edge_strings()
    )
    assert "'X12', 'height', 'sex' is not used" in capsys.readouterr().err
    for slip in ("wieght", "BMI", "aeg", "x01", "X*"):
        path.write_text(f"addtemporal\n1 {slip}\nforbiddirect\nage bmi")
        with pytest.raises(ValueError, match="that the data lack"):
            search(data, knowledge=path)


def test_a_tetrad_knowledge_file(tmp_path):
    path = tmp_path / "k.txt"
    path.write_bytes(
        b'\xef\xbb\xbf/knowledge\r\naddtemporal\r\n\r\n10 d\r\n1*  a "body mass"\r\n2-\tc\r\n'
        b"// a comment\r\nforbiddirect\r\na c\r\nforbiddengroup\r\ne f\r\nd\r\nrequiredirect\r\na d"
    )
    assert as_knowledge(path) == bn.Knowledge(
        [["a", "body mass"], ["c"], [], ["d"]], [("a", "d")], [("a", "c"), ("e", "d"), ("f", "d")],
        forbidden_within=[0], only_next_tier=[1],
    )  # fmt: skip
    for text, message in [
        ("a,b\n1,2", "line 1"),
        ("forbiddirect\na b c", "line 2"),
        ("", "none of"),
    ]:
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            as_knowledge(path)


def test_the_plot_puts_each_circle_at_its_own_end():
    ax = plot_pag(graph("$a_$ o-> b, b <-> c"))
    ax.figure.canvas.draw()
    places = {text.get_text(): np.array(text.get_position()) for text in ax.texts}
    (circle,) = ax.lines
    distances = {name: np.hypot(*(circle.get_xydata()[0] - xy)) for name, xy in places.items()}
    assert min(distances, key=distances.get) == "$a_$"
    assert len(ax.patches) == 2 + 3  # two lines and three arrowheads
    assert {text.get_text() for text in plot_pag(PAG, nodes=["a", "b"]).texts} == {"a", "b"}
    plt.close("all")
