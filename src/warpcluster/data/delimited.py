"""Finding the table in a text: its separator, its header, and the titles above that."""

import csv
import io
import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from warpcluster.data import memory
from warpcluster.data.checks import InputError
from warpcluster.data.names import role_of
from warpcluster.data.readings import ReadOptions
from warpcluster.data.spelling import kind_of
from warpcluster.data.table import Table

_SEPARATORS = "\t;|, "  # a comma comes late, since it may be a decimal mark
_SAMPLED_LINES = 120
_SAMPLED_COLUMNS = 60


class _Row(NamedTuple):
    start: int  # lines before it
    end: int
    cells: list[str]
    kinds: list[str]  # of the first few cells


def read_delimited(text: bytes, options: ReadOptions) -> Table:
    """`text` is UTF-8."""
    if b"\n" not in text[:100_000] and b"\r" in text[:100_000]:
        text = text.replace(b"\r", b"\n")
    separator = next((one for one in _SEPARATORS if _splits(text, one)), ",")
    if separator == "," and re.fullmatch(rb"[^,\n]+\n(-?\d+(,\d+)?\r?\n)+", b"".join(io.BytesIO(text).readlines(2000))):
        separator = ";"  # one named column with decimal commas
    if separator == " ":
        text = re.sub(rb"(?m)^ | ?\r?$", b"", re.sub(rb"[ \t]+", b" ", text))
    elif f'{separator} "'.encode() in text[:100_000]:
        text = text.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    rows = _first_rows(text, separator)
    header, first = _header(rows, options)
    if header is None:  # rows may be of any length
        width = max(line.count(separator.encode()) for line in io.BytesIO(text)) + 1
    else:
        width = len(header.cells) + 2  # the spare columns catch rows that are too long
    size = 16 * width * text.count(b"\n")
    memory.require(size, f"a table as wide as its longest row, of {width:,} cells,", "use the long layout")
    try:
        cells = pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            skip_lines=first.start,
            schema={f"column_{at}": pl.String for at in range(width)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"the table cannot be read; is a quotation mark left open? {str(error).splitlines()[0][:200]}"
        ) from None
    table = Table(cells, header and header.cells, options, np.arange(len(cells)) + first.start + 1, separator)
    _drop_rows_without_data(table)
    if header is not None:
        _check_width(table, first)
    return table


def _first_rows(text: bytes, separator: str) -> list[_Row]:
    lines = (line.decode() for line in io.BytesIO(text))
    reader, rows, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), list[_Row](), 0
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(_Row(start, reader.line_num, [cell.strip() for cell in cells], []))
            start = reader.line_num
            if len(rows) >= _SAMPLED_LINES or (len(rows) * len(cells) > 2e5 and len(rows) > 20):
                break
    except csv.Error:
        pass  # with the wrong separator a field is too long, and the rows so far show that
    return rows


def _splits(text: bytes, separator: str) -> bool:
    rows = _first_rows(text, separator)
    later = rows[len(rows) // 2 :]
    return sum(len(row.cells) > 1 for row in later) > len(later) / 2


def _header(rows: list[_Row], options: ReadOptions) -> tuple[_Row | None, _Row]:
    """The header, if there is one, and the first row of data. The later rows show what data looks like."""
    rows = [row._replace(kinds=[kind_of(cell) for cell in row.cells[:_SAMPLED_COLUMNS]]) for row in rows]
    usual = []
    for kinds in itertools.zip_longest(*(row.kinds for row in rows[len(rows) // 2 :])):
        counts = Counter(kind for kind in kinds if kind not in (None, "missing"))
        usual.append(counts.most_common(1)[0][0] if counts else "missing")
    if "number" not in usual:
        raise InputError("there are no rows of numbers in it" if rows else "it is empty")
    typed = [at for at, kind in enumerate(usual) if kind in ("number", "time")]
    used = [at for at, kind in enumerate(usual) if kind != "missing"]

    def is_data(row: _Row) -> bool:
        present = [at for at in typed if at < len(row.kinds) and row.kinds[at] != "missing"]
        fitting = [at for at in present if row.kinds[at] == usual[at]]
        is_label = row.cells[0].endswith(":") or (row.cells[0].startswith("#") and " " in row.cells[0])
        return not is_label and len(fitting) >= max(len(present) / 2, 1) and len(row.cells) >= min(len(used), 3)

    def is_header(row: _Row) -> bool:
        named = [at for at in used[1:] if at < len(row.cells) and row.cells[at]]
        is_full = len(named) == len(used[1:]) or len(named) == len(used) - 2 == len(row.cells) - 1 > 0
        return (
            is_full
            and not is_data(row)
            and any(kind in ("text", "time") for kind in row.kinds[used[0] + (len(used) > 1) :])
        )

    first = next((at for at, row in enumerate(rows) if is_data(row)), len(rows) // 2)
    # A line such as "Exported;2026-03-01" passes for data, but a header follows it.
    later_header = next(
        (at for at in range(first, len(rows) // 2) if is_header(rows[at]) and "number" not in rows[at].kinds), 0
    )
    if (
        later_header
        and all(rows[later_header].cells != row.cells for row in rows[:first])
        and not any(map(is_header, rows[:first]))
    ):
        first = next((at for at in range(later_header, len(rows)) if is_data(rows[at])), later_header)
    headers = [at for at in range(first) if is_header(rows[at])]
    if first + 1 < len(rows) and _numbers_its_columns(rows[first], rows[first + 1], usual, bool(headers)):
        return rows[first], rows[first + 1]
    if headers:
        chosen = max(
            headers, key=lambda at: (sum(bool(role_of(cell)) for cell in rows[at].cells), len(set(rows[at].cells)), at)
        )
        after = (row for row in rows[chosen + 1 : first] if not is_header(row) and _is_blank_data(row, typed))
        return rows[chosen], next(after, rows[first])
    while first and _is_blank_data(rows[first - 1], typed) and len(rows[first - 1].cells) == len(rows[first].cells):
        first -= 1
    return None, rows[first]


def _is_blank_data(row: _Row, typed: list[int]) -> bool:
    """A series whose values are all missing, and not a row of units."""
    return (
        len(row.cells) > 1
        and any(row.cells[:2])
        and all(row.kinds[at] != "text" for at in typed if at < len(row.kinds))
    )


def _numbers_its_columns(row: _Row, following: _Row, usual: list[str], has_rival: bool) -> bool:
    """Whether a row of numbers is a header, such as "id,2019,2020" or "0,1,2,3"."""
    if row.kinds[0] == "text" and (role_of(row.cells[0]) or (usual[0] in ("number", "time") and not has_rival)):
        return True

    def counts_up(cells: list[str]) -> bool:
        numbers = [int(cell) for cell in cells[1:] if cell.isdecimal() and len(cell) < 12]
        is_even = len(numbers) >= max(len(cells) - 2, 3) and len(set(np.diff(numbers))) == 1 and numbers[1] > numbers[0]
        return is_even and (
            row.kinds[0] != "number" or (cells[0] in "01" and numbers[0] == int(cells[0]) + 1 and len(numbers) > 4)
        )

    return not has_rival and counts_up(row.cells) and not counts_up(following.cells)


def _drop_rows_without_data(table: Table) -> None:
    """Empty rows, rules, comments, and the header again where files were joined."""
    first, second = (table[at] for at in (0, min(1, table.cells.width - 1)))
    is_suspect = (
        second.is_null() | (second.str.len_bytes() < 2) | second.str.starts_with("--") | second.str.starts_with("==")
    )
    is_repeat = (
        first.eq_missing(table.names[0]) & second.eq_missing(table.name(1))
        if table.names and len(table.names) > 1
        else None
    )
    rows = is_suspect.arg_true()
    some = table.cells[rows]
    is_blank = some.select(
        pl.all_horizontal(pl.all().fill_null("").str.contains(r"^(\s*|[-=_ `]{3,}|\x1a)$"))
    ).to_series()
    is_comment = some[:, 0].str.starts_with("#").fill_null(False) & some[:, -1 + min(2, some.width)].is_null()
    keep = np.ones(len(table), bool) if is_repeat is None else ~is_repeat.to_numpy()
    keep[rows.filter(is_blank | is_comment).to_numpy()] = False
    if not keep.all():
        table.keep(keep)


def _check_width(table: Table, first: _Row) -> None:
    assert table.names is not None
    count = len(table.names)
    extra = (
        table.cells[:, count:].select(pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)).to_series()
    )
    if extra.all() and len(first.cells) == count + 1 and kind_of(first.cells[0]) != "number":  # R names no first column
        table.names, count = ["", *table.names], count + 1
    elif extra.any():
        assert table.lines is not None
        hint = "; numbers with decimal commas need quotation marks or another separator" * (table.separator == ",")
        raise InputError(f"line {table.lines[extra.arg_true()[0]]} has more cells than the header's {count}{hint}")
    table.cells = table.cells[:, :count]
