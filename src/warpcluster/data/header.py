"""Telling a text's header from the titles above it and the data below."""

import itertools
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warpcluster.data.checks import InputError
from warpcluster.data.names import role_of
from warpcluster.data.spelling import kind_of

_SAMPLED_COLUMNS = 60


@dataclass
class Row:
    start: int  # lines before it
    cells: list[str]

    @cached_property
    def kinds(self) -> list[str]:
        """Of the first few cells."""
        return [kind_of(cell) for cell in self.cells[:_SAMPLED_COLUMNS]]


class _Pattern:
    """What each column usually holds."""

    def __init__(self, data: list[Row]) -> None:
        self.usual = []
        for kinds in itertools.zip_longest(*(row.kinds for row in data)):
            counts = Counter(kind for kind in kinds if kind not in (None, "missing"))
            self.usual.append(counts.most_common(1)[0][0] if counts else "missing")
        self._typed = [at for at, kind in enumerate(self.usual) if kind in ("number", "time")]
        self._used = [at for at, kind in enumerate(self.usual) if kind != "missing"]

    def is_data(self, row: Row) -> bool:
        present = [at for at in self._typed if at < len(row.kinds) and row.kinds[at] != "missing"]
        fitting = [at for at in present if row.kinds[at] == self.usual[at]]
        is_label = row.cells[0].endswith(":") or (row.cells[0].startswith("#") and " " in row.cells[0])
        return not is_label and len(fitting) >= max(len(present) / 2, 1) and len(row.cells) >= min(len(self._used), 3)

    def is_header(self, row: Row) -> bool:
        first, *later = self._used  # the first column often has no name
        named = [at for at in later if at < len(row.cells) and row.cells[at]]
        is_full = len(named) == len(later) or len(named) == len(later) - 1 == len(row.cells) - 1 > 0
        has_words = any(kind in ("text", "time") for kind in row.kinds[first + bool(later) :])
        return is_full and has_words and not self.is_data(row)

    def is_blank_data(self, row: Row) -> bool:
        """A series whose values are all missing, and not a row of units."""
        has_words = any(row.kinds[at] == "text" for at in self._typed if at < len(row.kinds))
        return len(row.cells) > 1 and any(row.cells[:2]) and not has_words


def find_header(rows: list[Row]) -> tuple[Row | None, Row]:
    """The header, if there is one, and the first row of data. The later rows show what data looks like."""
    pattern = _Pattern(rows[len(rows) // 2 :])
    if "number" not in pattern.usual:
        raise InputError("there are no rows of numbers in it" if rows else "it is empty")
    first = _first_data(rows, pattern)
    headers = [at for at in range(first) if pattern.is_header(rows[at])]
    if first + 1 < len(rows) and _numbers_its_columns(rows[first], rows[first + 1], pattern.usual, bool(headers)):
        return rows[first], rows[first + 1]
    if headers:
        chosen = max(headers, key=lambda at: (*_merit(rows[at].cells), at))
        blank = (row for row in rows[chosen + 1 : first] if not pattern.is_header(row) and pattern.is_blank_data(row))
        return rows[chosen], next(blank, rows[first])
    while first and pattern.is_blank_data(rows[first - 1]) and len(rows[first - 1].cells) == len(rows[first].cells):
        first -= 1
    return None, rows[first]


def _first_data(rows: list[Row], pattern: _Pattern) -> int:
    middle = len(rows) // 2
    first = next((at for at, row in enumerate(rows) if pattern.is_data(row)), middle)
    # A line such as "Exported;2026-03-01" passes for data, but a header follows it.
    later = (at for at in range(first, middle) if pattern.is_header(rows[at]) and "number" not in rows[at].kinds)
    header = next(later, 0)
    if not header or any(pattern.is_header(row) or row.cells == rows[header].cells for row in rows[:first]):
        return first
    return next((at for at in range(header, len(rows)) if pattern.is_data(rows[at])), header)


def _merit(names: list[str]) -> tuple[int, int]:
    """Of rival headers, such as names and their units: how many name a job, and how many differ."""
    return sum(bool(role_of(name)) for name in names), len(set(names))


def _numbers_its_columns(row: Row, following: Row, usual: list[str], has_rival: bool) -> bool:
    """Whether a row of numbers is a header, such as "id,2019,2020" or "0,1,2,3"."""
    if row.kinds[0] == "text" and (role_of(row.cells[0]) or (usual[0] in ("number", "time") and not has_rival)):
        return True

    def counts_up(cells: list[str]) -> bool:
        numbers = [int(cell) for cell in cells[1:] if cell.isdecimal() and len(cell) < 12]
        if len(numbers) < max(len(cells) - 2, 3) or len(set(np.diff(numbers))) > 1 or numbers[1] <= numbers[0]:
            return False
        return row.kinds[0] != "number" or ((cells[0], numbers[0]) in (("0", 1), ("1", 2)) and len(numbers) > 4)

    return not has_rival and counts_up(row.cells) and not counts_up(following.cells)
