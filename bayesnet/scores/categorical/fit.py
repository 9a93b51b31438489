"""Categorical columns laid out for counting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesnet._jit.simd import BLOCK_WORDS
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.base import FittedScore
from bayesnet.scores.categorical import counting
from bayesnet.scores.categorical import kernels as multinomial
from bayesnet.scores.categorical.kernels import MOST_TABULATED_CELLS
from bayesnet.scores.categorical.posterior import DirichletTable
from bayesnet.scores.engine.cache import cache_entries, new_cache
from bayesnet.scores.engine.packing import Fields, PackedScore, pack
from bayesnet.scores.posterior import FamilyPosterior
from bayesnet.scores.relations import (
    Relation,
    covariance,
    partial_correlations,
    sign_of,
    strength_of,
)

Codes = NDArray[np.uint16]

_MOST_SLICED_LEVELS = 32
_MOST_TERM_ROWS, _MOST_TERM_WIDTH = 1024, 1024
# With more rows than this, merging them for one table's columns repays its cost.
_NARROWING_ROWS = 8192


@dataclass(eq=False, repr=False, kw_only=True)
class TableFit(FittedScore):
    """A score that counts. Its memo caches sums over tables, followed by rows of terms."""

    def _posterior(self, node: int, parents: Sequence[int]) -> FamilyPosterior:
        family, levels = [node, *parents], self._levels
        # BIC has no prior, and takes that of `BDeu()`.
        ess = self.reals[self.ints[multinomial.NUMBERS]] or 1.0
        prior = ess * math.exp(-np.log(levels[family]).sum())
        return DirichletTable(self._codes[family], levels[family], self._weights_of(node), prior)

    def relations(self, node: int, parents: Sequence[int]) -> list[Relation]:
        if self.dataset is None:
            return []
        members, n, relations = [*parents, node], self._weights_of(node).sum(), []
        *theirs, own = self._levels[members].tolist()
        correlations = np.zeros(len(parents))
        if max(own, min(theirs, default=0)) <= 2:  # otherwise no relation has a sign
            columns = self.dataset.table.T[members]
            correlations = partial_correlations(covariance(columns, self.dataset.row_weights))
        gains = self._likelihood.gains(node, parents)
        for levels, gain, correlation in zip(theirs, gains, correlations, strict=True):
            strength, most = strength_of(gain, n), max(own, levels)
            sign = sign_of(correlation, strength) if most <= 2 else 0.0
            relations.append(Relation(strength, sign, "table" if most else "linear"))
        return relations

    @cached_property
    def _likelihood(self) -> FittedScore:
        """The log likelihood, less the half nat that each parameter gains by chance."""
        ints, reals = self.ints, self.reals.copy()
        reals[ints[multinomial.NUMBERS]] = 0.0
        reals[ints[multinomial.PENALTIES] :][: len(self.names)] = 0.5
        return replace(self, reals=reals)

    @property
    def _levels(self) -> Ints:
        return self.ints[self.ints[counting.LEVELS] :][: len(self.names)]

    @property
    def _groups(self) -> Ints:
        return self.ints[self.ints[counting.GROUP] :][: len(self.names)]

    @property
    def _codes(self) -> Codes:
        """`[node, row]`, padded with rows of weight 0."""
        size, rows = len(self.names), self.ints[counting.ROWS]
        flat = self.ints[self.ints[counting.CODES] :].view(np.uint16)
        return flat[: size * rows].reshape(size, rows)

    @property
    def _whole_weights(self) -> Ints:
        """`[group, row]`."""
        groups, rows = self._groups.max() + 1, self.ints[counting.ROWS]
        return self.ints[self.ints[counting.WEIGHTS] :][: groups * rows].reshape(groups, rows)

    def _weights_of(self, node: int) -> Floats:
        unit = self.reals[self.ints[multinomial.NUMBERS] + 1]
        return self._whole_weights[self._groups[node]] * unit

    def passing_packed(self, entries: int) -> PackedScore:
        return self.packed()._replace(memo=self._memo_of(entries))

    def _new_memo(self) -> Ints:
        return self._memo_of(cache_entries(len(self.names)) // 2)

    def _memo_of(self, entries: int) -> Ints:
        start = self.ints[multinomial.TERM_ROWS]
        spare = self.ints[start : start + MOST_TABULATED_CELLS + 1].max()
        return new_cache(len(self.names), entries, int(spare))


@dataclass(eq=False, repr=False, kw_only=True)
class DiscreteFit(TableFit):
    """Adds merging of the rows that agree on one table's columns."""

    term_fields: Fields

    def narrowed(self, columns: Ints) -> PackedScore:
        packed, rows, levels = self.packed(), self.ints[counting.ROWS], self._levels
        if rows < _NARROWING_ROWS or np.log(levels[columns]).sum() > 2 * math.log(rows):
            return packed
        merged = merge_rows(self._codes[columns], levels[columns], self._whole_weights)
        if 4 * merged[0].shape[1] > rows:
            return packed
        narrow, reals = pack(row_fields(*merged, columns, levels, self._groups) | self.term_fields)
        return packed._replace(ints=narrow, reals=reals)


def whole_weights(weights: Floats) -> tuple[Ints, float]:
    """The weights as integers, and the weight that 1 stands for."""
    total = weights.sum(axis=1).max()
    whole = total < 2**52 and np.array_equal(weights, np.rint(weights))
    unit = 1.0 if whole else 2.0 ** (math.frexp(total)[1] - 52)
    return np.rint(weights / unit).astype(np.int64), unit


def merge_rows(codes: Codes, levels: Ints, weights: Ints) -> tuple[Codes, Ints]:
    """Merge the equal rows of `codes[column, row]`, adding up `weights[group, row]`."""
    keys, bound = np.zeros(codes.shape[1], np.int64), 1
    for column, count in zip(codes, levels.tolist(), strict=True):
        if bound * count >= 2**63:
            keys, seen = pd.factorize(keys)
            if len(seen) == len(keys):
                return codes, weights
            bound = len(seen)
        keys *= count
        keys += column
        bound *= count
    labels, seen = pd.factorize(keys)
    examples = np.empty(len(seen), np.int64)
    examples[labels] = np.arange(len(labels))
    sums = [np.bincount(labels, group, len(seen)) for group in weights]
    return codes.take(examples, axis=1), np.array(sums, np.int64)


def row_fields(codes: Codes, weights: Ints, nodes: Ints, levels: Ints, groups: Ints) -> Fields:
    """The fields for counting by rows, where `codes` holds the columns of `nodes` alone."""
    rows = codes.shape[1] + -codes.shape[1] % 4
    starts = np.zeros(len(levels), np.int64)
    starts[nodes] = np.arange(len(nodes)) * (rows // 4)
    return {
        counting.ROWS: rows,
        counting.LEVELS: levels,
        counting.GROUP: groups,
        counting.CODE_STARTS: starts,
        counting.CODES: padded(codes, rows).view(np.int64),
        counting.WEIGHTS: padded(weights, rows),
    }


def bit_fields(codes: Codes, weights: Ints, levels: Ints) -> Fields:
    """The fields for counting by bit masks, which only rows of weight 0 or 1 allow."""
    if weights.max() > 1:
        return {}
    blocks = -(-codes.shape[1] // (BLOCK_WORDS * 64))
    widths = np.where(levels <= _MOST_SLICED_LEVELS, levels, 0)
    ends = np.cumsum(widths) * blocks * BLOCK_WORDS
    starts = ends - widths * blocks * BLOCK_WORDS
    bits = np.empty(ends[-1], np.int64)
    for node in np.flatnonzero(widths):
        flags = codes[node] == np.arange(widths[node], dtype=np.uint16)[:, None]
        bits[starts[node] : ends[node]] = _masks(flags, blocks).swapaxes(0, 1).ravel()
    return {
        counting.BLOCKS: blocks,
        counting.BIT_STARTS: np.where(widths > 0, starts, -1),
        counting.BITS: bits,
        counting.KEPT: _masks(weights > 0, blocks),
    }


def term_fields(levels: Ints, weights: Ints, unit: float, ess: float, penalties: Floats) -> Fields:
    """The fields for turning counts into a score: BDeu, or the likelihood if `ess` is 0."""
    total = unit * weights.sum(axis=1).max()
    width = min(int(total) + 1, _MOST_TERM_WIDTH) if unit == 1 else 1
    sizes = _products(frozenset(levels.tolist()))[:_MOST_TERM_ROWS] if ess else [1]
    term_rows = np.zeros(MOST_TABULATED_CELLS + 1, np.int64)
    term_rows[sizes] = width * np.arange(1, len(sizes) + 1)
    # A term is within the log of the table's size, at most 710, for each cell that is occupied
    # and for each unit of weight. So no sum overflows.
    scale = 2.0 ** (62 - math.frexp(1024 * (total + weights.shape[1]))[1])
    return {
        multinomial.NUMBERS: np.array([ess, unit, scale], float),
        multinomial.PENALTIES: penalties,
        multinomial.TERM_WIDTH: width,
        multinomial.TERM_ROWS: term_rows,
    }


def padded(array: NDArray, length: int) -> NDArray:
    """A copy of a matrix, with zeros added to make each row `length` long."""
    longer = np.zeros((len(array), length), array.dtype)
    longer[:, : array.shape[1]] = array
    return longer


def _masks(flags: NDArray, blocks: int) -> Ints:
    packed = padded(np.packbits(flags, axis=1), blocks * BLOCK_WORDS * 8)
    return packed.view(np.int64).reshape(len(flags), blocks, BLOCK_WORDS)


@lru_cache(maxsize=8)
def _products(levels: frozenset[int]) -> list[int]:
    """The sizes that small tables can have."""
    products = {1}
    for factor in levels - {0, 1}:
        for product in list(products):
            while (product := product * factor) <= MOST_TABULATED_CELLS:
                products.add(product)
    return sorted(products)
