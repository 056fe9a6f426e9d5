"""Which cells a band allows, and the steps in which a sweep visits them."""

import math
from typing import Any

import numpy as np

from warpcluster.engine.jit import call, inner, kernel
from warpcluster.engine.workspace import (
    FIRST,
    FIRST_CLEAR,
    HEIGHT,
    LAST,
    LAST_CLEAR,
    PLAN_COLUMNS,
    REPLANNED,
    STEPS,
    TOP_ROW,
    X_AT,
    X_STRIDE,
    Y_AT,
    Y_STRIDE,
    M,
    N,
    Workspace,
    new_workspace,
)

# Rows that share one pass along the columns. Their chains of dependent instructions overlap.
# A tile has this many, or its square root, or one.
TALLEST_TILE = 4
_ROUNDING = 1e-9


@inner
def fill(setup: Any, work: Workspace, channel_pass: int) -> None:
    """Fill the tables of the series in the workspace, and leave their distances in `work.result`."""
    sizes = work.sizes
    if sizes[REPLANNED]:
        if setup.banded:
            _mark_band(setup, work)
        vectors = _plan_steps(setup, work)
        assert vectors * setup.record_bytes <= len(work.record)
    sizes[X_AT] = channel_pass * setup.depth * sizes[X_STRIDE]
    sizes[Y_AT] = setup.width + channel_pass * setup.depth * sizes[Y_STRIDE]
    call(setup.code, work)
    sizes[REPLANNED] = 0


@kernel
def plans_of(setups: np.ndarray, ns: np.ndarray, ms: np.ndarray, rows: int) -> tuple[np.ndarray, ...]:
    """For a sweep that runs elsewhere: the plan, record_at, steps, low and high of every n with every m."""
    setup, count = setups[0], len(ns) * len(ms)
    plan, record_at = np.zeros((count, rows * PLAN_COLUMNS), np.int64), np.zeros((count, rows), np.int64)
    steps, low, high = np.zeros(count, np.int64), np.zeros((count, rows)), np.zeros((count, rows))
    work = new_workspace(setup, np.zeros(1), steps, np.empty(0, np.uint8), rows, rows)
    for at in range(count):
        work.sizes[N], work.sizes[M] = ns[at // len(ms)], ms[at % len(ms)]
        work.lengths[0] = work.sizes[M]
        if setup.banded:
            _mark_band(setup, work)
            low[at], high[at] = work.low[:rows], work.high[:rows]
        _plan_steps(setup, work)
        plan[at], record_at[at], steps[at] = work.plan[: plan.shape[1]], work.record_at[:rows], work.sizes[STEPS]
    return plan, record_at, steps, low, high


@inner
def _allowed_columns(setup: Any, i: float, n: float, m: float) -> tuple[int, int]:
    """The first and last allowed column of row i. Neither falls as i grows; the row may be empty."""
    if setup.slope >= 0:
        slope, before, after = min(setup.slope, n + m), i - 1, n - i
        low = max(1 + math.ceil((before - _ROUNDING) / slope), int(m) - math.floor(slope * after + _ROUNDING))
        high = min(1 + math.floor(slope * before + _ROUNDING), int(m) - math.ceil((after - _ROUNDING) / slope))
        return low, high
    radius = min(setup.radius, n + m) if setup.radius >= 0 else math.floor(setup.window * min(n, m) + _ROUNDING)
    if n > m:
        middle = 1 + math.floor(i * m / (n + 1))
        return int(middle - radius), int(middle + radius)
    return math.ceil((i - 1 - radius) * (m + 1) / n), math.floor(((i + radius) * (m + 1) - 1) / n)


@inner
def _mark_band(setup: Any, work: Workspace) -> None:
    n, pairs = work.sizes[N], setup.pairs
    low, high = 0, 0
    for i in range(1, n + 1):
        for pair in range(pairs):
            if pair == 0 or work.lengths[pair] != work.lengths[pair - 1]:
                low, high = _allowed_columns(setup, float(i), float(n), work.lengths[pair] + 0.0)
            work.low[i * pairs + pair], work.high[i * pairs + pair] = low, high


@inner
def _swept_columns(setup: Any, work: Workspace, i: int) -> tuple[int, int]:
    """The columns of row i to visit: never none, joined to the next row's, and holding every pair's band."""
    n, m, pairs = work.sizes[N], work.sizes[M], setup.pairs
    if not setup.banded:
        return 1, m
    first, last = m, 1
    for at in range(i * pairs, (i + 1) * pairs):
        below = at + pairs if i < n else at
        first = min(first, int(min(work.low[at], work.high[at])))
        last = max(last, int(work.high[at]), int(work.low[below]) - 1)
        if setup.widened:
            # Room to reach the diagonal predecessor of every allowed cell.
            last = max(last, int(work.high[below]), int(work.low[below]))
    first = 1 if i == 1 else max(first - setup.widened, 1)
    return first, m if i == n else min(max(last, first), m)


@inner
def _tile_height(tallest: int, room: int) -> int:
    """Only a tile's bottom row is kept, so every row that a path may end in lies outside `room`."""
    middle = int(math.sqrt(tallest))
    return tallest if tallest <= room else middle if middle <= room else 1


@inner
def _plan_steps(setup: Any, work: Workspace) -> int:
    """Returns how many vectors of cells the plan visits."""
    n, pairs = work.sizes[N], setup.pairs
    steps, top, recorded = 0, np.int64(1), 0
    while top <= n:
        if setup.by_diagonals:
            height = min(setup.width, n - top + 1)
        else:
            height = _tile_height(setup.tallest, n - setup.free_ends - top + 1)
        first, _ = _swept_columns(setup, work, top)
        _, last = _swept_columns(setup, work, top + height - 1)
        first_clear, last_clear = first, last
        for pair in range(pairs if setup.banded else 0):
            first_clear = max(first_clear, int(work.low[(top + height - 1) * pairs + pair]))
            last_clear = min(last_clear, int(work.high[top * pairs + pair]))
        if first_clear > last_clear:
            first_clear, last_clear = last + 1, last
        step = work.plan[steps * PLAN_COLUMNS :]
        step[TOP_ROW], step[HEIGHT], step[FIRST], step[LAST] = top, height, first, last
        step[FIRST_CLEAR], step[LAST_CLEAR] = first_clear, last_clear
        for offset in range(height):
            if setup.by_diagonals:
                work.record_at[top + offset] = recorded + offset - (first - 1)
            else:
                work.record_at[top + offset] = recorded + offset * (last - first + 1) - first
        recorded += last - first + 1 + height if setup.by_diagonals else (last - first + 1) * height
        steps, top = steps + 1, top + height
    work.sizes[STEPS] = steps
    return recorded
