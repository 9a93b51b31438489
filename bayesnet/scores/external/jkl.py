"""Files of family scores in the jkl format, which programs such as Gibby read.

The first line is the number of variables. Each variable then has a line with its label and its
number of families, and one line a family: the log score, the number of parents and their labels.
"""

import math
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TextIO

import numpy as np

from bayesnet._utils.arrays import Floats, Parents
from bayesnet._utils.safe_files import reading
from bayesnet.data.limits import check_size
from bayesnet.data.names import checked_names
from bayesnet.data.variables import Variable
from bayesnet.scores.engine.packing import PARENT_LIMIT
from bayesnet.scores.external.listed import ScoreTable

Lines = Iterator[tuple[int, list[str]]]
Families = list[tuple[int, float, list[str]]]


def read_jkl(path: str | os.PathLike[str], names: Sequence[str] | None = None) -> ScoreTable:
    """Read a jkl file of family scores, to pass as `data` to a sampler or a search.

    Families that the file does not list are impossible. The scores are taken to hold the structure
    prior, so by default no other is added.

    Parameters
    ----------
    path : path
    names : sequence of str, optional
        The variables' names, in the order of their numbers. By default, the file's own labels.

    Returns
    -------
    ScoreTable

    Raises
    ------
    ValueError
        If the file is malformed or cut short. The message gives the line.
    """
    with reading(path) as file, file.open(encoding="utf-8-sig") as text:
        blocks = _blocks(text)
        labels = sorted(blocks, key=int) if all(map(str.isdecimal, blocks)) else list(blocks)
        numbers = {label: number for number, label in enumerate(labels)}
        parents, scores = zip(*(_numbered(x, blocks[x], numbers) for x in labels), strict=True)
    given = checked_names(labels if names is None else names)
    if len(given) != len(labels):
        raise ValueError(f"There are {len(given)} names for the {len(labels)} variables of {path}.")
    note = f"Scores of {sum(map(len, scores)):,} families of {len(labels)} variables."
    return ScoreTable(
        tuple(map(Variable, given)), None, notes=(note,), parents=parents, scores=scores
    )


def _blocks(text: TextIO) -> dict[str, Families]:
    split = ((number, line.split()) for number, line in enumerate(text, 1))
    lines: Lines = ((number, words) for number, words in split if words and words[0][0] != "#")
    number, words = next(lines, (1, []))
    if len(words) != 1 or not words[0].isdecimal() or int(words[0]) == 0:
        raise ValueError(f"line {number} should hold just the number of variables.")
    size = int(words[0])
    check_size(0, size)
    blocks: dict[str, Families] = {}
    for number, words in lines:
        if len(blocks) == size:
            raise ValueError(f"line {number} comes after the last of the {size} variables.")
        if len(words) != 2 or not words[1].isdecimal() or words[0] in blocks:
            raise ValueError(
                f"line {number} should hold a new variable and its number of families."
            )
        families = blocks[words[0]] = [_family(*line) for line in islice(lines, int(words[1]))]
        if len(families) < int(words[1]):
            raise ValueError(f"it ends within the families that line {number} announces.")
    if len(blocks) < size:
        raise ValueError(f"it ends after {len(blocks)} of its {size} variables.")
    return blocks


def _family(number: int, words: list[str]) -> tuple[int, float, list[str]]:
    try:
        score, count = float(words[0]), int(words[1])
    except (ValueError, IndexError):
        score, count = math.nan, -1
    if count != len(words) - 2 or not score < math.inf:
        raise ValueError(
            f"line {number} should hold a score, a number of parents and that many parents, "
            f"not {' '.join(words)[:60]!r}."
        )
    if count > PARENT_LIMIT:
        raise ValueError(f"line {number} has more than the limit of {PARENT_LIMIT} parents.")
    return number, score, words[2:]


def _numbered(label: str, families: Families, numbers: dict[str, int]) -> tuple[Parents, Floats]:
    scores: dict[tuple[int, ...], float] = {}
    for number, score, labels in families:
        members = tuple(sorted({numbers.get(parent, -1) for parent in labels}))
        if len(members) < len(labels) or -1 in members or label in labels:
            raise ValueError(f"the parents on line {number} must be distinct other variables.")
        if scores.setdefault(members, score) != score:
            raise ValueError(f"line {number} gives a second score for the same family.")
    possible = {members: score for members, score in scores.items() if score > -math.inf}
    if not possible:
        raise ValueError(f"variable {label} has no family.")
    width = max(*map(len, possible), 1)
    parents = [members + (-1,) * (width - len(members)) for members in possible]
    return np.array(parents, np.int16), np.array(list(possible.values()))
