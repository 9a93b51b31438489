"""Second moments of continuous data, scaled so that units and offsets drop out."""

from dataclasses import dataclass, replace

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.name_lists import columns_are
from bayesnet.data.dataset import Dataset
from bayesnet.scores.gaussian.kernels import SINGULAR
from bayesnet.scores.row_groups import row_groups

# Matrices for separate groups of rows are stored only while they hold this many numbers: 256 MB.
_MOST_STORED = 2**25


@dataclass(frozen=True)
class Moments:
    """For each group of rows, the matrix

        sum of weight * (row - mean)(row - mean)' + shift shift' + diag(diagonal)

    in units of `scales`. From `moments_of` it is the covariance, with divisor n - 1.
    """

    groups: Ints  # [node]
    counts: Floats  # [group]: n
    scales: Floats  # [node]
    centres: Floats  # [node]: the offsets taken out, in the data's units
    columns: Floats  # [node, row]
    weights: Floats  # [group, row]
    means: Floats  # [group, node]
    shifts: Floats  # [group, node]
    diagonal: Floats  # [node]
    matrices: Floats | None = None  # [group, node, node]

    def block(self, group: int, nodes: Ints | slice) -> Floats:
        """The part of one group's matrix that concerns `nodes`."""
        if self.matrices is not None and not isinstance(nodes, slice):
            return self.matrices[group, nodes[:, None], nodes]
        root = self.columns[nodes] - self.means[group, nodes, None]
        root *= np.sqrt(self.weights[group])
        matrix = root @ root.T
        if self.diagonal.any():
            matrix += np.outer(self.shifts[group, nodes], self.shifts[group, nodes])
            matrix[np.diag_indices_from(matrix)] += self.diagonal[nodes]
        return matrix

    def row(self, group: int, node: int) -> Floats:
        """One row of a group's covariance matrix."""
        if self.matrices is not None:
            return self.matrices[group, node]
        return self.columns @ (self.weights[group] * (self.columns[node] - self.means[group, node]))

    def variances(self, group: int) -> Floats:
        """The diagonal of a group's covariance matrix."""
        if self.matrices is not None:
            return self.matrices[group].diagonal()
        return (self.columns - self.means[group, :, None]) ** 2 @ self.weights[group]

    def precomputed(self) -> "Moments":
        """The same with the matrices stored, if they fit."""
        groups, size = self.means.shape
        if self.matrices is not None or (groups > 1 and groups * size**2 > _MOST_STORED):
            return self
        matrices = np.empty((groups, size, size))
        for group in range(groups):
            matrices[group] = self.block(group, slice(None))
        return replace(self, matrices=matrices)

    def with_fewest_rows(self, tolerance: float) -> "Moments":
        """Keep only the rows needed to find variances below `tolerance`, if there can be any."""
        size, rows = self.columns.shape
        if self.matrices is None or not rows:
            return self
        if rows > size and all(_exceeds(matrix, tolerance) for matrix in self.matrices):
            return self.without_rows()
        if len(self.counts) > 1 or rows <= size:
            return self
        # The triangular factor has the rows' moments and their accuracy, in far fewer rows.
        scaled = (self.columns - self.means.T) * np.sqrt(self.weights)
        root = np.asarray(np.linalg.qr(scaled.T, mode="r"))
        return replace(self, columns=root.T, weights=np.ones((1, size)), means=0 * self.means)

    def without_rows(self) -> "Moments":
        """Drop the rows, if the matrices are stored."""
        if self.matrices is None:
            return self
        return replace(self, columns=self.columns[:, :0].copy(), weights=self.weights[:, :0].copy())


def moments_of(dataset: Dataset) -> Moments:
    """The covariance of each group of rows, not yet multiplied out."""
    size = len(dataset.names)
    zeros = np.zeros(size)
    if dataset.covariance is not None:
        matrix = np.asarray(dataset.covariance.matrix, float)
        scales = np.sqrt(matrix.diagonal())
        return Moments(
            np.zeros(size, np.int64), np.array([float(dataset.n)]), scales, zeros,
            np.empty((size, 0)), np.empty((1, 0)), zeros[None], zeros[None], zeros,
            (matrix / scales / scales[:, None])[None],
        )  # fmt: skip
    groups, weights = row_groups(dataset)
    columns, centres, scales = _standardized(dataset)
    counts = weights.sum(axis=1)
    # A group without rows has no say in any score, but must not look singular.
    weights = np.where(counts[:, None] > 0, weights, 1.0)
    totals = weights.sum(axis=1, keepdims=True)
    means = weights @ columns.T / totals
    weights /= np.where(totals > 1, totals - 1, 1)
    return Moments(groups, counts, scales, centres, columns, weights, means, 0 * means, zeros)


def check_variation(dataset: Dataset, moments: Moments) -> None:
    """Refuse a measurement that varies only in the rows that intervene on it."""
    if dataset.intervened is None:
        return
    counts, nodes = moments.counts[moments.groups], np.arange(len(moments.groups))[:, None]
    variances = [moments.block(moments.groups[node[0]], node)[0, 0] for node in nodes]
    flat = dataset.continuous & (counts > 0) & ((counts <= 1) | (np.array(variances) < SINGULAR))
    if flat.any():
        raise ValueError(
            f"{columns_are(dataset.names_where(flat))} constant apart from the values that "
            "interventions set."
        )


def _standardized(dataset: Dataset) -> tuple[Floats, Floats, Floats]:
    """The columns as [node, row] with mean 0 and variance 1, their means and their deviations."""
    centres = np.average(dataset.table, axis=0, weights=dataset.weights)
    columns = dataset.table.T - centres[:, None]
    weighted = columns if dataset.weights is None else columns * dataset.weights
    deviations = np.sqrt(np.einsum("ij,ij->i", weighted, columns) / (dataset.n - 1))
    deviations[deviations == 0] = 1
    columns /= deviations[:, None]
    return columns, centres, deviations


def _exceeds(matrix: Floats, tolerance: float) -> bool:
    """Whether every eigenvalue is above `tolerance`."""
    lowered = matrix.copy()
    lowered[np.diag_indices_from(lowered)] -= tolerance
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True
