"""From a table with a known layout to its series."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from warpcluster.data.arrays import without_padding
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection, by_series, offsets_of
from warpcluster.data.layout import Layout
from warpcluster.data.names import is_total
from warpcluster.data.readings import DAY, Readings, ReadOptions, Times
from warpcluster.data.spelling import kind_of
from warpcluster.data.table import Table
from warpcluster.data.time_columns import drop_timeless_rows, read_times

_FOOTER_ROWS = 5


def arrange(table: Table, layout: Layout) -> Readings:
    _drop_footer(table, layout)
    drop_timeless_rows(table, layout.times, layout.values)
    if not len(table):
        raise InputError("the table has a header but no rows")
    readings = {"long": _from_long, "rows": _from_rows, "columns": _from_columns}[layout.kind](table, layout)
    label = [] if layout.label is None else [layout.label]
    used = {*layout.ids, *layout.times, *layout.values, *label}
    unused = [at for at, kind in enumerate(table.kinds) if at not in used and kind != "missing"]
    parts = {"id": layout.ids, "time": layout.times, "values": layout.values, "label": label, "not used": unused}
    roles = "; ".join(f"{role}: {_names(table, columns)}" for role, columns in parts.items() if columns)
    title = {"long": "a long table", "rows": "a series in each row", "columns": "a series in each column"}[layout.kind]
    readings.notes = (f"Read {readings.describe()} as {title} ({roles}).", *table.notes)
    readings.options = _for_later_files(table, layout)
    return readings


def _for_later_files(table: Table, layout: Layout) -> ReadOptions:
    """Columns by name, since a later file may order them otherwise, or have too few rows to tell their jobs."""
    options = table.options

    def names(columns: list[int]) -> tuple[str, ...] | None:
        found = tuple(table.names[at] for at in columns) if table.names else ()
        return found if all(found) else None

    if layout.kind == "columns":  # its values' names are ids
        return replace(options, value=None)
    was_a_choice = layout.kind == "long" and (options.value or len(layout.values) > 1)
    values = names(layout.values) if was_a_choice else None
    return replace(options, id=names(layout.ids) or options.id, value=values or options.value)


def _names(table: Table, columns: list[int]) -> str:
    if len(columns) > 4:
        return f"{table.name(columns[0])} to {table.name(columns[-1])}"
    return ", ".join(map(table.name, columns))


def _drop_footer(table: Table, layout: Layout) -> None:
    """Last rows that hold a total, or a remark in place of data."""
    last = table.cells.tail(_FOOTER_ROWS if table.separator else 0)
    count = 0
    for cells in reversed(last.rows()):
        texts = [(cell or "").strip() for cell in cells]
        sums_up = any(map(is_total, texts[:3]))
        is_remark = sum(map(bool, texts)) == 1 and (" " in max(texts, key=len) or layout.kind != "rows")
        if not (sums_up or (is_remark and kind_of(max(texts, key=len)) == "text")):
            break
        count += 1
    if count and table.lines is not None:
        table.notes.append(f"Left out a total or remark from line {table.lines[-count]} on.")
        table.keep(np.arange(len(table)) < len(table) - count)


def _order(codes: np.ndarray, times: Times | None) -> np.ndarray | None:
    """By series and time; None if the rows already are."""
    steps = np.diff(codes)
    if steps.min(initial=0) >= 0 and (times is None or ((np.diff(times.stamps) >= 0) | (steps > 0)).all()):
        return None
    by_time = np.arange(len(codes)) if times is None else np.argsort(times.stamps, kind="stable")
    return by_time[np.argsort(codes[by_time].astype(np.min_scalar_type(codes.max())), kind="stable")]


def _natural(text: str) -> list[tuple[int, str]]:
    """Sorts "m2" before "m10"."""
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", text)]


def _from_long(table: Table, layout: Layout) -> Readings:
    times = read_times(table, layout.times)
    if layout.ids:
        codes, ids = table.keys(layout.ids)
    else:
        codes, ids = np.zeros(len(table), np.int32), [table.name(layout.values[0])]
    if "" in ids:
        raise InputError(f"{table.place(int(np.argmax(codes == ids.index(''))), layout.ids[0])}: the id is missing")
    if times is None:
        table.notes.append("No column holds times that can be read, so the rows are taken in their order.")
    else:
        codes, ids = _merge_misspelt(table, codes, ids, times)
    ranking = sorted(range(len(ids)), key=lambda at: _natural(ids[at]))
    if ranking != list(range(len(ids))):
        codes = np.argsort(ranking).astype(np.int32)[codes]
    values, order = table.numbers(layout.values), _order(codes, times)
    if order is not None:
        values, codes, times = values[:, order], codes[order], times and times.take(order)
    offsets = np.searchsorted(codes, np.arange(len(ids) + 1, dtype=codes.dtype))
    if len(values) > 1 and table.options.value is None:  # a postcode or a tariff describes a series, and is none
        highs, lows = (extreme.reduceat(values, offsets[:-1], axis=1) for extreme in (np.fmax, np.fmin))
        varies = (highs > lows).any(axis=1)
        if varies.any():
            values, layout.values = values[varies], np.array(layout.values)[varies].tolist()
    labels = _labels(table, layout)
    labels = None if labels is None else labels[offsets[:-1] if order is None else order[offsets[:-1]]]
    series = Collection(by_series(values, offsets), offsets, len(values), np.array(ids, object)[ranking], labels)
    return Readings.around(series, times=times, channel_names=tuple(map(table.name, layout.values)))


def _merge_misspelt(table: Table, codes: np.ndarray, ids: list[str], times: Times) -> tuple[np.ndarray, list[str]]:
    """Ids such as "North" and "north." are one series, unless they have readings at the same time."""
    spellings = defaultdict(list)
    for code, one in enumerate(ids):
        spellings[unicodedata.normalize("NFKC", one).casefold().rstrip(".")].append(code)
    if len(spellings) == len(ids):
        return codes, ids
    stamps = np.split(times.stamps[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    merged = np.arange(len(ids))
    for alike in spellings.values():
        usual = max(alike, key=lambda code: len(stamps[code]))
        merged[[code for code in alike if not np.isin(stamps[code], stamps[usual]).any()]] = usual
    for code in np.flatnonzero(merged != np.arange(len(ids)))[:3]:
        table.notes.append(f"Took the id {ids[code]!r} for {ids[merged[code]]!r}.")
    kept, renumbered = np.unique(merged, return_inverse=True)
    return renumbered.astype(np.int32)[codes], [ids[code] for code in kept]


def _labels(table: Table, layout: Layout) -> np.ndarray | None:
    if layout.label is None:
        return None
    codes, names = table.keys([layout.label])

    def shortened(name: str) -> str:
        is_whole = re.fullmatch(r"-?\d+\.\d*0(e\+\d+)?", name) and float(name).is_integer()
        return f"{float(name):.0f}" if is_whole else name

    return np.array(list(map(shortened, names)))[codes]


def _from_rows(table: Table, layout: Layout) -> Readings:
    if lists := [at for at in layout.values if table.kinds[at] == "list"]:
        layout.values, series, header_times = lists, _from_lists(table, lists), None
    else:
        series, header_times = _from_cells(table, layout.values)
    if layout.ids:
        codes, ids = table.keys(layout.ids)
        series.ids = _unique_ids(np.array(ids, object)[codes])
    series.labels = _labels(table, layout)
    is_by_the_clock = header_times is not None and header_times.are_durations  # an early end is then a gap
    return Readings.around(series if is_by_the_clock else without_padding(series), header_times=header_times)


def _from_lists(table: Table, columns: list[int]) -> Collection:
    rows = zip(*(table[at].to_list() for at in columns), strict=True)
    try:
        return Collection.of([np.array([one or [None] for one in row], float, ndmin=2) for row in rows])
    except (ValueError, TypeError):
        raise InputError(f"the lists in {_names(table, columns)} must hold numbers, equally many in a row") from None


def _from_cells(table: Table, columns: list[int]) -> tuple[Collection, Times | None]:
    """A series in each row, and the times in the header if it holds some."""
    values, names, times = table.numbers(columns).T, [table.name(at) for at in columns], None
    if all(kind_of(name) == "time" for name in names):
        times = table.parse_times(pl.Series(names), lambda at: "the header")
        if times.stamps.min() >= DAY:  # dates have one order; times of day may run past midnight
            order = np.argsort(times.stamps, kind="stable")
            values, times = values[:, order], times.take(order)
        elif np.diff(times.stamps).min(initial=1) <= 0:
            times = None
    return Collection.of(values[:, None]), times


def _from_columns(table: Table, layout: Layout) -> Readings:
    times = read_times(table, layout.times)
    values, order = table.numbers(layout.values), _order(np.zeros(len(table), np.int32), times)
    if order is not None and times is not None:
        values, times = values[:, order], times.take(order)
    ids = _unique_ids(np.array([table.name(at) for at in layout.values], object))
    series = Collection(values.ravel(), offsets_of([len(table)] * len(ids)), 1, ids)
    return Readings.around(without_padding(series), header_times=times)


def _unique_ids(ids: np.ndarray) -> np.ndarray:
    """A second "a" becomes "a#2"."""
    if len(set(ids)) == len(ids):
        return ids
    seen: Counter[str] = Counter()
    numbered = []
    for one in ids:
        seen[one] += 1
        numbered.append(one if seen[one] == 1 else f"{one}#{seen[one]}")
    return np.array(numbered, object)
