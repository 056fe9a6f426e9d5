"""Walking a table's plan, and leaving out the cells that no best path can reach.

The diagonal path's cost limits the distance. If costs never fall along a path, a cell above that limit
is dead, and so is every cell that comes from it (Silva and Batista 2016). A step then starts at the
first live column of the row above, and ends once its own cells have died. Living cells are exact.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import or_

from warpcluster.engine import workspace as ws
from warpcluster.engine.table import Row, Table
from warpcluster.engine.values import Value, Variable, least, most, where

_LEAST_LENGTH_TO_PRUNE = 96  # below it the search for live cells costs more than it saves
_STRIDE = 16  # columns between two looks at whether the cells have died


@dataclass
class Step:
    """Some rows and their columns. The band holds all of the clear ones."""

    table: Table
    top: Value
    height: Value
    first: Value
    last: Value
    first_clear: Value
    last_clear: Value
    last_alive: Value  # in the row above
    limit: Value
    reached: Variable

    def cross(
        self,
        first: Value,
        last: Value,
        clear: tuple[Value, Value] | None,
        lag: int,
        advance: Callable[[Value, bool], None],
        frontier: list[Variable],
    ) -> None:
        """Advance from `first` to `last`, with masks outside `clear`, or until the `frontier` has died.

        That is tested only once every row has passed the live cells above, which takes `lag` more columns.
        """
        program = self.table.program
        start, end = Variable(first), Variable(least(self.last_alive + lag, last))
        with program.as_long_as(lambda: start.value <= end.value):
            if clear is None:
                with program.loop(start.value, end.value) as j:
                    advance(j, False)
            else:
                self._in_three_spans(start.value, *clear, end.value, advance)
            is_alive = reduce(or_, (cells.value <= self.limit for cells in frontier)).any()
            self.reached.value, start.value = end.value, end.value + 1
            end.value = where(is_alive, least(end.value + _STRIDE, last), end.value)

    def _in_three_spans(
        self, first: Value, first_clear: Value, last_clear: Value, last: Value, advance: Callable[[Value, bool], None]
    ) -> None:
        """With masks, then without, then with. One loop serves both ends, to compile less."""
        program = self.table.program
        first_clear = least(most(first_clear, first), last + 1)
        last_clear = most(least(last_clear, last), first_clear - 1)
        with program.loop(0, 1) as side:
            start, end = where(side == 0, first, last_clear + 1), where(side == 0, first_clear - 1, last)
            with program.loop(start, end) as j:
                advance(j, True)
            with program.when(side == 0), program.loop(first_clear, last_clear) as j:
                advance(j, False)


@contextmanager
def steps(table: Table, row: Row) -> Iterator[Step]:
    """Loop over the plan. Between steps, another thread can stop the sweep."""
    program = table.program
    filled_to, reached = Variable(table.m), Variable(table.m)
    first_alive, last_alive = Variable(program.whole(0)), Variable(table.m)
    limit = Variable(program.real(math.inf))
    prunes = (table.n == table.m) & (table.n == table.sizes[ws.LEAST_M]) & (table.n >= _LEAST_LENGTH_TO_PRUNE)
    if table.recurrence.never_falls:
        with program.when(prunes):
            limit.value = _along_the_diagonal(table, row[0])
    with program.loop(0, table.sizes[ws.STEPS] - 1) as index:
        planned = table.step(index)
        if table.recurrence.never_falls:
            with program.when(prunes):
                last_alive.value = least(reached.value, filled_to.value)
                _narrow(row, limit.value, first_alive, last_alive)
        with program.loop(filled_to.value + 1, planned[ws.LAST]) as j:
            row[j] = table.forbidden
        filled_to.value = planned[ws.LAST]
        first = most(planned[ws.FIRST], first_alive.value)
        yield Step(
            *(table, planned[ws.TOP_ROW], planned[ws.HEIGHT], first, planned[ws.LAST]),
            *(most(planned[ws.FIRST_CLEAR], first), planned[ws.LAST_CLEAR], last_alive.value, limit.value, reached),
        )


def _along_the_diagonal(table: Table, origin: list[Value]) -> Value:
    state, lag_cost = Variable(origin[0]), table.lag_cost(table.program.real(0))
    with table.program.loop(1, table.n) as i:
        neighbours = [[state.value], table.forbidden, table.forbidden]
        lag = table.program.real(0) if lag_cost is None else lag_cost
        (state.value,), _ = table.fill_cell(table.points_at(i, i), neighbours, lag, None)
    return state.value


def _narrow(row: Row, limit: Value, first: Variable, last: Variable) -> None:
    for edge, direction in ((first, 1), (last, -1)):

        def is_dead(edge: Variable = edge) -> Value:
            return (first.value < last.value) & ~(row[edge.value][0] <= limit).any()

        with limit.program.as_long_as(is_dead):
            edge.value += direction
