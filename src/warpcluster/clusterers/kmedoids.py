"""k-medoids: every centre is one of the series."""

from typing import Any

import numpy as np

from warpcluster.clusterers import medoids as searches
from warpcluster.clusterers.base import CentreClusterer
from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured, as_matrix
from warpcluster.clusterers.exchanges import Medoids
from warpcluster.clusterers.labels import medoids_of
from warpcluster.clusterers.seeding import SEEDINGS, check_init, random_partition, seed
from warpcluster.data.checks import InputError, check_choice, check_seed, check_whole
from warpcluster.engine import threads
from warpcluster.measures.base import Measure

METHODS = ("auto", "alternate", "pam", "fasterpam", "clara", "clarans")
# The rule depends on the size alone, so that every machine gives the same labels.
MOST_SERIES_FOR_A_MATRIX = 5000
_AUTO_SAMPLE_SIZE = 1000
_ROUNDS_AFTER_SAMPLING = 2


class KMedoids(CentreClusterer):
    """Choose the series that leave the least total distance from each series to its nearest one.

    Parameters
    ----------
    n_clusters : int
    metric : str
        A name from docs/measures.md, or "precomputed" for an (n, n) matrix of distances.
    method : "auto", "alternate", "pam", "fasterpam", "clara" or "clarans"
        "auto" is FasterPAM up to 5,000 series and on a matrix, else CLARA on samples of 1,000 + 2k, after which
        each medoid may move to a member near it.
    metric_params : dict, optional
    init : str, or the positions of n_clusters series
        "build", "sample", "partition", "k-means++", "greedy_k-means++" or "farthest_first".
        "auto" is "build" for PAM and inside CLARA, else "sample".
    n_init : int, optional
        Restarts, or CLARA's samples. By default 10; 2 for CLARANS. "build" and given positions run once.
    max_iter : int
        Rounds; for PAM, exchanges. CLARANS has no such limit.
    sample_size : int, optional
        For CLARA; by default 40 + 2k.
    random_state, n_jobs, device, client
        As in `KMeans`.

    Attributes
    ----------
    labels_, distances_, n_iter_
        As in `KMeans`.
    medoid_indices_ : (n_clusters,) array
    cluster_centers_ : the medoids, shaped as in `KMeans`; None for a precomputed matrix
    inertia_ : float
        The weighted sum of the distances.
    method_, route_ : str
        The method that ran, and whether it sampled.

    Examples
    --------
    >>> X = [[0, 1, 2], [0, 1, 1, 2], [0, 1, 1, 1, 2], [5, 4, 3]]
    >>> KMedoids(2, metric="msm", random_state=0).fit(X).medoid_indices_.tolist()
    [1, 3]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Any = "msm",
        method: str = "auto",
        metric_params: dict[str, Any] | None = None,
        init: Any = "auto",
        n_init: int | None = None,
        max_iter: int = 300,
        sample_size: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self.n_clusters, self.metric, self.method, self.metric_params = n_clusters, metric, method, metric_params
        self.init, self.n_init, self.max_iter, self.sample_size = init, n_init, max_iter, sample_size
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device
        self.client = client

    def _fit_weighted(self, among: Dissimilarities, weights: np.ndarray, kept: np.ndarray) -> None:
        count, rng = self._count_clusters(among), check_seed(self.random_state)
        method, size = check_choice("method", self.method, METHODS), 40 + 2 * count
        is_large = method == "auto" and len(among) > MOST_SERIES_FOR_A_MATRIX and isinstance(among, Measured)
        if method == "auto":
            method, size = "clara" if is_large else "fasterpam", _AUTO_SAMPLE_SIZE + 2 * count
        size = size if self.sample_size is None else check_whole("sample_size", self.sample_size, count)
        restarts = (2 if method == "clarans" else 10) if self.n_init is None else check_whole("n_init", self.n_init, 1)
        search = _Search(method, self._start(method, count, kept), count, check_whole("max_iter", self.max_iter, 1))
        if method == "clara":
            best, self.n_iter_ = search.on_samples(among, weights, 1 if size >= len(among) else restarts, size, rng)
            if is_large:
                searches.alternate(best, among, _ROUNDS_AFTER_SAMPLING, nearby_only=True)
        else:
            best, self.n_iter_ = search.best_of(among, weights, restarts, rng)
        if isinstance(search.start, str):  # number the clusters in the data's order
            order = np.argsort(best.indices)
            best = Medoids.at(best.indices[order], best.rows[order], weights)
        self.method_, self.medoid_indices_, self.labels_ = method, kept[best.indices], best.own_labels()
        self.route_ = f"medoids from samples of {size:,} series" if method == "clara" and size < len(among) else "exact"
        self.distances_ = best.rows[self.labels_, np.arange(len(among))]
        self.inertia_ = float((weights * self.distances_).sum())
        self.cluster_centers_ = among.series.take(best.indices).arrays() if isinstance(among, Measured) else None

    def _start(self, method: str, count: int, kept: np.ndarray) -> str | np.ndarray:
        if isinstance(self.init, str):
            start = check_init(self.init, ("auto", "build", "partition", *SEEDINGS))
            return start if start != "auto" else "build" if method in ("pam", "clara") else "sample"
        given = np.asarray(self.init, dtype=object)
        are_positions = given.shape == (count,) and all(isinstance(one, int | np.integer) for one in given)
        if not (are_positions and len(np.intersect1d(given.astype(np.int64), kept)) == count):
            raise InputError(f"init must be a method's name, or the positions of {count} different series with weight")
        if method == "clara":
            raise InputError('CLARA starts afresh on each sample, so it takes no positions; use method="fasterpam"')
        return np.searchsorted(kept, given.astype(np.int64))

    def _centre_distances(self, X: Any, measure: Measure | None = None) -> np.ndarray:
        if self.measure_ is None:
            return as_matrix(X, self.n_features_in_)[:, self.medoid_indices_]
        return super()._centre_distances(X, measure)


class _Search:
    def __init__(self, method: str, start: str | np.ndarray, count: int, max_iter: int) -> None:
        self.method, self.start, self.count, self.max_iter = method, start, count, max_iter

    def best_of(
        self, among: Dissimilarities, weights: np.ndarray, restarts: int, rng: np.random.Generator
    ) -> tuple[Medoids, int]:
        is_build = isinstance(self.start, str) and self.start == "build"
        restarts = restarts if isinstance(self.start, str) and not is_build else 1
        towards = among.towards_all() if is_build or self.method not in ("alternate", "clarans") else None
        if towards is None and self._visits_most_pairs(len(among), restarts):
            among.matrix()

        def run(own_rng: np.random.Generator) -> tuple[Medoids, int]:
            if not isinstance(self.start, str):
                start = self.start
            elif is_build and towards is not None:
                start = searches.build(towards, weights, self.count)
            elif self.start == "partition":
                start = medoids_of(among.matrix(), random_partition(len(among), self.count, own_rng))
            else:
                start, _ = seed(self.start, among, weights, self.count, lambda distances: distances, own_rng)
            medoids = Medoids.at(start, among.towards(start), weights)
            if self.method == "alternate":
                return medoids, searches.alternate(medoids, among, self.max_iter)
            if self.method == "clarans":
                return medoids, searches.clarans(medoids, among, own_rng)
            assert towards is not None
            if self.method == "fasterpam":
                return medoids, searches.faster_pam(medoids, towards, self.max_iter, own_rng)
            return medoids, searches.pam(medoids, towards, self.max_iter)

        seconds = min(restarts * len(among) ** 2 * 4e-9, 0.1)
        return min(threads.run(run, rng.spawn(restarts), seconds, "medoids"), key=lambda found: found[0].total())

    def on_samples(
        self, among: Dissimilarities, weights: np.ndarray, samples: int, size: int, rng: np.random.Generator
    ) -> tuple[Medoids, int]:
        def search(sample: Dissimilarities, sample_weights: np.ndarray) -> np.ndarray:
            return self.best_of(sample, sample_weights, 1, rng)[0].indices

        return searches.clara(among, weights, self.count, samples, size, search, rng), samples

    def _visits_most_pairs(self, series: int, restarts: int) -> bool:
        """Whether to work out the whole matrix. Past the limit, that makes alternate refuse at once if it must."""
        if self.method == "clarans":
            return series <= MOST_SERIES_FOR_A_MATRIX
        return series > MOST_SERIES_FOR_A_MATRIX or 4 * restarts >= self.count
