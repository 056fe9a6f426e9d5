"""Time and memory at a usual size, and at ten times that."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import row, table
from large import K, alone, shapes
from timing import timed

import warpcluster as wc

FEW_ROUNDS = {"n_init": 1, "max_iter": 5, "random_state": 0}


def _fit(model, count):
    return partial(model.fit, shapes(count)[0])


def _pairwise(count):
    return partial(wc.pairwise, shapes(count)[0])


def _long_pairs(length):
    return partial(wc.pairwise, shapes(30, length)[0])


def _long_average(length):
    return partial(wc.average, shapes(50, length)[0], max_iter=3)


def _silhouette(count):
    return partial(wc.silhouette, *shapes(count))


def _report(count):
    return wc.cluster(shapes(count)[0], K, method="kasba").report


def _read(rows):
    folder, places = tempfile.TemporaryDirectory(), np.arange(rows)
    times = np.datetime64("2026-01-01T00:00", "ms") + places % 1000 * np.timedelta64(1, "h")
    pl.DataFrame({"id": places // 1000, "time": times, "kWh": np.sin(places)}).write_csv(Path(folder.name) / "x.csv")
    return lambda: wc.read(Path(folder.name) / "x.csv")


# What makes the job, its usual size, and how many times longer the manual says that ten times the size takes.
JOBS = {
    "pairwise, series": (_pairwise, 500, 100),
    "pairwise, length": (_long_pairs, 500, 100),
    "average, length": (_long_average, 300, 100),
    "DBA": (partial(_fit, wc.KMeans(K, "dtw", **FEW_ROUNDS)), 10_000, 10),
    "k-Shape": (partial(_fit, wc.KShape(K, **FEW_ROUNDS)), 10_000, 10),
    "KASBA": (partial(_fit, wc.KASBA(K, **FEW_ROUNDS)), 10_000, 10),
    "k-medoids": (partial(_fit, wc.KMedoids(K, random_state=0)), 6000, 10),
    "Graph, approximate": (partial(_fit, wc.GraphClustering(K, search="approximate", random_state=0)), 3000, 32),
    "MDS": (partial(_fit, wc.MDSClustering(K, variance=0.9, random_state=0)), 3000, 10),
    "Agglomerative": (partial(_fit, wc.Agglomerative(K)), 6000, 10),
    "silhouette": (_silhouette, 6000, 10),
    "report": (_report, 5000, 10),
    "read, rows": (_read, 500_000, 10),
}


def _seconds(name, size):
    make, usual, _ = JOBS[name]
    make(usual)()  # compiles
    return timed(make(size), 0)[1]


def growth(archive, peers):
    columns = ("Usual size", "Seconds", "Times longer at 10×", "Stated, at most", "Peak, GB", "At 10×")
    table("Ten times the size", "Job", *columns)
    for name, (_, usual, stated) in JOBS.items():
        (short, small), (long, large) = (alone(_seconds, name, size) for size in (usual, 10 * usual))
        row(name, f"{usual:,}", short, long / short, stated, small, large)
