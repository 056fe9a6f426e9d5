"""What the elastic measures share: bands, channels, and the way to the engine."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from importlib import import_module
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from warpcluster.data.checks import InputError, check_real
from warpcluster.data.collection import Collection
from warpcluster.engine import batch, paths, placement
from warpcluster.engine.recurrence import Recurrence
from warpcluster.engine.sweeps import Problem
from warpcluster.engine.values import Value
from warpcluster.measures.alignment import Alignment
from warpcluster.measures.base import Measure, check_samples, parameter

_CONSTRAINTS = ("window", "radius", "itakura_max_slope")
_MOST_QUICK_CELLS = 2e8  # a longer pair needs a thread of its own, so that Ctrl-C works


def _batches() -> Any:
    return import_module("warpcluster.engine.cuda.batch") if placement.device() == "cuda" else batch


def _check_window(name: str, value: Any) -> float:
    if isinstance(value, Real) and (float(value) > 1 or (isinstance(value, Integral) and value == 1)):
        raise InputError(
            f"window is a fraction of the length, from 0.0 to 1.0, not {value!r}; "
            f"for a number of samples use radius={value!r}"
        )
    return check_real(name, value, 0, 1)


@dataclass(frozen=True, kw_only=True)
class Elastic(Measure, Recurrence):
    """Base of a measure that fills a table. A subclass gives its `name`, its parameters and `cell`.

    See `register` for an example.
    """

    window: float | None = parameter(None, check=_check_window)
    radius: int | None = parameter(None, check=check_samples)
    itakura_max_slope: float | None = parameter(None, check=partial(check_real, minimum=1))
    independent: bool = parameter(False)

    average = "barycentre"
    has_gaps: ClassVar[bool] = False  # a step along one series skips a point, and does not repeat its partner

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [name for name in _CONSTRAINTS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"give one constraint, not {' and '.join(given)}")

    @cached_property
    def problem(self) -> Problem:
        return self._pose()

    def _pose(self) -> Problem:
        return Problem(self, self.independent, self.window, self.radius, self.itakura_max_slope)

    def tabled(self, series: Collection) -> Collection:
        """The series that the table compares."""
        return series

    def untabled(self, tabled: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The series closest to `near` whose tabled form is the one given."""
        return tabled

    def numbers(self) -> Sequence[float]:
        return [getattr(self, name) for name in self._number_names]

    def with_numbers(self, numbers: Sequence[Value]) -> Self:
        staged = copy.copy(self)
        vars(staged).update(zip(self._number_names, numbers, strict=True))
        return staged

    def form(self) -> tuple[Any, ...]:
        varying = (*self._number_names, *_CONSTRAINTS)
        return type(self), tuple(item for item in self.parameters().items() if item[0] not in varying)

    @cached_property
    def _number_names(self) -> list[str]:
        own = [known.name for known in fields(self) if known.name not in _CONSTRAINTS]
        return [name for name in own if type(getattr(self, name)) in (int, float)]

    def seconds(self, n: float, m: float, channels: int) -> float:
        return self.problem.seconds(n, m, channels)

    def _fill(self, xs: Collection, ys: Collection, out: np.ndarray, mirrored: bool) -> None:
        xs, ys = self.tabled(xs), self.tabled(ys)
        if mirrored:
            _batches().triangle(self.problem, xs, out)
        elif self.symmetric and len(xs) > len(ys):  # the more numerous side fills the lanes better
            _batches().cross(self.problem, ys, xs, out.T)
        else:
            _batches().cross(self.problem, xs, ys, out)

    def listed(
        self, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray, dtype: str = "float64"
    ) -> np.ndarray:
        if self.symmetric and len(xs) > len(ys):
            xs, ys, i, j = ys, xs, j, i
        out = np.empty(len(i), dtype)
        if len(out):
            _batches().listed(self.problem, self.tabled(xs), self.tabled(ys), i, j, out)
        return out

    def quick(self, x: np.ndarray, y: np.ndarray) -> float:
        if not 0 < len(x) * len(y) < _MOST_QUICK_CELLS:
            return math.nan
        return batch.single(self.problem, x, y)

    def quick_alignment(self, x: np.ndarray, y: np.ndarray) -> Alignment | None:
        is_plain = self.parts == 1 and type(self).tabled is Elastic.tabled
        if not (is_plain and 0 < len(x) * len(y) < _MOST_QUICK_CELLS / 20):
            return None
        distance, cells = paths.single_path(self.problem, x, y)
        return Alignment(distance, [self._path(cells)]) if distance < math.inf else None

    def align(self, pair: Collection) -> Alignment:
        distance, tables = paths.best_paths(self.problem, self.tabled(pair))
        found = [self._path(cells) if distance < math.inf else np.empty((0, 2), np.int64) for cells in tables]
        return Alignment(distance, found * (pair.channels // len(found)))

    def _path(self, cells: np.ndarray) -> np.ndarray:
        """Indices into the series, from the table's cells. The first cell lies on a border."""
        if not self.has_gaps:
            return cells[1:]
        along_border = np.arange(cells[0].max() + 1)[:, None] * (cells[0] >= 0) - 1
        cells = np.concatenate([along_border, cells])
        return np.where(np.diff(cells, axis=0) > 0, cells[1:], -1)
