"""A file of the UCR archive: a series in each row, after its class."""

from pathlib import Path

import numpy as np

from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.data.tagged import read_ts


def read(path: str | Path) -> Collection:
    """The series of a file, with their row numbers as ids and their classes as labels."""
    if Path(path).suffix == ".ts":
        return read_ts(Path(path).read_text(encoding="utf-8-sig"))
    rows, labels = [], []
    for number, line in enumerate(Path(path).read_text(encoding="utf-8-sig").splitlines(), 1):
        if fields := line.replace(",", " ").split():
            try:
                rows.append(np.array([fields[1:]], float))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
            labels.append(fields[0])
    if not rows or max(row.size for row in rows) < 3:
        raise InputError(f"{path} does not hold a class and a series of at least 3 points in each row")
    series = Collection.of(rows)
    return Collection(series.values, series.offsets, 1, np.arange(len(rows)).astype(str), np.array(labels))
