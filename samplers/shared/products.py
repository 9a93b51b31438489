"""Finding parents that help only all together, as under parity, from products of signs.

No subset of such parents scores well, so every set must be looked at. The product of a set's signs
takes nanoseconds whatever the score, and only the sets in which it stands out are scored.
"""

import math

import numpy as np

from bayesnet._jit.simd import BLOCK_WORDS
from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet._utils.parallel import Mapper
from bayesnet.data.dataset import Dataset
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.shared.product_kernels import Path, Signs, screen_products
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.target import Target

_PRODUCTS = DIALS.products
_BLOCK_ROWS = 64 * BLOCK_WORDS

Family = tuple[int, Parents]


class ProductSearch:
    """Its results depend on the budget alone. It remembers them, as rounds repeat the question."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._found: dict[tuple[int, int], list[Family]] = {}

    def families(self, least_parents: int, budget: float, mapper: Mapper) -> list[Family]:
        """Search the families of each size for which `budget` blocks of rows are enough."""
        target, dataset = self._target, self._target.fitted.dataset
        # A score for numbers alone is linear, and a product earns nothing under it.
        if dataset is None or dataset.values is None or target.fitted.score.columns == "numbers":
            return []
        most_rows, families = min(math.ceil(dataset.n), _PRODUCTS.most_rows), []
        largest = min(target.max_parents + 1, target.size, _PRODUCTS.largest_set)
        for size in range(least_parents + 1, largest + 1):
            blocks = budget / math.comb(target.size, size)
            if blocks >= 1:
                doublings = int(math.log2(max(_PRODUCTS.more_rows_share * blocks, 1)))
                rows = min(_BLOCK_ROWS << doublings, most_rows)
                if (size, rows) not in self._found:
                    sets = striking_sets(signs_of(dataset, rows), size, mapper)
                    scored = mapper(self._joint_families, sets)
                    self._found[size, rows] = [family for x in scored for family in x]
                families += self._found[size, rows]
        return families

    def _joint_families(self, members: Parents) -> list[Family]:
        """The members that gain from having the others as parents, and mostly from having all."""
        families = []
        for child in members.tolist():
            parents = members[(members != child) & ~self._target.required[members, child]]
            plain, whole = self._weigh(child, parents, np.outer([0, 1], np.ones(len(parents))))
            if len(parents) and whole - plain > _PRODUCTS.least_gain:
                partial = self._weigh(child, parents, 1 - np.eye(len(parents))).max()
                if partial - plain < _PRODUCTS.partial_share * (whole - plain):
                    families.append((child, parents))
        return families

    def _weigh(self, child: int, parents: Parents, chosen: Floats) -> Floats:
        return weigh_with_required(self._target, child, np.where(chosen, parents, -1))


def weigh_with_required(target: Target, node: int, chosen: Ints) -> Floats:
    """The log weight of each row of parents, in which -1 is none, with the required ones added."""
    required = np.tile(np.flatnonzero(target.required[:, node]), (len(chosen), 1))
    families, weights = -np.sort(-np.hstack([required, chosen])), np.empty(len(chosen))
    weigh_families(target.scorer(), node, families.astype(np.int16), weights)
    return weights


def signs_of(dataset: Dataset, rows: int) -> Flags:
    """(column, row): each column split as evenly as its ties allow, on evenly spaced rows."""
    ends = np.cumsum(dataset.row_weights)
    values = dataset.table[np.searchsorted(ends, (np.arange(rows) + 0.5) * ends[-1] / rows)].T
    middle = np.median(values, axis=1, keepdims=True)
    above, below = values > middle, values < middle
    return np.where((above.sum(axis=1) >= below.sum(axis=1))[:, None], above, below)


def striking_sets(minus: Flags, size: int, mapper: Mapper) -> Parents:
    """For each column, the set of `size` with it whose product is furthest beyond chance."""
    columns, rows = minus.shape
    signs = _packed(minus, spare=size)
    floor = math.sqrt(2 * math.log(math.comb(columns, size)) / rows)

    def visit(firsts: Ints) -> tuple[Floats, Parents]:
        own = signs._replace(words=signs.words.copy())
        path = Path(np.empty(size, np.int64), np.empty(size), np.empty(size))
        excess, sets = np.zeros(columns), np.zeros((columns, size), np.int16)
        for first in firsts.tolist():
            screen_products(own, first, floor, path, excess, sets)
        return excess, sets

    tasks = np.array_split(np.arange(columns), min(columns, _PRODUCTS.tasks))
    excess, sets = map(np.array, zip(*mapper(visit, tasks), strict=True))
    best = sets[excess.argmax(axis=0), np.arange(columns)]
    return np.unique(best[excess.any(axis=0)], axis=0)


def _packed(minus: Flags, spare: int) -> Signs:
    rows = minus.shape[1]
    padded = np.pad(minus, [(0, spare), (0, -rows % _BLOCK_ROWS)])
    words = np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.int64)
    values = 1.0 - 2.0 * minus
    means = values.mean(axis=1)
    covariances = np.abs(values @ values.T / rows - np.outer(means, means))
    return Signs(words.ravel(), words.shape[1], rows, minus.sum(axis=1), means, covariances)
