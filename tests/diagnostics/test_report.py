"""The report: its markup and its command."""

import base64
import html
import re
import warnings
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from bayesnet.diagnostics.comparison.api import with_comparison
from bayesnet.diagnostics.report import api as reporting
from bayesnet.graphs.drawing.positions import node_positions
from tests.posterior import test_mixing as test_convergence
from tests.support.handmade import result_of, wandering

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet.ConvergenceWarning")

NAMES = [
    "</script><script>console.log(1)</script>",
    "say \"hi\" & 'bye'",
    "$x$ ${style} $",
    "血压 β 🧬",
    "<img src=x onerror=console.log(2)>",
    "<!-- two\nlines\x01",
    "x10",
    "x9",
]
SETTINGS = {
    "score": {"name": "bdeu", "ess": 2.5},
    "seed": 123456789012345,
    "notes": [f"Transformed {NAMES[0]}."],
    "knowledge": bn.Knowledge([NAMES[:2], NAMES[2:]], [NAMES[3:5]], only_next_tier=[0]).describe(),
    "intervention_targets": [[], [0, 4]],
    "data": {
        "n": 1200,
        "types": dict.fromkeys(NAMES, "nominal"),
        "levels": {NAMES[1]: ["<b>", NAMES[4]]},
        "missing": {NAMES[1]: 7},
        "transforms": {},
    },
}


def chain_of(names):
    return nx.path_graph(names, nx.DiGraph)


@pytest.fixture(scope="module")
def good():
    return result_of(wandering(draws=800, size=8, flip=1), NAMES, **SETTINGS)


@pytest.fixture(scope="module")
def stuck():
    """Its settings say that it converged, but its draws do not."""
    return result_of(wandering(size=8, flip=0.004), NAMES, **SETTINGS)


@pytest.fixture(scope="module")
def page(good):
    return bn.report(good, comparison=bn.compare(good, {NAMES[4]: chain_of(NAMES)}))


def section(page, name):
    return re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def pictures(page):
    """The text of each embedded picture, which must be well-formed."""
    images = map(base64.b64decode, re.findall(r"svg\+xml;base64,([^\"]+)", page))
    return ["".join(ElementTree.fromstring(image).itertext()) for image in images]


def test_the_page_starts_with_the_verdict_and_refers_to_no_other_file(page):
    assert re.findall(r'<section id="([\w-]+)"', page)[:3] == ["verdict", "graph", "edges"]
    assert "Converged: 4 x 800 draws" in section(page, "verdict")
    assert "NOT CONVERGED" not in re.search("<nav>.*</main>", page, re.DOTALL)[0]
    assert all(x.startswith(("#", "data:")) for x in re.findall(r'(?:src|href)="([^"]*)', page))
    assert not re.search(r"url\(|@import", page)
    assert len(pictures(page)) == 3


def test_settings_and_data_are_shown_in_full(page):
    text = html.unescape(section(page, "settings") + section(page, "data"))
    for expected in (
        "bdeu (ess=2.5)",
        "123456789012345",
        "Tier 1, edges only to the next",
        f"{NAMES[3]} → {NAMES[4]}",
        f"(none), {NAMES[0]} + {NAMES[4]}",
        SETTINGS["notes"][0],
        f'<b>, {NAMES[4]}</td><td data-label="Missing">7</td>',
    ):
        assert expected in text


def test_a_run_that_has_not_converged_is_marked_in_every_part(stuck):
    page = bn.report(stuck, comparison=bn.compare(stuck, chain_of(NAMES)))
    assert "<title>NOT CONVERGED" in page
    for name in ("verdict", "graph", "edges", "blankets", "traces", "comparison"):
        assert "NOT CONVERGED" in section(page, name)
    assert ["NOT CONVERGED" in text for text in pictures(page)] == [True] * 3
    assert "in doubt" in section(page, "edges")
    assert "<code>resume</code>" in section(page, "verdict")


def test_one_draw_without_edges_gives_a_page_and_one_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        page = bn.report(result_of(np.zeros((1, 1, 2, 2), bool), converged=False))
    assert [warning.category for warning in caught] == [bn.ConvergenceWarning]
    assert section(page, "graph").count('class="node"') == 2
    assert '<section id="comparison"' not in page


def test_of_too_many_pairs_the_least_likely_are_left_out_and_the_page_says_which(good, monkeypatch):
    monkeypatch.setattr(reporting, "_MOST_PAIRS", 3)
    edges = section(bn.report(good), "edges")
    assert "probability 0.30 or more" in edges
    assert edges.count("<tr><td>") == len(bn.edge_table(good, 0.3)) < len(bn.edge_table(good))


def test_nodes_of_a_large_graph_keep_apart():
    places = node_positions(400, list(nx.barabasi_albert_graph(400, 2, seed=0).edges))
    gaps = np.linalg.norm(places[:, None] - places, axis=2)[np.triu_indices(400, 1)]
    assert gaps.min() > 0.4 / np.sqrt(400)


def test_a_comparison_must_be_of_this_run(good, stuck):
    with pytest.raises(ValueError, match="another run"):
        bn.report(good, comparison=bn.compare(stuck, chain_of(NAMES)))
    with pytest.raises(ValueError, match="result of compare"):
        bn.report(good, comparison=chain_of(NAMES))


def test_a_notebook_gets_a_frame_and_a_terminal_one_line(page):
    framed = re.fullmatch(r'<iframe srcdoc="([^"<]*)"[^<]*</iframe>', page._repr_html_())[1]
    assert html.unescape(framed).replace('<base href="about:srcdoc">', "") == page
    assert len(repr(page)) < 50


def test_the_command_writes_the_same_page_with_the_stored_comparison(good, page, tmp_path):
    stored = with_comparison(good, bn.compare(good, {NAMES[4]: chain_of(NAMES)}))
    bn.save(stored, tmp_path / "run.nc")
    assert main(["report", str(tmp_path / "run.nc")]) == 0
    assert (tmp_path / "run.html").read_text("utf-8") == page


def test_the_command_exits_3_if_the_run_has_not_converged(stuck, tmp_path, capsys):
    bn.save(stuck, tmp_path / "run.nc")
    assert main(["report", str(tmp_path / "run.nc"), "-o", str(tmp_path / "out.html")]) == 3
    assert "NOT CONVERGED" in capsys.readouterr().err
    assert "NOT CONVERGED" in (tmp_path / "out.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run.nc -o run.nc", "overwrite"),
        ("run.html -o run.html", "overwrite"),
        ("run.nc -o link.html", "overwrite"),
        ("run.nc", "exists"),
        ("run.nc -o data.csv", "ends in .html"),
        ("run.nc -o absent/out.html", "no folder"),
        ("data.csv -o out.html", "not a saved result"),
        ("absent.nc -o out.html", "no such file"),
    ],
)
def test_the_command_refuses_and_loses_nothing(line, message, stuck, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bn.save(stuck, "run.nc")
    (tmp_path / "run.html").write_bytes((tmp_path / "run.nc").read_bytes())
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    (tmp_path / "link.html").symlink_to("run.nc")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main(["report", *line.split()]) == 2
    assert message in capsys.readouterr().err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_function_does_not_write_over_a_run(good, tmp_path):
    with pytest.raises(ValueError, match=r"ends in \.html"):
        bn.report(good, tmp_path / "run.nc")


def test_control_codes_in_names_are_spelled_out():
    names = ["a\x1b[31m", "b\x00\x9b\u202e", *"cdef"]
    page = bn.report(result_of(test_convergence.stuck(), names, notes=[names[1]]))
    assert not re.search("[\x00\x1b\x9b\u202e]", page + "".join(pictures(page)))
    assert r"a\x1b[31m" in section(page, "verdict")


def test_the_methods_paragraph_states_what_was_done(page, stuck):
    text = " ".join(section(page, "methods").split())
    for expected in (
        "on 8 variables, from 1,200 observations, with bayesnet",
        "(BDeu) score (ess=2.5).",
        "Missing values (7 in all)",
        "background knowledge (tiers, required edges).",
        "set by intervention",
        "4 chains of order MCMC and kept 800 graphs from each (seed 123456789012345).",
        "The run converged",
    ):
        assert expected in text
    assert "DID NOT CONVERGE" in section(bn.report(stuck), "methods")


def test_the_chart_of_the_chains_names_their_disagreement_as_text():
    names = ["<b>&", *"bcde", "f"]
    with pytest.warns(bn.ConvergenceWarning):
        page = bn.report(result_of(test_convergence.stuck(), names, converged=False))
    assert "<b>& → f" in pictures(page)[1]
