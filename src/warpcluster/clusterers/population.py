"""The series that k-means runs on, when they are all on this machine."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from warpcluster.averaging.base import Average, Partition
from warpcluster.clusterers.assignment import Assigner, Census
from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured
from warpcluster.data.collection import Collection
from warpcluster.measures.base import Measure


class Start(NamedTuple):
    centres: Collection
    distances: np.ndarray | None = None  # (n, k), if choosing the centres worked them out


class State(Protocol):
    """Centres, with every series assigned to one."""

    def census(self) -> Census: ...
    def recentre(self, average: Average, clusters: np.ndarray, rng: np.random.Generator) -> None: ...
    def fill_empty_clusters(self) -> None: ...
    def snapshot(self) -> Any: ...


@dataclass(frozen=True)
class Population:
    """Every weight is above zero."""

    series: Collection
    weights: np.ndarray

    def __sizeof__(self) -> int:
        return self.series.values.nbytes  # tells Dask to bring the work here

    def assigned(self, measure: Measure, start: Start) -> State:
        return Assigner(measure, self.series, self.weights, *start)

    def partition(self, snapshot: Any) -> Partition:
        return snapshot

    def among(self, measure: Measure) -> Dissimilarities:
        return Measured(measure, self.series)

    def take(self, indices: np.ndarray) -> Collection:
        return self.series.take(indices)

    def centres_of(self, labels: np.ndarray, average: Average, rng: np.random.Generator) -> Collection:
        return average.afresh(self.series, self.weights, labels, rng).centres

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's least and greatest value."""
        channels = self.series.by_channel()
        return channels.min(axis=1), channels.max(axis=1)
