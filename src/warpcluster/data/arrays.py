"""Users' arrays and lists into a checked Collection."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from warpcluster.data import memory
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.data.names import role_of
from warpcluster.data.readings import Readings

# Sums of squares of such values stay far from overflow.
LARGEST_VALUE = {"float64": 1e100, "float32": 1e15}


def as_collection(data: Any, channels: int | None = None) -> Collection:
    """Check an (n, length) or (n, channels, length) array, or a list of series of any lengths.

    Trailing NaN is padding. `channels` is the count that the caller expects, if it has one.
    """
    _refuse_tables(data)
    collection = checked(unchecked(data, channels))
    if channels is not None and collection.channels != channels:
        raise InputError(
            f"these series have {collection.channels} channel(s) where {channels} are expected; "
            "the shape is (n, channels, length)"
        )
    return collection


def unchecked(data: Any, channels: int | None = None) -> Collection:
    """With any NaN still in place."""
    if isinstance(data, Collection):
        return data.fresh()
    if isinstance(data, Mapping | Iterator) and not hasattr(data, "tocsr"):
        raise InputError(f"a {type(data).__name__} is not a list of series; make it one, or an array")
    if _is_ragged(data):
        return _from_series(list(data), channels)
    return _from_array(as_floats(data, "the data"), channels)


def is_frame(data: Any) -> bool:
    return hasattr(data, "collect_schema") or hasattr(data, "columns")


def is_long_table(array: np.ndarray) -> bool:
    """Whether the three columns are plainly an id, evenly spaced times, and a value."""
    if array.ndim != 2 or array.shape[1] != 3 or len(array) < 12 or array.dtype.kind not in "iuf":
        return False
    head = array[:100_000]
    if not (head[:, 0] == np.round(head[:, 0])).all():
        return False
    ids, times = np.unique(head[:, 0]), np.unique(head[:, 1])
    is_grid = len(ids) > 1 and len(times) > 3 and len(head) >= 0.8 * len(ids) * len(times)
    is_even = is_grid and np.allclose(np.diff(times), times[1] - times[0])
    return is_even and len(np.unique(head[:, :2], axis=0)) == len(head)


def _refuse_tables(data: Any) -> None:
    """Ids, labels and times must never be clustered as values, nor readings as if they had no gaps."""
    advice = "pass it to wc.cluster, or take the series out with wc.read"
    if isinstance(data, Readings) and data.times is not None and not data.is_evenly_spaced():
        raise InputError("these readings have gaps or repeats in time; pass them to wc.cluster, or through wc.Resample")
    if isinstance(data, str | os.PathLike):
        raise InputError(f"{str(data)!r} is text, not series; if it names a file, {advice}")
    if is_frame(data):
        for name in data.columns:
            if role_of(str(name)) in ("id", "time", "label"):
                raise InputError(f"the table's column {name!r} is not a point of a series; {advice}")
    if getattr(data, "shape", ())[1:] == (3,) and is_long_table(np.asarray(data)):
        raise InputError(f"this is a long table of id, time and value, and its rows are not series; {advice}")


def as_collections(first: Any, second: Any) -> tuple[Collection, Collection]:
    """Two collections with the same channels. One may settle how to read the other's single columns."""
    one, other = as_collection(first), as_collection(second)
    if one.channels < other.channels:
        return as_collection(first, other.channels), other
    return one, other if one.channels == other.channels else as_collection(second, one.channels)


def as_pair(x: Any, y: Any) -> Collection:
    """Two series, each of shape (length,) or (channels, length)."""
    pair = _from_series([x, y], None, ("x", "y"))
    return checked(Collection(pair.values, pair.offsets, pair.channels, np.array(["x", "y"])))


def as_weights(weights: Any, count: int, name: str = "sample_weight") -> np.ndarray:
    if weights is None:
        return np.ones(count)
    values = as_floats(weights, name)
    values = np.full(count, values) if values.ndim == 0 else values.copy()
    if values.shape != (count,):
        raise InputError(f"{name} has shape {values.shape}, but there are {count} series")
    bad = np.flatnonzero(~((values >= 0) & (values <= LARGEST_VALUE["float64"])))
    if len(bad):
        raise InputError(f"{name} must be finite and not negative, but series {bad[0]} has {values[bad[0]]}")
    if not values.any():
        raise InputError(f"{name} is zero for every series; at least one weight must be above zero")
    return values


def checked(collection: Collection) -> Collection:
    """Without its padding, and with every value a usable number."""
    if _in_range(collection.values, "float64"):
        return collection
    collection = without_padding(collection)
    peaks = np.fmax.reduceat(collection.values, collection.offsets[:-1] * collection.channels)
    if np.isnan(peaks).any():
        raise InputError(f"{collection.name(np.argmax(np.isnan(peaks)))} is empty: all its values are NaN")
    check_values(collection, "float64")
    return collection


def check_values(collection: Collection, dtype: str) -> None:
    if _in_range(collection.values, dtype):
        return
    flat = int(np.argmin(np.abs(collection.values) <= LARGEST_VALUE[dtype]))
    index = int(np.searchsorted(collection.offsets * collection.channels, flat, side="right")) - 1
    channel, position = divmod(flat - collection.offsets[index] * collection.channels, collection.lengths[index])
    place = f"position {position}" + (f" of channel {channel}" if collection.channels > 1 else "")
    value = collection.values[flat]
    if np.isfinite(value):
        advice = f"rescale the data, since {dtype} distances take values up to {LARGEST_VALUE[dtype]:g}"
    else:
        advice = "fill gaps first, for example by linear interpolation (NaN is padding only at the end)"
    shown = "NaN" if np.isnan(value) else f"{value:g}"
    raise InputError(f"{collection.name(index)} has {shown} at {place} (counted from 0): {advice}")


def _in_range(values: np.ndarray, dtype: str) -> bool:
    return bool(values.min() >= -LARGEST_VALUE[dtype] and values.max() <= LARGEST_VALUE[dtype])


def without_padding(collection: Collection) -> Collection:
    """Each series up to its last point that has a value. One that has none keeps its first."""
    if not np.isnan(collection.values[collection.offsets[1:] * collection.channels - 1]).any():
        return collection
    is_present = ~np.isnan(collection.by_channel()).all(axis=0)
    ends = np.maximum.reduceat(np.where(is_present, collection.positions() + 1, 1), collection.offsets[:-1])
    return collection.trimmed(np.zeros_like(ends), ends)


def _is_ragged(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(hasattr(one, "__len__") for one in data)
    is_vector = getattr(data, "ndim", None) == 1 and getattr(data, "dtype", None) == np.dtype(object)
    return is_vector and _is_ragged(list(data))


def as_floats(data: Any, name: str) -> np.ndarray:
    if hasattr(data, "tocsr"):
        raise InputError(f"{name} is a sparse matrix, which is not supported; call .toarray() first")
    is_ready = isinstance(data, np.ndarray) and data.dtype == np.float64
    if not is_ready and hasattr(data, "size") and hasattr(data, "dtype"):
        advice = "use partial_fit, or KMeans on a Dask array"
        memory.require(8 * data.size, f"{name}, as float64 on one machine,", advice)
    try:
        array = np.asarray(data)
        if array.dtype.kind not in "cmM":
            array = array.astype(np.float64, copy=False)
    except ValueError as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must hold real numbers")
    if array.dtype.kind in "mM":
        raise InputError(f"{name} holds dates or times where values are expected")
    return np.where(data.mask, np.nan, array) if isinstance(data, np.ma.MaskedArray) else array


def _from_array(array: np.ndarray, channels: int | None) -> Collection:
    if array.ndim and not len(array):
        raise InputError("the data holds no series")
    if array.ndim not in (2, 3):
        raise InputError(
            f"expected many series, of shape (n, length) or (n, channels, length), not {array.shape}. "
            "Reshape your data: one series x is [x]"
        )
    if not array.size:
        raise InputError(f"the series are empty: 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    is_time_first = array.ndim == 3 and array.shape[2] == 1 and array.shape[1] != channels
    return Collection.of(array.reshape(len(array), 1, -1) if array.ndim == 2 or is_time_first else array)


def _from_series(given: list[Any], channels: int | None, names: Sequence[str] = ()) -> Collection:
    def name(index: int) -> str:
        return f"series {names[index] if names else index}"

    series = [as_floats(one, name(index)) for index, one in enumerate(given)]
    for index, one in enumerate(series):
        if one.ndim not in (1, 2):
            raise InputError(f"{name(index)} has shape {one.shape}, not (length,) or (channels, length)")
        if not one.size:
            raise InputError(f"{name(index)} is empty")
    if _are_columns(series, channels):
        series = [one.ravel() for one in series]
    series = [one[None] if one.ndim == 1 else one for one in series]
    for index, one in enumerate(series):
        if len(one) != len(series[0]):
            raise InputError(
                f"{name(index)} has {len(one)} channel(s) but {name(0)} has {len(series[0])}; "
                "the shape of a series is (channels, length)"
            )
    return Collection.of(series)


def _are_columns(series: list[np.ndarray], channels: int | None) -> bool:
    """Whether shapes (length, 1) mean one channel. Only (2, 1) throughout is read as single points."""
    if not all(one.ndim == 1 or one.shape[1] == 1 for one in series):
        return False
    return {one.shape for one in series} != {(channels or 2, 1)}
