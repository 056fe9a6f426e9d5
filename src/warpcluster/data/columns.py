"""What a table's cells and names show of its columns' jobs."""

from collections import Counter

import numpy as np
import polars as pl

from warpcluster.data.names import counts_positions, stem_of
from warpcluster.data.spelling import kind_of
from warpcluster.data.table import Table

SAMPLED_ROWS = 100_000
MOST_CHANNELS_GUESSED = 11  # more numbered columns than this, beside an id and a date, are points in time
_REPEATS = 0.25  # the share of rows that may repeat a time by accident


def first_numbers(table: Table, column: int) -> pl.Series:
    cells = table[column].head(SAMPLED_ROWS)
    cells = cells.str.strip_chars().str.replace(",", ".", literal=True) if cells.dtype == pl.String else cells
    return cells.cast(pl.Float64, strict=False).fill_nan(None).drop_nulls()


def is_whole(table: Table, column: int) -> bool:
    if table.kinds[column] != "number":
        return False
    numbers = first_numbers(table, column)
    return len(numbers) > 0 and (numbers == numbers.round()).all()


def is_measurement(table: Table, column: int) -> bool:
    """Whatever its name says."""
    return table.kinds[column] == "list" or (table.kinds[column] == "number" and not is_whole(table, column))


def has_dates(table: Table, column: int) -> bool:
    """And not only times of day."""
    cell = table[column].drop_nulls().head(1).cast(pl.String, strict=False).to_list()
    return table.kinds[column] == "time" and bool(cell) and ":" not in cell[0].strip()[:3]


def counts_up(numbers: pl.Series) -> bool:
    steps = numbers.diff().drop_nulls().to_numpy()
    return len(steps) > 1 and steps.min() > 0 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.8


def comes_in_runs(table: Table, column: int) -> bool:
    """As ids do when the series cover different times. A status flag comes and goes."""
    return len(table[column].rle()) == table[column].n_unique()


def distinct(table: Table, columns: list[int]) -> int:
    return table.cells[:, columns].n_unique() if columns else 1


def is_too_few(table: Table, count: int) -> bool:
    """Whether this many distinct keys leave more rows repeated than accidents explain."""
    return count < (1 - _REPEATS) * len(table)


def shared_stem(table: Table, columns: list[int]) -> str | None:
    """What most of these columns' names share, if they are numbered. Times and numbers share ""."""
    names = [table.names[at] for at in columns] if table.names else []
    stems = Counter("" if kind_of(name) == "time" else stem_of(name) for name in names[:200])
    stem, count = stems.most_common(1)[0] if stems else (None, 0)
    return stem if count >= max(0.6 * stems.total(), 2) else None


def names_series(table: Table, columns: list[int]) -> bool:
    """Whether the header names series, and not points in time."""
    if table.names is None or not columns or table.kinds[columns[0]] == "list":
        return False
    stem = shared_stem(table, columns)
    return len(table) > len(columns) if stem is None else not counts_positions(stem)


def leads_with_class(table: Table, values: list[int]) -> bool:
    """Whether the first of many unnamed numbers is unlike the second: a class as in UCR files, or an id."""
    if len(values) < 3 or not is_whole(table, values[0]):
        return False
    first, second = first_numbers(table, values[0]), first_numbers(table, values[1])
    kinds, largest = first.n_unique(), np.abs(first.to_numpy()).max()
    is_few = 2 * kinds <= second.n_unique() and largest <= 2 * kinds + 2
    return is_few or not is_whole(table, values[1]) or (counts_up(first) and not counts_up(second))


def ends_with_class(table: Table, values: list[int]) -> bool:
    is_unlike = len(values) > 3 and is_whole(table, values[-1]) and not is_whole(table, values[-2])
    return is_unlike and first_numbers(table, values[-1]).n_unique() > 1
