"""Operations on short runs of an array, each compiled to a few vector instructions.

Numba leaves such loops scalar, which is several times slower. Uncompiled, NumPy does the work.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, overload

from bayesnet._utils.arrays import Floats, Ints

# The lengths of a block of bits, in words, and of a line of floats.
BLOCK_WORDS, LINE = 16, 64
_INLINED: Any = {"_nrt": False, "forceinline": True}
_WORD = ir.IntType(64)
_BLOCK = ir.VectorType(_WORD, BLOCK_WORDS)
_LINE = ir.VectorType(ir.DoubleType(), LINE)


def overlap(words: Ints, one: int, other: int) -> int:
    """The number of bits that the blocks at two offsets have in common."""
    both = words[one:][:BLOCK_WORDS] & words[other:][:BLOCK_WORDS]
    return int(np.bitwise_count(both.view(np.uint64)).sum())


def intersect(words: Ints, result: int, one: int, others: Ints, other: int) -> None:
    """Set the block at `result` to the AND of a block of `words` and a block of `others`."""
    words[result:][:BLOCK_WORDS] = words[one:][:BLOCK_WORDS] & others[other:][:BLOCK_WORDS]


def triple_product(values: Floats, a: int, b: int, c: int) -> float:
    """The sum of the products of the lines at three offsets."""
    return float(values[a:][:LINE] * values[b:][:LINE] @ values[c:][:LINE])


@overload(triple_product, jit_options=_INLINED, strict=False)
def _compiled_triple_product(*types: Any) -> Any:
    return lambda values, a, b, c: _triple_product(values, a, b, c)


@overload(overlap, jit_options=_INLINED, strict=False)
def _compiled_overlap(*types: Any) -> Any:
    return lambda words, one, other: _overlap(words, one, other)


@overload(intersect, jit_options=_INLINED, strict=False)
def _compiled_intersect(*types: Any) -> Any:
    return lambda words, result, one, others, other: _intersect(words, result, one, others, other)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = _LINE if kind.dtype == numba.float64 else _BLOCK
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _and(builder: Any, one: Any, other: Any) -> Any:
    return builder.and_(*(builder.load(block, align=8, typ=_BLOCK) for block in (one, other)))


def _apply(builder: Any, name: str, result: Any, block: Any) -> Any:
    kind = ir.FunctionType(result, [_BLOCK])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{BLOCK_WORDS}i64")
    return builder.call(function, [block])


def _type_overlap(typing_context: Any, words: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        blocks = (_address(context, builder, words, values[0], offset) for offset in values[1:])
        counts = _apply(builder, "ctpop", _BLOCK, _and(builder, *blocks))
        return _apply(builder, "vector.reduce.add", _WORD, counts)

    return numba.int64(words, numba.int64, numba.int64), generate


def _type_intersect(
    typing_context: Any, words: Any, result: Any, one: Any, others: Any, other: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to, first = (_address(context, builder, words, values[0], at) for at in values[1:3])
        second = _address(context, builder, others, values[3], values[4])
        builder.store(_and(builder, first, second), to, align=8)

    return numba.void(words, numba.int64, numba.int64, others, numba.int64), generate


def _type_triple_product(typing_context: Any, values: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        lines = (_address(context, builder, values, given[0], offset) for offset in given[1:])
        x, y, z = (builder.load(line, align=8, typ=_LINE) for line in lines)
        terms, length = builder.fmul(builder.fmul(x, y), z), LINE
        # Adding halves gives the same rounding whatever the processor's vector width.
        while length > 1:
            length //= 2
            picks = ir.VectorType(ir.IntType(32), length)
            halves = (picks(list(range(first, first + length))) for first in (0, length))
            terms = builder.fadd(*(builder.shuffle_vector(terms, terms, half) for half in halves))
        return builder.extract_element(terms, ir.IntType(32)(0))

    return numba.float64(values, numba.int64, numba.int64, numba.int64), generate


_triple_product: Any = intrinsic(_type_triple_product)
_overlap: Any = intrinsic(_type_overlap)
_intersect: Any = intrinsic(_type_intersect)
