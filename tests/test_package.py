"""The public names, the direction of imports, and what a wheel will hold."""

import ast
import re
import tomllib
from graphlib import TopologicalSorter

import pytest

import bayesnet as bn
from tests.conftest import SUBSETS, TESTS
from tests.support.runs import ROOT
from tests.support.sources import modules

PUBLIC = set(bn.__all__)
# What each folder may import, beside `_jit` and `_utils`.
BELOW = {
    "_jit": (),
    "_utils": (),
    "data": (),
    "graphs": (),
    "scores": ("data", "graphs"),
    "posterior": ("data", "graphs", "scores"),
    "search": ("data", "graphs", "scores"),
    "queries": ("data", "graphs", "scores", "posterior", "search"),
    "samplers": ("data", "graphs", "scores", "posterior", "search", "queries"),
    "diagnostics": ("data", "graphs", "scores", "posterior", "search", "queries", "samplers"),
    "cli": (
        "data",
        "graphs",
        "scores",
        "posterior",
        "search",
        "queries",
        "samplers",
        "diagnostics",
    ),
}


@pytest.mark.parametrize("name", bn.__all__)
def test_a_public_name_exists_and_is_documented(name):
    assert getattr(bn, name).__doc__


def texts(*patterns):
    return [file.read_text("utf-8") for pattern in patterns for file in ROOT.glob(pattern)]


def names_used(code):
    """The names that `code` takes from the package, or lists for the benchmarks' `_calls`."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Attribute(ast.Name("bn"), name):
                yield name
            case ast.ImportFrom(module, aliases) if module.startswith("bayesnet"):
                yield from (alias.name for alias in aliases)  # the linter sees that they are used
            case ast.Call(ast.Name("_calls"), [ast.Constant(names), *_]):
                yield from names.split()


def test_a_mention_is_not_a_use():
    code = 'sample = df.sample(1)  # bn.check\nbn.load("save")\n_calls("pc boss", "report")'
    assert set(names_used(code)) == {"load", "pc", "boss"}


def test_every_public_name_is_used_by_a_test():
    assert PUBLIC - {name for x in texts("tests/**/*.py") for name in names_used(x)} == set()


def test_every_public_name_is_timed():
    timed = {name for x in texts("benchmarks/breadth_jobs.py") for name in names_used(x)}
    made_by_others = {name for name in PUBLIC if name.endswith("Warning")}
    made_by_others |= {"Score", "Prior", "Verdict", "Comparison"}
    assert PUBLIC - timed - made_by_others == set()


def test_the_manual_shows_every_public_name_and_no_other():
    pages = texts("README.md", "docs/**/*.md")
    manual = "".join(page for page in pages if not page.startswith("# Python reference"))
    called = set(re.findall(r"\bbn\.([a-zA-Z]\w*)", manual)) - {"fit"}  # bnlearn's bn.fit
    assert called - PUBLIC == set()
    assert PUBLIC - called - set(re.findall(r"`(\w+)[`(]", manual)) == set()


def executed(node):
    """`node` and all below it, but for what only the type checker reads."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from executed(child)


@pytest.fixture(scope="module")
def imports():
    """For each module, the modules of the package that it imports, inside functions too."""
    files, found = modules(), {}
    for module, file in files.items():
        named = set()
        for node in executed(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                named |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        found[module] = named & set(files)
    return found


@pytest.mark.parametrize("layer", BELOW)
def test_imports_point_downwards(imports, layer):
    inside = [module for module in imports if module.startswith(f"bayesnet.{layer}.")]
    assert inside
    banned = set(BELOW) - {layer, "_jit", "_utils", *BELOW[layer]}
    for module in inside:
        assert [x for x in imports[module] if banned & set(x.split(".")[1:2])] == [], module


def test_no_imports_go_round_a_cycle(imports):
    assert "bayesnet.samplers.order.sweep" in imports["bayesnet.samplers.order.method"]
    TopologicalSorter(imports).prepare()  # its error lists the cycle


def test_the_subsets_name_tests_that_exist():
    assert [x for paths in SUBSETS.values() for x in paths if not (TESTS / x).exists()] == []


def test_every_source_file_is_packaged():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = ["*.py", *setup["package-data"]["*"]]
    # Where Git makes no symbolic links, plain files stand in these places.
    links = [ROOT.joinpath(*package.split(".")) for package in setup["package-dir"]]
    for package, folder in setup["package-dir"].items():
        for file in (ROOT / folder).rglob("[!.]*"):
            if file.is_file() and "__pycache__" not in file.parts and file not in links:
                inner = file.parent.relative_to(ROOT / folder).parts
                assert ".".join([package, *inner]) in setup["packages"], file
                assert any(map(file.match, patterns)), file
