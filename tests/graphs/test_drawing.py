"""Graphs as a notebook displays them."""

from xml.etree import ElementTree

import networkx as nx

import bayesnet as bn
from bayesnet.search.boss.result import ScoredDag


def test_each_mark_is_drawn_at_its_own_end_and_names_stay_text():
    graph = bn.MixedGraph.from_edges([("<a>", "o->", "$b$&")])
    edges, nodes = ElementTree.fromstring(graph._repr_svg_())
    x = {node[1].text: float(node[1].get("x")) for node in nodes}
    _, *marks = edges[0]
    head, circle = sorted(marks, key=lambda mark: mark.tag, reverse=True)
    places = {float(circle.get("cx")): "<a>", float(head.get("d")[1:].split()[0]): "$b$&"}
    for place, name in places.items():
        assert min(x, key=lambda other: abs(x[other] - place)) == name


def test_a_dag_is_drawn_unless_it_is_too_large_to_read():
    assert nx.path_graph(5, ScoredDag)._repr_svg_().count('class="edge"') == 4
    assert nx.path_graph(200, ScoredDag)._repr_svg_() is None
