"""From data to a result, in one call."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from warpcluster.clusterers.base import Assignment, CentreClusterer, Clusterer
from warpcluster.clusterers.graph import GraphClustering
from warpcluster.clusterers.lookup import make_clusterer
from warpcluster.clusterers.mds import MDSClustering
from warpcluster.data.arrays import as_collection
from warpcluster.data.checks import InputError, check_whole, is_auto
from warpcluster.data.collection import Collection
from warpcluster.data.files import write_all
from warpcluster.data.preparation import Preparation, Prepared
from warpcluster.data.reading import as_readings, read_options
from warpcluster.data.writing import as_csv
from warpcluster.evaluation.choosing import Choice, choose_k
from warpcluster.measures.base import Measure
from warpcluster.measures.elastic import Elastic
from warpcluster.workflow.labelled import Labelled
from warpcluster.workflow.model import Model

OUTPUTS = ("labels.csv", "centres.csv", "model.wcm", "report.html")
_MOST_CELLS = 1e12
_PARTNERS = 1000  # about how many others each series meets, on any route
_LEAST_COARSE_LENGTH = 128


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
        kept = kept[:0] if classes is None else kept[classes[kept] != ""]
        return (
            None if classes is None or not len(kept) else float(adjusted_rand_score(classes[kept], self.labels[kept]))
        )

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

        centres = as_collection(self.centres, self.prepared.series.channels)
        rows = np.full((self.k, centres.channels, centres.longest), np.nan)
        for row, centre in zip(rows, centres, strict=True):
            row[:, : centre.shape[1]] = centre
        keys = {"cluster": np.repeat(np.arange(self.k), centres.channels)}
        if centres.channels > 1:
            keys["channel"] = np.tile(self.model.channel_names or np.arange(centres.channels), self.k)
        times = self.prepared.axis.spelt() if self.prepared.axis else []
        names = (
            times[: centres.longest]
            if len(set(times)) == len(times) >= centres.longest
            else [f"t{at}" for at in range(centres.longest)]
        )
        return pl.DataFrame(keys | dict(zip(names, rows.reshape(-1, centres.longest).T, strict=True)), nan_to_null=True)


def cluster(
    data: Any,
    k: int | str = "auto",
    *,
    method: Any = "graph",
    metric: Any = None,
    metric_params: dict[str, Any] | None = None,
    method_params: dict[str, Any] | None = None,
    split: Any = None,
    resample: Any = None,
    combine: str = "mean",
    timezone: str | None = None,
    max_gap: int | None = None,
    normalise: bool = True,
    coarsen: int | str = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
    device: str | None = None,
    client: Any = None,
    **reading: Any,
) -> Result:
    """Read, prepare and cluster series. By default each is z-normalised, so that shape counts and size does not.

    Parameters
    ----------
    data : a path, a frame, a Collection, an array of shape (n, length) or (n, channels, length), or a list
    k : int or "auto"
        With an estimator as `method`, "auto" keeps its own `n_clusters`.
    method : a name from docs/methods.md, or an estimator
    metric, metric_params : optional
        By default the method's own.
    method_params : dict, optional
        Other settings of the method's estimator, such as `{"n_init": 3}`.
    split : "day", "week", a duration such as "6h", or a number of points, optional
    resample : a duration such as "1h", or a number if the times are no dates, optional
    combine : "mean", "sum", "min" or "max"
        For readings that fall on one point.
    timezone : str, optional
        Whose days to use, for times that state an offset.
    max_gap : int, optional
        The most missing points in a row that are filled; by default an eighth of a series. A series with
        more is set aside.
    normalise : bool
    coarsen : int or "auto"
        Average this many points into one. "auto" does so only for jobs of over 10¹² cells; see docs/large-data.md.
    random_state, n_jobs, device, client
        As in `KMeans`.
    **reading
        The options of `read`.

    Returns
    -------
    Result

    Examples
    --------
    >>> result = cluster([[0, 1, 2], [0, 10, 10, 20], [5, 4, 3], [5, 4, 4, 3]], k=2)
    >>> result.labels.tolist(), result.predict([[9, 9, 5, 1]]).tolist()
    ([0, 0, 1, 1], [1])
    """
    command = _as_call(data, locals())
    k = (method_params or {}).get("n_clusters", k) if is_auto(k) else k
    count = None if is_auto(k) else check_whole("k", k, 1)
    settings = {"n_clusters": count, "metric": metric, "metric_params": metric_params}
    estimator = make_clusterer(
        make_clusterer(method, **(method_params or {})), **settings, n_jobs=n_jobs, device=device, client=client
    )
    if not isinstance(estimator, Clusterer) or estimator._is_precomputed():
        raise InputError("cluster takes series and one of warpcluster's methods; for a matrix use an estimator's fit")
    if estimator.random_state is None or random_state != 0:
        estimator.random_state = random_state
    measure, steps = estimator._measure(), Preparation(split, resample, combine, timezone, max_gap, normalise)
    readings = as_readings(data, read_options(**reading))
    prepared, steps = steps.even(readings)
    steps.fill(prepared)
    factor = coarsening(prepared.series, measure) if is_auto(coarsen) else check_whole("coarsen", coarsen, 1)
    steps = replace(steps, coarsening=factor)
    steps.scale(prepared)
    found, choice = _fit(estimator, prepared, chooses=count is None and isinstance(method, str))
    model = Model(estimator, steps, np.bincount(found.labels).tolist(), readings.options, readings.channel_names)
    labels, distances, confidence = Labelled.spread(prepared, found)
    return Result(prepared, labels, distances, confidence, model, choice, command, readings.source)


def coarsening(series: Collection, measure: Measure) -> int:
    """The least factor that brings the job within its budget of cells, short of losing the shapes."""
    if not isinstance(measure, Elastic) or measure.radius is not None:
        return 1
    pairs, length, factor = len(series) * min(len(series) / 2, _PARTNERS), series.lengths.mean(), 1
    while length / (factor + 1) >= _LEAST_COARSE_LENGTH:
        short = length / factor
        if pairs * series.channels * short * measure.problem.row_width(short, short) <= _MOST_CELLS:
            break
        factor += 1
    return factor


def _fit(estimator: Any, prepared: Prepared, chooses: bool) -> tuple[Assignment, Choice | None]:
    series, choice = prepared.series.shared(), None
    if len(series) == 1:
        raise InputError(f"there is only {series.name(0)}; cut it into pieces with --split, or see --layout and --id")
    chooses_for_itself = isinstance(estimator, GraphClustering) or (
        isinstance(estimator, MDSClustering) and estimator._is_mixture()
    )
    if chooses and not chooses_for_itself:
        choice = _choose(estimator, series)
        estimator.n_clusters = choice.k if choice else 1
    estimator.fit(series)
    if isinstance(estimator, GraphClustering) and len(estimator.eigengaps_):
        choice = Choice.by_eigengap({"k": np.arange(len(estimator.eigengaps_)) + 2, "eigengap": estimator.eigengaps_})
    if (route := getattr(estimator, "route_", "exact")) != "exact":
        prepared.notes.append(f"To save time, the route was: {route}.")
    confidence = (
        estimator.assign(series).confidence if isinstance(estimator, CentreClusterer) else estimator.confidence_
    )
    return Assignment(estimator.labels_, estimator.distances_, confidence), choice


def _choose(estimator: Any, series: Collection) -> Choice | None:
    """None if all the series are the same."""
    if series.equal_lengths and (series.stacked()[:1] == series.stacked()).all():
        return None
    settings = {name: getattr(estimator, name) for name in ("random_state", "n_jobs", "device", "client")}
    return choose_k(series, metric=estimator._measure(), **settings)


def _as_call(data: Any, given: dict[str, Any]) -> str:
    defaults = {"k": "auto", **(cluster.__kwdefaults__ or {})}
    changed = {name: given[name] for name, default in defaults.items() if repr(given[name]) != repr(default)}
    shown = [f"{name}={value!r}" for name, value in (changed | given["reading"]).items() if name != "client"]
    return (
        f"wc.cluster({', '.join([repr(Path(data).name) if isinstance(data, str | os.PathLike) else 'data', *shown])})"
    )
