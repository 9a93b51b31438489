"""The kernel that calls back into Python, through a C function whose address is `tally[0]`."""

import ctypes

from bayesnet._jit.addresses import FLOAT, INT, Convention
from bayesnet._utils.arrays import Parents
from bayesnet.scores.engine.packing import PackedScore

# (node, parents, count) -> score. ctypes takes the interpreter lock for the length of the call.
CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)
_call = Convention(FLOAT, INT, INT, INT, resolve=lambda address: CALLBACK(int(address))).call


def python_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """Whatever the callback returns."""
    return _call(packed.tally[0], node, parents.ctypes.data, count)
