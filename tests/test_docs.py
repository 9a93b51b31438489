"""The examples of the README, the manual and the docstrings run, and the links lead somewhere."""

import doctest
import importlib
import re

import matplotlib.pyplot as plt
import networkx as nx
import pytest

import bayesnet as bn
from tests.support.runs import ROOT
from tests.support.sources import modules

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix()
)


@each_page
def test_python_blocks_run_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            lines_before = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_before + block[2], page, "exec"), names)
    plt.close("all")


class StatedOutput(doctest.OutputChecker):
    """An example that shows no output only has to run."""

    def check_output(self, want, got, optionflags):
        return not want or super().check_output(want, got, optionflags)


@pytest.fixture(scope="module")
def given():
    """What a docstring's example may use without making it, beside its module's own names."""
    data = bn.example_data()
    return {"bn": bn, "nx": nx, "data": data, "idata": bn.sample(data, seed=1, progress=False)}


@pytest.mark.parametrize(
    "name", [name for name, file in modules().items() if ">>> " in file.read_text("utf-8")]
)
def test_docstring_examples_run_and_print_what_they_show(name, given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(StatedOutput(), False, doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(importlib.import_module(name), extraglobs=given):
        runner.run(test)
    plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_reference_lists_every_public_name_once():
    """The site shows the docstrings of just these names."""
    listed = re.findall(r"`bn\.(\w+)`", prose(DOCS / "reference" / "api.md"))
    assert sorted(listed) == sorted(bn.__all__)


def test_the_index_lists_every_page():
    index = (DOCS / "index.md").read_text(encoding="utf-8")
    pages = [page.relative_to(DOCS).as_posix() for page in DOCS.glob("*/*.md")]
    assert [page for page in pages if f"({page})" not in index] == []


def test_the_worked_study_finds_what_its_page_says(shared, monkeypatch):
    """Its blocks are not marked `python`, since the table is not in the repository."""
    blocks = BLOCK.findall((DOCS / "tutorial" / "study.md").read_text(encoding="utf-8"))
    (code,) = [code for _, code in blocks if "bn.sample(" in code]
    monkeypatch.chdir(shared / "data" / "studies")
    exec(code, names := {})
    assert bn.check(names["idata"]).converged
    assert names["fit"].adequate
    assert float(names["effect"].mean()) == pytest.approx(3.26, abs=0.1)
