"""Giving each series its nearest centre, without working out distances that cannot matter."""

import copy
from typing import NamedTuple

import numpy as np

from warpcluster.averaging.base import Average, Partition
from warpcluster.data.collection import Collection
from warpcluster.engine.jit import kernel
from warpcluster.measures.base import Measure

# Bounds are loosened by far more than a distance's rounding error.
_SLACK = 1e-10
_MOST_PAIRS_AT_ONCE = 2**21
MOST_REPAIR_TRIES = 8


def centre_distances(measure: Measure, series: Collection, centres: Collection) -> np.ndarray:
    """The (n, k) distances, all finite."""
    return measure.require_finite(measure.matrix(series, centres), lambda i, j: _pair(series, centres, i, j))


def _pair(series: Collection, centres: Collection, i: int, j: int) -> str:
    return f"{series.name_and_length(i)} and centre {j} ({centres.lengths[j]:,} points)"


def nearest(centres: Collection, distances: np.ndarray) -> Partition:
    """Ties go to the lowest cluster."""
    labels = distances.argmin(axis=1)
    return Partition(centres, labels, distances[np.arange(len(labels)), labels])


class Census(NamedTuple):
    """What the Lloyd loop needs to know of a partition. Those of shards add up."""

    sizes: np.ndarray
    signatures: np.ndarray  # equal for clusters with the same members
    totals: np.ndarray  # the weighted sums of the distances, and of their squares


class Assigner:
    """Keeps a lower bound on the distance from every series to every centre.

    It stays exact while the centre stays put. When the centre moves, a measure that obeys the triangle
    inequality lowers the bound by that move (Elkan 2003), and any other forgets it.
    `first` is the position of the first series, if they are a shard.
    """

    def __init__(
        self,
        measure: Measure,
        series: Collection,
        weights: np.ndarray,
        centres: Collection,
        distances: np.ndarray | None,
        first: int = 0,
    ) -> None:
        self._measure, self.series, self.weights, self._first = measure, series, weights, first
        self._prunes = measure.symmetric and measure.obeys_triangle(series.channels)
        self._bounds = centre_distances(measure, series, centres) if distances is None else distances
        self.now = nearest(centres, self._bounds)

    def __sizeof__(self) -> int:
        return self.series.values.nbytes  # tells Dask to bring the work here

    @property
    def labels(self) -> np.ndarray:
        return self.now.labels

    def census(self) -> Census:
        centres, labels, own = self.now
        return Census(*_count(labels, own, self.weights, len(centres), self._first))

    def snapshot(self) -> Partition:
        return self.now

    def recentre(self, average: Average, clusters: np.ndarray, rng: np.random.Generator) -> None:
        self.move(average.update(self.series, self.weights, self.now, clusters, rng), clusters)

    def moved(self, centres: Collection, clusters: np.ndarray) -> "Assigner":
        """A copy, with new centres for these clusters."""
        other = copy.copy(self)
        other._bounds = self._bounds.copy()
        known = np.where(np.isin(self.labels, clusters), np.nan, self.now.distances)
        other.move(Partition(centres, self.labels, known), clusters)
        return other

    def move(self, moved: Partition, clusters: np.ndarray) -> None:
        """Take new centres for these clusters, with any distances already known, and assign again."""
        drifts = np.full(len(moved.centres), -1.0)
        drifts[clusters] = self._drifts(moved.centres, clusters)
        labels, own = moved.labels.copy(), moved.distances.copy()
        unknown = np.isnan(own).nonzero()[0]
        if len(unknown):
            own[unknown] = self._listed(moved.centres, unknown, labels[unknown])
        rows = max(_MOST_PAIRS_AT_ONCE // len(drifts), 1)
        for first in range(0, len(own), rows):
            i, j = _open_pairs(self._bounds, first, min(first + rows, len(own)), drifts, labels, own)
            if len(i):
                _settle(self._bounds, i, j, self._listed(moved.centres, i, j), labels, own)
        self.now = Partition(moved.centres, labels, own)

    def fill_empty_clusters(self) -> None:
        """Each takes as its centre the series farthest from its own, among clusters of two or more."""
        tried: list[int] = []
        for _ in range(len(self.now.centres) + MOST_REPAIR_TRIES):
            if (repair := self._next_repair(tried)) is None:
                return
            self._refill(*repair)
            tried.append(repair[1])
        # The measure cannot tell enough series apart, or puts them nearer other centres than themselves.
        while repair := self._next_repair([]):
            empty, index = repair
            _, labels, own = self.now
            self._refill(empty, index)
            labels, own = labels.copy(), own.copy()
            labels[index] = empty
            own[index] = self._listed(self.now.centres, np.array([index]), np.array([empty]))[0]
            self.now = Partition(self.now.centres, labels, own)

    def farthest(self, sizes: np.ndarray, tried: list[int]) -> tuple[float, int]:
        """The distance and position of the series to take, sparing those already tried."""
        is_tried = np.isin(np.arange(len(self.series)) + self._first, tried)
        scores = np.where(sizes[self.labels] > 1, np.where(is_tried, -np.finfo(float).max, self.now.distances), -np.inf)
        return float(scores.max()), self._first + int(np.argmax(scores))

    def _next_repair(self, tried: list[int]) -> tuple[int, int] | None:
        sizes = np.bincount(self.labels, minlength=len(self.now.centres))
        return None if sizes.all() else (int(np.argmin(sizes)), self.farthest(sizes, tried)[1])

    def _refill(self, cluster: int, index: int) -> None:
        centres = list(self.now.centres)
        centres[cluster] = self.series[index]
        self.move(self.now._replace(centres=Collection.of(centres)), np.array([cluster]))

    def _drifts(self, centres: Collection, clusters: np.ndarray) -> np.ndarray | float:
        return self._measure.listed(self.now.centres, centres, clusters, clusters) if self._prunes else np.inf

    def _listed(self, centres: Collection, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        distances = self._measure.listed(self.series, centres, i, j)
        return self._measure.require_finite(distances, lambda at: _pair(self.series, centres, i[at], j[at]))


@kernel
def _count(
    labels: np.ndarray, own: np.ndarray, weights: np.ndarray, clusters: int, first: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sizes, signatures, totals = np.zeros(clusters, np.int64), np.zeros(clusters, np.uint64), np.zeros(2)
    for index, label in enumerate(labels):
        tag = np.uint64(first + index + 1)
        for _ in range(3):  # stirs the bits, so that sums of different members differ
            tag = (tag ^ (tag >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        sizes[label] += 1
        signatures[label] += tag
        totals[0] += weights[index] * own[index]
        totals[1] += weights[index] * own[index] ** 2
    return sizes, signatures, totals


@kernel
def _open_pairs(
    bounds: np.ndarray, first: int, end: int, drifts: np.ndarray, labels: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lower the bounds, and list the pairs that might beat a series' own centre. A negative drift is no move."""
    count, clusters = end - first, bounds.shape[1]
    keep, lower = np.ones(clusters), np.zeros(clusters)
    for cluster in range(clusters):
        if drifts[cluster] >= 0:
            keep[cluster], lower[cluster] = 1 - _SLACK, drifts[cluster] * (1 + _SLACK)
    i, j = np.empty(count * clusters + 1, np.int64), np.empty(count * clusters + 1, np.int64)
    found = 0
    for index in range(first, end):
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
