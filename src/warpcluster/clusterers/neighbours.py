"""Each series' nearest others, nearest first: from all pairs, or from the distances to a few landmarks."""

import numpy as np

from warpcluster.clusterers.dissimilarities import finite_matrix
from warpcluster.clusterers.estimates import Estimates
from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.engine.jit import inner, kernel
from warpcluster.measures.base import Measure
from warpcluster.measures.sliding import Sbd

_BLOCK_ENTRIES = 2**20
_LEAST_COLUMNS_TO_SHORTLIST = 1500  # narrower rows are not worth compiling for
_LANDMARKS = 128
_PROBES, _PROBED = 24, 50  # series that try out the estimates, and the neighbours that each looks for
_LEAST_GAIN = 0.05  # of those, for the gaps to be mixed in, since they favour neighbours that are not warped
_SEARCHED = 18  # series near a group, for each neighbour that its members want
_LARGEST_GROUP = 256
_MEASURED = 160  # of a series' estimated neighbours
_PRIME = 2_147_483_647  # as a stride it visits every column, in no order that the data could share


def nearest_columns(distances: np.ndarray, count: int) -> np.ndarray:
    """For each row the columns of its least entries, nearest first."""
    count = min(count, distances.shape[1])
    if distances.shape[1] < max(_LEAST_COLUMNS_TO_SHORTLIST, 4 * count):
        columns = np.argpartition(distances, count - 1, axis=1)[:, :count]
        values = np.take_along_axis(distances, columns, axis=1)
    else:
        columns, values = _shortlists(np.ascontiguousarray(distances), count, count + count // 4 + 2)
    return np.take_along_axis(columns, values.argsort(axis=1)[:, :count], axis=1)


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
    """Estimated distances pick the neighbours. Only the first ranks weigh much, so only they are then measured."""
    (rows, columns), homes = _estimates(measure, series, dtype, rng)
    found, wanted = np.empty((len(series), count), np.int32), min(max(count, _MEASURED), len(series) - 1)

    def search(members: np.ndarray) -> None:
        to_group = columns @ rows[members].mean(axis=0)
        to_group[members] = -np.inf
        last = min(len(members) + _SEARCHED * wanted, len(series) - 1)
        nearby = np.flatnonzero(to_group <= np.partition(to_group, last)[last])
        estimates = rows[members] @ columns.take(nearby, axis=0).T
        estimates[np.arange(len(members)), np.searchsorted(nearby, members)] = np.inf
        near = nearby[nearest_columns(estimates, wanted)]
        first = near[:, :_MEASURED]
        distances = measure.listed(series, series, members.repeat(first.shape[1]), first.ravel(), dtype)
        first[:] = np.take_along_axis(first, distances.reshape(first.shape).argsort(axis=1), axis=1)
        found[members] = near[:, :count]

    groups = (np.flatnonzero(homes == home) for home in np.unique(homes))
    parts = [part for group in groups for part in np.array_split(group, -(-len(group) // _LARGEST_GROUP))]
    threads.run(search, parts, 1.0, "neighbours")
    return found


def _estimates(
    measure: Measure, series: Collection, dtype: str, rng: np.random.Generator
) -> tuple[Estimates, np.ndarray]:
    """The mix of two estimates that best finds a few probes' true neighbours, and each series' nearest landmark."""
    chosen = rng.choice(len(series), min(_PROBES + _LANDMARKS, len(series)), replace=False)
    distances = finite_matrix(measure, series, series.take_named(chosen), dtype)
    probes, to_probes, to_landmarks = chosen[:_PROBES], distances[:, :_PROBES].T, distances[:, _PROBES:].astype(float)
    squares = to_landmarks if isinstance(measure, Sbd) else measure.squared(to_landmarks)  # sbd is half a squared gap
    rough, fine = Estimates.by_landmarks(squares, chosen[_PROBES:]), Estimates.by_values(series)
    by_rough, by_fine = rough.towards_all(probes), fine.towards_all(probes)
    true = nearest_columns(to_probes, _PROBED)

    def merit(weight: float) -> float:
        found = nearest_columns(by_rough + weight * by_fine, _PROBED)
        return (found[:, :, None] == true[:, None]).any(axis=2).mean() - _LEAST_GAIN * bool(weight)

    even = float(by_rough.std(axis=1).mean() / (by_fine.std(axis=1).mean() or 1))
    return rough.plus(fine, max((share * even for share in (0, 0.3, 1, 3)), key=merit)), squares.argmin(axis=1)


@inner
def _count_up_to(row: np.ndarray, limit: float) -> int:
    count = np.int32(0)
    for at in range(len(row)):
        count = np.int32(count + (row[at] <= limit))  # narrow, so that a vector holds more
    return int(count)


@kernel
def _shortlists(distances: np.ndarray, count: int, room: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's least entries: from `count` to `room` of them, padded with infinity.

    Counting the entries below a limit vectorises, which moving them about does not.
    """
    rows, width = distances.shape
    columns, values = np.zeros((rows, room), np.int32), np.full((rows, room), np.inf, distances.dtype)
    passing, stride = np.empty(width + 1, np.int32), _PRIME % width
    for index in range(rows):
        row, low, high, at = distances[index], -np.inf, np.inf, 0
        for _ in range(width):
            at += stride - width * (at + stride >= width)
            if low < row[at] < high:
                found = _count_up_to(row, row[at])
                low, high = (row[at], high) if found < count else (low, row[at])
                if count <= found <= room:
                    break
        found = 0
        for column in range(width):
            passing[np.uint64(found)] = column
            found += row[column] <= high
        kept, spare = 0, found - room  # any too many all equal the limit
        for column in passing[:found]:
            if spare > 0 and row[column] == high:
                spare -= 1
            else:
                columns[index, kept], values[index, kept] = column, row[column]
                kept += 1
    return columns, values
