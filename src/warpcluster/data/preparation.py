"""From readings to series that can be clustered, in steps that say what they did."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from warpcluster.data import grid
from warpcluster.data.arrays import check_values
from warpcluster.data.checks import InputError, check_choice, check_flag, check_real, check_whole
from warpcluster.data.collection import Collection
from warpcluster.data.gaps import fill_gaps
from warpcluster.data.readings import DAY, Readings, Times
from warpcluster.data.scaling import coarsened, standardised

_LEAST_PIECES_TO_SHOW_CLOSED_HOURS = 5


@dataclass
class Prepared:
    """Every array has a row for each series, also for those set aside. `series` holds the others."""

    series: Collection
    ids: np.ndarray
    classes: np.ndarray | None = None
    sources: np.ndarray | None = None  # with a split: the id that each piece came from, and its start
    starts: np.ndarray | None = None
    first_times: np.ndarray | None = None
    keeps_length: bool = False  # so that missing readings at either end are gaps
    reasons: dict[int, str] = field(default_factory=dict)
    axis: Times | None = None  # of the longest series; with a split, since the start of the piece
    notes: list[str] = field(default_factory=list)

    @property
    def kept(self) -> np.ndarray:
        return np.delete(np.arange(len(self.ids)), list(self.reasons))

    def set_aside(self, reasons: dict[int, str], rest: Collection) -> None:
        """`reasons` is by position in `series`."""
        kept = self.kept
        self.reasons |= {int(kept[at]): reason for at, reason in reasons.items()}
        self.series = rest
        if not len(rest):
            at, reason = min(self.reasons.items())
            raise InputError(
                f"no series is usable. The first, {self.ids[at]}, is not because {reason}. See --max-gap and --resample"
            )


@dataclass(frozen=True)
class Preparation:
    """The steps, as `cluster` documents them. The last four fields are learnt from the fitted data."""

    split: Any = None
    resample: Any = None
    combine: str = "mean"
    timezone: str | None = None
    max_gap: int | None = None
    normalise: bool = True
    step: float | None = None
    slots: tuple[int, ...] | None = None  # the points of a piece at which there ever are readings
    utc_offsets: tuple[int, int] | None = None  # the least and the greatest, in minutes
    coarsening: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "combine", check_choice("combine", self.combine, grid.COMBINATIONS))
        object.__setattr__(self, "normalise", check_flag("normalise", self.normalise))
        if self.max_gap is not None:
            object.__setattr__(self, "max_gap", check_whole("max_gap", self.max_gap, 0))
        check_real("coarsening", check_whole("coarsening", self.coarsening, 1), 1, 1e9)
        for name in ("split", "resample", "timezone"):
            if not isinstance(value := getattr(self, name), str | Real | None):
                raise InputError(f'{name} must be spelt as text, such as "day", "1h" or "UTC"; not {value!r}')
        if self.step is not None:
            check_real("step", self.step, 1e-300)
        if self.slots is not None:  # a model file gives lists
            object.__setattr__(self, "slots", tuple(check_whole("slots", slot, 0) for slot in self.slots))
        if self.utc_offsets is not None:
            low, high = (check_whole("utc_offsets", offset, -1440) for offset in self.utc_offsets)
            object.__setattr__(self, "utc_offsets", (low, high))

    def apply(
        self, readings: Readings, is_fitted: bool = False, coarsening: Callable[[Collection], int] | None = None
    ) -> tuple[Prepared, Preparation]:
        """Every step, and these steps with what they learnt. `coarsening` picks its factor from the filled series."""
        prepared, learnt = self.even(readings, is_fitted)
        learnt._fill(prepared)
        if coarsening is not None:
            learnt = replace(learnt, coarsening=coarsening(prepared.series))
        learnt._scale(prepared)
        return prepared, learnt

    def even(self, readings: Readings, is_fitted: bool = False) -> tuple[Prepared, Preparation]:
        """The first step: the series at even times and in pieces, still with gaps."""
        ids = np.arange(len(readings)).astype(str) if readings.ids is None else readings.ids
        prepared = Prepared(readings.anonymous(), ids, readings.labels, notes=list(readings.notes))
        known = readings.times or readings.header_times
        is_asked = any(one is not None for one in (self.split, self.resample, self.timezone))
        if not is_asked and (known is None or readings.longest < 2):
            return prepared, self
        offsets = self._stated_offsets(known, prepared.notes)
        readings = grid.in_zone(readings, self.timezone)
        times = readings.point_times()
        found = self._on_even_times(readings, times, is_fitted, prepared.notes)
        learnt = self if is_fitted else replace(self, step=found.step, utc_offsets=offsets)
        prepared.series, prepared.first_times = found.series, found.starts
        if self.split is not None:
            return prepared, learnt._name_pieces(prepared, found, times.on_clock, is_fitted)
        prepared.keeps_length = bool(readings.header_times and readings.header_times.are_durations)
        prepared.axis = _whole_axis(readings, times, found)
        return prepared, learnt

    def _stated_offsets(self, times: Times | None, notes: list[str]) -> tuple[int, int] | None:
        if times is None or times.utc_offsets is None:
            if self.timezone:
                notes.append(f"The times state no offset, so they are taken to be in {self.timezone} already.")
            return None
        offsets = int(times.utc_offsets.min()), int(times.utc_offsets.max())
        if self.timezone:
            notes.append(f"Times are in {self.timezone}.")
        else:
            self._check_offsets(offsets)
            notes.append("Times are as written, without their offsets; see --timezone.")
        return offsets

    def _on_even_times(self, readings: Readings, times: Times, is_fitted: bool, notes: list[str]) -> grid.Gridded:
        step = self._step(readings, times, is_fitted)
        if step is None and not self._splits_by_time:
            found = grid.in_order(readings, times, self.split, self.combine)
        else:
            found = grid.on_grid(readings, times, step, self.split, self.combine)
        if found.repeats:
            notes.append(f"Took the {self.combine} where a time came again ({found.repeats:,} readings).")
        if found.step is None:
            notes.append("The times are uneven, so only their order is used; see --resample.")
        elif step is not None and step > 1.25 * grid.native_step(readings, times):
            notes.append(f"Resampled to the {self.combine} of every {grid.spoken(step, times.on_clock)}.")
        return found

    @property
    def _splits_by_time(self) -> bool:
        return self.split is not None and grid.as_count(self.split) is None

    def _check_offsets(self, new: tuple[int, int]) -> None:
        """Days would start at another moment than the fitted ones did. A change of the clocks is no such case."""
        if self.utc_offsets is None or not self._splits_by_time:
            return
        low, high = self.utc_offsets
        is_one_utc = (new == (0, 0)) != (low == high == 0) and not (low <= 0 <= high and new[0] <= 0 <= new[1])
        if is_one_utc or new[0] < high - 60 - (high - low) or new[1] > low + 60 + (high - low):
            raise InputError(
                f"these times are {new[0] / 60:+g} h from UTC, but the fitted ones were {low / 60:+g} h, so days would "
                "not match; give the fitted times' zone as --timezone"
            )

    def _step(self, readings: Readings, times: Times, is_fitted: bool) -> float | None:
        if self.resample is not None:
            count = grid.as_count(self.resample)
            if (count is None) != times.on_clock:
                wanted = "a duration such as 1h" if times.on_clock else "a number, since these times are no dates"
                raise InputError(f"resample must be {wanted}, not {self.resample!r}")
            if count is None:
                return grid.parse_duration("resample", self.resample)
            return check_real("resample", count, 1e-12)
        if not is_fitted or self.step is None or isinstance(self.step, int) != times.on_clock:
            return None
        is_alike = 0.8 < grid.native_step(readings, times) / self.step < 1.25
        return None if is_alike and not self._splits_by_time else self.step

    def _name_pieces(self, prepared: Prepared, found: grid.Gridded, on_clock: bool, is_fitted: bool) -> Preparation:
        import polars as pl

        distinct, codes = np.unique(found.starts, return_inverse=True)
        spelt = Times(distinct).spelt()
        sources = pl.Series(prepared.ids.tolist(), dtype=pl.String).gather(found.sources)
        prepared.sources, prepared.starts = prepared.ids[found.sources], np.array(spelt, object)[codes]
        prepared.ids = (sources + "/" + pl.Series(spelt).gather(codes)).to_numpy()
        prepared.keeps_length = True
        prepared.classes = None if prepared.classes is None else prepared.classes[found.sources]
        values, slots = found.series.stacked(), self.slots
        by = f"every {self.split} points" if grid.as_count(self.split) else f"by {self.split}"
        pace = f", a point every {grid.spoken(found.step, on_clock)}" if found.step else ""
        prepared.notes.append(f"Split {by} into {found.series.describe()}{pace}.")
        if not is_fitted and len(values) >= _LEAST_PIECES_TO_SHOW_CLOSED_HOURS:
            is_used = ~np.isnan(np.fmax.reduce(values, axis=(0, 1)))
            slots = None if is_used.all() or is_used.sum() < 2 else tuple(np.flatnonzero(is_used).tolist())
        if slots is not None and not (slots and max(slots) < values.shape[2]):
            raise InputError("these pieces are shorter than the ones that were fitted")
        if slots is not None:
            prepared.series = Collection.of(values[:, :, slots])
            prepared.notes.append(
                f"Left out {values.shape[2] - len(slots)} points of each, at which the fitted data never had a reading."
            )
        is_week = self._splits_by_time and values.shape[2] * (found.step or 0) == 7 * DAY
        prepared.axis = Times(np.array(slots or range(values.shape[2])) * (found.step or 1.0), None, is_week)
        return replace(self, slots=slots)

    def _fill(self, prepared: Prepared) -> None:
        filled = fill_gaps(prepared.series, self.max_gap, prepared.keeps_length)
        prepared.set_aside(filled.reasons, filled.series)
        lengths = prepared.series.lengths
        if (is_stub := lengths < min(3, np.median(lengths) / 4)).any():
            reasons = {int(at): f"it has only {lengths[at]} point(s)" for at in np.flatnonzero(is_stub)}
            prepared.set_aside(reasons, prepared.series.take(np.flatnonzero(~is_stub)))
        prepared.series.ids = prepared.ids[prepared.kept]
        check_values(prepared.series, "float64")
        if filled.points:
            prepared.notes.append(f"Filled {filled.points:,} missing points by straight lines.")

    def _scale(self, prepared: Prepared) -> None:
        if self.coarsening > 1:
            prepared.series = coarsened(prepared.series, self.coarsening)
            prepared.axis = prepared.axis and prepared.axis._replace(stamps=prepared.axis.stamps[:: self.coarsening])
            prepared.notes.append(
                f"The series are long, so every {self.coarsening} points were averaged into one; see --coarsen."
            )
        if self.normalise:
            prepared.series, _, deviations = standardised(prepared.series)
            flat = int((deviations == 0).all(axis=1).sum())
            prepared.notes.append(
                "Z-normalised each series, so that shape counts and size does not; see --no-normalise."
            )
            prepared.notes += [f"{flat:,} series are constant, and became all zeros."] * bool(flat)


def _whole_axis(readings: Readings, times: Times, found: grid.Gridded) -> Times:
    at = int(np.argmax(found.series.lengths))
    own = np.unique(times.stamps[readings.offsets[at] : readings.offsets[at + 1]])
    length = found.series.longest
    stamps = own if len(own) == length else np.linspace(found.starts[at], own[-1], length).astype(own.dtype)
    # Series that start at different times share only the time since their starts.
    is_shared = np.mean(found.starts == found.starts[at]) > 0.5
    return Times(stamps if is_shared else stamps - stamps[0])
