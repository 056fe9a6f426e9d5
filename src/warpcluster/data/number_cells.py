"""Numbers as people spell them: with either decimal mark, thousands, units and currencies."""

import numpy as np
import polars as pl

from warpcluster.data.checks import InputError
from warpcluster.data.spelling import MISSING, UNIT, Where, kind_of, tidy


def to_numbers(
    cells: pl.Series, where: Where, decimal: str | None, separator: str, column_length: int
) -> tuple[np.ndarray, str | None]:
    """The values, with NaN for the missing, and the decimal mark if the cells, of any columns, settle it."""
    sample = cells.drop_nulls().gather_every(len(cells) // 5000 + 1)
    mark = _decimal_mark(_digits(sample), decimal, separator, where=None)
    # Most files need no more than a cast, and only the cells that it fails on get a closer look.
    plain = cells if mark != "," else cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    odd = (values.is_null() & cells.is_not_null()).arg_true() if mark else cells.is_not_null().arg_true()
    digits = _digits(cells.gather(odd))
    units = tidy(cells.gather(odd)).str.extract(rf"\d\)?{UNIT}\)?$")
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
        .str.replace(rf"([\d)]){UNIT}(\)?)$", "$1$3")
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
