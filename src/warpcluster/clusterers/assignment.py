"""Giving each series its nearest centre, without working out distances that cannot matter."""

import numpy as np

from warpcluster.averaging.base import Partition
from warpcluster.data.collection import Collection
from warpcluster.engine.jit import kernel
from warpcluster.measures.base import Measure

# Bounds are loosened by far more than a distance's rounding error.
_SLACK = 1e-10
_MOST_REPAIR_TRIES = 8


def centre_distances(measure: Measure, series: Collection, centres: Collection) -> np.ndarray:
    """The (n, k) distances, all finite."""
    return measure.require_finite(measure.matrix(series, centres), lambda i, j: _pair(series, centres, i, j))


def _pair(series: Collection, centres: Collection, i: int, j: int) -> str:
    return f"{series.name_and_length(i)} and centre {j} ({centres.lengths[j]:,} points)"


def nearest(centres: Collection, distances: np.ndarray) -> Partition:
    """Ties go to the lowest cluster."""
    labels = distances.argmin(axis=1)
    return Partition(centres, labels, distances[np.arange(len(labels)), labels])


class Assigner:
    """Keeps a lower bound on the distance from every series to every centre.

    It stays exact while the centre stays put. When the centre moves, a measure that obeys the triangle
    inequality lowers the bound by that move (Elkan 2003), and any other forgets it.
    """

    def __init__(self, measure: Measure, series: Collection, centres: Collection, distances: np.ndarray | None) -> None:
        self._measure, self._series = measure, series
        self._prunes = measure.symmetric and measure.obeys_triangle(series.channels)
        self._bounds = centre_distances(measure, series, centres) if distances is None else distances
        self.now = nearest(centres, self._bounds)

    def move(self, moved: Partition, clusters: np.ndarray) -> None:
        """Take new centres for these clusters, with any distances already known, and assign again."""
        drifts = np.full(len(moved.centres), -1.0)
        drifts[clusters] = self._drifts(moved.centres, clusters)
        labels, own = moved.labels.copy(), moved.distances.copy()
        unknown = np.flatnonzero(np.isnan(own))
        if len(unknown):
            own[unknown] = self._listed(moved.centres, unknown, labels[unknown])
        i, j = _open_pairs(self._bounds, drifts, labels, own)
        if len(i):
            _settle(self._bounds, i, j, self._listed(moved.centres, i, j), labels, own)
        self.now = Partition(moved.centres, labels, own)

    def fill_empty_clusters(self) -> None:
        """Each takes as its centre the series farthest from its own, among clusters of two or more."""
        tried = np.zeros(len(self._series), np.bool_)
        for _ in range(len(self.now.centres) + _MOST_REPAIR_TRIES):
            if (repair := self._next_repair(tried)) is None:
                return
            self._recentre(*repair)
            tried[repair[1]] = True
        # The measure cannot tell enough series apart, or puts them nearer other centres than themselves.
        while repair := self._next_repair(np.zeros_like(tried)):
            empty, index = repair
            _, labels, own = self.now
            self._recentre(empty, index)
            labels, own = labels.copy(), own.copy()
            labels[index] = empty
            own[index] = self._listed(self.now.centres, np.array([index]), np.array([empty]))[0]
            self.now = Partition(self.now.centres, labels, own)

    def _next_repair(self, excluded: np.ndarray) -> tuple[int, int] | None:
        sizes = np.bincount(self.now.labels, minlength=len(self.now.centres))
        if sizes.all():
            return None
        scores = np.where(excluded, -np.finfo(float).max, self.now.distances)
        return int(np.argmin(sizes)), int(np.argmax(np.where(sizes[self.now.labels] > 1, scores, -np.inf)))

    def _recentre(self, cluster: int, index: int) -> None:
        centres = list(self.now.centres)
        centres[cluster] = self._series[index]
        self.move(self.now._replace(centres=Collection.of(centres)), np.array([cluster]))

    def _drifts(self, centres: Collection, clusters: np.ndarray) -> np.ndarray | float:
        return self._measure.listed(self.now.centres, centres, clusters, clusters) if self._prunes else np.inf

    def _listed(self, centres: Collection, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        distances = self._measure.listed(self._series, centres, i, j)
        return self._measure.require_finite(distances, lambda at: _pair(self._series, centres, i[at], j[at]))


@kernel
def _open_pairs(
    bounds: np.ndarray, drifts: np.ndarray, labels: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lower the bounds, and list the pairs that might beat a series' own centre. A negative drift is no move."""
    count, clusters = bounds.shape
    keep, lower = np.ones(clusters), np.zeros(clusters)
    for cluster in range(clusters):
        if drifts[cluster] >= 0:
            keep[cluster], lower[cluster] = 1 - _SLACK, drifts[cluster] * (1 + _SLACK)
    i, j = np.empty(count * clusters + 1, np.int64), np.empty(count * clusters + 1, np.int64)
    found = 0
    for index in range(count):
        row, limit, label, rivals = bounds[index], own[index], labels[index], 0
        row[label] = np.nan  # passes no test
        for cluster in range(clusters):
            row[cluster] = row[cluster] * keep[cluster] - lower[cluster]
            rivals += row[cluster] <= limit
        for cluster in range(clusters if rivals else 0):
            i[found], j[found] = index, cluster
            found += row[cluster] <= limit
        row[label] = limit
    return i[:found], j[:found]


@kernel
def _settle(
    bounds: np.ndarray,
    i: np.ndarray,
    j: np.ndarray,
    distances: np.ndarray,
    labels: np.ndarray,
    own: np.ndarray,
) -> None:
    for pair in range(len(i)):
        index, cluster, distance = i[pair], j[pair], distances[pair]
        bounds[index, cluster] = distance
        if distance < own[index] or (distance == own[index] and cluster < labels[index]):
            labels[index], own[index] = cluster, distance
