"""What every measure offers, and the register of measures by name."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

from warpcluster.data import memory
from warpcluster.data.checks import InputError, check_flag, check_real, check_whole
from warpcluster.data.collection import Collection
from warpcluster.engine import placement, workers
from warpcluster.measures.alignment import Alignment
from warpcluster.measures.tiles import Tiling

MEASURES: dict[str, type[Measure]] = {}
M = TypeVar("M", bound="Measure")


def parameter(default: Any, minimum: float = -math.inf, check: Callable[[str, Any], Any] | None = None) -> Any:
    """A measure's parameter: a flag if its default is one, else a finite number of at least `minimum`.

    Examples
    --------
    >>> parameter(1.0, minimum=0).default
    1.0
    """
    check = check or (check_flag if isinstance(default, bool) else partial(check_real, minimum=minimum))
    return field(default=default, metadata={"check": check})


def check_samples(name: str, value: Any) -> int:
    """A count of points, which may be written 3.0."""
    is_whole_float = isinstance(value, float) and value.is_integer()
    if isinstance(value, float) and 0 < value < 1:
        hint = "; for a fraction of the length use window" if name == "radius" else ""
        raise InputError(f"{name}={value} looks like a fraction, but {name} is a whole number of samples{hint}")
    return check_whole(name, int(value) if is_whole_float else value, 0)


@dataclass_transform(kw_only_default=True, frozen_default=True)
def register(cls: type[M]) -> type[M]:
    """Class decorator: make a measure's annotated attributes its parameters, and `metric=cls.name` find it.

    Examples
    --------
    >>> import warpcluster as wc
    >>> @wc.register
    ... class Frechet(wc.Elastic):
    ...     name = "frechet"
    ...     symmetric = True
    ...     def cell(self, at):
    ...         return wc.most(at.gap, at.best(at.diagonal, at.up, at.left))
    >>> wc.distance([0, 1, 5], [0, 3], metric="frechet")
    2.0
    """
    if "name" not in vars(cls):
        raise InputError(f'{cls.__name__} needs a name of its own, such as name = "{cls.__name__.lower()}"')
    known = MEASURES.get(cls.name.lower())
    if known is not None and known.__module__.startswith("warpcluster.") and known.__name__ != cls.__name__:
        raise InputError(f"the name {cls.name!r} belongs to a built-in measure")
    MEASURES[cls.name.lower()] = dataclass(frozen=True, kw_only=True)(cls)
    return cls


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A dissimilarity with its parameters. The class attributes state the laws that shortcuts rely on."""

    name: ClassVar[str]
    symmetric: ClassVar[bool] = False  # d(x, y) = d(y, x)
    is_sum_of_squares: ClassVar[bool] = False  # embeddings need not square it
    loss_is_square: ClassVar[bool] = False  # its average lowers the sum of d², not of d
    needs_equal_lengths: ClassVar[bool] = False
    least_length: ClassVar[int] = 1
    average: ClassVar[str] = "mean"  # the one that belongs to it

    def __post_init__(self) -> None:
        for known in fields(self):
            value = getattr(self, known.name)
            if "check" in known.metadata and not (value is None and known.default is None):
                object.__setattr__(self, known.name, known.metadata["check"](known.name, value))

    def __getstate__(self) -> dict[str, Any]:
        return self.parameters()  # never addresses of compiled code

    def parameters(self) -> dict[str, Any]:
        return {known.name: getattr(self, known.name) for known in fields(self)}

    def obeys_triangle(self, channels: int) -> bool:
        """Whether d(x, z) <= d(x, y) + d(y, z) always holds, with these parameters."""
        return False

    def never_negative(self) -> Measure:
        """The form to use where distances serve as weights or lengths."""
        return self

    def require_finite(self, distances: np.ndarray, name_pair: Callable[..., str]) -> np.ndarray:
        """Refuse a pair that no path joins. `name_pair` takes its index in `distances`."""
        if distances.size and not distances.max() < math.inf:
            pair = name_pair(*np.unravel_index(np.argmax(distances), distances.shape))
            raise InputError(f"{self.name} allows no path between {pair}; raise itakura_max_slope, or use window")
        return distances

    def squared(self, distances: np.ndarray) -> np.ndarray:
        """What an embedding takes for squared lengths."""
        return np.maximum(distances, 0) if self.is_sum_of_squares else distances * distances

    def loss(self, distances: np.ndarray) -> np.ndarray:
        return distances * distances if self.loss_is_square else distances

    def check(self, xs: Collection, ys: Collection | None = None) -> None:
        """Refuse series that this measure cannot compare."""
        for series in (xs,) if ys is None else (xs, ys):
            if series.shortest < self.least_length:
                raise InputError(
                    f"{self.name} needs at least {self.least_length} points, "
                    f"but {series.name(np.argmin(series.lengths))} has {series.shortest}"
                )
            length = xs.lengths[0]
            if self.needs_equal_lengths and not series.shortest == series.longest == length:
                odd = np.argmax(series.lengths != length)
                raise InputError(
                    f"{self.name} needs equal lengths, but {series.name(odd)} has {series.lengths[odd]} points "
                    f"where {length} are expected; use an elastic measure such as msm or dtw"
                )

    def matrix(self, xs: Collection, ys: Collection | None = None, dtype: str = "float64") -> np.ndarray:
        """d(xs[i], ys[j]) for all i and j. Without `ys`, xs against itself."""
        shape = (len(xs), len(xs if ys is None else ys))
        memory.require(
            shape[0] * shape[1] * np.dtype(dtype).itemsize,
            f"a matrix of {shape[0]:,} by {shape[1]:,} distances",
            "take a sample, let pairwise write to disk with out=, or use k-means or CLARA, which need no matrix",
        )
        out = np.empty(shape, dtype)
        client, others = placement.client(), xs if ys is None else ys
        if client is not None and out.size * self.pair_seconds(xs, others) > workers.LEAST_SECONDS:
            Tiling(self, xs, ys, dtype, fewest=12 * len(workers.slots(client))).fill(out)
        else:
            self._fill(xs, others, out, mirrored=ys is None and self.symmetric)
        return out

    def listed(
        self, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray, dtype: str = "float64"
    ) -> np.ndarray:
        """d(xs[i[p]], ys[j[p]]) for each p. `dtype` is the precision that will do."""
        raise NotImplementedError

    def quick(self, x: np.ndarray, y: np.ndarray) -> float:
        """The distance of two unchecked flat float64 series, or NaN to ask for the checked route."""
        return math.nan

    def quick_alignment(self, x: np.ndarray, y: np.ndarray) -> Alignment | None:
        """Likewise; None asks for the checked route."""
        return None

    def align(self, pair: Collection) -> Alignment:
        raise NotImplementedError

    def seconds(self, n: float, m: float, channels: int) -> float:
        """About how long one pair takes in a batch. It only guides how work is shared out."""
        raise NotImplementedError

    def pair_seconds(self, xs: Collection, ys: Collection) -> float:
        return self.seconds(int(xs.offsets[-1]) / len(xs), int(ys.offsets[-1]) / len(ys), xs.channels)

    def _fill(self, xs: Collection, ys: Collection, out: np.ndarray, mirrored: bool) -> None:
        raise NotImplementedError
