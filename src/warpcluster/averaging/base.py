"""What every average offers: moving the centres of some clusters, starting from where they are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.measures.base import Measure

_MOST_MEDOID_CANDIDATES = 64


class Partition(NamedTuple):
    centres: Collection
    labels: np.ndarray
    distances: np.ndarray  # from each series to its own centre; NaN where not yet known


@dataclass
class Group:
    """One cluster's members, as positions in all the series, whose derived forms they can then share."""

    series: Collection
    indices: np.ndarray
    weights: np.ndarray
    rng: np.random.Generator

    @cached_property
    def members(self) -> Collection:
        return self.series.take(self.indices)

    def cost(self, distances: np.ndarray) -> float:
        return float((self.weights * distances).sum())

    def total(self, function: Callable[["Group"], tuple[Any, ...]]) -> tuple[Any, ...]:
        """Sums over the members, from a function that gives those of any part of them."""
        return function(self)


@dataclass
class SpreadGroup(Group):
    """One whose members lie on other machines, and are known only by their sums.

    Two stand-ins take their place: one for the members at a positive distance, and one for the rest.
    """

    sum_parts: Callable[..., tuple[Any, ...]]

    @classmethod
    def summed_by(cls, sum_parts: Callable[..., tuple[Any, ...]], like: Collection, rng: np.random.Generator) -> Group:
        return cls(like, np.zeros(2, np.int64), np.ones(2), rng, sum_parts)

    def total(self, function: Callable[[Group], tuple[Any, ...]]) -> tuple[Any, ...]:
        return self.sum_parts(function)


def _weighted_sum(group: Group) -> tuple[np.ndarray, float]:
    return np.einsum("i,ijk->jk", group.weights, group.members.stacked()), group.weights.sum()


class Centre(NamedTuple):
    values: np.ndarray  # (channels, length)
    distances: np.ndarray | None = None  # of the members, if the search worked them out


@dataclass(frozen=True)
class Average:
    """An iterative one stops after `max_iter` passes, or one that gains under `tol` of the cost."""

    measure: Measure
    max_iter: int = 30
    tol: float = 1e-5
    is_thorough: bool = False  # it also looks beyond the optimum nearest to the last centre

    name: ClassVar[str]
    needs: ClassVar[str] = "any measure"
    threads_by_cluster: ClassVar[bool] = False  # one cluster's work cannot be shared out
    works_on_sums: ClassVar[bool] = True  # so its members may lie on several machines

    @classmethod
    def suits(cls, measure: Measure) -> bool:
        return True

    def check(self, series: Collection, centres: Collection | None = None) -> None:
        """Refuse series that have no such average."""

    def finishing(self) -> list[tuple["Average", int]]:
        """The averages that take a settled k-means further, each with the most rounds to give it."""
        return []

    def start(self, group: Group) -> np.ndarray:
        """A centre to refine, for a group that has none: the mean, or the medoid if the lengths differ."""
        members = group.members
        if members.equal_lengths:
            return np.divide(*group.total(_weighted_sum))
        candidates = members.take(np.sort(group.rng.permutation(len(members))[:_MOST_MEDOID_CANDIDATES]))
        distances = self.measure.never_negative().matrix(members, candidates)
        return candidates[np.argmin((group.weights[:, None] * distances).sum(axis=0))]

    def refine(self, group: Group, centre: Centre) -> Centre:
        """A centre of the same length."""
        raise NotImplementedError

    def update(
        self, series: Collection, weights: np.ndarray, now: Partition, clusters: np.ndarray, rng: np.random.Generator
    ) -> Partition:
        """The partition with the centres of these clusters moved."""
        centres, distances = list(now.centres), now.distances.copy()
        seed = int(rng.integers(2**62))

        def move(cluster: int) -> None:
            indices = np.flatnonzero(now.labels == cluster)
            own_rng = np.random.default_rng((seed, cluster)) if self.threads_by_cluster else rng
            group, known = Group(series, indices, weights[indices], own_rng), distances[indices]
            start = Centre(centres[cluster], None if np.isnan(known[0]) else known)
            centres[cluster], found = self.refine(group, start)
            distances[indices] = np.nan if found is None else found

        seconds = 4 * len(series) * self.measure.seconds(series.longest, series.longest, series.channels)
        if self.threads_by_cluster and len(clusters) > 1:
            largest_first = clusters[np.argsort(-np.bincount(now.labels)[clusters], kind="stable")]
            threads.run(move, largest_first.tolist(), seconds)
        else:
            for cluster in clusters:
                move(cluster)
        return Partition(Collection.of(centres), now.labels, distances)

    def afresh(
        self, series: Collection, weights: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> Partition:
        """The centres of clusters that have none yet. None may be empty."""
        clusters = np.arange(labels.max() + 1)
        groups = (np.flatnonzero(labels == cluster) for cluster in clusters)
        starts = Collection.of([self.start(Group(series, indices, weights[indices], rng)) for indices in groups])
        return self.update(series, weights, Partition(starts, labels, np.full(len(series), np.nan)), clusters, rng)
