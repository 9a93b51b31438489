"""Knowledge about variables, restated for their copies at each lag.

In tiers and forbidden edges, a plain name stands for the variable at every lag. `rain[t]` is its
present value and `rain[t-1]` the one before. What is said of one lag overrides what is said of all.
"""

import re
from collections.abc import Sequence

from bayesnet._utils.lag_names import lag_name, window_names
from bayesnet._utils.option_names import option
from bayesnet.graphs.knowledge import Knowledge, Pair

_DATED = re.compile(r"(.*)\[t(?:-(\d+))?\]", re.S)


def about(knowledge: Knowledge, variables: Sequence[str]) -> Knowledge:
    """`Knowledge.for_columns`, where a variable at any lag counts as a column."""
    return knowledge.for_columns([*variables, *_dated(knowledge, variables)])


def _dated(knowledge: Knowledge, variables: Sequence[str]) -> dict[str, tuple[str, int]]:
    """The names that give a lag, each as its variable and that lag."""
    known = set(variables)
    return {
        name: (match[1], int(match[2] or 0))
        for name in knowledge.names
        if name not in known and (match := _DATED.fullmatch(name)) and match[1] in known
    }


def at_each_lag(knowledge: Knowledge, variables: Sequence[str], lags: int) -> Knowledge:
    """The same knowledge in the names of the nodes of a run with `lags`."""
    dated = _dated(knowledge, variables)
    for name, (_, lag) in dated.items():
        if lag > lags:
            raise ValueError(f"The knowledge names {name!r}, which needs {option('lags', lag)}.")
    if not lags and not dated:
        return knowledge
    knowledge.masks([*variables, *dated])  # refuses unknown names

    def node(name: str) -> str:
        return lag_name(*dated[name]) if name in dated else name

    def copies(name: str) -> tuple[str, ...]:
        return (node(name),) if name in dated else window_names([name], lags)

    def edge(pair: Pair) -> Pair:
        if dated.get(pair[1], ("", 0))[1]:
            raise ValueError(
                f"The knowledge has an edge into {pair[1]!r}. Edges end in the present: give the "
                "lag of the source alone."
            )
        return node(pair[0]), node(pair[1])

    required = {edge(pair) for pair in knowledge.required}
    soft = {edge(pair): chance for pair, chance in knowledge.probabilities.items()}
    stated = {edge(x) for x in (*knowledge.required, *knowledge.probabilities) if x[0] in dated}
    forbidden = {
        (source, edge(pair)[1])
        for pair in knowledge.forbidden
        for source in copies(pair[0])
        if pair[0] in dated or (source, edge(pair)[1]) not in stated
    }
    placed = {node(name) for tier in knowledge.tiers for name in tier if name in dated}
    tiers = [
        [x for name in tier for x in copies(name) if name in dated or x not in placed]
        for tier in knowledge.tiers
    ]
    # A variable may follow its own past, even in a tier without edges.
    for tier in (tiers[position] for position in knowledge.forbidden_within):
        for target in set(variables).intersection(tier):
            own = window_names([target], lags)
            forbidden |= {(source, target) for source in tier if source not in own}
    return Knowledge(tiers, required, forbidden, soft, only_next_tier=knowledge.only_next_tier)
