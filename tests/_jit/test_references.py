"""Tuples passed by reference, and functions called by address."""

from typing import NamedTuple

import numba
import numpy as np
import pytest

import bayesnet as bn
from bayesnet._jit.addresses import FLOAT, FLOATS, INT, Convention, tuple_of
from bayesnet._jit.compiling import kernel
from bayesnet._jit.references import reference, referent
from bayesnet.scores.target import build_target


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
    convention = Convention(FLOAT, FLOAT, INT)
    call, address = convention.call, convention.address(shifted)
    assert numba.njit(lambda f, x: call(f, x, 2))(address, np.int16(3)) == 5.0


class Cells(NamedTuple):
    values: np.ndarray


def second(cells):
    return cells.values[1]


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="only compiled code has types")
@pytest.mark.parametrize("other", [np.arange(4), np.arange(4.0)[::2]], ids=["int64", "strided"])
def test_a_call_by_address_refuses_a_tuple_of_other_arrays(other):
    convention = Convention(FLOAT, tuple_of(Cells, FLOATS))
    call, address = convention.call, convention.address(second)
    run = numba.njit(lambda f, cells: call(f, cells))
    assert run(address, Cells(np.arange(4.0))) == 1.0
    with pytest.raises(numba.TypingError):
        run(address, Cells(other))


@kernel
def corner(scorer):
    return scorer.edge_terms[0, 1]


def test_a_kernel_checks_the_arrays_of_a_tuple_at_every_call():
    scorer = build_target(bn.BIC().fit(bn.example_data())).scorer()
    cells = np.arange(9.0).reshape(3, 3)
    for terms in (cells, np.asfortranarray(cells), cells.astype(np.int64)):
        assert corner(scorer._replace(edge_terms=terms)) == 1.0
