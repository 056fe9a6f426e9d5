"""Choosing among a table's columns of times, and reading them as one."""

from typing import Any

import numpy as np
import polars as pl

from warpcluster.data.checks import InputError
from warpcluster.data.columns import SAMPLED_ROWS, has_dates
from warpcluster.data.names import calendar_part, is_audit
from warpcluster.data.readings import DAY, SECOND, Times
from warpcluster.data.spelling import MISSING, tidy
from warpcluster.data.table import Table


def choose_times(table: Table, stamped: list[int]) -> list[int]:
    """The finest time column, a date with its time of day, or a year, a month and so on."""
    stamped = [at for at in stamped if not is_audit(table.name(at))] or stamped
    if len(stamped) < 2:
        return stamped
    parts = {calendar_part(table.name(at)): at for at in stamped if table.kinds[at] == "number"}
    if len(parts) == len(stamped) and {"year", "month"} <= parts.keys() and None not in parts:
        return stamped
    head = table.cells.head(SAMPLED_ROWS)
    finest = max(stamped, key=lambda at: (has_dates(table, at), head[:, at].n_unique()))
    rest = [at for at in stamped if at != finest and not has_dates(table, at)]
    finer = [at for at in rest if head[:, [finest, at]].n_unique() > 1.5 * head[:, finest].n_unique()]
    if table.kinds[finest] == "number" and finer:
        names = ", ".join(map(table.name, stamped))
        raise InputError(f"the time is spread over {names}; join them into one date column")
    return [finest, *finer[:1]]


def drop_timeless_rows(table: Table, times: list[int], values: list[int]) -> None:
    """They may have no values either."""
    for column in times:
        if table[column].has_nulls():
            timeless = table[column].is_null()
            for at in values:
                cells = table[at].filter(timeless).cast(pl.String).fill_null("")
                if (has_value := ~tidy(cells).is_in(MISSING)).any():
                    row = timeless.arg_true()[has_value.arg_true()[0]]
                    raise InputError(f"{table.place(row, column)}: there is a value but no time")
            table.keep(~timeless.to_numpy())


def read_times(table: Table, columns: list[int]) -> Times | None:
    if not columns or not len(table):
        return None
    parts = {calendar_part(table.name(at)): at for at in columns}
    if {"year", "month"} <= parts.keys():
        return _from_calendar(table, parts)
    times = table.times(columns[0])
    for column in columns[1:]:
        of_day = table.times(column)
        if not times.on_clock:
            raise InputError(f"with two time columns the first must hold dates, but {table.name(columns[0])} does not")
        added = of_day.stamps % (DAY + 1) if of_day.on_clock else _periods_of_a_day(of_day.stamps)
        times = Times(times.stamps // DAY * DAY + added, of_day.utc_offsets)
    return times


def _from_calendar(table: Table, parts: dict[Any, int]) -> Times:
    def part(name: str, absent: int) -> Any:
        return pl.Series(table.numbers([parts[name]])[0]).cast(pl.Int64, strict=False) if name in parts else absent

    spelt = pl.format("{}-{}-{}", *(pl.lit(part(name, 1)) for name in ("year", "month", "day")))
    days = pl.select(spelt.str.to_date("%Y-%m-%d", strict=False)).to_series()
    stamps = days.dt.epoch("us") + (part("hour", 0) * 60 + part("minute", 0)) * 60 * SECOND
    if stamps.has_nulls():
        row = stamps.is_null().arg_true()[0]
        raise InputError(f"{table.place(row, parts['month'])}: the row's date does not exist")
    return Times(stamps.to_numpy())


def _periods_of_a_day(numbers: np.ndarray) -> np.ndarray:
    """Hours, half hours or quarters, counted from 0 or 1. A day when the clocks change has a few more."""
    last = numbers.max()
    first = int(numbers.min() >= 1 and last in (24, 25, 48, 50, 96, 100))
    if last - first >= 100:
        raise InputError(f"the second time column goes up to {last:g}, so it counts neither hours nor parts of them")
    seconds = 3600 if last - first < 25 else 1800 if last - first < 50 else 900
    return np.minimum((numbers - first) * seconds * SECOND, DAY - seconds * SECOND).astype(np.int64)
