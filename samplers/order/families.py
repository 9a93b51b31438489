"""Redrawing each node's table part, given the times."""

from bayesnet.compiling import routine
from bayesnet.primitives import Stream, accept
from bayesnet.samplers.order.replica import (
    Model,
    Replica,
    Scratch,
    gain_of,
    heated,
    latest_parent,
)
from bayesnet.samplers.order.tables import draw_part


@routine
def redraw_parts(
    model: Model, replica: Replica, beta: float, scratch: Scratch, stream: Stream
) -> None:
    """Draw each node's table part from its table, given the times."""
    tables = model.tables
    for node in range(len(replica.time)):
        part = draw_part(tables, node, replica.allowed[node], -1, replica.part[node], stream)
        if part >= 0 and part != replica.part[node]:
            gain = gain_of(model, replica, node, part, scratch.family)
            latest = latest_parent(tables, replica, node, part)
            log_ratio = heated(gain, beta) - heated(replica.gain[node], beta)
            if accept(stream, log_ratio + model.births * (latest - replica.latest[node])):
                replica.part[node], replica.gain[node], replica.latest[node] = part, gain, latest
