"""One run of one method on one data set, and the file that keeps it."""

import hashlib
import json
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from warpcluster import __version__
from warpcluster.data.archive import Dataset
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.data.scaling import z_normalised
from warpcluster.evaluation.methods import Method
from warpcluster.evaluation.scores import davies_bouldin, scores
from warpcluster.evaluation.warping import warping_statistics

VERSION = 1
Record = dict[str, Any]  # "parts" holds a row of results for merged, or for train and for test; else "error"

_last = threading.local()  # the series of the last run here, with the distances worked out on them


@dataclass(frozen=True, eq=False)
class Run:
    dataset: Dataset
    method: Method
    protocol: str
    normalised: bool
    seed: int

    def family(self) -> tuple[Any, ...]:
        """Equal for runs that can share distances."""
        return self.dataset.fingerprint, self.protocol, self.normalised, self.method.matrix_key()

    def size(self) -> int:
        return len(self.dataset.series.values) * self.dataset.series.longest

    def file(self, folder: Path) -> Path:
        """Its name changes with the data, with every setting, and with the release."""
        fingerprints = self.dataset.fingerprint, self.method.fingerprint()
        settings = (*fingerprints, self.protocol, self.normalised, self.seed, __version__)
        return folder / "runs" / f"{hashlib.sha256(repr(settings).encode()).hexdigest()[:32]}.json"

    def stored(self, folder: Path, time_limit: float | None) -> Record | None:
        """A failure is tried again, unless it was running out of no less time than there now is."""
        try:
            record = json.loads(self.file(folder).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        is_final = "parts" in record or record.get("time_limit", 0) >= (time_limit or np.inf)
        return record if is_final and record.get("version") == VERSION else None

    def rows(self, record: Record) -> list[dict[str, Any]]:
        data = self.dataset
        head = {"dataset": data.name, "method": self.method.name, "normalised": self.normalised, "seed": self.seed}
        head |= {
            "series": len(data.series) if self.protocol == "merged" else data.train_size,
            "length": data.series.longest,
            "classes": len(set(data.classes)),
        }
        failed = [{"protocol": part, "error": record.get("error")} for part in self._spans()]
        return [head | row for row in record.get("parts", failed)]

    def perform(self, n_jobs: int) -> Record:
        try:
            return {"version": VERSION, "parts": self._parts(n_jobs)}
        except Exception as error:  # whatever one method does, the others go on
            return failure(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")

    def _spans(self) -> dict[str, np.ndarray]:
        everyone, train = np.arange(len(self.dataset.series)), self.dataset.train_size
        if self.protocol == "merged":
            return {"merged": everyone}
        return {"train": everyone[:train], "test": everyone[train:]}

    def _parts(self, n_jobs: int) -> list[dict[str, Any]]:
        if not all(map(len, self._spans().values())):
            raise InputError("the data set has no TEST part")
        if getattr(_last, "family", None) != self.family():
            series = z_normalised(self.dataset.series) if self.normalised else self.dataset.series
            _last.family, _last.parts = self.family(), [series.take(span).shared() for span in self._spans().values()]
        names, classes = np.unique(self.dataset.classes, return_inverse=True)
        estimator, rows = self.method.made(len(names), self.seed, n_jobs), list[dict[str, Any]]()
        times: dict[str, float] = {}
        for (protocol, span), series in zip(self._spans().items(), _last.parts, strict=True):
            given, start = series if self.method.is_ours else series.arrays(), time.perf_counter()
            labels = np.asarray(estimator.predict(given) if rows else _fit_predict(estimator, given))
            times["predict_seconds" if rows else "fit_seconds"] = time.perf_counter() - start
            row = {"protocol": protocol, **scores(classes[span], labels), **times}
            row |= self._unsupervised(estimator, series, labels)
            rows.append(row | {"labels": labels.astype(int).tolist(), "true": classes[span].tolist()})
        return rows

    def _unsupervised(self, estimator: Any, series: Collection, labels: np.ndarray) -> dict[str, Any]:
        count, iterations = len(set(labels)), getattr(estimator, "n_iter_", None)
        return {
            "clusters": count,
            "davies_bouldin": davies_bouldin(series, labels) if 1 < count < len(labels) else None,
            "iterations": None if iterations is None else int(np.max(iterations)),
            **(warping_statistics(estimator, series) if self.method.counts_warping else {}),
        }


def _fit_predict(estimator: Any, series: Any) -> Any:
    if hasattr(estimator, "fit_predict"):
        return estimator.fit_predict(series)
    estimator.fit(series)
    return estimator.labels_ if hasattr(estimator, "labels_") else estimator.predict(series)


def failure(reason: str) -> Record:
    return {"version": VERSION, "error": " ".join(reason.split())[:300]}


def out_of_time(limit: float | None) -> Record:
    return failure(f"stopped at the time limit of {limit:g} s") | {"time_limit": limit}
