"""The sweep for batches: one x against a different y in every lane, a tile of rows at a time."""

import math

from warpcluster.engine import workspace as ws
from warpcluster.engine.recurrence import Points
from warpcluster.engine.steps import Step, steps
from warpcluster.engine.table import Row, Table, either
from warpcluster.engine.values import Value, Variable, most, where


def sweep_lanes(table: Table) -> None:
    program = table.program
    _tabulate_lags(table)
    row, left_border = table.top_border()
    with steps(table, row) as step:
        for height in (table.variant.tallest, math.isqrt(table.variant.tallest), 1):
            with program.when(step.height == height):
                _Tile(table, row, step, height, left_border).sweep()
        bottom = step.top + step.height - 1
        with program.when(bottom >= table.n - table.free_ends):
            leftmost_end = table.sizes[ws.LEAST_M] - where(bottom == table.n, table.free_ends, 0)
            with program.loop(most(step.first, leftmost_end), step.last) as j:
                table.offer_end(row[j], bottom, j)
    table.store_result()


def _tabulate_lags(table: Table) -> None:
    """At index n + j - i, so that a row reads forwards."""
    program = table.program
    with program.when(table.sizes[ws.REPLANNED] > 0), program.loop(1, table.n + table.m) as index:
        if (cost := table.lag_cost(program.real(index - table.n))) is not None:
            table.arrays["lag_costs"].store(index * program.width, cost)


class _Tile:
    """A few rows. Only the last column of them exists, in registers."""

    def __init__(self, table: Table, row: Row, step: Step, height: int, left_border: Variable) -> None:
        self.table, self.row, self.step = table, row, step
        self.rows = [step.top + offset for offset in range(height)]
        self.xs = [table.x_at(i).held() for i in (step.top - 1, *self.rows)]
        before = step.first - 1
        column = [row[before]]
        for i in self.rows:
            left_border.value = table.border(left_border.value, table.x_at(i), i, table.x_length)
            column.append(either(before == 0, table.parts_of(left_border.value), table.forbidden))
        row[before] = column[-1]
        self.column = [[Variable(part) for part in parts] for parts in column]  # the row above comes first
        self.gaps_before = [Variable(table.points_at(i - 1, before).gap) for i in self.rows]

    def sweep(self) -> None:
        step = self.step
        clear = (step.first_clear, step.last_clear) if self.table.variant.banded else None
        step.cross(step.first, step.last, clear, len(self.rows), self._advance, [parts[0] for parts in self.column])

    def _advance(self, j: Value, masked: bool) -> None:
        table = self.table
        old = [[part.value for part in parts] for parts in self.column]
        new = [self.row[j]]
        y, y_before = table.y_at(j).held(), table.y_at(j - 1).held()
        gap_above = (self.xs[0] - y).norm()
        for offset, i in enumerate(self.rows):
            points = Points(table.variant.depth, self.xs[offset + 1], y, self.xs[offset], y_before)
            points.gap_before = self.gaps_before[offset].value
            lag_cost = table.arrays["lag_costs"].load((table.n + j - i) * table.variant.width)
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
