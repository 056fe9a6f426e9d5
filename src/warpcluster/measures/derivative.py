"""Comparing slopes in place of values."""

import math

import numpy as np

from warpcluster.data.collection import Collection
from warpcluster.engine.jit import kernel
from warpcluster.measures.elastic import Elastic

# The slope at a point, as weights on the point before, the point itself and the point after.
_STENCIL = (-0.75, 0.5, 0.25)


def derivatives(series: Collection) -> Collection:
    """Keogh and Pazzani's slopes. Both ends are dropped, so every series needs 3 points."""
    offsets = series.offsets - 2 * np.arange(len(series) + 1)
    return series.with_values(_all_slopes(series.values, series.offsets, series.channels), offsets)


class OnDerivatives(Elastic):
    least_length = 3

    def tabled(self, series: Collection) -> Collection:
        return series.derived("derivatives", lambda: derivatives(series))

    def untabled(self, tabled: np.ndarray, near: np.ndarray) -> np.ndarray:
        from scipy.linalg import solveh_banded

        missing = tabled - derivatives(Collection.of(near[None]))[0]
        bands = np.correlate(_STENCIL, _STENCIL, "full")[2 : 2 + tabled.shape[1], None].repeat(tabled.shape[1], 1)
        return near + [np.convolve(row, _STENCIL) for row in solveh_banded(bands, missing.T, lower=True).T]

    def quick(self, x: np.ndarray, y: np.ndarray) -> float:
        return super().quick(_slopes(x), _slopes(y)) if min(len(x), len(y)) >= 3 else math.nan


@kernel
def _slopes(values: np.ndarray) -> np.ndarray:
    slopes = np.empty(len(values) - 2)
    for t in range(len(slopes)):
        slopes[t] = ((values[t + 1] - values[t]) + (values[t + 2] - values[t]) / 2) / 2
    return slopes


@kernel
def _all_slopes(values: np.ndarray, offsets: np.ndarray, channels: int) -> np.ndarray:
    out = np.empty(len(values) - 2 * channels * (len(offsets) - 1))
    read, written = 0, 0
    for row in range(channels * (len(offsets) - 1)):
        length = offsets[row // channels + 1] - offsets[row // channels]
        for slope in _slopes(values[read : read + length]):
            out[written] = slope
            written += 1
        read += length
    return out
