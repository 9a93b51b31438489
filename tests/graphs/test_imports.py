"""The graph modules can be read, and imported, in one order."""

import ast
from graphlib import TopologicalSorter

from tests.support.runs import ROOT


def test_no_imports_go_round_a_cycle_even_from_inside_functions():
    imports = {}
    for file in (ROOT / "bayesnet" / "graphs").rglob("*.py"):
        nodes = ast.walk(ast.parse(file.read_text("utf-8")))
        imports[".".join(file.relative_to(ROOT).with_suffix("").parts)] = {
            module
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for module in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        }
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("bayesnet.graphs.equivalence") < order.index("bayesnet.graphs.ancestral.pag")
