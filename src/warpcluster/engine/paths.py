"""Alignments: the best path through a table, or the expected one under a soft minimum."""

from typing import Any

import numpy as np

from warpcluster.data import memory
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.engine.batch import filled_single
from warpcluster.engine.jit import inner, kernel
from warpcluster.engine.plan import TALLEST_TILE, fill
from warpcluster.engine.sweeps import Problem, Sweep, record_bytes
from warpcluster.engine.workspace import (
    END_COLUMN,
    END_ROW,
    FIRST,
    LAST,
    PLAN_COLUMNS,
    STEPS,
    TOP_ROW,
    Workspace,
    new_workspace,
    put_x,
    put_ys,
)

RECORD_LIMIT = 2**31  # bytes for the records of all threads together


def record_size(problem: Problem, n: int, ys: Collection, by_diagonals: bool, record: str, width: int) -> int:
    """Bytes enough to record the table of an x of n points against any of the ys."""
    height = width if by_diagonals else TALLEST_TILE
    spread = 0 if by_diagonals else ys.longest - ys.shortest
    columns = min(problem.row_width(n, ys.longest, height) + spread, ys.longest)
    vectors = (n // width + 1) * (columns + width) if by_diagonals else n * columns
    return int(vectors + 1) * record_bytes(record, width)


def check_record(size: int, n: int, m: int) -> None:
    job, alternative = f"aligning series of {n:,} and {m:,} points", "give a narrower window or shorten the series"
    if size > RECORD_LIMIT:
        raise InputError(f"{job} needs {size / 1e9:,.1f} GB, past the limit of {RECORD_LIMIT / 1e9:.1f}; {alternative}")
    memory.require(size, job, alternative)


def new_record(size: int) -> np.ndarray:
    spare = np.empty(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :]  # on a cache line


def best_paths(problem: Problem, pair: Collection) -> tuple[float, list[np.ndarray]]:
    """The distance, and for each table the cells of its path, from a border, which is -1, to the end."""
    sweep, record = _recording(problem, pair, True, "moves", problem.width(True))
    steps = np.empty((problem.passes(pair.channels), pair.offsets[2] + 1, 1, 2), np.int64)
    counts = np.empty((len(steps), 1), np.int64)
    distance = _run(problem, pair, _trace_pair, *sweep, record, steps, counts)
    return distance, [cells[count::-1, 0] - 1 for cells, (count,) in zip(steps, counts, strict=True)]


def single_path(problem: Problem, x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """`best_paths` of two short one-channel float64 series, with the least overhead. NaN if a value is not usable."""
    return _trace_single(*problem.sweep(1, True, record="moves"), threads.stop_flag(), x, y)


def expected_alignments(problem: Problem, pair: Collection) -> tuple[float, np.ndarray]:
    """The distance, and for each table the (n, m) chances that a path passes through each cell."""
    shape = (problem.passes(pair.channels), *pair.lengths.tolist())
    check_record(8 * shape[0] * shape[1] * shape[2], *shape[1:])
    sweep, record = _recording(problem, pair, False, "float64", 1)
    expected = np.zeros(shape)
    distance = _run(problem, pair, _expect_pair, *sweep, record, record[: len(record) // 8 * 8].view(float), expected)
    return distance, expected


def _recording(
    problem: Problem, pair: Collection, by_diagonals: bool, record: str, width: int
) -> tuple[Sweep, np.ndarray]:
    n, m = pair.lengths.tolist()
    size = record_size(problem, n, Collection.of(pair[1][None]), by_diagonals, record, width)
    check_record(size, n, m)
    return problem.sweep(pair.channels, by_diagonals, record=record, width=width), new_record(size)


def _run(problem: Problem, pair: Collection, function: Any, *arguments: np.ndarray) -> float:
    seconds = 4 * problem.seconds(pair.lengths[0], pair.lengths[1], pair.channels)
    return threads.run(lambda _: function(pair.values, pair.offsets, threads.stop_flag(), *arguments), [0], seconds)[0]


@inner
def trace(setup: Any, work: Workspace, lanes: int, steps: np.ndarray, counts: np.ndarray) -> None:
    """Walk each lane's path back to a border, which it reaches at `steps[counts[lane], lane]`.

    The lanes take turns, so that their waits for memory overlap.
    """
    width, half = setup.width, setup.record_bytes // 2
    for lane in range(lanes):
        steps[0, lane, 0] = work.result[END_ROW * width + lane]
        steps[0, lane, 1] = work.result[END_COLUMN * width + lane]
        # Without a path the recorded moves lead out of the band.
        counts[lane] = -1 if work.result[lane] < np.inf and not work.stop[0] else 0
    step, walking = 0, True
    while walking:
        walking = False
        for lane in range(lanes):
            if counts[lane] >= 0:
                continue
            i, j = steps[step, lane, 0], steps[step, lane, 1]
            bit = -i & (width - 1) if setup.by_diagonals else lane
            at = (work.record_at[np.uint64(i)] + j) * 2 * half + (bit >> 3)
            left = work.record[np.uint64(at + half)] >> (bit & 7) & 1
            up = work.record[np.uint64(at)] >> (bit & 7) & 1 & ~left
            i, j = i - 1 + left, j - 1 + up
            steps[step + 1, lane, 0], steps[step + 1, lane, 1] = i, j
            if i == 0 or j == 0:
                counts[lane] = step + 1
            walking = True
        step += 1


@kernel
def _pair_workspace(
    values: np.ndarray, offsets: np.ndarray, stop: np.ndarray, setup: Any, numbers: np.ndarray, record: np.ndarray
) -> Workspace:
    work = new_workspace(setup, numbers, stop, record, offsets[1], offsets[2] - offsets[1])
    put_x(setup, work, values, offsets[0], offsets[1])
    put_ys(setup, work, values, offsets, np.ones(1, np.int64))
    return work


@kernel
def _trace_pair(
    values: np.ndarray,
    offsets: np.ndarray,
    stop: np.ndarray,
    setups: np.ndarray,
    numbers: np.ndarray,
    record: np.ndarray,
    steps: np.ndarray,
    counts: np.ndarray,
) -> float:
    work = _pair_workspace(values, offsets, stop, setups[0], numbers, record)
    total = 0.0
    for channel_pass in range(len(steps)):
        fill(setups[0], work, channel_pass)
        trace(setups[0], work, len(counts[channel_pass]), steps[channel_pass], counts[channel_pass])
        total += work.result[0]
    return total


@kernel
def _expect_pair(
    values: np.ndarray,
    offsets: np.ndarray,
    stop: np.ndarray,
    setups: np.ndarray,
    numbers: np.ndarray,
    record: np.ndarray,
    weights: np.ndarray,
    expected: np.ndarray,
) -> float:
    work = _pair_workspace(values, offsets, stop, setups[0], numbers, record)
    total = 0.0
    for channel_pass in range(len(expected)):
        fill(setups[0], work, channel_pass)
        total += work.result[0]
        tile = 0
        for i in range(1, offsets[1] + 1 if total < np.inf else 0):
            if tile + 1 < work.sizes[STEPS] and work.plan[(tile + 1) * PLAN_COLUMNS + TOP_ROW] == i:
                tile += 1
            for j in range(work.plan[tile * PLAN_COLUMNS + FIRST], work.plan[tile * PLAN_COLUMNS + LAST] + 1):
                if not setups[0].banded or work.low[i] <= j <= work.high[i]:
                    expected[channel_pass, i - 1, j - 1] = max(weights[2 * (work.record_at[i] + j)], 0.0)
    return total


@kernel
def _trace_single(
    setups: np.ndarray, numbers: np.ndarray, stop: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[float, np.ndarray]:
    setup, n, m = setups[0], len(x), len(y)
    record = np.empty((n // setup.width + 1) * (m + setup.width + 1) * setup.record_bytes, np.uint8)
    steps, counts = np.zeros((n + m + 1, 1, 2), np.int64), np.zeros(1, np.int64)
    work = filled_single(setup, numbers, stop, record, x, y)
    trace(setup, work, len(counts), steps, counts)
    cells = np.empty((counts[0] + 1, 2), np.int64)
    for step in range(len(cells)):
        cells[step, 0], cells[step, 1] = steps[counts[0] - step, 0, 0] - 1, steps[counts[0] - step, 0, 1] - 1
    return work.result[0], cells
