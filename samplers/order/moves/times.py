"""Redrawing all birth times, given the graph."""

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, exponential
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.replica import (
    Replica,
    Scratch,
    earlier_candidates,
    latest_parent,
    list_parents,
)
from bayesnet.samplers.order.tables import Tables


@inline
def list_ancestors(
    tables: Tables,
    replica: Replica,
    node: int,
    visit: int,
    visited: Ints,
    stack: Ints,
    out: Ints,
    count: int,
    family: Parents,
) -> int:
    """Append `node` and its ancestors to `out[:count]`, parents first; return the new count.

    The walk skips nodes whose entry in `visited` is `visit`, and sets it for the others.
    """
    stack[0] = node
    depth = 1
    while depth:
        depth -= 1
        top = stack[depth]
        if top < 0:
            out[count] = ~top
            count += 1
        elif visited[top] != visit:
            visited[top] = visit
            stack[depth] = ~top
            depth += 1
            for slot in range(list_parents(tables, replica, top, replica.part[top], family)):
                stack[depth] = family[slot]
                depth += visited[family[slot]] != visit
    return count


@inline
def is_ancestor(
    tables: Tables, replica: Replica, node: int, other: int, visit: int, scratch: Scratch
) -> bool:
    """Whether `node` is an ancestor of `other`. `visit` must be new to `scratch.ints[0]`."""
    visited, stack, found = scratch.ints[0], scratch.ints[1], scratch.ints[2]
    list_ancestors(tables, replica, other, visit, visited, stack, found, 0, scratch.family)
    return visited[node] == visit


@routine
def draw_births(tables: Tables, replica: Replica, scratch: Scratch, stream: Stream) -> None:
    """Draw the times afresh. Valid at beta = 1, where only the graph constrains them."""
    visited, stack, order = scratch.ints[0], scratch.ints[1], scratch.ints[2]
    nodes = tables.children
    for node in range(len(replica.time)):
        visited[node] = -1 if node < nodes else nodes
    count = 0
    for node in range(nodes):
        count = list_ancestors(
            tables, replica, node, nodes, visited, stack, order, count, scratch.family
        )
    for node in order[:nodes]:
        replica.latest[node] = latest_parent(tables, replica, node, replica.part[node])
        replica.time[node] = replica.latest[node] + exponential(stream)
    for node in range(nodes):
        replica.allowed[node] = earlier_candidates(tables, replica.time, node)


@inline
def _sort_by_time(time: Floats, order: Ints, ends: Ints) -> None:
    """A bucket sort, so that a sweep stays linear in the number of nodes."""
    nodes = len(time)
    last = 0.0
    for node in range(nodes):
        last = max(last, time[node])
        ends[node] = 0
    scale = (nodes - 1) / last
    for node in range(nodes):
        ends[int(time[node] * scale)] += 1
    for bucket in range(1, nodes):
        ends[bucket] += ends[bucket - 1]
    for node in range(nodes):
        bucket = int(time[node] * scale)
        ends[bucket] -= 1
        order[ends[bucket]] = node
    for place in range(1, nodes):
        node = order[place]
        while place and time[order[place - 1]] > time[node]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = node


@routine
def draw_gaps(
    tables: Tables, replica: Replica, births: bool, scratch: Scratch, stream: Stream
) -> None:
    """Keep the order and redraw the gaps between births.

    A gap's rate is the number of unborn nodes whose parents are all born. Under the order prior
    the gaps are alike, and scaled to make sorted uniforms.
    """
    order, released, rank = scratch.ints[0], scratch.ints[1], scratch.ints[2]
    nodes = tables.children
    _sort_by_time(replica.time[:nodes], order, released)
    for node in range(nodes, len(replica.time)):
        rank[node] = -1
    for place in range(nodes):
        node = order[place]
        rank[node] = place
        released[place] = 0
        ready_at = 0
        for slot in range(list_parents(tables, replica, node, replica.part[node], scratch.family)):
            ready_at = max(ready_at, rank[scratch.family[slot]] + 1)
        released[ready_at] += 1
    clock, ready = 0.0, 0
    for place in range(nodes):
        ready += released[place]
        clock += exponential(stream) / (ready if births else 1)
        replica.time[order[place]] = clock
        ready -= 1
    scale = 1.0 if births else 1.0 / (clock + exponential(stream))
    for node in order[:nodes]:
        replica.time[node] *= scale
        replica.latest[node] = latest_parent(tables, replica, node, replica.part[node])
