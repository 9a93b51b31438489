"""The kernel that looks at the product of the signs of every set of columns of one size."""

from typing import NamedTuple

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.simd import BLOCK_WORDS, overlap
from bayesnet._utils.arrays import Floats, Ints, Parents


class Signs(NamedTuple):
    """Each column as plus or minus one. A set bit is a minus, so a product is an XOR."""

    words: Ints  # `length` for each column, in whole blocks
    length: int
    rows: int
    minuses: Ints  # by column
    means: Floats
    covariances: Floats  # (column, column), absolute


class Path(NamedTuple):
    """Working space, with an entry for each of the members chosen so far."""

    members: Ints
    mean: Floats  # the product of the means up to this member
    bar: Floats  # the largest covariance among them, or the floor


@kernel
def screen_products(
    signs: Signs, first: int, floor: float, path: Path, excess: Floats, sets: Parents
) -> None:
    """Visit the sets whose lowest member is `first`, and keep each column's most striking one.

    A set's excess is how far the mean of its product is from the product of its means. It counts
    only above `floor` and above every covariance within the set. `signs.words` needs room for a
    product for each member after its columns.
    """
    members, columns, last = path.members, len(signs.means), len(path.members) - 1
    members[0], depth = first, 0
    while depth or members[0] == first:
        if members[depth] >= columns - (last - depth):
            if depth == 0:
                return
            depth -= 1
            members[depth] += 1
            continue
        minuses = _extend(signs, path, depth, floor)
        if depth < last - 1:
            depth += 1
            members[depth] = members[depth - 1] + 1
            continue
        product = (columns + depth) * signs.length
        for other in range(members[depth] + 1, columns):
            differing = minuses + signs.minuses[other]
            for block in range(0, signs.length, BLOCK_WORDS):
                differing -= 2 * overlap(signs.words, product + block, other * signs.length + block)
            found = abs(1.0 - 2.0 / signs.rows * differing - path.mean[depth] * signs.means[other])
            if found > path.bar[depth]:
                members[last] = other
                _keep(signs, members, found, excess, sets)
        members[depth] += 1


@inline
def _extend(signs: Signs, path: Path, depth: int, floor: float) -> int:
    """Multiply by the member at `depth`, and return the number of minuses in the product."""
    words, length, member = signs.words, signs.length, path.members[depth]
    product, own = words[(len(signs.means) + depth) * length :], words[member * length :]
    before = words[(len(signs.means) + depth - 1) * length :]
    for word in range(length):
        product[word] = own[word] ^ (before[word] if depth else 0)
    path.mean[depth] = signs.means[member] * (path.mean[depth - 1] if depth else 1.0)
    path.bar[depth] = path.bar[depth - 1] if depth else floor
    for earlier in path.members[:depth]:
        path.bar[depth] = max(path.bar[depth], signs.covariances[member, earlier])
    minuses = 0
    for block in range(0, length, BLOCK_WORDS):
        minuses += overlap(product, block, block)
    return minuses


@inline
def _keep(signs: Signs, members: Ints, found: float, excess: Floats, sets: Parents) -> None:
    for member in members[:-1]:
        if signs.covariances[member, members[-1]] >= found:
            return
    for member in members:
        if found > excess[member]:
            excess[member] = found
            for place in range(len(members)):
                sets[member, place] = members[place]
