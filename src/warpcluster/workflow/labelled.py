"""Every series with its cluster, as a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from warpcluster.clusterers.base import Assignment
from warpcluster.data.preparation import Prepared

SET_ASIDE = -1


@dataclass(eq=False, repr=False)
class Labelled:
    """Each array has shape (n,). A series that was set aside has label -1, NaN, and an entry in `set_aside`."""

    prepared: Prepared
    labels: np.ndarray
    distances: np.ndarray
    confidence: np.ndarray

    @staticmethod
    def spread(prepared: Prepared, found: Assignment) -> list[np.ndarray]:
        """From the series that were used to all of them."""
        whole = [np.full(len(prepared.ids), blank) for blank in (SET_ASIDE, np.nan, np.nan)]
        for column, values in zip(whole, found, strict=True):
            column[prepared.kept] = values
        return whole

    @property
    def ids(self) -> np.ndarray:
        return self.prepared.ids

    @property
    def notes(self) -> list[str]:
        """What was done to the data, in order."""
        count = len(self.prepared.reasons)
        return self.prepared.notes + [f"Set aside {count:,} series; the labels' note column says why."] * bool(count)

    @property
    def set_aside(self) -> dict[str, str]:
        """The reason, by id."""
        return {str(self.ids[at]): reason for at, reason in sorted(self.prepared.reasons.items())}

    def to_frame(self) -> Any:
        """A Polars frame: id, cluster, distance, confidence, note, and after a split, series and start."""
        import polars as pl

        reasons = self.prepared.reasons
        notes = pl.repeat(None, len(self.ids), dtype=pl.String, eager=True)
        if reasons:
            notes = notes.scatter(sorted(reasons), [f"set aside: {reasons[at]}" for at in sorted(reasons)])
        columns = {
            "id": pl.Series(self.ids.tolist(), dtype=pl.String),
            "cluster": pl.Series(self.labels).replace(SET_ASIDE, None),
            "distance": pl.Series(self.distances).fill_nan(None),
            "confidence": pl.Series(self.confidence.round(4)).fill_nan(None),
            "note": notes,
        }
        for name, values in (("series", self.prepared.sources), ("start", self.prepared.starts)):
            if values is not None:
                columns[name] = pl.Series(values.tolist(), dtype=pl.String)
        return pl.DataFrame(columns)
