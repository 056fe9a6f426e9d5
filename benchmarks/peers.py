"""The other libraries. This file runs in their environment, and answers pickled calls on its standard streams."""

import os
import pickle
import sys
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
from timing import timed

# Our defaults, in each library's words.
AEON = {"edr": {"epsilon": 0.25}, "sbd": {"standardize": False}}
TSDISTANCES = {
    **{name: {} for name in ("dtw", "ddtw", "msm", "sbd")},
    **{name: {"g": 0.05} for name in ("wdtw", "wddtw")},
    "adtw": {"warp_penalty": 1.0},
    "lcss": {"epsilon": 1.0},
    "erp": {"gap_penalty": 0.0},
    "twe": {"stiffness": 0.001, "penalty": 1.0},
}


def _matrix_functions(metric, series, window):
    """For each library that has this measure on such data, a function from series to their matrix."""
    import aeon.distances
    import tsdistances
    import tslearn.metrics
    from dtaidistance import dtw, dtw_ndim
    from tslearn.utils import to_time_series_dataset

    def time_first(some):
        return to_time_series_dataset([one.T for one in some])

    found, flat, length = {}, series[0].ndim == 1, series[0].shape[-1]
    band = {} if window is None else {"window": window}
    radius = None if window is None else int(window * length)
    if function := getattr(aeon.distances, metric.replace("ksc", "shift_scale_invariant") + "_pairwise_distance", None):
        shift = {"max_shift": length} if metric == "ksc" else {}
        found["aeon"] = lambda some: function(some, **AEON.get(metric, {}), **band, **shift)
    if metric in TSDISTANCES and flat:
        rust = getattr(tsdistances, metric.replace("sbd", "sb") + "_distance")
        width = {} if window is None else {"band": window}
        found["tsdistances"] = lambda some: _rust_matrix(partial(rust, **TSDISTANCES[metric], **width, par=False), some)
    if metric == "dtw":
        cells = {} if window is None else {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": radius}
        found["tslearn"] = lambda some: tslearn.metrics.cdist_dtw(time_first(some), **cells) ** 2
        fast = (dtw if flat else dtw_ndim).distance_matrix_fast
        reach = None if window is None else radius + 1
        found["dtaidistance"] = lambda some: fast([x.T.copy() for x in some], window=reach, parallel=False) ** 2
    if metric.startswith("soft_dtw") and window is None:
        soft = tslearn.metrics.cdist_soft_dtw if metric == "soft_dtw" else tslearn.metrics.cdist_soft_dtw_normalized
        found["tslearn"] = lambda some: soft(time_first(some))
    return found


def _rust_matrix(function, series):
    """tsdistances takes unequal lengths one pair at a time."""
    if isinstance(series, np.ndarray):
        return np.array(function(series))
    half = np.zeros((len(series), len(series)))
    for i, j in zip(*np.triu_indices(len(series), 1), strict=True):
        half[i, j] = function(series[i], series[j])
    return half + half.T


def pairwise(metric, series, window=None):
    """Each library's matrix and time."""
    results = {}
    for name, function in _matrix_functions(metric, series, window).items():
        function(series[:2] if isinstance(series, list) else series[:2, ..., :100].copy())
        results[name] = timed(lambda function=function: function(series))
    return results


def one_pair(metric, x, y, repeats):
    """Each library's time for one call."""
    import aeon.distances
    import tsdistances
    import tslearn.metrics
    from dtaidistance import dtw

    calls = {}
    if function := getattr(aeon.distances, metric.replace("ksc", "shift_scale_invariant") + "_distance", None):
        settings = {"max_shift": len(x)} if metric == "ksc" else AEON.get(metric, {})
        calls["aeon"] = lambda: function(x, y, **settings)
    if metric in TSDISTANCES:
        rust = getattr(tsdistances, metric.replace("sbd", "sb") + "_distance")
        calls["tsdistances"] = lambda: rust(x, y, **TSDISTANCES[metric], par=False)
    if metric == "dtw":
        calls |= {"tslearn": lambda: tslearn.metrics.dtw(x, y), "dtaidistance": lambda: dtw.distance_fast(x, y)}
    if metric == "soft_dtw":
        calls["tslearn"] = lambda: tslearn.metrics.soft_dtw(x, y)
    for call in calls.values():
        call()
    return {name: timed(lambda c=call: [c() for _ in range(repeats)], 0.2)[1] / repeats for name, call in calls.items()}


def _estimator(library, method, k, restarts, seed, start):
    import aeon.clustering as aeon
    import sklearn.cluster
    import tslearn.clustering as tslearn

    common = {"n_clusters": k, "random_state": seed}
    each = common | {"n_init": restarts} | start
    lloyd = {"init": "random", "max_iter": 50} | each
    if library == "scikit-learn":
        return sklearn.cluster.KMeans(**lloyd)
    if library == "tslearn" and method == "k-Shape":
        return tslearn.KShape(**each)
    if library == "tslearn":
        return tslearn.TimeSeriesKMeans(metric={"DBA": "dtw", "soft-DBA": "softdtw"}[method], **lloyd)
    return {
        "DBA": lambda: aeon.TimeSeriesKMeans(distance="dtw", averaging_method="ba", **lloyd),
        "MSM mean": lambda: aeon.TimeSeriesKMeans(distance="msm", averaging_method="mean", **lloyd),
        "MSM barycentre": lambda: aeon.TimeSeriesKMeans(distance="msm", averaging_method="ba", **lloyd),
        "KASBA": lambda: aeon.KASBA(**common),
        "k-Shape": lambda: aeon.KShape(**each),
        "k-SC": lambda: aeon.KSpectralCentroid(**each),
        "PAM": lambda: aeon.TimeSeriesKMedoids(method="pam", **each),
        "CLARA": lambda: aeon.TimeSeriesCLARA(**each),
    }[method]()


def _shaped(library, series):
    return {"aeon": series[:, None], "tslearn": series[:, :, None]}.get(library, series).copy()


def _fastest(*calls):
    for call in calls:
        call()
    return min(timed(call, 0.3)[1] for call in calls)


def align(metric, x, y):
    import aeon.distances
    import tslearn.metrics
    from dtaidistance import dtw

    others = [partial(tslearn.metrics.dtw_path, x, y), partial(dtw.warping_path_fast, x, y)] * (metric == "dtw")
    return _fastest(partial(getattr(aeon.distances, f"{metric}_alignment_path"), x, y), *others)


def average(series):
    from aeon.clustering.averaging import elastic_barycenter_average
    from tslearn.barycenters import dtw_barycenter_averaging

    series = series.reshape(len(series), -1, series.shape[-1])
    return _fastest(
        partial(elastic_barycenter_average, series), partial(dtw_barycenter_averaging, series.transpose(0, 2, 1))
    )


def predict(library, method, series, k):
    model = _estimator(library, method, k, 1, 0, {}).fit(_shaped(library, series))
    return _fastest(partial(model.predict, _shaped(library, series[:1])))


def fit(library, method, series, k, restarts, seed, start, budget=0.3):
    """The centres and the time. `start` may hold the first centres, as `init`."""

    def run():
        given = {name: _shaped(library, centres) for name, centres in start.items()}
        return _estimator(library, method, k, restarts, seed, given).fit(_shaped(library, series))

    model, seconds = timed(run, budget)
    centres = model.cluster_centers_ if hasattr(model, "cluster_centers_") else model.cluster_centres_
    return np.reshape(centres, (k, -1)), seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints can spoil an answer
    with suppress(EOFError):
        while True:
            name, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(globals()[name](*arguments), answers)
            answers.flush()
