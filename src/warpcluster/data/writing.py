"""Tables out, in a form that a spreadsheet can open safely."""

from typing import Any

import numpy as np

from warpcluster.data import memory

_FORMULA = r"^\s*[-=+@＝＋－＠]|^[\t\r]"
_NUMBER = r"^[-+]?\d+(\.\d+)?$"


def as_csv(frame: Any, has_header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    import polars as pl

    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    safe = frame.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    return safe.write_csv(include_header=has_header).encode()


def check_matrix_size(count: int) -> None:
    memory.require(
        60 * count**2, f"a table of {count:,} by {count:,} distances", "write to a .npy file, which needs none"
    )


def matrix_as_csv(matrix: np.ndarray, ids: list[str]) -> bytes:
    import polars as pl

    header = pl.DataFrame([["id", *ids]], orient="row")
    rows = pl.DataFrame(matrix, orient="row").insert_column(0, pl.Series("id", ids))
    return as_csv(header, has_header=False) + as_csv(rows, has_header=False)
