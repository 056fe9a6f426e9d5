"""How good a clustering is: against known classes, or by its own distances."""

from typing import Any

import numpy as np
from sklearn import metrics

from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured, Precomputed, as_matrix
from warpcluster.clusterers.labels import medoids_of, some_of_each
from warpcluster.clusterers.referenced import symmetric_matrix
from warpcluster.data.arrays import as_collection
from warpcluster.data.checks import InputError, check_seed, check_whole
from warpcluster.data.scaling import stretched
from warpcluster.engine import placement
from warpcluster.measures.lookup import get_measure


def _overlaps(classes: Any, labels: Any) -> np.ndarray:
    if len(classes) != len(labels) or not len(labels):
        raise InputError(f"there are {len(classes)} classes and {len(labels)} labels; each series needs one of both")
    return metrics.cluster.contingency_matrix(classes, labels)


def clustering_accuracy(classes: Any, labels: Any) -> float:
    """The share of the (n,) labels that are right, once clusters and classes are best matched one to one.

    Examples
    --------
    >>> clustering_accuracy(["a", "a", "b", "b"], [1, 1, 1, 0])
    0.75
    """
    from scipy.optimize import linear_sum_assignment

    overlaps = _overlaps(classes, labels)
    return float(overlaps[linear_sum_assignment(overlaps, maximize=True)].sum() / overlaps.sum())


def sim_index(classes: Any, labels: Any) -> float:
    """Gavrilov's index of (n,) labels: the mean over classes A of the best 2|A∩B| / (|A| + |B|) over clusters B.

    Examples
    --------
    >>> round(sim_index([0, 0, 1, 1], [0, 0, 0, 0]), 3)
    0.667
    """
    overlaps = _overlaps(classes, labels)
    return float((2 * overlaps / (overlaps.sum(axis=1)[:, None] + overlaps.sum(axis=0))).max(axis=1).mean())


SCORES = {
    "accuracy": clustering_accuracy,
    "ri": metrics.rand_score,
    "ari": metrics.adjusted_rand_score,
    "mi": metrics.mutual_info_score,
    "nmi": metrics.normalized_mutual_info_score,
    "ami": metrics.adjusted_mutual_info_score,
    "sim": sim_index,
}


def scores(classes: Any, labels: Any) -> dict[str, float]:
    """Accuracy, RI, ARI, MI, NMI, AMI and Sim of (n,) labels against (n,) known classes.

    Examples
    --------
    >>> scores(["a", "a", "b"], [1, 1, 0])["ari"]
    1.0
    """
    codes = [np.unique(np.asarray(one), return_inverse=True)[1] for one in (classes, labels)]
    return {name: float(score(*codes)) for name, score in SCORES.items()}


def silhouette(
    X: Any,
    labels: Any,
    metric: Any = "msm",
    *,
    sample_size: int | None = 5000,
    random_state: Any = 0,
    n_jobs: int | None = None,
    **params: Any,
) -> float:
    """The mean silhouette, from -1 to 1, under any measure or of a "precomputed" (n, n) matrix.

    Past `sample_size` series it takes that many, from each cluster in proportion. soft_dtw uses its divergence.

    Examples
    --------
    >>> silhouette([[0, 1], [0, 1, 1], [5, 4], [5, 5, 4]], [0, 0, 1, 1], metric="dtw")
    1.0
    """
    with placement.running(n_jobs):
        return silhouette_of(*_sampled_matrix(X, labels, metric, params, sample_size, random_state))


def silhouette_of(matrix: np.ndarray, labels: np.ndarray) -> float:
    if labels.max() + 1 == len(labels):
        return 0.0  # as for any series that is alone
    return float(metrics.silhouette_score(matrix, labels, metric="precomputed"))


def davies_bouldin(X: Any, labels: Any, metric: Any = "euclidean", **params: Any) -> float:
    """Davies and Bouldin's score of (n,) labels; lower is better.

    By default it is scikit-learn's, with series stretched to one length. Under any other measure the centres
    are medoids, among at most 5,000 series.

    Examples
    --------
    >>> davies_bouldin([[0, 0], [0, 2], [10, 0], [10, 2]], [0, 0, 1, 1])
    0.2
    """
    if metric == "euclidean" and not params:
        series = as_collection(X)
        rows = stretched(series, int(np.median(series.lengths))).reshape(len(series), -1)
        return float(metrics.davies_bouldin_score(rows, _codes(labels, len(series))))
    with placement.running(None):
        matrix, codes = _sampled_matrix(X, labels, metric, params, 5000, 0)
    medoids = medoids_of(matrix, codes)
    spreads = np.bincount(codes, matrix[np.arange(len(codes)), medoids[codes]]) / np.bincount(codes)
    apart = matrix[np.ix_(medoids, medoids)]
    return float(((spreads[:, None] + spreads) / np.where(apart > 0, apart, np.inf)).max(axis=1).mean())


def _codes(labels: Any, count: int) -> np.ndarray:
    codes = np.unique(np.asarray(labels), return_inverse=True)[1]
    if codes.shape != (count,) or not codes.any():
        raise InputError(f"labels must give each of the {count} series one of at least 2 clusters")
    return codes


def _sampled_matrix(
    X: Any, labels: Any, metric: Any, params: dict[str, Any], size: int | None, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    among: Dissimilarities
    if metric == "precomputed":
        among = Precomputed(as_matrix(X))
    else:
        among = Measured(get_measure(metric, params).never_negative(), as_collection(X))
        among.measure.check(among.series)
    codes = _codes(labels, len(among))
    if size is not None and check_whole("sample_size", size, 2) < len(among):
        chosen = some_of_each(codes, size, check_seed(random_state))
        among, codes = among.take(chosen), codes[chosen]
    return symmetric_matrix(among, copies=3), codes
