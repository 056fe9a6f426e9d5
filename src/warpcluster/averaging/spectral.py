"""The centres of the sliding measures: the leading direction of the members, each at its best lag."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from warpcluster.averaging.base import Average, Centre, Group, SpreadGroup
from warpcluster.data.collection import Collection
from warpcluster.engine.jit import kernel
from warpcluster.engine.vectors import add_scaled, dot
from warpcluster.measures.base import Measure
from warpcluster.measures.sliding import Ksc, Sbd

_MOST_POWER_STEPS = 80
_SETTLED = 1e-9


class _LeadingDirection(Average):
    measure: Sbd | Ksc
    threads_by_cluster = True

    def start(self, group: Group) -> np.ndarray:
        """Zeros, against which nothing is shifted."""
        return np.zeros((group.series.channels, group.series.lengths[group.indices].max()))

    def refine(self, group: Group, centre: Centre) -> Centre:
        # A centre that began early or late cuts its members short. Without their mean lag it lies among them.
        drift: Any = 0
        if self.is_thorough:
            drift = np.rint(np.divide(*group.total(partial(self._summed_lags, centre.values)))).astype(int)
        rows_of = partial(self._rows, centre.values, drift)
        if isinstance(group, SpreadGroup):
            grams = group.total(lambda part: tuple((rows.T * part.weights) @ rows for rows in rows_of(part)))
            directions = [_leading_of_gram(gram) for gram in grams]
            leanings = group.total(lambda part: self._leanings(directions, rows_of(part), part))
        else:
            rows = rows_of(group)
            directions = [_leading(some, group.weights, near) for some, near in zip(rows, centre.values, strict=True)]
            leanings = self._leanings(directions, rows, group)
        return Centre(np.array([self.oriented(*each) for each in zip(directions, leanings, strict=True)]))

    def finishing(self) -> list[tuple[Average, int]]:
        return [(replace(self, is_thorough=True), 30)]

    def _lags(self, centre: np.ndarray, group: Group) -> np.ndarray:
        alone = Collection.of(centre[None])
        return self.measure.matches(alone, group.series, np.zeros_like(group.indices), group.indices).lags

    def _summed_lags(self, centre: np.ndarray, group: Group) -> tuple[np.ndarray, float]:
        return (group.weights[:, None] * self._lags(centre, group)).sum(axis=0), group.weights.sum()

    def _rows(self, centre: np.ndarray, drift: Any, group: Group) -> np.ndarray:
        """Shape (channels, members, length): each member at its best lag, with norm 1."""
        series, is_shape = group.series, isinstance(self.measure, Sbd)
        lags = self._lags(centre, group) - drift
        rows = np.zeros((len(centre), len(lags), centre.shape[1]))
        for channel, into in enumerate(rows):
            delays = lags[:, channel % lags.shape[1]].copy()
            _shifted_units(
                series.values, series.offsets, series.channels, channel, group.indices, delays, is_shape, into
            )
        return rows

    def _leanings(self, directions: list[np.ndarray], rows: np.ndarray, group: Group) -> tuple[float, ...]:
        cosines = (np.einsum("ij,j->i", *each) for each in zip(rows, directions, strict=True))
        return tuple(group.cost(self.leaning(one, rows.shape[2])) for one in cosines)

    def leaning(self, cosines: np.ndarray, length: int) -> np.ndarray:
        """How much each member prefers the direction to its opposite."""
        return cosines

    def oriented(self, direction: np.ndarray, leaning: float) -> np.ndarray:
        raise NotImplementedError


class ShapeExtraction(_LeadingDirection):
    """The centre of k-Shape (Paparrizos and Gravano 2015). It is z-normalised."""

    name = "shape_extraction"
    needs = "sbd"

    @classmethod
    def suits(cls, measure: Measure) -> bool:
        return isinstance(measure, Sbd)

    def leaning(self, cosines: np.ndarray, length: int) -> np.ndarray:
        # The distances from the z-normalised members to the direction's opposite, and to itself.
        products = 2 * math.sqrt(length) * cosines
        return np.sqrt(np.abs(length + 1 + products)) - np.sqrt(np.abs(length + 1 - products))

    def oriented(self, direction: np.ndarray, leaning: float) -> np.ndarray:
        return direction * math.copysign(math.sqrt(len(direction)), leaning)


class SpectralCentroid(_LeadingDirection):
    """The centre of k-SC (Yang and Leskovec 2011). It has norm 1."""

    name = "spectral_centroid"
    needs = "ksc"

    @classmethod
    def suits(cls, measure: Measure) -> bool:
        return isinstance(measure, Ksc)

    def oriented(self, direction: np.ndarray, leaning: float) -> np.ndarray:
        total = direction.sum()
        is_balanced = abs(total) < 1e-6  # as with z-normalised series; rounding must not pick the sign
        return direction if (leaning if is_balanced else total) >= 0 else -direction


def _leading(rows: np.ndarray, weights: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The unit vector along which the rows spread most, or zeros if they all are."""
    direction, settled = _power_iteration(rows, weights / weights.max(), near.copy())
    if settled:
        return direction
    scaled = rows * np.sqrt(weights / weights.max())[:, None]
    if scaled.shape[0] >= scaled.shape[1]:
        return _leading_of_gram(scaled.T @ scaled)
    direction = _leading_of_gram(scaled @ scaled.T) @ scaled
    return direction / np.linalg.norm(direction)


def _leading_of_gram(gram: np.ndarray) -> np.ndarray:
    from scipy.linalg import eigh

    return eigh(gram, subset_by_index=[len(gram) - 1] * 2)[1][:, 0] * gram.any()


@kernel
def _power_iteration(rows: np.ndarray, weights: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, bool]:
    """From the last centre it usually settles in a few steps, at far less cost than a full solver."""
    size = math.sqrt(dot(direction, direction) / len(direction))
    for t in range(len(direction)):  # the ripple keeps the start from being square to the answer
        direction[t] = (direction[t] / size if size > 0 else 0) + 0.01 * math.sin(t * t + 1.0)
    following = np.empty(len(direction))
    for _ in range(_MOST_POWER_STEPS):
        following[:] = 0
        for member in range(len(rows)):
            add_scaled(following, weights[member] * dot(rows[member], direction), rows[member])
        norm, change = math.sqrt(dot(following, following)), 0.0
        if norm == 0:
            return following, True
        for t in range(len(direction)):
            change += (following[t] / norm - direction[t]) ** 2
            direction[t] = following[t] / norm
        if change < _SETTLED**2:
            return direction, True
    return direction, False


@kernel
def _shifted_units(
    values: np.ndarray,
    offsets: np.ndarray,
    channels: int,
    channel: int,
    indices: np.ndarray,
    lags: np.ndarray,
    centred: bool,
    rows: np.ndarray,
) -> None:
    """Fill zeroed rows with one channel of the members: delayed, less their mean if `centred`, with norm 1."""
    for member, index in enumerate(indices):
        own, row, lag = offsets[index + 1] - offsets[index], rows[member], lags[member]
        first, end = max(lag, 0), max(min(len(row), own + lag), 0)
        add_scaled(row[first:end], 1.0, values[offsets[index] * channels + channel * own + first - lag :])
        origin, peak, total = row[0] if centred else 0.0, 0.0, 0.0
        for t in range(len(row)):
            row[t] -= origin  # exact for a constant
            peak, total = max(peak, abs(row[t])), total + row[t]
        if peak > 0:
            mean = total / len(row) if centred else 0.0
            for t in range(len(row)):
                row[t] = (row[t] - mean) / peak
            scale = 1 / math.sqrt(dot(row, row))
            for t in range(len(row)):
                row[t] *= scale
