"""Embeddings, relational k-means, linkage, the graph, and choosing k, against plain versions."""

import itertools

import numpy as np
import pytest
from conftest import shapes
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score as ari

import warpcluster as wc
from warpcluster.clusterers import graph, spectrum, views
from warpcluster.data.arrays import as_collection
from warpcluster.measures.base import Measure


@pytest.fixture
def matrix(rng):
    return wc.pairwise(rng.normal(size=(25, 12)).cumsum(axis=1), metric="dtw_symmetric2")


def objective(squares, labels):
    return sum(squares[np.ix_(labels == one, labels == one)].sum() / 2 / (labels == one).sum() for one in set(labels))


def test_classical_scaling_recovers_points_and_places_new_ones(rng):
    points = rng.normal(size=(30, 3))
    model = wc.MDSClustering(2, "euclidean").fit(points[:20])
    assert model.n_components_ == 3
    assert_allclose(pdist(np.vstack([model.embedding_, model.transform(points[20:])])), pdist(points))


def test_the_constant_makes_the_matrix_euclidean(matrix):
    centring = np.eye(25) - 1 / 25
    eigenvalues = np.linalg.eigvalsh(-centring @ matrix**2 @ centring / 2)
    model = wc.MDSClustering(2, "precomputed", additive_constant=True).fit(matrix)
    assert model.additive_constant_ == pytest.approx(-2 * eigenvalues[0])
    assert_allclose(pdist(model.embedding_) ** 2, squareform(matrix) ** 2 + model.additive_constant_)
    shares = np.cumsum(eigenvalues[::-1]) / eigenvalues[eigenvalues > 0].sum()
    assert wc.MDSClustering(2, "precomputed", variance=0.9).fit(matrix).n_components_ == np.argmax(shares >= 0.9) + 1


@pytest.mark.parametrize("constant", [False, True])
def test_alscal_reaches_the_least_stress(matrix, constant):
    settings = {"n_clusters": 2, "metric": "precomputed", "n_components": 3, "additive_constant": constant}
    start, model = (wc.MDSClustering(embedding=how, **settings).fit(matrix) for how in ("classical", "alscal"))

    def stress(flat):
        return ((squareform(matrix) ** 2 + model.additive_constant_ - pdist(flat.reshape(25, 3)) ** 2) ** 2).sum()

    assert model.stress_ == pytest.approx(stress(model.embedding_))
    assert model.stress_ <= 1.01 * minimize(stress, start.embedding_.ravel()).fun < start.stress_
    assert np.median(np.abs(model.transform(matrix) - model.embedding_)) < 0.01


def test_bic_finds_k_and_the_shared_diagonal(rng):
    classes = np.arange(300) % 3
    points = rng.normal(size=(300, 3)) * [1.5, 0.5, 0.1] + np.array([[-20, 3, 0], [0, -6, 0], [20, 3, 0]])[classes]
    model = wc.MDSClustering(None, "euclidean", model="gmm", random_state=0).fit(points)
    assert (model.n_clusters_, model.covariance_, ari(classes, model.labels_)) == (3, "shared_diagonal", 1)
    assert_array_equal(model.labels_[model.representative_indices_], [0, 1, 2])


def test_relational_kmeans_finds_the_best_of_all_partitions(matrix):
    squares = matrix[:9, :9] ** 2
    best = min(objective(squares, np.array([0, *rest])) for rest in itertools.product((0, 1), repeat=8) if any(rest))
    plain, raised = (
        wc.RelationalKMeans(2, "precomputed", random_state=0).fit(np.sqrt(squares + c * (1 - np.eye(9))))
        for c in (0, 50)
    )
    assert plain.inertia_ == pytest.approx(best) == objective(squares, plain.labels_)
    assert_array_equal(plain.labels_, raised.labels_)


@pytest.mark.parametrize("rule", ["average", "complete", "single", "ward"])
def test_agglomerative_is_scipys(matrix, rule):
    wanted = fcluster(linkage(squareform(matrix), rule), 4, "maxclust")
    assert ari(wanted, wc.Agglomerative(4, "precomputed", rule).fit_predict(matrix)) == 1


def test_processes_have_their_autocorrelation():
    wanted = {
        "AR1-AR1": (0.9, 0.5),
        "AR1-ARIMA": (0.95, 1),
        "AR2-MA2": (0.46, 0.29),
        "ARFIMA-noise": (0.7, 0),
        "ARMA-noise": (0.47, 0),
    }
    for pair, correlations in wanted.items():
        series, _ = wc.make_process_pair(pair, (8000, 8000), count=1, random_state=0)
        assert_allclose([np.corrcoef(one[1:], one[:-1])[0, 1] for one in series], correlations, atol=0.06)


def test_ordinal_patterns_against_sorting(rng):
    series = as_collection(rng.normal(size=(1, 2, 200)))
    found = views._pattern_shares(series.values, series.offsets, 2, 2)
    orders = [tuple(np.argsort(series[0][1, t : t + 7 : 2])) for t in range(194)]
    assert_allclose(
        np.sort(found[1, 1]), sorted(orders.count(order) / 194 for order in itertools.permutations(range(4)))
    )


@pytest.mark.parametrize("metric", ["auto", "dtw", ["sbd", ("msm", {"c": 0.1})]])
def test_the_graph_finds_shapes_and_votes_on_new_ones(metric):
    (series, classes), (new, new_classes) = shapes(60), shapes(30, seed=1, unequal=True)
    model = wc.GraphClustering("auto", metric, random_state=0).fit(series)
    assert ari(np.r_[classes, new_classes], np.r_[model.labels_, model.predict(new)]) == 1
    assert model.confidence_.min() > 0.7
    assert_allclose(
        model.distances_, wc.pairwise(series, model.cluster_centers_, model.measure_)[np.arange(60), model.labels_]
    )


def test_the_order_of_the_rows_changes_nothing(rng):
    series = np.round(rng.normal(size=(80, 10)))  # with many ties
    order = rng.permutation(80)
    one, other = (wc.GraphClustering(4, random_state=0).fit_predict(rows) for rows in (series, series[order]))
    assert ari(one[order], other) == 1


def test_a_dozen_series_and_many_copies():
    series, classes = shapes(12)
    assert ari(classes, wc.GraphClustering(random_state=0).fit_predict(series)) == 1
    series, classes = shapes(60)
    labels = wc.GraphClustering(4, random_state=0).fit_predict(np.vstack([series, np.zeros((40, 24))]))
    assert ari(np.r_[classes, [3] * 40], labels) == 1


def test_the_graph_sees_level_and_time_of_day(rng):
    classes, hours = np.arange(90) % 3, np.arange(24)
    assert ari(classes, wc.GraphClustering(3).fit_predict(rng.normal(size=(90, 24)) + 10 * classes[:, None])) == 1
    peaks = np.exp(-((hours - 7 - 6 * classes[:, None] - rng.normal(0, 0.5, (90, 1))) ** 2) / 4.5)
    assert ari(classes, wc.cluster(peaks + rng.normal(0, 0.05, peaks.shape)).labels) == 1


@pytest.mark.parametrize(("size", "route"), [(30_000, "approximate"), (1000, "sample of 200")])
def test_routes_for_large_data(monkeypatch, size, route):
    monkeypatch.setattr(graph, "MOST_SERIES_FOR_ALL_PAIRS", 200)
    monkeypatch.setattr(graph, "_MOST_SERIES_IN_A_GRAPH", size)
    monkeypatch.setattr(spectrum, "_MOST_DENSE", 100)
    series, classes = wc.make_shapes(1500, 32, classes=4, noise=0.2, random_state=1)
    one, two = (wc.GraphClustering(4, random_state=0, n_jobs=n_jobs).fit(series) for n_jobs in (1, 2))
    assert route in one.route_
    assert ari(classes, one.labels_) > 0.95
    assert_array_equal(one.labels_, two.labels_)


@pytest.mark.parametrize("kind", [wc.MDSClustering, wc.RelationalKMeans, wc.Agglomerative])
def test_a_sample_stands_in(kind):
    series, classes = shapes(150)
    model = kind(3, sample_size=30, random_state=0).fit(series)
    assert (ari(classes, model.labels_), len(model.distances_)) == (1, 150)
    assert "sample of 30" in model.route_


@pytest.mark.parametrize(("metric", "matrices"), [("auto", 6), ("msm", 1), ("soft_dtw", 1)])
def test_choosing_k_computes_distances_once(monkeypatch, metric, matrices):
    calls, plain = [], Measure.matrix

    def counted(self, xs, ys=None, dtype="float64"):
        calls.append(ys is None)
        return plain(self, xs, ys, dtype)

    monkeypatch.setattr(Measure, "matrix", counted)
    choice = wc.choose_k(shapes(60)[0], range(2, 11), metric)
    assert (choice.k, sum(calls)) == (3, matrices)
    assert list(choice.table) == ["k", "eigengap", "silhouette", "elbow", "stability"]
    assert all(column[1] == column.max() for column in list(choice.table.values())[1:])


def test_choosing_k_for_two_distinct_series():
    assert wc.choose_k(shapes(2)[0].repeat(10, axis=0), metric="dtw").k == 2


def test_scores():
    series, classes = shapes(60)
    assert wc.sim_index([0, 0, 0, 1], [0, 0, 1, 1]) == pytest.approx((4 / 5 + 2 / 3) / 2)
    assert wc.scores(classes, (classes + 1) % 3) == pytest.approx(
        dict.fromkeys(["accuracy", "ri", "ari", "nmi", "ami", "sim"], 1) | {"mi": np.log(3)}
    )
    assert 0.5 < wc.silhouette(series, classes, "soft_dtw") <= 1
    assert wc.silhouette(series, classes, sample_size=30) == pytest.approx(wc.silhouette(series, classes), abs=0.03)
    assert wc.davies_bouldin(series, classes, "dtw") < wc.davies_bouldin(series, np.arange(60) // 20, "dtw")
