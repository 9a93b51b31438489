"""New tables like the data."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_count
from bayesnet.data.limits import MAX_CELLS
from bayesnet.queries.forward import Forward, drawn_rows, population
from bayesnet.queries.model import open_model
from bayesnet.queries.values import as_column, read_settings
from bayesnet.scores.distributions import uniforms

_NETWORKS = 200


def generate(
    idata: Any,
    data: Any = None,
    rows: int = 1000,
    *,
    do: Mapping[Any, Any] | None = None,
    interventions: Any = None,
    weights: Any = None,
    seed: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Draw new rows from the posterior, with or without interventions.

    The rows are shared among 200 draws of the graph and its parameters, and shuffled.

    Parameters
    ----------
    idata : result of `sample`, DAG or CPDAG
    data, interventions, weights, **reading
        As in `effect`.
    rows : int
    do : mapping, optional
        Variables to set, each with its value.
    seed : int, optional
        By default the run's seed.

    Returns
    -------
    pandas.DataFrame
        With the run's variables as columns, in the data's units and levels.

    Examples
    --------
    >>> data = bn.example_data()
    >>> idata = bn.sample(data, seed=1, progress=False)
    >>> bn.generate(idata, data, rows=500, do={"salt": 8}, seed=1).shape
    (500, 8)
    """
    if not isinstance(do, Mapping | None):
        raise OptionError("do", f"must map variables to values, not {do!r}.")
    model = open_model(idata, data, interventions, weights, reading)
    model.require_rows("Generating a table")
    size, dataset, rng = len(model.names), model.dataset, model.rng(seed)
    check_count("rows", rows, 1, MAX_CELLS // size)
    wanted = {model.node(name): value for name, value in (do or {}).items()}
    settings = {node: read_settings(dataset, node, [value]) for node, value in wanted.items()}
    # A variable that was always set has no model, and keeps values from the data.
    drawn = np.ones(size, bool) if dataset.intervened is None else ~dataset.intervened.all(axis=0)
    drawn[list(settings)] = False
    lots = list(model.thinned(min(rows, _NETWORKS), rng))
    each = -(-rows // sum(len(draws) for _, draws in lots))
    parts = []
    for copy, draws in lots:
        start = drawn_rows(population(copy), (len(draws), each), rng)
        forward = Forward(copy, model.parents[draws], start, 1, partial(uniforms, rng), rng)
        for node, value in settings.items():
            forward.set(node, value)
        for _ in forward.run(np.tile(drawn, (len(draws), 1)), keep_all=True):
            pass
        parts.append([forward.values(node).ravel() for node in range(size)])
    table = np.concatenate(parts, axis=1)
    table = table[:, rng.permutation(table.shape[1])[:rows]]
    columns = {name: as_column(model, node, table[node]) for node, name in enumerate(model.names)}
    for node, value in wanted.items():
        if dataset.levels[node] is None:  # undoing a transform would leave rounding errors
            columns[model.names[node]] = pd.Series(pd.to_numeric(value), range(rows))
    return pd.DataFrame(columns)
