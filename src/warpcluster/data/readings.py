"""Series as a file gives them: with their times, their gaps, and what was noticed on the way in."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from warpcluster.data.collection import Collection

SECOND = 1_000_000
DAY = 86_400 * SECOND


class Times(NamedTuple):
    """Clock times are whole microseconds since 1970 on the wall clock. Other times are floats."""

    stamps: np.ndarray
    utc_offsets: np.ndarray | None = None  # in minutes, if the times state them
    is_week: bool = False  # they count from the start of a Monday

    @property
    def on_clock(self) -> bool:
        return self.stamps.dtype.kind == "i"

    @property
    def are_durations(self) -> bool:
        """Since the start of a day, a week or a series, and so no dates."""
        return self.on_clock and 0 <= int(self.stamps[0]) < 7 * DAY

    def spelt(self) -> list[str]:
        if not self.on_clock:
            return [f"{stamp:.12g}" for stamp in self.stamps]
        sizes = (("D", DAY), ("m", 60 * SECOND), ("s", SECOND), ("us", 1))
        unit: Any = next(name for name, size in sizes[self.are_durations :] if not (self.stamps % size).any())
        texts = np.datetime_as_string(self.stamps.astype("datetime64[us]"), unit).tolist()
        if not self.are_durations:
            return texts
        days = self.stamps // DAY
        return [f"{day}d " * bool(days.any()) + text[11:] for day, text in zip(days, texts, strict=True)]

    def take(self, positions: np.ndarray) -> "Times":
        return Times(self.stamps[positions], None if self.utc_offsets is None else self.utc_offsets[positions])


@dataclass(frozen=True)
class ReadOptions:
    """What a user says of a table. `read` documents each."""

    layout: str | None = None
    id: tuple[str, ...] | None = None
    time: tuple[str, ...] | None = None
    value: tuple[str, ...] | None = None
    label: str | None = None
    dayfirst: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def over(self, other: "ReadOptions") -> "ReadOptions":
        return replace(other, **{name: value for name, value in vars(self).items() if value is not None})


class Readings(Collection):
    """A collection in which NaN is a missing reading, and each series is in time order.

    Attributes
    ----------
    times : Times or None
        One for each point.
    header_times : Times or None
        One for each position, where the series are rows under a header of times.
    channel_names : tuple of str
    notes : tuple of str
        The first says how the file was understood.
    """

    times: Times | None = None
    header_times: Times | None = None
    channel_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    source: Path | None = None
    options: ReadOptions = ReadOptions()  # with the spellings that the file itself settled

    @classmethod
    def around(cls, series: Collection, **facts: object) -> "Readings":
        readings = cls(series.values, series.offsets, series.channels, series.ids, series.labels)
        for name, value in facts.items():
            setattr(readings, name, value)
        return readings

    def __reduce__(self) -> tuple[object, ...]:
        facts = ("times", "header_times", "channel_names", "notes", "options", "source")
        return Readings.around, (self.with_values(self.values),), {name: getattr(self, name) for name in facts}

    def point_times(self) -> Times:
        """Positions stand in where the file has no times."""
        if self.times is not None:
            return self.times
        positions = self.positions()
        return Times(positions.astype(float)) if self.header_times is None else self.header_times.take(positions)

    def is_evenly_spaced(self) -> bool:
        """Or all at the same times, as monthly figures are."""
        stamps = self.point_times().stamps
        steps = np.delete(np.diff(stamps), self.offsets[1:-1] - 1)
        if not len(steps) or steps.max() <= 1.25 * steps.min():
            return True
        are_shared = self.equal_lengths and (stamps.reshape(len(self), -1) == stamps[: self.longest]).all()
        return bool(steps.min() > 0 and are_shared)
