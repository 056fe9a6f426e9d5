"""The one Lloyd loop, and its restarts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from warpcluster.averaging.base import Average, Partition
from warpcluster.clusterers.population import Population, Start
from warpcluster.clusterers.shards import Shards
from warpcluster.data.collection import Collection
from warpcluster.engine import placement, progress, threads, workers

# Threads take a restart each when one assignment lasts this long. Below, they would queue for the
# interpreter. Above, they share each step well, and one restart at a time needs less memory.
_SECONDS_FOR_PARALLEL_RESTARTS = (2e-4, 0.25)
_PATIENCE = 20  # rounds of wandering without a better state

Starter = Callable[["Lloyd", np.random.Generator], Start]


class Fit(NamedTuple):
    partition: Partition
    inertia: float
    iterations: int


@dataclass(frozen=True)
class Lloyd:
    """k-means on a population, here or on a cluster. The average brings the measure."""

    population: Population
    average: Average
    clusters: int
    max_iter: int
    tol: float
    power: int  # of the distances in the inertia

    def run(self, choose: Starter, rng: np.random.Generator, on_iteration: Callable[[], None] = lambda: None) -> Fit:
        """Not every average lowers the inertia, so the loop stops on a cycle too, and keeps its best state."""
        state = self.population.assigned(self.average.measure, choose(self, rng))
        state.fill_empty_clusters()
        stale, now = np.arange(self.clusters), state.census()
        seen, least = {now.signatures.tobytes()}, np.inf
        for iteration in range(1, self.max_iter + 1):
            state.recentre(self.average, stale, rng)
            state.fill_empty_clusters()
            before, now = now, state.census()
            inertia, inertia_before = now.totals[self.power - 1], before.totals[self.power - 1]
            if inertia <= least:
                best, least, best_at = state.snapshot(), inertia, iteration
            on_iteration()
            is_flat = abs(inertia - inertia_before) < self.tol * min(abs(inertia), 1)
            if is_flat or now.signatures.tobytes() in seen or iteration > best_at + _PATIENCE:
                break
            seen.add(now.signatures.tobytes())
            stale = (now.signatures != before.signatures).nonzero()[0]
        return Fit(self.population.partition(best), least, iteration)

    def best_of(self, restarts: int, choose: Starter, rng: np.random.Generator) -> Fit:
        """The run with the least inertia. Each has its own random numbers, so threads and workers change nothing."""
        series, client, winner = self.population.series, placement.client(), _Winner()
        seconds = len(series) * self.clusters * self.average.measure.pair_seconds(series, series)
        if client is None or isinstance(self.population, Shards) or 20 * restarts * seconds < workers.LEAST_SECONDS:
            self._on_threads(list(enumerate(rng.spawn(restarts))), choose, seconds, winner)
            return self._finished(winner.fit, rng)
        can_shard = self.average.works_on_sums and series.equal_lengths
        shared = replace(self, population=Shards.of(self.population, client)) if can_shard else self
        if can_shard and restarts < len(workers.slots(client)):
            return shared.best_of(restarts, choose, rng)
        there = workers.submit(client, replace, self)  # sent once, for all the restarts
        tasks = ((there, choose, own_rng) for own_rng in rng.spawn(restarts))
        for number, fit in workers.as_done(client, Lloyd.run, tasks, restarts, "k-means"):
            winner.offer(fit, number)
        return shared._finished(winner.fit, rng)

    def _finished(self, fit: Fit, rng: np.random.Generator) -> Fit:
        """Restarts use rough averages. Only the winner is taken further, in the rounds that it has left."""
        for average, rounds in self.average.finishing():
            if left := min(rounds, self.max_iter - fit.iterations):
                onwards = replace(self, average=average, max_iter=left)
                with progress.listening(None):
                    further = onwards.run(partial(given, fit.partition.centres), rng)
                fit = min(fit, further, key=_rank)._replace(iterations=fit.iterations + further.iterations)
        return fit

    def _on_threads(
        self, restarts: list[tuple[int, np.random.Generator]], choose: Starter, seconds: float, winner: "_Winner"
    ) -> None:
        least, most = _SECONDS_FOR_PARALLEL_RESTARTS
        available = threads.count()
        side_by_side = min(available, len(restarts)) if least < seconds < most else 1
        listener, iterations = progress.current(), [0] * len(restarts)

        def advance(restart: int, done: int) -> None:
            iterations[restart] = done
            if listener:
                listener("k-means", sum(iterations), len(restarts) * self.max_iter)

        def restart(task: tuple[int, np.random.Generator]) -> None:
            number, own_rng = task
            with placement.running(available // side_by_side, placement.device()), progress.listening(None):
                winner.offer(self.run(choose, own_rng, lambda: advance(number, iterations[number] + 1)), number)
            advance(number, self.max_iter)

        with threads.using(side_by_side):
            threads.run(restart, restarts, 0.01)


def given(centres: Collection, lloyd: Lloyd, rng: np.random.Generator) -> Start:
    return Start(centres)


def _rank(fit: Fit) -> float:
    """Runs that end alike differ by rounding, which depends on where the sums were taken."""
    return float(f"{fit.inertia:.11e}")


class _Winner:
    """Holds one fit however many restarts there are. Ties go to the earliest restart."""

    fit: Fit

    def __init__(self) -> None:
        self._rank, self._lock = (np.inf, np.inf), Lock()

    def offer(self, fit: Fit, restart: int) -> None:
        rank = (_rank(fit), restart)
        with self._lock:
            if rank < self._rank:
                self.fit, self._rank = fit, rank
