"""A recurrence with its band, and the compiled sweeps that run it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from warpcluster.engine.backward_sweep import sweep_backwards
from warpcluster.engine.diagonal_sweep import sweep_diagonals
from warpcluster.engine.jit import has_separate_adders, machine_code, vector_bytes
from warpcluster.engine.lane_sweep import sweep_lanes
from warpcluster.engine.plan import TALLEST_TILE
from warpcluster.engine.recurrence import Recurrence
from warpcluster.engine.simd import VectorProgram
from warpcluster.engine.table import Table, Variant
from warpcluster.engine.workspace import SETUP, field_types

# A rough rate, used only to cut work into tasks.
_CELLS_A_SECOND = 4e9
_addresses: dict[Hashable, int] = {}


class Sweep(NamedTuple):
    """The first two arguments of every kernel that fills tables."""

    setup: np.ndarray
    numbers: np.ndarray

    @property
    def pairs(self) -> int:
        return int(self.setup["pairs"][0])


@dataclass(frozen=True)
class Problem:
    """All that decides a distance, apart from the two series."""

    recurrence: Recurrence
    independent: bool = False
    window: float | None = None
    radius: int | None = None
    slope: float | None = None
    free_ends: int = 0
    _sweeps: dict[Hashable, Sweep] = field(default_factory=dict, repr=False, compare=False)

    @property
    def banded(self) -> bool:
        return self.slope is not None or self.radius is not None or self.window not in (None, 1.0)

    def passes(self, channels: int) -> int:
        return channels if self.independent else 1

    def width(self, by_diagonals: bool, dtype: str = "float64") -> int:
        """A strip spans several registers, whose chains of dependent instructions overlap."""
        return lane_count("float64") * 4 // self.recurrence.parts if by_diagonals else lane_count(dtype)

    def sweep(
        self,
        channels: int,
        by_diagonals: bool,
        dtype: str = "float64",
        record: str | None = None,
        width: int | None = None,
    ) -> Sweep:
        """Compiled on first use. `record` is "moves" for paths, or the type of the shares for gradients."""
        key = (channels, by_diagonals, dtype, record, width)
        if key not in self._sweeps:
            depth = channels // self.passes(channels)
            variant = Variant(by_diagonals, dtype, width or self.width(by_diagonals, dtype), depth, self.banded, record)
            numbers = np.array([*self.recurrence.numbers(), 1], dtype)
            self._sweeps[key] = Sweep(self.setup(variant, channels, _compiled(self.recurrence, variant)), numbers)
        return self._sweeps[key]

    def setup(self, variant: Variant, channels: int, code: int = 0) -> np.ndarray:
        fields = {
            "code": code,
            "tallest": variant.tallest,
            "by_diagonals": variant.by_diagonals,
            "width": variant.width,
            "pairs": 1 if variant.by_diagonals else variant.width,
            "parts": self.recurrence.parts,
            "depth": variant.depth,
            "passes": self.passes(channels),
            "banded": self.banded,
            "widened": self.recurrence.fills_outside_band,
            "window": self.window,
            "radius": self.radius,
            "slope": self.slope,
            "free_ends": min(self.free_ends, 2**40),
            "record_bytes": record_bytes(variant.record, variant.width),
        }
        return np.array([tuple(-1 if fields[name] is None else fields[name] for name in SETUP.names or ())], SETUP)

    def row_width(self, n: float, m: float, height: int = TALLEST_TILE) -> float:
        """No fewer than the columns that a sweep visits in `height` rows of an n by m table."""
        if self.slope is not None or not self.banded:
            return m
        radius = self.radius if self.radius is not None else (self.window or 0) * min(n, m)
        return min(m, (2 * radius + height + 5) * max((m + 1) / n, 1))

    def seconds(self, n: float, m: float, channels: int) -> float:
        """About how long one pair takes in a batch."""
        effort = channels * self.recurrence.parts**2
        return (n + 8) * (self.row_width(n, m) + 8) * effort / _CELLS_A_SECOND


def lane_count(dtype: str = "float64") -> int:
    return vector_bytes() // np.dtype(dtype).itemsize


def record_bytes(record: str | None, width: int) -> int:
    """For each vector of cells."""
    return 0 if record is None else 2 * -(-width // 8) if record == "moves" else 2 * width * np.dtype(record).itemsize


def _compiled(recurrence: Recurrence, variant: Variant) -> int:
    key = (recurrence.form(), variant)
    if key not in _addresses:
        program = VectorProgram(field_types(variant.dtype), variant.dtype, variant.width)
        if has_separate_adders() and recurrence.parts == 1 and not variant.by_diagonals:
            program.share_additions(program.arrays["numbers"][len(recurrence.numbers())])
        table = Table(recurrence, variant, program)
        (sweep_diagonals if variant.by_diagonals else sweep_lanes)(table)
        if variant.record not in (None, "moves"):
            sweep_backwards(table)
        _addresses[key] = machine_code(program.finish())
    return _addresses[key]
