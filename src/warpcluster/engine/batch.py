"""Distances of many pairs: pack them into lanes, cut the work into tasks, and run it."""

from typing import Any, NamedTuple

import numpy as np

from warpcluster.data.arrays import LARGEST_VALUE
from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.engine.jit import inner, kernel
from warpcluster.engine.plan import fill
from warpcluster.engine.sweeps import Problem, lane_count
from warpcluster.engine.workspace import Workspace, new_workspace, put_x, put_ys

# By diagonals one pair costs about as much as this many lanes of a batch.
LANES_PER_SINGLE_PAIR = 2
_LARGEST = LARGEST_VALUE["float64"]


class _Batch(NamedTuple):
    """A block is (first row, end row, first column, end column): each of its rows meets its columns, which
    fit the lanes. The distance goes to `row_slots[row] + column_slots[column]` of the flat output."""

    rows: np.ndarray
    columns: np.ndarray
    row_slots: np.ndarray
    column_slots: np.ndarray
    blocks: np.ndarray


def cross(problem: Problem, xs: Collection, ys: Collection, out: np.ndarray) -> None:
    """Fill `out[i, j]` with the distance of xs[i] and ys[j]. `out` may be a transposed view."""
    rows, columns = by_length(xs), by_length(ys)
    lanes = _lanes(len(ys), 1, out.dtype.name)
    starts = np.arange(0, len(ys), lanes)
    blocks = _blocks(0, len(xs), starts, np.minimum(starts + lanes, len(ys)))
    row_step, column_step = (stride // out.itemsize for stride in out.strides)
    batch = _Batch(rows, columns, rows * row_step, columns * column_step, blocks)
    _run(problem, xs, ys, batch, lanes, out.ravel("K"))


def triangle(problem: Problem, xs: Collection, out: np.ndarray) -> None:
    """Fill a symmetric matrix, working out each pair once."""
    order = by_length(xs)
    skipped, lanes = int(problem.recurrence.is_zero_to_itself), lane_count(out.dtype.name)
    ends = np.arange(len(xs), skipped, -lanes)  # the block with spare lanes gets the fewest rows
    if len(xs) * (len(xs) + 1 - 2 * skipped) / 2 * LANES_PER_SINGLE_PAIR < (ends - skipped).sum() * lanes:
        ends, lanes = np.arange(len(xs), skipped, -1), 1
    batch = _Batch(order, order, order * len(xs), order, _blocks(0, ends - skipped, np.maximum(ends - lanes, 0), ends))
    _run(problem, xs, xs, batch, lanes, out.ravel(), mirror_step=len(xs))
    if skipped:
        np.fill_diagonal(out, 0)


def listed(problem: Problem, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[p]` with the distance of xs[i[p]] and ys[j[p]]. Pairs with the same x share the lanes."""
    by_y_length = np.arange(len(i)) if ys.equal_lengths else np.argsort(ys.lengths[j], kind="stable")
    counts = np.bincount(i)
    lanes = _lanes(len(i), int(np.count_nonzero(counts)), out.dtype.name)
    order, blocks = _grouped_by_x(i, by_y_length, counts, lanes)
    _run(problem, xs, ys, _Batch(i[order], j[order], np.zeros_like(order), order, blocks), lanes, out)


def single(problem: Problem, x: np.ndarray, y: np.ndarray) -> float:
    """The distance of two one-channel float64 series with the least overhead. NaN if a value is not usable."""
    setup, numbers = problem.sweep(1, True)
    return _fill_single(setup, numbers, threads.stop_flag(), x, y)


def by_length(collection: Collection) -> np.ndarray:
    """An order in which neighbouring lanes have little padding."""
    return collection.derived("by length", lambda: np.argsort(collection.lengths, kind="stable"))


def _lanes(pairs: int, distinct_xs: int, dtype: str) -> int:
    return lane_count(dtype) if pairs * LANES_PER_SINGLE_PAIR >= lane_count() * distinct_xs else 1


def _blocks(*columns: np.ndarray | int) -> np.ndarray:
    blocks = np.empty((np.size(columns[-1]), 4), np.int64)
    for position, column in enumerate(columns):
        blocks[:, position] = column
    return blocks


@kernel
def _grouped_by_x(i: np.ndarray, visits: np.ndarray, counts: np.ndarray, lanes: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort of the pairs, and blocks that never mix two xs."""
    blocks, places = np.empty((len(i) // lanes + len(counts), 4), np.int64), np.empty(len(counts), np.int64)
    used, start = 0, 0
    for x in range(len(counts)):
        places[x] = start
        for first in range(start, start + counts[x], lanes):
            blocks[used, 0], blocks[used, 1] = first, first + 1
            blocks[used, 2], blocks[used, 3] = first, min(first + lanes, start + counts[x])
            used += 1
        start += counts[x]
    order = np.empty(len(i), np.int64)
    for pair in visits:
        order[places[i[pair]]] = pair
        places[i[pair]] += 1
    return order, blocks[:used]


def _run(
    problem: Problem, xs: Collection, ys: Collection, batch: _Batch, lanes: int, out: np.ndarray, mirror_step: int = 0
) -> None:
    sweep = problem.sweep(xs.channels, lanes == 1, out.dtype.name)
    heights = batch.blocks[:, 1] - batch.blocks[:, 0]
    typical = problem.seconds(xs.offsets[-1] / len(xs), ys.offsets[-1] / len(ys), xs.channels)
    seconds = typical * max(lanes, LANES_PER_SINGLE_PAIR) * heights.sum()
    series = (xs.values, xs.offsets, ys.values, ys.offsets)

    def task(blocks: np.ndarray) -> None:
        _fill_blocks(*sweep, threads.stop_flag(), *series, *batch[:4], blocks, mirror_step, out)

    threads.run(task, _cut(batch.blocks, heights, threads.task_count(seconds)), seconds, "distances")


def _cut(blocks: np.ndarray, heights: np.ndarray, tasks: int) -> list[np.ndarray]:
    """Tasks with equally many rows. A cut may fall inside a block."""
    if tasks == 1:
        return [blocks]
    ends = np.cumsum(heights)
    pieces = []
    for span in threads.spans(int(ends[-1]), tasks):
        first, last = np.searchsorted(ends, (span.start + 1, span.stop))
        piece = blocks[first : last + 1].copy()
        piece[-1, 1] -= ends[last] - span.stop
        piece[0, 0] += span.start - (ends[first] - heights[first])
        pieces.append(piece)
    return pieces


@inner
def longest_of(offsets: np.ndarray, chosen: np.ndarray) -> int:
    longest = 0
    for index in chosen:
        longest = max(longest, offsets[index + 1] - offsets[index])
    return longest


@kernel
def _fill_blocks(
    setups: np.ndarray,
    numbers: np.ndarray,
    stop: np.ndarray,
    x_values: np.ndarray,
    x_offsets: np.ndarray,
    y_values: np.ndarray,
    y_offsets: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    row_slots: np.ndarray,
    column_slots: np.ndarray,
    blocks: np.ndarray,
    mirror_step: int,
    out: np.ndarray,
) -> None:
    setup = setups[0]
    longest_x, longest_y = np.int64(0), np.int64(0)  # a plain 0 would compile the callees once more, for that value
    for block in range(len(blocks)):
        longest_x = max(longest_x, longest_of(x_offsets, rows[blocks[block, 0] : blocks[block, 1]]))
        longest_y = max(longest_y, longest_of(y_offsets, columns[blocks[block, 2] : blocks[block, 3]]))
    work = new_workspace(setup, numbers, stop, np.empty(0, np.uint8), longest_x, longest_y)
    totals = np.empty(setup.pairs, numbers.dtype)
    for block in range(len(blocks)):
        first, end = blocks[block, 2], blocks[block, 3]
        put_ys(setup, work, y_values, y_offsets, columns[first:end])
        for row in range(blocks[block, 0], blocks[block, 1]):
            x = rows[row]
            put_x(setup, work, x_values, x_offsets[x], x_offsets[x + 1] - x_offsets[x])
            for channel_pass in range(setup.passes):
                fill(setup, work, channel_pass)
                for lane in range(end - first):
                    totals[lane] = work.result[lane] + (totals[lane] if channel_pass else 0)
            for column in range(max(first, row) if mirror_step else first, end):
                out[row_slots[row] + column_slots[column]] = totals[column - first]
                if mirror_step:
                    out[columns[column] * mirror_step + x] = totals[column - first]


@kernel
def _fill_single(setups: np.ndarray, numbers: np.ndarray, stop: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    return filled_single(setups[0], numbers, stop, np.empty(0, np.uint8), x, y).result[0]


@kernel
def filled_single(
    setup: Any, numbers: np.ndarray, stop: np.ndarray, record: np.ndarray, x: np.ndarray, y: np.ndarray
) -> Workspace:
    """The workspace after one unchecked pair. Its distance is NaN if a value is not usable."""
    usable = True
    for value in x:
        usable &= abs(value) <= _LARGEST
    for value in y:
        usable &= abs(value) <= _LARGEST
    work, y_offsets = new_workspace(setup, numbers, stop, record, len(x), len(y)), np.zeros(2, np.int64)
    y_offsets[1], work.result[0] = len(y), np.nan
    if usable:
        put_x(setup, work, x, y_offsets[0], len(x))
        put_ys(setup, work, y, y_offsets, y_offsets[:1])
        fill(setup, work, y_offsets[0])
    return work
