"""The graph type, separation, equivalence, MAGs and PAGs."""

import json
import pickle
from collections import defaultdict
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.graphs.ancestral.pag import pag_marks
from bayesnet.graphs.compelled import compelled_slots
from bayesnet.graphs.equivalence import apply_meek_rules
from bayesnet.graphs.marks import CIRCLE, TAIL
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.graphs.trails import Trails
from tests.support.graph_cases import graph, hidden_nodes, markings, queries, random_dag, subsets

EVERY_KIND = graph("b <-o a, b <-> c, d <-- c, d --- e, e o-o f, g o-- f", "abcdefgh")


def separations(mixed):
    trails = Trails(mixed.marks)
    return tuple(not trails.find({x}, {y}, set(z)) for x, y, z in queries(range(len(mixed.names))))


def shared_marks(members, elsewhere):
    marks = np.array([member.marks for member in members])
    return np.where((marks == marks[0]).all(axis=0), marks[0], elsewhere)


def test_edge_strings_point_right_whatever_the_order_of_the_nodes():
    expected = ["a o-> b", "b <-> c", "c --> d", "d --- e", "e o-o f", "f --o g"]
    assert EVERY_KIND.edge_strings() == expected
    assert EVERY_KIND.reordered("hgfedcba").edge_strings() == expected
    assert graph("X10 <-> X2").edge_strings() == ["X2 <-> X10"]


def test_a_graph_survives_networkx_and_pickling():
    assert bn.MixedGraph.from_networkx(EVERY_KIND.to_networkx()) == EVERY_KIND
    assert pickle.loads(pickle.dumps(EVERY_KIND)) == EVERY_KIND
    assert bn.MixedGraph.from_networkx(nx.Graph([(0, 1)])).edge_strings() == ["0 --- 1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bn.MixedGraph("aa", np.zeros((2, 2))), "repeated"),
        (lambda: bn.MixedGraph("ab", [[0, 1], [0, 0]]), "only one mark"),
        (lambda: bn.MixedGraph("ab", [[0, 7], [1, 0]]), "marks must be"),
        (lambda: graph("a --> a"), "'a' has an edge to itself"),
        (lambda: graph("a --> b, b --> a"), "two different edges"),
        (lambda: graph("a -> b"), "not one edge"),
        (lambda: bn.cpdag(graph("a --> b, b --> c, c --> a")), "cycle"),
        (lambda: bn.cpdag(graph("a <-> b")), "a <-> b"),
        (lambda: bn.cpdag([("a", "b")]), "not list"),
        (lambda: bn.cpdag_to_dag(graph("a --- b, b --- c, c --- d, d --- a")), "new v-structure"),
        (lambda: bn.dag_to_pag(graph("a --> b"), latent=["u"]), "no node 'u'"),
        (lambda: bn.mag_to_pag(graph("a o-> b")), "has a circle"),
        (lambda: bn.is_separated(graph("a --> b"), "a", "b", "a"), "more than one"),
        (lambda: bn.markov_equivalent(graph("a --> b"), graph("a --> c")), "only one"),
        (lambda: bn.minimal_imap(graph("a --> b"), order=["a"]), "each observed variable"),
    ],
)
def test_bad_graphs_are_refused_with_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_separation_agrees_with_networkx_and_the_witness_is_active():
    rng = np.random.default_rng(0)
    for _ in range(6):
        dag = random_dag(rng, 6, 2.5)
        mixed = bn.MixedGraph.from_networkx(dag)
        for x, y, given in queries(list(dag)):
            trail = bn.active_trail(mixed, x, y, given)
            assert (trail is None) == nx.is_d_separator(dag, x, y, set(given))
            if trail is None:
                continue
            assert (trail[0], trail[-1], len(set(trail))) == (x, y, len(trail))
            assert all(dag.has_edge(a, b) or dag.has_edge(b, a) for a, b in pairwise(trail))
            for a, b, c in zip(trail, trail[1:], trail[2:], strict=False):
                if dag.has_edge(a, b) and dag.has_edge(c, b):
                    assert ({b} | nx.descendants(dag, b)) & set(given)
                else:
                    assert b not in given


def test_a_cpdag_and_a_pag_have_the_separations_of_their_dag():
    dag = graph("a --> c, b --> c, c --> d, a --> e, c --> f, d --> f")
    for x, y, given in list(queries(dag.names))[::5]:
        expected = bn.is_separated(dag, x, y, given)
        assert bn.is_separated(bn.cpdag(dag), x, y, given) == expected
        assert bn.is_separated(bn.dag_to_pag(dag), x, y, given) == expected


@pytest.mark.parametrize("targets", [[], [["v0"]], [["v0", "v1"], ["v3"]]])
def test_the_cpdag_keeps_what_all_equivalent_dags_share(targets):
    def colliders_and_skeletons(member):
        edges, found = member.to_networkx(), []
        for target in [[], *targets]:
            cut = nx.DiGraph([(a, b) for a, b in edges.edges if b not in target])
            immoral = {(*sorted((a, c)), b) for a, b, c in nx.dag.v_structures(cut)}
            found.append((immoral, set(map(frozenset, cut.edges))))
        return found

    rng = np.random.default_rng(1)
    for _ in range(8):
        dag = bn.MixedGraph.from_networkx(random_dag(rng, 5, 2.4))
        wanted = colliders_and_skeletons(dag)
        members = [
            member
            for member in markings(dag, ["-->", "<--"])
            if nx.is_directed_acyclic_graph(member.to_networkx())
            and colliders_and_skeletons(member) == wanted
        ]
        assert np.array_equal(bn.cpdag(dag, targets).marks, shared_marks(members, TAIL))


def test_a_cpdag_extends_to_an_equivalent_dag_and_follows_from_meeks_rules():
    rng = np.random.default_rng(2)
    for _ in range(40):
        dag = random_dag(rng, 12, rng.uniform(1, 6))
        assert bn.markov_equivalent(bn.cpdag_to_dag(bn.cpdag(dag)), dag)
        pattern = dag.to_undirected().to_directed()
        for a, b, c in nx.dag.v_structures(dag):
            pattern.remove_edges_from([(b, a), (b, c)])
        assert apply_meek_rules(pattern) == bn.cpdag(dag)
    assert not bn.markov_equivalent(graph("a --> b, b --> c"), graph("a --> b, c --> b"))


def test_meeks_fourth_rule():
    known = graph("d --> c, c --> b, a --- b, a --- c, a --- d")
    assert apply_meek_rules(known) == graph("d --> c, c --> b, a --> b, a --- c, a --- d")


def test_the_array_entry_points_agree_with_the_labelled_ones():
    rng = np.random.default_rng(3)
    dags = [bn.MixedGraph.from_networkx(random_dag(rng, 9, 3)) for _ in range(20)]
    parents = np.full((len(dags), 9, 8), -1, np.int16)
    for draw, dag in zip(parents, dags, strict=True):
        lists = parent_lists(dag.directed)
        draw[:, : lists.shape[1]] = lists
    for dag, draw, compelled in zip(dags, parents, compelled_slots(parents), strict=True):
        expected = bn.cpdag(dag).directed[draw, np.arange(9)[:, None]] & (draw >= 0)
        assert np.array_equal(compelled, expected)
        assert np.array_equal(pag_marks(draw), bn.dag_to_pag(dag).marks)


def test_a_mag_has_exactly_the_observed_independences():
    rng = np.random.default_rng(4)
    for case in range(20):
        dag = random_dag(rng, 8, 3)
        latent, selection = hidden_nodes(rng, dag, 2, case % 2)
        mag = bn.dag_to_mag(dag, latent, selection)
        assert bn.is_legal_mag(mag)
        expected = [
            nx.is_d_separator(dag, x, y, {*z, *selection}) for x, y, z in queries(mag.names)
        ]
        assert list(separations(mag)) == expected


def test_a_minimal_imap_has_the_smallest_parent_sets():
    rng = np.random.default_rng(5)
    for _ in range(20):
        dag = random_dag(rng, 8, 3)
        latent, _ = hidden_nodes(rng, dag, 2)
        order = [node for node in dag if node not in latent]
        imap = bn.minimal_imap(dag, latent, order)
        for position, node in enumerate(order):
            earlier = set(order[:position])
            needed = {u for u in earlier if not nx.is_d_separator(dag, u, node, earlier - {u})}
            assert set(imap.predecessors(node)) == needed
        assert set(bn.minimal_imap(dag).edges) == set(dag.edges)


@pytest.mark.parametrize(
    "skeleton",
    [
        "a --- b, b --- c, c --- d, d --- a",
        "a --- b, b --- c, c --- d, b --- d",
        "a --- b, b --- c, c --- d, d --- a, b --- d",
        "a --- b, b --- c, c --- d, d --- a, d --- e",
    ],
)
def test_a_pag_keeps_what_all_equivalent_mags_share(skeleton):
    classes = defaultdict(list)
    for member in markings(graph(skeleton), ["-->", "<--", "<->", "---"]):
        if bn.is_legal_mag(member):
            classes[separations(member)].append(member)
    for members in classes.values():
        pag = bn.MixedGraph(members[0].names, shared_marks(members, CIRCLE))
        assert {bn.mag_to_pag(member) for member in members} == {pag}
        assert bn.is_legal_pag(pag)
        assert bn.pag_to_mag(pag) in members


def test_only_the_pags_of_mags_are_legal():
    skeleton = graph("a --- b, b --- c, c --- d")
    mags = filter(bn.is_legal_mag, markings(skeleton, ["-->", "<--", "<->", "---"]))
    kinds = [f"{near}-{far}" for near in "<o-" for far in ">o-"]
    assert set(filter(bn.is_legal_pag, markings(skeleton, kinds))) == set(map(bn.mag_to_pag, mags))


def test_random_pags_are_legal_and_true_of_their_mag():
    rng = np.random.default_rng(6)
    for case in range(100):
        dag = random_dag(rng, 14, rng.uniform(2, 5))
        mag = bn.dag_to_mag(dag, *hidden_nodes(rng, dag, 3, case % 3))
        pag = bn.mag_to_pag(mag)
        assert ((pag.marks == mag.marks) | (pag.marks == CIRCLE)).all()
        assert bn.is_legal_pag(pag)
        assert bn.markov_equivalent(bn.pag_to_mag(pag), mag)


def test_a_blocking_set_is_found_whenever_there_is_one():
    rng = np.random.default_rng(7)
    for _ in range(10):
        trails = Trails(bn.MixedGraph.from_networkx(random_dag(rng, 7, 3)).marks)
        for given in subsets(range(2, 5)):
            possible = any(not trails.find({0}, {1}, {*given, *z}) for z in subsets(range(2, 7)))
            blocking = trails.blocking_set(0, 1, given)
            assert (blocking is not None) == possible
            assert blocking is None or not trails.find({0}, {1}, blocking)


@pytest.mark.parametrize(
    ("edges", "reason"),
    [
        ("a --> b, b --> c, c --> a", "directed cycle"),
        ("a --> b, b --> c, a <-> c", "almost directed cycle: a <-> c"),
        ("a --> b, b --- c", "a --> b --- c"),
        ("a <-> b, b <-> c, c <-> d, b --> d, c --> a", "inducing path a <-> b <-> c <-> d"),
    ],
)
def test_an_illegal_mag_says_why(edges, reason):
    legality = bn.is_legal_mag(graph(edges))
    assert not legality
    assert reason in legality.reason


def test_an_illegal_pag_says_why():
    assert "a --> b where the PAG of its own MAG has a o-o b" in str(
        bn.is_legal_pag(graph("a --> b"))
    )
    assert "new collider" in bn.is_legal_pag(graph("a o-o b, b o-o c, c o-o d, d o-o a")).reason
    assert "{0}" in bn.is_legal_pag(graph("{0} --> {x}")).reason


def test_a_pag_may_carry_the_marks_of_knowledge():
    knowledge = bn.Knowledge(required=[("a", "b")])
    assert bn.is_legal_pag(graph("a --> b, b --> c"), knowledge)
    assert not bn.is_legal_pag(graph("a --> b, b o-o c"), knowledge)


def test_tetrads_graphs(shared):
    cases = json.loads((shared / "reference/tetrad_graphs.json").read_text())["cases"]
    for case in cases:
        dag = bn.MixedGraph.from_edge_strings(case["dag"], case["nodes"]).to_networkx()
        assert set(bn.cpdag(dag).edge_strings()) == set(case["cpdag"])
        assert set(bn.dag_to_mag(dag, case["latents"]).edge_strings()) == set(case["mag"])
        assert set(bn.dag_to_pag(dag, case["latents"]).edge_strings()) == set(case["pag"])
