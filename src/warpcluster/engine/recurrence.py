"""What a recurrence is, and what it sees of the table.

The table has a row for each point of x and a column for each point of y, both counted from 1.
Row 0 and column 0 are its borders, and x and y are zero there.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar, Self

from warpcluster.engine.values import Operand, Program, Value, Variable, least, sqrt

# Past this many channels a loop compiles faster than straight code, and runs almost as fast.
_MOST_CHANNELS_UNROLLED = 12
_CHANNELS_IN_A_TURN = 6
_MOST_CHANNELS_HELD = 3

State = Any  # a Value, or a tuple of `Recurrence.parts` Values


class Point:
    """The channels of a series at one time. Arithmetic acts on each channel."""

    def __init__(self, program: Program, channels: int, channel: Callable[[Operand], Value]) -> None:
        self._program, self._channels, self.channel = program, channels, channel

    def held(self) -> Point:
        """Read now, into registers, if there are few enough channels."""
        if self._channels > _MOST_CHANNELS_HELD:
            return self
        values: Any = [self.channel(index) for index in range(self._channels)]
        return Point(self._program, self._channels, values.__getitem__)

    def _each(self, combine: Callable[[Value, Operand], Value], other: Point | Operand) -> Point:
        def channel(index: Operand) -> Value:
            return combine(self.channel(index), other.channel(index) if isinstance(other, Point) else other)

        return Point(self._program, self._channels, channel)

    def __add__(self, other: Point | Operand) -> Point:
        return self._each(operator.add, other)

    def __sub__(self, other: Point | Operand) -> Point:
        return self._each(operator.sub, other)

    def __mul__(self, other: Point | Operand) -> Point:
        return self._each(operator.mul, other)

    def __abs__(self) -> Point:
        return Point(self._program, self._channels, lambda index: abs(self.channel(index)))

    def sum(self) -> Value:
        if self._channels <= _MOST_CHANNELS_UNROLLED:
            return self._sum_of(0, self._channels)
        looped = self._channels - 1 - (self._channels - 1) % _CHANNELS_IN_A_TURN
        total = Variable(self._sum_of(looped, self._channels - looped))
        with self._program.loop(0, looped - 1, _CHANNELS_IN_A_TURN) as first:
            total.value += self._sum_of(first, _CHANNELS_IN_A_TURN)  # which need not wait for the total
        return total.value

    def _sum_of(self, first: Operand, count: int) -> Value:
        return reduce(lambda total, term: term + total, (self.channel(first + at) for at in range(count)))

    def dot(self, other: Point) -> Value:
        return (self * other).sum()

    def norm(self) -> Value:
        return abs(self.channel(0)) if self._channels == 1 else sqrt(self.dot(self))


@dataclass
class Points:
    """The points that belong to cell (i, j), and to the cell diagonally before it."""

    channels: int
    x: Point
    y: Point
    x_before: Point
    y_before: Point

    @cached_property
    def squared_gap(self) -> Value:
        return (self.x - self.y).dot(self.x - self.y)

    @cached_property
    def gap(self) -> Value:
        return (self.x - self.y).norm()

    @cached_property
    def gap_before(self) -> Value:
        return (self.x_before - self.y_before).norm()


@dataclass
class Cell(Points):
    """One cell to fill, with the three that lead to it."""

    diagonal: State
    up: State
    left: State
    lag_cost: Value  # what `Recurrence.lag_cost` gave for this cell's |i - j|
    allowed: Value  # whether the band holds this cell
    choice: tuple[Value, Value] | None = None
    shares: tuple[Value, Value, Value] | None = None  # a soft minimum's up, left and total, for the backward pass

    def best(self, diagonal: Value, up: Value, left: Value) -> Value:
        """The least of the three ways in. The path follows it; ties go to the one named first."""
        so_far = least(up, diagonal)
        self.choice = (up < diagonal, left < so_far)
        return least(left, so_far)


@dataclass
class Edge:
    """A cell of a border: `index` points of one series against none of the other."""

    before: Value
    point: Point
    index: Value
    length: Value


class Recurrence:
    """The hooks that the sweeps call. Each runs once, to write vector code, on a copy whose numeric
    parameters are `Value`s."""

    parts: ClassVar[int] = 1  # numbers in a cell's state
    never_falls: ClassVar[bool] = False  # no cell is less than the one it comes from, which allows pruning
    is_zero_to_itself: ClassVar[bool] = False  # so a matrix need not work out its diagonal
    fills_outside_band: ClassVar[bool] = False  # the cell reads `allowed` itself, and is never forced to +inf
    lag_cost_is_weight: ClassVar[bool] = False  # it multiplies the gap, so averages must weigh by it too

    def cell(self, at: Cell) -> State:
        raise NotImplementedError(f"{type(self).__name__} must define cell(self, at)")

    def origin(self, first: Points) -> Operand:
        """Cell (0, 0)."""
        return 0.0

    def border(self, at: Edge) -> Operand:
        return math.inf

    def lag_cost(self, lag: Value, n: Value, m: Value) -> Operand | None:
        """A term that depends on |i - j| alone, worked out once for each lag."""
        return None

    def finish(self, state: State, last: Points, n: Value, m: Value) -> Value:
        """The distance, from the last cell."""
        return state

    def state_of(self, cost: Value) -> State:
        """A border's cost, or +inf, as a cell's state."""
        return cost

    def numbers(self) -> Sequence[float]:
        """The parameters that may change without compiling again."""
        raise NotImplementedError

    def with_numbers(self, numbers: Sequence[Value]) -> Self:
        raise NotImplementedError

    def form(self) -> Hashable:
        """Equal for recurrences that differ only in their numbers."""
        raise NotImplementedError
