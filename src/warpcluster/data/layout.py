"""Recognising which columns of a table are ids, times, values and labels."""

import re
from dataclasses import dataclass

from warpcluster.data.checks import InputError, UnknownColumnError, check_choice
from warpcluster.data.columns import (
    MOST_CHANNELS_GUESSED,
    comes_in_runs,
    counts_up,
    distinct,
    ends_with_class,
    first_numbers,
    is_measurement,
    is_too_few,
    is_whole,
    leads_with_class,
    names_series,
    shared_stem,
)
from warpcluster.data.names import counts_positions, is_total, role_of, stem_of
from warpcluster.data.spelling import kind_of
from warpcluster.data.table import Table
from warpcluster.data.time_columns import choose_times

LAYOUTS = ("long", "rows", "columns", "ucr")


@dataclass
class Layout:
    kind: str  # empty until it is known
    ids: list[int]
    times: list[int]  # a date and a time of day, or a year, a month and so on
    values: list[int]
    label: int | None


@dataclass
class _Spare:
    """Columns that hold no values, and whose job depends on the layout."""

    named_ids: list[int]
    texts: list[int]
    labels: list[int]
    row_numbers: list[int]

    @property
    def possible_ids(self) -> list[int]:
        return self.named_ids + self.texts


def recognise(table: Table, is_archive: bool = False) -> Layout:
    """`is_archive` says that the file is named as in the UCR archive."""
    layout, spare = _sort_columns(table, is_archive)
    is_kind_given = bool(layout.kind)
    if not layout.times and layout.kind != "rows":
        _find_unnamed_time(table, layout, spare)
    layout.kind = layout.kind or _kind(table, layout, layout.ids or spare.possible_ids)
    if layout.kind == "rows":
        _settle_rows(table, layout, spare)
    elif layout.kind == "long":
        _settle_long(table, layout, spare)
        if not layout.ids and not is_kind_given and is_too_few(table, distinct(table, layout.times)):
            raise InputError(
                "the times repeat, but no column tells the series apart; give --id, or --layout long for one series"
            )
    if layout.kind != "long" and not table.options.value:
        layout.values = [at for at in layout.values if not is_total(table.name(at))]
    if not layout.values:
        raise InputError(f"no column of values is left among {_listed(table)}; name one with --value")
    return layout


def _sort_columns(table: Table, is_archive: bool) -> tuple[Layout, _Spare]:
    """By the options, and then by each column's name and kind of cells. What nothing claims is values."""
    kind = "" if table.options.layout is None else check_choice("layout", table.options.layout, LAYOUTS)
    ids, times, values, label = (_named(table, role) for role in ("id", "time", "value", "label"))
    taken = {*ids, *times, *values, *label}
    # An empty column under a name is a gap or an empty series. One under no name is only spacing.
    used = [at for at, holds in enumerate(table.kinds) if holds != "missing" or (table.names and table.names[at])]
    free = [at for at in used if at not in taken]
    roles = {at: role_of(table.names[at]) if table.names else None for at in free}

    def claim(columns: list[int]) -> list[int]:
        free[:] = [at for at in free if at not in columns]
        return columns

    def claim_role(role: str) -> list[int]:
        return claim([at for at in free if roles[at] == role and not is_measurement(table, at)])

    if kind == "ucr" or (not kind and is_archive and table.names is None and not taken):
        kind, label = "rows", label or claim(free[:1])
    labels = claim_role("label")
    claim_role("remark")
    stamped = claim([at for at in free if table.kinds[at] == "time"])
    stamped += claim([at for at in free if roles[at] == "time" and table.kinds[at] == "number"])
    row_numbers, named_ids = claim_role("row number"), claim_role("id")
    spare = _Spare(named_ids, claim([at for at in free if table.kinds[at] == "text"]), labels, row_numbers)
    return Layout(kind, ids, times or choose_times(table, stamped), values or free, [*label, *labels, None][0]), spare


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


def _find_unnamed_time(table: Table, layout: Layout, spare: _Spare) -> None:
    """In a table that may be all numbers: a column of steps beside an id that repeats, or one that counts up."""
    numeric = [] if table.options.value else layout.values
    known = layout.ids or spare.possible_ids[:1]
    key, rest = (known, numeric) if known else (numeric[:1], numeric[1:])
    may_be_long = layout.kind != "columns" and len(rest) > 1 and len(numeric) <= MOST_CHANNELS_GUESSED + 2
    is_grid = may_be_long and (known or is_whole(table, key[0])) and _is_grid(table, key, rest[0])
    if is_grid and (distinct(table, key) > 1 or layout.kind == "long" or len(numeric) == 3):
        layout.kind, layout.ids, layout.times, layout.values = "long", key, rest[:1], rest[1:]
    elif layout.kind == "columns" or (not layout.kind and not known and names_series(table, layout.values[1:])):
        layout.kind = "columns"
        if numeric and not spare.row_numbers and counts_up(first_numbers(table, numeric[0])):
            layout.times = [layout.values.pop(0)]


def _is_grid(table: Table, key: list[int], time: int) -> bool:
    """Whether each of a few keys has a row at many of the same even steps."""
    series, steps = distinct(table, key), first_numbers(table, time).unique().sort()
    is_filled = len(table) >= series * max(3, 0.3 * len(steps))
    return is_filled and counts_up(steps) and distinct(table, [*key, time]) > 0.9 * len(table)


def _kind(table: Table, layout: Layout, ids: list[int]) -> str:
    if any(table.kinds[at] == "list" for at in layout.values):
        return "rows"
    return _kind_with_ids(table, layout, ids) if ids else _kind_without_ids(table, layout)


def _kind_without_ids(table: Table, layout: Layout) -> str:
    stem, count = shared_stem(table, layout.values), len(layout.values)
    if layout.times:
        if stem in ("h", "hh", "hour", "t") or (stem == "" and kind_of(table.name(layout.values[-1])) == "time"):
            return "rows"
        return "long" if count == 1 or is_too_few(table, distinct(table, layout.times)) else "columns"
    if count == 1:
        return "columns"
    if table.names is None and count <= 3 and layout.label is None:
        raise InputError(
            f"{count} columns of numbers with no header could be laid out in several ways; "
            "give --layout long, rows, columns or ucr"
        )
    return "rows"


def _kind_with_ids(table: Table, layout: Layout, ids: list[int]) -> str:
    stem, count = shared_stem(table, layout.values), len(layout.values)
    are_positions = stem is not None and counts_positions(stem)
    if count > MOST_CHANNELS_GUESSED and (are_positions or not layout.times):
        return "rows"
    if count > 3 and not layout.times and (stem is not None or table.names is None):
        return "rows"
    is_named = bool(layout.ids) or role_of(table.name(ids[0])) == "id"
    if layout.times and not is_named and count > 1 and distinct(table, layout.times) == len(table):
        return "rows" if are_positions else "columns"  # the text is a remark
    repeats = 2 * min(table[at].n_unique() for at in (ids if layout.times else ids[:1])) <= len(table)
    return "long" if repeats else "rows"


def _settle_rows(table: Table, layout: Layout, spare: _Spare) -> None:
    """Each column outside the run of values is the id, part of it, or the label."""
    candidates = spare.possible_ids + layout.times + spare.row_numbers
    outside = [] if table.options.value else _trim_values(table, layout, bool(layout.ids + candidates))
    for at in [] if layout.ids else candidates + [at for at in outside if is_whole(table, at)]:
        is_class = at in outside or (table.kinds[at] == "text" and not (table.names and role_of(table.name(at))))
        if distinct(table, [at]) == len(table):
            layout.ids = layout.ids if distinct(table, layout.ids) == len(table) else [at]
        elif is_class and (layout.ids or not layout.times):
            layout.label = at if layout.label is None else layout.label
        elif not layout.ids or distinct(table, [*layout.ids, at]) > distinct(table, layout.ids):
            layout.ids.append(at)
    layout.times = []


def _trim_values(table: Table, layout: Layout, has_ids: bool) -> list[int]:
    """Keep the run of numbers that are points of a series, in order. Returns the others."""
    stem, values, outside = shared_stem(table, layout.values), layout.values, []
    if stem is not None:
        outside = [at for at in values if kind_of(table.name(at)) != "time" and stem_of(table.name(at)) != stem]
    elif layout.label is None and not has_ids and leads_with_class(table, values):
        outside = values[:1]
    elif layout.label is None and ends_with_class(table, values):
        outside = values[-1:]
    layout.values = [at for at in values if at not in outside]
    numbers = {at: re.findall(r"\d+", table.name(at)) for at in layout.values} if stem else {}
    if numbers and all(len(found) == 1 for found in numbers.values()):  # t1, t10, t2 is how a program sorted them
        layout.values.sort(key=lambda at: int(numbers[at][0]))
    return outside


def _settle_long(table: Table, layout: Layout, spare: _Spare) -> None:
    others = spare.texts + spare.labels + ([] if table.options.value else layout.values[:-1])
    layout.ids = layout.ids or _series_key(table, layout.times, spare.named_ids, others)
    layout.values = [at for at in layout.values if at not in layout.ids]
    layout.label = None if layout.label in layout.ids else layout.label


def _series_key(table: Table, times: list[int], named: list[int], others: list[int]) -> list[int]:
    """The fewest columns that tell the series of a long table apart."""
    if (len(named) == 1 and not others) or not times:
        return named[:1] or [at for at in others[:1] if table.kinds[at] == "text"]
    named = [at for at in named if distinct(table, [at]) < len(table)]  # not the rows' own numbers
    key = named[:1]
    found = distinct(table, key + times)
    for at in named[1:]:  # a store that sells two items has two series, however few such stores there are
        if (count := distinct(table, [*key, at, *times])) > found:
            key, found = [*key, at], count
    rest = [at for at in others if table.kinds[at] == "text" or is_whole(table, at)]
    while rest:
        may_be_the_id = not key and table.kinds[rest[0]] == "text"
        if not (is_too_few(table, found) or (may_be_the_id and comes_in_runs(table, rest[0]))):
            break
        counts = {at: distinct(table, [*key, at, *times]) for at in rest}
        best = next(at for at in rest if counts[at] >= 0.9 * max(counts.values()))
        if key and counts[best] < 1.2 * found:
            break
        key, found = [*key, best], counts[best]
        rest.remove(best)
    return key
