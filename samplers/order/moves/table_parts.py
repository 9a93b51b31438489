"""Redrawing each node's table part, given the times."""

from bayesnet._jit.compiling import routine
from bayesnet._jit.primitives import Stream, accept
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    gain_of,
    heated,
    latest_parent,
)
from bayesnet.samplers.order.tables import draw_part


@routine
def redraw_parts(
    lookups: Lookups, replica: Replica, beta: float, scratch: Scratch, stream: Stream
) -> None:
    """Draw each node's table part from its table, given the times."""
    tables = lookups.tables
    for node in range(lookups.tables.children):
        part = draw_part(tables, node, replica.allowed[node], -1, replica.part[node], stream)
        if part >= 0 and part != replica.part[node]:
            gain = gain_of(lookups, replica, node, part, scratch.family)
            latest = latest_parent(tables, replica, node, part)
            log_ratio = heated(gain, beta) - heated(replica.gain[node], beta)
            if accept(stream, log_ratio + lookups.births * (latest - replica.latest[node])):
                replica.part[node], replica.gain[node], replica.latest[node] = part, gain, latest
