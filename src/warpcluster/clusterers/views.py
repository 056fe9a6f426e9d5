"""Ways of looking at a series. Each finds neighbours that the others miss, and the graph joins them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from warpcluster.data.collection import Collection
from warpcluster.data.scaling import rescaled, standardised, stretched, z_normalised
from warpcluster.engine.jit import kernel
from warpcluster.measures.base import Measure
from warpcluster.measures.derivative import derivatives
from warpcluster.measures.lookup import get_measure

SPLIT_COST = 0.5  # msm's c, in units of a typical series' standard deviation
_LEAST_LENGTH_FOR_SHAPES = 8
_PATTERNS = 24  # orders in which four values can stand
_FAR = 1e12  # in those units; squares of it still fit float32


class View(NamedTuple):
    measure: Measure
    of: Callable[[Collection], Collection] = lambda series: series
    dtype: str = "float64"


class Frame(NamedTuple):
    """What the views learn from the fitted series, so that new ones are seen alike."""

    level: np.ndarray  # (channels,)
    unit: float
    length: int  # the typical one

    @classmethod
    def of(cls, series: Collection) -> "Frame":
        _, means, deviations = standardised(series)
        varying = deviations[deviations > 0]
        unit = max(np.median(varying) if len(varying) else 0, 1e-6 * means.std(axis=0).max()) or 1.0
        length = int(np.median(series.lengths))
        return cls(np.median(means, axis=0), float(f"{unit:.3g}"), length)

    def views(self, msm: Measure) -> list[View]:
        """Values, slopes, best shift, texture and frequencies. Only ranks matter, so float32 will do."""
        scaled, plain = get_measure(msm, {"c": msm.parameters()["c"] / self.unit}), get_measure("squared")
        views = [View(scaled, self._values, "float32")]
        if self.length >= _LEAST_LENGTH_FOR_SHAPES:
            views += [View(scaled, self._slopes, "float32"), View(get_measure("sbd"), self._values, "float32")]
            views += [View(plain, self._texture, "float32"), View(plain, self._spectrum, "float32")]
        return views

    def _values(self, series: Collection) -> Collection:
        moved = rescaled(series, 1.0, -self.level)
        return moved.with_values(np.clip(moved.values, -_FAR * self.unit, _FAR * self.unit) / self.unit)

    # Slopes and texture take on the series' own level and spread, which count unless it was normalised.

    def _slopes(self, series: Collection) -> Collection:
        shapes, means, deviations = standardised(self._values(series))
        if shapes.shortest < 3:
            shapes = Collection.of([one if one.shape[1] >= 3 else np.zeros((len(one), 3)) for one in shapes])
        return rescaled(z_normalised(derivatives(shapes)), deviations, means)

    def _texture(self, series: Collection) -> Collection:
        _, means, deviations = standardised(self._values(series))
        lags = max(((self.length - 1) // 8).bit_length(), 1)
        shares = _pattern_shares(series.values, series.offsets, series.channels, lags)
        return rescaled(Collection.of(np.sqrt(shares).reshape(len(series), series.channels, -1)), deviations, means / 5)

    def _spectrum(self, series: Collection) -> Collection:
        return Collection.of(np.sqrt(np.abs(np.fft.rfft(stretched(self._values(series), self.length)))))


@kernel
def _pattern_shares(values: np.ndarray, offsets: np.ndarray, channels: int, lags: int) -> np.ndarray:
    """How often four points, 1, 2, 4… steps apart, stand in each order (Bandt and Pompe 2002)."""
    shares = np.zeros(((len(offsets) - 1) * channels, lags, _PATTERNS))
    for row in range(len(shares)):
        length = offsets[row // channels + 1] - offsets[row // channels]
        x = values[offsets[row // channels] * channels + row % channels * length :]
        for power in range(lags):
            lag = 1 << power
            for t in range(length - 3 * lag):
                a, b, c, d = x[t], x[t + lag], x[t + 2 * lag], x[t + 3 * lag]
                pattern = 6 * (int(b < a) + int(c < a) + int(d < a)) + 2 * (int(c < b) + int(d < b)) + int(d < c)
                shares[row, power, pattern] += 1 / (length - 3 * lag)
    return shares
