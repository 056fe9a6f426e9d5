import itertools

import numpy as np
import pytest
from conftest import shapes
from numpy.testing import assert_array_equal

import warpcluster as wc
from warpcluster.clusterers import kmedoids, medoids
from warpcluster.measures.elastic import Elastic


def total(matrix, medoids, weights):
    return weights @ matrix[:, list(medoids)].min(axis=1)


def neighbours(medoids, count):
    for slot, other in itertools.product(range(len(medoids)), set(range(count)) - set(medoids)):
        yield [*medoids[:slot], other, *medoids[slot + 1 :]]


def plain_pam(matrix, k, weights):
    medoids = []
    while len(medoids) < k:
        medoids.append(min(range(len(matrix)), key=lambda new: total(matrix, [*medoids, new], weights)))
    while True:
        best = min(neighbours(medoids, len(matrix)), key=lambda option: total(matrix, option, weights))
        if total(matrix, best, weights) >= total(matrix, medoids, weights):
            return sorted(medoids)
        medoids = best


def some_matrix(seed, count=40, metric="dtw"):
    rng = np.random.default_rng(seed)
    return wc.pairwise(rng.normal(size=(count, 6)), metric=metric), rng.uniform(0.5, 2, count)


@pytest.mark.parametrize("metric", ["dtw", "ksc", "soft_dtw"])  # symmetric, asymmetric, negative
@pytest.mark.parametrize("k", [1, 2, 6])
def test_pam_is_the_plain_pam(metric, k):
    for seed in range(4):
        matrix, weights = some_matrix(seed, metric=metric)
        model = wc.KMedoids(k, "precomputed", "pam").fit(matrix, sample_weight=weights)
        assert model.medoid_indices_.tolist() == plain_pam(matrix, k, weights)


@pytest.mark.parametrize("metric", ["dtw", "ksc"])
@pytest.mark.parametrize("k", [1, 3, 7])
def test_fasterpam_leaves_no_exchange_that_gains(metric, k):
    for seed in range(4):
        matrix, weights = some_matrix(seed, metric=metric)
        model = wc.KMedoids(k, "precomputed", "fasterpam", n_init=1, random_state=seed).fit(matrix, None, weights)
        others = [total(matrix, option, weights) for option in neighbours(model.medoid_indices_.tolist(), 40)]
        assert model.inertia_ == pytest.approx(total(matrix, model.medoid_indices_, weights))
        assert model.inertia_ <= min(others) + 1e-9


@pytest.mark.parametrize("metric", ["dtw", "ksc"])
def test_alternate_ends_with_each_medoid_central_to_its_cluster(metric):
    matrix, weights = some_matrix(0, 90, metric)
    model = wc.KMedoids(4, "precomputed", "alternate", random_state=0).fit(matrix, sample_weight=weights)
    for cluster, medoid in enumerate(model.medoid_indices_):
        members = np.flatnonzero(model.labels_ == cluster)
        assert members[np.argmin(weights[members] @ matrix[np.ix_(members, members)])] == medoid


@pytest.mark.parametrize(("method", "slack"), [("clara", 1.08), ("clarans", 1.03)])
def test_sampling_comes_near_pam(method, slack):
    matrix, _ = some_matrix(1, 300)
    exact = wc.KMedoids(4, "precomputed", "pam").fit(matrix).inertia_
    assert wc.KMedoids(4, "precomputed", method, random_state=0).fit(matrix).inertia_ < slack * exact


@pytest.mark.parametrize("method", ["alternate", "pam", "fasterpam", "clara", "clarans"])
@pytest.mark.parametrize("metric", ["msm", "ksc"])
def test_a_precomputed_matrix_gives_the_same_fit(method, metric, rng):
    series, new = rng.normal(size=(90, 12)), rng.normal(size=(5, 12))
    direct = wc.KMedoids(6, metric, method, n_init=1, random_state=3).fit(series)
    given = wc.KMedoids(6, "precomputed", method, n_init=1, random_state=3).fit(wc.pairwise(series, metric=metric))
    assert_array_equal(direct.labels_, given.labels_)
    assert_array_equal(direct.cluster_centers_, series[given.medoid_indices_])
    assert_array_equal(direct.predict(new), given.predict(wc.pairwise(new, series, metric)))


def test_auto_samples_large_data_and_builds_no_matrix(monkeypatch):
    monkeypatch.setattr(kmedoids, "MOST_SERIES_FOR_A_MATRIX", 100)
    monkeypatch.setattr(medoids, "_NEARBY_CANDIDATES", 10)
    monkeypatch.setattr(medoids, "_MOST_JUDGES", 60)
    sizes, fill, series = [], Elastic._fill, shapes(300)[0]
    monkeypatch.setattr(Elastic, "_fill", lambda *given, **named: sizes.append(given[3].size) or fill(*given, **named))
    model = wc.KMedoids(3, sample_size=15, random_state=0).fit(series)
    assert model.method_ == "clara" and max(sizes) <= 900
    assert model.inertia_ < wc.KMedoids(3, method="clara", sample_size=15, random_state=0).fit(series).inertia_
    assert_array_equal(model.labels_, model.predict(series))


def test_moving_sampled_medoids_never_raises_the_total(monkeypatch, rng):
    monkeypatch.setattr(kmedoids, "MOST_SERIES_FOR_A_MATRIX", 100)
    monkeypatch.setattr(medoids, "_MOST_JUDGES", 10)
    for _ in range(10):
        series, weights = rng.normal(size=(300, 8)), rng.pareto(1, 300)
        models = (wc.KMedoids(2, "euclidean", method, sample_size=50, random_state=0) for method in ("auto", "clara"))
        moved, plain = (model.fit(series, sample_weight=weights).inertia_ for model in models)
        assert moved <= plain


@pytest.mark.parametrize("method", ["pam", "fasterpam", "alternate"])
def test_half_a_million_series_are_refused_at_once(method, rng):
    with pytest.raises(wc.InputError, match=r"2,000.0 GB .* CLARA"):
        wc.KMedoids(3, method=method).fit(rng.normal(size=(500_000, 2)))


def test_given_positions_keep_their_order():
    series, classes = shapes()
    assert_array_equal(wc.KMedoids(3, init=[2, 1, 0]).fit_predict(series), 2 - classes)
    for init in ([0, 0, 1], [0, 1, 30], [0.5, 1, 2], series[:3]):
        with pytest.raises(wc.InputError, match="3 different series"):
            wc.KMedoids(3, init=init).fit(series)


def test_a_bad_matrix_is_named():
    with pytest.raises(wc.InputError, match="square"):
        wc.KMedoids(2, "precomputed").fit(np.ones((4, 5)))
    with pytest.raises(wc.InputError, match="NaN in row 0, column 1"):
        wc.KMedoids(2, "precomputed").fit([[0, np.nan], [1, 0]])
