"""Dates and times as people spell them."""

import re
from datetime import date, datetime

import numpy as np
import polars as pl
from dateutil import parser

from warpcluster.data.checks import InputError
from warpcluster.data.readings import DAY, SECOND, Times
from warpcluster.data.spelling import MONTH, TIME, Where, factorised, tidy

_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
# Ranges in which a number is a count since an origin: (least, most, microseconds in one, origin).
_EPOCHS = [(5e8 * 1000**power, 4e9 * 1000**power, SECOND / 1000**power, 0) for power in range(4)]
_SPREADSHEET_DAYS = (2e4, 8e4, DAY, -25_569 * DAY)
# Hours from UTC. CST, IST and BST each name several zones, so they are not here.
_ZONES = {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "jst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"wet": 0, "west": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3}


def to_times(cells: pl.Series, where: Where, dayfirst: bool | None) -> tuple[Times, bool | None]:
    """From dates, clock times or both, and whether the day comes first if the dates settle it."""
    if cells.dtype.is_temporal():
        return _from_typed(cells), None
    codes, spellings = factorised(cells)

    def place(spelling: int) -> str:
        return f"{where(int(np.argmax(codes == spelling)))}: {spellings[spelling][:60]!r}"

    parts = tidy(spellings).str.replace_all(r"\s+", " ").str.extract_groups(TIME).struct.unnest()
    has_date = parts["date"].is_not_null()
    if (is_bad := ~has_date if has_date.any() else parts["hour"].is_null()).any():
        raise InputError(f"{place(is_bad.arg_true()[0])} is not a date or a time")
    day_codes, dates = factorised(parts["date"].fill_null("1970-01-01").str.replace(r"(\d)t$|[, ]+$", "$1"))
    days, dayfirst = _days(dates.to_list(), lambda at: place(int(np.argmax(day_codes == at))), dayfirst)
    clock, offsets = _clock_times(parts)
    if has_date.any() and (clock > DAY).any():
        raise InputError(f"{place(int(np.argmax(clock > DAY)))} is not a time of day")
    return Times(days[day_codes] * DAY + clock, offsets).take(codes), dayfirst


def _from_typed(cells: pl.Series) -> Times:
    if cells.dtype == pl.Time:
        return Times(cells.to_physical().to_numpy() // 1000)
    if cells.dtype == pl.Duration:
        return Times(cells.dt.total_microseconds().to_numpy())
    cells = cells.cast(pl.Datetime("us")) if cells.dtype == pl.Date else cells
    wall = cells.dt.replace_time_zone(None).dt.epoch("us").to_numpy()
    is_zoned = getattr(cells.dtype, "time_zone", None) is not None
    return Times(wall, (wall - cells.dt.epoch("us").to_numpy()) // (60 * SECOND) if is_zoned else None)


def _clock_times(parts: pl.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """Microseconds since midnight, and minutes from UTC if the cells state them."""

    def number(name: str) -> pl.Series:
        return parts[name].str.replace(",", ".").cast(pl.Float64).fill_null(0)

    noon = parts["half"].replace_strict({"a": 0, "p": 12}, return_dtype=pl.Float64)
    hour = (number("hour") % 12 + noon).fill_null(number("hour"))
    clock = (((hour * 60 + number("minute")) * 60 + number("second")) * SECOND).round().cast(pl.Int64).to_numpy()
    if (parts["zone"].is_not_null() | parts["sign"].is_not_null()).any():
        sign = parts["sign"].replace_strict({"-": -1}, default=1, return_dtype=pl.Float64)
        offsets = sign * (number("zone_hour") * 60 + number("zone_minute"))
    else:
        offsets = 60 * parts["zone_name"].replace_strict(_ZONES, default=None, return_dtype=pl.Int16)
    return clock, None if offsets.has_nulls() else offsets.cast(pl.Int16).to_numpy()


def _days(dates: list[str], place: Where, dayfirst: bool | None) -> tuple[np.ndarray, bool | None]:
    """Since 1970, and whether the day comes first if that is settled."""
    found = {at: _DAY_AND_MONTH.search(one) for at, one in enumerate(dates) if not one[:4].isdigit()}
    doubtful = {at: fields for at, fields in found.items() if fields}
    yearfirst = dayfirst is None and bool(doubtful) and _is_year_first(list(doubtful.values()))
    dayfirst = _is_day_first(doubtful, place, dayfirst) if doubtful and not yearfirst else None
    days = np.empty(len(dates), np.int64)
    for at, one in enumerate(dates):
        try:
            days[at] = (_parsed(one, bool(at in doubtful and dayfirst), yearfirst) - date(1970, 1, 1)).days
        except (ValueError, OverflowError):
            raise InputError(f"{place(at)} is not a date") from None
    return days, dayfirst


def _is_year_first(dates: list[re.Match[str]]) -> bool:
    """In 26-03-01, 26-03-02… it is the last field that counts the days."""
    years, months, days = ({int(fields[part]) for fields in dates} for part in (1, 3, 4))
    counts_days = days >= set(range(1, 29)) or (len(months) <= 2 < len(days) and max(days) <= 31 and years != {31})
    return counts_days and min(years) > 12 and len(years) < len(days)


def _is_day_first(dates: dict[int, re.Match[str]], place: Where, given: bool | None) -> bool | None:
    """None if it makes no difference."""
    firsts, seconds = ({at: int(fields[part]) for at, fields in dates.items()} for part in (1, 3))
    as_first, as_second = (sum(number > 12 for number in part.values()) for part in (firsts, seconds))
    if as_first and as_second:
        order, months = ("the day", seconds) if as_first >= as_second else ("the month", firsts)
        raise InputError(
            f"{place(max(months, key=months.__getitem__))} is no date if {order} comes first, as in others"
        )
    if as_first or as_second:
        return bool(as_first)
    if given is None and all(fields[2] == "." for fields in dates.values()):
        return True  # nobody writes month.day.year
    if given is None and firsts != seconds:
        raise InputError(
            f"{place(next(at for at in dates if firsts[at] != seconds[at]))} may have the day or the month first, and "
            "no other date tells; give --dayfirst or --monthfirst (in Python, dayfirst=True or False)"
        )
    return given


def _parsed(text: str, dayfirst: bool, yearfirst: bool) -> date:
    period = re.search(r"(q(?=\d)|w(?=\d\d))((?<=q)\d|\d\d)", text)
    if period and (year := re.search(r"\d{4}", text.replace(period[0], ""))):
        if period[1] == "q":
            return date(int(year[0]), 3 * int(period[2]) - 2, 1)
        return date.fromisocalendar(int(year[0]), int(period[2]), 1)
    if short := re.fullmatch(rf"({MONTH})-(\d\d)", text):  # a spreadsheet's Mar-26
        text = f"{short[1]} 20{short[2]}"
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
