"""The sweep for one pair: a strip of rows, each in its own lane and one column behind the row above.

The lanes then lie on an anti-diagonal, whose cells do not depend on each other. Lane 0 is the
strip's bottom row. `front` is the column that its top row has reached.
"""

from typing import cast

from warpcluster.engine import workspace as ws
from warpcluster.engine.recurrence import Point, Points
from warpcluster.engine.simd import VectorProgram
from warpcluster.engine.steps import Step, steps
from warpcluster.engine.table import Parts, Row, Table, either
from warpcluster.engine.values import Value, Variable, least, where


def sweep_diagonals(table: Table) -> None:
    _tabulate_lags(table)
    row, left_border = table.top_border()
    with steps(table, row) as step:
        _Strip(table, row, step, left_border).sweep()
    table.store_result()


class _Strip:
    def __init__(self, table: Table, row: Row, step: Step, left_border: Variable) -> None:
        self.table, self.row, self.step = table, row, step
        self.program = cast(VectorProgram, table.program)
        self.top, self.bottom = step.top, step.top + step.height - 1
        self.scratch = table.arrays["scratch"]
        with table.program.loop(self.top, self.bottom) as i:
            left_border.value = table.border(left_border.value, table.x_at(i), i, table.x_length)
            self.scratch[i - self.top] = left_border.value
        border = table.parts_of(self.program.reversed(self.scratch.load(0)))
        self.before_first = either(step.first == 1, border, table.forbidden)
        self.left = [Variable(part) for part in table.forbidden]
        self.diagonal = [Variable(part) for part in table.forbidden]

    def sweep(self) -> None:
        table, step = self.table, self.step
        last = step.last + self.bottom - self.top
        # Masks are needed until the bottom row has entered, at the band's far edge, and where paths may end.
        first_clear = step.first_clear + table.program.width - 1
        last_clear = least(step.last_clear if table.variant.banded else last, self._first_ending() - 1)
        frontier = [self.left[0], self.diagonal[0]]
        step.cross(step.first - 1, last, (first_clear, last_clear), table.program.width, self._advance, frontier)

    def _first_ending(self) -> Value:
        return self.table.n + self.table.m - self.table.free_ends - self.top

    def _advance(self, front: Value, masked: bool) -> None:
        table, program = self.table, self.program
        j = front - (program.width - 1)
        columns = program.real(j) + program.lane_numbers()
        left, diagonal = ([part.value for part in parts] for parts in (self.left, self.diagonal))
        up = [program.shifted(part, above) for part, above in zip(left, self.row[front], strict=True)]
        points = Points(table.variant.depth, self._xs(0), self._ys(j), self._xs(-1), self._ys(j - 1))
        lag_cost = table.arrays["lag_costs"].load(_lag_index(table, table.n + j - self.top))
        allowed = None
        if masked and table.variant.banded:
            low, high = (program.reversed(table.arrays[edge].load(self.top)) for edge in ("low", "high"))
            allowed = (low <= columns) & (columns <= high)
        parts, at = table.fill_cell(points, [diagonal, up, left], lag_cost, allowed)
        if masked:
            parts = either(columns < self.step.first, self.before_first, parts)
        table.record(at, table.arrays["record_at"][self.top] + front)
        self.row[j] = parts
        for variable, value in zip(self.left + self.diagonal, parts + up, strict=True):
            variable.value = value
        if masked:
            with program.when(front >= self._first_ending()):
                self._offer_ends(parts, front + self.top)

    def _xs(self, offset: int) -> Point:
        return self.table.point("x", lambda channel: self.program.reversed(channel.load(self.top + offset)))

    def _ys(self, j: Value) -> Point:
        return self.table.point("y", lambda channel: channel.load(j))

    def _offer_ends(self, parts: Parts, i_plus_j: Value) -> None:
        """The diagonal's cells in the last row and in the last column."""
        table, width = self.table, self.table.program.width
        for index, part in enumerate(parts):
            self.scratch.store(index * width, part)
        with table.program.loop(0, 1) as side:
            i = where(side == 0, table.n, i_plus_j - table.m)
            j = i_plus_j - i
            with table.program.when((i >= self.top) & (i <= self.bottom) & (j >= 1) & (j <= table.m)):
                lane = self.top + width - 1 - i
                table.offer_end([self.scratch[index * width + lane] for index in range(len(parts))], i, j)


def _lag_index(table: Table, place: Value) -> Value:
    """Where to find the cell whose n + j - i + width - 1 is `place`.

    That grows by 2 from lane to lane, so the even and the odd ones lie apart.
    """
    return (place & 1) * table.sizes[ws.LAG_STRIDE] + (place + table.program.width) // 2


def _tabulate_lags(table: Table) -> None:
    program = cast(VectorProgram, table.program)
    with (
        program.when(table.sizes[ws.REPLANNED] > 0),
        program.loop(0, 1) as parity,
        program.loop(parity + program.width, table.n + table.m + program.width, 2 * program.width) as place,
    ):
        lags = program.real(place - table.n - (program.width - 1)) + program.lane_numbers() * 2
        if (cost := table.lag_cost(lags)) is not None:
            table.arrays["lag_costs"].store(_lag_index(table, place), cost)
