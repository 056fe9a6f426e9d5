"""Measures that compare point t with point t."""

import math
from typing import ClassVar

import numpy as np

from warpcluster.data.arrays import LARGEST_VALUE
from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.engine.jit import kernel
from warpcluster.engine.vectors import squared_residual
from warpcluster.measures.alignment import Alignment
from warpcluster.measures.base import Measure, register

_CACHED_VALUES = 2**15  # a block of ys of this size stays in the processor's cache while every x meets it
_LARGEST = LARGEST_VALUE["float64"]


@register
class Squared(Measure):
    name = "squared"
    symmetric = True
    is_sum_of_squares = True
    needs_equal_lengths = True
    rooted: ClassVar[bool] = False

    def seconds(self, n: float, m: float, channels: int) -> float:
        return (n * channels + 30) / 5e9

    def _fill(self, xs: Collection, ys: Collection, out: np.ndarray, mirrored: bool) -> None:
        x_rows, y_rows = _rows(xs), _rows(ys)
        seconds = out.size * self.seconds(xs.longest, ys.longest, xs.channels) / (1 + mirrored)
        spans = threads.spans(len(xs), threads.task_count(seconds))

        def task(span: slice) -> None:
            _fill_rows(x_rows, y_rows, span.start, span.stop, self.rooted, mirrored, out)

        threads.run(task, spans[::-1], seconds, "distances")

    def listed(
        self, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray, dtype: str = "float64"
    ) -> np.ndarray:
        x_rows, y_rows, out = _rows(xs), _rows(ys), np.empty(len(i))
        seconds = len(i) * self.seconds(x_rows.shape[1], 0, 1)
        threads.over(lambda at: _fill_listed(x_rows, y_rows, i[at], j[at], self.rooted, out[at]), len(i), seconds)
        return out

    def quick(self, x: np.ndarray, y: np.ndarray) -> float:
        return _checked_distance(x, y, self.rooted) if len(x) == len(y) > 0 else math.nan

    def align(self, pair: Collection) -> Alignment:
        diagonal = np.arange(pair.longest)[:, None].repeat(2, axis=1)
        return Alignment(float(self.matrix(pair)[0, 1]), [diagonal] * pair.channels)


@register
class Euclidean(Squared):
    name = "euclidean"
    is_sum_of_squares = False
    loss_is_square = True
    rooted = True

    def obeys_triangle(self, channels: int) -> bool:
        return True


def _rows(series: Collection) -> np.ndarray:
    return series.values.reshape(-1, series.longest * series.channels)


@kernel
def _fill_rows(
    xs: np.ndarray, ys: np.ndarray, first: int, end: int, rooted: bool, mirrored: bool, out: np.ndarray
) -> None:
    block = max(_CACHED_VALUES // ys.shape[1], 8)
    for start in range(0, end if mirrored else len(ys), block):
        for i in range(first, end):
            for j in range(start, min(start + block, i + 1 if mirrored else len(ys))):
                total = squared_residual(xs[i], ys[j], 1.0)
                out[i, j] = math.sqrt(total) if rooted else total
                if mirrored:
                    out[j, i] = out[i, j]


@kernel
def _fill_listed(xs: np.ndarray, ys: np.ndarray, i: np.ndarray, j: np.ndarray, rooted: bool, out: np.ndarray) -> None:
    for pair in range(len(out)):
        total = squared_residual(xs[i[pair]], ys[j[pair]], 1.0)
        out[pair] = math.sqrt(total) if rooted else total


@kernel
def _checked_distance(x: np.ndarray, y: np.ndarray, rooted: bool) -> float:
    total = squared_residual(x, y, 1.0)
    return math.nan if not total < _LARGEST else math.sqrt(total) if rooted else total
