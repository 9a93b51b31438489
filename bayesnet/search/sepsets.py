"""The search for a set that makes a pair independent, smallest first."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral

from bayesnet._utils.clock import Clock
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.option_names import OptionError, option
from bayesnet.search.independence.fitted import FittedTest, Sepset

# Without a depth, sets of one size are tried only if there are no more than this. That is every
# subset of 20 candidates; a hub with 50 would otherwise need 2^50 tests.
MOST_SUBSETS = 200_000


def checked_limit(name: str, limit: int | None) -> int | None:
    """A depth or a path length. Both None and Tetrad's -1 mean unlimited, which becomes None."""
    if limit is None or limit == -1:
        return None
    if not isinstance(limit, Integral) or isinstance(limit, bool) or limit < 0:
        raise OptionError(name, f"must be a whole number, or -1 for no limit, not {limit!r}.")
    return int(limit)


class SepsetSearch:
    """Tries subsets under one test, depth and clock, and remembers what it has tried."""

    def __init__(self, test: FittedTest, depth: int | None, any_size: bool, clock: Clock) -> None:
        self.test, self.depth, self.any_size, self.clock = test, depth, any_size, clock
        self.deepest = test.deepest if depth is None else min(depth, test.deepest)
        self._hubs: set[int] = set()
        self._known: dict[tuple[object, ...], Sepset | None] = {}
        # For a pair, pools of which no subset separates it.
        self._barren: dict[tuple[int, int], list[frozenset[int]]] = {}

    def of_size(
        self, x: int, y: int, pool: Sequence[int], size: int, fixed: Sequence[int] = ()
    ) -> Sepset | None:
        """A sepset of `fixed` and `size` members of `pool`, which are neighbours of `x`."""
        useful = self.test.narrowed(x, y, pool, fixed) if size <= len(pool) else None
        if useful is None or not self._affordable(x, len(useful), size):
            return None
        return self._scan(x, y, useful, size, fixed)

    def within(
        self,
        x: int,
        y: int,
        pool: Collection[int],
        deepest: int | None = None,
        fixed: Sequence[int] = (),
    ) -> Sepset | None:
        """The strongest sepset of the smallest size that has one or, if `any_size`, of all."""
        members = frozenset(pool)
        barren = [] if fixed else self._barren.setdefault((min(x, y), max(x, y)), [])
        if any(members <= tried for tried in barren):
            return None
        key = x, y, members, deepest, tuple(fixed)
        if key not in self._known:
            self._known[key] = self._search(x, y, sorted(pool), deepest, fixed)
            exhaustive = x not in self._hubs and deepest is None
            if self._known[key] is None and exhaustive:
                barren.append(members)
        return self._known[key]

    def either_side(
        self, x: int, y: int, pools: Sequence[Collection[int]], deepest: int | None = None
    ) -> Sepset | None:
        """The stronger of the sepsets from x's pool and from y's. A tie goes to y."""
        return stronger(self.within(y, x, pools[1], deepest), self.within(x, y, pools[0], deepest))

    def shortfall(self) -> list[str]:
        """A sentence for the user if some subsets were too many to try."""
        if not self._hubs:
            return []
        hubs = quoted(self.test.names[node] for node in sorted(self._hubs))
        return [
            f"Only the smaller conditioning sets were tried around {hubs}, where there are more "
            f"than {MOST_SUBSETS:,} of one size. Set {option('depth')} to choose the largest size "
            "yourself."
        ]

    def _search(
        self, x: int, y: int, pool: list[int], deepest: int | None, fixed: Sequence[int]
    ) -> Sepset | None:
        useful = self.test.narrowed(x, y, pool, fixed)
        if useful is None:
            return None
        best = None
        limit = self.deepest if deepest is None else min(deepest, self.deepest)
        for size in range(min(len(useful), limit - len(fixed)) + 1):
            if not self._affordable(x, len(useful), size):
                break
            best = stronger(best, self._scan(x, y, useful, size, fixed))
            if best and not self.any_size:
                break
        return best

    def _scan(
        self, x: int, y: int, pool: Sequence[int], size: int, fixed: Sequence[int]
    ) -> Sepset | None:
        return self.test.scan(min(x, y), max(x, y), pool, size, self.clock, fixed)

    def _affordable(self, x: int, candidates: int, size: int) -> bool:
        if self.depth is None and math.comb(candidates, min(size, candidates // 2)) > MOST_SUBSETS:
            self._hubs.add(x)
            return False
        return True


def stronger(first: Sepset | None, second: Sepset | None) -> Sepset | None:
    """The sepset with more evidence for independence. A tie goes to the first."""
    return second if first is None or (second and second.strength > first.strength) else first
