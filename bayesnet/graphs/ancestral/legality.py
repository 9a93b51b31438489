"""Whether a graph is a MAG or a PAG, and why not."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayesnet.graphs.ancestral.certificate import certify, mag_fault
from bayesnet.graphs.ancestral.orientation import ALL_RULES, Rules
from bayesnet.graphs.knowledge import Knowledge, as_knowledge
from bayesnet.graphs.mixed_graph import MixedGraph, as_mixed

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False)
class Legality:
    """The answer of a legality check: true or false, with the `reason` if false."""

    reason: str = ""

    def __bool__(self) -> bool:
        return not self.reason

    def __eq__(self, other: object) -> bool:
        return self.reason == other.reason if isinstance(other, Legality) else bool(self) == other

    def __str__(self) -> str:
        return f"not legal: {self.reason}" if self.reason else "legal"


def is_legal_mag(graph: MixedGraph | nx.DiGraph) -> Legality:
    """Check that a graph is ancestral and maximal (Richardson and Spirtes 2002).

    Returns
    -------
    Legality
        True or false. If false, its ``reason`` names a cycle, an inducing path or an edge.
    """
    mixed = as_mixed(graph)
    fault = mag_fault(mixed.marks)
    return Legality(fault.text(mixed.names) if fault else "")


def is_legal_pag(graph: MixedGraph | nx.DiGraph, knowledge: Knowledge | None = None) -> Legality:
    """Check that a graph is the PAG of some MAG.

    Parameters
    ----------
    graph : MixedGraph
        The result of `bfci` is judged by the knowledge and rule set that it was searched with.
    knowledge : Knowledge, optional
        Also allow the marks that follow from this knowledge.

    Returns
    -------
    Legality
        True or false. If false, its ``reason`` names the edges at fault.

    Examples
    --------
    >>> print(is_legal_pag(MixedGraph.from_edge_strings(["a --> b"])))
    not legal: it has a --> b where the PAG of its own MAG has a o-o b
    """
    mixed = as_mixed(graph)
    choices = [getattr(mixed, "rules", ALL_RULES)]
    if knowledge is not None:
        known = as_knowledge(knowledge).for_columns(mixed.names)
        forbidden, required, _ = known.masks(mixed.names)
        choices += [Rules(True, selection, forbidden, required) for selection in (False, True)]
    for rules in choices:
        fault = certify(mixed.marks, rules)[1]
        if fault is None:
            break
    return Legality(fault.text(mixed.names) if fault else "")
