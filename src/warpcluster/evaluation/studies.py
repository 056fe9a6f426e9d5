"""The papers' experiments, with their settings."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from warpcluster.data.archive import Dataset
from warpcluster.data.generators import PROCESS_PAIRS, make_process_pair


class Study(NamedTuple):
    methods: dict[str, dict[str, Any]]
    protocol: str
    normalise: Any = True
    seeds: int = 1
    score: str = "ari"
    datasets: Callable[[], list[Dataset]] | None = None  # if it makes its own


# Holder, Middlehurst and Bagnall 2024.
_REVIEW_PARAMETERS: dict[str, dict[str, float]] = {
    **{name: {} for name in ("euclidean", "ddtw", "wdtw", "wddtw", "erp", "msm")},
    **{name: {"epsilon": 0.05} for name in ("lcss", "edr")},
    "dtw": {"window": 0.2},
    "twe": {"nu": 0.05},
}
_REVIEW_METHODS: dict[str, dict[str, Any]] = {
    "kmeans": {"method": "kmeans", "average": "resampled_mean", "inertia": "sum", "max_iter": 300},
    "kmedoids": {"method": "alternate"},
}


def _review(kind: str, metric: str, parameters: dict[str, float] | None = None, **more: Any) -> dict[str, Any]:
    chosen = _REVIEW_PARAMETERS[metric] if parameters is None else parameters
    return _REVIEW_METHODS[kind] | {"metric": metric, "metric_params": chosen} | more


def _named(*names: str, **more: Any) -> dict[str, dict[str, Any]]:
    return {name: _review(*name.split("-"), **more) for name in names}  # type: ignore[arg-type]


_PAIRINGS = _named(*map("-".join, itertools.product(_REVIEW_METHODS, _REVIEW_PARAMETERS)))
_BASELINE = {"single-cluster": {"method": "kmeans", "metric": "euclidean", "n_clusters": 1, "n_init": 1}}
_TUNED = ("kmeans-dtw", "kmedoids-msm", "kmedoids-twe", "kmedoids-wdtw", "kmedoids-erp")
_CONSTRAINTS: dict[str, dict[str, Any]] = {
    "dtw5": {"window": 0.05},
    "dtw20": {"window": 0.2},
    "dtw100": {},
    "itakura": {"itakura_max_slope": 2},
    "psi": {"window": 0.2, "psi": 5},
}

# Holder, Bagnall and Lines 2024, whose inertia is a sum of squares; dtw is one already.
_VARIANTS: dict[str, dict[str, Any]] = {
    "euclidean": {"metric": "euclidean"},
    "dtw": {"metric": "dtw", "average": "resampled_mean"},
    "msm": {"metric": "msm", "average": "resampled_mean", "inertia": "squares"},
    "dba": {"metric": "dtw"},
    "soft-dba": {"metric": "soft_dtw"},
    "k-shape": {"metric": "sbd", "inertia": "squares"},
    "k-sc": {"metric": "ksc"},
}
_EUCLIDEAN = {"method": "kmeans", "metric": "euclidean"}
_STARTS: dict[str, dict[str, Any]] = {
    **{
        f"{init}-x{restarts}": {"init": init, "n_init": restarts}
        for init in ("sample", "random_values")
        for restarts in (1, 10)
    },
    "farthest_first-x1": {"init": "farthest_first", "n_init": 1},
}

# The ALSCAL paper, whose classical scaling has the additive constant.
_PROCEDURES: dict[str, dict[str, Any]] = {
    "kmeans": {"additive_constant": True},
    "alscal": {"embedding": "alscal"},
    "mixture": {"additive_constant": True, "model": "gmm"},
}


_OTHER_CONSTANT: dict[str, dict[str, Any]] = {
    "kmeans-100-no-constant": {"method": "mds"},
    "alscal-60-constant": {"method": "alscal", "additive_constant": True},
}


def _embeddings(shares: tuple[int, ...], normalize: bool = True) -> dict[str, dict[str, Any]]:
    common = {"method": "mds", "metric_params": {"normalize": normalize}}
    return {
        f"{name}-{share}" + "-plain" * (not normalize): common | settings | {"variance": share / 100}
        for name, settings in _PROCEDURES.items()
        for share in shares
    }


def simulated_processes(repeats: int = 10) -> list[Dataset]:
    cases = itertools.product(range(repeats), PROCESS_PAIRS, itertools.product(range(100, 501, 100), repeat=2))
    return [
        Dataset.of(
            f"{pair} {lengths[0]} {lengths[1]} {repeat}",
            make_process_pair(pair, (lengths[0], lengths[1]), random_state=seed),
        )
        for seed, (repeat, pair, lengths) in enumerate(cases)
    ]


STUDIES = {
    "review": Study(_PAIRINGS | _BASELINE, "split"),
    "review-stiffness": Study(
        {f"{kind}-twe": _review(kind, "twe", {"nu": 0.001}) for kind in _REVIEW_METHODS}, "split"
    ),
    "review-raw": Study(_PAIRINGS | _BASELINE, "split", normalise=False),
    "review-starts": Study(
        {
            f"{kind}-{metric}-{init}": _review(kind, metric, init=init)
            for kind, metric in itertools.product(_REVIEW_METHODS, ("euclidean", "dtw", "msm"))
            for init in ("sample", "partition", "k-means++")
        },
        "split",
    ),
    "review-windows": Study(
        {f"kmeans-{name}": _review("kmeans", "dtw", given) for name, given in _CONSTRAINTS.items()}
        | _named("kmeans-euclidean", "kmeans-msm"),
        "split",
    ),
    "review-dba": Study(
        {f"kmeans-{average}": _review("kmeans", "dtw", average=average) for average in ("dba", "ssg")}
        | _named("kmeans-dtw", "kmedoids-dtw", "kmeans-msm", "kmedoids-msm"),
        "split",
    ),
    "review-tuning": Study(
        _named(*_TUNED) | {f"{name}-tuned": one for name, one in _named(*_TUNED, tune=True).items()}, "split"
    ),
    "review-warping": Study(
        {"kmeans-dtw5": _review("kmeans", "dtw", {"window": 0.05}, warping=True)}
        | _named("kmeans-dtw", "kmeans-msm", "kmeans-twe", warping=True),
        "split",
    ),
    "lloyd-starts": Study({name: _EUCLIDEAN | settings for name, settings in _STARTS.items()}, "merged", seeds=10),
    "lloyd-iterations": Study(
        {"euclidean": _EUCLIDEAN | {"n_init": 1, "max_iter": 10_000, "tol": 0}}, "merged", seeds=10, score="iterations"
    ),
    "lloyd-variants": Study({name: {"method": "kmeans"} | settings for name, settings in _VARIANTS.items()}, "both"),
    "alscal": Study(
        _embeddings((60, 70, 80, 90, 100)) | _OTHER_CONSTANT,
        "merged",
        normalise=False,
        score="sim",
    ),
    "alscal-simulated": Study(
        _embeddings((60, 100)) | _embeddings((60, 100), False),
        "merged",
        normalise=False,
        score="sim",
        datasets=simulated_processes,
    ),
}
