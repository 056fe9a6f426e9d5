"""The memory in which one thread fills tables, and how series are laid out in it."""

from typing import Any, NamedTuple

import numpy as np

from warpcluster.engine.jit import inner, kernel

# What the kernels need to know of a sweep. One record, because Numba passes that quickly.
SETUP = np.dtype(
    [
        ("code", np.int64),  # address of the machine code
        ("by_diagonals", np.int64),
        ("width", np.int64),  # lanes in a vector
        ("pairs", np.int64),  # tables filled at once: `width`, or 1 by diagonals
        ("tallest", np.int64),  # rows in a tile
        ("parts", np.int64),
        ("depth", np.int64),  # channels that a cell sees
        ("passes", np.int64),  # tables for each pair: one for each channel when they are independent
        ("banded", np.int64),
        ("widened", np.int64),
        ("window", np.float64),  # each of these three is negative when not given
        ("radius", np.float64),
        ("slope", np.float64),
        ("free_ends", np.int64),
        ("record_bytes", np.int64),  # for each vector of cells
    ]
)

# Positions in `Workspace.sizes`.
N, M, LEAST_M, X_STRIDE, Y_STRIDE, LAG_STRIDE, X_AT, Y_AT, STEPS, FREE_ENDS, REPLANNED = range(11)

# Columns of `Workspace.plan`. A step is some rows and their columns. The band holds all of the clear ones.
FIRST, LAST, TOP_ROW, HEIGHT, FIRST_CLEAR, LAST_CLEAR = range(6)
PLAN_COLUMNS = 6

# Vectors in `Workspace.result`.
DISTANCE, END_ROW, END_COLUMN = range(3)


class Workspace(NamedTuple):
    sizes: np.ndarray
    plan: np.ndarray
    record_at: np.ndarray  # cell (i, j) is in vector record_at[i] + j of `record`
    stop: np.ndarray
    record: np.ndarray  # the move into each cell, or the shares of its predecessors
    numbers: np.ndarray
    x: np.ndarray  # [channel, point]
    y: np.ndarray  # [channel, point, pair], after a margin of one vector
    lengths: np.ndarray  # of each lane's y
    low: np.ndarray  # the band: [row, pair]
    high: np.ndarray
    cells: np.ndarray  # the last row filled
    lag_costs: np.ndarray
    pulls: np.ndarray  # from the backward pass: [channel or mass, row, lane]
    scratch: np.ndarray
    result: np.ndarray


def field_types(dtype: str) -> dict[str, str]:
    others = {"sizes": "int64", "plan": "int64", "record_at": "int64", "stop": "int64", "record": "uint8"}
    return {field: others.get(field, dtype) for field in Workspace._fields}


@kernel
def new_workspace(
    setup: Any, numbers: np.ndarray, stop: np.ndarray, record: np.ndarray, longest_x: int, longest_y: int
) -> Workspace:
    """Memory linear in the lengths, apart from `record`."""
    width, pairs, channels = setup.width, setup.pairs, setup.depth * setup.passes
    rows, columns = longest_x + width + 2, longest_y + 2 * width + 2
    band = rows * pairs if setup.banded else 0
    counts = (
        channels * rows,
        channels * columns * pairs,
        width,
        band,
        band,
        columns * pairs * setup.parts,
        (rows + columns + 6 * width) * pairs,
        (setup.depth + 1) * rows * width if setup.parts > 1 and setup.record_bytes else 0,
        setup.parts * width,
        3 * width,
    )
    # Start every array on a cache line, or each vector would straddle two.
    line = 64 // numbers.itemsize
    total = line
    for count in counts:
        total += count + line
    memory = np.zeros(total, numbers.dtype)
    whole = np.zeros(16 + len(counts) + rows * (PLAN_COLUMNS + 1), np.int64)
    sizes, starts, tables = whole[:16], whole[16 : 16 + len(counts)], whole[16 + len(counts) :]
    at = np.int64(64 - memory.ctypes.data % 64) // numbers.itemsize
    for index, count in enumerate(counts):
        starts[index] = at
        at += (count + line - 1) // line * line
    sizes[X_STRIDE], sizes[Y_STRIDE], sizes[LAG_STRIDE] = rows, columns * pairs, (rows + columns) // 2 + 3 * width - 1
    sizes[FREE_ENDS] = setup.free_ends
    return Workspace(
        sizes,
        tables[rows:],
        tables[:rows],
        stop,
        record,
        numbers,
        memory[starts[0] :],
        memory[starts[1] :],
        memory[starts[2] :],
        memory[starts[3] :],
        memory[starts[4] :],
        memory[starts[5] :],
        memory[starts[6] :],
        memory[starts[7] :],
        memory[starts[8] :],
        memory[starts[9] :],
    )


@inner
def put_x(setup: Any, work: Workspace, values: np.ndarray, start: int, length: int) -> None:
    """Take as x the series that starts at point `start` of a collection's values."""
    channels = setup.depth * setup.passes
    for channel in range(channels):
        source = values[start * channels + channel * length :]
        target = work.x[channel * work.sizes[X_STRIDE] + 1 :]
        for point in range(length):
            target[point] = source[point]
    if work.sizes[N] != length:
        work.sizes[N], work.sizes[REPLANNED] = length, 1


@inner
def put_ys(setup: Any, work: Workspace, values: np.ndarray, offsets: np.ndarray, chosen: np.ndarray) -> None:
    """Take up to `setup.pairs` series as y. Spare lanes repeat the last."""
    channels, pairs, sizes = setup.depth * setup.passes, setup.pairs, work.sizes
    sizes[M], sizes[LEAST_M] = 0, 1 << 62
    for lane in range(setup.width):
        index = chosen[min(lane, len(chosen) - 1)]
        length = offsets[index + 1] - offsets[index]
        sizes[M], sizes[LEAST_M] = max(sizes[M], length), min(sizes[LEAST_M], length)
        if work.lengths[lane] != length:
            work.lengths[lane], sizes[REPLANNED] = length, 1
        for channel in range(channels if lane < pairs else 0):
            source = values[offsets[index] * channels + channel * length :]
            target = work.y[setup.width + channel * sizes[Y_STRIDE] + pairs + lane :]
            for point in range(length):
                target[np.uint64(point * pairs)] = source[point]
