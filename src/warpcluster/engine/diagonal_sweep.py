"""The sweep for one pair: the cells of an anti-diagonal do not depend on each other, so they share the lanes."""

from warpcluster.engine import workspace as ws
from warpcluster.engine.recurrence import Point, Points
from warpcluster.engine.simd import Operand, Value, Variable, least
from warpcluster.engine.table import Parts, Table, either


class _Diagonal:
    """The cells with one value of i + j, indexed by i."""

    def __init__(self, table: Table, slot: Operand) -> None:
        stride, count = table.sizes[ws.X_STRIDE], len(table.forbidden)
        self._parts = [table.arrays["cells"].after(stride * (slot * count + part)) for part in range(count)]

    def load(self, i: Value) -> Parts:
        return [part.load(i) for part in self._parts]

    def store(self, i: Value, values: Parts) -> None:
        for part, value in zip(self._parts, values, strict=True):
            part.store(i, value)

    def __getitem__(self, i: Value) -> Parts:
        return [part[i] for part in self._parts]

    def __setitem__(self, i: Operand, values: Parts) -> None:
        for part, value in zip(self._parts, values, strict=True):
            part[i] = value


def sweep_diagonals(table: Table) -> None:
    program, n, m = table.program, table.n, table.m
    _tabulate_lags(table)
    origin = table.origin()
    top_border = Variable(table.border(origin, table.y_at(1), 1, table.y_length))
    left_border = Variable(table.border(origin, table.x_at(1), 1, table.x_length))
    _Diagonal(table, 0)[0] = table.parts_of(origin)
    _Diagonal(table, 1)[0] = table.parts_of(top_border.value)
    _Diagonal(table, 1)[1] = table.parts_of(left_border.value)

    slots = [Variable(program.whole(slot)) for slot in range(3)]
    with program.loop(2, n + m) as d:
        step = table.step(d)
        first, last = step[ws.FIRST], step[ws.LAST]
        older, old, new = (_Diagonal(table, slot.value) for slot in slots)
        with program.loop(first, last, program.width) as i:
            neighbours = [older.load(i - 1), old.load(i - 1), old.load(i)]
            lag_cost = table.arrays["lag_costs"].load(_lag_index(table, i * 2 - d + m))
            parts, at = table.fill_cell(_points(table, i, d - i), neighbours, lag_cost, _allowed(table, i, d - i))
            table.record(at, table.arrays["record_at"][d] + (i - first) // program.width)
            new.store(i, parts)

        # The cell past each end: a border, or outside the band. It covers what spare lanes wrote.
        top_border.value = table.border(top_border.value, table.y_at(least(d, m)), d, table.y_length)
        left_border.value = table.border(left_border.value, table.x_at(least(d, n)), d, table.x_length)
        new[first - 1] = either(first == 1, table.parts_of(top_border.value), table.forbidden)
        new[last + 1] = either(last + 1 == d, table.parts_of(left_border.value), table.forbidden)

        with program.when((d >= n + m - table.free_ends) & (first <= last)):
            for i in (first, last):
                table.offer_end(new[i], i, d - i)
        slots[0].value, slots[1].value, slots[2].value = slots[1].value, slots[2].value, slots[0].value
    table.store_result()


def _points(table: Table, i: Value, j: Value) -> Points:
    """Of the cells (i + lane, j - lane). y is stored backwards, so both series are read forwards."""

    def run(series: str, start: Value) -> Point:
        return table.point(series, lambda channel: channel.load(start))

    back = table.m - j
    return Points(table.variant.depth, run("x", i), run("y", back), run("x", i - 1), run("y", back + 1))


def _allowed(table: Table, i: Value, j: Value) -> Value | None:
    if not table.variant.banded:
        return None
    columns = table.program.real(j) - table.program.lane_numbers()
    return (table.arrays["low"].load(i) <= columns) & (table.arrays["high"].load(i) >= columns)


def _lag_index(table: Table, shifted_lag: Value) -> Value:
    """Where i - j + m is kept. It grows by 2 along a diagonal, so even and odd ones lie apart."""
    half = (table.n + table.m) // 2 + 2 * table.program.width
    return (shifted_lag & 1) * half + shifted_lag // 2


def _tabulate_lags(table: Table) -> None:
    program = table.program
    with (
        program.when(table.sizes[ws.REPLANNED] > 0),
        program.loop(0, 1) as parity,
        program.loop(parity, table.n + table.m, 2 * program.width) as shifted_lag,
    ):
        lags = program.real(shifted_lag - table.m) + program.lane_numbers() * 2
        if (cost := table.lag_cost(lags)) is not None:
            table.arrays["lag_costs"].store(_lag_index(table, shifted_lag), cost)
