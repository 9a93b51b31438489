"""The inner loops of the layout. Points of the plane are complex numbers."""

import math

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Floats, Ints

# The unit is the length of a typical edge.
Points = NDArray[np.complex128]

NODE_GAP = 1.0
_EDGE_GAP = 0.42


@kernel
def add_pulls(points: Points, pull: Floats, sums: Points) -> None:
    """In each layout `points[:, k]`, sum the directions from the other nodes, times `pull`."""
    for a in range(len(points)):
        for b in range(a):
            for k in range(points.shape[1]):
                apart = points[a, k] - points[b, k]
                apart *= pull[a, b] / (_length(apart) + 1e-9)
                sums[a, k] += apart
                sums[b, k] -= apart


@kernel
def move_nodes(points: Points, pairs: Ints, steps: Points, side: float) -> None:
    """Move each node by the best of `steps[node]`, inside a square, if that lessens its clutter."""
    for node in range(len(points)):
        start, best, least = points[node], points[node], math.inf
        for step in steps[node]:
            x, y = start.real + step.real, start.imag + step.imag
            points[node] = complex(min(max(x, 0.0), side), min(max(y, 0.0), side))
            clutter = _clutter(points, pairs, node, least)
            if clutter < least:
                best, least = points[node], clutter
        points[node] = best


@inline
def _clutter(points: Points, pairs: Ints, node: int, enough: float) -> float:
    """The cost of a node's place. The count stops once it reaches `enough`."""
    here, cost = points[node], 0.0
    for other in range(len(points)):
        if other != node:
            apart = _length(here - points[other])
            cost += 30 * max(NODE_GAP - apart, 0.0) ** 2 + 0.1 / (apart**2 + 0.1)
    for edge in range(len(pairs)):
        a, b = pairs[edge, 0], pairs[edge, 1]
        if cost >= enough:
            break
        if a == node or b == node:
            cost += _edge_clutter(points, pairs, a, b)
        else:
            cost += _grazing(here, points[a], points[b])
    return cost


@inline
def _edge_clutter(points: Points, pairs: Ints, a: int, b: int) -> float:
    """The cost of an edge: its length, the nodes that it passes over and the edges it crosses."""
    start, end = points[a], points[b]
    cost = 0.25 * (_length(end - start) - 1.4) ** 2
    for other in range(len(points)):
        if other != a and other != b:
            cost += _grazing(points[other], start, end)
    for edge in range(len(pairs)):
        first, second = points[pairs[edge, 0]], points[pairs[edge, 1]]
        cost += 2 * (_separates(start, end, first, second) & _separates(first, second, start, end))
    return cost


@inline
def _separates(a: complex, b: complex, first: complex, second: complex) -> bool:
    """Whether two points lie strictly on different sides of the line through a and b."""
    turn = (b - a).conjugate()
    return (turn * (first - a)).imag * (turn * (second - a)).imag < 0


@inline
def _grazing(point: complex, a: complex, b: complex) -> float:
    """20 on the segment from a to b, falling to 0 at a clear distance from it."""
    along, to = b - a, point - a
    share = (to * along.conjugate()).real / (along.real**2 + along.imag**2 + 1e-18)
    return 20 * max(1 - _length(to - min(max(share, 0.0), 1.0) * along) / _EDGE_GAP, 0.0) ** 2


@inline
def _length(step: complex) -> float:
    return math.sqrt(step.real**2 + step.imag**2)
