"""Measures that slide one series along the other: sbd and ksc.

A single-precision FFT scores every lag at once. Only the lags that its rounding cannot rule out are
then worked out exactly, from the residual, so the result has full precision.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.measures import lags
from warpcluster.measures.alignment import Alignment
from warpcluster.measures.base import Measure, check_samples, parameter, register

_CACHED_VALUES = 2**16  # correlations in one batch of transforms
_ALIKE = 4  # lengths within this factor share one size of transform
_MOST_PADDED_VALUES = 2**21
_MOST_QUICK_PRODUCTS = 400**2


class Matches(NamedTuple):
    distances: np.ndarray  # (pairs,)
    lags: np.ndarray  # (pairs, channels), or (pairs, 1) when channels move together: how far y is delayed


def _correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from scipy import fft

    size = fft.next_fast_len(len(x) + len(y) - 1, real=True)
    units = np.zeros((2, size), np.float32)
    with np.errstate(all="ignore"):  # the kernel turns unusable values down
        for unit, series in zip(units, (x, y), strict=True):
            unit[: len(series)] = series * np.einsum("i,i", series, series) ** -0.5
        spectra = fft.rfft(units)
        return fft.irfft(spectra[0] * spectra[1].conj(), size)


class _Sliding(Measure):
    independent: bool
    fits_scale: ClassVar[bool]

    def reach(self, length: int) -> int:
        """The longest lag to try."""
        return length

    def seconds(self, n: float, m: float, channels: int) -> float:
        return channels * ((n + m) * math.log2(n + m) * 4e-10 + 1e-7)

    def quick(self, x: np.ndarray, y: np.ndarray) -> float:
        is_long = len(x) * len(y) > _MOST_QUICK_PRODUCTS
        if not (len(x) and len(y)) or (self.fits_scale and (is_long or len(x) != len(y))):
            return math.nan
        scores = _correlations(x, y) if is_long else np.zeros(len(x) + len(y) - 1, np.float32)
        return lags.of_one_pair(x, y, scores, self.reach(max(len(x), len(y))), self.fits_scale)

    def matches(self, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray) -> Matches:
        if max(xs.longest, ys.longest) <= _ALIKE * min(xs.shortest, ys.shortest):
            return self._matches_at_one_size(xs, ys, i, j)
        # One long series must not pad all the others, so pairs go in groups by their longer length.
        found = Matches(np.empty(len(i)), np.empty((len(i), xs.channels if self.independent else 1), np.int64))
        doublings = np.log2(np.maximum(xs.lengths[i], ys.lengths[j])).astype(int)
        for doubling in np.unique(doublings):
            pairs = np.flatnonzero(doublings == doubling)
            for span in threads.spans(len(pairs), (len(pairs) * xs.channels << doubling) // _MOST_PADDED_VALUES + 1):
                at = pairs[span]
                (rows, some_i), (columns, some_j) = (np.unique(side[at], return_inverse=True) for side in (i, j))
                found.distances[at], found.lags[at] = self._matches_at_one_size(
                    xs.take(rows), ys.take(columns), some_i, some_j
                )
        return found

    def _matches_at_one_size(self, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray) -> Matches:
        from scipy import fft

        groups = xs.channels if self.independent else 1
        reach = self.reach(max(xs.longest, ys.longest))
        size = fft.next_fast_len(min(xs.longest + ys.longest - 1, max(xs.longest, ys.longest) + reach), real=True)
        x, y = (lags.transformed(series, groups, size, self.fits_scale) for series in (xs, ys))
        found = Matches(np.empty(len(i)), np.empty((len(i), groups), np.int64))
        batch = max(_CACHED_VALUES // (size * groups), 1)

        def task(span: slice) -> None:
            for first in range(span.start, span.stop, batch):
                at = slice(first, min(first + batch, span.stop))
                products = lags.cross_spectra(x.spectra, y.spectra, i[at], j[at], groups)
                correlations = fft.irfft(products, size, overwrite_x=True)
                lags.best_lags(x, y, i[at], j[at], correlations, reach, found.distances[at], found.lags[at])

        seconds = len(i) * self.seconds(xs.longest, ys.longest, xs.channels)
        threads.over(task, len(i), seconds)
        return found

    def listed(
        self, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray, dtype: str = "float64"
    ) -> np.ndarray:
        return self.matches(xs, ys, i, j).distances

    def _fill(self, xs: Collection, ys: Collection, out: np.ndarray, mirrored: bool) -> None:
        none = np.empty(0, np.int64)
        self.listed(xs, ys, none, none)  # transforms each series once, before the threads start

        def task(span: slice) -> None:
            i, j = np.divmod(np.arange(span.start, span.stop), len(ys))
            if mirrored:
                i, j = i[j <= i], j[j <= i]
            out[i, j] = distances = self.listed(xs, ys, i, j)
            if mirrored:
                out[j, i] = distances

        seconds = out.size * self.pair_seconds(xs, ys) / (1 + mirrored)
        threads.run(task, threads.spans(out.size, threads.task_count(seconds))[::-1], seconds, "distances")

    def align(self, pair: Collection) -> Alignment:
        (distance,), (delays,) = self.matches(pair, pair, np.array([0]), np.array([1]))
        n, m = pair.lengths
        overlaps = [np.arange(max(lag, 0), min(n, m + lag))[:, None] - [0, lag] for lag in delays]
        return Alignment(float(distance), overlaps * (pair.channels // len(overlaps)))


@register
class Sbd(_Sliding):
    """The shape-based distance of k-Shape (Paparrizos and Gravano 2015)."""

    name = "sbd"
    symmetric = True
    average = "shape_extraction"
    fits_scale = False
    independent: bool = parameter(True)


@register
class Ksc(_Sliding):
    """The distance of k-SC (Yang and Leskovec 2011), which ignores shift and scale."""

    name = "ksc"
    loss_is_square = True
    needs_equal_lengths = True
    average = "spectral_centroid"
    fits_scale = True
    max_shift: int | None = parameter(None, check=check_samples)
    independent: bool = parameter(True)

    def reach(self, length: int) -> int:
        return length if self.max_shift is None else min(self.max_shift, length)
