"""Random numbers, bit tricks and log-space sums for compiled code."""

import math

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline

# The four words of an SFC64 generator. A plain array is cheap to pass and easy to store.
Stream = NDArray[np.uint64]


def new_stream(rng: np.random.Generator) -> Stream:
    """Seed a stream that kernels can draw from."""
    return np.random.SFC64(rng.integers(2**63, size=4)).state["state"]["state"].copy()


@inline
def uniform(stream: Stream) -> float:
    """Draw from the open interval (0, 1)."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    word = a + b + counter
    stream[0] = b ^ (b >> np.uint64(11))
    stream[1] = c + (c << np.uint64(3))
    stream[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    stream[3] = counter + np.uint64(1)
    return (float(np.int64(word >> np.uint64(12))) + 0.5) * 2.0**-52


@inline
def below(stream: Stream, count: int) -> int:
    """Draw uniformly from 0 to `count` - 1."""
    return int(uniform(stream) * count)


@inline
def exponential(stream: Stream) -> float:
    """Draw from the exponential distribution with rate 1."""
    return -math.log(uniform(stream))


@inline
def accept(stream: Stream, log_ratio: float) -> bool:
    """The Metropolis test. A NaN is refused."""
    return log_ratio >= 0.0 or (log_ratio > -40.0 and uniform(stream) < math.exp(log_ratio))


@inline
def accept_scaled(stream: Stream, log_ratio: float, factor: float) -> bool:
    """The Metropolis test of `factor * exp(log_ratio)`, which saves the logarithm of `factor`."""
    return log_ratio > -40.0 and uniform(stream) < factor * math.exp(log_ratio)


@inline
def bit_count(mask: int) -> int:
    """The number of set bits of a non-negative mask. This loop compiles to one instruction."""
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@inline
def lowest_bit(mask: int) -> int:
    """The position of the lowest set bit of a positive mask."""
    return bit_count(~mask & (mask - 1))


@inline
def any_bit(mask: int, stream: Stream) -> int:
    """The position of a uniformly chosen set bit of a positive mask."""
    for _ in range(below(stream, bit_count(mask))):
        mask &= mask - 1
    return lowest_bit(mask)


@inline
def rough_exp(x: float) -> float:
    """exp(x) within 4%, for proposals, by writing x into a float's exponent. Needs |x| < 700."""
    return float(np.int64((x * (1 / math.log(2)) + 1022.957) * 2.0**52).view(np.float64))


@inline
def log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b)), for any mix of finite values and minus infinity."""
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low > high - 37.0 else high
