"""Whole fits against the faster of aeon and tslearn, and their quality against published scores."""

import numpy as np
from common import geometric_mean, row, table
from sklearn.metrics import adjusted_rand_score
from timing import timed

import warpcluster as wc

# Ours, and the libraries that have the same method.
METHODS = {
    "DBA": (lambda **given: wc.KMeans(metric="dtw", **given), ["tslearn", "aeon"]),
    "soft-DBA": (lambda **given: wc.KMeans(metric="soft_dtw", **given), ["tslearn"]),
    "MSM mean": (lambda **given: wc.KMeans(average="mean", **given), ["aeon"]),
    "MSM barycentre": (wc.KMeans, ["aeon"]),
    "KASBA": (wc.KASBA, ["aeon"]),
    "k-Shape": (wc.KShape, ["tslearn", "aeon"]),
    "k-SC": (wc.KSpectralCentroid, ["aeon"]),
    "PAM": (lambda **given: wc.KMedoids(method="pam", **given), ["aeon"]),
    # A start of aeon's CLARA is ten samples.
    "CLARA": (lambda n_init=1, **given: wc.KMedoids(method="clara", n_init=10 * n_init, **given), ["aeon"]),
}
SETS = ["GunPoint", "Plane", "Trace", "SyntheticControl", "CBF"]
SAME_START = ("DBA", "soft-DBA", "MSM mean", "MSM barycentre", "k-SC")
RESTARTS = {"k-Shape": 5}  # aeon starts it from random labels whatever it is given
SEEDS = (0, 1, 2)
PEER_LIMITS = {"k-SC": 30}  # seconds for one run; else 100
PUBLISHED_ARI = {"DBA": 0.290, "k-Shape": 0.290, "KASBA": 0.285, "k-SC": 0.256, "soft-DBA": 0.30}


def objective(model, series, centres):
    """Both sides are scored by this."""
    return model.measure_.loss(wc.pairwise(series, centres, model.measure_).min(axis=1)).sum()


def race(peers, method, make, libraries, series, k, restarts, seeds=SEEDS):
    """Our speed-up over the faster library, and our objective's excess over its: None if it was cut short."""
    starts = {seed: {} for seed in seeds}
    if method in SAME_START:  # with one start each, luck would swamp the comparison of objectives
        starts = {s: {"init": series[np.random.default_rng(s).choice(len(series), k, replace=False)]} for s in seeds}
    settings = {"n_clusters": k, "n_init": restarts, "n_jobs": 1}
    make(n_clusters=2, n_init=1).fit(series[:40])
    ours = [timed(lambda s=s: make(**settings, **starts[s], random_state=s).fit(series)) for s in seeds]
    theirs, bounds = None, []
    for library in libraries:
        peers("fit", library, method, series[:12], 2, 1, 0, {}, 0)
        runs = []
        # A library is stopped once it cannot be the faster one.
        left = sum(seconds for _, seconds in theirs) + 2 if theirs else np.inf
        for seed in seeds:
            limit = min(PEER_LIMITS.get(method, 100), left)
            run = peers("fit", library, method, series, k, restarts, seed, starts[seed], limit=limit)
            if run is None:
                bounds.append((sum(seconds for _, seconds in runs) + limit) / sum(one[1] for one in ours[: seed + 1]))
                break
            runs.append(run)
            left = max(left - run[1], 0)
        else:
            theirs = min(runs, theirs or runs, key=lambda runs: sum(seconds for _, seconds in runs))
    if theirs is None:
        return min(bounds), None
    our_cost = np.mean([objective(model, series, model.cluster_centers_) for model, _ in ours])
    their_cost = np.mean([objective(ours[0][0], series, centres) for centres, _ in theirs])
    return sum(run[1] for run in theirs) / sum(run[1] for run in ours), (our_cost - their_cost) / abs(their_cost)


def shown(ratio, excess):
    return f"over {ratio:.0f}" if excess is None else f"{ratio:.3g} ({excess:+.1%})"


def fits(archive, peers, methods=METHODS):
    table("Three seeds: times faster (objective above the peer's)", "Method", *SETS, "All")
    everything = []
    for method in methods:
        results = []
        for name in SETS:
            series, classes = archive.load(name)
            results.append(race(peers, method, *METHODS[method], series, len(set(classes)), RESTARTS.get(method, 1)))
        ratios, excesses = zip(*results, strict=True)
        overall = geometric_mean(ratios), np.mean([excess for excess in excesses if excess is not None])
        row(method, *(shown(*result) for result in (*results, overall)))
        everything += ratios
    print(f"\nGeometric mean {geometric_mean(everything):.1f}, least {min(everything):.1f}.")


def medoids(archive, peers):
    table("k-medoids with msm on CBF, each side's defaults", "aeon, s", "Times faster", "Our total", "aeon's total")
    series = archive.load("CBF")[0]
    wc.KMedoids(3).fit(series[:40])
    peers("fit", "aeon", "PAM", series[:12], 2, 1, 0, {}, 0)
    model, seconds = timed(lambda: wc.KMedoids(3, random_state=0, n_jobs=1).fit(series), 2)
    centres, their_seconds = peers("fit", "aeon", "PAM", series, 3, 10, 0, {}, limit=3600)
    row(their_seconds, their_seconds / seconds, f"{model.inertia_:.1f}", f"{objective(model, series, centres):.1f}")


def euclidean(archive, peers):
    table("Euclidean k-means, 10 starts", "Set", "Our time over scikit-learn's", "Objective above its")
    for name in [*SETS, "SwedishLeaf", "OSULeaf", "Crop"]:
        series, classes = archive.load(name)

        def make(**given):
            return wc.KMeans(metric="euclidean", **given)

        ratio, excess = race(peers, "Euclidean", make, ["scikit-learn"], series, len(set(classes)), 10)
        row(name, 1 / ratio, f"{excess:+.1%}")


def fit_threads(archive, peers):
    table("Default fits on OSULeaf: two threads against one", "Method", "Speed-up", "Same labels")
    series = archive.load("OSULeaf")[0]
    for method, (make, _) in METHODS.items():
        data = series[:, ::4] if method == "soft-DBA" else series
        make(n_clusters=2, n_init=1).fit(series[:40])
        models = [make(n_clusters=6, random_state=0, n_jobs=n_jobs) for n_jobs in (1, 2)]
        one, two = (timed(lambda m=model, d=data: m.fit_predict(d), 3) for model in models)
        row(method, one[1] / two[1], np.array_equal(one[0], two[0]))


def quality(archive, peers, methods=PUBLISHED_ARI):
    table("Mean ARI on the core sets, merged, one k-means++ start", "Method", "Ours", "Published", "Seeds", "Seconds")
    sets = [archive.load(name) for name in archive.core]
    for method in methods:
        seeds = range(1 if method == "soft-DBA" else 10)

        def scores(make=METHODS[method][0], seeds=seeds):
            return [
                adjusted_rand_score(classes, model.fit_predict(series))
                for series, classes in sets
                for model in (
                    make(n_clusters=len(set(classes)), init="k-means++", n_init=1, random_state=s) for s in seeds
                )
            ]

        found, seconds = timed(scores, 0)
        row(method, float(np.mean(found)), PUBLISHED_ARI[method], len(seeds), seconds / len(seeds))
