"""Medoids, and what exchanging one of them for another series would gain.

Knowing each series' two nearest medoids prices a candidate against all k in one pass over the series
(Schubert and Rousseeuw 2021).
"""

from typing import NamedTuple

import numpy as np

from warpcluster.engine.jit import inner, kernel, summing


class Medoids(NamedTuple):
    """It is changed in place."""

    indices: np.ndarray  # (k,)
    rows: np.ndarray  # (k, n): every series' distance to each medoid
    weights: np.ndarray
    labels: np.ndarray
    nearest: np.ndarray
    second: np.ndarray

    @classmethod
    def at(cls, indices: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> "Medoids":
        count = len(weights)
        medoids = cls(indices.copy(), rows, weights, np.empty(count, np.int64), np.empty(count), np.empty(count))
        _rank_all(medoids)
        return medoids

    def total(self) -> float:
        return float((self.weights * self.nearest).sum())

    def least_gain(self) -> float:
        """A smaller one may be rounding, and taking it could go round in circles."""
        return 1e-12 * float((self.weights * np.abs(self.nearest)).sum())

    def own_labels(self) -> np.ndarray:
        """A medoid belongs to its own cluster even where another is as near."""
        labels = self.labels.copy()
        labels[self.indices] = np.arange(len(self.indices))
        return labels


@inner
def _rank(medoids: Medoids, index: int) -> None:
    label, nearest, second = 0, np.inf, np.inf
    for slot in range(len(medoids.indices)):
        distance = medoids.rows[slot, index]
        if distance < nearest:
            label, nearest, second = slot, distance, nearest
        elif distance < second:
            second = distance
    medoids.labels[index], medoids.nearest[index], medoids.second[index] = label, nearest, second


@kernel
def _rank_all(medoids: Medoids) -> None:
    for index in range(len(medoids.labels)):
        _rank(medoids, index)


@kernel
def price(medoids: Medoids, row: np.ndarray, changes: np.ndarray) -> None:
    """Fill `changes[slot]` with the change in the total if the series with this row took that slot."""
    changes[:] = 0
    shared = 0.0
    for index in range(len(row)):
        staying = min(row[index], medoids.nearest[index])
        shared += medoids.weights[index] * (staying - medoids.nearest[index])
        loss = medoids.weights[index] * (min(row[index], medoids.second[index]) - staying)
        changes[np.uint64(medoids.labels[index])] += loss
    for slot in range(len(changes)):
        changes[slot] += shared


@kernel
def exchange(medoids: Medoids, slot: int, candidate: int, row: np.ndarray) -> None:
    medoids.indices[slot] = candidate
    for index in range(len(row)):
        was_ranked = medoids.rows[slot, index] <= medoids.second[index]
        medoids.rows[slot, index] = row[index]
        if was_ranked or row[index] <= medoids.second[index]:
            _rank(medoids, index)


@kernel
def scan(
    medoids: Medoids, towards: np.ndarray, candidates: np.ndarray, least_gain: float, eager: bool
) -> tuple[float, int, int]:
    """The best exchange among these candidates, as (change, slot, position); the position is -1 if none gains.

    An eager scan makes every exchange that gains as it goes, and returns the last.
    """
    changes = np.empty(len(medoids.indices))
    best, best_slot, best_position = -least_gain, 0, -1
    for position, candidate in enumerate(candidates):
        is_medoid = False
        for index in medoids.indices:
            is_medoid |= index == candidate
        if is_medoid:
            continue
        price(medoids, towards[candidate], changes)
        slot = 0
        for other in range(len(changes)):
            slot = other if changes[other] < changes[slot] else slot
        if changes[slot] < (-least_gain if eager else best):
            best, best_slot, best_position = changes[slot], slot, position
            if eager:
                exchange(medoids, slot, candidate, towards[candidate])
    return best, best_slot, best_position


@kernel
def totals_with(towards: np.ndarray, weights: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """The total distance if each row's series joined the medoids that leave `nearest`."""
    totals = np.empty(len(towards))
    for candidate in range(len(towards)):
        totals[candidate] = _total_with(towards[candidate], weights, nearest)
    return totals


@summing
def _total_with(row: np.ndarray, weights: np.ndarray, nearest: np.ndarray) -> float:
    total = 0.0
    for index in range(len(row)):
        total += weights[index] * min(row[index], nearest[index])
    return total
