"""What both sweeps do alike: read the series, apply the recurrence, and keep the result."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from warpcluster.engine import workspace as ws
from warpcluster.engine.plan import TALLEST_TILE
from warpcluster.engine.recurrence import Cell, Edge, Point, Points, Recurrence, State
from warpcluster.engine.values import Operand, Program, Value, Variable, where

Parts = list[Value]  # a cell's state, as a list even when it is one number


class Variant(NamedTuple):
    """Everything besides the recurrence that changes a sweep's machine code."""

    by_diagonals: bool
    dtype: str
    width: int
    depth: int
    banded: bool
    record: str | None  # "moves", or the type in which shares are kept
    tallest: int = TALLEST_TILE


class Row:
    """The last row filled, for every pair."""

    def __init__(self, cells: Any, parts: int, variant: Variant) -> None:
        self._cells = cells.after(parts * variant.width)  # a strip starts left of column 0
        self._parts, self._pairs = parts, 1 if variant.by_diagonals else variant.width
        self._variant = variant

    def _places(self, j: Operand) -> list[Operand]:
        return [(j * self._parts + part) * self._pairs for part in range(self._parts)]

    def __getitem__(self, j: Operand) -> Parts:
        return [self._cells[at] if self._variant.by_diagonals else self._cells.load(at) for at in self._places(j)]

    def __setitem__(self, j: Operand, parts: Parts) -> None:
        write = self._cells.__setitem__ if self._variant.by_diagonals else self._cells.store
        for at, part in zip(self._places(j), parts, strict=True):
            write(at, part)


class Table:
    def __init__(self, recurrence: Recurrence, variant: Variant, program: Program) -> None:
        self.variant, self.program = variant, program
        self.arrays = self.program.arrays
        self.sizes = self.arrays["sizes"]
        numbers = [self.arrays["numbers"][index] for index in range(len(recurrence.numbers()))]
        self.recurrence = recurrence.with_numbers(numbers)
        self.n, self.m, self.free_ends = self.sizes[ws.N], self.sizes[ws.M], self.sizes[ws.FREE_ENDS]
        self.x_length, self.y_length = self.program.real(self.n), self.arrays["lengths"].load(0)
        self.forbidden = self.parts_of(math.inf)
        self._best = [Variable(self.program.real(initial)) for initial in (math.inf, 0, 0)]

    def point(self, series: str, read: Callable[[Any], Value]) -> Point:
        """A point of "x" or "y"; `read` takes it from the memory of one channel."""
        start, stride = (ws.X_AT, ws.X_STRIDE) if series == "x" else (ws.Y_AT, ws.Y_STRIDE)
        first, step = self.arrays[series].after(self.sizes[start]), self.sizes[stride]
        return Point(self.program, self.variant.depth, lambda channel: read(first.after(step * channel)))

    def x_at(self, i: Operand) -> Point:
        return self.point("x", lambda channel: channel[i])

    def y_at(self, j: Operand) -> Point:
        if self.variant.by_diagonals:
            return self.point("y", lambda channel: channel[j])
        return self.point("y", lambda channel: channel.load(j * self.variant.width))

    def points_at(self, i: Operand, j: Operand) -> Points:
        return Points(self.variant.depth, self.x_at(i), self.y_at(j), self.x_at(i - 1), self.y_at(j - 1))

    def top_border(self) -> tuple[Row, Variable]:
        """Row 0, and the left border as far as that row."""
        row = Row(self.arrays["cells"], len(self.forbidden), self.variant)
        origin = self.program.real(self.recurrence.origin(self.points_at(1, 1)))
        row[0] = self.parts_of(origin)
        border = Variable(origin)
        with self.program.loop(1, self.m) as j:
            border.value = self.border(border.value, self.y_at(j), j, self.y_length)
            row[j] = self.parts_of(border.value)
        return row, Variable(origin)

    def step(self, index: Value) -> Any:
        self.program.leave_if_stopped()
        return self.arrays["plan"].after(index * ws.PLAN_COLUMNS)

    def parts_of(self, cost: Operand) -> Parts:
        return _listed(self.recurrence.state_of(self.program.real(cost)))

    def border(self, before: Value, point: Point, index: Operand, length: Value) -> Value:
        return self.program.real(self.recurrence.border(Edge(before, point, self.program.real(index), length)))

    def lag_cost(self, signed_lag: Value) -> Value | None:
        cost = self.recurrence.lag_cost(abs(signed_lag), self.x_length, self.y_length)
        return None if cost is None else self.program.real(cost)

    def fill_cell(
        self, points: Points, neighbours: list[Parts], lag_cost: Value, allowed: Value | None
    ) -> tuple[Parts, Cell]:
        """Apply the recurrence to the diagonal, up and left neighbours. `allowed` is None inside the band."""
        diagonal, up, left = (_state(parts) for parts in neighbours)
        everywhere = self.program.real(0) < 1
        at = Cell(
            *(points.channels, points.x, points.y, points.x_before, points.y_before),
            *(diagonal, up, left, lag_cost, everywhere if allowed is None else allowed),
        )
        vars(at).update(vars(points))  # gaps that the sweep already has
        parts = _listed(self.recurrence.cell(at))
        if allowed is not None and not self.recurrence.fills_outside_band:
            parts = either(allowed, parts, self.forbidden)
        return parts, at

    def record(self, at: Cell, index: Value) -> None:
        """Keep how a vector of cells was reached: two bits a cell, or two shares."""
        record = self.arrays["record"]
        if self.variant.record == "moves":
            if at.choice is None:
                raise TypeError("a path needs a cell that chooses with at.best(diagonal, up, left)")
            for position, chosen in enumerate(at.choice):
                record.store_bits((index * 2 + position) * -(-self.variant.width // 8), chosen)
        elif self.variant.record and at.shares:
            up, left, total = (self.program.converted(term, self.variant.record) for term in at.shares)
            for position, term in enumerate((up, left)):
                record.viewed_as(self.variant.record).store((index * 2 + position) * self.variant.width, term / total)

    def offer_end(self, parts: Parts, i: Value, j: Value) -> None:
        """Let cell (i, j) give the distance, in the lanes whose paths may end there."""
        row, column, free = (self.program.real(number) for number in (i, j, self.free_ends))
        rows_left, columns_left = self.x_length - row, self.y_length - column
        on_edge = (columns_left == 0) | ((rows_left == 0) & (columns_left > 0))
        distance = self.recurrence.finish(_state(parts), self.points_at(i, j), self.x_length, self.y_length)
        wins = on_edge & (rows_left + columns_left <= free) & ~(distance > self._best[ws.DISTANCE].value)
        for best, offered in zip(self._best, (distance, row, column), strict=True):
            best.value = where(wins, offered, best.value)

    def store_result(self) -> None:
        for position, best in enumerate(self._best):
            self.arrays["result"].store(position * self.variant.width, best.value)


def either(condition: Value, yes: Parts, no: Parts) -> Parts:
    return [where(condition, one, other) for one, other in zip(yes, no, strict=True)]


def _listed(state: State) -> Parts:
    return list(state) if isinstance(state, tuple) else [state]


def _state(parts: Parts) -> State:
    return tuple(parts) if len(parts) > 1 else parts[0]
