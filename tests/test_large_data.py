"""Batches, files larger than memory, and a real cluster of worker processes on this machine."""

import json
import os
import signal
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import warpcluster as wc
from warpcluster.cli.main import main
from warpcluster.clusterers import referenced
from warpcluster.data.arrays import as_collection
from warpcluster.engine import progress, workers
from warpcluster.measures import tiles
from warpcluster.measures.lookup import get_measure
from warpcluster.workflow.clustering import coarsening

SERIES, CLASSES = wc.make_shapes(240, 24, noise=0.5, random_state=0)


@pytest.mark.parametrize("kind", [wc.KMeans, wc.KShape, wc.KSpectralCentroid])
def test_partial_fit_learns_from_every_batch(kind):
    series, _ = wc.make_shapes(900, noise=0.3, random_state=0)
    model = kind(3, random_state=0).partial_fit(series[:30])
    first = model.score(series)
    for batch in np.split(series[30:], 10):
        model.partial_fit(batch)
    assert model.score(series) > first
    assert model.score(series) > 1.1 * clone(model).fit(series).score(series)
    assert_array_equal(model.labels_, model.predict(batch))


def test_partial_fit_with_the_mean_is_a_running_mean():
    model = wc.KMeans(1, "euclidean")
    for batch in np.array_split(SERIES, 7):
        model.partial_fit(batch)
    assert_allclose(model.cluster_centers_[0], SERIES.mean(axis=0))


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", wc.make_shapes(4000, 200, random_state=0)[0])
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    model = wc.MiniBatchKMeans(3, "dtw", {"radius": 2}, n_init=1, batch_size=300, random_state=0).fit(mapped)
    tracemalloc.start()
    clone(model).fit(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2


def test_long_series_are_coarsened_by_the_stated_rule(tmp_path):
    def factor(count, length, **params):
        return coarsening(as_collection(np.zeros((count, length))), get_measure("msm", params))

    assert [factor(2000, 5000), factor(2000, 700), factor(2000, 5000, window=0.005), factor(100_000, 200)] == [
        8,
        1,
        1,
        1,
    ]
    result = wc.cluster(SERIES.repeat(5, axis=1), 3, coarsen=5)
    result.save(tmp_path / "m.wcm")
    assert "every 5 points were averaged" in " ".join(result.notes)
    assert_array_equal(wc.load(tmp_path / "m.wcm").predict(SERIES.repeat(5, axis=1)), wc.cluster(SERIES, 3).labels)


@pytest.mark.parametrize(("metric", "others"), [("msm", None), ("ksc", None), ("soft_dtw_divergence", SERIES[:70])])
def test_a_matrix_on_disk_resumes(tmp_path, monkeypatch, metric, others):
    monkeypatch.setattr(tiles, "_LONGEST_SIDE", 50)
    counts = []

    def interrupt(stage, done, total):
        counts.append(total)
        if len(counts) in (3, 4):
            raise KeyboardInterrupt

    for series in (SERIES, SERIES + 1):  # the second must not take up the first one's work
        with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
            wc.pairwise(series, others, metric, out=tmp_path / "d.npy")
    assert not (tmp_path / "d.npy").exists()
    with progress.listening(interrupt):
        found = wc.pairwise(SERIES, others, metric, out=tmp_path / "d.npy")
    assert counts[0] == counts[3] == counts[-1] + 3
    assert_array_equal(found, wc.pairwise(SERIES, others, metric))


@pytest.fixture(scope="module")
def cluster():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings, silence_logs=50) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(cluster, monkeypatch):
    """It sends even these small jobs to the workers, and checks that it did."""
    sent, submit = [], workers.submit
    monkeypatch.setattr(workers, "LEAST_SECONDS", 0)
    monkeypatch.setattr(workers, "submit", lambda *task, **wish: sent.append(1) or submit(*task, **wish))
    monkeypatch.setattr(referenced, "_BLOCK_ENTRIES", 5000)
    yield cluster
    assert sent


@pytest.mark.xdist_group("dask")
class TestOnWorkers:
    def test_pairwise(self, client):
        ragged = [one[: 10 + at % 14] for at, one in enumerate(SERIES)]
        for given in ((ragged, None, "twe"), (SERIES, SERIES[:5], "ksc")):
            assert_array_equal(wc.pairwise(*given, client=client), wc.pairwise(*given))

    @pytest.mark.parametrize(
        "model",
        [
            wc.KMeans(3, n_init=3),
            wc.KMeans(3, "dtw", n_init=1),
            wc.KASBA(3),
            wc.KMedoids(3),
            wc.GraphClustering(3, sample_size=100),
        ],
    )
    def test_estimators(self, client, model):
        model.set_params(random_state=0)
        assert_array_equal(clone(clone(model).set_params(client=client)).fit_predict(SERIES), model.fit_predict(SERIES))

    @pytest.mark.parametrize(
        "model",
        [
            wc.KMeans(3, "euclidean", init="k-means++"),
            wc.KMeans(3, "dtw", init=np.stack([SERIES[0], SERIES[1], SERIES[2] + 1000])),
            wc.KMeans(3, "ddtw", init="partition"),
            wc.KMeans(3, "soft_dtw_divergence", init="random_values"),
            wc.KShape(3),
            wc.KSpectralCentroid(3),
        ],
    )
    def test_a_dask_array(self, client, model):
        array, weights = da.from_array(SERIES, chunks=(100, 10)), 1 + np.arange(240) % 3
        here = model.set_params(n_init=1, max_iter=4, random_state=0).fit(SERIES, sample_weight=weights)
        there = clone(model).set_params(client=client).fit(array, sample_weight=weights)
        assert_array_equal(there.labels_, here.labels_)
        assert_allclose(there.cluster_centers_, here.cluster_centers_, atol=1e-4)
        assert_array_equal(there.predict(array), here.labels_)

    def test_only_centres_and_sums_travel_in_the_loop(self, client, monkeypatch):
        from dask.sizeof import sizeof

        sizes, gather = [], client.gather
        monkeypatch.setattr(
            client,
            "gather",
            lambda futures, **named: (found := gather(futures, **named), sizes.append(sizeof(found)))[0],
        )
        array = da.random.default_rng(0).normal(size=(20_000, 8), chunks=(10_000, 8))
        wc.KMeans(2, "dtw", n_init=1, max_iter=3, client=client).fit(array)
        assert max(sizes[:-1]) < 5000 < sizes[-1]  # the last is the labels

    def test_a_gap_in_a_dask_array_is_named(self, client):
        broken = SERIES.copy()
        broken[205, 3] = np.nan
        with pytest.raises(ValueError, match="series 205 has NaN at position 3"):
            wc.KMeans(3, client=client).fit(da.from_array(broken, chunks=(100, 24)))

    def test_the_command(self, client, tmp_path, capsys):
        np.save(tmp_path / "x.npy", SERIES)
        with pytest.raises(SystemExit):
            main(f"fit {tmp_path}/x.npy -k 3 -o {tmp_path} --json --scheduler {client.scheduler.address}".split())
        assert json.loads(capsys.readouterr().out)["sizes"] == wc.cluster(SERIES, 3).model.sizes

    def test_a_comparison_with_a_time_limit(self, client):
        sets = {"small": (SERIES, CLASSES), "large": wc.make_shapes(40, 30_000, random_state=0)}
        wc.compare({"warm": sets["small"]}, "kmedoids", client=client)
        small, large = wc.compare(sets, "kmedoids", client=client, time_limit=4).table.to_dicts()
        assert small["labels"] == wc.cluster(SERIES, 3, method="kmedoids").labels.tolist()
        assert "time limit" in large["error"]

    def test_killing_a_worker_changes_nothing(self, client):
        victims, model = list(client.run(os.getpid).values())[:1], wc.KMeans(6, "dtw", n_init=1, random_state=0)

        def kill(stage, done, total):
            if done == 2:
                os.kill(victims.pop(), signal.SIGKILL)

        with progress.listening(kill):
            labels = clone(model).set_params(client=client).fit_predict(SERIES)
        assert not victims
        assert_array_equal(labels, model.fit_predict(SERIES))
