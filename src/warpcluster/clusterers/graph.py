"""Spectral clustering of the neighbours that several measures agree on."""

from typing import Any

import numpy as np

from warpcluster.averaging.base import Partition
from warpcluster.averaging.lookup import get_average
from warpcluster.clusterers import spectrum
from warpcluster.clusterers.assignment import centre_distances
from warpcluster.clusterers.copies import Distinct, distinct, first_distinct
from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured, finite_matrix
from warpcluster.clusterers.labels import by_first_member, some_of_each
from warpcluster.clusterers.neighbours import approximate_neighbours, exact_neighbours, nearest_columns
from warpcluster.clusterers.referenced import MOST_REFERENCES, PerSeries, ReferenceClusterer
from warpcluster.clusterers.views import SPLIT_COST, Frame, View
from warpcluster.data import memory
from warpcluster.data.checks import check_choice, check_whole, is_auto
from warpcluster.data.collection import Collection
from warpcluster.engine import progress
from warpcluster.measures.base import Measure
from warpcluster.measures.lookup import get_measure

MOST_SERIES_FOR_ALL_PAIRS = 4000
_MOST_SERIES_IN_A_GRAPH = 30_000
_REFERENCES_FOR_A_SAMPLE = 500  # every series outside the sample is measured against each
_MOST_AVERAGED = 5000
_MOST_VOTERS = 30
_MOST_ESTIMATED_NEIGHBOURS = 400


class GraphClustering(ReferenceClusterer):
    """Link each series to its nearest under several measures, and cut the graph where it is weakest.

    Parameters
    ----------
    n_clusters : int, or "auto" for the widest gap among the eigenvalues, from 2 to 20
    metric : "auto", a name from docs/measures.md, a list of names or of (name, parameters), or "precomputed"
        "auto" joins five views: msm on the values and on the slopes, sbd, ordinal patterns and the spectrum.
    n_neighbors : int or "auto"
        "auto" is n / (2 n_clusters), at least 5 and at most 4 √n, or 400 in an approximate search.
    metric_params : dict, optional
        For every measure named; with "auto", for msm.
    search : "auto", "exact" or "approximate"
        "auto" measures all pairs up to 4,000 series.
    sample_size : int, "auto" or None
        Past this many series, fit a sample and assign the rest. "auto" takes 4,000 once there are over 30,000.
    random_state, n_jobs, device, client
        As in `KMeans`.

    Attributes
    ----------
    labels_ : (n,) array
    confidence_ : (n,) array
        The share of a series' neighbours' vote that its cluster gets.
    cluster_centers_, distances_, inertia_
        As in `KMeans`, by the first measure. For a matrix there are no centres, and a central member stands in.
    n_clusters_, n_neighbors_, n_iter_ : int
    eigengaps_ : array
        With n_clusters="auto", the score of k = 2, 3 and so on; otherwise empty.
    route_ : str
        Whether it was exact, approximate or fitted on a sample.

    Examples
    --------
    >>> model = GraphClustering(2, random_state=0).fit([[0, 1, 2], [0, 1, 1, 2], [5, 4, 3], [5, 4, 4, 3]])
    >>> model.labels_.tolist(), model.predict([[5, 5, 4, 3, 3]]).tolist()
    ([0, 0, 1, 1], [1])
    """

    def __init__(
        self,
        n_clusters: Any = "auto",
        metric: Any = "auto",
        n_neighbors: Any = "auto",
        metric_params: dict[str, Any] | None = None,
        search: str = "auto",
        sample_size: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self.n_clusters, self.n_neighbors = n_clusters, n_neighbors
        self.metric, self.metric_params = metric, metric_params
        self.search, self.sample_size, self.random_state = search, sample_size, random_state
        self.n_jobs, self.device, self.client = n_jobs, device, client

    def transform(self, X: Any) -> np.ndarray:
        """The (n, n_clusters_) distances to the centres. `predict` goes by the neighbours, and may differ."""
        new = self._new(X)
        if isinstance(new, np.ndarray):
            return new[:, self.representative_indices_]
        with self._running():
            return centre_distances(self._dissimilarity(), new, self._centres())

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).transform(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags

    def _named_measures(self) -> list[Measure]:
        """Empty for "auto"."""
        if is_auto(self.metric):
            return []
        named = self.metric if isinstance(self.metric, list | tuple) and len(self.metric) else [self.metric]
        own = (get_measure(*one) if isinstance(one, list | tuple) and len(one) == 2 else one for one in named)
        return [get_measure(one, self.metric_params) for one in own]

    def _measure(self) -> Measure:
        return (self._named_measures() or [get_measure("msm", self.metric_params)])[0]

    def _views(self) -> list[View]:
        if self._length < 0:
            return [View(measure.never_negative()) for measure in self._named_measures()]
        return Frame(self._level, self._unit, self._length).views(self._dissimilarity())

    def _count_clusters(self, among: Dissimilarities) -> int:
        return 1 if is_auto(self.n_clusters) else super()._count_clusters(among)

    def _auto_sample_size(self, series: int) -> int:
        return series if series <= _MOST_SERIES_IN_A_GRAPH else MOST_SERIES_FOR_ALL_PAIRS

    def _fit(self, among: Dissimilarities, count: int, rng: np.random.Generator) -> PerSeries:
        nodes = distinct(among, rng)
        self._learn_frame(among, nodes)
        labels, votes = self._cut(among, nodes, count, rng)
        labels = by_first_member(labels[nodes.of_series])[nodes.firsts]
        central = np.lexsort((-votes[:, 0], labels))[np.cumsum(np.bincount(labels)) - np.bincount(labels)]
        most = _REFERENCES_FOR_A_SAMPLE if "sample" in self.route_ else MOST_REFERENCES
        kept = nodes.firsts[some_of_each(labels, most, rng, central)]
        averaged = nodes.firsts[some_of_each(labels, _MOST_AVERAGED, rng)]
        self._voters = int(np.clip(self.n_neighbors_ * len(kept) // len(labels), 1, _MOST_VOTERS))
        labels = labels[nodes.of_series]
        self._keep_references(among, np.sort(kept), labels, nodes.firsts[central])
        if isinstance(among, Measured):
            weights = nodes.copies[nodes.of_series[averaged]].astype(float)
            self._average(among.series.take_named(averaged), weights, labels[averaged], rng)
            distances = self._to_own_centre(among.series, labels)
        else:
            distances = among.matrix()[np.arange(len(labels)), nodes.firsts[central][labels]]
        return {"labels_": labels, "distances_": distances, "confidence_": votes[nodes.of_series, 1]}

    def _learn_frame(self, among: Dissimilarities, nodes: Distinct) -> None:
        self._level, self._unit, self._length = np.zeros(0), 1.0, -1
        if isinstance(among, Measured) and is_auto(self.metric):
            self._level, self._unit, self._length = Frame.of(among.series.take(nodes.firsts))
            self.measure_ = get_measure("msm", {"c": SPLIT_COST * self._unit, **(self.metric_params or {})})

    def survey(self, X: Any, most: int, rng: np.random.Generator) -> tuple[Dissimilarities, spectrum.Spectrum]:
        """For choosing k: the series under the first measure, and enough of the spectrum for `most` clusters."""
        among = self._read(X)
        nodes = distinct(among, rng)
        self._learn_frame(among, nodes)
        size = len(nodes.firsts)
        first_distinct(among, np.arange(len(among)), max(most, 2))
        lists = self._neighbours(among, nodes.firsts, min(spectrum.neighbour_count(size, 1), size - 1), None)
        count = spectrum.neighbours_for_choosing(size, len(lists))
        graph = spectrum.link(lists, count, nodes.copies, by_agreement=True)
        values, vectors = spectrum.leading(graph, most + 1, rng)
        among = Measured(self._dissimilarity(), among.series) if isinstance(among, Measured) else among
        return among, spectrum.Spectrum(values, vectors[nodes.of_series])

    def _finish(self) -> None:
        losses = self.distances_ if self.measure_ is None else self.measure_.loss(self.distances_)
        self.inertia_ = float(losses.sum())

    def _cut(
        self, among: Dissimilarities, nodes: Distinct, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each node's cluster, and the weight and the share of its links that stay inside it."""
        size, self.eigengaps_, self.n_iter_ = len(nodes.firsts), np.zeros(0), 1
        given = None if is_auto(self.n_neighbors) else check_whole("n_neighbors", self.n_neighbors, 1)
        search = check_choice("search", self.search, ("auto", "exact", "approximate"))
        is_exact = search == "exact" or size <= (MOST_SERIES_FOR_ALL_PAIRS if search == "auto" else 100)
        is_exact |= not isinstance(among, Measured)
        if size == 1:
            self.n_clusters_ = self.n_neighbors_ = 1
            return np.zeros(1, np.int64), np.ones((1, 2))
        if is_exact:
            most, sampling = spectrum.neighbour_count(size, 1), None  # the same lists then serve any k
        else:
            most, sampling = min(spectrum.neighbour_count(size, count), _MOST_ESTIMATED_NEIGHBOURS), rng
            self.route_ = self.route_.replace("exact", "approximate nearest neighbours")
        longest = min(given or most, size - 1)
        memory.require(spectrum.bytes_to_link(size, longest), f"a graph of {size:,} series", "give a sample_size")
        lists = self._neighbours(among, nodes.firsts, longest, sampling)
        if is_auto(self.n_clusters):
            neighbours = min(given or spectrum.neighbours_for_choosing(size, len(lists)), longest)
            graph = spectrum.link(lists, neighbours, nodes.copies, sampling, by_agreement=True)
            values, _ = spectrum.leading(graph, spectrum.most_auto_clusters(size) + 1, rng)
            self.eigengaps_ = spectrum.eigengaps(values)
            count = 2 + int(np.argmax(self.eigengaps_)) if len(self.eigengaps_) else 2
        self.n_clusters_, self.n_neighbors_ = count, min(given or spectrum.neighbour_count(size, count), longest)
        graph = spectrum.link(lists, self.n_neighbors_, nodes.copies, sampling)
        model = spectrum.cut(spectrum.leading(graph, count, rng).vectors, count, nodes.copies, 10, rng)
        self.n_iter_, links = model.n_iter_, graph.tocoo()
        inside = np.bincount(links.row, links.data * (model.labels_[links.row] == model.labels_[links.col]), size)
        return model.labels_, np.column_stack((inside, np.minimum(inside / np.maximum(graph.sum(axis=1), 1e-300), 1)))

    def _neighbours(
        self, among: Dissimilarities, firsts: np.ndarray, count: int, rng: np.random.Generator | None
    ) -> list[np.ndarray]:
        """For each view, by an approximate search if there are random numbers for one."""
        if not isinstance(among, Measured):
            return [exact_neighbours(among.matrix()[np.ix_(firsts, firsts)], count)]

        def search(view: View) -> np.ndarray:
            seen = view.of(among.series.take_named(firsts))
            view.measure.check(seen)
            if rng is not None:
                return approximate_neighbours(view.measure, seen, count, view.dtype, rng)
            if self._length < 0 and among.series.is_shared:
                return exact_neighbours(Measured(view.measure, among.series).matrix()[np.ix_(firsts, firsts)], count)
            return exact_neighbours(finite_matrix(view.measure, seen, None, view.dtype), count)

        views = self._views()
        key = ("neighbours", self._length, count, rng is None, *(view.measure for view in views))
        return among.series.derived(key, lambda: progress.each(search, views, "neighbours"))

    def _average(self, members: Collection, weights: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
        """Move the centres from the representatives to their clusters' averages."""
        assert self.measure_ is not None
        start = Partition(self._centres(), labels, np.full(len(labels), np.nan))
        average = get_average("auto", self.measure_, 30, 1e-3)
        moved = average.update(members, weights, start, np.arange(self.n_clusters_), rng)
        self.cluster_centers_ = moved.centres.arrays()

    def _to_own_centre(self, series: Collection, labels: np.ndarray) -> np.ndarray:
        return self._dissimilarity().listed(series, self._centres(), np.arange(len(series)), labels)

    def _describe_block(self, new: Collection | np.ndarray) -> PerSeries:
        if isinstance(new, np.ndarray):
            labels, confidence = self._vote([new[:, self.reference_indices_]])
            distances = new[np.arange(len(new)), self.reference_indices_[self._representatives][labels]]
        else:
            in_each_view = [self._to_references(new, number, view) for number, view in enumerate(self._views())]
            labels, confidence = self._vote(in_each_view)
            distances = self._to_own_centre(new, labels)
        return {"labels_": labels, "distances_": distances, "confidence_": confidence}

    def _to_references(self, new: Collection, number: int, view: View) -> np.ndarray:
        references = self.references_
        assert references is not None
        seen, known = view.of(new), references.derived(("view", number), lambda: view.of(references).fresh())
        view.measure.check(known, seen)
        return finite_matrix(view.measure, seen, known, view.dtype)

    def _vote(self, distances: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        rows, clusters = np.arange(len(distances[0])), self.n_clusters_
        voters = np.hstack([self.reference_labels_[nearest_columns(one, self._voters)] for one in distances])
        weights = np.tile(spectrum.rank_weights(voters.shape[1] // len(distances)), len(distances) * len(rows))
        ballots = (rows[:, None] * clusters + voters).ravel()
        votes = np.bincount(ballots, weights, len(rows) * clusters).reshape(-1, clusters)
        labels = self._copies_keep_their_label(votes.argmax(axis=1), distances[0])
        return labels, votes[rows, labels] / votes.sum(axis=1)
