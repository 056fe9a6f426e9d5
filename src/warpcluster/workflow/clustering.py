"""From data to a result, in one call."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from warpcluster.clusterers.base import Assignment, CentreClusterer, Clusterer
from warpcluster.clusterers.graph import GraphClustering
from warpcluster.clusterers.lookup import make_clusterer
from warpcluster.clusterers.mds import MDSClustering
from warpcluster.data.checks import InputError, check_whole, is_auto
from warpcluster.data.collection import Collection
from warpcluster.data.preparation import Preparation, Prepared
from warpcluster.data.reading import as_readings, read_options
from warpcluster.evaluation.choosing import Choice, choose_k
from warpcluster.measures.base import Measure
from warpcluster.measures.elastic import Elastic
from warpcluster.workflow.labelled import Labelled
from warpcluster.workflow.model import Model
from warpcluster.workflow.result import Result

_MOST_CELLS = 1e12
_PARTNERS = 1000  # about how many others each series meets, on any route
_LEAST_COARSE_LENGTH = 128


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
    settings |= {"n_jobs": n_jobs, "device": device, "client": client}
    estimator = make_clusterer(make_clusterer(method, **(method_params or {})), **settings)
    if not isinstance(estimator, Clusterer) or estimator._is_precomputed():
        raise InputError("cluster takes series and one of warpcluster's methods; for a matrix use an estimator's fit")
    if estimator.random_state is None or random_state != 0:
        estimator.random_state = random_state
    factor = 1 if is_auto(coarsen) else check_whole("coarsen", coarsen, 1)
    by_rule = partial(coarsening, measure=estimator._measure()) if is_auto(coarsen) else None
    steps = Preparation(split, resample, combine, timezone, max_gap, normalise, coarsening=factor)
    readings = as_readings(data, read_options(**reading))
    prepared, steps = steps.apply(readings, coarsening=by_rule)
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
    has_centres = isinstance(estimator, CentreClusterer)
    confidence = estimator.assign(series).confidence if has_centres else estimator.confidence_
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
    source = repr(Path(data).name) if isinstance(data, str | os.PathLike) else "data"
    return f"wc.cluster({', '.join([source, *shown])})"
