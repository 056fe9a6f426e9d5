"""Promises that hold for every estimator that they apply to."""

import pickle

import numpy as np
import pytest
from conftest import shapes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import warpcluster as wc
from warpcluster.engine import threads

WITH_CENTRES = {
    "euclidean": wc.KMeans(metric="euclidean"),
    "dtw mean": wc.KMeans(metric="dtw", average="resampled_mean"),
    "msm mean": wc.KMeans(metric="msm", average="resampled_mean"),
    "dba": wc.KMeans(metric="dtw"),
    "ssg": wc.KMeans(metric="dtw", average="ssg"),
    "mba": wc.KMeans(),
    "soft dba": wc.KMeans(metric="soft_dtw"),
    "kshape": wc.KShape(),
    "ksc": wc.KSpectralCentroid(),
    "kasba": wc.KASBA(),
    "minibatch": wc.MiniBatchKMeans(batch_size=32),
    **{method: wc.KMedoids(method=method) for method in ("alternate", "pam", "fasterpam", "clara", "clarans")},
}
ALL = {
    **WITH_CENTRES,
    "relational": wc.RelationalKMeans(),
    "mds": wc.MDSClustering(),
    "alscal": wc.MDSClustering(embedding="alscal", additive_constant=True, variance=0.8),
    "mixture": wc.MDSClustering(model="gmm", variance=0.9),
    "graph": wc.GraphClustering(),
    "agglomerative": wc.Agglomerative(),
}
EQUAL_LENGTHS_ONLY = ("euclidean", "ksc")
BLIND_TO_LEVEL = ("kshape", "ksc")


def each(estimators, *left_out):
    return pytest.mark.parametrize("name", [name for name in estimators if name not in left_out])


def make(name, k, **settings):
    estimator = clone(ALL[name])
    wanted = {"n_clusters": k, "random_state": 0, "n_init": 2} | settings
    return estimator.set_params(**{key: value for key, value in wanted.items() if key in estimator.get_params()})


def walks(count, length=12, seed=0):
    return np.random.default_rng(seed).normal(size=(count, length)).cumsum(axis=1)


@each(ALL)
def test_no_cluster_is_ever_empty(name):
    series = walks(20)
    for seed in range(100):
        assert len(set(make(name, 8, random_state=seed, n_init=1).fit_predict(series))) == 8


@each(ALL)
def test_too_few_distinct_series(name):
    with pytest.raises(ValueError, match="only 2 distinct series"):
        make(name, 3).fit(walks(2).repeat(6, axis=0))
    labels = make(name, 2).fit_predict(walks(2).repeat(6, axis=0))
    assert adjusted_rand_score(labels, np.arange(12) // 6) == 1


@each(ALL)
def test_one_cluster_or_one_for_each_series(name):
    series = walks(7)
    assert make(name, 1).fit_predict(series).tolist() == [0] * 7
    assert sorted(make(name, 7).fit_predict(series)) == list(range(7))
    with pytest.raises(ValueError, match="8 clusters from 7 series"):
        make(name, 8).fit(series)


@each(ALL, *EQUAL_LENGTHS_ONLY)
def test_unequal_lengths(name):
    series = [[0, 1, 2], [0, 1, 1, 2], [5, 4, 3], [5, 4, 4, 3]]
    model = make(name, 2, n_init=10).fit(series)
    assert adjusted_rand_score(model.labels_, [0, 0, 1, 1]) == 1
    assert model.predict([[0, 0, 1, 1, 2, 2]])[0] == model.labels_[0]
    padded = np.array([[*one, np.nan][:4] for one in series])
    assert_array_equal(model.labels_, make(name, 2, n_init=10).fit_predict(padded))
    assert sorted(make(name, 4).fit_predict(series)) == [0, 1, 2, 3]  # although dtw puts each two at 0


@each(ALL)
def test_channels(name):
    series, classes = shapes(channels=3, unequal=name not in EQUAL_LENGTHS_ONLY)
    model = make(name, 3, n_init=20).fit(series)
    assert adjusted_rand_score(classes, model.labels_) == 1
    with pytest.raises(ValueError, match=r"1 channel.* where 3 are expected"):
        model.predict(walks(2, 24))


@each(ALL)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_gap_is_named(name, bad):
    series, broken = walks(8), walks(8)
    broken[5, 3] = bad
    for call in (make(name, 2).fit, make(name, 2).fit(series).predict):
        with pytest.raises(ValueError, match=r"series 5 has (NaN|inf) at position 3.*interpolation"):
            call(broken)


@each(ALL)
def test_constant_series_give_no_nan(name):
    series = np.vstack([np.full((3, 12), [[0], [0.1], [0.7]]), walks(6)])
    model = make(name, 3).fit(series)
    assert len(set(model.labels_)) == 3
    assert all(np.isfinite(value).all() for value in vars(model).values() if isinstance(value, float | np.ndarray))


@each(ALL)
def test_any_kind_of_array_gives_the_same_labels(name):
    series = np.round(walks(20) * 8)
    labels = make(name, 3).fit_predict(series)
    frozen = series.copy()
    frozen.flags.writeable = False
    for form in (series.astype(int), series.astype("float32"), np.asfortranarray(series), frozen, series[:, :, None]):
        before = form.copy()
        assert_array_equal(make(name, 3).fit_predict(form), labels)
        assert_array_equal(form, before)


@each(ALL, "ksc")
def test_a_large_offset_changes_nothing(name):
    series, _ = shapes()
    assert_array_equal(make(name, 3).fit_predict(series + 1e9), make(name, 3).fit_predict(series))


@each(WITH_CENTRES, *BLIND_TO_LEVEL)
@pytest.mark.parametrize("length", [1, 2])
def test_very_short_series(name, length):
    series = np.array([0, 0.1, 0.2, 9, 9.1, 9.2])[:, None].repeat(length, axis=1)
    model = make(name, 2, n_init=10).fit(series)
    assert adjusted_rand_score(model.labels_, [0, 0, 0, 1, 1, 1]) == 1
    assert_array_equal(model.predict(series), model.labels_)
    with pytest.raises(ValueError, match="ddtw needs at least 3 points"):
        make(name, 2, metric="ddtw").fit(series)


@each(WITH_CENTRES)
@pytest.mark.parametrize("max_iter", [1, 2, 50])
def test_labels_and_inertia_belong_to_the_centres(name, max_iter):
    series = walks(70)
    model = make(name, 5, max_iter=max_iter).fit(series)
    assert_array_equal(model.predict(series), model.labels_)
    assert_allclose(model.distances_, model.transform(series).min(axis=1), atol=1e-12)
    assert model.inertia_ == pytest.approx((model.distances_ ** (2 if name in ("euclidean", "ksc") else 1)).sum())
    assert model.score(series) == pytest.approx(-model.inertia_)


@each(WITH_CENTRES, "ssg", "kasba", "minibatch", "fasterpam", "clara", "clarans")  # these draw further random numbers
def test_a_weight_is_a_repeat(name):
    series, weights = walks(40), np.tile([1, 1, 1, 3, 0], 8)
    init = [0, 1, 2] if name in ("alternate", "pam") else series[:3]
    weighted = make(name, 3, init=init).fit(series, sample_weight=weights)
    repeated = make(name, 3, init=init).fit(series.repeat(weights, axis=0))
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    assert_array_equal(weighted.labels_, repeated.predict(series))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-4)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@each(WITH_CENTRES)
def test_a_heavy_series_draws_a_centre_to_itself(name):
    series = walks(120)
    plain = make(name, 1).fit(series)
    farthest = plain.distances_.argmax()
    heavy = make(name, 1).fit(series, sample_weight=np.where(np.arange(120) == farthest, 1e4, 1))
    assert heavy.distances_[farthest] < 0.5 * plain.distances_[farthest]


@each(ALL)
@pytest.mark.parametrize("n_init", [1, 3])
def test_threads_change_nothing(name, n_init, monkeypatch):
    monkeypatch.setattr(threads, "_LEAST_SECONDS_TO_SHARE", 1e-6)
    series = walks(200, 40)
    one, *others = (make(name, 4, n_jobs=n_jobs, n_init=n_init).fit(series) for n_jobs in (1, 2, 7))
    for other in others:
        assert_array_equal(one.labels_, other.labels_)
        assert_array_equal(getattr(one, "cluster_centers_", 0), getattr(other, "cluster_centers_", 0))


@each(WITH_CENTRES, *EQUAL_LENGTHS_ONLY, "kshape")
def test_a_pair_without_a_path_is_named(name):
    series = [*walks(6, 5), *walks(6, 30)]
    with pytest.raises(ValueError, match=r"no path between series \d+ \(\d+ points\) and .*itakura"):
        make(name, 2, metric_params={"itakura_max_slope": 2}).fit(series)


@each(ALL)
def test_pipelines_and_pickles(name):
    series = walks(30)
    pipeline = make_pipeline(StandardScaler(), make(name, 3)).fit(series)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(series), pipeline.predict(series))


def test_grid_search():
    series, _ = shapes()
    grid = {"n_clusters": [1, 3], "metric_params": [{"c": 0.1}, {"c": 5}]}
    search = GridSearchCV(wc.KMeans(random_state=0), grid, cv=2).fit(series)
    assert search.best_params_ == {"n_clusters": 3, "metric_params": {"c": 0.1}}


def expected_failures(estimator):
    any_length = "new series may have any length; where a measure needs one length, the error names the series"
    failures = {
        "check_n_features_in_after_fitting": any_length,
        "check_sample_weight_equivalence_on_dense_data": "random starts differ, as in scikit-learn's KMeans",
    }
    if not hasattr(estimator, "score"):
        del failures["check_sample_weight_equivalence_on_dense_data"]
    if estimator.metric not in EQUAL_LENGTHS_ONLY:
        failures["check_transformer_general"] = any_length
    if hasattr(estimator, "partial_fit") and estimator.metric not in EQUAL_LENGTHS_ONLY:
        failures["check_estimators_partial_fit_n_features"] = any_length
    if isinstance(estimator, wc.KShape):
        failures["check_clustering"] = "z-normalised, the check's series of 2 points have only two shapes"
    return failures


@parametrize_with_checks(
    [
        make(name, 2)
        for name in (
            "euclidean",
            "mba",
            "kshape",
            "ksc",
            "kasba",
            "fasterpam",
            "relational",
            "mds",
            "agglomerative",
            "graph",
        )
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
