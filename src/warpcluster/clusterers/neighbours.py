"""Each series' nearest others: from all pairs, or from the pairs that share a neighbourhood."""

import math

import numpy as np

from warpcluster.clusterers.dissimilarities import finite_matrix
from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.measures.base import Measure

NOBODY = -1  # pads a list that is too short
_PROBES = 4
_BLOCK_ENTRIES = 2**20


def nearest_columns(distances: np.ndarray, count: int) -> np.ndarray:
    """For each row the columns of its least entries, nearest first."""
    count = min(count, distances.shape[1])
    some = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return np.take_along_axis(some, np.take_along_axis(distances, some, axis=1).argsort(axis=1), axis=1)


def exact_neighbours(matrix: np.ndarray, count: int) -> np.ndarray:
    def of_rows(span: slice) -> np.ndarray:
        rows = matrix[span].copy()
        np.fill_diagonal(rows[:, span.start :], np.inf)
        return nearest_columns(rows, count).astype(np.int32)

    spans = threads.spans(len(matrix), matrix.size // _BLOCK_ENTRIES + 1)
    return np.concatenate(threads.run(of_rows, spans, matrix.size * 4e-9))


def approximate_neighbours(
    measure: Measure, series: Collection, count: int, dtype: str, rng: np.random.Generator
) -> np.ndarray:
    """About n^1.5 distances: every series lives at its nearest of 1.5 √n pivots, and searches at its nearest few."""
    pivots = series.take_named(rng.choice(len(series), math.ceil(1.5 * math.sqrt(len(series))), replace=False))
    probes = nearest_columns(finite_matrix(measure, series, pivots, dtype), _PROBES)
    found = np.full((*probes.shape, count), NOBODY, np.int32)
    distances = np.full(found.shape, np.inf, dtype)

    def search(pivot: int) -> None:
        residents, (visitors, ranks) = np.flatnonzero(probes[:, 0] == pivot), np.nonzero(probes == pivot)
        residents = residents[: 50 * _PROBES * len(series) // len(pivots)]  # ties could put everyone at one pivot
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
    return np.take_along_axis(found.reshape(len(series), -1), best, axis=1)
