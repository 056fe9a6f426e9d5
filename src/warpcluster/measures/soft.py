"""Soft-DTW (Cuturi and Blondel 2017) and its divergence (Blondel, Mensch and Vert 2021)."""

import math
from dataclasses import replace

import numpy as np

from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.engine import paths
from warpcluster.engine.recurrence import Cell, Points
from warpcluster.engine.sweeps import Problem
from warpcluster.engine.values import Value, exp2_in_parts, least, log, most, power_of_two, split_exponent
from warpcluster.measures.alignment import Alignment
from warpcluster.measures.base import Measure, parameter, register
from warpcluster.measures.elastic import Elastic
from warpcluster.measures.warping import Dtw

_LEAST_GAMMA = 1e-30
# A term this many halvings below the largest adds nothing, and is still a normal float32.
_NEGLIGIBLE = -100


@register
class SoftDtw(Elastic):
    """The table holds exp(-D / gamma) as fraction * 2**-halvings.

    So a cell takes one exponential and no logarithm, and nothing underflows however small gamma is.
    """

    name = "soft_dtw"
    symmetric = True
    is_sum_of_squares = True
    average = "soft_barycentre"
    parts = 2
    gamma: float = parameter(1.0, minimum=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.gamma < _LEAST_GAMMA:
            raise InputError(f"gamma must be 0 or at least {_LEAST_GAMMA:g}, not {self.gamma!r}")

    def state_of(self, cost: Value) -> tuple[Value, Value]:
        return cost, cost.like(1.0)  # a border is 0 or +inf

    def cell(self, at: Cell) -> tuple[Value, Value]:
        weight, doublings = exp2_in_parts(at.squared_gap * (-1 / (self.gamma * math.log(2))))
        fewest = least(at.diagonal[0], at.up[0], at.left[0])
        diagonal, up, left = (
            fraction * power_of_two(most(fewest - halvings, _NEGLIGIBLE))
            for halvings, fraction in (at.diagonal, at.up, at.left)
        )
        total = diagonal + (up + left)
        at.shares = (up, left, total)
        fraction, carried = split_exponent(total * weight)
        return fewest - doublings - carried, fraction

    def finish(self, state: tuple[Value, Value], last: Points, n: Value, m: Value) -> Value:
        halvings, fraction = state
        return (halvings * math.log(2) - log(fraction)) * self.gamma

    def _pose(self) -> Problem:
        problem = super()._pose()
        return problem if self.gamma else replace(problem, recurrence=Dtw())

    def never_negative(self) -> Measure:
        return SoftDtwDivergence(**self.parameters())

    def align(self, pair: Collection) -> Alignment:
        if self.gamma:
            distance, expected = paths.expected_alignments(self.problem, pair)
            found = []
        else:
            hard = super().align(pair)
            distance, found = hard.distance, hard.paths
            paths.check_record(8 * int(pair.lengths.prod()) * self.problem.passes(pair.channels), *pair.lengths)
            expected = np.zeros((self.problem.passes(pair.channels), *pair.lengths))
            for table, path in zip(expected, found, strict=False):
                table[path[:, 0], path[:, 1]] = 1
        return Alignment(distance, found, expected[0] if len(expected) == 1 else expected)


@register
class SoftDtwDivergence(SoftDtw):
    """Less half of what each series scores against itself, so that equal series are at 0."""

    name = "soft_dtw_divergence"

    def never_negative(self) -> Measure:
        return self

    def halves(self, series: Collection, dtype: str = "float64") -> np.ndarray:
        """Half of each series' soft_dtw with itself."""
        each, soft = np.arange(len(series)), super().listed
        return series.derived((self, dtype), lambda: soft(series, series, each, each, dtype) / 2)

    def _fill(self, xs: Collection, ys: Collection, out: np.ndarray, mirrored: bool) -> None:
        super()._fill(xs, ys, out, mirrored)
        x_halves, y_halves = self.halves(xs, out.dtype.name), self.halves(ys, out.dtype.name)
        rows = max(2**16 // len(ys), 1)
        for first in range(0, len(xs), rows):
            out[first : first + rows] -= x_halves[first : first + rows, None] + y_halves

    def listed(
        self, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray, dtype: str = "float64"
    ) -> np.ndarray:
        return super().listed(xs, ys, i, j, dtype) - (self.halves(xs, dtype)[i] + self.halves(ys, dtype)[j])

    def quick(self, x: np.ndarray, y: np.ndarray) -> float:
        return super().quick(x, y) - (super().quick(x, x) / 2 + super().quick(y, y) / 2)

    def align(self, pair: Collection) -> Alignment:
        soft = super().align(pair)
        return replace(soft, distance=float(soft.distance - self.halves(pair).sum()))
