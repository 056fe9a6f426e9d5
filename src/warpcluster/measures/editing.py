"""Measures that count the cost of editing one series into the other. docs/measures.md gives the formulas."""

import math

import numpy as np

from warpcluster.engine.recurrence import Cell, Edge, Point, Points
from warpcluster.engine.values import Operand, Value, least, most, sqrt, where
from warpcluster.measures.base import parameter, register
from warpcluster.measures.elastic import Elastic


class _WithGaps(Elastic):
    symmetric = True
    has_gaps = is_zero_to_itself = True
    average = "resampled_mean"  # a skipped point is aligned to nothing, so there is no barycentre


@register
class Lcss(_WithGaps):
    """Vlachos, Kollios and Gunopulos 2002. The table holds minus the number of matches."""

    name = "lcss"
    fills_outside_band = True
    epsilon: float = parameter(1.0, minimum=0)

    def border(self, at: Edge) -> Operand:
        return 0.0

    def cell(self, at: Cell) -> Value:
        matched = where(at.allowed & (at.gap <= self.epsilon), at.diagonal - 1, math.inf)
        return at.best(matched, at.up, at.left)

    def finish(self, state: Value, last: Points, n: Value, m: Value) -> Value:
        return 1 + state / least(n, m)

    def _path(self, cells: np.ndarray) -> np.ndarray:
        path = super()._path(cells)
        return path[(path >= 0).all(axis=1)]


@register
class Edr(_WithGaps):
    """Chen, Özsu and Oria 2005."""

    name = "edr"
    never_falls = True
    epsilon: float = parameter(0.25, minimum=0)

    def border(self, at: Edge) -> Operand:
        return at.index

    def cell(self, at: Cell) -> Value:
        return at.best(where(at.gap <= self.epsilon, at.diagonal - 1, at.diagonal), at.up, at.left) + 1

    def finish(self, state: Value, last: Points, n: Value, m: Value) -> Value:
        return state / most(n, m)


@register
class Erp(_WithGaps):
    """Chen and Ng 2004: a skipped point is compared with the constant g."""

    name = "erp"
    never_falls = True
    g: float = parameter(0.0)

    def border(self, at: Edge) -> Operand:
        return at.before + (at.point - self.g).norm()

    def cell(self, at: Cell) -> Value:
        return at.best(at.diagonal + at.gap, at.up + (at.x - self.g).norm(), at.left + (at.y - self.g).norm())

    def obeys_triangle(self, channels: int) -> bool:
        return not self.problem.banded


@register
class Msm(Elastic):
    """Move, split, merge (Stefan, Athitsos and Das 2013; several channels as in Shifaz et al. 2023)."""

    name = "msm"
    never_falls = is_zero_to_itself = True
    symmetric = True
    c: float = parameter(1.0, minimum=0)
    independent: bool = parameter(True)

    def cell(self, at: Cell) -> Value:
        if at.channels > 1:
            up, left = self._split(at, at.x, at.x_before, at.y), self._split(at, at.y, at.y_before, at.x)
            return at.best(at.diagonal + at.gap, at.up + up, at.left + left)
        # On a line a split costs c + (|step| + gap - the last cell's gap) / 2. In a table of 2 D - gap
        # the gaps cancel, and what is left depends on one series alone.
        x_step, y_step = (at.x - at.x_before).norm(), (at.y - at.y_before).norm()
        twice_c = self.c + self.c
        return at.best(at.diagonal + (at.gap_before + at.gap), at.up + (x_step + twice_c), at.left + (y_step + twice_c))

    def _split(self, at: Cell, new: Point, before: Point, other: Point) -> Value:
        step = new - before
        return where(step.dot(new - other) <= 0, 0.0, least(sqrt(step.dot(step)), at.gap)) + self.c

    def finish(self, state: Value, last: Points, n: Value, m: Value) -> Value:
        return state if last.channels > 1 else (state + last.gap) / 2

    def obeys_triangle(self, channels: int) -> bool:
        return not self.problem.banded and self.c > 0 and (self.independent or channels == 1)


@register
class Twe(Elastic):
    """Time warp edit (Marteau 2009), with the indices as time stamps."""

    name = "twe"
    never_falls = is_zero_to_itself = True
    symmetric = True
    nu: float = parameter(0.001, minimum=0)
    lmbda: float = parameter(1.0, minimum=0)

    def lag_cost(self, lag: Value, n: Value, m: Value) -> Operand:
        return lag * 2 * self.nu

    def cell(self, at: Cell) -> Value:
        penalty = self.nu + self.lmbda
        return at.best(
            at.diagonal + (at.gap + at.gap_before + at.lag_cost),
            at.up + ((at.x - at.x_before).norm() + penalty),
            at.left + ((at.y - at.y_before).norm() + penalty),
        )

    def obeys_triangle(self, channels: int) -> bool:
        return not self.problem.banded and self.nu > 0
