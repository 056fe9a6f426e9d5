"""A text's table as cells: finding its separator, and leaving out the rows that hold no data."""

import csv
import io
import re

import numpy as np
import polars as pl

from warpcluster.data import memory
from warpcluster.data.checks import InputError
from warpcluster.data.header import Row, find_header
from warpcluster.data.readings import ReadOptions
from warpcluster.data.table import Table

_SEPARATORS = "\t;|, "  # a comma comes late, since it may be a decimal mark
_SAMPLED_LINES = 120
_SAMPLED_BYTES = 100_000
_ONE_COLUMN_WITH_DECIMAL_COMMAS = rb"[^,\n]+\n(-?\d+(,\d+)?\r?\n)+"
_NO_DATA = r"^(\s*|[-=_ `]{3,}|\x1a)$"


def read_delimited(text: bytes, options: ReadOptions) -> Table:
    """`text` is UTF-8."""
    text, separator = _separated(text)
    header, first = find_header(_first_rows(text, separator))
    if header is None:  # rows may be of any length
        width = max(line.count(separator.encode()) for line in io.BytesIO(text)) + 1
    else:
        width = len(header.cells) + 2  # the spare columns catch rows that are too long
    cells = _cells(text, separator, first.start, width)
    table = Table(cells, header.cells if header else None, options, np.arange(len(cells)) + first.start + 1, separator)
    _drop_rows_without_data(table)
    if header is not None:
        _check_width(table, first)
    return table


def _separated(text: bytes) -> tuple[bytes, str]:
    """The text in the form that Polars needs, and its separator."""
    if b"\n" not in text[:_SAMPLED_BYTES] and b"\r" in text[:_SAMPLED_BYTES]:
        text = text.replace(b"\r", b"\n")
    separator = next((one for one in _SEPARATORS if _splits(text, one)), ",")
    if separator == "," and re.fullmatch(_ONE_COLUMN_WITH_DECIMAL_COMMAS, b"".join(io.BytesIO(text).readlines(2000))):
        separator = ";"
    if separator == " ":
        text = re.sub(rb"(?m)^ | ?\r?$", b"", re.sub(rb"[ \t]+", b" ", text))
    elif f'{separator} "'.encode() in text[:_SAMPLED_BYTES]:
        text = text.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    return text, separator


def _cells(text: bytes, separator: str, skipped: int, width: int) -> pl.DataFrame:
    size = 16 * width * text.count(b"\n")
    memory.require(size, f"a table as wide as its longest row, of {width:,} cells,", "use the long layout")
    try:
        return pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            skip_lines=skipped,
            schema={f"column_{at}": pl.String for at in range(width)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0][:200]
        raise InputError(f"the table cannot be read; is a quotation mark left open? {reason}") from None


def _first_rows(text: bytes, separator: str) -> list[Row]:
    lines = (line.decode() for line in io.BytesIO(text))
    reader, rows, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), list[Row](), 0
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(Row(start, [cell.strip() for cell in cells]))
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


def _drop_rows_without_data(table: Table) -> None:
    """Empty rows, rules, comments, and the header again where files were joined."""
    first, second = (table[at] for at in (0, min(1, table.cells.width - 1)))
    keep = np.ones(len(table), bool)
    if table.names and len(table.names) > 1:
        keep = ~(first.eq_missing(table.names[0]) & second.eq_missing(table.name(1))).to_numpy()
    is_rule = second.str.starts_with("--") | second.str.starts_with("==")
    suspects = (second.is_null() | (second.str.len_bytes() < 2) | is_rule).arg_true()
    some = table.cells[suspects]
    is_blank = some.select(pl.all_horizontal(pl.all().fill_null("").str.contains(_NO_DATA))).to_series()
    is_comment = some[:, 0].str.starts_with("#").fill_null(False) & second[suspects].is_null()
    keep[suspects.filter(is_blank | is_comment).to_numpy()] = False
    if not keep.all():
        table.keep(keep)


def _check_width(table: Table, first: Row) -> None:
    assert table.names is not None and table.lines is not None
    count, has_text = len(table.names), pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
    is_too_long = table.cells[:, count:].select(has_text).to_series()
    if is_too_long.all() and len(first.cells) == count + 1 and first.kinds[0] != "number":  # R names no first column
        table.names, count = ["", *table.names], count + 1
    elif is_too_long.any():
        hint = "; numbers with decimal commas need quotation marks or another separator" * (table.separator == ",")
        line = table.lines[is_too_long.arg_true()[0]]
        raise InputError(f"line {line} has more cells than the header's {count}{hint}")
    table.cells = table.cells[:, :count]
