"""Recognising which columns of a table are ids, times, values and labels."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from warpcluster.data.checks import InputError, UnknownColumnError, check_choice
from warpcluster.data.names import calendar_part, counts_positions, is_audit, is_total, role_of, stem_of
from warpcluster.data.spelling import kind_of
from warpcluster.data.table import Table

LAYOUTS = ("long", "rows", "columns", "ucr")
_MOST_CHANNELS_GUESSED = 11  # more numbered columns than this, beside an id and a date, are points in time
_REPEATS = 0.25  # more rows than this share with a time twice means that the id is not yet whole


@dataclass
class Layout:
    kind: str
    ids: list[int]
    times: list[int]  # a date and a time of day, or a year, a month and so on
    values: list[int]
    label: int | None


def recognise(table: Table, is_archive: bool = False) -> Layout:
    """`is_archive` says that the file is named as in the UCR archive."""
    options = table.options
    kind = None if options.layout is None else check_choice("layout", options.layout, LAYOUTS)
    given = {role: _named(table, role) for role in ("id", "time", "value", "label")}
    taken = {at for columns in given.values() for at in columns}
    free = [
        at
        for at, holds in enumerate(table.kinds)
        if at not in taken and (holds != "missing" or _is_position(table, at))
    ]
    roles = {at: role_of(table.names[at]) if table.names else None for at in free}

    def claim(columns: list[int]) -> list[int]:
        free[:] = [at for at in free if at not in columns]
        return columns

    if kind == "ucr" or (kind is None and is_archive and table.names is None and not taken):
        kind, given["label"] = "rows", given["label"] or claim(free[:1])
    labels = claim([at for at in free if roles[at] == "label" and not _is_measurement(table, at)])
    label = next(iter(given["label"] + labels), None)
    claim([at for at in free if roles[at] == "remark" and not _is_measurement(table, at)])
    stamped = claim([at for at in free if table.kinds[at] == "time"])
    stamped += claim([at for at in free if roles[at] == "time" and table.kinds[at] == "number"])
    numbering = claim([at for at in free if roles[at] == "row number" and not _is_measurement(table, at)])
    named = claim([at for at in free if roles[at] == "id" and not _is_measurement(table, at)])
    texts = claim([at for at in free if table.kinds[at] == "text"])
    layout = Layout(
        kind or "", given["id"], given["time"] or _joined_times(table, stamped), given["value"] or free, label
    )
    candidates = named + texts
    if not layout.times and kind != "rows":
        _find_unnamed_time(table, layout, candidates, numbering, kind)
    layout.kind = kind or layout.kind or _kind(table, layout, layout.ids or candidates)
    if layout.kind == "rows":
        _settle_rows(table, layout, candidates + layout.times + numbering, bool(given["value"]))
    elif layout.kind == "long":
        spare = [] if given["value"] else layout.values[:-1]
        layout.ids = layout.ids or _series_key(table, layout, named, texts + labels + spare)
        layout.values = [at for at in layout.values if at not in layout.ids]
        if not layout.ids and kind is None and _distinct(table, layout.times) < (1 - _REPEATS) * len(table):
            raise InputError(
                "the times repeat, but no column tells the series apart; give --id, or --layout long for one series"
            )
        layout.label = None if layout.label in layout.ids else layout.label
    if layout.kind != "long" and not given["value"]:
        layout.values = [at for at in layout.values if not is_total(table.name(at))]
    if not layout.values:
        raise InputError(f"no column of values is left among {_listed(table)}; name one with --value")
    return layout


def _named(table: Table, role: str) -> list[int]:
    wanted = getattr(table.options, role) or ()
    columns = []
    for name in [wanted] if isinstance(wanted, str) else wanted:
        for part in [name] if table.find(name) is not None else name.split(","):
            if (column := table.find(part.strip())) is None:
                raise UnknownColumnError(f"there is no {role} column {part!r} among {_listed(table)}; see --{role}")
            columns.append(column)
    return columns


def _listed(table: Table) -> str:
    return ", ".join(map(table.name, range(min(table.cells.width, 12)))) + ", …" * (table.cells.width > 12)


def _is_position(table: Table, column: int) -> bool:
    """An empty column under a name is a gap or an empty series. One under no name is only spacing."""
    return bool(table.names and table.names[column])


def _head(table: Table, column: int) -> pl.Series:
    cells = table[column].head(100_000)
    cells = cells.str.strip_chars().str.replace(",", ".", literal=True) if cells.dtype == pl.String else cells
    return cells.cast(pl.Float64, strict=False).fill_nan(None).drop_nulls()


def _is_whole(table: Table, column: int) -> bool:
    return table.kinds[column] == "number" and len(head := _head(table, column)) > 0 and (head == head.round()).all()


def _is_measurement(table: Table, column: int) -> bool:
    return table.kinds[column] == "list" or (table.kinds[column] == "number" and not _is_whole(table, column))


def _counts_up(numbers: pl.Series) -> bool:
    steps = numbers.diff().drop_nulls().to_numpy()
    return len(steps) > 1 and steps.min() > 0 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.8


def _distinct(table: Table, columns: list[int]) -> int:
    return table.cells[:, columns].n_unique() if columns else 1


def _joined_times(table: Table, stamped: list[int]) -> list[int]:
    """The finest time column, or a date with its time of day."""
    stamped = [at for at in stamped if not is_audit(table.name(at))] or stamped
    if len(stamped) < 2:
        return stamped
    parts = {calendar_part(table.name(at)): at for at in stamped if table.kinds[at] == "number"}
    if len(parts) == len(stamped) and {"year", "month"} <= parts.keys() and None not in parts:
        return stamped
    head = table.cells.head(100_000)
    finest = max(stamped, key=lambda at: (table.kinds[at] == "time" and _has_date(table, at), head[:, at].n_unique()))
    rest = [at for at in stamped if at != finest and not _has_date(table, at)]
    helps = [at for at in rest if head[:, [finest, at]].n_unique() > 1.5 * head[:, finest].n_unique()]
    if table.kinds[finest] == "number" and helps:
        raise InputError(
            f"the time is spread over {', '.join(map(table.name, stamped))}; join them into one date column"
        )
    return [finest, *helps[:1]]


def _has_date(table: Table, column: int) -> bool:
    cell = table[column].drop_nulls().head(1).cast(pl.String, strict=False).to_list()[:1]
    return table.kinds[column] == "time" and bool(cell) and ":" not in cell[0].strip()[:3]


def _find_unnamed_time(table: Table, layout: Layout, ids: list[int], numbering: list[int], kind: str | None) -> None:
    """In a table that may be all numbers: a column of steps beside an id that repeats, or one that counts up."""
    numeric = [] if table.options.value else layout.values
    known = layout.ids or ids[:1]
    pairs = (
        [(known, at) for at in numeric[:1]]
        if known
        else [([numeric[0]], at) for at in numeric[1:2] if _is_whole(table, numeric[0])]
    )
    for key, at in pairs if 1 + (not known) < len(numeric) <= _MOST_CHANNELS_GUESSED + 2 and kind != "columns" else ():
        series, steps = _distinct(table, key), _head(table, at).unique().sort()
        is_filled = 3 * series <= len(table) >= 0.3 * series * len(steps) and (
            series > 1 or kind == "long" or len(numeric) == 3
        )
        if is_filled and _counts_up(steps) and _distinct(table, [*key, at]) > 0.9 * len(table):
            layout.kind, layout.ids, layout.times = "long", key, [at]
            layout.values = [column for column in numeric if column not in (*key, at)]
            return
    is_by_columns = kind == "columns" or (kind is None and not known and _names_series(table, layout.values[1:]))
    if is_by_columns:
        layout.kind = "columns"
        if numeric and not numbering and _counts_up(_head(table, numeric[0])):
            layout.times = [layout.values.pop(0)]


def _stem(table: Table, columns: list[int]) -> str | None:
    """What most of these columns' names share, if they are numbered. Times and numbers share ""."""
    names = [table.names[at] for at in columns] if table.names else []
    stems = Counter("" if kind_of(name) == "time" else stem_of(name) for name in names[:200])
    stem, count = stems.most_common(1)[0] if stems else (None, 0)
    return stem if count >= max(0.6 * stems.total(), 2) else None


def _names_series(table: Table, columns: list[int]) -> bool:
    """Whether the header names series, not points in time."""
    stem = _stem(table, columns)
    if table.names is None or not columns or table.kinds[columns[0]] == "list":
        return False
    return not counts_positions(stem) if stem is not None else len(table) > len(columns)


def _kind(table: Table, layout: Layout, ids: list[int]) -> str:
    stem = _stem(table, layout.values)
    if any(table.kinds[at] == "list" for at in layout.values):
        return "rows"
    if not ids and layout.times:
        is_stamped_header = stem == "" and kind_of(table.name(layout.values[-1])) == "time"
        if is_stamped_header or (stem and counts_positions(stem) and stem in ("h", "hh", "hour", "t")):
            return "rows"
        is_repeated = _distinct(table, layout.times) < (1 - _REPEATS) * len(table)
        return "long" if is_repeated or len(layout.values) == 1 else "columns"
    if not ids:
        if len(layout.values) == 1:
            return "columns"
        if table.names is None and len(layout.values) <= 3 and layout.label is None:
            raise InputError(
                f"{len(layout.values)} columns of numbers with no header could be laid out in several ways; "
                "give --layout long, rows, columns or ucr"
            )
        return "rows"
    is_wide = len(layout.values) > _MOST_CHANNELS_GUESSED and (
        not layout.times or (stem is not None and counts_positions(stem))
    )
    is_wide |= not layout.times and (stem is not None or table.names is None) and len(layout.values) > 3
    if is_wide:
        return "rows"
    is_named = bool(layout.ids) or role_of(table.name(ids[0])) == "id"
    if layout.times and not is_named and len(layout.values) > 1 and _distinct(table, layout.times) == len(table):
        return "rows" if stem is not None and counts_positions(stem) else "columns"  # the text is a remark
    repeats = 2 * min(table[at].n_unique() for at in (ids if layout.times else ids[:1])) <= len(table)
    return "long" if repeats else "rows"


def _settle_rows(table: Table, layout: Layout, candidates: list[int], are_values_given: bool) -> None:
    """Numeric columns outside the run of values are ids or labels too."""
    stem, values = _stem(table, layout.values), layout.values
    if are_values_given:
        extra = []
    elif stem is not None:
        extra = [at for at in values if kind_of(table.name(at)) != "time" and stem_of(table.name(at)) != stem]
    else:
        extra = (
            values[:1]
            if layout.label is None and not layout.ids + candidates and _leads_with_class(table, values)
            else []
        )
        if (
            not extra
            and layout.label is None
            and len(values) > 3
            and _is_whole(table, values[-1])
            and not _is_whole(table, values[-2])
        ):
            extra = values[-1:] if _head(table, values[-1]).n_unique() > 1 else []  # a class at the end
    layout.values = [at for at in values if at not in extra]
    numbers = {at: re.findall(r"\d+", table.name(at)) for at in layout.values} if stem and not are_values_given else {}
    if numbers and all(len(found) == 1 for found in numbers.values()):  # t1, t10, t2 is how a program sorted them
        layout.values.sort(key=lambda at: int(numbers[at][0]))
    for at in [] if layout.ids else candidates + [at for at in extra if _is_whole(table, at)]:
        is_class = at in extra or (table.kinds[at] == "text" and not (table.names and role_of(table.name(at))))
        if _distinct(table, [at]) == len(table):
            layout.ids = layout.ids if _distinct(table, layout.ids) == len(table) else [at]
        elif is_class and not (layout.times and not layout.ids):
            layout.label = at if layout.label is None else layout.label
        elif _distinct(table, [*layout.ids, at]) > _distinct(table, layout.ids) or not layout.ids:
            layout.ids.append(at)
    layout.times = []


def _leads_with_class(table: Table, values: list[int]) -> bool:
    """Whether the first of many unnamed numbers is unlike the second: a class as in UCR files, or an id."""
    if len(values) < 3 or not _is_whole(table, values[0]):
        return False
    first, second = _head(table, values[0]), _head(table, values[1])
    is_few = 2 * first.n_unique() <= second.n_unique() and first.abs().max() <= 2 * first.n_unique() + 2  # type: ignore[operator]
    return bool(is_few) or not _is_whole(table, values[1]) or (_counts_up(first) and not _counts_up(second))


def _series_key(table: Table, layout: Layout, named: list[int], others: list[int]) -> list[int]:
    """The fewest columns that tell the series of a long table apart."""
    if (len(named) == 1 and not others) or not layout.times:
        return (named + others)[:1] if named or (others and table.kinds[others[0]] == "text") else []
    named = [at for at in named if _distinct(table, [at]) < len(table)]  # not the rows' own numbers
    key = named[:1]
    found = _distinct(table, key + layout.times)
    for at in named[1:]:  # a store that sells two items has two series, however few such stores there are
        if (count := _distinct(table, [*key, at, *layout.times])) > found:
            key, found = [*key, at], count
    rest = [at for at in others if table.kinds[at] == "text" or _is_whole(table, at)]
    while rest and (
        found < (1 - _REPEATS) * len(table)
        or (not key and table.kinds[rest[0]] == "text" and _comes_in_runs(table, rest[0]))
    ):
        counts = {at: _distinct(table, [*key, at, *layout.times]) for at in rest}
        best = next(at for at in rest if counts[at] >= 0.9 * max(counts.values()))
        if key and counts[best] < 1.2 * found:
            break
        key, found = [*key, best], counts[best]
        rest.remove(best)
    return key


def _comes_in_runs(table: Table, column: int) -> bool:
    """As ids do when the series cover different times. A status flag comes and goes."""
    return len(table[column].rle()) == table[column].n_unique()
