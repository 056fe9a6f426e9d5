"""The backward pass of a soft recurrence, after a lane sweep that recorded shares.

One unit of weight starts in the last cell and flows back, split as each soft minimum was.
What passes through cell (i, j) is its expected alignment E(i, j).
"""

from typing import Any

from warpcluster.engine import workspace as ws
from warpcluster.engine.table import Table
from warpcluster.engine.values import Value, Variable, where

# Added in every cell, so that weights never shrink to subnormal numbers, which are very slow.
_FLOOR = 1e-200


def sweep_backwards(table: Table) -> None:
    """Leave the sums over j of E(i, j) * (y_j - x_i) in `pulls`, then of E(i, j). Exact shares are replaced by E."""
    program, width = table.program, table.variant.width
    arriving = table.arrays["cells"]
    with program.loop(0, table.m) as j:
        arriving.store(j * width, where(table.y_length == j, 1.0, 0.0))
    with program.loop(table.sizes[ws.STEPS] - 1, 0, -1) as index:
        step = table.step(index)
        with program.loop(step[ws.TOP_ROW] + step[ws.HEIGHT] - 1, step[ws.TOP_ROW], -1) as i:
            _sweep_row(table, arriving, i, step[ws.FIRST], step[ws.LAST])


def _sweep_row(table: Table, arriving: Any, i: Value, first: Value, last: Value) -> None:
    program, width, depth = table.program, table.variant.width, table.variant.depth
    assert table.variant.record
    shares = table.arrays["record"].viewed_as(table.variant.record).after(table.arrays["record_at"][i] * 2 * width)
    leftwards, diagonally = Variable(program.real(0)), Variable(program.real(0))
    pulls = [Variable(program.real(0)) for _ in range(depth)]
    mass = Variable(program.real(0))
    with program.loop(last, first, -1) as j:
        up, left = shares.load(j * 2 * width), shares.load((j * 2 + 1) * width)
        weight = arriving.load(j * width) + leftwards.value
        arriving.store(j * width, weight * up + diagonally.value)
        leftwards.value = weight * left
        diagonally.value = weight * (1 - up - left) + _FLOOR
        mass.value += weight
        towards = table.y_at(j) - table.x_at(i)
        for channel, pull in enumerate(pulls):
            pull.value += weight * towards.channel(channel)
        if table.variant.record == "float64":
            shares.store(j * 2 * width, weight)
    arriving.store((first - 1) * width, diagonally.value)
    for channel, pull in enumerate([*pulls, mass]):
        table.arrays["pulls"].store((table.sizes[ws.X_STRIDE] * channel + i) * width, pull.value)
