"""How strongly, in which direction and in what way a parent acts."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats

# A relation has a sign if a straight line has this share of its strength.
_STRAIGHT = 0.6


class Relation(NamedTuple):
    """One parent's part in a family, given the other parents."""

    strength: float  # from 0 to 1: see `strength_of`
    sign: float  # 1 or -1; 0 if the relation does not simply rise or fall
    form: str


def strength_of(gain: float, n: float) -> float:
    """The partial correlation that would gain as much log likelihood (Linfoot 1957)."""
    return math.sqrt(-math.expm1(-2 * max(gain, 0.0) / n)) if n and gain == gain else math.nan


def sign_of(correlation: float, strength: float) -> float:
    """The sign of a partial correlation that tells most of a relation; else 0."""
    return float(np.sign(correlation)) if abs(correlation) >= _STRAIGHT * strength else 0.0


def covariance(columns: Floats, weights: Floats) -> Floats:
    """Of `columns[column, row]`, up to a factor."""
    centred = columns - (columns @ weights / max(weights.sum(), 1e-300))[:, None]
    return centred * weights @ centred.T


def partial_correlations(matrix: Floats) -> Floats:
    """Of the last variable with each other one, given the rest."""
    scales = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    inverse = np.linalg.inv(matrix / scales / scales[:, None] + 1e-12 * np.eye(len(matrix)))
    return -inverse[-1, :-1] / np.sqrt(np.abs(inverse[-1, -1] * inverse.diagonal()[:-1]))
