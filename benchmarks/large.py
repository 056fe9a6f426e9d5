"""Many series, long series and several workers, on warped and noisy shapes."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from common import row, table
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score as ari
from timing import timed

import warpcluster as wc
from warpcluster.data.arrays import as_collection

K = 8


def shapes(count, length=48):
    return wc.make_shapes(count, length, classes=K, noise=0.55, random_state=0)


def alone(function, *arguments):
    """Its result, and the peak memory in GB of a process that does nothing else."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _dba(count):
    (series, classes), model = shapes(count), wc.KMeans(K, "dtw", n_init=1, random_state=0)
    model.fit(series[:500])
    seconds = timed(lambda: model.fit(series), 0)[1]
    return seconds, model.n_iter_, seconds / model.n_iter_, ari(classes, model.labels_), series.nbytes / 1e9


def dba(archive, peers):
    table("DBA k-means, one start", "Series", "Seconds", "Iterations", "Each, s", "ARI", "Data, GB", "Peak, GB")
    for count in (30_000, 300_000):
        figures, peak = alone(_dba, count)
        row(f"{count:,} × 48", *figures, peak)


def _default(count, length):
    series, classes = shapes(count, length)
    wc.cluster(series[:50, :48])
    result, seconds = timed(lambda: wc.cluster(series), 0)
    return seconds, result.k, ari(classes, result.labels), result.model.preparation.coarsening


def _default_beside_exact(count, length, affordable):
    table(
        "wc.cluster with its defaults",
        "Series",
        "Seconds",
        "k",
        "ARI",
        "Coarsened by",
        "Peak, GB",
        "ARI, exact on a sample",
    )
    (figures, peak), (series, classes) = alone(_default, count, length), shapes(affordable, length)
    row(
        f"{count:,} × {length:,}",
        *figures,
        peak,
        f"{ari(classes, wc.cluster(series, coarsen=1).labels):.3f} ({affordable:,})",
    )


def million(archive, peers):
    _default_beside_exact(1_000_000, 48, 4000)


def long(archive, peers):
    _default_beside_exact(2000, 5000, 200)


def routes(archive, peers):
    table(
        "Each route on 20,000 × 48, beside the exact method on 4,000: means over seeds and samples",
        "Method",
        "Seconds",
        "ARI",
        "Exact ARI",
    )
    series, classes = shapes(20_000)
    pairs = {
        "Euclidean k-means, for scale": (wc.KMeans(K, "euclidean"), {}),
        "Graph, approximate neighbours": (wc.GraphClustering(K), {}),
        "Graph, sample": (wc.GraphClustering(K, sample_size=4000), {}),
        "MDS, landmarks": (wc.MDSClustering(K, variance=0.9), {"sample_size": None}),
        "Relational k-means, sample": (wc.RelationalKMeans(K), {}),
        "k-medoids, CLARA": (wc.KMedoids(K), {}),
        "Mini-batch DBA": (wc.MiniBatchKMeans(K, "dtw"), {}),
    }
    for name, (model, settings) in pairs.items():
        runs = []
        for seed in range(20 if isinstance(model, wc.KMeans) else 5):  # the ARI of k-means varies most
            sample = slice(seed % 5 * 4000, (seed % 5 + 1) * 4000)
            exact = clone(model.set_params(random_state=seed)).set_params(**settings).fit_predict(series[sample])
            labels, seconds = timed(partial(model.fit_predict, series), 0)
            runs.append((seconds, ari(classes, labels), ari(classes[sample], exact)))
        row(name, np.median(runs, axis=0)[0], *np.mean(runs, axis=0)[1:])


def crop(archive, peers):
    table("The graph on Crop's 24,000 series", "Search", "Seconds", "ARI, mean of 5 seeds", "Least", "Most")
    series, classes = archive.load("Crop")
    wc.GraphClustering(24, search="approximate").fit(series[:2000])
    for search in ("auto", "exact"):
        # The seed does not affect the exact neighbours, so only its first fit finds them, and only that is timed.
        given = as_collection(series).shared() if search == "exact" else series
        models = [wc.GraphClustering(24, search=search, random_state=seed) for seed in range(5)]
        runs = [timed(partial(model.fit_predict, given), 0) for model in models]
        scores = [ari(classes, labels) for labels, _ in runs]
        row(search, runs[0][1], np.mean(scores), min(scores), max(scores))


def workers(archive, peers):
    import dask.array as da
    from dask.distributed import Client, LocalCluster

    series, longer = shapes(6000, 400)[0], shapes(6000, 800)[0]
    settings = {"n_clusters": 4, "metric": "dtw", "max_iter": 4, "random_state": 0}

    def restarts(client):
        return wc.KMeans(n_init=4, client=client, **settings).fit_predict(series[:1500])

    def on_array(values, client):
        given = da.from_array(values, chunks=(3000, -1)) if client else values
        return wc.KMeans(n_init=1, client=client, **settings).fit_predict(given)

    jobs = {
        "pairwise, 1,000 × 400": lambda client: wc.pairwise(series[:1000], client=client),
        "DBA, 4 starts, 1,500 × 400": restarts,
        "DBA on a Dask array, 6,000 × 400": partial(on_array, series),
        "DBA on a Dask array, 6,000 × 800": partial(on_array, longer),
    }
    found = {name: [] for name in jobs}
    for count in (1, 2):
        with (
            LocalCluster(
                n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
            ) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            wc.KMeans(n_init=4, client=client, **settings).fit(series[:100])
            for name, job in jobs.items():
                found[name].append(timed(lambda job=job, client=client: job(client), 0))
    table("Single-threaded Dask workers", "Job", "One, s", "Two are faster by", "Same as a local run")
    for name, ((one, slow), (two, fast)) in found.items():
        row(name, slow, slow / fast, np.array_equal(one, two) and np.array_equal(two, jobs[name](None)))
