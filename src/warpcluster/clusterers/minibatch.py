"""k-means that looks at a batch of series at a time."""

from typing import Any

import numpy as np

from warpcluster.clusterers.assignment import Assigner
from warpcluster.clusterers.copies import first_distinct, sample_with
from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured
from warpcluster.clusterers.kmeans import KMeans
from warpcluster.clusterers.population import Population
from warpcluster.data.checks import check_seed, check_whole
from warpcluster.engine import progress


class MiniBatchKMeans(KMeans):
    """Fit the first batch with restarts, let each further batch move the centres, then assign every series once.

    Parameters
    ----------
    batch_size : int
        Data with no more series than this is fitted as by `KMeans`.
    n_batches : int
        The most that are drawn after the first.

    The other parameters, and the attributes, are those of `KMeans`. For data that comes in parts, use `partial_fit`.

    Examples
    --------
    >>> import warpcluster as wc
    >>> X, classes = wc.make_shapes(5000, noise=0.1, random_state=0)
    >>> wc.scores(classes, MiniBatchKMeans(3, "dtw", batch_size=200, random_state=0).fit_predict(X))["ari"] > 0.99
    True
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Any = "msm",
        metric_params: dict[str, Any] | None = None,
        average: str = "auto",
        init: Any = "greedy_k-means++",
        n_init: int = 10,
        max_iter: int = 50,
        tol: float = 1e-6,
        batch_size: int = 4096,
        n_batches: int = 30,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self.metric, self.average = metric, average
        self._keep(n_clusters, metric_params, init, n_init, max_iter, tol, random_state, n_jobs, device, client)
        self.batch_size, self.n_batches = batch_size, n_batches

    def _fit_weighted(self, among: Dissimilarities, weights: np.ndarray, kept: np.ndarray) -> None:
        assert isinstance(among, Measured)
        count, batches = self._count_clusters(among), check_whole("n_batches", self.n_batches, 0)
        size, rng = max(check_whole("batch_size", self.batch_size, 1), 3 * count), check_seed(self.random_state)
        self.route_ = "exact"
        if len(among) <= size:
            return super()._fit_weighted(among, weights, kept)

        def batch(indices: np.ndarray) -> Population:
            return Population(among.series.take_named(np.sort(indices)), weights[np.sort(indices)])

        order = rng.permutation(len(among))
        self._fit_population(batch(sample_with(first_distinct(among, order, count), order, size)))
        later = [order[first : first + size] for first in range(size, len(order), size)][:batches]
        progress.each(lambda indices: self._learn(batch(indices), rng), later, "batches")
        everyone = Assigner(among.measure, among.series, weights, self._centres(), None)
        everyone.fill_empty_clusters()
        self._keep_partition(everyone.now, weights)
        self.n_iter_, self.route_ = self.n_iter_ + len(later), f"{len(later) + 1} batches of {size:,} series"
