"""From the best graph that a search found to a draw from near it."""

from bayesnet._jit.compiling import kernel
from bayesnet._jit.references import reference
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.scores.engine.scorer import Scorer, log_family


@kernel
def toggle_parents(
    scorer: Scorer, node: int, candidates: Parents, noise: Floats, parents: Parents
) -> None:
    """Make a Gibbs draw of whether each candidate is among `parents`, from its logistic `noise`."""
    shared, count = reference(scorer), 0
    while count < len(parents) and parents[count] >= 0:
        count += 1
    weight = log_family(shared, node, parents, count)
    for index in range(len(candidates)):
        slot = 0
        while slot < count and parents[slot] != candidates[index]:
            slot += 1
        if slot == len(parents):
            continue
        # The candidate goes last, where the count alone says whether it is in.
        most = max(count, slot + 1)
        parents[slot] = parents[most - 1]
        parents[most - 1] = candidates[index]
        other = most - 1 if slot < count else most
        proposed = log_family(shared, node, parents, other)
        if proposed - weight > noise[index]:
            count, weight = other, proposed
        if count < most:
            parents[count] = -1
