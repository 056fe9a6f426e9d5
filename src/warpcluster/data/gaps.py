"""Filling short gaps by straight lines, and finding the series whose gaps are too long."""

from typing import NamedTuple

import numpy as np

from warpcluster.data.arrays import without_padding
from warpcluster.data.collection import Collection, by_series, offsets_of


class Filled(NamedTuple):
    series: Collection  # those that are usable
    reasons: dict[int, str]  # why each of the others is not, by its position
    points: int  # how many were filled


def fill_gaps(series: Collection, max_gap: int | None, keep_length: bool) -> Filled:
    """By default a gap may be an eighth of its series. A gap at an end takes the nearest value.

    Unless `keep_length`, a series ends with its last reading, and starts with its first if that is late.
    """
    if not np.isnan(series.values.min()):
        return Filled(series, {}, 0)
    is_empty = np.isnan(np.fmax.reduceat(series.values, series.offsets[:-1] * series.channels))
    reasons = dict.fromkeys(np.flatnonzero(is_empty).tolist(), "it has no values")
    positions = np.flatnonzero(~is_empty)
    series = series.take(positions) if reasons else series
    if not len(series):
        return Filled(series, reasons, 0)
    if not keep_length:
        series = _without_late_start(without_padding(series), max_gap)
    gappy = np.flatnonzero(np.isnan(np.minimum.reduceat(series.values, series.offsets[:-1] * series.channels)))
    if not len(gappy):
        return Filled(series, reasons, 0)
    some = series.take(gappy)
    filled, longest, missing = _interpolated(some)
    limits = _limits(some, max_gap)
    is_bad = (longest > limits) | (longest == some.lengths) | ((2 * missing > some.lengths) & (max_gap is None))
    for at in np.flatnonzero(is_bad):
        reasons[int(positions[gappy[at]])] = (
            f"{missing[at]:,} of its {some.lengths[at]:,} points are missing, {longest[at]:,} in a row; "
            f"gaps of up to {limits[at]:,} are filled"
        )
    values, is_gappy = series.values.copy(), np.zeros(len(series), bool)
    is_gappy[gappy] = True
    values[np.repeat(is_gappy, series.lengths * series.channels)] = filled
    usable = np.setdiff1d(np.arange(len(series)), gappy[is_bad], assume_unique=True)
    series = series.with_values(values)
    return Filled(series.take(usable) if is_bad.any() else series, reasons, int(missing[~is_bad].sum()))


def _limits(series: Collection, max_gap: int | None) -> np.ndarray:
    return -(-series.lengths // 8) if max_gap is None else np.full(len(series), max_gap)


def _without_late_start(series: Collection, max_gap: int | None) -> Collection:
    is_missing = np.isnan(series.by_channel()).all(axis=0)
    starts = np.minimum.reduceat(np.where(is_missing, series.longest, series.positions()), series.offsets[:-1])
    starts *= starts > _limits(series, max_gap)
    return series.trimmed(starts, series.lengths) if starts.any() else series


def _interpolated(series: Collection) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat values, and each series' longest gap and missing points, in its worst channel."""
    channels = series.by_channel().copy()
    points, owners = np.arange(series.offsets[-1]), np.repeat(np.arange(len(series)), series.lengths)
    longest, missing = np.zeros((2, len(series)), np.int64)
    for values in channels:
        is_gap = np.isnan(values)
        gaps = np.flatnonzero(is_gap)
        first, end = series.offsets[owners[gaps]], series.offsets[owners[gaps] + 1]
        before = np.maximum(np.maximum.accumulate(np.where(is_gap, -1, points))[gaps], first - 1)
        after = np.minimum(np.minimum.accumulate(np.where(is_gap, len(points), points)[::-1])[::-1][gaps], end)
        np.maximum.at(longest, owners[gaps], after - before - 1)
        missing = np.maximum(missing, np.bincount(owners[gaps], minlength=len(series)))
        low = values[np.where(before < first, np.minimum(after, end - 1), before)]
        high = values[np.where(after == end, np.maximum(before, first), after)]
        with np.errstate(invalid="ignore"):  # an infinite reading is reported later
            values[gaps] = low + (gaps - before) / (after - before) * (high - low)
    return by_series(channels, offsets_of(series.lengths)), longest, missing
