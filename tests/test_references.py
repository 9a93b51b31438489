"""Tuples passed by reference, and functions called by address."""

from typing import NamedTuple

import numba
import numpy as np

from bayesnet.addresses import addressed, call
from bayesnet.compiling import pointer
from bayesnet.references import reference, referent


class Inner(NamedTuple):
    flag: bool
    values: np.ndarray


class Outer(NamedTuple):
    scale: float
    inner: Inner


def test_a_reference_reads_and_writes_like_its_tuple():
    @numba.njit(_nrt=False)
    def scale(outer):
        outer.inner.values[outer.inner.flag + 1] *= reference(outer).scale
        return len(referent(outer.inner)[1])

    values = np.ones(3)
    run = numba.njit(_nrt=False)(lambda outer: scale(reference(outer)))
    assert run(Outer(2.5, Inner(True, values))) == 3
    assert values.tolist() == [1, 1, 2.5]


def shifted(value, shift):
    return value + shift


def test_a_call_by_address_converts_its_arguments():
    signature = numba.float64(numba.float64, numba.int64)
    function = addressed(pointer(shifted, signature), signature)
    assert numba.njit(lambda f, x: call(f, x, 2))(function, np.int16(3)) == 5.0
