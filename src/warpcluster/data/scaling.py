"""Putting each series and channel on one scale, in value or in time."""

import numpy as np

from warpcluster.data.collection import Collection, offsets_of

_BLOCK_VALUES = 2**18  # keeps the temporary arrays small, and in the processor's cache


def z_normalised(collection: Collection) -> Collection:
    """Mean 0 and population standard deviation 1. A constant channel becomes exact zeros."""
    return standardised(collection)[0]


def standardised(collection: Collection) -> tuple[Collection, np.ndarray, np.ndarray]:
    """The z-normalised series, and the (n, channels) means and standard deviations that they had."""
    lengths = np.repeat(collection.lengths, collection.channels)
    edges, values = offsets_of(lengths), np.empty(len(collection.values))
    means, deviations = np.empty((2, len(lengths)))
    step = max(_BLOCK_VALUES // collection.longest, 1)
    for first in range(0, len(lengths), step):
        rows = slice(first, first + step)
        span = slice(edges[first], edges[min(first + step, len(lengths))])
        values[span], means[rows], deviations[rows] = _standardised_rows(collection.values[span], lengths[rows])
    return collection.with_values(values), means.reshape(len(collection), -1), deviations.reshape(len(collection), -1)


def _standardised_rows(given: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts = np.cumsum(lengths) - lengths
    # Taking off the first value is exact for a constant, and keeps the digits under a large offset.
    values = given - np.repeat(given[starts], lengths)
    rest = np.add.reduceat(values, starts) / lengths
    values -= np.repeat(rest, lengths)
    peak = np.maximum.reduceat(np.abs(values), starts)
    # What averaging or interpolating a constant leaves behind is rounding, and no shape.
    is_flat = peak <= 8 * np.finfo(float).eps * np.abs(given[starts])
    values /= np.repeat(np.where(is_flat, np.inf, peak), lengths)  # so that tiny values do not square to 0
    deviation = np.sqrt(np.add.reduceat(values * values, starts) / lengths)
    values /= np.repeat(np.where(is_flat, 1.0, deviation), lengths)
    return values + 0.0, given[starts] + rest, deviation * peak


def rescaled(collection: Collection, factors: np.ndarray | float, shifts: np.ndarray | float) -> Collection:
    """Each channel times its factor, plus its shift. Both broadcast to (n, channels)."""
    shape, lengths = (len(collection), collection.channels), np.repeat(collection.lengths, collection.channels)
    factor, shift = (np.repeat(np.broadcast_to(each, shape).ravel(), lengths) for each in (factors, shifts))
    return collection.with_values(collection.values * factor + shift)


def stretched(collection: Collection, length: int) -> np.ndarray:
    """Shape (n, channels, length), by linear interpolation."""
    if collection.shortest == collection.longest == length:
        return collection.stacked()
    own = np.repeat(collection.lengths, collection.channels)[:, None]
    times = np.linspace(0, 1, length) * (own - 1)
    before = times.astype(np.int64)
    low, high = (
        collection.values[offsets_of(own[:, 0])[:-1, None] + at] for at in (before, np.minimum(before + 1, own - 1))
    )
    return (low + (times - before) * (high - low)).reshape(len(collection), collection.channels, length)


def coarsened(collection: Collection, factor: int) -> Collection:
    """The mean of every `factor` points. The last may be of fewer."""
    lengths = -(-collection.lengths // factor)
    own, new = (np.repeat(each, collection.channels) for each in (collection.lengths, lengths))
    starts = np.repeat(offsets_of(own)[:-1] - offsets_of(new)[:-1] * factor, new) + np.arange(new.sum()) * factor
    sizes = np.diff(starts, append=len(collection.values))
    return collection.with_values(np.add.reduceat(collection.values, starts) / sizes, offsets_of(lengths))
