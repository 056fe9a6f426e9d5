"""Cluster time series by shape."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Numba and scikit-learn take a second to import, so each name is loaded on first use.
_HOMES = {
    "data.checks": ["InputError"],
    "data.collection": ["Collection"],
    "data.reading": ["read"],
    "data.transformers": ["FillGaps", "Resample", "Split", "ZNormalise"],
    "averaging.lookup": ["average"],
    "clusterers.agglomerative": ["Agglomerative"],
    "clusterers.graph": ["GraphClustering"],
    "clusterers.minibatch": ["MiniBatchKMeans"],
    "clusterers.mds": ["MDSClustering"],
    "clusterers.relational": ["RelationalKMeans"],
    "clusterers.kmeans": ["KASBA", "KMeans", "KShape", "KSpectralCentroid"],
    "clusterers.kmedoids": ["KMedoids"],
    "engine.values": ["exp", "least", "most", "sqrt", "where"],
    "measures.alignment": ["Alignment"],
    "measures.base": ["parameter", "register"],
    "measures.distances": ["align", "distance", "pairwise"],
    "measures.elastic": ["Elastic"],
    "data.generators": ["make_process_pair", "make_shapes"],
    "evaluation.choosing": ["choose_k"],
    "evaluation.scores": ["clustering_accuracy", "davies_bouldin", "scores", "silhouette", "sim_index"],
    "report.plots": [f"plot_{what}" for what in ("alignment", "clusters", "cost_matrix", "dendrogram", "k", "map")],
    "workflow.clustering": ["cluster"],
    "workflow.result": ["Result"],
    "data.archive": ["load_dataset"],
    "evaluation.tuning": ["Tuned"],
    "evaluation.warping": ["warping_statistics"],
    "report.comparison_plots": [f"plot_{what}" for what in ("critical_difference", "heat_map", "violins", "wins")],
    "workflow.comparing": ["compare"],
    "workflow.comparison": ["Comparison", "read_results"],
    "workflow.model": ["Model", "load", "save"],
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'warpcluster' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"warpcluster.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
