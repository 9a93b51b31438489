"""A fitted network of categories, in the Bayesian Interchange Format."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import columns_are, listing
from bayesnet._utils.safe_files import check_writable, replacing
from bayesnet._utils.terminal import say
from bayesnet.graphs.mixed_graph import edge_matrix
from bayesnet.posterior.schema import log_score_of
from bayesnet.queries.model import Model, is_graph, open_model
from bayesnet.scores.categorical.score import level_counts

_MOST_CELLS = 10**6  # in one table
_BLOCK_CELLS = 10**4
_KEYWORDS = {"network", "variable", "probability", "property", "type", "table", "default"}


def write_bif(
    idata: Any,
    data: Any,
    path: str | os.PathLike[str],
    *,
    interventions: Any = None,
    weights: Any = None,
    **reading: Any,
) -> None:
    """Write one DAG with its probability tables, for pgmpy, bnlearn and other programs.

    The tables are posterior means. BIF's names and levels are plain words, so any other character
    becomes ``_``, with a note.

    Parameters
    ----------
    idata : DAG, CPDAG or result of `sample`
        Of a result, its `best_dag` is written.
    data, interventions, weights, **reading
        As in `effect`. Every column must be a category; constant ones are left out.
    path : path

    Raises
    ------
    ValueError
        If a column holds numbers, or a table would have more than a million cells.
    """
    check_writable(path, keep=[data])
    model = open_model(idata, data, interventions, weights, reading)
    dataset = model.dataset
    if numbers := dataset.names_where(dataset.continuous & ~dataset.idle):
        raise ValueError(f"BIF holds only categories. {columns_are(numbers)} made of numbers.")
    best = 0 if is_graph(idata) else int(log_score_of(idata).argmax())
    edges = edge_matrix(model.parents[best])
    names, levels = _words(dataset.names), [_words(labels or ()) for labels in dataset.levels]
    lines = ["network bayesnet {", "}"]
    nodes = np.flatnonzero(~dataset.idle).tolist()
    for name, own in ((names[node], levels[node]) for node in nodes):
        lines += [
            f"variable {name} {{",
            f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};",
            "}",
        ]
    for node in nodes:
        lines += _table_lines(model, node, np.flatnonzero(edges[:, node]).tolist(), names, levels)
    with replacing(path) as partial:
        partial.write_text("\n".join([*lines, ""]), "ascii")
    before = [*dataset.names, *(x for labels in dataset.levels for x in labels or ())]
    pairs = zip(before, [*names, *(x for own in levels for x in own)], strict=True)
    if changed := dict.fromkeys(f"{old!r} as {new}" for old, new in pairs if old != new):
        say(f"BIF takes only plain words, so the file has {listing(changed)}.")


def _words(texts: Sequence[str]) -> list[str]:
    """Distinct words, even to a reader that ignores case. Plain ones stay as they are."""
    taken, words = set(_KEYWORDS), dict.fromkeys(texts, "")
    plain = {text: re.sub(r"[^A-Za-z0-9_.-]", "_", text) or "_" for text in texts}
    for text in sorted(texts, key=lambda text: plain[text] != text):
        word = plain[text]
        while word.lower() in taken:
            word += "_"
        taken.add(word.lower())
        words[text] = word
    return list(words.values())


def _table_lines(
    model: Model, node: int, parents: list[int], names: list[str], levels: list[list[str]]
) -> Iterator[str]:
    given = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
    yield f"probability ( {names[node]}{given} ) {{"
    chances = _table(model, node, parents)
    for cell in np.ndindex(chances.shape[:-1]):
        start = f"({', '.join(levels[x][code] for x, code in zip(parents, cell, strict=True))})"
        yield f"  {start if parents else 'table'} {', '.join(f'{x:.12g}' for x in chances[cell])};"
    yield "}"


def _table(model: Model, node: int, parents: list[int]) -> Floats:
    """An axis for each parent, and the last for the node."""
    shape = level_counts(model.dataset)[[*parents, node]].tolist()
    if (cells := math.prod(shape)) > _MOST_CELLS:
        raise ValueError(
            f"The table of {model.names[node]!r} would have {cells:,} cells; the limit is "
            f"{_MOST_CELLS:,}."
        )
    codes, chances = np.indices(shape, float).reshape(len(shape), -1), np.zeros(cells)
    step = shape[-1] * max(_BLOCK_CELLS // shape[-1], 1)
    for copy in model.copies:
        for block in (slice(start, start + step) for start in range(0, cells, step)):
            posterior, rng = copy.posterior(node, parents), model.rng(None)
            chances[block] += np.exp(
                posterior.log_predictive(codes[-1, block], codes[:-1, block], rng)
            )
    chances = chances.reshape(shape)
    return chances / chances.sum(axis=-1, keepdims=True)
