"""Many series in one flat array."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Collection:
    """Series of any lengths with the same number of channels. It never changes once made.

    Series `s` has `offsets[s + 1] - offsets[s]` points. Its values start at
    `offsets[s] * channels`, one channel after another, so that a C-ordered array of shape
    (n, channels, length) needs no copy.

    Attributes
    ----------
    ids : (n,) array of str, or None
    labels : (n,) array of str, or None
        The classes that a file gave. No clusterer reads them.

    Examples
    --------
    >>> Collection.of([np.zeros((1, 3)), np.ones((1, 5))]).lengths.tolist()
    [3, 5]
    """

    def __init__(
        self,
        values: np.ndarray,
        offsets: np.ndarray,
        channels: int = 1,
        ids: np.ndarray | None = None,
        labels: np.ndarray | None = None,
    ) -> None:
        # A read-only view protects the caller's array, and gives kernels one type to compile for.
        self.values = values.view()
        self.values.setflags(write=False)
        self.offsets = offsets
        self.channels = channels
        self.ids = ids
        self.labels = labels
        self.is_shared = False
        self._derived: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, series: Sequence[np.ndarray] | np.ndarray) -> Collection:
        """From checked float64 series of shape (channels, length), listed or stacked."""
        if isinstance(series, np.ndarray):
            count, channels, length = series.shape
            return cls(series.ravel(), np.arange(count + 1) * length, channels)
        offsets = offsets_of([one.shape[1] for one in series])
        return cls(np.concatenate([one.ravel() for one in series]), offsets, len(series[0]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int | np.integer) -> np.ndarray:
        """One series, of shape (channels, length)."""
        position = range(len(self))[index]
        start, stop = self.offsets[position : position + 2] * self.channels
        return self.values[start:stop].reshape(self.channels, -1)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.values, self.offsets, self.channels, self.ids, self.labels)

    def __repr__(self) -> str:
        return f"<Collection: {self.describe()}>"

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def shortest(self) -> int:
        return int(self.lengths.min())

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max())

    @property
    def equal_lengths(self) -> bool:
        return self.shortest == self.longest

    def describe(self) -> str:
        length = f"{self.longest:,}" if self.equal_lengths else f"{self.shortest:,} to {self.longest:,}"
        channels = f", {self.channels} channels" if self.channels > 1 else ""
        return f"{len(self):,} series of length {length}{channels}"

    def name(self, index: int | np.integer) -> str:
        """How a message refers to a series."""
        return f"series {index if self.ids is None else self.ids[index]}"

    def name_and_length(self, index: int | np.integer) -> str:
        return f"{self.name(index)} ({self.lengths[index]:,} points)"

    def stacked(self) -> np.ndarray:
        """A view of shape (n, channels, length). The lengths must be equal."""
        return self.values.reshape(len(self), self.channels, self.longest)

    def arrays(self) -> np.ndarray | list[np.ndarray]:
        """A copy in users' shapes: one array, or a list if the lengths differ. One channel has no axis."""
        if self.equal_lengths:
            return (self.stacked()[:, 0] if self.channels == 1 else self.stacked()).copy()
        return [(one[0] if self.channels == 1 else one).copy() for one in self]

    def positions(self) -> np.ndarray:
        """Of every point, within its series."""
        return np.arange(self.offsets[-1]) - np.repeat(self.offsets[:-1], self.lengths)

    def by_channel(self) -> np.ndarray:
        """Shape (channels, points): the series end to end."""
        return self.values[None] if self.channels == 1 else self.values[_places(self.offsets, self.channels)]

    def trimmed(self, starts: np.ndarray, ends: np.ndarray) -> Collection:
        positions = self.positions()
        kept = (positions >= np.repeat(starts, self.lengths)) & (positions < np.repeat(ends, self.lengths))
        offsets = offsets_of(ends - starts)
        return self.with_values(by_series(self.by_channel()[:, kept], offsets), offsets)

    def take(self, indices: np.ndarray) -> Collection:
        """The series at these positions, with their ids and labels."""
        offsets = offsets_of(self.lengths[indices])
        if self.equal_lengths:
            values = self.stacked()[indices].ravel()
        else:
            moves = np.repeat(self.offsets[:-1][indices] - offsets[:-1], np.diff(offsets)) * self.channels
            values = self.values[np.arange(offsets[-1] * self.channels) + np.repeat(moves, self.channels)]
        ids, labels = (None if known is None else known[indices] for known in (self.ids, self.labels))
        return Collection(values, offsets, self.channels, ids, labels)

    def take_named(self, indices: np.ndarray) -> Collection:
        """Like `take`, but messages still call a series without an id by its position here."""
        chosen = self.take(indices)
        chosen.ids = indices if chosen.ids is None else chosen.ids
        return chosen

    def anonymous(self) -> Collection:
        return Collection(self.values, self.offsets, self.channels)

    def with_values(self, values: np.ndarray, offsets: np.ndarray | None = None) -> Collection:
        """The same ids and labels on other values."""
        offsets = self.offsets if offsets is None else offsets
        return Collection(values, offsets, self.channels, self.ids, self.labels)

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Something worked out from the series, such as their spectra, at most once."""
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def has_derived(self, key: Hashable) -> bool:
        return key in self._derived

    def fresh(self) -> Collection:
        """The same series for one job, whose derived forms are freed when it ends."""
        return self if self.is_shared else self.with_values(self.values)

    def shared(self) -> Collection:
        """The same series for several jobs, which then work out each distance matrix only once."""
        series = self.fresh()
        series.is_shared = True
        return series


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def by_series(channels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A collection's flat values, from shape (channels, points)."""
    if len(channels) == 1:
        return channels[0]
    values = np.empty(channels.size)
    values[_places(offsets, len(channels))] = channels
    return values


def _places(offsets: np.ndarray, channels: int) -> np.ndarray:
    lengths = np.diff(offsets)
    first_channel = np.arange(offsets[-1]) + np.repeat(offsets[:-1] * (channels - 1), lengths)
    return first_channel + np.arange(channels)[:, None] * np.repeat(lengths, lengths)


def _restore(values: np.ndarray, offsets: np.ndarray, *rest: Any) -> Collection:
    # joblib may hand back read-only maps, for which kernels would compile again.
    return Collection(np.asarray(values), np.array(offsets), *rest)
