"""The public names, the direction of imports, and what a wheel will hold."""

import ast
import re
import tomllib

import pytest

import bayesnet as bn
from tests.support.runs import ROOT

# What each folder may import, beside `_jit` and `_utils`.
BELOW = {
    "_jit": (),
    "_utils": (),
    "data": (),
    "graphs": (),
    "scores": ("data", "graphs"),
    "posterior": ("data", "graphs"),
    "search": ("data", "graphs", "scores"),
    "queries": ("data", "graphs", "scores", "posterior"),
    "samplers": ("data", "graphs", "scores", "posterior", "search"),
    "diagnostics": ("data", "graphs", "posterior", "search"),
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


def test_every_public_name_is_tested_in_the_manual_and_timed():
    def words(*patterns):
        files = (file for pattern in patterns for file in ROOT.glob(pattern))
        return {word for file in files for word in re.findall(r"\w+", file.read_text("utf-8"))}

    assert set(bn.__all__) - words("tests/**/*.py") == set()
    assert set(bn.__all__) - words("docs/*.md") == set()
    untimed = set(bn.__all__) - words("benchmarks/breadth_jobs.py")
    assert {name for name in untimed if not name.endswith("Warning")} == set()


@pytest.mark.parametrize("layer", BELOW)
def test_imports_point_downwards(layer):
    folder = ROOT / layer if layer in ("samplers", "diagnostics") else ROOT / "bayesnet" / layer
    files = list(folder.rglob("*.py"))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file} has a relative import"
                for alias in node.names:
                    path = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                    if path[0] == "bayesnet":
                        used = set(path[1:2]) & set(BELOW) - {"_jit", "_utils"}
                        assert used <= {layer, *BELOW[layer]}, f"{file} imports {'.'.join(path)}"


def test_every_source_file_is_packaged():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = ["*.py", *setup["package-data"]["*"]]
    for package, folder in setup["package-dir"].items():
        for file in (ROOT / folder).rglob("[!.]*"):
            if file.is_file() and "__pycache__" not in file.parts:
                inner = file.parent.relative_to(ROOT / folder).parts
                assert ".".join([package, *inner]) in setup["packages"], file
                assert any(map(file.match, patterns)), file
