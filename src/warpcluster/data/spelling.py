"""What a cell's text is: missing, a time, a number or words."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

Where = Callable[[int], str]  # names the place of a cell

_NOTHING = r" missing na n/a n.a. n.a nan -nan nat <na> null (null) none nil - -- --- – — ? . \n k.a."
_SPREADSHEET_ERRORS = "#n/a #na #nv #value! #div/0! #ref! #num! #name? #null!"
MISSING = frozenset(f"{_NOTHING} {_SPREADSHEET_ERRORS}".split(" "))
UNIT = (
    r"\s?(%|[$€£¥]|eur|usd|gbp|chf|[kmg]?(?:wh?|va?|varh?|g|l|pa|bar|hz)"
    r"|[cmk]m|m[23]|km/h|m/s|°[cf]?|a|m?s|h|pcs|units?)"
)
_NUMBER = re.compile(
    rf"[-+−–(]?\s?[$€£¥]?\s?-?(?:[.,]?\d(?:[\d.,'’]|\s\d{{3}})*(?:e[-+]?\d+)?|inf|infinity|∞)[-)]?(?:{UNIT})?\)?", re.I
)
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:\d{1,4}(?:/\d\d?/|-\d\d?-|\. ?\d\d?\. ?)(?:\d{4}|\d\d?)"
    r"|\d{4}[-/]\d\d|\d\d?/\d{4}|\d{4}[- ]?(?:q[1-4]|w\d\d)|q[1-4][- /]?\d{4}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{MONTH}(?:[-/ ]*\d[-\d,/ a-z]*?)??)"
)
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))? ?(?P<half>[ap])?(?:\.?m\.?)? ?"
    r"(?P<zone>z|(?:utc|gmt) ?)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
    r"(?: ?(?P<zone_name>[a-z]{3,4}))?"
)
TIME = rf"^(?P<date>{_DATE}|\d{{8}}[t ])??(?:[t_, ]*{_CLOCK})?$"
_IS_TIME = re.compile(TIME, re.I)


def kind_of(cell: str) -> str:
    """One of "missing", "time", "number" and "text"."""
    cell = cell.strip().lower()
    if cell in MISSING:
        return "missing"
    if len(cell) > 60:
        return "text"
    if _IS_TIME.match(cell) and not re.fullmatch(r"\d+\.\d+\.\d{3}", cell):
        return "time"
    return "number" if _NUMBER.fullmatch(cell) else "text"


def tidy(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def factorised(cells: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """A code for each cell, and the distinct texts in the order in which they first appear."""
    coded = cells.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    distinct = coded.unique(maintain_order=True)
    physical = distinct.to_physical().to_numpy()
    numbers = np.zeros(physical.max() + 1, np.int32)
    numbers[physical] = np.arange(len(distinct))
    return numbers[coded.to_physical().to_numpy()], distinct.cast(pl.String)
