"""Each series' nearest others: from all pairs, or from the pairs that share a neighbourhood."""

import math
from typing import NamedTuple

import numpy as np

from warpcluster.clusterers.dissimilarities import finite_matrix
from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.measures.base import Measure

NOBODY = -1  # pads a list that is too short
_PROBES = 4
_BLOCK_ENTRIES = 2**20
_NEAR = 30  # neighbours that an approximate search looks for


class Neighbours(NamedTuple):
    near: np.ndarray  # (n, count), nearest first
    far: np.ndarray  # (n, few): each stands for the next `stride` ranks
    stride: float = 1.0


def nearest_columns(distances: np.ndarray, count: int) -> np.ndarray:
    """For each row the columns of its least entries, nearest first."""
    count = min(count, distances.shape[1])
    some = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return np.take_along_axis(some, np.take_along_axis(distances, some, axis=1).argsort(axis=1), axis=1)


def exact_neighbours(matrix: np.ndarray, count: int) -> Neighbours:
    def of_rows(span: slice) -> np.ndarray:
        rows = matrix[span].copy()
        np.fill_diagonal(rows[:, span.start :], np.inf)
        return nearest_columns(rows, count).astype(np.int32)

    spans = threads.spans(len(matrix), matrix.size // _BLOCK_ENTRIES + 1)
    near = np.concatenate(threads.run(of_rows, spans, matrix.size * 4e-9))
    return Neighbours(near, near[:, :0])


def approximate_neighbours(
    measure: Measure, series: Collection, count: int, dtype: str, rng: np.random.Generator
) -> Neighbours:
    """About n^1.5 distances: every series lives at its nearest of 1.5 √n pivots, and searches at its nearest few.

    That finds the first ranks. For the later ones, the series are divided among other pivots, and a random
    resident of each nearby one stands in. The same pivots would only repeat the search's blind spots.
    """
    pivots, others = (math.ceil(share * math.sqrt(len(series))) for share in (1.5, 1))
    far, stride = np.zeros((len(series), 0), np.int64), len(series) / others
    if count > _NEAR:
        far = _residents(_nearest_pivots(measure, series, others, math.ceil(count / stride), dtype, rng), others, rng)
    probes, count = _nearest_pivots(measure, series, pivots, _PROBES, dtype, rng), min(count, _NEAR)
    found = np.full((*probes.shape, count), NOBODY, np.int32)
    distances = np.full(found.shape, np.inf, dtype)

    def search(pivot: int) -> None:
        residents, (visitors, ranks) = np.flatnonzero(probes[:, 0] == pivot), np.nonzero(probes == pivot)
        residents = residents[: 50 * _PROBES * len(series) // pivots]  # ties could put everyone at one pivot
        for span in threads.spans(len(visitors), len(visitors) * len(residents) // _BLOCK_ENTRIES + 1):
            rows = visitors[span]
            block = finite_matrix(measure, series.take_named(rows), series.take_named(residents), dtype)
            block[rows[:, None] == residents] = np.inf
            best = nearest_columns(block, count)
            found[rows, ranks[span], : best.shape[1]] = residents[best]
            distances[rows, ranks[span], : best.shape[1]] = np.take_along_axis(block, best, axis=1)

    threads.run(search, np.unique(probes[:, 0]).tolist(), 1.0, "neighbours")
    found[np.isinf(distances)] = NOBODY
    best = nearest_columns(distances.reshape(len(series), -1), count)
    near = np.take_along_axis(found.reshape(len(series), -1), best, axis=1)
    return Neighbours(near, far, stride)


def _nearest_pivots(
    measure: Measure, series: Collection, pivots: int, count: int, dtype: str, rng: np.random.Generator
) -> np.ndarray:
    chosen = series.take_named(rng.choice(len(series), pivots, replace=False))
    return nearest_columns(finite_matrix(measure, series, chosen, dtype), count)


def _residents(wanted: np.ndarray, pivots: int, rng: np.random.Generator) -> np.ndarray:
    homes = wanted[:, 0]
    sizes = np.bincount(homes, minlength=pivots)
    ranks = (np.cumsum(sizes) - sizes)[wanted] + (rng.random(wanted.shape) * sizes[wanted]).astype(int)
    return np.where(sizes[wanted] > 0, np.append(np.argsort(homes, kind="stable"), NOBODY)[ranks], NOBODY)
