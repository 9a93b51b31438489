"""Active trails in a DAG or an ancestral graph, by node number."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from bayesnet.graphs.ancestry import edge_pairs, neighbour_sets
from bayesnet.graphs.marks import ARROW, NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import directed_edges

# A node, and whether the trail reached it through an arrowhead.
State = tuple[int, bool]


class Trails:
    """Answers many separation queries on one graph, each in linear time."""

    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        self._parents = neighbour_sets(directed_edges(marks).T)
        self._steps: list[list[tuple[bool, State]]] = [[] for _ in range(len(marks))]
        for node, other in edge_pairs(marks != NONE):
            arrives = other, marks.item(node, other) == ARROW
            self._steps[node].append((marks.item(other, node) == ARROW, arrives))

    @cached_property
    def _tails(self) -> list[set[int]]:
        return neighbour_sets(self.marks == TAIL)

    def ancestors(self, nodes: Iterable[int]) -> set[int]:
        """`nodes` and their ancestors."""
        return reach(self._parents, nodes)

    def anterior(self, nodes: Iterable[int]) -> set[int]:
        """As `ancestors`, but following undirected edges too. Every minimal sepset lies here."""
        return reach(self._tails, nodes)

    def find(
        self, sources: Collection[int], targets: Collection[int], given: Collection[int]
    ) -> list[int]:
        """A shortest trail that is active given `given`. Empty if the two sets are separated."""
        before: dict[State, State | None] = {}
        for state in self._explore(sources, given, before):
            if state[0] in targets:
                return _trace(before, state)
        return []

    def boundary(self, node: int, others: set[int]) -> set[int]:
        """The smallest subset of `others` that separates `node` from the rest of them."""
        return others.intersection(state[0] for state in self._explore({node}, others, {}))

    def _explore(
        self, sources: Collection[int], given: Collection[int], before: dict[State, State | None]
    ) -> Iterator[State]:
        """Visit the ends of active trails, nearest first, and note each one's predecessor."""
        opened = self.ancestors(given)
        before.update({(node, False): None for node in sources})
        queue = deque(before)
        while queue:
            node, entered = state = queue.popleft()
            yield state
            for arrowhead, ahead in self._steps[node]:
                active = node in opened if entered and arrowhead else node not in given
                if active and ahead not in before:
                    before[ahead] = state
                    queue.append(ahead)

    def blocking_set(self, x: int, y: int, given: Iterable[int]) -> set[int] | None:
        """Grow `given`, one active trail at a time, until it separates x from y, if it can."""
        blocking = set(given)
        useful = self.anterior({x, y, *blocking})
        while trail := self.find({x}, {y}, blocking):
            triples = zip(trail, trail[1:], trail[2:], strict=False)
            free = [b for a, b, c in triples if not self.marks[a, b] == self.marks[c, b] == ARROW]
            if not useful.intersection(free):
                return None
            blocking.add(next(node for node in free if node in useful))
        return blocking


def reach(links: list[set[int]], nodes: Iterable[int]) -> set[int]:
    """`nodes` and all that can be reached from them."""
    found = set(nodes)
    waiting = list(found)
    while waiting:
        new = links[waiting.pop()] - found
        found |= new
        waiting += new
    return found


def _trace(before: dict[State, State | None], state: State | None) -> list[int]:
    trail = []
    while state is not None:
        trail.append(state[0])
        state = before[state]
    return trail[::-1]
