"""Distances against the fastest peer, and 1-NN error rates against the archive's."""

import csv
import os
import subprocess
import sys
import tempfile

import numpy as np
from common import geometric_mean, row, table
from timing import timed

import warpcluster as wc

ELASTIC = ["dtw", "ddtw", "wdtw", "wddtw", "adtw", "lcss", "edr", "erp", "msm", "twe"]
OTHERS = ["soft_dtw", "soft_dtw_divergence", "sbd", "ksc"]


def race(peers, metric, series, window=None):
    """Our speed-up over the fastest peer, and the libraries whose answers match ours."""
    params = {} if window is None else {"window": window}
    wc.pairwise(series[:9], metric=metric, **params)
    ours, seconds = timed(lambda: wc.pairwise(series, metric=metric, n_jobs=1, **params))
    theirs = peers("pairwise", metric, series, window)
    fastest = min(theirs, key=lambda name: theirs[name][1])
    off_diagonal = ~np.eye(len(ours), dtype=bool)
    agree = [name for name, (matrix, _) in theirs.items() if np.allclose(ours[off_diagonal], matrix[off_diagonal])]
    return theirs[fastest][1] / seconds, fastest, agree


def race_all(peers, title, metrics, cases):
    table(title, "Measure", *cases, "Fastest peer", "Same answers as")
    ratios = {}
    for metric in metrics:
        speedups, fastest, agree = zip(*(race(peers, metric, *case) for case in cases.values()), strict=True)
        always = sorted(set.intersection(*map(set, agree)))
        row(metric, *speedups, ", ".join(sorted(set(fastest))), ", ".join(always) or "none")
        ratios[metric] = speedups
    elastic = [ratio for metric in metrics if metric in ELASTIC for ratio in ratios[metric]]
    print(f"\nElastic measures: geometric mean {geometric_mean(elastic):.1f}, least {min(elastic):.1f}.")


def distances(archive, peers):
    short, middle = archive.load("SyntheticControl")[0][::2], archive.load("OSULeaf")[0][:56]
    long = archive.load("Rock")[0][:24, :1500].copy()
    cases = {"300 × 60": (short,), "56 × 427": (middle,), "24 × 1,500": (long,)}
    race_all(peers, "pairwise: times faster than the fastest peer", ELASTIC + OTHERS, cases)
    cases = {name: (series, 0.1) for name, (series,) in cases.items()}
    race_all(peers, "With a 10% window", ELASTIC, cases)
    race_all(peers, "With 6 channels", ELASTIC, {"80 × 6 × 100": (archive.load("BasicMotions")[0],)})
    race_all(peers, "With unequal lengths", ELASTIC, {"100 × 29 to 361": (archive.load("PickupGestureWiimoteZ")[0],)})


def single(archive, peers):
    table("One pair: times faster", "Measure", "2,000 points, fastest peer", "50 points, aeon", "50 points, µs")
    x, y = archive.load("Rock")[0][:2, :2000].copy()
    a, b = archive.load("SyntheticControl")[0][:2, :50].copy()
    for metric in [*ELASTIC, "soft_dtw", "sbd", "ksc", "euclidean"]:
        wc.distance(x, y, metric)
        long = timed(lambda m=metric: wc.distance(x, y, m), 0.2)[1]
        short = timed(lambda m=metric: [wc.distance(a, b, m) for _ in range(100)], 0.2)[1] / 100
        fastest, aeon = min(peers("one_pair", metric, x, y, 1).values()), peers("one_pair", metric, a, b, 100)["aeon"]
        row(metric, fastest / long, aeon / short, short * 1e6)


def threads(archive, peers):
    table("pairwise on OSULeaf: two threads against one", "Measure", "Speed-up", "Identical")
    series = archive.load("OSULeaf")[0]
    for metric in ("dtw", "msm", "sbd"):
        one, two = (timed(lambda m=metric, n=n: wc.pairwise(series, metric=m, n_jobs=n), 4) for n in (1, 2))
        row(metric, one[1] / two[1], np.array_equal(one[0], two[0]))


def compiling(archive, peers):
    table("A new process, in seconds", "Job", "First", "Second", "First says it compiles", "Second does")
    jobs = {
        "pairwise": "wc.pairwise(X)",
        "KMedoids": "wc.KMedoids(3).fit(X)",
        "KMeans": "wc.KMeans(3).fit(X)",
        "KShape": "wc.KShape(3).fit(X)",
    }
    for name, job in jobs.items():
        code = f"import numpy as np, warpcluster as wc; X = np.random.default_rng(0).normal(size=(40, 30)); {job}"
        with tempfile.TemporaryDirectory() as empty:
            settings = {"env": os.environ | {"NUMBA_CACHE_DIR": empty}, "capture_output": True, "check": True}
            runs = [timed(lambda c=code, s=settings: subprocess.run([sys.executable, "-c", c], **s), 0) for _ in "12"]
        row(name, *(seconds for _, seconds in runs), *(b"compiling" in run.stderr for run, _ in runs))


def neighbours(archive, peers):
    with (archive.folder / "published" / "ucr_summary.csv").open(encoding="utf-8-sig") as stream:
        published = {line["Name"]: line["DTW (w=100)"] for line in csv.DictReader(stream)}
    table("1-NN with dtw: sets whose error rate differs from the archive's", "Set", "Ours", "Published")
    same = 0
    for name in archive.core:
        (train, known), (test, wanted) = (archive.load(name, [part]) for part in ("TRAIN", "TEST"))
        error = np.mean(known[wc.pairwise(test, train).argmin(axis=1)] != wanted)
        if abs(error - float(published[name])) < 1e-4:
            same += 1
        else:
            row(name, f"{error:.4f}", published[name])
    print(f"\n{same} of {len(archive.core)} agree to four decimals.")
