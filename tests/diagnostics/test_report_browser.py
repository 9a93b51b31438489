"""The report as a reader meets it: in a browser, with a mouse or a finger."""

from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from tests.diagnostics.test_report import NAMES as ODD_NAMES
from tests.support.browser import chromium, opened
from tests.support.handmade import result_of, wandering

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet.ConvergenceWarning")

LONG = [
    f"How often in the last month did you feel {x} at work or at home?" for x in ("sad", "calm")
]
NAMES = [*ODD_NAMES, "x1", "Température", *LONG]
SHOWN = [name.replace("\x01", r"\x01") for name in NAMES]
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
BOXES = "all => all.map(x => x.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def result():
    dense = wandering(draws=800, size=len(NAMES), flip=1, density=0.2)
    dense[..., 0, :] = dense[..., 0] = False
    dense[..., 0, 1] = dense[..., 0, 9] = True
    dense[0, 0, 0, 1] = False  # a probability that rounds to 1.000
    return result_of(dense, NAMES, knowledge=bn.Knowledge(required=[NAMES[:10:9]]).describe())


@pytest.fixture(scope="module")
def comparison(result):
    return bn.compare(result, {"mine": nx.reverse(bn.best_dag(result))})


@pytest.fixture(scope="module")
def path(result, comparison, tmp_path_factory):
    file = tmp_path_factory.mktemp("browser") / "report.html"
    bn.report(result, file, comparison)
    return file


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def tab(browser, path):
    with opened(browser, path, viewport={"width": 1200, "height": 900}) as page:
        yield page


def rows(tab, listing):
    cells = "all => all.map(row => [...row.cells].map(x => x.textContent))"
    return tab.eval_on_selector_all(f"{listing} tbody tr", cells)


def drawn(tab):
    """Each edge on display, with the fill of its arrowhead."""
    script = """all => all.filter(x => x.getClientRects().length).map(
        x => [x.dataset.ends, x.querySelector("[data-end] path")?.getAttribute("fill")])"""
    return dict(tab.eval_on_selector_all("#canvas .edge", script))


def test_names_stay_whole_and_text_and_the_tables_hold_the_features(tab, result):
    blankets = rows(tab, "#blanket-table")
    assert tab.locator(".node title").all_text_contents() == SHOWN == [x[0] for x in blankets]
    labels = "a => a.map(x => [...x.querySelectorAll('text')].map(t => t.textContent).join(' '))"
    assert tab.eval_on_selector_all(".node", labels)[-2:] == LONG
    assert tab.locator("script").count() == 1
    assert tab.eval_on_selector_all("img", "all => all.map(x => x.naturalWidth > 0)") == [True] * 3
    assert rows(tab, "#edge-table") == [
        [
            *(SHOWN[NAMES.index(name)] for name in row[:2]),
            *(f"{row[k]:.3f} ±{row[k + 1]:.3f}" for k in (2, 4, 6)),
            row.directed_by,
        ]
        for row in bn.edge_table(result).itertuples(index=False)
    ]
    chances = bn.markov_blanket_probabilities(result).values
    for (_, likely, _), own in zip(blankets, chances, strict=True):
        assert [f"{x} {p:.2f}" in likely for x, p in zip(SHOWN, own, strict=True)] == list(
            own > 0.5
        )


def test_the_threshold_keeps_the_edges_that_the_table_shows(tab, result):
    table = bn.edge_table(result)
    ends = [f"{NAMES.index(x.source)} {NAMES.index(x.target)}" for x in table.itertuples()]
    shown = np.array([float(row[2].split()[0]) for row in rows(tab, "#edge-table")])
    assert (table.adjacency[shown == 1] < 1).any()
    for threshold in ("0.05", "0.3", "1"):
        tab.fill("#threshold", threshold)
        edges, kept = drawn(tab), np.flatnonzero(shown >= float(threshold))
        heads = {ends[k]: table.directed_by[k] for k in kept}
        assert {x: (fill is None, fill == "white") for x, fill in edges.items()} == {
            x: (why == "nothing", why == "knowledge") for x, why in heads.items()
        }
    assert "white" in edges.values()


def test_the_table_sorts_and_a_search_finds_whole_numbers_and_ignores_accents(tab):
    every = rows(tab, "#edge-table")
    forward = sorted(row[3][:5] for row in every)
    for expected in (forward[::-1], forward):
        tab.click("#edge-table th:nth-child(4)")
        assert [row[3][:5] for row in rows(tab, "#edge-table")] == expected
    tab.click("#blanket-table th")
    assert [row[0] for row in rows(tab, "#blanket-table")][-4:-1] == ["x1", "x9", "x10"]
    for wanted, name in {"X1": "x1", "temperature": "Température", "血压": NAMES[3]}.items():
        tab.fill("#edge-table input", wanted)
        assert sorted(rows(tab, "#edge-table")) == sorted(x for x in every if name in x[:2]) != []


def test_choosing_a_variable_filters_the_graph_and_the_tables(tab):
    listings = ("#edge-table", "#blanket-table", "#comparison .listing")
    before, edges = [rows(tab, x) for x in listings], drawn(tab)
    tab.locator(".node").nth(9).click()
    assert drawn(tab) == {ends: x for ends, x in edges.items() if "9" in ends.split()}
    assert tab.inner_text("#graph figcaption b").endswith("only those with Température.")
    for listing, every in zip(listings, before, strict=True):
        assert rows(tab, listing) == [row for row in every if NAMES[9] in row[:2]] != []
    tab.click("#edge-table >> text=All variables")
    assert ([rows(tab, x) for x in listings], drawn(tab)) == (before, edges)


def nodes_within(tab, frame):
    """Whether the centre of each node lies in a box."""
    boxes = tab.eval_on_selector_all(".node rect", BOXES)
    centres = np.array([[x["x"] + x["width"] / 2, x["y"] + x["height"] / 2] for x in boxes])
    shares = (centres - [frame["x"], frame["y"]]) / [frame["width"], frame["height"]]
    return ((shares > 0) & (shares < 1)).all(axis=1).tolist()


def test_a_saved_graph_holds_what_was_on_screen_above_its_key_and_caption(tab, browser, tmp_path):
    tab.click("#zoom-in")
    tab.hover("#canvas")
    tab.mouse.down()
    tab.mouse.move(760, 500, steps=3)
    tab.mouse.up()
    seen = nodes_within(tab, tab.locator("#canvas").bounding_box())
    assert 0 < sum(seen) < len(NAMES)
    with tab.expect_download() as download:
        tab.click("#save")
    download.value.save_as(tmp_path / "graph.svg")
    _, graph, *key, caption = ElementTree.parse(tmp_path / "graph.svg").getroot()
    assert "directed by knowledge" in ["".join(entry.itertext()) for entry in key]
    assert caption.text.endswith("adjacent with probability 0.30 or more.")
    frame = {"x": 0, "y": 0} | {side: float(graph.get(side)) for side in ("width", "height")}
    assert min(float(part.get("y")) for part in (*key, caption)) > frame["height"]
    with opened(browser, tmp_path / "graph.svg") as saved:
        assert nodes_within(saved, frame) == seen
        assert saved.eval_on_selector("svg svg", "x => getComputedStyle(x).overflow") == "hidden"


def test_on_a_phone_a_finger_drags_the_graph_and_everything_is_in_sight(browser, path):
    with opened(browser, path, **PHONE) as tab:
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        for section in ("edges", "settings", "graph"):
            tab.tap(f"nav [href='#{section}']")
            bar, heading = tab.eval_on_selector_all(f"nav, #{section} h2", BOXES)
            assert heading["top"] >= bar["bottom"]
        before, canvas = (tab.locator(x).first.bounding_box() for x in (".node", "#canvas"))
        finger = tab.context.new_cdp_session(tab)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4]):
            point = {"x": 100 + 20 * step, "y": canvas["y"] + 150 - 20 * step}
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        after = tab.locator(".node").first.bounding_box()
        assert [after[x] - before[x] for x in "xy"] == pytest.approx([80, -80], abs=2)
        assert tab.locator("#canvas").bounding_box() == canvas
        assert max(x["right"] for x in tab.eval_on_selector_all("#edge-table td", BOXES)) <= 390
        lines = """all => all.map(x => {
            const range = new Range();
            range.selectNodeContents(x);
            return range.getClientRects().length;
        })"""
        assert set(tab.eval_on_selector_all("td:text-is('Température')", lines)) == {1}


def test_the_comparison_names_the_edges_with_other_marks_and_explains_marks(tab, comparison):
    text = tab.text_content("#comparison")
    other = comparison.table[comparison.table.status == "other marks"].iloc[0]
    assert f"other marks: {other.source} {other.marks} {other.target} (" in text
    assert "a --> b, a causes b" in text


def test_a_page_from_the_command_gives_advice_for_the_command(browser, tmp_path):
    bn.save(result_of(wandering(flip=0.004), stop_reason="time_limit"), tmp_path / "run.nc")
    assert main(["report", str(tmp_path / "run.nc")]) == 3
    with opened(browser, tmp_path / "run.html") as tab:
        assert "Raise --time-limit, and give --resume" in tab.inner_text("#verdict")
