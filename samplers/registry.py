"""The sampling methods. Each is imported when it is first used, to keep start-up short."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesnet.samplers.method import Method

# By the kind of graph that it draws, and the name that `sample` takes as `method`.
METHODS = {
    ("dag", "order"): "bayesnet.samplers.order.method:Order",
    ("dag", "structure"): "bayesnet.samplers.structure.method:Structure",
    ("dag", "exact"): "bayesnet.samplers.exact.method:Exact",
    ("mag", "order"): "bayesnet.samplers.mag.method:Mags",
    ("mag", "exact"): "bayesnet.samplers.mag.exact:ExactMags",
}


def method_names(graph: str | None = None) -> list[str]:
    """The names of the methods for one kind of graph, or for any."""
    return list(dict.fromkeys(name for kind, name in METHODS if graph in (None, kind)))


def method_class(graph: str, name: str) -> "type[Method]":
    """Import a registered method."""
    found: type[Method] = resolve_name(METHODS[graph, name])
    return found
