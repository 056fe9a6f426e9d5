"""The default method's quality and time, and how well and fast ALSCAL converges."""

import numpy as np
from common import row, table
from scipy.optimize import minimize
from sklearn.metrics import adjusted_rand_score
from timing import timed

import warpcluster as wc
from warpcluster.clusterers.embedding import squared_distances


def default(archive, peers):
    def merged(name, is_k_given=True):
        series, classes = sets[name]
        return adjusted_rand_score(classes, wc.cluster(series, len(set(classes)) if is_k_given else "auto").labels)

    def unseen(name):
        (train, known), (test, wanted) = (archive.load(name, [part]) for part in ("TRAIN", "TEST"))
        return adjusted_rand_score(wanted, wc.cluster(train, len(set(known))).predict(test))

    table("wc.cluster on the core sets: mean ARI", "Protocol", "Odd sets (chosen on)", "Even sets", "All", "Seconds")
    sets = {name: archive.load(name, normalise=False) for name in archive.core}
    merged(archive.core[0])
    for title, score in {
        "Merged": merged,
        "TEST": unseen,
        'Merged, k="auto"': lambda name: merged(name, False),
    }.items():
        scores, seconds = timed(lambda score=score: np.array([score(name) for name in archive.core]), 0)
        row(title, scores[::2].mean(), scores[1::2].mean(), scores.mean(), seconds)


def least_stress(squares, start):
    def stress_and_gradient(flat):
        points = flat.reshape(start.shape)
        residuals = squared_distances(points) - squares
        return (residuals**2).sum() / 2, 4 * (residuals.sum(axis=1)[:, None] * points - residuals @ points).ravel()

    options = {"maxiter": 1500, "ftol": 1e-12, "gtol": 0}
    return minimize(stress_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options).fun


def alscal(archive, peers):
    table(
        "ALSCAL at 60% of the variance",
        "Set",
        "Constant",
        "Dimensions",
        "S-stress above L-BFGS's",
        "Time over classical",
    )
    for name in ("Plane", "Trace", "SyntheticControl", "CBF"):
        series, classes = archive.load(name, normalise=False)
        for constant in (False, True):
            settings = {"n_clusters": len(set(classes)), "variance": 0.6, "additive_constant": constant, "n_jobs": 1}
            wc.MDSClustering(**settings).fit(series[:40])
            models = [wc.MDSClustering(embedding=how, **settings) for how in ("classical", "alscal")]
            plain, fitted = (timed(lambda m=model, s=series: m.fit(s))[1] for model in models)
            squares = wc.pairwise(series, metric="dtw_symmetric2") ** 2 + models[0].additive_constant_ * (
                1 - np.eye(len(series))
            )
            excess = models[1].stress_ / least_stress(squares, models[0].embedding_) - 1
            row(name, constant, models[1].n_components_, f"{excess:+.2%}", fitted / plain)
