"""Compiled loops over draws in which edges at any lag are taken together."""

from bayesnet._jit.compiling import kernel
from bayesnet._jit.primitives import lowest_bit
from bayesnet._utils.arrays import Ints, Parents
from bayesnet.posterior.mixing.kernels import WORD


@kernel
def mark_cyclic_paths(
    parents: Parents, positions: Ints, first: int, masks: Ints, bits: Ints
) -> None:
    """Set `bits[target, source - first]` for the paths from WORD sources at once."""
    for draw in range(parents.shape[0]):
        for node in range(len(masks)):
            masks[node] = 0
        grown = True
        while grown:
            grown = False
            for node in range(len(masks)):
                before = masks[node]
                for slot in range(parents.shape[2]):
                    parent = int(parents[draw, node, slot])
                    if parent < 0:
                        break
                    own = 1 << (parent - first) if 0 <= parent - first < WORD else 0
                    masks[node] |= masks[parent] | own
                grown |= masks[node] != before
        word, bit = positions[draw] // WORD, 1 << (positions[draw] % WORD)
        for node in range(len(masks)):
            ancestors = masks[node]
            while ancestors:
                bits[node, lowest_bit(ancestors), word] |= bit
                ancestors &= ancestors - 1
