"""The arrays that every score's kernel reads, laid out so that all scores have one Numba type."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.addresses import FLOAT, FLOATS, INT, INTS, PARENTS, Convention, tuple_of
from bayesnet._utils.arrays import Floats, Ints

# The most parents that one family can have under any score.
PARENT_LIMIT = 100


# Each kind of kernel numbers its fields from here, so that one score can hold several kinds.
COUNTING_FIELDS, MULTINOMIAL_FIELDS, REGRESSION_FIELDS, MIXED_FIELDS = 0, 10, 14, 31

Fields = dict[int, int | NDArray]


class PackedScore(NamedTuple):
    """A score's data, and one thread's room to work on it."""

    ints: Ints  # the fields: see `pack`
    reals: Floats
    memo: Ints  # results that all threads share
    work: Floats  # scratch
    tally: Ints  # scratch


# A score is `function(packed, node, parents, count)`, with `parents[:count]` in ascending order.
SCORE = Convention(
    FLOAT, tuple_of(PackedScore, INTS, FLOATS, INTS, FLOATS, INTS), INT, PARENTS, INT
)


def pack(fields: Fields) -> tuple[Ints, Floats]:
    """Join numbered fields into `PackedScore.ints` and `PackedScore.reals`.

    `ints[number]` is the field itself if that is an integer. For an array it is the offset of the
    flattened array, within `reals` if it holds floats and within `ints` otherwise.
    """
    header = np.zeros(max(fields, default=0) + 1, np.int64)
    ints: list[NDArray] = [header]
    reals: list[NDArray] = [np.empty(0)]
    for number, field in fields.items():
        if isinstance(field, np.ndarray):
            parts = reals if field.dtype.kind == "f" else ints
            header[number] = sum(part.size for part in parts)
            parts.append(field.ravel())
        else:
            header[number] = field
    return np.concatenate(ints, dtype=np.int64), np.concatenate(reals, dtype=np.float64)
