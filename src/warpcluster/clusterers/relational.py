"""k-means with no centres."""

from typing import Any

import numpy as np

from warpcluster.clusterers.dissimilarities import Dissimilarities
from warpcluster.clusterers.hartigan import cluster_sums, relational_kmeans, spreads
from warpcluster.clusterers.labels import margins, medoids_of, some_of_each
from warpcluster.clusterers.referenced import MOST_REFERENCES, PerSeries, ReferenceClusterer, as_lengths
from warpcluster.data.checks import check_whole


class UnseenCentres(ReferenceClusterer):
    """It knows how far a series is from each cluster's mean, by the distances to some of the members."""

    def _keep_members(
        self, among: Dissimilarities, labels: np.ndarray, medoids: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Returns every series' distances to those that it kept."""
        kept = some_of_each(labels, MOST_REFERENCES, rng, medoids)
        self._keep_references(among, kept, labels, medoids)
        distances = among.matrix()[:, kept]
        squares = self._squared(as_lengths(distances[kept], among.symmetric))
        self._spreads = spreads(cluster_sums(squares, labels[kept], len(medoids)), labels[kept])
        return distances

    def _to_centres(self, distances: np.ndarray) -> np.ndarray:
        """Squared."""
        labels = self.reference_labels_
        return self._squared(distances) @ (np.eye(len(self._spreads))[labels] / np.bincount(labels)) - self._spreads


class RelationalKMeans(UnseenCentres):
    """k-means' objective, written in the squared dissimilarities alone, lowered by Hartigan's moves.

    Parameters
    ----------
    n_clusters : int
    metric : str
        A name from docs/measures.md, or "precomputed" for an (n, n) matrix, which is then squared.
    metric_params : dict, optional
    n_init, max_iter : int
        Restarts, and sweeps through the series in each.
    sample_size : int, "auto" or None
        Past this many series, fit a sample and assign the rest. "auto" is 5,000; None fits them all.
    random_state, n_jobs, device, client
        As in `KMeans`.

    Attributes
    ----------
    labels_, confidence_ : (n,) arrays
    representative_indices_ : (n_clusters,) array
        The member nearest to each cluster's unseen centre.
    cluster_centers_ : those series; None for a precomputed matrix
    distances_ : (n,) array
        From each series to its cluster's representative.
    inertia_ : float
    n_iter_ : int
    route_ : str
        Whether it fitted all the series or a sample.

    Examples
    --------
    >>> model = RelationalKMeans(2, random_state=0).fit([[0, 1, 2], [0, 1, 1, 2], [5, 4, 3], [5, 4, 4, 3]])
    >>> model.labels_.tolist(), model.inertia_
    ([0, 0, 1, 1], 1.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Any = "msm",
        metric_params: dict[str, Any] | None = None,
        n_init: int = 50,
        max_iter: int = 100,
        sample_size: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self.n_clusters, self.metric, self.metric_params = n_clusters, metric, metric_params
        self.n_init, self.max_iter, self.sample_size = n_init, max_iter, sample_size
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device
        self.client = client

    def _fit(self, among: Dissimilarities, count: int, rng: np.random.Generator) -> PerSeries:
        limits = check_whole("n_init", self.n_init, 1), check_whole("max_iter", self.max_iter, 1)
        squares = self._squares(among, copies=3)
        labels, self.inertia_, self.n_iter_ = relational_kmeans(squares, count, *limits, rng)
        distances = self._keep_members(among, labels, medoids_of(squares, labels), rng)
        return self._outcome(labels, margins(self._to_centres(distances), labels), distances)

    def _place(self, distances: np.ndarray) -> PerSeries:
        squares = self._to_centres(distances)
        labels = self._copies_keep_their_label(squares.argmin(axis=1), distances)
        return self._outcome(labels, margins(squares, labels), distances)
