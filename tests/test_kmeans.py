import naive
import numpy as np
import pytest
from conftest import shapes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans as SklearnKMeans
from sklearn.metrics import adjusted_rand_score

import warpcluster as wc
from warpcluster.clusterers.dissimilarities import Measured
from warpcluster.clusterers.seeding import seed
from warpcluster.data.arrays import as_collection
from warpcluster.measures.lookup import get_measure

STARTS = ["sample", "partition", "random_values", "k-means++", "greedy_k-means++", "farthest_first"]


def plain_lloyd(series, centres, metric, rounds):
    """The states of k-means with the mean, after each round, until the labels repeat."""
    labels = wc.pairwise(series, centres, metric).argmin(axis=1)
    seen = [labels.tolist()]
    for _ in range(rounds):
        centres = np.array([series[labels == cluster].mean(axis=0) for cluster in range(len(centres))])
        distances = wc.pairwise(series, centres, metric)
        labels = distances.argmin(axis=1)
        yield distances.min(axis=1).sum(), labels
        if labels.tolist() in seen:
            return
        seen.append(labels.tolist())


def test_euclidean_matches_scikit_learn(rng):
    series = rng.normal(size=(300, 6))
    ours = wc.KMeans(7, "euclidean", init=series[:7], max_iter=300).fit(series)
    theirs = SklearnKMeans(7, init=series[:7], n_init=1, tol=0).fit(series)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("metric", ["dtw", "msm", "twe", "erp", "wdtw", "ddtw"])
def test_with_the_mean_it_stops_on_a_cycle_and_keeps_the_best_state(metric, rng):
    series = rng.normal(size=(150, 16)).cumsum(axis=1)
    states = list(plain_lloyd(series, series[:3], metric, 300))
    model = wc.KMeans(3, metric, average="mean", init=series[:3], max_iter=300).fit(series)
    inertia, labels = min(states, key=lambda state: state[0])
    assert model.n_iter_ == len(states) < 300
    assert model.inertia_ == pytest.approx(inertia)
    assert_array_equal(model.labels_, labels)


@pytest.mark.parametrize(
    ("metric", "average"), [("euclidean", "mean"), ("msm", "mean"), ("twe", "dba"), ("msm", "kasba")]
)
def test_pruning_saves_work_and_changes_no_label(metric, average, rng, monkeypatch):
    series = rng.integers(-2, 3, size=(200, 12)).cumsum(axis=1)  # whole numbers make ties
    kind, pairs = type(get_measure(metric)), []
    listed = kind.listed
    monkeypatch.setattr(kind, "listed", lambda *given: pairs.append(len(given[-1])) or listed(*given))
    model = wc.KMeans(8, metric, average=average, n_init=2, random_state=0)
    pruned, pruned_pairs = model.fit(series).labels_, sum(pairs)
    pairs.clear()
    monkeypatch.setattr(kind, "obeys_triangle", lambda *_: False)
    assert_array_equal(model.fit(series).labels_, pruned)
    assert pruned_pairs < 0.7 * sum(pairs)


@pytest.mark.parametrize("metric", naive.ALL)
@pytest.mark.parametrize("average", ["auto", "mean"])
def test_every_measure_finds_plain_shapes(metric, average):
    series, classes = shapes(noise=0.05)
    model = wc.KMeans(3, metric, average=average, init="greedy_k-means++", random_state=0).fit(series)
    assert adjusted_rand_score(classes, model.labels_) == 1


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("metric", ["dtw", "sbd", "soft_dtw"])
def test_every_start_works_on_channels_and_unequal_lengths(init, metric):
    series, classes = shapes(channels=2, unequal=True)
    series = [one - one.mean() for one in series]
    model = wc.KMeans(3, metric, init=init, random_state=1).fit(series)
    assert adjusted_rand_score(classes, model.labels_) == 1
    assert all(centre.shape[0] == 2 for centre in model.cluster_centers_)


def test_an_empty_cluster_takes_the_farthest_series():
    series = np.array([0, 0.1, 0.2, 3, 10, 10.1])[:, None].repeat(4, axis=1)
    model = wc.KMeans(3, "dtw", init=np.array([[0.0], [10], [1000]]).repeat(4, axis=1)).fit(series)
    assert model.labels_.tolist() == [0, 0, 0, 2, 1, 1]


def test_one_measure_end_to_end():
    """With no room to warp, DBA is Euclidean k-means in every step."""
    series = np.random.default_rng(1).normal(size=(60, 10))
    banded = wc.KMeans(4, "dtw", {"radius": 0}, init="k-means++", random_state=0).fit(series)
    plain = wc.KMeans(4, "squared", init="k-means++", random_state=0).fit(series)
    assert_allclose(banded.cluster_centers_, plain.cluster_centers_)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_unit_of_the_data_does_not_matter(scale, rng):
    series = rng.normal(size=(100, 8))
    model = wc.KMeans(5, "dtw", random_state=0)
    assert_array_equal(model.fit_predict(series), model.fit_predict(series * scale))


def test_seeds_are_drawn_by_loss_and_weight(rng):
    among = Measured(get_measure("euclidean"), as_collection([[0.0], [1], [3]]))
    weights = np.array([1e9, 3, 1])
    draws = [seed("k-means++", among, weights, 2, np.square, rng)[0][1] for _ in range(1000)]
    assert np.mean(np.equal(draws, 2)) == pytest.approx(9 / 12, abs=0.05)
    assert seed("farthest_first", among, weights, 3, np.square, rng)[0].tolist() == [0, 2, 1]


def test_soft_dtw_seeds_by_the_divergence():
    series = shapes()[0] / 10
    assert wc.pairwise(series, metric="soft_dtw").max() < 0
    assert len(set(wc.KMeans(3, "soft_dtw", init="k-means++", random_state=0).fit_predict(series))) == 3


def test_kshape_ignores_level_and_scale(rng):
    series, _ = shapes()
    model = wc.KShape(3, random_state=0).fit(series)
    assert_array_equal(model.predict(series * rng.uniform(1, 9, (30, 1)) + rng.normal(0, 9, (30, 1))), model.labels_)
    assert_allclose(model.cluster_centers_.std(axis=1), 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"init": "forgy"}, "papers disagree"),
        ({"init": np.zeros((2, 24))}, "init holds 2 centres"),
        ({"init": 3}, "init must be"),
        ({"init": np.zeros((3, 5)), "average": "mean"}, "24 points"),
        ({"metric": "precomputed"}, "use KMedoids"),
        ({"metric_params": {"widow": 1}}, "no parameter 'widow'; it takes window"),
        ({"average": "median"}, "unknown average"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(wc.InputError, match=message):
        wc.KMeans(3, **settings).fit(shapes()[0])
