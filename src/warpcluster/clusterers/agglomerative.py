"""Hierarchical clustering, on SciPy's linkage."""

from typing import Any

import numpy as np

from warpcluster.clusterers.dissimilarities import Dissimilarities
from warpcluster.clusterers.labels import by_first_member, margins, medoids_of
from warpcluster.clusterers.referenced import PerSeries, symmetric_matrix
from warpcluster.clusterers.relational import UnseenCentres
from warpcluster.data.checks import check_choice

_LINKAGES = {"average": np.mean, "complete": np.max, "single": np.min, "ward": None}


class Agglomerative(UnseenCentres):
    """Join the two nearest clusters again and again, until `n_clusters` are left.

    Parameters
    ----------
    n_clusters : int
    metric : str
        A name from docs/measures.md, or "precomputed" for an (n, n) matrix.
    linkage : "average", "complete", "single" or "ward"
        `predict` gives a new series to the cluster that this rule puts nearest.
    metric_params, sample_size, random_state, n_jobs, device, client
        As in `RelationalKMeans`. Random numbers are used only to sample.

    Attributes
    ----------
    labels_, confidence_, distances_, representative_indices_, cluster_centers_, route_
        As in `RelationalKMeans`; the representatives are medoids.
    linkage_matrix_ : (n - 1, 4) array
        The whole tree, as SciPy's `dendrogram` takes it.

    Examples
    --------
    >>> Agglomerative(2).fit_predict([[0, 1, 2], [5, 4, 3], [0, 1, 1, 2], [5, 4, 4, 3]]).tolist()
    [0, 1, 0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        metric: Any = "msm",
        linkage: str = "average",
        metric_params: dict[str, Any] | None = None,
        sample_size: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        client: Any = None,
    ) -> None:
        self.n_clusters, self.metric, self.linkage, self.metric_params = n_clusters, metric, linkage, metric_params
        self.sample_size, self.random_state, self.n_jobs, self.device = sample_size, random_state, n_jobs, device
        self.client = client

    def _fit(self, among: Dissimilarities, count: int, rng: np.random.Generator) -> PerSeries:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        rule, matrix = check_choice("linkage", self.linkage, _LINKAGES), symmetric_matrix(among, copies=4)
        condensed = squareform(matrix, checks=False)
        condensed = np.sqrt(self._squared(condensed)) if rule == "ward" else condensed
        self.linkage_matrix_ = linkage(condensed, rule) if len(matrix) > 1 else np.empty((0, 4))
        labels = _cut(self.linkage_matrix_, count)
        return self._place(self._keep_members(among, labels, medoids_of(matrix, labels), rng), labels)

    def _place(self, distances: np.ndarray, labels: np.ndarray | None = None) -> PerSeries:
        known, combine = self.reference_labels_, _LINKAGES[check_choice("linkage", self.linkage, _LINKAGES)]
        if combine is None:
            links = self._to_centres(distances)
        else:
            links = np.column_stack([combine(distances[:, known == one], axis=1) for one in range(known.max() + 1)])
        if labels is None:
            labels = self._copies_keep_their_label(links.argmin(axis=1), distances)
        return self._outcome(labels, margins(links, labels), distances)


def _cut(tree: np.ndarray, count: int) -> np.ndarray:
    """Undo the last joins. SciPy's `fcluster` gives too few clusters where heights tie."""
    leaves = len(tree) + 1
    roots = np.arange(2 * leaves - 1)
    for join in range(leaves - count - 1, -1, -1):
        roots[tree[join, :2].astype(np.int64)] = roots[leaves + join]
    return by_first_member(roots[:leaves])
