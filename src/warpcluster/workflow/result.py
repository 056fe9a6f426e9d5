"""The outcome of a clustering, and the files that it is saved in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from warpcluster.clusterers.base import Assignment
from warpcluster.data.files import write_all
from warpcluster.data.writing import as_csv
from warpcluster.evaluation.choosing import Choice
from warpcluster.workflow.labelled import Labelled
from warpcluster.workflow.model import Model

OUTPUTS = ("labels.csv", "centres.csv", "model.wcm", "report.html")


@dataclass(eq=False, repr=False)
class Result(Labelled):
    """What `cluster` returns; see there for an example.

    Attributes
    ----------
    ids, labels, distances, confidence : (n,) arrays
        A series that was set aside has label -1, and its reason in `set_aside`.
    k : int
    centres : array of shape (k, length) or (k, channels, length), or a list; in the prepared units
    choice : Choice, or None if k was given
    notes : list of str
    model : Model
    """

    model: Model
    choice: Choice | None
    command: str  # repeats the run
    source: Path | None

    def __repr__(self) -> str:
        return f"<Result: {len(self.ids):,} series in {self.k} clusters of {self.model.sizes}>"

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def estimator(self) -> Any:
        return self.model.estimator

    @property
    def centres(self) -> Any:
        return self.estimator.cluster_centers_

    def predict(self, data: Any, **reading: Any) -> np.ndarray:
        """The clusters of new raw data. See `Model.predict`."""
        return self.model.predict(data, **reading)

    def assign(self, data: Any, **reading: Any) -> Labelled:
        return self.model.assign(data, **reading)

    def agreement(self) -> float | None:
        """The adjusted Rand index against the file's own labels, if it has some."""
        from sklearn.metrics import adjusted_rand_score

        classes, kept = self.prepared.classes, self.prepared.kept
        if classes is None:
            return None
        known = kept[classes[kept] != ""]
        return float(adjusted_rand_score(classes[known], self.labels[known])) if len(known) else None

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained HTML page. It is also written to `path`, if there is one."""
        from warpcluster.report.clusters import Findings, render_report

        kept = self.prepared.kept
        found = Assignment(self.labels[kept], self.distances[kept], self.confidence[kept])
        name = self.source.name if self.source else "the data"
        about = (self.choice, self.agreement(), self.model.channel_names, self.model.preparation.normalise)
        page = render_report(Findings(name, self.prepared, found, self.estimator, *about, self.notes, self.command))
        if path is not None:
            write_all({Path(path): page.encode()}, [self.source])
        return page

    def save(self, path: str | os.PathLike[str], as_folder: bool = False) -> None:
        """Write the model to a .wcm file, or labels.csv, centres.csv, model.wcm and report.html to a folder."""
        if Path(path).suffix.lower() == ".wcm" and not as_folder:
            return write_all({Path(path): self.model.encoded()}, [self.source])
        contents = [as_csv(self.to_frame()), as_csv(self._centre_frame()), self.model.encoded(), self.report().encode()]
        write_all({Path(path) / name: one for name, one in zip(OUTPUTS, contents, strict=True)}, [self.source])

    def _centre_frame(self) -> Any:
        import polars as pl

        centres = self.estimator._centres()
        rows = np.full((self.k, centres.channels, centres.longest), np.nan)
        for row, centre in zip(rows, centres, strict=True):
            row[:, : centre.shape[1]] = centre
        keys = {"cluster": np.repeat(np.arange(self.k), centres.channels)}
        if centres.channels > 1:
            keys["channel"] = np.tile(self.model.channel_names or np.arange(centres.channels), self.k)
        times = self.prepared.axis.spelt() if self.prepared.axis else []
        are_usable = len(set(times)) == len(times) >= centres.longest
        names = times[: centres.longest] if are_usable else [f"t{at}" for at in range(centres.longest)]
        return pl.DataFrame(keys | dict(zip(names, rows.reshape(-1, centres.longest).T, strict=True)), nan_to_null=True)
