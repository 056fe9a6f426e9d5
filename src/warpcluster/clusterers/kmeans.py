"""k-means under any measure, and its presets."""

from functools import partial
from typing import Any, Self

import numpy as np

from warpcluster.averaging.base import Average, Partition
from warpcluster.averaging.lookup import get_average
from warpcluster.clusterers import starts
from warpcluster.clusterers.assignment import centre_distances, nearest
from warpcluster.clusterers.base import CentreClusterer
from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured
from warpcluster.clusterers.lloyd import Lloyd, given
from warpcluster.clusterers.population import Population
from warpcluster.clusterers.shards import Shards
from warpcluster.data.arrays import as_collection, as_weights
from warpcluster.data.checks import InputError, check_choice, check_real, check_seed, check_whole
from warpcluster.data.collection import Collection
from warpcluster.data.scaling import z_normalised

# The members change after each round, and the next average goes on from this one, so a rough one will do.
_AVERAGE_PASSES = 30
_AVERAGE_GAIN = 1e-3


class KMeans(CentreClusterer):
    """Lloyd's k-means, with one measure for seeding, assigning, averaging and scoring.

    Parameters
    ----------
    n_clusters : int
    metric : str
        A name from docs/measures.md.
    metric_params : dict, optional
        Such as `{"window": 0.2}`.
    average : str
        "auto" is the one that belongs to the measure; see `average` for the others.
    init : str, or n_clusters series
        "sample", "partition", "random_values", "k-means++", "greedy_k-means++", "farthest_first", or the centres.
    n_init : int
        Restarts; the one with the least inertia is kept. Given centres run once.
    max_iter : int
    tol : float
        Stop when the inertia moves by less. Under an inertia of 1 it counts as a share of the inertia.
    random_state : int, NumPy generator or None
    n_jobs : int, optional
        Threads; by default every core that the process may use. It never changes the result.
    device : "cpu" or "cuda"
    client : dask.distributed.Client, optional
        Its workers share the work. It never changes the labels.
    inertia : "auto", "sum" or "squares"
        What to add up: the distances, or their squares. "auto" squares euclidean and ksc, as their averages do.

    Attributes
    ----------
    labels_ : (n,) array
    distances_ : (n,) array
        From each series to its centre.
    cluster_centers_ : array of shape (n_clusters, length) or (n_clusters, channels, length)
        A centre keeps the length that it started with. If the lengths differ, this is a list.
    inertia_ : float
        The weighted sum that `inertia` names.
    n_iter_ : int

    Examples
    --------
    >>> X = [[0, 1, 2], [0, 1, 1, 2], [5, 4, 3], [5, 4, 4, 3]]
    >>> model = KMeans(2, metric="dtw", random_state=0).fit(X)
    >>> bool(model.predict([[0, 0, 1, 1, 2, 2]])[0] == model.labels_[0] != model.labels_[2])
    True
    """

    inertia = "auto"
    _masses: np.ndarray  # the weight that each centre has learnt from

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Any = "msm",
        metric_params: dict[str, Any] | None = None,
        average: str = "auto",
        init: Any = "sample",
        n_init: int = 10,
        max_iter: int = 50,
        tol: float = 1e-6,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
        inertia: str = "auto",
    ) -> None:
        self.metric, self.average, self.inertia = metric, average, inertia
        self._keep(n_clusters, metric_params, init, n_init, max_iter, tol, random_state, n_jobs, device, client)

    def _keep(self, n_clusters: int, metric_params: Any, init: Any, n_init: int, *rest: Any) -> None:
        self.n_clusters, self.metric_params, self.init, self.n_init = n_clusters, metric_params, init, n_init
        self.max_iter, self.tol, self.random_state, self.n_jobs, self.device, self.client = rest

    def _read(self, X: Any) -> Dissimilarities:
        if self._is_precomputed():
            raise InputError("k-means averages the series themselves; for a precomputed matrix use KMedoids")
        return super()._read(X)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster X: shape (n, length) or (n, channels, length), a list of series, or a Dask array. `y` is ignored."""
        if (client := self._client_of(X)) is None:
            return super().fit(X, y, sample_weight)
        with self._running():
            shards = Shards.of_array(X, sample_weight, client, self._prepared)
            self._read(shards.series)
            if not self._average().works_on_sums:
                raise InputError(
                    f'average="{self.average}" visits the series one by one, so it cannot fit a Dask array; use "auto"'
                )
            self._fit_population(shards)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one batch. The first is fitted as usual; each later one moves the centres by its share of
        all the weight so far. `labels_`, `distances_` and `inertia_` are then the batch's."""
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, y, sample_weight)
        series = self._read_new(X, self._centres())
        weights = as_weights(sample_weight, len(series))
        batch = Population(series.take_named(weights.nonzero()[0]), weights[weights > 0])
        with self._running():
            self._learn(batch, check_seed(self.random_state))
            self._keep_partition(self._nearest(series), weights)
        self.n_iter_ = getattr(self, "n_iter_", 0) + 1
        return self

    def _learn(self, batch: Population, rng: np.random.Generator) -> None:
        average, before = self._average(), self._nearest(batch.series)
        average.check(batch.series, before.centres)
        added = np.bincount(before.labels, batch.weights, len(before.centres))
        targets = average.update(batch.series, batch.weights, before, added.nonzero()[0], rng).centres
        self._masses = self._masses + added
        shares = np.repeat(added / self._masses, targets.lengths * targets.channels)
        values = before.centres.values
        self.cluster_centers_ = targets.with_values(values + shares * (targets.values - values)).arrays()

    def _nearest(self, series: Collection) -> Partition:
        assert self.measure_ is not None
        centres = self._centres()
        return nearest(centres, centre_distances(self.measure_, series, centres))

    def _average(self) -> Average:
        assert self.measure_ is not None
        return get_average(self.average, self.measure_, _AVERAGE_PASSES, _AVERAGE_GAIN)

    def _fit_weighted(self, among: Dissimilarities, weights: np.ndarray, kept: np.ndarray) -> None:
        assert isinstance(among, Measured)
        self._fit_population(Population(among.series, weights))

    def _fit_population(self, population: Population) -> None:
        average = self._average()
        average.check(population.series)
        limits = check_whole("max_iter", self.max_iter, 1), check_real("tol", self.tol, 0)
        count = self._count_clusters(population.among(average.measure))
        lloyd = Lloyd(population, average, count, *limits, self._power())
        restarts, rng = check_whole("n_init", self.n_init, 1), check_seed(self.random_state)
        if isinstance(self.init, str):
            fit = lloyd.best_of(restarts, starts.starter(self.init), rng)
        else:
            fit = lloyd.best_of(1, partial(given, self._given_centres(lloyd)), rng)
        self._keep_partition(fit.partition, population.weights)
        self._masses, self.n_iter_ = np.bincount(self.labels_, population.weights), fit.iterations

    def _keep_partition(self, partition: Partition, weights: np.ndarray) -> None:
        centres, self.labels_, self.distances_ = partition
        self.cluster_centers_, self.inertia_ = centres.arrays(), float((weights * self._loss(self.distances_)).sum())

    def _given_centres(self, lloyd: Lloyd) -> Collection:
        try:
            centres = self._prepared(as_collection(self.init, lloyd.population.series.channels))
            lloyd.average.measure.check(lloyd.population.series, centres)
        except (InputError, TypeError) as error:
            raise InputError(f"init must be a method's name or the centres: {error}") from None
        if len(centres) != lloyd.clusters:
            raise InputError(f"init holds {len(centres)} centres, but n_clusters is {lloyd.clusters}")
        lloyd.average.check(lloyd.population.series, centres)
        return centres

    def _power(self) -> int:
        assert self.measure_ is not None
        powers = {"auto": 1 + self.measure_.loss_is_square, "sum": 1, "squares": 2}
        return powers[check_choice("inertia", self.inertia, powers)]

    def _loss(self, distances: np.ndarray) -> np.ndarray:
        return distances ** self._power()


class KShape(KMeans):
    """k-Shape (Paparrizos and Gravano 2015): z-normalised series, sbd, and shape extraction.

    Parameters and attributes are those of `KMeans`.

    Examples
    --------
    >>> X = [[0, 9, 0, 0, 0], [1, 1, 1, 3, 1], [0, 1, 2, 3, 4], [10, 30, 50, 70, 80]]
    >>> labels = KShape(2, random_state=0).fit_predict(X).tolist()
    >>> labels[0] == labels[1] != labels[2] == labels[3]
    True
    """

    metric, average = "sbd", "shape_extraction"

    def __init__(
        self,
        n_clusters: int = 8,
        metric_params: dict[str, Any] | None = None,
        init: Any = "partition",
        n_init: int = 10,
        max_iter: int = 100,
        tol: float = 1e-6,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self._keep(n_clusters, metric_params, init, n_init, max_iter, tol, random_state, n_jobs, device, client)

    def _prepared(self, series: Collection) -> Collection:
        return series.derived("z-normalised", lambda: z_normalised(series))


class KSpectralCentroid(KMeans):
    """k-SC (Yang and Leskovec 2011), which ignores shift and scale. `metric_params` takes `max_shift`.

    Parameters and attributes are those of `KMeans`.

    Examples
    --------
    >>> X = [[0, 9, 0, 0, 0], [0, 0, 2, 0, 0], [1, 2, 3, 4, 5], [10, 20, 30, 40, 60]]
    >>> labels = KSpectralCentroid(2, random_state=0).fit_predict(X).tolist()
    >>> labels[0] == labels[1] != labels[2] == labels[3]
    True
    """

    metric, average = "ksc", "spectral_centroid"

    def __init__(
        self,
        n_clusters: int = 8,
        metric_params: dict[str, Any] | None = None,
        init: Any = "sample",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self._keep(n_clusters, metric_params, init, n_init, max_iter, tol, random_state, n_jobs, device, client)


class KASBA(KMeans):
    """Holder and Bagnall 2024: one k-means++ start, msm, and a stochastic barycentre.

    Parameters and attributes are those of `KMeans`.

    Examples
    --------
    >>> labels = KASBA(2, random_state=0).fit_predict([[0, 1, 2], [0, 1, 1, 2], [5, 4, 3], [5, 4, 4, 3]]).tolist()
    >>> labels[0] == labels[1] != labels[2] == labels[3]
    True
    """

    average = "kasba"

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Any = "msm",
        metric_params: dict[str, Any] | None = None,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self.metric = metric
        self._keep(n_clusters, metric_params, init, n_init, max_iter, tol, random_state, n_jobs, device, client)
