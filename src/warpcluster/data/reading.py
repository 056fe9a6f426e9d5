"""Series from a file or a data frame."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from warpcluster.data import memory
from warpcluster.data.arrays import as_floats, is_frame, is_long_table, unchecked
from warpcluster.data.checks import InputError, check_choice, check_flag
from warpcluster.data.collection import Collection
from warpcluster.data.readings import Readings, ReadOptions
from warpcluster.data.tagged import read_arff, read_ts, read_tsf

_TAGGED = {".ts": read_ts, ".arff": read_arff, ".tsf": read_tsf}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_BYTES_FOR_EACH_BYTE = 8  # of memory while a text is read


def read(
    source: Any,
    *,
    layout: str | None = None,
    id: Any = None,
    time: Any = None,
    value: Any = None,
    label: Any = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Readings:
    """The series in a file or a pandas or Polars frame. docs/data.md lists the formats.

    Parameters
    ----------
    source : path or frame
    layout : "long", "rows", "columns" or "ucr", optional
        By default it is recognised; `.notes[0]` of the result says how.
    id, time, value, label : a column's name or number from 1, optional
        The first three may be lists. Several values are the channels of a long table.
    dayfirst : bool, optional
    decimal : "." or ",", optional
        Both are needed only where the file itself does not tell.
    sheet : str, optional
        Of a workbook; by default the largest.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    Collection
        With `.ids`, `.labels` if there are any, and `.arrays()`. NaN is a missing reading.

    Examples
    --------
    >>> import polars as pl
    >>> series = read(pl.DataFrame({"id": ["a", "a", "b", "b"], "time": [1, 2, 2, 1], "kWh": [5, 6, 8, 7]}))
    >>> series.ids.tolist(), series.arrays().tolist()
    (['a', 'b'], [[5.0, 6.0], [7.0, 8.0]])
    """
    return as_readings(source, read_options(**{name: one for name, one in locals().items() if name != "source"}))


def read_options(**given: Any) -> ReadOptions:
    options = {name: one for name, one in given.items() if one is not None}
    for name in options.keys() - vars(ReadOptions()).keys():
        hint = "did you mean normalise?" if name == "normalize" else "a measure's parameters go in metric_params"
        raise InputError(
            f"there is no option {name!r}: {hint} (for reading there are {', '.join(vars(ReadOptions()))})"
        )
    for name in options.keys() & {"id", "time", "value"}:
        options[name] = tuple(map(str, options[name] if isinstance(options[name], list | tuple) else [options[name]]))
    checks: dict[str, Any] = {
        "dayfirst": check_flag,
        "decimal": lambda name, mark: check_choice(name, mark, ".,"),
        **dict.fromkeys(("label", "sheet", "encoding"), lambda _, one: str(one)),
    }
    return ReadOptions(**{name: checks[name](name, one) if name in checks else one for name, one in options.items()})


def as_readings(source: Any, options: ReadOptions) -> Readings:
    """From a path, a frame, a collection, or series in any shape that the estimators take."""
    if isinstance(source, Readings):
        return source
    if isinstance(source, str | os.PathLike):
        try:
            readings = _from_file(Path(source).expanduser(), options)
        except InputError as error:
            raise type(error)(f"{source}: {error}") from None
        readings.source = Path(source).expanduser().absolute()
        return readings
    if isinstance(source, Mapping):
        series = unchecked(list(source.values()))
        series.ids = np.array(list(map(str, source)), object)
        return _described(series, "a dict")
    if is_frame(source) or (hasattr(source, "reset_index") and source.dtype != object):
        return _from_table(options, frame=source)
    if isinstance(source, np.ndarray) and source.ndim == 2 and (options.layout or is_long_table(source)):
        return _from_table(options, frame=as_floats(source, "the data"))
    is_one_series = isinstance(source, np.ndarray) and source.ndim == 1 and source.dtype != object
    return _described(unchecked(source[None] if is_one_series else source), "an array")


def _described(series: Collection, what: str) -> Readings:
    return Readings.around(series, notes=(f"Read {series.describe()} from {what}.",))


def _from_file(path: Path, options: ReadOptions) -> Readings:
    if not path.exists() or path.is_dir():
        raise InputError("this is a folder; name a file in it" if path.is_dir() else "there is no such file")
    name = path.name.lower().removesuffix(".gz")
    suffix = Path(name).suffix
    if suffix == ".npy":
        try:
            array = np.load(path, mmap_mode="r", allow_pickle=False)
        except (ValueError, EOFError, SyntaxError) as error:
            raise InputError(f"this is no NumPy array of numbers ({error})") from None
        return as_readings(array, options)
    if suffix in (".parquet", ".pq"):
        return _from_table(options, frame=_parquet(path))
    if suffix in _WORKBOOKS:
        return _from_table(options, text=_sheet_as_text(path, options.sheet))
    text = _utf8(path, options.encoding)
    if suffix in _TAGGED:
        return _described(_TAGGED[suffix](text.decode()), f"a {suffix} file")
    return _from_table(options, text=text, is_archive=bool(re.search(r"_(train|test)(\.(tsv|txt))?$", name)))


def _from_table(options: ReadOptions, frame: Any = None, text: bytes = b"", is_archive: bool = False) -> Readings:
    # Polars is slow to import, and arrays do not need it.
    from warpcluster.data.arranging import arrange
    from warpcluster.data.delimited import read_delimited
    from warpcluster.data.layout import recognise
    from warpcluster.data.table import Table

    table = read_delimited(text, options) if frame is None else Table.of_frame(frame, options)
    if not len(table):
        raise InputError("the table has no rows")
    return arrange(table, recognise(table, is_archive))


def _parquet(path: Path) -> Any:
    import polars as pl

    try:
        return pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"this is no readable Parquet file ({str(error).splitlines()[0]})") from None


def _sheet_as_text(path: Path, wanted: str | None) -> bytes:
    """A sheet has titles and gaps as a text file has, so one reader finds the table in both."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names if wanted is None else [check_choice("sheet", wanted, book.sheet_names)]
            rows = max(map(book.get_sheet_by_name, names), key=lambda one: one.height * one.width).to_python(False)
    except CalamineError as error:
        raise InputError(f"this is no readable workbook ({error})") from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(
        [f"{cell:.17g}" if isinstance(cell, float) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()


def _utf8(path: Path, encoding: str | None) -> bytes:
    from charset_normalizer import from_bytes

    limit = memory.available() // _BYTES_FOR_EACH_BYTE
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            data = b"" if path.stat().st_size > limit else stream.read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"this is no whole gzip file ({error})") from None
    if max(len(data), path.stat().st_size) > limit:
        raise InputError(
            f"over {limit / 1e9:.1f} GB of text is more than the free memory can take; use Parquet or .npy"
        )
    text = from_bytes(data, cp_isolation=[encoding] if encoding else ["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise InputError(f"this is not text in {encoding or 'a usual encoding'}; give --encoding")
    return str(text).encode()
