"""Numbers and times, as people spell them in cells."""

import re
from collections.abc import Callable
from datetime import date, datetime

import numpy as np
import polars as pl
from dateutil import parser

from warpcluster.data.checks import InputError
from warpcluster.data.readings import DAY, SECOND, Times

Where = Callable[[int], str]  # names the place of a cell

_NOTHING = r" missing na n/a n.a. n.a nan -nan nat <na> null (null) none nil - -- --- – — ? . \n k.a."
_SPREADSHEET_ERRORS = "#n/a #na #nv #value! #div/0! #ref! #num! #name? #null!"
MISSING = frozenset(f"{_NOTHING} {_SPREADSHEET_ERRORS}".split(" "))
_UNIT = (
    r"\s?(%|[$€£¥]|eur|usd|gbp|chf|[kmg]?(?:wh?|va?|varh?|g|l|pa|bar|hz)"
    r"|[cmk]m|m[23]|km/h|m/s|°[cf]?|a|m?s|h|pcs|units?)"
)
_NUMBER = re.compile(
    rf"[-+−–(]?\s?[$€£¥]?\s?-?(?:[.,]?\d(?:[\d.,'’]|\s\d{{3}})*(?:e[-+]?\d+)?|inf|infinity|∞)[-)]?(?:{_UNIT})?\)?", re.I
)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:\d{1,4}(?:/\d\d?/|-\d\d?-|\. ?\d\d?\. ?)(?:\d{4}|\d\d?)"
    r"|\d{4}[-/]\d\d|\d\d?/\d{4}|\d{4}[- ]?(?:q[1-4]|w\d\d)|q[1-4][- /]?\d{4}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{_MONTH}(?:[-/ ]*\d[-\d,/ a-z]*?)??)"
)
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))? ?(?P<half>[ap])?(?:\.?m\.?)? ?"
    r"(?P<zone>z|(?:utc|gmt) ?)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?: ?[a-z]{3,4})?"
)
_TIME = rf"^(?P<date>{_DATE}|\d{{8}}[t ])??(?:[t_, ]*{_CLOCK})?$"
_IS_TIME = re.compile(_TIME, re.I)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
# Ranges in which a number is a count since an origin: (least, most, microseconds in one, origin).
_EPOCHS = [(5e8 * 1000**power, 4e9 * 1000**power, SECOND / 1000**power, 0) for power in range(4)]
_SPREADSHEET_DAYS = (2e4, 8e4, DAY, -25_569 * DAY)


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


def to_numbers(
    cells: pl.Series, where: Where, decimal: str | None, separator: str, column_length: int
) -> tuple[np.ndarray, str | None]:
    """The values, with NaN for the missing, and the decimal mark if the cells, of any columns, settle it."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64).to_numpy(), None
    sample = cells.drop_nulls().gather_every(len(cells) // 5000 + 1)
    mark = _decimal_mark(_digits(sample), decimal, separator, where=None)
    # Most files need no more than a cast, and only the cells that it fails on get a closer look.
    plain = cells if mark != "," else cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    odd = (values.is_null() & cells.is_not_null()).arg_true() if mark else cells.is_not_null().arg_true()
    digits = _digits(cells.gather(odd))
    units = tidy(cells.gather(odd)).str.extract(rf"\d\)?{_UNIT}\)?$")
    changes = (units != units.forward_fill().shift()) & (odd // column_length).diff().eq(0)
    if changes.any():
        raise InputError(f"{where(odd[changes.arg_true()[0]])}: the unit changes; give all values in one unit")
    mark = mark or _decimal_mark(digits, decimal, separator, lambda at: where(odd[at]))
    thousands = "." if mark == "," else ","
    is_grouped = digits.str.contains(_grouped(thousands)) | ~digits.str.contains(thousands, literal=True)
    again = digits.str.replace_all(thousands, "", literal=True).str.replace(",", ".", literal=True)
    again = again.cast(pl.Float64, strict=False)
    if (is_bad := digits.is_not_null() & (again.is_null() | ~is_grouped)).any():
        at = odd[is_bad.arg_true()[0]]
        hint = f" with {mark!r} as the decimal mark" if mark and kind_of(cells[at]) == "number" else ""
        raise InputError(f"{where(at)}: {cells[at][:60]!r} is not a number{hint}; correct it, or leave the cell empty")
    return (values.scatter(odd, again) if len(odd) else values).to_numpy(), mark


def _digits(cells: pl.Series) -> pl.Series:
    """Without units, spaces and other ways of writing a minus. Null where a cell says that it is missing."""
    text = tidy(cells)
    return (
        text.set(text.is_in(MISSING), None)
        .str.replace_many(["−", "–", "∞"], ["-", "-", "inf"])
        .str.replace(rf"([\d)]){_UNIT}(\)?)$", "$1$3")
        .str.replace_all(r"[\s'’$€£¥]", "")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
    )


def _grouped(thousands: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}(?:[^\d{thousands}]\d*)?$"


def _decimal_mark(digits: pl.Series, given: str | None, separator: str, where: Where | None) -> str | None:
    """None if the cells do not tell. With `where`, they are all the cells, and real doubt is an error."""
    has = {mark: digits.str.contains(mark, literal=True) for mark in ".,"}
    proofs = {mark: (has[mark] & ~digits.str.contains(_grouped(mark))).sum() for mark in ".,"}
    if any(proofs.values()):
        return max(proofs, key=proofs.__getitem__)
    given = None if given == separator and not has[separator].any() else given  # as an earlier file had it
    if where is None or given or not any(has[mark].any() for mark in ".,"):
        return given if where else None
    mark = "," if has[","].any() else "."
    if digits.str.count_matches(mark, literal=True).gt(1).any() or mark == separator:
        return "." if mark == "," else ","
    # If every cell has the mark, a wrong reading would change only the unit.
    if has[mark].all() or (mark == "." and separator != ";"):
        return mark
    at = has[mark].arg_true()[0]
    raise InputError(
        f"{where(at)}: {digits[at]!r} may be a fraction or thousands, and no other cell tells; "
        'give the decimal mark: --decimal "," or --decimal "."'
    )


def to_times(cells: pl.Series, where: Where, dayfirst: bool | None) -> tuple[Times, bool | None]:
    """From dates, clock times or both, and whether the day comes first if the dates settle it."""
    if cells.dtype == pl.Time:
        return Times(cells.to_physical().to_numpy() // 1000), None
    if cells.dtype == pl.Duration:
        return Times(cells.dt.total_microseconds().to_numpy()), None
    if cells.dtype.is_temporal():
        cells = cells.cast(pl.Datetime("us")) if cells.dtype == pl.Date else cells
        wall = cells.dt.replace_time_zone(None).dt.epoch("us").to_numpy()
        is_zoned = getattr(cells.dtype, "time_zone", None) is not None
        return Times(wall, (wall - cells.dt.epoch("us").to_numpy()) // (60 * SECOND) if is_zoned else None), None
    codes, spellings = factorised(cells)

    def place(spelling: int) -> str:
        return f"{where(int(np.argmax(codes == spelling)))}: {spellings[spelling][:60]!r}"

    parts = tidy(spellings).str.replace_all(r"\s+", " ").str.extract_groups(_TIME).struct.unnest()
    has_date = parts["date"].is_not_null()
    if (is_bad := ~has_date if has_date.any() else parts["hour"].is_null()).any():
        raise InputError(f"{place(is_bad.arg_true()[0])} is not a date or a time")
    day_codes, dates = factorised(parts["date"].fill_null("1970-01-01").str.replace(r"(\d)t$|[, ]+$", "$1"))
    days, dayfirst = _days(dates.to_list(), lambda at: place(int(np.argmax(day_codes == at))), dayfirst)

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "p"))
    )
    clock, offset, has_zone = parts.select(
        clock=(((hour * 60 + number("minute")) * 60 + number("second")) * SECOND).round().cast(pl.Int64),
        offset=((number("zone_hour") * 60 + number("zone_minute")) * (1 - 2 * pl.col("sign").eq_missing("-"))).cast(
            pl.Int16
        ),
        is_zoned=pl.col("zone").is_not_null() | pl.col("sign").is_not_null(),
    )
    if has_date.any() and (clock > DAY).any():
        raise InputError(f"{place((clock > DAY).arg_true()[0])} is not a time of day")
    return Times(days[day_codes] * DAY + clock.to_numpy(), offset.to_numpy() if has_zone.any() else None).take(
        codes
    ), dayfirst


def factorised(cells: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """A code for each cell, and the distinct texts in the order in which they first appear."""
    coded = cells.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    distinct = coded.unique(maintain_order=True)
    physical = distinct.to_physical().to_numpy()
    numbers = np.zeros(physical.max() + 1, np.int32)
    numbers[physical] = np.arange(len(distinct))
    return numbers[coded.to_physical().to_numpy()], distinct.cast(pl.String)


def _days(dates: list[str], place: Where, dayfirst: bool | None) -> tuple[np.ndarray, bool | None]:
    fields = {
        at: found for at, one in enumerate(dates) if (found := _DAY_AND_MONTH.search(one)) and not one[:4].isdigit()
    }
    firsts, seconds, lasts = ({at: int(found[part]) for at, found in fields.items()} for part in (1, 3, 4))
    # In 26-03-01, 26-03-02… it is the last field that counts the days.
    years, months_seen, ends = (set(part.values()) for part in (firsts, seconds, lasts))
    counts_days = ends >= set(range(1, 29)) or (len(months_seen) <= 2 < len(ends) and max(ends) <= 31 and years != {31})
    yearfirst = dayfirst is None and counts_days and min(years) > 12 and len(years) < len(ends)
    if not fields or yearfirst:
        dayfirst = None
    elif max(firsts.values()) > 12 or max(seconds.values()) > 12:
        dayfirst = sum(first > 12 for first in firsts.values()) >= sum(second > 12 for second in seconds.values())
        months = seconds if dayfirst else firsts
        if max(months.values()) > 12:
            order = "the day" if dayfirst else "the month"
            raise InputError(
                f"{place(max(months, key=months.__getitem__))} is no date if {order} comes first, as in others"
            )
    elif dayfirst is None and all(found[2] == "." for found in fields.values()):
        dayfirst = True  # nobody writes month.day.year
    elif dayfirst is None and firsts != seconds:
        raise InputError(
            f"{place(next(at for at in fields if firsts[at] != seconds[at]))} may have the day or the month first, and "
            "no other date tells; give --dayfirst or --monthfirst (in Python, dayfirst=True or False)"
        )
    days = np.empty(len(dates), np.int64)
    for at, one in enumerate(dates):
        try:
            days[at] = (_parsed(one, bool(at in fields and dayfirst), yearfirst) - date(1970, 1, 1)).days
        except (ValueError, OverflowError):
            raise InputError(f"{place(at)} is not a date") from None
    return days, dayfirst


def _parsed(text: str, dayfirst: bool, yearfirst: bool) -> date:
    if (period := re.search(r"(q(?=\d)|w(?=\d\d))((?<=q)\d|\d\d)", text)) and (
        year := re.search(r"\d{4}", text.replace(period[0], ""))
    ):
        number = int(period[2])
        return (
            date(int(year[0]), 3 * number - 2, 1) if period[1] == "q" else date.fromisocalendar(int(year[0]), number, 1)
        )
    if short := re.fullmatch(rf"({_MONTH})[- ](\d\d)", text):  # a spreadsheet's Mar-26
        text = f"{short[1]} 20{short[2]}" if "-" in text else text
    return parser.parse(text, default=datetime(2000, 1, 1), dayfirst=dayfirst, yearfirst=yearfirst).date()


def numeric_times(numbers: np.ndarray, name: str) -> Times:
    """Clock times if the numbers are 20260301, seconds since 1970 or a spreadsheet's days. Else as they are."""
    low, high = numbers.min(), numbers.max()
    for digits, form in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if low >= 19 * 10 ** (digits - 2) and high < 21 * 10 ** (digits - 2):
            parsed = pl.Series(numbers.astype(np.int64)).cast(pl.String).str.to_datetime(form, strict=False)
            if not parsed.has_nulls():
                return Times(parsed.dt.epoch("us").to_numpy())
    for least, most, unit, origin in [*_EPOCHS, *[_SPREADSHEET_DAYS] * bool(re.search("dat|time|zeit", name, re.I))]:
        if least <= low and high < most:
            rounding = SECOND if origin else 1
            stamps = np.rint(numbers * (unit / rounding)).astype(np.int64) * rounding + origin
            return Times(stamps, None if origin else np.zeros(len(stamps), np.int16))
    return Times(numbers.astype(float))
