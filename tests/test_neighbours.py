"""The search for neighbours, and the graph that is made of them, against plain versions."""

import numpy as np
import pytest
from conftest import shapes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score as ari

import warpcluster as wc
from warpcluster.clusterers import spectrum
from warpcluster.clusterers.neighbours import approximate_neighbours, exact_neighbours, nearest_columns
from warpcluster.data.arrays import as_collection
from warpcluster.measures.lookup import get_measure


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [1, 7, 400])
def test_nearest_columns_are_those_of_a_sort(rng, dtype, count):
    plain = rng.normal(size=2000)
    mostly_infinite = np.where(rng.random(2000) < 0.99, np.inf, plain)
    rows = np.array([plain, np.sort(plain), -np.sort(plain), plain.round(), 0 * plain, mostly_infinite], dtype)
    found = nearest_columns(rows, count)
    assert_array_equal(np.take_along_axis(rows, found, axis=1), np.sort(rows)[:, :count])
    assert all(len(set(row)) == count for row in found[:-1])


@pytest.mark.parametrize("metric", ["msm", "dtw", "sbd", "ksc", "euclidean", "soft_dtw_divergence"])
def test_approximate_neighbours_are_mostly_the_true_ones(rng, metric):
    series, measure = as_collection(wc.make_shapes(900, 24, 6, random_state=0)[0]), get_measure(metric)
    true = exact_neighbours(measure.matrix(series), 5)
    found = approximate_neighbours(measure, series, 5, "float64", rng)
    assert (found[:, :, None] == true[:, None]).any(axis=2).mean() > 0.9


@pytest.mark.parametrize("odd", ["an outlier", "no differences", "unequal lengths"])
def test_the_approximate_search_on_odd_data(odd):
    series, classes = shapes(400, unequal=odd == "unequal lengths")
    if odd == "an outlier":
        series[0] *= 1e30
    params = {"epsilon": 100} if odd == "no differences" else None
    model = wc.GraphClustering(3, "lcss" if params else "auto", metric_params=params, search="approximate")
    labels = model.set_params(random_state=0).fit_predict(series)
    assert len(set(labels)) == 3 if params else ari(classes, labels) > 0.98


def test_links_follow_their_formula_and_thinning_keeps_them_on_average(rng):
    near, copies = exact_neighbours(wc.pairwise(rng.normal(size=(150, 3)), metric="euclidean"), 100), np.ones(150)
    out = np.zeros((150, 150))
    np.put_along_axis(out, near, 1 / np.arange(1, 101), axis=1)
    wanted = (out + out.T) / 4 + np.sqrt(out * out.T) / 2
    assert_allclose(spectrum.link([near], 100, copies).toarray(), wanted)
    thinned = [spectrum.link([near], 100, copies, rng) for _ in range(100)]
    assert thinned[0].nnz < 0.7 * np.count_nonzero(wanted)
    assert_allclose(sum(thinned).toarray() / 100, wanted, atol=0.015)


def test_slopes_that_are_only_noise_do_not_hide_the_number_of_clusters():
    series, classes = wc.make_shapes(400, 128, classes=8, noise=0.55, random_state=0)
    assert ari(classes, wc.cluster(series).labels) > 0.9


@pytest.mark.parametrize("odd", ["spikes", "two levels", "ten levels"])
def test_far_series_do_not_spoil_the_others_neighbours(rng, odd):
    series, measure = wc.make_shapes(3000, 24, 4, random_state=0)[0], get_measure("euclidean")
    if odd == "spikes":
        series[np.arange(0, 3000, 50), rng.integers(24, size=60)] = 999_999
    else:
        series += 1e5 * rng.integers(2 if odd == "two levels" else 10, size=(3000, 1))
    true = exact_neighbours(measure.matrix(as_collection(series)), 5)
    found = approximate_neighbours(measure, as_collection(series), 5, "float64", rng)
    assert (found[:, :, None] == true[:, None]).any(axis=2).mean() > 0.9
