"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from warpcluster.clusterers import spectrum
from warpcluster.clusterers.dissimilarities import Precomputed, as_matrix
from warpcluster.clusterers.graph import GraphClustering
from warpcluster.clusterers.kmedoids import KMedoids
from warpcluster.clusterers.labels import medoids_of
from warpcluster.clusterers.referenced import symmetric_matrix
from warpcluster.data.arrays import as_collection
from warpcluster.data.checks import InputError, check_seed, check_whole, is_auto
from warpcluster.engine import placement, progress, threads
from warpcluster.engine.blas import one_blas_thread
from warpcluster.evaluation.scores import silhouette_of

_SEEDS = 5


@dataclass(frozen=True)
class Choice:
    """`table` has a column "k", and one for each criterion, in which higher is better. `k` is the one recommended."""

    k: int
    reason: str
    table: dict[str, np.ndarray]

    @classmethod
    def by_eigengap(cls, table: dict[str, np.ndarray]) -> "Choice":
        k = int(table["k"][np.argmax(table["eigengap"])])
        return cls(k, f"the links between similar series split most cleanly into {k} groups (the eigengap)", table)

    def __str__(self) -> str:
        lines = ["".join(f"{name:>12}" for name in self.table)]
        lines += ["".join(f"{cell:12.4g}" for cell in row) for row in zip(*self.table.values(), strict=True)]
        return "\n".join([*lines, f"k = {self.k}: {self.reason}"])

    __repr__ = __str__


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    metric: Any = "auto",
    metric_params: dict[str, Any] | None = None,
    *,
    sample_size: int = 2000,
    random_state: Any = 0,
    n_jobs: int | None = None,
    device: str = "cpu",
    client: Any = None,
) -> Choice:
    """Score several numbers of clusters by eigengap, silhouette, elbow and stability. Distances are computed once.

    Parameters
    ----------
    X : array of shape (n, length) or (n, channels, length), a list of series, or a matrix
    ks : whole numbers, optional
        By default 2 to 20, and at most a third of the distinct series.
    metric, metric_params
        As in `GraphClustering`. With "auto" the clusters are the graph's, and the eigengap decides. Otherwise
        they are k-medoids', and the best mean rank over the four criteria decides.
    sample_size : int
        Past this many series, a sample stands in.
    random_state, n_jobs, device, client
        As in `KMeans`.

    Returns
    -------
    Choice
        With `.k`, `.reason` and `.table`.

    Examples
    --------
    >>> import warpcluster as wc
    >>> choose_k(wc.make_shapes(120, classes=4, noise=0.1, random_state=0)[0]).k
    4
    """
    rng, graph = check_seed(random_state), GraphClustering(metric=metric, metric_params=metric_params)
    data: Any = Precomputed(as_matrix(X)) if graph._is_precomputed() else as_collection(X).shared()
    if len(data) > check_whole("sample_size", sample_size, 3):
        data = data.take(np.sort(rng.choice(len(data), sample_size, replace=False)))
    rows = data.matrix() if isinstance(data, Precomputed) else data
    if ks is None:
        ks = range(2, max(spectrum.most_auto_clusters(len({(one + 0.0).tobytes() for one in rows})), 2) + 1)
    wanted = np.unique([check_whole("each of ks", k, 2) for k in ks])
    if not len(wanted):
        raise InputError("ks is empty")
    with placement.running(n_jobs, device, client), one_blas_thread():
        among, (values, vectors) = graph.survey(rows, int(wanted[-1]), rng)
        matrix = symmetric_matrix(among, copies=3)

        def partitions(k: int) -> list[np.ndarray]:
            """From several single starts, the best first."""
            if is_auto(metric):
                fits = [spectrum.cut(vectors, k, None, 1, rng) for _ in range(_SEEDS)]
            else:
                settings: dict[str, Any] = {"n_init": 1, "random_state": rng, "n_jobs": threads.count()}
                fits = [KMedoids(k, "precomputed", **settings).fit(matrix) for _ in range(_SEEDS)]
            return [fit.labels_ for fit in sorted(fits, key=lambda fit: fit.inertia_)]

        found = progress.each(partitions, wanted.tolist(), "choosing k")
        totals = np.array([_total(matrix, np.zeros(len(matrix), int)), *(_total(matrix, runs[0]) for runs in found)])
        table = {
            "k": wanted,
            "eigengap": np.append(spectrum.eigengaps(values), 0)[wanted - 2],
            "silhouette": np.array([silhouette_of(matrix, runs[0]) for runs in found]),
            "elbow": _elbow(np.append(1, wanted), totals)[1:],
            "stability": np.array([np.mean([adjusted_rand_score(runs[0], one) for one in runs[1:]]) for runs in found]),
        }
    return Choice.by_eigengap(table) if is_auto(metric) else _by_mean_rank(table)


def _total(matrix: np.ndarray, labels: np.ndarray) -> float:
    return float(matrix[np.arange(len(labels)), medoids_of(matrix, labels)[labels]].sum())


def _elbow(ks: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """How far the total distance to the medoids lies below the chord between its ends, as a share of the first."""
    return (np.interp(ks, ks[[0, -1]], totals[[0, -1]]) - totals) / (totals[0] or 1)


def _by_mean_rank(table: dict[str, np.ndarray]) -> Choice:
    criteria = {name: column.round(9) for name, column in table.items() if name != "k"}
    best = int(np.argmin(sum((column > column[:, None]).sum(axis=1) for column in criteria.values())))
    leads = [name for name, column in criteria.items() if column[best] == column.max()]
    reason = "it has the best mean rank over four criteria" + f", and leads in {', '.join(leads)}" * bool(leads)
    return Choice(int(table["k"][best]), reason, table)
