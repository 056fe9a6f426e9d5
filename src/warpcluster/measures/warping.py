"""Dynamic time warping and its variants. docs/measures.md gives the formulas."""

import math
from dataclasses import replace

from warpcluster.engine.recurrence import Cell, Edge, Points
from warpcluster.engine.sweeps import Problem
from warpcluster.engine.values import Operand, Value, exp, where
from warpcluster.measures.base import check_samples, parameter, register
from warpcluster.measures.derivative import OnDerivatives
from warpcluster.measures.elastic import Elastic


class _SquaredWarping(Elastic):
    symmetric = True
    is_sum_of_squares = True
    never_falls = is_zero_to_itself = True

    def cell(self, at: Cell) -> Value:
        return at.squared_gap + at.best(at.diagonal, at.up, at.left)


@register
class Dtw(_SquaredWarping):
    """With `psi`, a path may skip that many points at each end (Silva, Batista and Keogh 2016)."""

    name = "dtw"
    psi: int = parameter(0, check=check_samples)

    def border(self, at: Edge) -> Operand:
        return where((at.index <= self.psi) & (at.index < at.length), 0.0, math.inf)

    def _pose(self) -> Problem:
        return replace(super()._pose(), free_ends=self.psi)


@register
class DerivativeDtw(OnDerivatives, _SquaredWarping):
    """Keogh and Pazzani 2001."""

    name = "ddtw"


@register
class WeightedDtw(_SquaredWarping):
    """Jeong, Jeong and Omitaomu 2011: a gap counts for more the farther apart in time its points are."""

    name = "wdtw"
    lag_cost_is_weight = True
    g: float = parameter(0.05, minimum=0)

    def lag_cost(self, lag: Value, n: Value, m: Value) -> Operand:
        return 1 / (1 + exp((where(n > m, n, m) * 0.5 - lag) * self.g))

    def cell(self, at: Cell) -> Value:
        return at.lag_cost * at.squared_gap + at.best(at.diagonal, at.up, at.left)


@register
class WeightedDerivativeDtw(OnDerivatives, WeightedDtw):
    name = "wddtw"


@register
class AmercedDtw(_SquaredWarping):
    """Herrmann and Webb 2023: every step off the diagonal pays a penalty."""

    name = "adtw"
    warp_penalty: float = parameter(1.0, minimum=0)

    def cell(self, at: Cell) -> Value:
        return at.squared_gap + at.best(at.diagonal, at.up + self.warp_penalty, at.left + self.warp_penalty)


@register
class Symmetric2Dtw(Elastic):
    """The default of R's dtw package: gaps are not squared, and a diagonal step counts twice."""

    name = "dtw_symmetric2"
    never_falls = is_zero_to_itself = True
    symmetric = True
    normalize: bool = parameter(True)

    def origin(self, first: Points) -> Operand:
        return -first.gap  # so that the first cell counts once

    def cell(self, at: Cell) -> Value:
        return at.gap + at.best(at.diagonal + at.gap, at.up, at.left)

    def finish(self, state: Value, last: Points, n: Value, m: Value) -> Value:
        return state / (n + m) if self.normalize else state
