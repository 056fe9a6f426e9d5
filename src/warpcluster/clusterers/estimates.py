"""Cheap estimates of which series lie near each other, from their distances to a few landmarks."""

from typing import NamedTuple

import numpy as np

from warpcluster.clusterers import embedding
from warpcluster.data.collection import Collection
from warpcluster.data.scaling import stretched

_DIMENSIONS = 47
_NEIGHBOURHOOD = 3  # landmarks
_FARTHEST = 100  # in typical distances; anything farther must not take up every dimension


class Estimates(NamedTuple):
    """`rows[i] @ columns[j]` orders the series j by their estimated distance to i."""

    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of_points(cls, points: np.ndarray, norms: np.ndarray) -> "Estimates":
        points = points.astype(np.float32)
        return cls(np.insert(-2 * points, 0, 1, axis=1), np.insert(points, 0, norms, axis=1))

    @classmethod
    def by_landmarks(cls, squares: np.ndarray, landmarks: np.ndarray) -> "Estimates":
        """Landmark scaling (de Silva and Tenenbaum 2004), from the (n, landmarks) squared distances."""
        nearby = np.sort(squares[landmarks], axis=1)[:, _NEIGHBOURHOOD]
        unit = np.median(nearby[nearby > 0]) if nearby.max() > 0 else squares.max() or 1
        squares = np.minimum(squares / unit, _FARTHEST**2)
        among = (squares[landmarks] + squares[landmarks].T) / 2
        axes = embedding.classical(among, False, None, 1.0).coordinates[:, :_DIMENSIONS]
        # With its coordinates' norm in place of its mean square, an odd series would lie in the middle, near everyone.
        return cls.of_points(embedding.place_classically(squares, axes, among.mean(axis=0)), squares.mean(axis=1))

    @classmethod
    def by_values(cls, series: Collection) -> "Estimates":
        """The gaps at a few points. They hold detail that landmarks miss, if the series need little warping."""
        length = min(max(_DIMENSIONS // series.channels, 1), series.longest)
        points = stretched(series, length).reshape(len(series), -1)
        points = points - np.median(points[:1000], axis=0)
        unit = np.median(np.abs(points[:1000]).max(axis=1)) or np.abs(points).max() or 1
        points = np.clip(points / unit, -_FARTHEST, _FARTHEST)
        return cls.of_points(points, (points * points).sum(axis=1))

    def towards_all(self, chosen: np.ndarray) -> np.ndarray:
        return self.rows[chosen] @ self.columns.T

    def plus(self, other: "Estimates", weight: float) -> "Estimates":
        if not weight:
            return self
        return Estimates(np.hstack((self.rows, other.rows * weight)), np.hstack((self.columns, other.columns)))
