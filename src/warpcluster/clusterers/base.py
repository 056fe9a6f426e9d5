"""What the estimators share: scikit-learn's conventions, and checking their input."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from warpcluster.clusterers.assignment import centre_distances
from warpcluster.clusterers.copies import first_distinct
from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured, Precomputed, as_matrix
from warpcluster.clusterers.labels import margins
from warpcluster.clusterers.shards import named_block, row_blocks
from warpcluster.data.arrays import as_collection, as_weights
from warpcluster.data.checks import InputError, check_whole
from warpcluster.data.collection import Collection
from warpcluster.engine import placement, workers
from warpcluster.measures.base import Measure
from warpcluster.measures.lookup import get_measure


class Assignment(NamedTuple):
    """For each series: its cluster, its distance to that cluster's centre, and a confidence from 0 to 1."""

    labels: np.ndarray
    distances: np.ndarray
    confidence: np.ndarray


class Clusterer(ClusterMixin, BaseEstimator):
    n_clusters: Any
    metric: Any
    metric_params: Any
    n_jobs: int | None
    random_state: Any
    device: str
    client: Any
    labels_: np.ndarray
    cluster_centers_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed()
        tags.input_tags.three_d_array = not self._is_precomputed()
        return tags

    def __sklearn_clone__(self) -> Self:
        """A client is a connection, which copies share."""
        settings = self.get_params(deep=False)
        copies = {name: clone(one, safe=False) for name, one in settings.items() if name != "client"}
        return type(self)(**(settings | copies))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"client": None}

    def assign(self, X: Any) -> Assignment:
        """`predict`, with each series' distance and confidence."""
        return Assignment(*self._by_blocks(self._assign, X))

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series. With an elastic measure they may have any length."""
        return self.assign(X).labels

    def _assign(self, X: Any) -> tuple[np.ndarray, ...]:
        raise NotImplementedError

    def _by_blocks(self, function: Callable[[Any], tuple[np.ndarray, ...]], X: Any) -> tuple[np.ndarray, ...]:
        """The blocks of a Dask array stay on their workers."""
        check_is_fitted(self, "cluster_centers_")
        if (client := self._client_of(X)) is None:
            return function(X)
        lean = copy.copy(self)  # without what it knows of each fitted series
        for name in ("labels_", "distances_", "confidence_", "embedding_"):
            lean.__dict__.pop(name, None)
        there, (blocks, starts) = workers.submit(client, copy.copy, lean.set_params(n_jobs=1)), row_blocks(X, client)
        tasks = ((there, function.__name__, *each) for each in zip(blocks, starts, strict=False))
        parts = workers.in_order(client, _on_block, tasks, len(blocks), "assigning")
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _client_of(self, X: Any) -> Any:
        """The cluster that holds X, if it is a Dask array and there is one."""
        if not workers.is_dask_array(X) or self._is_precomputed():
            return None
        from dask.distributed import default_client

        try:
            return self.client or default_client()
        except ValueError:
            return None

    def _centres(self) -> Collection:
        return as_collection(self.cluster_centers_, self.n_channels_)

    def _running(self) -> AbstractContextManager[None]:
        return placement.running(self.n_jobs, self.device, self.client)

    def _measure(self) -> Measure:
        return get_measure(self.metric, self.metric_params)

    def _is_precomputed(self) -> bool:
        return isinstance(self.metric, str) and self.metric.lower() == "precomputed"

    def _prepared(self, series: Collection) -> Collection:
        """Any step that the method applies to every series first."""
        return series

    def _read_series(self, X: Any) -> Collection:
        """The series to fit, checked."""
        series = self._prepared(as_collection(X))
        self.n_channels_, self.n_features_in_ = series.channels, series.longest
        return series

    def _read(self, X: Any) -> Dissimilarities:
        """The data to fit, as series under `measure_` or as a matrix."""
        self.measure_: Measure | None = None
        if self._is_precomputed():
            if self.metric_params:
                raise InputError('metric_params mean nothing with metric="precomputed"')
            given = Precomputed(as_matrix(X))
            self.n_features_in_ = len(given)
            return given
        self.measure_ = self._measure()
        series = self._read_series(X)
        self.measure_.check(series)
        return Measured(self.measure_, series)

    def _read_new(self, X: Any, fitted: Collection) -> Collection:
        series = self._prepared(as_collection(X, self.n_channels_))
        if self.measure_ is not None:
            self.measure_.check(fitted, series)
        return series

    def _count_clusters(self, among: Dissimilarities) -> int:
        count = check_whole("n_clusters", self.n_clusters, 1)
        first_distinct(among, np.arange(len(among)), count)
        return count


def _on_block(estimator: Clusterer, method: str, block: np.ndarray, start: int) -> tuple[np.ndarray, ...]:
    return getattr(estimator, method)(named_block(block, start))


class CentreClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """One whose clusters are the series nearest to each centre."""

    def transform(self, X: Any) -> np.ndarray:
        """The (n, n_clusters) distances from the series to the centres."""
        return self._by_blocks(self._transform, X)[0]

    def predict(self, X: Any) -> np.ndarray:
        """The nearest centre of each series. With an elastic measure they may have any length."""
        return self._by_blocks(self._predict, X)[0]

    def _transform(self, X: Any) -> tuple[np.ndarray]:
        return (self._centre_distances(X),)

    def _predict(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        distances = self._centre_distances(X)
        return distances.argmin(axis=1), distances.min(axis=1)

    def _assign(self, X: Any) -> Assignment:
        distances = self._centre_distances(X)
        labels, lengths = distances.argmin(axis=1), distances
        if self.measure_ is not None and self.measure_.never_negative() is not self.measure_:
            lengths = self._centre_distances(X, self.measure_.never_negative())
        return Assignment(labels, distances.min(axis=1), margins(lengths, labels))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these series, so that higher is better."""
        losses = self._loss(self._by_blocks(self._predict, X)[1])
        return -float((as_weights(sample_weight, len(losses)) * losses).sum())

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self, "cluster_centers_")
        return int(self.n_clusters)

    def _loss(self, distances: np.ndarray) -> np.ndarray:
        return distances

    def _centre_distances(self, X: Any, measure: Measure | None = None) -> np.ndarray:
        assert self.measure_ is not None
        centres = self._centres()
        with self._running():
            return centre_distances(measure or self.measure_, self._read_new(X, centres), centres)

    def _fit_weighted(self, among: Dissimilarities, weights: np.ndarray, kept: np.ndarray) -> None:
        """Fit to the series at positions `kept` of the data. Every weight is above zero."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster X: shape (n, length) or (n, channels, length), or a list of series. `y` is ignored."""
        among = self._read(X)
        weights = as_weights(sample_weight, len(among))
        kept = np.flatnonzero(weights)
        with self._running():
            self._fit_weighted(among if len(kept) == len(among) else among.take(kept), weights[kept], kept)
        if len(kept) < len(among):  # a series of weight zero gets a label, and has no say
            distances, labels = self._centre_distances(X), self.labels_
            self.labels_ = distances.argmin(axis=1)
            self.labels_[kept] = labels
            self.distances_ = distances[np.arange(len(among)), self.labels_]
        return self
