"""Distances among one set of series, from a measure or a given matrix, worked out at most once."""

from typing import Any

import numpy as np

from warpcluster.data import memory
from warpcluster.data.arrays import as_floats
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.engine import progress
from warpcluster.measures.base import Measure


class Dissimilarities:
    """Entry (i, j) is the distance from series i to series j, as to a centre."""

    symmetric: bool
    _whole: np.ndarray | None = None

    def __len__(self) -> int:
        raise NotImplementedError

    def identity(self, index: int) -> bytes:
        """Equal for copies of one series."""
        raise NotImplementedError

    def take(self, indices: np.ndarray) -> "Dissimilarities":
        raise NotImplementedError

    def matrix(self) -> np.ndarray:
        """(n, n). Nobody may write to it."""
        assert self._whole is not None
        return self._whole

    def towards(self, centres: np.ndarray) -> np.ndarray:
        """(centres, n): row c holds the distances of all the series to series centres[c]."""
        return self.matrix()[centres] if self.symmetric else np.ascontiguousarray(self.matrix()[:, centres].T)

    def towards_all(self) -> np.ndarray:
        if self.symmetric:
            return self.matrix()
        memory.require(self.matrix().nbytes, "turning an asymmetric matrix round", 'use method="clara"')
        return np.ascontiguousarray(self.matrix().T)


class Precomputed(Dissimilarities):
    def __init__(self, matrix: np.ndarray) -> None:
        from scipy.linalg import issymmetric

        self._whole = np.ascontiguousarray(matrix).view()
        self._whole.flags.writeable = False
        self.symmetric = bool(issymmetric(self._whole))

    def __len__(self) -> int:
        return len(self.matrix())

    def identity(self, index: int) -> bytes:
        return (self.matrix()[index] + 0.0).tobytes()

    def take(self, indices: np.ndarray) -> Dissimilarities:
        return Precomputed(self.matrix()[np.ix_(indices, indices)])


class Measured(Dissimilarities):
    """The whole matrix stays with the collection, so several fits of one job share it."""

    def __init__(self, measure: Measure, series: Collection) -> None:
        self.measure, self.series, self.symmetric = measure, series, measure.symmetric

    def __len__(self) -> int:
        return len(self.series)

    def identity(self, index: int) -> bytes:
        return (self.series[index] + 0.0).tobytes()  # adding turns -0.0 into 0.0

    def take(self, indices: np.ndarray) -> Dissimilarities:
        if self._has_matrix():
            return Precomputed(self.matrix()[np.ix_(indices, indices)])
        return Measured(self.measure, self.series.take_named(indices))

    def matrix(self) -> np.ndarray:
        def compute() -> np.ndarray:
            whole = finite_matrix(self.measure, self.series)
            whole.flags.writeable = False
            return whole

        return self.series.derived(("matrix", self.measure), compute)

    def towards(self, centres: np.ndarray) -> np.ndarray:
        if self._has_matrix():
            return super().towards(centres)
        with progress.listening(None):
            return np.ascontiguousarray(finite_matrix(self.measure, self.series, self.series.take_named(centres)).T)

    def _has_matrix(self) -> bool:
        return self.series.has_derived(("matrix", self.measure))


def finite_matrix(measure: Measure, xs: Collection, ys: Collection | None = None, dtype: str = "float64") -> np.ndarray:
    others = xs if ys is None else ys
    return measure.require_finite(
        measure.matrix(xs, ys, dtype), lambda i, j: f"{xs.name_and_length(i)} and {others.name_and_length(j)}"
    )


def as_matrix(data: Any, columns: int | None = None) -> np.ndarray:
    """Check a precomputed matrix: square to fit on, or with a column for each series that was fitted."""
    matrix = as_floats(data, "a precomputed matrix")
    if matrix.ndim != 2 or not matrix.size or matrix.shape[1] != (len(matrix) if columns is None else columns):
        wanted = f"a matrix with a column for each of the {columns} fitted series" if columns else "a square matrix"
        raise InputError(f'metric="precomputed" needs {wanted}, not shape {matrix.shape}')
    if not -1e150 < matrix.min() <= matrix.max() < 1e150:
        row, column = np.argwhere(~(np.abs(matrix) < 1e150))[0]
        shown = "NaN" if np.isnan(matrix[row, column]) else matrix[row, column]
        raise InputError(f"the precomputed matrix has {shown} in row {row}, column {column}; distances must be finite")
    return matrix
