"""The lane sweep as a kernel with a thread for each pair: x from some rows, y from some columns."""

import math
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba import cuda

from warpcluster.engine import workspace as ws
from warpcluster.engine.backward_sweep import sweep_backwards
from warpcluster.engine.cuda.source import ThreadArray, ThreadProgram
from warpcluster.engine.lane_sweep import sweep_lanes
from warpcluster.engine.recurrence import Recurrence
from warpcluster.engine.table import Table, Variant
from warpcluster.engine.values import Value, Variable, where

SIZES = ("threads", "columns", "x_count", "y_count", "x_points", "y_points", "y_kinds", "plan_rows", "passes")
WHOLE_ARRAYS = ("pairs", "plan", "record_at", "steps")
OWN_ARRAYS = ("cells", "lag_costs", "pulls", "result", "sums")  # each thread has a strided part
REAL_ARRAYS = ("numbers", "x", "y", "low", "high", *OWN_ARRAYS, "out")
ARGUMENTS = [*SIZES, "free_ends", *WHOLE_ARRAYS, *REAL_ARRAYS, "record"]
# `pairs` has these three for each column and then each row. A kind numbers the different lengths.
SERIES, LENGTH, KIND = range(3)


def source_of(recurrence: Recurrence, variant: Variant) -> str:
    program = ThreadProgram(variant.dtype)
    size = {name: program.named(name, is_whole=True) for name in (*SIZES, "free_ends")}
    thread, start = program.named("int64(cuda.grid(1))", is_whole=True), program.whole(0)
    with program.when(thread < size["threads"]):
        row, pairs = thread // size["columns"], ThreadArray(program, "pairs", start, 1, True)
        x, y = pairs.after((size["columns"] + row) * 3), pairs.after((thread - row * size["columns"]) * 3)
        kind, m = x[KIND] * size["y_kinds"] + y[KIND], y[LENGTH]
        plan_start = kind * size["plan_rows"]
        program.arrays = {
            **{name: ThreadArray(program, name, thread, size["threads"]) for name in (*OWN_ARRAYS, "out", "record")},
            **{
                name: ThreadArray(program, name, plan_start, 1, name == "record_at")
                for name in ("record_at", "low", "high")
            },
            "plan": ThreadArray(program, "plan", plan_start * ws.PLAN_COLUMNS, 1, True),
            "numbers": ThreadArray(program, "numbers", start, 1),
            "x": ThreadArray(program, "x", x[SERIES], size["x_count"]),
            "y": ThreadArray(program, "y", y[SERIES], size["y_count"]),
            "lengths": _Same(program.real(m)),
        }
        sizes = {
            ws.N: x[LENGTH],
            ws.M: m,
            ws.LEAST_M: m,
            ws.FREE_ENDS: size["free_ends"],
            ws.REPLANNED: program.whole(1),
        }
        sizes |= {
            ws.X_STRIDE: size["x_points"],
            ws.Y_STRIDE: size["y_points"],
            ws.STEPS: ThreadArray(program, "steps", start, 1, True)[kind],
        }
        total = Variable(program.real(0))
        with program.loop(0, size["passes"] - 1) as channel_pass:
            first = channel_pass * variant.depth
            program.arrays["sizes"] = sizes | {ws.X_AT: first * size["x_points"], ws.Y_AT: first * size["y_points"]}
            table = Table(recurrence, variant, program)
            sweep_lanes(table)
            total.value += program.arrays["result"][ws.DISTANCE]
            if variant.record:
                pull = _pull_along_path if variant.record == "moves" else _pull_softly
                pull(table, program.arrays["sums"].after(first * table.n * 2))
        program.arrays["out"].store(0, total.value)
    return program.finish(ARGUMENTS)


class _Same:
    def __init__(self, value: Value) -> None:
        self._value = value

    def load(self, index: int) -> Value:
        return self._value


def _pull_softly(table: Table, sums: ThreadArray) -> None:
    """`sums` is [channel, point, pull or mass]."""
    sweep_backwards(table)
    depth, pulls = table.variant.depth, table.arrays["pulls"]
    with table.program.loop(0, depth - 1) as channel, table.program.loop(1, table.n) as i:
        for part, source in enumerate((channel, table.program.whole(depth))):
            sums.store((channel * table.n + i - 1) * 2 + part, pulls[source * table.sizes[ws.X_STRIDE] + i])


def _pull_along_path(table: Table, sums: ThreadArray) -> None:
    program, result = table.program, table.arrays["result"]
    with program.loop(0, table.n * table.variant.depth * 2 - 1) as at:
        sums.store(at, program.real(0))
    row = Variable(program.whole(where(result[ws.DISTANCE] < math.inf, result[ws.END_ROW], 0.0)))
    column = Variable(program.whole(result[ws.END_COLUMN]))
    with program.as_long_as(lambda: (row.value > 0) & (column.value > 0)):
        i, j = row.value, column.value
        weight = table.arrays["lag_costs"][table.n + j - i] if table.recurrence.lag_cost_is_weight else program.real(1)
        with program.loop(0, table.variant.depth - 1) as channel:
            own = sums.after((channel * table.n + i - 1) * 2)
            own.store(0, own[0] + weight * (table.y_at(j) - table.x_at(i)).channel(channel))
            own.store(1, own[1] + weight)
        up, left = (table.arrays["record"][(table.arrays["record_at"][i] + j) * 2 + bit] > 0 for bit in (0, 1))
        row.value, column.value = where(left, i, i - 1), where(up & ~left, j, j - 1)


def python_function(source: str) -> Any:
    """The source, with the names that it uses. The simulator has no device library, so NumPy stands in."""
    names = ("fabs", "sqrt", "log", "rint", "fmin", "fmax", "ldexp", "frexp")
    stand_in = SimpleNamespace(**{name + suffix: getattr(np, name) for name in names for suffix in ("", "f")})
    known = {kind: getattr(np, kind) for kind in ("float32", "float64", "int32", "int64", "uint64")}
    known |= {
        "cuda": cuda,
        "inf": math.inf,
        "libdevice": stand_in if numba.config.ENABLE_CUDASIM else import_module("numba.cuda.libdevice"),
    }
    exec(source, known)
    return known["sweep"]


_kernels: dict[Any, Any] = {}


def kernel_of(recurrence: Recurrence, variant: Variant) -> Any:
    key = (recurrence.form(), variant)
    if key not in _kernels:
        _kernels[key] = cuda.jit(python_function(source_of(recurrence, variant)))
    return _kernels[key]


def weigh(sums: Any, weights: Any, threads: int, lanes: int, partial: Any) -> None:
    """`partial[element, lane]` gets a weighted sum over some threads. Unlike atomic additions, their order is fixed."""
    at = cuda.grid(1)
    if at < partial.size:
        element, total = at // lanes, 0.0
        for thread in range(at % lanes, threads, lanes):
            total += weights[thread] * sums[element * threads + thread]
        partial[at] = total


@cache
def weighing_kernel() -> Any:
    return cuda.jit(weigh)
