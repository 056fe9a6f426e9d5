"""Putting each series and channel on one scale."""

import numpy as np

from warpcluster.data.collection import Collection


def z_normalised(collection: Collection) -> Collection:
    """Mean 0 and population standard deviation 1. A constant channel becomes exact zeros."""
    lengths = np.repeat(collection.lengths, collection.channels)
    starts = np.cumsum(lengths) - lengths
    # Taking off the first value is exact for a constant, and keeps the digits under a large offset.
    values = collection.values - np.repeat(collection.values[starts], lengths)
    values -= np.repeat(np.add.reduceat(values, starts) / lengths, lengths)
    peak = np.maximum.reduceat(np.abs(values), starts)
    values /= np.repeat(np.where(peak > 0, peak, 1.0), lengths)  # so that tiny values do not square to 0
    deviation = np.sqrt(np.add.reduceat(values * values, starts) / lengths)
    values /= np.repeat(np.where(peak > 0, deviation, 1.0), lengths)
    return collection.with_values(values)
