"""The series that k-means runs on, when they lie in shards on a Dask cluster.

Series and labels stay on the workers. In the loop only centres go out, and only sums come back. Every step
is a pure function of the one before, so Dask can work out again whatever a lost worker held.
"""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from warpcluster.averaging.base import Average, Centre, Group, Partition, SpreadGroup
from warpcluster.clusterers.assignment import MOST_REPAIR_TRIES, Assigner, Census
from warpcluster.clusterers.dissimilarities import Dissimilarities, finite_matrix
from warpcluster.clusterers.population import Population, Start
from warpcluster.data.arrays import as_collection, as_weights, unchecked
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection, offsets_of
from warpcluster.engine import threads, workers
from warpcluster.measures.base import Measure


@dataclass(frozen=True)
class Shards(Population):
    """`series` holds only the first, whose shape all the others share."""

    client: Any
    parts: list[Any]  # futures of a Population each
    starts: np.ndarray

    @classmethod
    def of(cls, whole: Population, client: Any) -> Shards:
        spans = threads.spans(len(whole.weights), workers.slots(client))
        pieces = (
            Population(whole.series.take_named(np.arange(span.start, span.stop)), whole.weights[span]) for span in spans
        )
        parts = [workers.submit(client, copy.copy, piece) for piece in pieces]
        return cls(
            whole.take(np.arange(1)),
            whole.weights,
            client,
            parts,
            offsets_of([span.stop - span.start for span in spans]),
        )

    @classmethod
    def of_array(
        cls, array: Any, sample_weight: Any, client: Any, prepare: Callable[[Collection], Collection]
    ) -> Shards:
        blocks, starts = row_blocks(array, client)
        weights = as_weights(sample_weight, int(starts[-1]))
        if not weights.all():
            raise InputError("on a Dask array every sample_weight must be above zero")
        parts = [
            workers.submit(client, _shard, block, prepare, start, weights[start:end])
            for block, start, end in zip(blocks, starts, starts[1:], strict=False)
        ]
        first = workers.submit(client, Population.take, parts[0], np.arange(1)).result()
        return cls(first, weights, client, parts, starts)

    def on_each(self, function: Callable[..., Any], *lists: Any) -> list[Any]:
        """Futures of `function` of each shard's entries in the lists."""
        return [workers.submit(self.client, function, *arguments) for arguments in zip(*lists, strict=True)]

    def ask(self, function: Callable[..., Any], *lists: Any) -> list[Any]:
        threads.check_stop()
        return self.client.gather(self.on_each(function, *lists))

    def assigned(self, measure: Measure, start: Start) -> _Assigned:
        return _Assigned(
            self, start.centres, self.on_each(partial(_assigned, measure, start.centres), self.parts, self.starts[:-1])
        )

    def partition(self, snapshot: tuple[Collection, list[Any]]) -> Partition:
        _, labels, distances = zip(*self.ask(Assigner.snapshot, snapshot[1]), strict=True)
        return Partition(snapshot[0], np.concatenate(labels), np.concatenate(distances))

    def among(self, measure: Measure) -> Dissimilarities:
        return _Among(self, measure)

    def take(self, indices: np.ndarray) -> Collection:
        homes = np.searchsorted(self.starts, indices, side="right") - 1
        found = self.ask(Population.take, [self.parts[home] for home in homes], (indices - self.starts[homes])[:, None])
        return Collection.of([one[0] for one in found])

    def centres_of(self, labels: np.ndarray, average: Average, rng: np.random.Generator) -> Collection:
        states = self.on_each(_Labelled.of, self.parts, np.split(labels, self.starts[1:-1]))
        clusters = np.arange(labels.max() + 1)
        return self.refined(
            average, states, [average.start(self.group(states, one, rng)) for one in clusters], clusters, rng
        )

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = zip(*self.ask(Population.extremes, self.parts), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    def group(self, states: list[Any], cluster: int, rng: np.random.Generator) -> Group:
        def total(function: Callable[[Group], tuple[Any, ...]]) -> tuple[Any, ...]:
            found = [sums for sums in self.ask(partial(_of_members, function, cluster), states) if sums is not None]
            return tuple(reduce(operator.add, terms) for terms in zip(*found, strict=True))

        return SpreadGroup.summed_by(total, self.series, rng)

    def refined(
        self,
        average: Average,
        states: list[Any],
        centres: list[np.ndarray],
        clusters: np.ndarray,
        rng: np.random.Generator,
    ) -> Collection:
        def move(cluster: int) -> None:
            centres[cluster] = average.refine(self.group(states, cluster, rng), Centre(centres[cluster])).values

        with threads.using(min(len(clusters), 32)):  # these threads only wait, and keep the workers busy
            threads.run(move, clusters.tolist(), 0.01)
        return Collection.of(centres)


class _Assigned:
    def __init__(self, shards: Shards, centres: Collection, states: list[Any]) -> None:
        self._shards = shards
        self._take(centres, states)

    def _take(self, centres: Collection, states: list[Any]) -> None:
        self._centres, self._states = centres, states
        self._census = Census(
            *(reduce(operator.add, terms) for terms in zip(*self._shards.ask(Assigner.census, states), strict=True))
        )

    def _move(self, centres: Collection, clusters: np.ndarray) -> None:
        self._take(
            centres, self._shards.on_each(partial(Assigner.moved, centres=centres, clusters=clusters), self._states)
        )

    def census(self) -> Census:
        return self._census

    def recentre(self, average: Average, clusters: np.ndarray, rng: np.random.Generator) -> None:
        self._move(self._shards.refined(average, self._states, list(self._centres), clusters, rng), clusters)

    def fill_empty_clusters(self) -> None:
        tried: list[int] = []
        while not (sizes := self._census.sizes).all():
            if len(tried) > len(sizes) + MOST_REPAIR_TRIES:
                raise InputError(f"the measure cannot tell {len(sizes)} of these series apart; ask for fewer clusters")
            tried.append(
                max(
                    self._shards.ask(partial(Assigner.farthest, sizes=sizes, tried=tried), self._states),
                    key=operator.itemgetter(0),
                )[1]
            )
            centres = list(self._centres)
            centres[np.argmin(sizes)] = self._shards.take(np.array(tried[-1:]))[0]
            self._move(Collection.of(centres), np.argmin(sizes, keepdims=True))

    def snapshot(self) -> tuple[Collection, list[Any]]:
        return self._centres, self._states


class _Among(Dissimilarities):
    """For choosing the first centres."""

    def __init__(self, shards: Shards, measure: Measure) -> None:
        self._shards, self._measure = shards, measure

    def __len__(self) -> int:
        return len(self._shards.weights)

    def identity(self, index: int) -> bytes:
        return (self._shards.take(np.array([index])).values + 0.0).tobytes()

    def towards(self, centres: np.ndarray) -> np.ndarray:
        to_centres = partial(_distances, self._measure, self._shards.take(centres))
        return np.ascontiguousarray(np.concatenate(self._shards.ask(to_centres, self._shards.parts)).T)


@dataclass(frozen=True)
class _Labelled(Population):
    labels: np.ndarray

    @classmethod
    def of(cls, part: Population, labels: np.ndarray) -> _Labelled:
        return cls(part.series, part.weights, labels)


def row_blocks(array: Any, client: Any) -> tuple[list[Any], np.ndarray]:
    """Futures of a Dask array's blocks of whole series, and the rows at which they start and end."""
    if array.ndim not in (2, 3):
        raise InputError(f"a Dask array must have shape (n, length) or (n, channels, length), not {array.shape}")
    array = array.compute_chunk_sizes() if np.isnan(array.shape).any() else array
    array = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    blocks = [block for block, rows in zip(array.to_delayed().ravel(), array.chunks[0], strict=True) if rows]
    return client.compute(blocks), offsets_of([rows for rows in array.chunks[0] if rows])


def named_block(block: np.ndarray, start: int) -> Collection:
    """Messages count its series from the start of the whole array."""
    series = unchecked(block)
    series.ids = start + np.arange(len(series))
    return series


def _shard(
    block: np.ndarray, prepare: Callable[[Collection], Collection], start: int, weights: np.ndarray
) -> Population:
    series = as_collection(given := named_block(block, start))
    if series.shortest < given.longest:
        raise InputError(f"{series.name(np.argmin(series.lengths))} ends in NaN, but a Dask array needs equal lengths")
    return Population(prepare(series), weights)


def _assigned(measure: Measure, centres: Collection, part: Population, start: int) -> Assigner:
    return Assigner(measure, part.series, part.weights, centres, None, int(start))


def _distances(measure: Measure, centres: Collection, part: Population) -> np.ndarray:
    return finite_matrix(measure, part.series, centres)


def _of_members(function: Callable[[Group], tuple[Any, ...]], cluster: int, state: Any) -> tuple[Any, ...] | None:
    members = np.flatnonzero(state.labels == cluster)
    return (
        function(Group(state.series, members, state.weights[members], np.random.default_rng(0)))
        if len(members)
        else None
    )
