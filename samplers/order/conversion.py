"""Passing between a chain's replicas and plain parent lists, which outlive a change of tables."""

from bayesnet._jit.compiling import kernel
from bayesnet._jit.primitives import lowest_bit
from bayesnet._utils.arrays import Parents
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    earlier_candidates,
    gain_of,
    has,
    latest_parent,
    replica_of,
)
from bayesnet.samplers.order.tables import candidate_bit


@kernel
def split_parents(
    lookups: Lookups, required: Parents, parents: Parents, chain: Replica, family: Parents
) -> None:
    """Set all but the times of each replica from `parents[replica, node]`."""
    tables = lookups.tables
    for index in range(len(parents)):
        replica = replica_of(chain, index)
        for node in range(parents.shape[1]):
            part, count = 0, lookups.required_count[node]
            for slot in range(count):
                replica.extras[node, slot] = required[node, slot]
            for parent in parents[index, node]:
                bit = candidate_bit(tables, node, parent)
                part |= bit
                known = parent < 0 or bit != 0
                known |= has(required[node], lookups.required_count[node], parent)
                if not known:
                    replica.extras[node, count] = parent
                    count += 1
            replica.part[node], replica.extra_count[node] = part, count
            replica.gain[node] = gain_of(lookups, replica, node, part, family)
            replica.latest[node] = latest_parent(tables, replica, node, part)
            replica.allowed[node] = earlier_candidates(tables, replica.time, node)


@kernel
def join_parents(candidates: Parents, chain: Replica, parents: Parents) -> None:
    """Write each replica's parent lists over `parents`, which must be all padding."""
    for index in range(len(parents)):
        for node in range(parents.shape[1]):
            count, part = chain.extra_count[index, node], chain.part[index, node]
            for slot in range(count):
                parents[index, node, slot] = chain.extras[index, node, slot]
            while part:
                parents[index, node, count] = candidates[node, lowest_bit(part)]
                part &= part - 1
                count += 1
