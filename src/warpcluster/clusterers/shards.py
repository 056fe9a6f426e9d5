"""The series that k-means runs on, when they lie in shards on a Dask cluster.

Series and labels stay on the workers. In the loop only centres go out, and only sums come back. Every step
is a pure function of the one before, so Dask can work out again whatever a lost worker held.
"""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterable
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
from warpcluster.engine.rounds import in_step
from warpcluster.measures.base import Measure

Summing = Callable[[Group], tuple[Any, ...]]  # gives sums over any part of a cluster's members


@dataclass(frozen=True)
class Shards(Population):
    """`series` holds only the first, whose shape all the others share."""

    client: Any
    parts: list[Any]  # futures of a Population each
    starts: np.ndarray

    @classmethod
    def of(cls, whole: Population, client: Any) -> Shards:
        slots, parts = workers.slots(client), []
        spans = threads.spans(len(whole.weights), len(slots))
        for span, worker in zip(spans, slots, strict=False):
            piece = Population(whole.series.take_named(np.arange(span.start, span.stop)), whole.weights[span])
            parts.append(workers.submit(client, copy.copy, piece, near=worker))
        starts = offsets_of([span.stop - span.start for span in spans])
        return cls(whole.take(np.arange(1)), whole.weights, client, parts, starts)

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
        states = self.on_each(partial(_assigned, measure, start.centres), self.parts, self.starts[:-1])
        return _Assigned(self, start.centres, states)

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
        starts = self._for_each(lambda _, group: average.start(group), states, clusters.tolist(), rng)
        return self.refined(average, states, starts, clusters, rng)

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = zip(*self.ask(Population.extremes, self.parts), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    def refined(
        self,
        average: Average,
        states: list[Any],
        centres: list[np.ndarray],
        clusters: np.ndarray,
        rng: np.random.Generator,
    ) -> Collection:
        def move(cluster: int, group: Group) -> None:
            centres[cluster] = average.refine(group, Centre(centres[cluster])).values

        self._for_each(move, states, clusters.tolist(), rng)
        return Collection.of(centres)

    def _for_each(
        self, search: Callable[[int, Group], Any], states: list[Any], clusters: list[int], rng: np.random.Generator
    ) -> list[Any]:
        """The clusters' searches go in step, so that a shard gets one task for each pass, and not k."""

        def answer(questions: list[tuple[int, Summing]]) -> list[tuple[Any, ...]]:
            by_shard = self.ask(partial(_of_members, questions), states)
            return [_added(sums for sums in parts if sums is not None) for parts in zip(*by_shard, strict=True)]

        def run(cluster: int, ask: Callable[[Any], Any]) -> Any:
            return search(cluster, SpreadGroup.summed_by(lambda summing: ask((cluster, summing)), self.series, rng))

        return in_step(run, clusters, answer)


class _Assigned:
    def __init__(self, shards: Shards, centres: Collection, states: list[Any]) -> None:
        self._shards = shards
        self._take(centres, states)

    def _take(self, centres: Collection, states: list[Any]) -> None:
        self._centres, self._states = centres, states
        self._census = Census(*_added(self._shards.ask(Assigner.census, states)))

    def _move(self, centres: Collection, clusters: np.ndarray) -> None:
        move = partial(Assigner.moved, centres=centres, clusters=clusters)
        self._take(centres, self._shards.on_each(move, self._states))

    def census(self) -> Census:
        return self._census

    def recentre(self, average: Average, clusters: np.ndarray, rng: np.random.Generator) -> None:
        self._move(self._shards.refined(average, self._states, list(self._centres), clusters, rng), clusters)

    def fill_empty_clusters(self) -> None:
        tried: list[int] = []
        while not (sizes := self._census.sizes).all():
            if len(tried) > len(sizes) + MOST_REPAIR_TRIES:
                raise InputError(f"the measure cannot tell {len(sizes)} of these series apart; ask for fewer clusters")
            offers = self._shards.ask(partial(Assigner.farthest, sizes=sizes, tried=tried), self._states)
            tried.append(max(offers, key=operator.itemgetter(0))[1])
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


def _of_members(questions: list[tuple[int, Summing]], state: Any) -> list[tuple[Any, ...] | None]:
    """None for a cluster that has no members in this shard."""

    def answer(cluster: int, summing: Summing) -> tuple[Any, ...] | None:
        members = np.flatnonzero(state.labels == cluster)
        group = Group(state.series, members, state.weights[members], np.random.default_rng(0))
        return summing(group) if len(members) else None

    return [answer(*question) for question in questions]


def _added(sums: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(reduce(operator.add, terms) for terms in zip(*sums, strict=True))
