"""The public functions: one distance, a matrix of them, or an alignment."""

import os
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from warpcluster.data.arrays import as_collection, as_collections, as_pair, check_values
from warpcluster.data.checks import InputError
from warpcluster.data.files import check_outputs
from warpcluster.engine import placement
from warpcluster.measures.alignment import Alignment
from warpcluster.measures.base import MEASURES, Measure
from warpcluster.measures.lookup import get_measure
from warpcluster.measures.tiles import Tiling

_FLOAT64 = np.dtype("float64")


def distance(x: Any, y: Any, metric: str | Measure = "dtw", **params: Any) -> float:
    """The distance between two series.

    Parameters
    ----------
    x, y : arrays of shape (length,) or (channels, length)
    metric : str
        A name from docs/measures.md.
    **params
        The measure's parameters, such as `window=0.1` or `c=0.5`.

    Examples
    --------
    >>> distance([0, 0, 1, 0], [0, 1, 0], metric="msm", c=0.5)
    0.5
    """
    measure = _measure(metric, params)
    if _is_plain(x) and _is_plain(y):
        value = measure.quick(_compact(x), _compact(y))
        if value == value:
            return value
    pair = as_pair(x, y)
    measure.check(pair)
    return float(measure.listed(pair, pair, np.array([0]), np.array([1]))[0])


def pairwise(
    X: Any,
    Y: Any = None,
    metric: str | Measure = "dtw",
    *,
    n_jobs: int | None = None,
    dtype: Any = "float64",
    device: str = "cpu",
    client: Any = None,
    out: str | os.PathLike[str] | None = None,
    **params: Any,
) -> np.ndarray:
    """The distance of every series of X to every series of Y, or of X.

    Parameters
    ----------
    X, Y : arrays of shape (n, length) or (n, channels, length), or lists of series of any lengths
    metric : str
        A name from docs/measures.md.
    n_jobs : int, optional
        Threads; by default every core that the process may use. It never changes the result.
    dtype : "float64" or "float32"
        float32 makes elastic measures about twice as fast, with about 5 correct digits.
    device : "cpu" or "cuda"
    client : dask.distributed.Client, optional
        Its workers each fill some tiles of the matrix.
    out : path, optional
        A .npy file to fill in tiles and return as a memory map. After an interruption the same call resumes.
    **params
        The measure's parameters.

    Returns
    -------
    (n, n) or (n, n_Y) array

    Examples
    --------
    >>> pairwise([[0, 1, 2], [0, 1, 1, 2], [2, 1]], metric="dtw")
    array([[0., 0., 5.],
           [0., 0., 5.],
           [5., 5., 0.]])
    """
    measure = _measure(metric, params)
    precision = _precision(dtype)
    xs, ys = (as_collection(X), None) if Y is None else as_collections(X, Y)
    measure.check(xs, ys)
    for series in (xs, ys):
        if series is not None and precision == "float32":
            check_values(series, precision)
    with placement.running(n_jobs, device, client):
        if out is None:
            return measure.matrix(xs, ys, precision)
        if not isinstance(out, str | os.PathLike):
            raise InputError(f"out must be the path of a .npy file, not {type(out).__name__}")
        check_outputs([Path(out)], [getattr(given, "filename", None) for given in (X, Y)])
        return Tiling(measure, xs, ys, precision).write(Path(out))


def align(x: Any, y: Any, metric: str | Measure = "dtw", **params: Any) -> Alignment:
    """The distance between two series, with the best way of pairing their points.

    Parameters are those of `distance`. The result has `.distance` and `.path`, a (steps, 2) array of indices.

    Examples
    --------
    >>> align([0, 1, 2], [0, 1, 1, 2]).path.tolist()
    [[0, 0], [1, 1], [1, 2], [2, 3]]
    """
    measure = _measure(metric, params)
    if _is_plain(x) and _is_plain(y) and (found := measure.quick_alignment(_compact(x), _compact(y))):
        return found
    pair = as_pair(x, y)
    measure.check(pair)
    return measure.align(pair)


def _is_plain(series: Any) -> bool:
    return type(series) is np.ndarray and series.ndim == 1 and series.dtype is _FLOAT64


def _compact(series: np.ndarray) -> np.ndarray:
    """A copy, if need be, saves compiling for strided and for read-only arrays too."""
    return series if series.flags.carray else series.copy()


def _precision(dtype: Any) -> str:
    for name in ("float64", "float32"):
        if dtype in (name, np.dtype(name).type):
            return name
    if dtype is float:
        return "float64"
    raise InputError(f'dtype must be "float64" or "float32", not {dtype!r}')


def _measure(metric: str | Measure, params: dict[str, Any]) -> Measure:
    try:
        return _remembered(MEASURES[metric], **params)  # type: ignore[index, arg-type]
    except (KeyError, TypeError):  # not a plain name, or a value that cannot be a key
        return get_measure(metric, params)


@lru_cache(maxsize=256, typed=True)
def _remembered(kind: type[Measure], /, **params: Hashable) -> Measure:
    """Checking parameters takes longer than a short distance does."""
    return get_measure(kind.name, params)
