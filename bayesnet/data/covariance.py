"""A covariance matrix and its sample size, as a stand-in for the rows."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import columns_are, quoted
from bayesnet.data.limits import MIN_ROWS, check_size
from bayesnet.data.names import checked_names, default_names, require_columns

# On the scale of correlations: loose enough for a matrix computed in single precision.
_ROUNDING = 1e-6


class Covariance:
    """A covariance or correlation matrix with its sample size, for the Gaussian scores.

    Parameters
    ----------
    matrix : array_like or pandas.DataFrame
        Square, symmetric and positive semidefinite, with divisor ``n - 1``.
    n : float
        The number of observations behind it.
    names : sequence of str, optional
        By default a DataFrame's columns, or X0, X1 and so on.

    Raises
    ------
    ValueError
        If no data could have this matrix. The message names the variables at fault.

    Examples
    --------
    >>> Covariance([[1.0, 0.4], [0.4, 2.0]], n=100, names=["dose", "response"])
    Covariance(2 variables, n=100)
    """

    names: tuple[str, ...]

    def __init__(self, matrix: Any, n: float, names: Sequence[str] | None = None) -> None:
        if not isinstance(n, Real) or not MIN_ROWS <= float(n) < np.inf:
            raise ValueError(f"The sample size n must be at least {MIN_ROWS}, not {n!r}.")
        if isinstance(matrix, pd.DataFrame):
            names = list(matrix.columns) if names is None else names
            matrix = _rows_in_column_order(matrix)
        values = _square(matrix)
        self.names = default_names(len(values)) if names is None else checked_names(names)
        if len(self.names) != len(values):
            raise ValueError(f"There are {len(self.names)} names for {len(values)} variables.")
        _check_entries(values, np.array(self.names, dtype=object))
        self.matrix: Floats = (values + values.T) / 2
        self.n: float = int(n) if n == int(n) else float(n)

    def correlation(self) -> Floats:
        """The matrix scaled to unit variances."""
        return _correlation(self.matrix)

    def select(self, names: Sequence[str]) -> "Covariance":
        """The covariance of some of the variables, in the given order."""
        require_columns(names, self.names, "data")
        kept = [self.names.index(name) for name in names]
        return Covariance(self.matrix[np.ix_(kept, kept)], self.n, names)

    def __repr__(self) -> str:
        return f"Covariance({len(self.names)} variables, n={self.n})"


def _rows_in_column_order(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.index.is_unique and set(frame.index) == set(frame.columns):
        return frame.loc[frame.columns]
    return frame


def _square(matrix: Any) -> Floats:
    try:
        values = np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A covariance matrix must hold only numbers: {error}") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1] or values.size == 0:
        raise ValueError(f"A covariance matrix must be square, not of shape {values.shape}.")
    check_size(*values.shape)
    return values


def _correlation(matrix: Floats) -> Floats:
    spread = np.sqrt(np.diag(matrix))
    return matrix / spread / spread[:, None]


def _check_entries(matrix: Floats, names: np.ndarray) -> None:
    if (broken := ~np.isfinite(matrix).all(axis=0)).any():
        raise ValueError(f"The covariances of {quoted(names[broken])} are missing or infinite.")
    if (flat := np.diag(matrix) <= 0).any():
        raise ValueError(f"{columns_are(names[flat])} constant: a variance must be positive.")
    correlation = _correlation(matrix)
    if len(uneven := np.argwhere(np.abs(correlation - correlation.T) > _ROUNDING)):
        raise ValueError(f"The covariance matrix is not symmetric at {quoted(names[uneven[0]])}.")
    try:
        np.linalg.cholesky(correlation + _ROUNDING * np.eye(len(names)))
    except np.linalg.LinAlgError:
        loadings = np.abs(np.linalg.eigh(correlation).eigenvectors[:, 0])
        raise ValueError(
            "The covariance matrix is not positive semidefinite, so no data could have it. "
            f"Check the entries for {quoted(names[loadings > loadings.max() / 3])}."
        ) from None
