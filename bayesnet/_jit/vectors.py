"""Views of whole columns, and loops over them that compile to vector instructions.

That needs leave to reorder sums, and a logarithm and an exponential that are plain arithmetic.
"""

import math
from typing import Any

import numpy as np
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NopythonTypeInference

from bayesnet._jit.compiling import NO_ALLOCATION, Function, _compile, inline
from bayesnet._jit.helpers import HelperCompiler
from bayesnet._utils.arrays import Floats

_LOG_TWO = math.log(2)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def vectorised(function: Function) -> Function:
    """Compile a `routine` whose sums may be reordered."""
    options = NO_ALLOCATION | {"no_cpython_wrapper": True, "fastmath": {"reassoc", "contract"}}
    return _compile(function, cached=False, **options)


def view(function: Function) -> Function:
    """Compile a helper that returns part of an array.

    Without reference counts Numba refuses that, although it is safe while the array lives. So the
    helper is typed as if there were counts, and compiled without them.
    """
    return _compile(
        function,
        cached=False,
        forceinline=True,
        no_cpython_wrapper=True,
        **NO_ALLOCATION,
        pipeline_class=_Viewing,
    )


@register_pass(mutates_CFG=True, analysis_only=False)
class _TypesOfView(NopythonTypeInference):
    _name = "types_of_view"

    def run_pass(self, state: Any) -> Any:
        context = state.targetctx
        state.targetctx = context.subtarget(enable_nrt=True)
        try:
            return super().run_pass(state)
        finally:
            state.targetctx = context


class _Viewing(HelperCompiler):
    def define_pipelines(self) -> Any:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_TypesOfView if kind is NopythonTypeInference else kind, name)
            for kind, name in manager.passes
        ]
        manager.finalize()
        return [manager]


@inline
def exp(x: float) -> float:
    """exp(x) to ten digits, for x held within 300 of zero."""
    x = min(max(x, -300.0), 300.0)
    power = np.floor(x * (1 / _LOG_TWO) + 0.5)
    r = x - power * _LOG_TWO
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320))))
    scale = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return float(scale * (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail)))))


@inline
def log(x: float) -> float:
    """The logarithm of a positive number, to ten digits."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    series = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11)))))
    return float(np.int32(power) * _LOG_TWO + s * series)


@vectorised
def dot(a: Floats, b: Floats) -> float:
    """The sum of a * b, over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vectorised
def multiply(out: Floats, a: Floats, b: Floats) -> None:
    """out = a * b."""
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@vectorised
def assign(out: Floats, factor: float, a: Floats) -> None:
    """out = factor * a."""
    for i in range(len(out)):
        out[i] = factor * a[i]


@vectorised
def add(out: Floats, factor: float, a: Floats) -> None:
    """out += factor * a."""
    for i in range(len(out)):
        out[i] += factor * a[i]
