"""The sweep for batches: one x against a different y in every lane, a tile of rows at a time."""

from warpcluster.engine import workspace as ws
from warpcluster.engine.plan import TILE_HEIGHTS
from warpcluster.engine.simd import Array, Operand, Value, Variable, most, where
from warpcluster.engine.table import Parts, Table, either


def sweep_lanes(table: Table) -> None:
    program, row = table.program, _Row(table)
    _tabulate_lags(table)
    origin = table.origin()
    row[0] = table.parts_of(origin)
    top_border = Variable(origin)
    with program.loop(1, table.m) as j:
        top_border.value = table.border(top_border.value, table.y_at(j), j, table.y_length)
        row[j] = table.parts_of(top_border.value)

    left_border, filled_to = Variable(origin), Variable(table.m)
    with program.loop(0, table.sizes[ws.STEPS] - 1) as index:
        step = table.step(index)
        with program.loop(filled_to.value + 1, step[ws.LAST]) as j:
            row[j] = table.forbidden
        filled_to.value = step[ws.LAST]
        for height in TILE_HEIGHTS:
            with program.when(step[ws.HEIGHT] == height):
                _Tile(table, row, step, height, left_border).sweep()
        bottom = step[ws.TOP_ROW] + step[ws.HEIGHT] - 1
        with program.when(bottom >= table.n - table.free_ends):
            leftmost_end = table.sizes[ws.LEAST_M] - where(bottom == table.n, table.free_ends, 0)
            with program.loop(most(step[ws.FIRST], leftmost_end), step[ws.LAST]) as j:
                table.offer_end(row[j], bottom, j)
    table.store_result()


def _tabulate_lags(table: Table) -> None:
    """At index n + j - i, so that a row reads forwards."""
    program = table.program
    with program.when(table.sizes[ws.REPLANNED] > 0), program.loop(1, table.n + table.m) as index:
        if (cost := table.lag_cost(program.real(index - table.n))) is not None:
            table.arrays["lag_costs"].store(index * program.width, cost)


class _Row:
    """The bottom row of the last tile."""

    def __init__(self, table: Table) -> None:
        self._cells, self._parts, self._width = table.arrays["cells"], len(table.forbidden), table.variant.width

    def __getitem__(self, j: Operand) -> Parts:
        return [self._cells.load((j * self._parts + part) * self._width) for part in range(self._parts)]

    def __setitem__(self, j: Operand, parts: Parts) -> None:
        for part, value in enumerate(parts):
            self._cells.store((j * self._parts + part) * self._width, value)


class _Tile:
    """A few rows. Only the last column of them exists, in registers."""

    def __init__(self, table: Table, row: _Row, step: Array, height: int, left_border: Variable) -> None:
        self.table, self.row, self.step = table, row, step
        self.rows = [step[ws.TOP_ROW] + offset for offset in range(height)]
        before = step[ws.FIRST] - 1
        column = [row[before]]
        for i in self.rows:
            left_border.value = table.border(left_border.value, table.x_at(i), i, table.x_length)
            column.append(either(before == 0, table.parts_of(left_border.value), table.forbidden))
        row[before] = column[-1]
        self.column = [[Variable(part) for part in parts] for parts in column]  # the row above comes first
        self.gaps_before = [Variable(table.points_at(i - 1, before).gap) for i in self.rows]

    def sweep(self) -> None:
        program, step = self.table.program, self.step
        if not self.table.variant.banded:
            self._advance(step[ws.FIRST], step[ws.LAST], masked=False)
            return
        # Only the band's two edges need a mask. One loop serves both, to compile less.
        with program.loop(0, 1) as side:
            first = where(side == 0, step[ws.FIRST], step[ws.LAST_CLEAR] + 1)
            self._advance(first, where(side == 0, step[ws.FIRST_CLEAR] - 1, step[ws.LAST]), masked=True)
            with program.when(side == 0):
                self._advance(step[ws.FIRST_CLEAR], step[ws.LAST_CLEAR], masked=False)

    def _advance(self, first: Value, last: Value, masked: bool) -> None:
        table, width = self.table, self.table.variant.width
        with table.program.loop(first, last) as j:
            old = [[part.value for part in parts] for parts in self.column]
            new = [self.row[j]]
            gap_above = table.points_at(self.rows[0] - 1, j).gap
            for offset, i in enumerate(self.rows):
                points = table.points_at(i, j)
                points.gap_before = self.gaps_before[offset].value
                lag_cost = table.arrays["lag_costs"].load((table.n + j - i) * width)
                neighbours = [old[offset], new[offset], old[offset + 1]]
                parts, at = table.fill_cell(points, neighbours, lag_cost, self._allowed(i, j) if masked else None)
                table.record(at, table.arrays["record_at"][i] + j)
                new.append(parts)
                self.gaps_before[offset].value, gap_above = gap_above, at.gap
            self.row[j] = new[-1]
            for variables, parts in zip(self.column, new, strict=True):
                for variable, part in zip(variables, parts, strict=True):
                    variable.value = part

    def _allowed(self, i: Value, j: Value) -> Value:
        arrays, width = self.table.arrays, self.table.variant.width
        return (arrays["low"].load(i * width) <= j) & (arrays["high"].load(i * width) >= j)
