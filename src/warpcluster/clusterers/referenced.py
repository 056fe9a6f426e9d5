"""The base of estimators that place a new series by its distances to some fitted ones, the references."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from warpcluster.clusterers.base import Assignment, Clusterer
from warpcluster.clusterers.copies import first_distinct, sample_with
from warpcluster.clusterers.dissimilarities import (
    Dissimilarities,
    Measured,
    as_matrix,
    finite_matrix,
)
from warpcluster.data import memory
from warpcluster.data.checks import InputError, check_seed, check_whole, is_auto
from warpcluster.data.collection import Collection
from warpcluster.engine import placement, threads, workers
from warpcluster.engine.blas import one_blas_thread

MOST_REFERENCES = 1000
_BLOCK_ENTRIES = 2**20

PerSeries = dict[str, np.ndarray]  # by attribute: labels_, distances_, confidence_ and so on


class ReferenceClusterer(Clusterer):
    """Past `sample_size` series it fits a sample, and assigns the rest as `predict` would."""

    sample_size: Any
    random_state: Any
    references_: Collection | None
    reference_indices_: np.ndarray
    distances_: np.ndarray

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster X: shape (n, length) or (n, channels, length), a list of series, or a matrix. `y` is ignored."""
        among, rng = self._read(X), check_seed(self.random_state)
        count = self._count_clusters(among)
        sample = self._sample(among, count, rng)
        is_whole = len(sample) == len(among)
        with self._running(), one_blas_thread():
            sampled = f"fitted on a sample of {len(sample):,} series, and assigned the rest"
            self.route_ = "exact" if is_whole else sampled
            found = self._fit(among if is_whole else among.take(sample), count, rng)
            self.reference_indices_ = sample[self.reference_indices_]
            if not is_whole:
                rest = np.setdiff1d(np.arange(len(among)), sample, assume_unique=True)
                others = self._in_blocks(among.series if isinstance(among, Measured) else among.matrix(), rest)
                order = np.argsort(np.concatenate((sample, rest)))
                found = {name: np.concatenate((found[name], others[name]))[order] for name in found}
        for name, values in found.items():
            setattr(self, name, values)
        self._finish()
        return self

    def _assign(self, X: Any) -> Assignment:
        found = self._describe(X)
        return Assignment(found["labels_"], found["distances_"], found["confidence_"])

    def _fit(self, among: Dissimilarities, count: int, rng: np.random.Generator) -> PerSeries:
        raise NotImplementedError

    def _finish(self) -> None:
        """Once every series has its label."""

    def _auto_sample_size(self, series: int) -> int:
        return 5000

    def _place(self, distances: np.ndarray) -> PerSeries:
        """From the (new, references) distances."""
        raise NotImplementedError

    def _describe_block(self, new: Collection | np.ndarray) -> PerSeries:
        if isinstance(new, np.ndarray):
            return self._place(new[:, self.reference_indices_])
        return self._place(finite_matrix(self._dissimilarity(), new, self.references_))

    def _dissimilarity(self) -> Any:
        assert self.measure_ is not None
        return self.measure_.never_negative()

    def _read(self, X: Any) -> Dissimilarities:
        among = super()._read(X)
        return Measured(self._dissimilarity(), among.series) if isinstance(among, Measured) else among

    def _new(self, X: Any) -> Collection | np.ndarray:
        check_is_fitted(self, "reference_indices_")
        return as_matrix(X, self.n_features_in_) if self.references_ is None else self._read_new(X, self.references_)

    def _describe(self, X: Any) -> PerSeries:
        new = self._new(X)
        with self._running(), one_blas_thread():
            return self._in_blocks(new, np.arange(len(new)))

    def _in_blocks(self, new: Collection | np.ndarray, rows: np.ndarray) -> PerSeries:
        spans = threads.spans(len(rows), -(-len(rows) * len(self.reference_indices_) // _BLOCK_ENTRIES))

        def block(span: slice) -> Collection | np.ndarray:
            return new[rows[span]] if isinstance(new, np.ndarray) else new.take_named(rows[span])

        if len(spans) == 1:
            parts = [self._describe_block(block(spans[0]))]
        elif (client := placement.client()) is None:
            parts = threads.run(lambda span: self._describe_block(block(span)), spans, 0.1, "assigning")
        else:
            there = workers.submit(client, copy.copy, self)
            tasks = ((there, block(span)) for span in spans)
            parts = workers.in_order(client, type(self)._describe_block, tasks, len(spans), "assigning")
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _sample(self, among: Dissimilarities, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.sample_size is not None and is_auto(self.sample_size):
            size = max(self._auto_sample_size(len(among)), 10 * count) if isinstance(among, Measured) else len(among)
        else:
            size = len(among) if self.sample_size is None else check_whole("sample_size", self.sample_size, count)
        if size >= len(among):
            return np.arange(len(among))
        order = rng.permutation(len(among))
        return sample_with(first_distinct(among, order, count), order, size)

    def _keep_references(
        self, among: Dissimilarities, indices: np.ndarray, labels: np.ndarray, representatives: np.ndarray
    ) -> None:
        """The indices are sorted, and include each cluster's representative."""
        self.reference_indices_, self.reference_labels_ = indices, labels[indices]
        self._representatives = np.searchsorted(indices, representatives)
        series = among.series if isinstance(among, Measured) else None
        self.references_ = series.take(indices).anonymous() if series else None
        self.cluster_centers_ = series.take(representatives).arrays() if series else None

    @property
    def representative_indices_(self) -> np.ndarray:
        return self.reference_indices_[self._representatives]

    def _outcome(self, labels: np.ndarray, confidence: np.ndarray, distances: np.ndarray) -> PerSeries:
        """`distances` is (series, references)."""
        to_own = distances[np.arange(len(labels)), self._representatives[labels]]
        return {"labels_": labels, "distances_": to_own, "confidence_": confidence}

    def _copies_keep_their_label(self, labels: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """A series at no distance from a reference goes where that did."""
        return np.where(distances.min(axis=1) <= 0, self.reference_labels_[distances.argmin(axis=1)], labels)

    def _squared(self, distances: np.ndarray) -> np.ndarray:
        return distances * distances if self.measure_ is None else self.measure_.squared(distances)

    def _squares(self, among: Dissimilarities, copies: int) -> np.ndarray:
        """Q: symmetric, with zeros on the diagonal. The fit will hold this many arrays of its size."""
        return self._squared(symmetric_matrix(among, copies))


def symmetric_matrix(among: Dissimilarities, copies: int) -> np.ndarray:
    memory.require(8 * copies * len(among) ** 2, f"an exact fit of {len(among):,} series", "give a sample_size")
    matrix = among.matrix()
    if matrix.min() < 0 and not isinstance(among, Measured):
        row, column = np.unravel_index(matrix.argmin(), matrix.shape)
        raise InputError(f"Negative values in data: the matrix has {matrix.min():g} in row {row}, column {column}")
    return as_lengths(matrix, among.symmetric)


def as_lengths(matrix: np.ndarray, is_symmetric: bool) -> np.ndarray:
    """A symmetric copy, with zeros on the diagonal and nothing below zero."""
    matrix = matrix.copy() if is_symmetric else (matrix + matrix.T) / 2
    np.fill_diagonal(matrix, 0)
    return np.maximum(matrix, 0, out=matrix)
