"""Writing the score of every family as a jkl file. `external/jkl.py` gives the format."""

import math
import os
from collections.abc import Iterator
from itertools import chain, combinations
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Parents
from bayesnet._utils.option_names import option
from bayesnet._utils.safe_files import replacing
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.external.listed import ScoreTable
from bayesnet.scores.priors import Prior
from bayesnet.scores.registry import load_data
from bayesnet.scores.target import Target, build_target

MOST_WRITTEN = 20_000_000


def write_jkl(
    data: Any,
    path: str | os.PathLike[str],
    *,
    score: Any = None,
    prior: Prior | str | None = None,
    max_parents: int | None = None,
    **options: Any,
) -> tuple[str, ...]:
    """Write the score plus the log prior of every family as a jkl file.

    Parameters
    ----------
    data, score, prior, max_parents
        As in `bayesnet.sample`. At most 20 million families are written.
    path : path
        Replaced only once the new file is whole.
    **options
        `categorical`, `interventions`, `weights`, `missing` and `transform`, as in
        `bayesnet.sample`. Missing values cannot be imputed into one file.

    Returns
    -------
    tuple of str
        The variables' names. The file numbers them from 0, as other programs expect.
    """
    dataset, chosen = load_data(data, score, **options)
    target = build_target(chosen.fit(dataset), prior=prior, max_parents=max_parents)
    if isinstance(dataset, ScoreTable):
        families = iter(dataset.parents)
    else:
        families = _all_families(target.size, target.max_parents)
    with replacing(path) as temporary, open(temporary, "w", encoding="utf-8") as text:
        text.write(f"{target.size}\n")
        for node, parents in enumerate(families):
            text.writelines(_lines(target, node, parents))
    return target.names


def _all_families(size: int, limit: int) -> Iterator[Parents]:
    total = size * sum(math.comb(size - 1, count) for count in range(limit + 1))
    if total > MOST_WRITTEN:
        raise ValueError(
            f"With {option('max_parents', limit)} there are {total:,} families, and at most "
            f"{MOST_WRITTEN:,} can be written. Lower {option('max_parents')}."
        )
    padded = (
        members + (-1,) * (limit - count)
        for count in range(limit + 1)
        for members in combinations(range(size - 1), count)
    )
    others = np.fromiter(chain.from_iterable(padded), np.int16).reshape(-1, limit)
    return (others + (others >= node) for node in range(size))


def _lines(target: Target, node: int, parents: Parents) -> Iterator[str]:
    weights = np.empty(len(parents))
    weigh_families(target.scorer(), node, parents, weights)
    target.raise_pending()
    best_first = np.argsort(-weights, kind="stable")[: np.isfinite(weights).sum()]
    yield f"{node} {len(best_first)}\n"
    for weight, row in zip(weights[best_first].tolist(), parents[best_first].tolist(), strict=True):
        members = [str(parent) for parent in row if parent >= 0]
        yield " ".join([repr(weight), str(len(members)), *members]) + "\n"
