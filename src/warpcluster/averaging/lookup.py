"""From an average's name to the average, and the public function."""

from typing import Any

import numpy as np

from warpcluster.averaging.barycentre import Barycentre, KasbaAverage, Subgradient
from warpcluster.averaging.base import Average, Partition
from warpcluster.averaging.mean import Mean, ResampledMean
from warpcluster.averaging.soft_barycentre import SoftBarycentre
from warpcluster.averaging.spectral import ShapeExtraction, SpectralCentroid
from warpcluster.data.arrays import as_collection, as_weights
from warpcluster.data.checks import InputError, check_choice, check_real, check_seed, check_whole
from warpcluster.engine import threads
from warpcluster.measures.base import Measure
from warpcluster.measures.lookup import get_measure

_KINDS = (Mean, ResampledMean, Barycentre, Subgradient, KasbaAverage, SoftBarycentre, ShapeExtraction, SpectralCentroid)
_NAMES_IN_PAPERS = {"dba": Barycentre, "mba": Barycentre, "soft_dba": SoftBarycentre}
AVERAGES: dict[str, type[Average]] = {**{kind.name: kind for kind in _KINDS}, **_NAMES_IN_PAPERS}


def get_average(name: Any, measure: Measure, max_iter: int, tol: float, parameter: str = "average") -> Average:
    name = check_choice(parameter, name, ["auto", *AVERAGES])
    kind = AVERAGES[measure.average if name == "auto" else name]
    if not kind.suits(measure):
        raise InputError(
            f'{parameter}="{name}" needs {kind.needs}; with {measure.name} use "{measure.average}", as "auto" does'
        )
    if kind is SoftBarycentre and Barycentre.suits(measure):  # gamma=0
        kind = Barycentre
    return kind(measure, max_iter, tol)


def average(
    X: Any,
    metric: str | Measure = "dtw",
    method: str = "auto",
    *,
    sample_weight: Any = None,
    init: Any = None,
    max_iter: int = 50,
    tol: float = 1e-6,
    random_state: Any = 0,
    n_jobs: int | None = None,
    **params: Any,
) -> np.ndarray:
    """One series that stands for many under a measure.

    Parameters
    ----------
    X : array of shape (n, length) or (n, channels, length), or a list of series of any lengths
    metric : str
        A name from docs/measures.md.
    method : str
        "auto" is the one that belongs to the measure. The others are "mean", "resampled_mean", "barycentre"
        (DBA), "ssg", "kasba", "soft_barycentre", "shape_extraction" and "spectral_centroid".
    sample_weight : (n,) array, optional
    init : one series, optional
        Where the search starts, and the result's length. A barycentre starts from the mean, or from the medoid
        if the lengths differ. For sbd and ksc the members are shifted to match it; without it they stay put.
    max_iter, tol
        A barycentre stops after this many passes, or one that gains less than this share of its cost.
    random_state, n_jobs
    **params
        The measure's parameters.

    Returns
    -------
    array of shape (length,), or (channels, length) if there are several channels

    Examples
    --------
    >>> average([[0, 4, 0, 0, 0], [0, 0, 0, 2, 0]], metric="dtw", init=[0, 0, 1, 0, 0])
    array([0., 0., 3., 0., 0.])
    """
    measure, rng = get_measure(metric, params), check_seed(random_state)
    chosen = get_average(method, measure, check_whole("max_iter", max_iter, 1), check_real("tol", tol, 0), "method")
    series = as_collection(X)
    start = None if init is None else as_collection([init], series.channels)
    measure.check(series, start)
    chosen.check(series, start)
    weights = as_weights(sample_weight, len(series))
    if not weights.all():
        series, weights = series.take(np.flatnonzero(weights)), weights[weights > 0]
    labels = np.zeros(len(series), np.int64)
    with threads.using(n_jobs):
        if start is None:
            found = chosen.afresh(series, weights, labels, rng)
        else:
            unknown = np.full(len(series), np.nan)
            found = chosen.update(series, weights, Partition(start, labels, unknown), np.arange(1), rng)
    return found.centres.arrays()[0]
