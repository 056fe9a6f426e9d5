"""Series on the device, and launches that fit its memory."""

import warnings
from threading import RLock
from typing import Any

import numpy as np
from numba import cuda

from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.engine.cuda.kernels import ARGUMENTS, kernel_of
from warpcluster.engine.plan import plans_of
from warpcluster.engine.sweeps import Problem
from warpcluster.engine.table import Variant
from warpcluster.engine.workspace import PLAN_COLUMNS

MOST_THREADS = 2**19  # twice what an H100 runs at once, and few enough that Ctrl-C is soon seen
_BLOCK = 128
_PLAN_BYTES = 2**28

one_at_a_time = RLock()  # the free memory is counted once for a job


def free_bytes() -> float:
    return cuda.current_context().get_memory_info()[0]


def on_device(series: Collection, dtype: str) -> Any:
    """[channel, point, series], after a point of zeros. It is sent once, and stays as long as the job."""

    def upload() -> Any:
        size = series.channels * (series.longest + 1) * len(series) * np.dtype(dtype).itemsize
        if size > free_bytes():
            raise InputError(
                f"the series need {size / 1e9:,.1f} GB on the GPU, and {free_bytes() / 1e9:,.1f} is free; use fewer"
            )
        padded = np.zeros((series.channels, series.longest + 1, len(series)), dtype)
        if series.equal_lengths:
            padded[:, 1:] = series.stacked().transpose(1, 2, 0)
        else:
            padded[:, series.positions() + 1, np.repeat(np.arange(len(series)), series.lengths)] = series.by_channel()
        return cuda.to_device(padded.ravel())

    return series.derived(("cuda", dtype), upload)


def variant_of(problem: Problem, channels: int, dtype: str, record: str | None) -> Variant:
    """Tall tiles spare the memory's bandwidth, while their cells fit the registers."""
    depth = channels // problem.passes(channels)
    is_light = depth == 1 and problem.recurrence.parts == 1 and not problem.banded and record is None
    return Variant(False, dtype, 1, depth, problem.banded, record, 16 if is_light else 4)


def launch(kernel: Any, count: int, *arguments: Any) -> None:
    with warnings.catch_warnings():
        # A small cluster leaves the card idle, and no user can help it.
        warnings.filterwarnings("ignore", ".*Grid size")
        kernel[-(-count // _BLOCK), min(count, _BLOCK)](*arguments)


class Launcher:
    """Working memory for up to `threads` pairs of series shaped like these."""

    def __init__(
        self, problem: Problem, xs: Collection, ys: Collection, pairs: int, dtype: str, record: str | None = None
    ) -> None:
        self._problem, self._variant = problem, variant_of(problem, xs.channels, dtype, record)
        self._setup, self._rows = problem.setup(self._variant, xs.channels), xs.longest + 2
        n, m, parts = xs.longest, ys.longest, problem.recurrence.parts
        recorded = 2 * n * int(min(problem.row_width(n, m) + m - ys.shortest, m) + 1) if record else 0
        counts = {"cells": (m + 2) * parts, "lag_costs": n + m + 1, "result": 3, "out": 1}
        counts |= {
            "pulls": (self._variant.depth + 1) * (n + 1) * (record == "float32"),
            "sums": 2 * xs.channels * n * bool(record),
        }
        record_type = np.dtype("float32" if record == "float32" else "uint8")
        each = sum(counts.values()) * np.dtype(dtype).itemsize + recorded * record_type.itemsize
        on_device(xs, dtype), on_device(ys, dtype)
        self.threads = int(min(pairs, MOST_THREADS, free_bytes() / 2 / each))
        if not self.threads:
            raise InputError(
                f"series of {n:,} and {m:,} points need {each / 1e9:,.1f} GB on the GPU; give a window, or use the CPU"
            )
        self.arrays = {name: cuda.device_array(max(count * self.threads, 1), dtype) for name, count in counts.items()}
        self.arrays["record"] = cuda.device_array(max(recorded * self.threads, 1), record_type)
        self.arrays["numbers"] = cuda.to_device(np.array([*problem.recurrence.numbers(), 0], dtype))
        self._planned: tuple[Any, dict[str, Any]] = (None, {})

    def most_kinds(self) -> int:
        """Of pairs of lengths in one launch, since each has a plan."""
        return max(_PLAN_BYTES // (8 * (PLAN_COLUMNS + 3) * self._rows), 1)

    def run(self, xs: Collection, rows: np.ndarray, ys: Collection, columns: np.ndarray) -> np.ndarray:
        """The distances of xs[rows] to ys[columns]."""
        threads.check_stop()
        dtype, count = self._variant.dtype, len(rows) * len(columns)
        (ns, x_kinds), (ms, y_kinds) = (_kinds(*side) for side in ((xs, rows), (ys, columns)))
        pairs = np.vstack(
            [np.column_stack((columns, ms[y_kinds], y_kinds)), np.column_stack((rows, ns[x_kinds], x_kinds))]
        )
        given = {
            **{"threads": count, "columns": len(columns), "x_count": len(xs), "y_count": len(ys), "y_kinds": len(ms)},
            **{"x_points": xs.longest + 1, "y_points": ys.longest + 1, "plan_rows": self._rows},
            **{name: int(self._setup[name][0]) for name in ("passes", "free_ends")},
            **{"pairs": cuda.to_device(pairs.ravel()), "x": on_device(xs, dtype), "y": on_device(ys, dtype)},
            **self._plans(ns, ms),
            **self.arrays,
        }
        launch(kernel_of(self._problem.recurrence, self._variant), count, *(given[name] for name in ARGUMENTS))
        return self.arrays["out"][:count].copy_to_host().reshape(len(rows), len(columns))

    def _plans(self, ns: np.ndarray, ms: np.ndarray) -> dict[str, Any]:
        if (key := (ns.tobytes(), ms.tobytes())) != self._planned[0]:
            plan, record_at, steps, low, high = plans_of(self._setup, ns, ms, self._rows)
            arrays = {"plan": plan, "record_at": record_at, "steps": steps}
            arrays |= {"low": low.astype(self._variant.dtype), "high": high.astype(self._variant.dtype)}
            self._planned = key, {name: cuda.to_device(array.ravel()) for name, array in arrays.items()}
        return self._planned[1]


def _kinds(series: Collection, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if series.equal_lengths:
        return series.lengths[:1], np.zeros(len(chosen), np.int64)
    return np.unique(series.lengths[chosen], return_inverse=True)
