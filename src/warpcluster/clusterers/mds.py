"""Clustering the coordinates that multidimensional scaling gives the series."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from warpcluster.clusterers import embedding as scaling
from warpcluster.clusterers.dissimilarities import Dissimilarities
from warpcluster.clusterers.hartigan import relational_kmeans
from warpcluster.clusterers.labels import margins
from warpcluster.clusterers.mixture import FORMS, Mixture, fit_forms, of_kmeans
from warpcluster.clusterers.referenced import PerSeries, ReferenceClusterer
from warpcluster.data.checks import InputError, check_choice, check_flag, check_real, check_whole, is_auto

_MOST_CLUSTERS_BY_BIC = 9


class MDSClustering(TransformerMixin, ReferenceClusterer):
    """Embed the series so that distances match their dissimilarities, then run k-means or a Gaussian mixture.

    Parameters
    ----------
    n_clusters : int, or None to let a mixture's BIC choose from 1 to 9
    metric : str
        A name from docs/measures.md, or "precomputed" for an (n, n) matrix.
    embedding : "classical" or "alscal"
    additive_constant : bool
        Add to the squared dissimilarities the least constant that makes them Euclidean.
    n_components : int, optional
        The dimension. By default, the least that holds `variance`.
    variance : float
        A share of the sum of the positive eigenvalues, above 0 and up to 1.
    model : "kmeans" or "gmm"
    covariance : "auto", "shared_diagonal", "spherical", "diagonal", "shared_full" or "full"
        For a mixture. "auto" takes the least BIC.
    metric_params, n_init, max_iter, random_state, n_jobs, device, client
        As in `RelationalKMeans`.
    sample_size : int, "auto" or None
        Past this many series, embed that many landmarks and place the rest. "auto" is 2,000; None embeds all.

    Attributes
    ----------
    labels_, confidence_, distances_, representative_indices_, cluster_centers_, route_
        As in `RelationalKMeans`.
    embedding_ : (n, n_components_) array
    eigenvalues_ : array
        Of classical scaling, from the largest, with the constant's effect.
    additive_constant_ : float
    stress_ : float
        The S-stress: the sum over pairs of (squared dissimilarity - squared distance)².
    inertia_ : float
        The sum of squares within the clusters, in the embedding.
    n_clusters_, n_components_, n_iter_ : int
    covariance_, bic_ : str and float; None for k-means

    Examples
    --------
    >>> model = MDSClustering(2, random_state=0).fit([[0, 1, 2], [0, 1, 1, 2], [5, 4, 3], [5, 4, 4, 3]])
    >>> model.labels_.tolist(), model.predict([[5, 5, 4, 3, 3]]).tolist()
    ([0, 0, 1, 1], [1])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        metric: Any = "dtw_symmetric2",
        embedding: str = "classical",
        additive_constant: bool = False,
        n_components: int | None = None,
        variance: float = 1.0,
        model: str = "kmeans",
        covariance: str = "auto",
        metric_params: dict[str, Any] | None = None,
        n_init: int = 50,
        max_iter: int = 100,
        sample_size: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self.n_clusters, self.metric, self.metric_params, self.embedding = n_clusters, metric, metric_params, embedding
        self.additive_constant, self.n_components, self.variance = additive_constant, n_components, variance
        self.model, self.covariance, self.n_init, self.max_iter = model, covariance, n_init, max_iter
        self.sample_size, self.random_state, self.n_jobs, self.device = sample_size, random_state, n_jobs, device
        self.client = client

    def transform(self, X: Any) -> np.ndarray:
        """The (n, n_components_) coordinates of new series."""
        return self._describe(X)["embedding_"]

    def _count_clusters(self, among: Dissimilarities) -> int:
        if not is_auto(self.n_clusters):
            return super()._count_clusters(among)
        if not self._is_mixture():
            raise InputError('k-means needs n_clusters; only model="gmm" chooses it, or see choose_k')
        return 1

    def _auto_sample_size(self, series: int) -> int:
        return 2000

    def _is_mixture(self) -> bool:
        return check_choice("model", self.model, ("kmeans", "gmm")) == "gmm"

    def _is_alscal(self) -> bool:
        return check_choice("embedding", self.embedding, ("classical", "alscal")) == "alscal"

    def _fit(self, among: Dissimilarities, count: int, rng: np.random.Generator) -> PerSeries:
        limits = check_whole("n_init", self.n_init, 1), check_whole("max_iter", self.max_iter, 1)
        form, is_mixture = check_choice("covariance", self.covariance, ("auto", *FORMS)), self._is_mixture()
        points = self._embed(among)
        squares = scaling.squared_distances(points)
        counts = [count] if not is_auto(self.n_clusters) else range(1, _MOST_CLUSTERS_BY_BIC + 1)
        groupings = [relational_kmeans(squares, k, *limits, rng) for k in counts if k <= max(len(points) // 2, count)]
        labels, _, self.n_iter_ = groupings[0]
        mixture, self.covariance_, self.bic_ = of_kmeans(points, labels), None, None
        if is_mixture and points.size:
            forms = FORMS if form == "auto" else (form,)
            fits = [fit for start in groupings for fit in fit_forms(points, start.labels, forms, limits[1])]
            if not fits and form != "auto":
                raise InputError(
                    f"the clusters have too few series for covariance={form!r} in {points.shape[1]} dimensions; "
                    "lower n_clusters or n_components"
                )
            if fits:  # else EM emptied a cluster in every form, and the k-means solution stands
                self.bic_, self.covariance_, mixture = min(fits, key=lambda fit: fit.bic)
                labels = mixture.log_densities(points).argmax(axis=1)
        self._means, self._whitening, self._offsets = mixture
        self.n_clusters_ = len(self._means)
        to_own = ((points - self._means[labels]) ** 2).sum(axis=1)
        self.inertia_ = float(to_own.sum())
        nearest = [np.argmin(np.where(labels == cluster, to_own, np.inf)) for cluster in range(self.n_clusters_)]
        self._keep_references(among, np.arange(len(among)), labels, np.array(nearest))
        return self._at(points, among.matrix(), labels)

    def _embed(self, among: Dissimilarities) -> np.ndarray:
        is_alscal, add_constant = self._is_alscal(), check_flag("additive_constant", self.additive_constant)
        dimensions = None if self.n_components is None else check_whole("n_components", self.n_components, 1)
        if check_real("variance", self.variance, 0, 1) == 0:
            raise InputError("variance must be above 0: it is the share to keep, such as 0.6")
        squares = self._squares(among, copies=8)
        points, self.eigenvalues_, constant = scaling.classical(squares, add_constant, dimensions, self.variance)
        squares += constant
        np.fill_diagonal(squares, 0)
        self._points = scaling.alscal(squares, points) if is_alscal else points
        self._row_means, self.stress_ = squares.mean(axis=0), scaling.s_stress(squares, self._points)
        self.additive_constant_, self.n_components_ = constant, points.shape[1]
        self._points = np.ascontiguousarray(self._points)  # as a model file gives them back
        return self._points.copy()

    def _place(self, distances: np.ndarray) -> PerSeries:
        squares = self._squared(distances) + self.additive_constant_
        # A series that was embedded has no constant between it and itself.
        rows, nearest = np.arange(len(squares)), distances.argmin(axis=1)
        squares[rows, nearest] *= distances[rows, nearest] > 0
        if self._is_alscal():
            return self._at(scaling.place_by_stress(squares, self._points), distances)
        return self._at(scaling.place_classically(squares, self._points, self._row_means), distances)

    def _at(self, points: np.ndarray, distances: np.ndarray, labels: np.ndarray | None = None) -> PerSeries:
        mixture = Mixture(self._means, self._whitening, self._offsets)
        densities = mixture.log_densities(points)
        labels = densities.argmax(axis=1) if labels is None else labels
        if self.covariance_ is None:
            confidence = margins(np.sqrt(-densities), labels)
        else:
            confidence = mixture.chances(points)[np.arange(len(labels)), labels]
        return self._outcome(labels, confidence, distances) | {"embedding_": points}
