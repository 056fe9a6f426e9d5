"""Inputs that nothing was tuned to, each beside the fastest peer. The worst ratio comes first."""

import numpy as np
from common import row, table
from fits import METHODS
from timing import timed

import warpcluster as wc


def walks(*shape):
    return wc.ZNormalise().transform(np.random.default_rng(0).normal(size=shape).cumsum(axis=-1))


def width(archive, peers):
    found = {}

    def race(name, ours, theirs):
        ours()
        found[name] = theirs, timed(ours, 0.3)[1]

    uneven = [walks(1, length)[0] for length in np.geomspace(8, 2000, 40).astype(int)]
    matrices = {
        "10 × 100": (walks(10, 100), None),
        "3 × 300": (walks(3, 300), None),
        "800 × 8": (walks(800, 8), None),
        "3 × 10,000": (walks(3, 10_000), None),
        "30 × 30 channels × 60": (walks(30, 30, 60), None),
        "40 of lengths 8 to 2,000": (uneven, None),
        "60 × 500, 1% window": (walks(60, 500), 0.01),
    }
    for name, (series, window) in matrices.items():
        metrics = ["dtw", "msm", "twe"] + ["sbd", "euclidean"] * (window is None and series is not uneven)
        for metric in metrics:
            theirs = min(seconds for _, seconds in peers("pairwise", metric, series, window).values())
            params = {"window": window} if window else {}
            race(
                f"pairwise {metric}, {name}",
                lambda s=series, m=metric, p=params: wc.pairwise(s, metric=m, n_jobs=1, **p),
                theirs,
            )
    for length in (8, 1000):
        pair = walks(2, length)
        for metric in ("dtw", "msm"):
            race(
                f"align {metric}, {length:,} points",
                lambda p=pair, m=metric: wc.align(*p, m),
                peers("align", metric, *pair),
            )
    for shape in ((10, 50), (200, 8), (20, 30, 40)):
        series = walks(*shape)
        race(
            f"average dtw, {' × '.join(map(str, shape))}",
            lambda s=series: wc.average(s, max_iter=30, n_jobs=1),
            peers("average", series),
        )
    fits = {
        "10 × 50, k = 2": (walks(10, 50), 2),
        "600 × 24, k = 100": (walks(600, 24), 100),
        "50,000 × 8, k = 3": (walks(50_000, 8), 3),
    }
    for name, (series, k) in fits.items():
        for method in ["MSM mean", "KASBA", "k-Shape"] + ["DBA"] * (len(series) < 1000) + ["PAM"] * (len(series) < 100):
            make, libraries = METHODS[method]
            runs = []
            for library in libraries:
                peers("fit", library, method, series[:12], 2, 1, 0, {}, 0)
                runs.append(peers("fit", library, method, series, k, 1, 0, {}, limit=20))
            theirs = min(20 if run is None else run[1] for run in runs)
            race(
                f"{method}, {name}",
                lambda m=make, s=series, k=k: m(n_clusters=k, n_init=1, random_state=0, n_jobs=1).fit(s),
                theirs,
            )
    series = walks(40, 150)
    for method in ("DBA", "KASBA", "k-Shape"):
        make, libraries = METHODS[method]
        model = make(n_clusters=4, n_init=1).fit(series)
        race(
            f"{method}, predict one of 150 points",
            lambda m=model: m.predict(series[:1]),
            min(peers("predict", library, method, series, 4) for library in libraries),
        )
    table("Width of speed, one thread", "Job", "Fastest peer, ms", "Ours, ms", "Times faster")
    for name, (theirs, ours) in sorted(found.items(), key=lambda item: item[1][0] / item[1][1]):
        row(name, f"{1000 * theirs:,.2f}", f"{1000 * ours:,.3f}", theirs / ours)
