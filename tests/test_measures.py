import itertools
import pickle
import tracemalloc

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpcluster as wc
from warpcluster.engine import sweeps
from warpcluster.measures import distances
from warpcluster.measures.lookup import get_measure

BANDS = [{}, {"radius": 0}, {"radius": 2}, {"window": 0.3}, {"itakura_max_slope": 1.5}, {"itakura_max_slope": 3}]
SETTINGS = {
    "dtw": [{}, {"psi": 1}, {"psi": 6}],
    "wdtw": [{"g": 0.4}],
    "adtw": [{"warp_penalty": 0.3}],
    "dtw_symmetric2": [{}, {"normalize": False}],
    "lcss": [{"epsilon": 0.7}],
    "edr": [{"epsilon": 0.8}],
    "erp": [{"g": -0.4}],
    "msm": [{"c": 0.2}],
    "twe": [{"nu": 0.1, "lmbda": 0.3}],
    "soft_dtw": [{"gamma": 0.3}, {"gamma": 1e-3}, {"gamma": 0}],
    "ksc": [{}, {"max_shift": 0}, {"max_shift": 3}],
}


def settings_of(metric):
    bands = BANDS if metric in naive.ELASTIC else [{}]
    return [band | own for band in bands for own in SETTINGS.get(metric, [{}])]


def some_series(rng, count, metric, channels=1, longest=22):
    lengths = rng.integers(get_measure(metric).least_length, longest + 1, count)
    if get_measure(metric).needs_equal_lengths:
        lengths[:] = max(lengths[0], 2)
    return [rng.normal(size=(channels, length)) for length in lengths]


@pytest.mark.parametrize("metric", naive.ALL)
def test_batches_agree_with_the_plain_version(metric):
    rng = np.random.default_rng(1)
    for params in settings_of(metric):
        series = some_series(rng, 13, metric)
        expected = [[naive.distance(x, y, metric, **params) for y in series[3:]] for x in series[:3]]
        assert_allclose(wc.pairwise(series[:3], series[3:], metric, **params), expected, 1e-11, 1e-12)


@pytest.mark.parametrize("metric", [name for name in naive.ALL if name not in ("euclidean", "squared")])
@pytest.mark.parametrize(("channels", "independent"), [(3, True), (3, False), (14, False)])
def test_channels(metric, channels, independent):
    rng = np.random.default_rng(2)
    params = {"independent": independent} | ({"radius": 3} if metric in naive.ELASTIC else {})
    x, *others = (series / channels**0.5 for series in some_series(rng, 7, metric, channels))
    expected = [naive.distance(x, y, metric, **params) for y in others]
    assert_allclose(wc.pairwise([x], others, metric, **params)[0], expected, 1e-11, 1e-12)
    assert_allclose([wc.distance(x, y, metric, **params) for y in others], expected, 1e-11, 1e-12)


@pytest.mark.parametrize("metric", naive.ALL)
def test_every_route_gives_the_same_bits(metric):
    """One pair or a batch, either way round: ties between centres then fall alike in fit and predict."""
    rng = np.random.default_rng(3)
    for params in settings_of(metric):
        series = some_series(rng, 11, metric, longest=70)
        singly = np.array([[wc.distance(x[0], y[0], metric, **params) for y in series] for x in series])
        assert_array_equal(wc.pairwise(series, series, metric, **params), singly)
        assert_array_equal(wc.pairwise(series, metric=metric, **params), singly)
        assert_array_equal(wc.pairwise(series, series[:1], metric, **params), singly[:, :1])


@pytest.mark.parametrize("metric", naive.ALL)
@pytest.mark.parametrize("channels", [1, 2])
def test_declared_laws_hold(metric, channels):
    measure = get_measure(metric)
    series = some_series(np.random.default_rng(4), 25, metric, channels, longest=8)
    matrix = wc.pairwise(series, series, metric)
    assert np.array_equal(matrix, matrix.T) == measure.symmetric
    if measure.obeys_triangle(channels):
        assert (matrix[:, None, :] <= matrix[:, :, None] + matrix[None] + 1e-12).all()
    fair = wc.pairwise(series, metric=measure.never_negative())
    assert fair.min() == 0 and not fair.diagonal().any()


@pytest.mark.parametrize("metric", ["msm", "twe", "erp"])
def test_a_band_gives_up_the_triangle_inequality(metric):
    matrix = wc.pairwise([[0, 0, 0, 3, 0], [0, 0, 3, 0, 0], [0, 3, 0, 0, 0]], metric=metric, radius=1)
    assert matrix[0, 2] > matrix[0, 1] + matrix[1, 2]
    assert not get_measure(metric, {"radius": 1}).obeys_triangle(1)


@pytest.mark.parametrize("metric", naive.WARPING + naive.GAPPED)
def test_a_path_costs_the_distance(metric):
    rng = np.random.default_rng(5)
    for params, _ in itertools.product(settings_of(metric), range(12)):
        x, y = some_series(rng, 2, metric, longest=30)
        alignment = wc.align(x, y, metric, **params)
        assert alignment.distance == wc.distance(x, y, metric, **params)
        if alignment.distance == np.inf:
            assert alignment.path.shape == (0, 2)
        else:
            assert naive.path_cost(x, y, alignment.path, metric, **params) == pytest.approx(alignment.distance)


@pytest.mark.parametrize("metric", ["dtw", "adtw", "wdtw", "msm", "twe", "dtw_symmetric2"])
def test_no_path_beats_the_one_found(metric):
    rng = np.random.default_rng(6)
    x, y = rng.normal(size=(1, 4)), rng.normal(size=(1, 5))
    best = min(naive.path_cost(x, y, np.array(path), metric) for path in naive.every_path(4, 5))
    assert wc.distance(x, y, metric) == pytest.approx(best)


def test_ties_go_to_the_diagonal_then_up():
    assert wc.align([0, 0, 0], [0, 0]).path.tolist() == [[0, 0], [1, 0], [2, 1]]
    assert wc.align([0, 1, 0], [1, 0, 1]).path.tolist() == [[0, 0], [0, 1], [1, 2], [2, 2]]


def test_independent_channels_have_a_path_each():
    x, y = np.random.default_rng(7).normal(size=(2, 3, 12))
    alignment = wc.align(x, y, "msm", c=0.1)
    costs = [naive.path_cost(x[[c]], y[[c]], path, "msm", c=0.1) for c, path in enumerate(alignment.paths)]
    assert sum(costs) == pytest.approx(alignment.distance)
    with pytest.raises(ValueError, match="its own path"):
        _ = alignment.path
    shared = wc.align(x, y, "msm", independent=False)
    assert len(shared.paths) == 3
    assert naive.path_cost(x, y, shared.path, "msm") == pytest.approx(shared.distance)


@pytest.mark.parametrize("band", BANDS)
@pytest.mark.parametrize(("n", "m"), [(5, 6), (6, 5), (6, 6)])
def test_expected_alignment_is_the_mean_over_all_paths(band, n, m):
    rng = np.random.default_rng(8)
    x, y = rng.normal(size=n), rng.normal(size=m)
    expected, total = np.zeros((n, m)), 0
    for path in naive.every_path(n, m):
        if all(naive.allowed(i + 1, j + 1, n, m, **band) for i, j in path):
            weight = np.exp(-sum((x[i] - y[j]) ** 2 for i, j in path) / 0.7)
            expected[tuple(np.transpose(path))] += weight
            total += weight
    alignment = wc.align(x, y, "soft_dtw", gamma=0.7, **band)
    assert_allclose(alignment.expected, expected / (total or 1), atol=1e-12)
    assert alignment.distance == pytest.approx(-0.7 * np.log(total) if total else np.inf)


@pytest.mark.parametrize("metric", ["sbd", "ksc"])
def test_sliding_alignment_is_the_best_lag(metric):
    x, y = np.random.default_rng(9).normal(size=(2, 1, 20))
    path = wc.align(x, y, metric).path
    assert set(path[:, 0] - path[:, 1]) == {naive.sliding(metric, x, y, {})[1]}


@pytest.mark.parametrize("metric", ["sbd", "ksc"])
def test_sliding_is_exact_where_an_fft_is_not(metric):
    """Spikes on a faint floor, near ties, and shapes that never correlate."""
    rng = np.random.default_rng(10)
    times = np.arange(90)
    spikes = [np.exp(-((times - peak) ** 2) / 4) + 1e-9 * rng.normal(size=90) for peak in (3, 40, 86)]
    waves = [np.sin(times * np.pi / 5) + 1e-7 * rng.normal(size=90) for _ in range(2)]
    series = [*spikes, *waves, np.ones(90), -np.ones(90), np.zeros(90), np.exp(-times / 2.0)]
    expected = [[naive.distance(x, y, metric) for y in series] for x in series]
    assert_allclose(wc.pairwise(series, metric=metric), expected, atol=1e-13)
    assert_allclose(wc.pairwise(np.array(series) * 1e-200, metric=metric), expected, atol=1e-13)


@pytest.mark.parametrize("metric", naive.ALL)
def test_float32_on_request(metric):
    series = some_series(np.random.default_rng(11), 20, metric, longest=60)
    params = {"window": 0.4} if metric in naive.ELASTIC else {}
    single = wc.pairwise(series, metric=metric, dtype="float32", **params)
    assert single.dtype == np.float32
    assert_allclose(single, wc.pairwise(series, metric=metric, **params), rtol=1e-4, atol=1e-4)


def test_soft_dtw_survives_huge_costs():
    x = np.random.default_rng(12).normal(size=30)
    for scale in (1e4, 1e9, 1e60):
        assert wc.distance(x * scale, x[::-1] * scale, "soft_dtw") == pytest.approx(wc.distance(x, x[::-1]) * scale**2)


def test_radius_zero_is_squared():
    series = np.random.default_rng(13).normal(size=(9, 25))
    assert_allclose(wc.pairwise(series, radius=0), wc.pairwise(series, metric="squared"))


@pytest.mark.parametrize("band", [{"radius": 0.5}, {"window": 5}, {"window": 1}])
def test_a_fraction_is_told_from_a_number_of_samples(band):
    with pytest.raises(wc.InputError, match=r"fraction.*samples"):
        wc.distance([0, 1, 2], [0, 1, 2], **band)


def test_a_pickled_measure_holds_only_its_parameters():
    measure = get_measure("msm", {"c": 0.5})
    assert wc.distance([1, 2], [2], measure) == 1.5
    assert vars(pickle.loads(pickle.dumps(measure))) == measure.parameters()


@pytest.mark.parametrize("metric", [name for name in naive.ELASTIC if get_measure(name).never_falls])
def test_pruning_changes_no_bit(metric, monkeypatch):
    """Near copies prune nearly the whole table, and shifted ones take paths along its edge."""
    rng = np.random.default_rng(14)
    walk = rng.normal(size=(2, 400)).cumsum(axis=1) / 5
    shifts, noises = rng.integers(0, 60, 20) * (np.arange(20) > 9), rng.choice([0, 0.01, 0.3], 20)
    series = np.array([walk[:, at : at + 203] + rng.normal(0, by, 203) for at, by in zip(shifts, noises, strict=True)])

    def results():
        for params, data in itertools.product(settings_of(metric)[::2], (series[:, 0], series)):
            yield wc.pairwise(data, metric=metric, **params)
            yield [wc.distance(data[0], other, metric, **params) for other in data]
            yield np.concatenate([wc.align(data[-1], other, metric, **params).paths[0] for other in data])

    pruned = list(results())
    monkeypatch.setattr(type(get_measure(metric)), "never_falls", False)
    monkeypatch.setattr(sweeps, "_addresses", {})
    distances._remembered.cache_clear()
    for one, other in zip(pruned, results(), strict=True):
        assert_array_equal(one, other)
    distances._remembered.cache_clear()


@pytest.mark.parametrize("metric", ["dtw", "erp", "lcss", "msm", "wdtw"])
def test_plain_arrays_take_a_short_cut_to_the_same_path(metric):
    rng = np.random.default_rng(0)
    for n, m in rng.integers(1, 140, (30, 2)):
        x, y, params = rng.normal(size=n), rng.normal(size=m), [{}, {"radius": 3}, {"itakura_max_slope": 2}][n % 3]
        quick, checked = wc.align(x, y, metric, **params), wc.align(list(x), list(y), metric, **params)
        assert (quick.distance, quick.path.tolist()) == (checked.distance, checked.path.tolist())
    with pytest.raises(ValueError, match="series y has inf at position 1"):
        wc.align(np.zeros(3), np.array([0, np.inf]), metric)


def test_one_long_series_does_not_pad_the_others():
    rng = np.random.default_rng(0)
    series = [rng.normal(size=length) for length in [*rng.integers(5, 40, 300), 30_000]]
    wc.pairwise(series[-3:], metric="sbd")
    tracemalloc.start()
    found = wc.pairwise(series, metric="sbd", n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 301 * 30_000 * 8
    for i, j in [(0, 300), *rng.integers(300, size=(20, 2))]:
        best = np.correlate(series[i], series[j], "full").max() / np.linalg.norm(series[i]) / np.linalg.norm(series[j])
        assert found[i, j] == pytest.approx(1 - best, abs=1e-12)


def test_one_long_pair_under_sbd():
    x, y = np.random.default_rng(0).normal(size=(2, 900)).cumsum(axis=1)
    for other in (y, y[:500], -x, np.zeros(900)):
        assert wc.distance(x, other, "sbd") == pytest.approx(wc.pairwise([x], [other], "sbd")[0, 0], abs=1e-13)
