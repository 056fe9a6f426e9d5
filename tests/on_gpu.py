"""The GPU against the reference values and the CPU. test_cuda.py runs this file on a GPU, and on Numba's simulator."""

import numpy as np
import pytest
from conftest import shapes
from numba import config
from numpy.testing import assert_allclose, assert_array_equal
from test_reference_values import NAMES, cases_of

import warpcluster as wc
from warpcluster.engine.cuda import batch, launcher
from warpcluster.measures.elastic import Elastic
from warpcluster.measures.lookup import get_measure

SCALE = 1 if config.ENABLE_CUDASIM else 40
ELASTIC = [name for name in NAMES if isinstance(get_measure(name), Elastic)]
pytestmark = pytest.mark.filterwarnings("ignore")  # the simulator computes with NumPy, which warns at inf - inf


@pytest.fixture(autouse=True)
def launches(monkeypatch):
    """Even the smallest job goes to the device, and every test must have used it."""
    counted, run = [], launcher.Launcher.run
    monkeypatch.setattr(batch, "LEAST_PAIRS_FOR_A_LAUNCH", 2)
    monkeypatch.setattr(launcher.Launcher, "run", lambda *given: counted.append(1) or run(*given))
    yield counted
    assert counted


@pytest.mark.parametrize("metric", ELASTIC)
def test_reference_values(metric):
    for x, y, params, expected in cases_of(metric):
        assert wc.pairwise([x], [y], metric, device="cuda", **params)[0, 0] == expected, params


@pytest.mark.parametrize("metric", ELASTIC)
@pytest.mark.parametrize(("dtype", "channels", "params"), [("float32", 1, {}), ("float64", 2, {"window": 0.2})])
def test_pairwise_is_the_cpus(metric, dtype, channels, params):
    series, _ = shapes(4 * SCALE, 23, channels, unequal=True)
    found, wanted = (
        wc.pairwise(series, metric=metric, dtype=dtype, device=device, **params) for device in ("cuda", "cpu")
    )
    assert_allclose(found, wanted, rtol=1e-4, atol=1e-4) if dtype == "float32" else assert_allclose(
        found, wanted, atol=1e-9
    )
    assert_array_equal(found, found.T)


def test_pruning_and_many_channels():
    for series, params in ((shapes(2 * SCALE, 100)[0], {"psi": 3}), (shapes(2 * SCALE, 9, 14)[0], {})):
        assert_allclose(wc.pairwise(series, device="cuda", **params), wc.pairwise(series, **params))


def test_work_is_tiled_to_fit_the_memory(monkeypatch, launches):
    series = np.random.default_rng(0).normal(size=(9, 5))
    monkeypatch.setattr(launcher, "free_bytes", lambda: 1500)
    assert_allclose(wc.pairwise(series, device="cuda"), wc.pairwise(series))
    assert_allclose(wc.pairwise(series, series[:7], device="cuda"), wc.pairwise(series, series[:7]))
    assert len(launches) > 20
    with pytest.raises(ValueError, match="GB on the GPU"):
        wc.pairwise(series.repeat(9, axis=1), device="cuda")


@pytest.mark.parametrize(
    ("metric", "params", "channels"),
    [
        ("dtw", {"psi": 1}, 2),
        ("msm", {"radius": 2}, 2),
        ("wddtw", {}, 1),
        ("soft_dtw", {}, 2),
        ("soft_dtw_divergence", {"window": 0.4}, 1),
    ],
)
def test_kmeans_is_the_cpus_and_sends_its_data_once(metric, params, channels, monkeypatch):
    series, _ = shapes(6 * SCALE, 9, channels, unequal=True)
    sent, upload = [], launcher.cuda.to_device
    monkeypatch.setattr(
        launcher.cuda, "to_device", lambda array: sent.append((array.dtype, array.size)) or upload(array)
    )
    monkeypatch.setattr(launcher, "MOST_THREADS", 2 * SCALE)
    settings = {"metric_params": params, "n_init": 1, "max_iter": 2, "random_state": 0}
    weights = 1 + np.arange(len(series)) % 2
    there, here = (
        wc.KMeans(2, metric, device=device, **settings).fit(series, sample_weight=weights) for device in ("cuda", "cpu")
    )
    assert_array_equal(there.labels_, here.labels_)
    assert_allclose(np.hstack(there.cluster_centers_), np.hstack(here.cluster_centers_), atol=1e-4)
    longest = max(one.shape[-1] for one in series) - 2 * (metric == "wddtw")
    assert sent.count((np.float64, len(series) * channels * (longest + 1))) == 1
