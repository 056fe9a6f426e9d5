"""Putting readings at even times, and cutting them into days, weeks or lengths."""

import re
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from warpcluster.data import memory
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection, by_series, offsets_of
from warpcluster.data.readings import DAY, SECOND, Readings, Times

COMBINATIONS = ("mean", "sum", "min", "max")
_UNITS = {"w": 7 * DAY, "d": DAY, "h": 3600 * SECOND, "min": 60 * SECOND, "s": SECOND, "ms": SECOND // 1000}
_UNIT_NAMES = {"week": "w", "day": "d", "dai": "d", "hour": "h", "hr": "h"}
_UNIT_NAMES |= {"minute": "min", "m": "min", "second": "s", "sec": "s"}
_FIRST_MONDAY = 4 * DAY
_MOST_POINTS_FOR_EACH_READING = 50


class Gridded(NamedTuple):
    """Series with NaN where no reading fell."""

    series: Collection
    sources: np.ndarray  # the position of the series that each was cut from
    starts: np.ndarray  # the time of each one's first point
    step: float | None  # None if the times were uneven, and only their order was used
    repeats: int  # readings at a time that had one already


def parse_duration(name: str, value: Any) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)? ?([a-z]+?)(?:ly|s)??", str(value).strip().lower())
    unit = found and (found[2] if found[2] in _UNITS else _UNIT_NAMES.get(re.sub("(ly|s)$", "", found[2])))
    if not (found and unit and 1 <= float(found[1] or 1) * _UNITS[unit] < 2**55) or re.search(r"\dM$", str(value)):
        raise InputError(
            f"{name} must be day, week, a duration such as 15min or 6h, or a number of points; not {value!r}"
        )
    return round(float(found[1] or 1) * _UNITS[unit])


def as_count(value: Any) -> float | None:
    """The number, if `value` is one or spells one."""
    is_number = isinstance(value, Real) or re.fullmatch(r"-?\d+(\.\d*)?", str(value).strip())
    return float(value) if is_number else None


def spoken(step: float, on_clock: bool) -> str:
    if not on_clock:
        return f"{step:g}"
    unit = next((unit for unit, size in _UNITS.items() if step % size == 0), "s")
    return f"{step / _UNITS[unit]:g}{unit}"


def in_zone(readings: Readings, timezone: str | None) -> Readings:
    """Times that state their offset move to that zone's wall clock. Others are on a wall clock already."""
    import polars as pl

    try:
        pl.Series([0]).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone or "UTC")
    except (pl.exceptions.PolarsError, TypeError):
        raise InputError(f"unknown timezone {timezone!r}; use a name such as Europe/Berlin") from None
    known = readings.times or readings.header_times
    if timezone is None or known is None or known.utc_offsets is None:
        return readings
    stamps, offsets, _ = readings.point_times()
    assert offsets is not None
    utc = pl.Series(stamps - offsets.astype(np.int64) * 60 * SECOND).cast(pl.Datetime("us", "UTC"))
    local = utc.dt.convert_time_zone(timezone).dt.replace_time_zone(None).dt.epoch("us").to_numpy()
    order = np.lexsort((local, np.repeat(np.arange(len(readings)), readings.lengths)))
    moved = readings.with_values(by_series(readings.by_channel()[:, order], readings.offsets))
    return Readings.around(moved, times=Times(local[order]))


def native_step(readings: Readings, times: Times) -> float:
    """The usual time between readings. Where series differ, that of the coarser ones."""
    chosen = np.unique(np.linspace(0, len(readings) - 1, 200).astype(int))
    steps = [np.diff(times.stamps[readings.offsets[at] : readings.offsets[at + 1]][:2000]) for at in chosen]
    enough = max(map(len, steps)) / 10
    usual = [np.quantile(one[one > 0], 0.4, method="lower") for one in steps if one.any() and (one > 0).sum() >= enough]
    if not usual:
        raise InputError("no series has readings at two different times; is the time column the right one? See --time")
    step = np.quantile(usual, 0.8, method="higher")
    if not times.on_clock:
        return float(f"{step:.9g}")
    # A logger that is a little early or late still means whole minutes.
    rounded = (round(step / size) * size for size in (DAY, 3600 * SECOND, 300 * SECOND, 60 * SECOND, SECOND))
    return next((whole for whole in rounded if abs(whole - step) <= 0.03 * step), int(step))


def in_order(readings: Readings, times: Times, split: Any, combine: str) -> Gridded:
    """One point for each time, in pieces of `split` points if that is given."""
    slots, step = _slots(readings, times)
    firsts = readings.offsets[:-1]
    if split is None:
        series = _combined(readings, slots, np.append(slots[firsts], slots[-1] + 1), combine)
        return Gridded(series, np.arange(len(readings)), times.stamps[firsts], step, int((np.diff(slots) == 0).sum()))
    found = on_grid(readings, Times(slots.astype(float)), 1.0, split, combine)
    return found._replace(starts=times.stamps[np.searchsorted(slots, found.starts)], step=step)


def _open_time(stamps: np.ndarray, step: int) -> np.ndarray:
    """The clock stands still at the times of the week, or of the day, at which there never is a reading."""
    period = next((one for one in (7 * DAY, DAY) if one % step == 0 and step < one <= np.ptp(stamps) / 1.5), None)
    if period is None:
        return stamps
    rounds, phases = np.divmod((stamps + step // 4) // step, period // step)
    used, ranks = np.unique(phases, return_inverse=True)
    return stamps if len(used) == period // step else (rounds * len(used) + ranks) * step


def _slots(readings: Readings, times: Times) -> tuple[np.ndarray, float | None]:
    """Each reading's place among all the points, and the step. A time that no series has is no gap."""
    step, starts = native_step(readings, times), readings.offsets[:-1]
    is_even = _is_regular(readings, times, step)
    stamps = _open_time(times.stamps, int(step)) if times.on_clock and is_even else times.stamps
    steps = np.diff(stamps, prepend=stamps[0])
    steps[starts] = 0
    advances = np.rint(steps / step).astype(np.int64) if is_even else (steps > 0).astype(np.int64)
    if advances.max() > 1 or not is_even:
        timeline, ranks = np.unique(stamps, return_inverse=True)
        is_shared = len(readings) > 1 and np.median(readings.lengths) >= 0.6 * len(timeline)
        if is_shared and np.diff(timeline).min() > 0.75 * step * is_even:
            advances = np.diff(ranks, prepend=0)
    # Longer gaps are not worth their memory: the series is set aside or cut short either way.
    advances = np.minimum(advances, np.repeat(2 * readings.lengths + 8, readings.lengths))
    advances[starts] = 1
    return advances.cumsum() - 1, step if is_even else None


def _is_regular(readings: Readings, times: Times, step: float) -> bool:
    steps = np.delete(np.diff(times.stamps), readings.offsets[1:-1] - 1)
    return bool(np.count_nonzero(np.abs(steps - step) <= step / 4) >= 0.6 * np.count_nonzero(steps))


def on_grid(readings: Readings, times: Times, step: float | None, split: Any, combine: str) -> Gridded:
    """At every `step`, and in pieces if there is a `split`: a duration, or a number of points."""
    native, stamps, firsts = native_step(readings, times), times.stamps, readings.offsets[:-1]
    step = step or native
    if step < 0.75 * native:
        apart, wanted = spoken(native, times.on_clock), spoken(step, times.on_clock)
        raise InputError(
            f"the readings are {apart} apart, too far for a point at every {wanted}; resample to {apart} or more"
        )
    length = _piece_length(split, step, times.on_clock)
    is_calendar = split is not None and as_count(split) is None
    origin = _FIRST_MONDAY if times.on_clock else float(stamps.min())
    early = native // 4 if times.on_clock else native / 4  # a reading may come a little before its time
    ticks = ((stamps + (early - origin)) // step).astype(np.int64, copy=False)
    first_ticks = ticks[firsts]
    if not is_calendar:
        ticks = ticks - np.repeat(first_ticks, readings.lengths)
    pieces = ticks // length if length else np.zeros_like(ticks)
    is_new = np.empty(len(ticks), bool)
    np.not_equal(pieces[1:], pieces[:-1], out=is_new[1:])
    is_new[firsts] = True
    heads = np.flatnonzero(is_new)
    sources, counts = np.searchsorted(firsts, heads, side="right") - 1, np.diff(heads, append=len(ticks))
    offsets = offsets_of(np.full(len(heads), length) if length else ticks[readings.offsets[1:] - 1] + 1)
    ticks += np.repeat(offsets[:-1] - pieces[heads] * length, counts)
    start_ticks = pieces[heads] * length + (0 if is_calendar else first_ticks[sources])
    is_repeat = stamps[1:] == stamps[:-1]
    is_repeat[firsts[1:] - 1] = False
    # A plain sum of regular readings would dip wherever one is missing.
    is_scaled = combine == "sum" and step > 1.25 * native and _is_regular(readings, times, native)
    series = _combined(readings, ticks, offsets, "mean" if is_scaled else combine)
    series = series.with_values(series.values * (step / native)) if is_scaled else series
    return Gridded(series, sources, origin + start_ticks * step, step, int(is_repeat.sum()))


def _piece_length(split: Any, step: float, on_clock: bool) -> int:
    if split is None:
        return 0
    if (count := as_count(split)) is not None:
        if not 2 <= count < 2**40 or count % 1:
            raise InputError(f"split must be a whole number of points, at least 2, not {split!r}")
        return int(count)
    period = parse_duration("split", split)
    if not on_clock:
        raise InputError(
            f"splitting by {split} needs dates, and there are none; name them with --time, or split by a number"
        )
    if period % step or period < 2 * step:
        raise InputError(
            f"readings {spoken(step, True)} apart cannot be split by {split}; give --resample, or a longer split"
        )
    return int(period // step)


def _combined(readings: Readings, slots: np.ndarray, offsets: np.ndarray, combine: str) -> Collection:
    """`slots` never falls."""
    total = int(offsets[-1])
    if total > _MOST_POINTS_FOR_EACH_READING * len(slots) + 10**6:
        raise InputError(
            f"{len(slots):,} readings would spread over {total:,} points; is a date mistyped? See --resample"
        )
    memory.require(24 * total * readings.channels, f"a grid of {total:,} points", "resample more coarsely")
    channels, values = np.full((readings.channels, total), np.nan), readings.by_channel()
    is_shared = slots[1:] == slots[:-1]
    channels[:, slots] = values
    crowded = np.flatnonzero(np.append(is_shared, False) | np.append(False, is_shared))
    if len(crowded):
        heads, values = np.flatnonzero(np.diff(slots[crowded], prepend=-1)), values[:, crowded]
        if combine in ("min", "max"):
            combined = (np.fmin if combine == "min" else np.fmax).reduceat(values, heads, axis=1)
        else:
            known = np.add.reduceat(~np.isnan(values), heads, axis=1, dtype=float)
            sums = np.add.reduceat(np.where(np.isnan(values), 0, values), heads, axis=1)
            combined = sums / np.where(known > 0, known if combine == "mean" else 1, np.nan)
        channels[:, slots[crowded][heads]] = combined
    return Collection(by_series(channels, offsets), offsets, readings.channels)
