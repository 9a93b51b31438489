"""Pictures of graphs: their marks, labels, looks and layout."""

from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
from scipy.spatial.distance import pdist, squareform

import bayesnet as bn
from bayesnet.graphs.drawing.picture import Link, compose
from bayesnet.graphs.drawing.svg import svg_graph
from bayesnet.graphs.marks import ARROW, CIRCLE
from bayesnet.search.boss.result import ScoredDag


def test_each_mark_is_drawn_at_its_own_end_and_names_stay_text():
    graph = bn.MixedGraph.from_edges([("<a>", "o->", "$b$&")])
    edges, nodes = ElementTree.fromstring(graph._repr_svg_())
    x = {node[1].text: float(node[1].get("x")) for node in nodes}
    _, *marks = edges[0]
    owners = {"circle": "<a>", "path": "$b$&"}
    places = {
        float(mark.get("transform").split("(")[1].split()[0]): owners[mark[0].tag.split("}")[1]]
        for mark in marks
    }
    assert len(places) == 2
    for place, name in places.items():
        assert min(x, key=lambda other: abs(x[other] - place)) == name


def test_a_dag_is_drawn_unless_it_is_too_large_to_read():
    assert nx.path_graph(5, ScoredDag)._repr_svg_().count('class="edge"') == 4
    assert nx.path_graph(200, ScoredDag)._repr_svg_() is None


def test_long_names_are_folded_whole_and_never_share_a_label():
    names = [f"{'a' * 70}{middle}{'z' * 70}" for middle in "123"] + ["a b", "a\nb", "x\x1b[0m"]
    labels = compose(names, []).labels
    assert len(set(labels)) == len(names)
    assert [label.replace("\n", "") for label in labels[:3]] == names[:3]
    assert max(len(line) for label in labels for line in label.split("\n")) < 50
    assert labels[-1] == r"x\x1b[0m"


def test_strong_edges_of_a_dense_graph_are_thick_and_gather_their_nodes():
    rng, group = np.random.default_rng(0), np.arange(25) % 5
    links = [
        Link(a, b, chance=1.0, strength=rng.uniform(0.15, 0.3) if alike else 0.07, sign=(-1) ** a)
        for a, b in combinations(range(25), 2)
        if rng.random() < (0.8 if (alike := group[a] == group[b]) else 0.25)
    ]
    picture = compose([f"x{node}" for node in range(25)], links)
    gaps = squareform(pdist(picture.places)) + np.eye(25) * 9
    assert (group[gaps.argmin(axis=1)] == group).all()
    widths = [stroke.width for stroke in picture.strokes]
    assert widths == sorted(widths)
    assert widths[-1] > 4 * widths[0]
    for link, stroke in zip(picture.links, picture.strokes, strict=True):
        red, _, blue = bytes.fromhex(stroke.colour[1:])
        assert (blue > red) == (link.sign > 0)
    assert {"positive", "negative"} < set(picture.key)


def test_an_uncertain_mark_is_faint_and_the_key_says_so():
    picture = compose("ab", [Link(0, 1, (CIRCLE, ARROW), 0.9, mark_chances=(0.5, 1))])
    circle, head = ElementTree.fromstring(svg_graph(picture)).findall(".//*[@data-end]")
    assert (circle.get("opacity"), head.get("opacity")) == ("0.25", None)
    assert {"an open end", "a mark of probability 0.6"} < set(picture.key)


def test_edges_without_a_strength_are_not_drawn_as_weak():
    links = [Link(0, 1, chance=1.0, strength=0.5, sign=-1), Link(1, 2, chance=1.0)]
    picture = compose("abc", links)
    assert picture.strokes[0] == picture.strokes[1]
    assert "probability 1.0" in picture.key
