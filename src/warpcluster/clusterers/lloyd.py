"""The one Lloyd loop, and its restarts."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

import numpy as np

from warpcluster.averaging.base import Average, Partition
from warpcluster.clusterers.assignment import Assigner
from warpcluster.data.collection import Collection
from warpcluster.engine import progress, threads

# Threads take a restart each when one assignment lasts this long. Below, they would queue for the
# interpreter. Above, they share each step well, and one restart at a time needs less memory.
_SECONDS_FOR_PARALLEL_RESTARTS = (2e-4, 0.25)


class Start(NamedTuple):
    centres: Collection
    distances: np.ndarray | None = None  # (n, k), if choosing the centres worked them out


class Fit(NamedTuple):
    partition: Partition
    inertia: float
    iterations: int


@dataclass(frozen=True)
class Lloyd:
    """k-means on some series, with weights above zero. The average brings the measure."""

    series: Collection
    weights: np.ndarray
    average: Average
    clusters: int
    max_iter: int
    tol: float

    def run(self, start: Start, rng: np.random.Generator, on_iteration: Callable[[], None] = lambda: None) -> Fit:
        """Not every average lowers the inertia, so the loop stops on a cycle too, and keeps its best state."""
        assigner = Assigner(self.average.measure, self.series, *start)
        assigner.fill_empty_clusters()
        stale, inertia = np.arange(self.clusters), self._inertia(assigner.now)
        seen, best = {_fingerprint(assigner.now.labels)}, None
        for iteration in range(1, self.max_iter + 1):
            before, inertia_before = assigner.now, inertia
            assigner.move(self.average.update(self.series, self.weights, before, stale, rng), stale)
            assigner.fill_empty_clusters()
            now, inertia = assigner.now, self._inertia(assigner.now)
            if best is None or inertia <= best.inertia:
                best = Fit(now, inertia, iteration)
            on_iteration()
            fingerprint = _fingerprint(now.labels)
            if fingerprint in seen or abs(inertia - inertia_before) < self.tol * min(abs(inertia), 1):
                break
            seen.add(fingerprint)
            changed = now.labels != before.labels
            stale = np.flatnonzero(np.bincount(np.concatenate((now.labels[changed], before.labels[changed]))))
        assert best is not None
        return best._replace(iterations=iteration)

    def best_of(self, restarts: int, choose: Callable[[np.random.Generator], Start], rng: np.random.Generator) -> Fit:
        """The run with the least inertia. Each has its own random numbers, so threads change nothing."""
        length = self.series.offsets[-1] / len(self.series)
        seconds = len(self.series) * self.clusters * self.average.measure.seconds(length, length, self.series.channels)
        least, most = _SECONDS_FOR_PARALLEL_RESTARTS
        available = threads.count()
        side_by_side = min(available, restarts) if least < seconds < most else 1
        listener, iterations = progress.current(), [0] * restarts
        winner = _Winner()

        def advance(restart: int, done: int) -> None:
            iterations[restart] = done
            if listener:
                listener("k-means", sum(iterations), restarts * self.max_iter)

        def restart(task: tuple[int, np.random.Generator]) -> None:
            number, own_rng = task
            with threads.using(available // side_by_side), progress.listening(None):
                fit = self.run(choose(own_rng), own_rng, lambda: advance(number, iterations[number] + 1))
            winner.offer(fit, number)
            advance(number, self.max_iter)

        with threads.using(side_by_side):
            threads.run(restart, list(enumerate(rng.spawn(restarts))), 0.01)
        return winner.fit

    def _inertia(self, partition: Partition) -> float:
        return float((self.weights * self.average.measure.loss(partition.distances)).sum())


class _Winner:
    """Holds one fit however many restarts there are. Ties go to the earliest restart."""

    fit: Fit

    def __init__(self) -> None:
        self._rank, self._lock = (np.inf, np.inf), Lock()

    def offer(self, fit: Fit, restart: int) -> None:
        with self._lock:
            if (fit.inertia, restart) < self._rank:
                self.fit, self._rank = fit, (fit.inertia, restart)


def _fingerprint(labels: np.ndarray) -> int:
    return hash(labels.tobytes())
