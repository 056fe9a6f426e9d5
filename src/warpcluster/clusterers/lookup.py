"""From a method's name to an estimator."""

from importlib import import_module
from typing import Any

from warpcluster.data.checks import InputError, check_choice

# The module, the class, and the settings that the name stands for.
METHODS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "graph": ("graph", "GraphClustering", {}),
    "kmeans": ("kmeans", "KMeans", {}),
    "dba": ("kmeans", "KMeans", {"metric": "dtw"}),
    "soft_dba": ("kmeans", "KMeans", {"metric": "soft_dtw"}),
    "kshape": ("kmeans", "KShape", {}),
    "ksc": ("kmeans", "KSpectralCentroid", {}),
    "kasba": ("kmeans", "KASBA", {}),
    "minibatch": ("minibatch", "MiniBatchKMeans", {}),
    "kmedoids": ("kmedoids", "KMedoids", {}),
    **{
        name: ("kmedoids", "KMedoids", {"method": name})
        for name in ("alternate", "pam", "fasterpam", "clara", "clarans")
    },
    "relational": ("relational", "RelationalKMeans", {}),
    "mds": ("mds", "MDSClustering", {}),
    "alscal": ("mds", "MDSClustering", {"embedding": "alscal", "variance": 0.6}),
    "agglomerative": ("agglomerative", "Agglomerative", {}),
}


def make_clusterer(method: Any, /, **settings: Any) -> Any:
    """A new estimator, from a name or a copy of another. A setting of None leaves the method's own."""
    from sklearn.base import clone

    if isinstance(method, str):
        module, kind, preset = METHODS[check_choice("method", method, METHODS)]
        estimator = getattr(import_module(f"warpcluster.clusterers.{module}"), kind)(**preset)
    elif hasattr(method, "get_params") and not isinstance(method, type):
        estimator = clone(method)
    else:
        raise InputError(
            f"method must be an estimator such as KMeans(), or one of {', '.join(METHODS)}; not {method!r}"
        )
    known, given = estimator.get_params(), {name: value for name, value in settings.items() if value is not None}
    if "metric" not in known and given.get("metric") == getattr(estimator, "metric", None):
        given.pop("metric", None)
    for name in given:
        if name not in known:
            raise InputError(f"{type(estimator).__name__} has no setting {name!r}; it takes {', '.join(known)}")
    return estimator.set_params(**given)
