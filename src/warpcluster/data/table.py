"""A table from any source, with its cells not yet interpreted."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from warpcluster.data import spelling
from warpcluster.data.checks import InputError, plain_name
from warpcluster.data.number_cells import to_numbers
from warpcluster.data.readings import ReadOptions, Times
from warpcluster.data.time_cells import numeric_times, to_times

_SAMPLED_CELLS = 20_000


@dataclass
class Table:
    """Columns are known by their position. Reading them settles `options.decimal` and `options.dayfirst`."""

    cells: pl.DataFrame
    names: list[str] | None  # None without a header
    options: ReadOptions
    lines: np.ndarray | None = None  # each row's number in the file
    separator: str = ""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_frame(cls, frame: Any, options: ReadOptions) -> "Table":
        if hasattr(frame, "reset_index"):
            return cls._of_pandas(frame, options)
        cells = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
        cells = cells.with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null).cast(pl.String))
        is_unnamed = cells.columns == [f"column_{at}" for at in range(cells.width)]
        return cls(cells, None if is_unnamed else cells.columns, options)

    @classmethod
    def _of_pandas(cls, frame: Any, options: ReadOptions) -> "Table":
        """Column by column, since Polars' own conversion needs PyArrow."""
        frame = frame.to_frame("value" if frame.name is None else frame.name) if frame.ndim == 1 else frame
        if any(frame.index.names) or not np.array_equal(frame.index, np.arange(len(frame))):
            frame = frame.reset_index(allow_duplicates=True)
        columns = [_of_pandas_column(column).alias(str(at)) for at, (_, column) in enumerate(frame.items())]
        return cls(pl.DataFrame(columns), [str(name) for name in frame.columns], options)

    def __len__(self) -> int:
        return self.cells.height

    def __getitem__(self, column: int) -> pl.Series:
        return self.cells.to_series(column)

    def name(self, column: int) -> str:
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"

    def find(self, wanted: str) -> int | None:
        """By name, in any letter case, or by number from 1."""
        for same in (str, plain_name):
            if matches := [at for at, name in enumerate(self.names or ()) if same(name) == same(wanted)]:
                return matches[0]
        return int(wanted) - 1 if wanted.isdecimal() and 1 <= int(wanted) <= self.cells.width else None

    def place(self, row: int, column: int) -> str:
        line = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{line}, {self.name(column)}"

    def keep(self, rows: np.ndarray) -> None:
        self.lines = np.flatnonzero(rows) + 1 if self.lines is None else self.lines[rows]
        self.cells = self.cells.filter(rows)

    @cached_property
    def kinds(self) -> list[str]:
        """Of each column: "number", "time", "text", "list", or "missing" if it is empty."""
        count = max(_SAMPLED_CELLS // max(self.cells.width, 1), 8)
        sample = self.cells[np.arange(0, len(self), len(self) // count + 1)]
        return [self._kind(at, some) for at, some in enumerate(sample)]

    def _kind(self, column: int, sample: pl.Series) -> str:
        if sample.dtype != pl.String:
            is_number = sample.dtype.is_numeric() or sample.dtype == pl.Boolean
            return "number" if is_number else "time" if sample.dtype.is_temporal() else "list"
        if sample.cast(pl.Float64, strict=False).null_count() == 0:
            counts, cells = Counter(number=len(sample)), sample.head(20).to_list()
        else:
            cells = (sample if sample.null_count() < len(sample) else self[column]).drop_nulls().head(300).to_list()
            counts = Counter(map(spelling.kind_of, cells))
            del counts["missing"]
        if not counts:
            return "number" if cells else "missing"
        is_code = sum(bool(re.fullmatch(r"\s*0\d\d+\s*", cell)) for cell in cells) > 0
        return "text" if is_code else counts.most_common(1)[0][0]

    def numbers(self, columns: list[int]) -> np.ndarray:
        """Shape (columns, rows). Columns of text are read together, so that they share one decimal mark."""
        texts = [at for at in columns if self[at].dtype == pl.String]
        found = {}
        if texts:
            values, mark = to_numbers(
                pl.concat([self[at] for at in texts], rechunk=len(texts) > 1),
                lambda at: self.place(at % len(self), texts[at // len(self)]),
                self.options.decimal,
                self.separator,
                len(self),
            )
            self.options = ReadOptions(decimal=mark).over(self.options)
            if len(texts) == len(columns):
                return values.reshape(len(columns), -1)
            found = dict(zip(texts, values.reshape(len(texts), -1), strict=True))
        for at in columns:
            if at not in found and self.kinds[at] != "number":
                raise InputError(f"{self.name(at)} holds {self[at].dtype}, not numbers")
        return np.array([found[at] if at in found else self[at].cast(pl.Float64).to_numpy() for at in columns])

    def times(self, column: int) -> Times:
        """The column must have no empty cell."""
        if self.kinds[column] == "number" or self[column].head(20).cast(pl.String).str.contains(r"^\d+$").all():
            kept, numbers = self.options, self.numbers([column])[0]
            self.options = kept  # the values may be spelt otherwise
            if not np.isfinite(numbers).all():
                raise InputError(f"{self.place(int(np.argmin(np.isfinite(numbers))), column)}: the time is missing")
            return numeric_times(numbers, self.name(column))
        return self.parse_times(self[column], lambda row: self.place(row, column))

    def parse_times(self, cells: pl.Series, where: spelling.Where) -> Times:
        times, dayfirst = to_times(cells, where, self.options.dayfirst)
        self.options = ReadOptions(dayfirst=dayfirst).over(self.options)
        return times

    def keys(self, columns: list[int]) -> tuple[np.ndarray, list[str]]:
        """A code for each row, and the distinct texts of these columns together."""
        joined, *others = (_as_key(self[at]) for at in columns)
        for other in others:
            joined = joined.str.strip_chars() + "/" + other.str.strip_chars()
        codes, distinct = spelling.factorised(joined)
        merged, clean = spelling.factorised(distinct.str.normalize("NFC").str.strip_chars())
        return codes if len(clean) == len(distinct) else merged[codes], clean.to_list()


def _of_pandas_column(column: Any) -> pl.Series:
    if zone := getattr(column.dtype, "tz", None):
        if "/" not in str(zone):  # a fixed offset, which Polars has no name for
            return pl.Series(column.astype(str).tolist())
        utc = pl.Series(column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(str(zone))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufbmM":
        array = column.to_numpy()
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "mM" else array)
    if len(column) and isinstance(column.iloc[0], list | np.ndarray):
        return pl.Series([np.asarray(one, float) for one in column], dtype=pl.List(pl.Float64))
    codes, distinct = column.factorize()
    return pl.Series([*map(str, distinct), None], dtype=pl.String).gather(codes)


def _as_key(cells: pl.Series) -> pl.Series:
    """Whole numbers lose their ".0", and dates their midnight."""
    texts = cells.cast(pl.String).fill_null("")
    if cells.dtype.is_float():
        return texts.str.strip_suffix(".0")
    return texts.str.strip_suffix(" 00:00:00.000000") if cells.dtype.is_temporal() else texts
