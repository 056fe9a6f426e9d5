"""The graph of neighbours, its leading eigenvectors, and the number of clusters that they suggest."""

import math
import operator
import warnings
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.special import digamma

from warpcluster.clusterers.kmeans import KMeans
from warpcluster.data.collection import Collection
from warpcluster.engine import progress, threads

MOST_AUTO_CLUSTERS = 20
_UNIFORM_LINK = 0.01  # of the mean degree: it keeps a few stray series from being a component
_MOST_DENSE = 1200
_RANKS_FOR_EACH_DOUBLING = 10


class Spectrum(NamedTuple):
    values: np.ndarray  # from the largest, which is 1
    vectors: np.ndarray  # (n, values)


def rank_weights(count: int) -> np.ndarray:
    return 1 / np.arange(1, count + 1)


def neighbour_count(series: int, clusters: int) -> int:
    """Half a cluster, but at most 4 √n."""
    return int(min(max(series / (2 * clusters), 5), 4 * math.sqrt(series)))


def neighbours_for_choosing(series: int, views: int) -> int:
    """√n, or twice that if there are too few views to knit a cluster together."""
    return int(min(math.sqrt(series) * (2 if views < 3 else 1), max(series / 4, 2), series - 1))


def link(
    lists: list[np.ndarray],
    count: int,
    copies: np.ndarray,
    thinning: np.random.Generator | None = None,
    by_agreement: bool = False,
) -> Any:
    """Each view links a series to `count` neighbours with weight 1 / rank. A link counts most when it is returned."""
    weights = rank_weights(count)
    ranks, spans = (np.arange(count)[None], 1) if thinning is None else _some_ranks(len(copies), count, thinning)

    def of_view(near: np.ndarray) -> Any:
        # Weights a and b make (a + b) / 4 + √(ab) / 2, which the two directions share in the ratio a to b.
        chosen = np.take_along_axis(near, ranks, axis=1)
        returned = _links(chosen, 1 / weights[ranks]).multiply(_links(near[:, :count], weights).T)
        returned.data = 2 * np.sqrt(returned.data) / (1 + returned.data)
        out = _links(chosen, spans * weights[ranks] / 4)
        half = out + out.multiply(returned)
        return half + half.T

    graphs = threads.run(of_view, lists, len(lists) * len(copies) * count * 5e-8)
    if by_agreement and len(graphs) > 2:
        graphs = [share * graph for share, graph in zip(_agreements(graphs), graphs, strict=True)]
    graph = reduce(operator.add, graphs)
    # Copies would fill each other's first ranks, so a much copied series is mostly linked to itself.
    ranks_filled = np.maximum(copies / np.median(copies), 1) - 1
    share = np.minimum((digamma(ranks_filled + 1) + np.euler_gamma) / rank_weights(count).sum(), 0.999)
    return graph + sparse.diags_array(graph.sum(axis=1) * share / (1 - share))


def bytes_to_link(series: int, count: int) -> int:
    """For five views' lists, and for each thread one of them as a matrix both ways."""
    return series * count * (20 + 30 * min(threads.count(), 5))


def _some_ranks(series: int, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each series every early rank, and ever fewer of the late. Also how many ranks each stands for."""
    steps = int(_RANKS_FOR_EACH_DOUBLING * math.log2(count + 1))
    edges = np.unique(np.geomspace(1, count + 1, steps).round().astype(int)) - 1
    return rng.integers(edges[:-1], edges[1:], (series, len(edges) - 1)), np.diff(edges)


def _links(columns: np.ndarray, weights: np.ndarray) -> Any:
    count, width = columns.shape
    starts = np.arange(count + 1, dtype=np.int32 if columns.size < 2**31 else np.int64) * width
    values = np.broadcast_to(weights, columns.shape).flatten()
    return sparse.csr_array((values, columns.flatten(), starts), shape=(count, count))


def _agreements(graphs: list[Any]) -> np.ndarray:
    """The share of each view's weight on links that another has too, beyond chance. Noise gets next to none."""
    present = [graph > 0 for graph in graphs]
    shares = [
        [one.multiply(other).sum() / one.sum() - other.mean() for other in present if other is not own]
        for one, own in zip(graphs, present, strict=True)
    ]
    return np.maximum(np.mean(shares, axis=1), 1e-3)


def leading(graph: Any, count: int, rng: np.random.Generator) -> Spectrum:
    size, count = graph.shape[0], min(count, graph.shape[0])
    uniform = _UNIFORM_LINK * np.median(graph.sum(axis=1)) / size
    scale = (graph.sum(axis=1) + uniform * size) ** -0.5
    if size <= max(_MOST_DENSE, 10 * count):
        dense = (graph.toarray() + uniform) * scale * scale[:, None]
        values, vectors = eigh(dense, subset_by_index=[size - count, size - 1])
        return Spectrum(values[::-1], vectors[:, ::-1])
    bands = [graph[span].astype(np.float32) for span in threads.spans(size, threads.count())]

    def times(block: np.ndarray) -> np.ndarray:
        block = np.ascontiguousarray(block * scale[:, None], np.float32)
        product = np.concatenate(threads.run(lambda band: band @ block, bands, block.shape[1] * graph.nnz * 3e-10))
        return (product + uniform * block.sum(axis=0, dtype=float)) * scale[:, None]

    # Separate clusters have equal eigenvalues, which only a block method is sure to find.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        values, vectors = sparse.linalg.lobpcg(times, rng.normal(size=(size, count + 2)), tol=1e-3, maxiter=100)
    order = np.argsort(-values)[:count]
    return Spectrum(values[order], vectors[:, order])


def cut(vectors: np.ndarray, count: int, weights: np.ndarray | None, restarts: int, rng: np.random.Generator) -> KMeans:
    """k-means on the leading eigenvectors, with rows of length 1."""
    points = vectors[:, :count] / np.linalg.norm(vectors[:, :count], axis=1, keepdims=True)
    model = KMeans(count, "euclidean", init="greedy_k-means++", n_init=restarts, max_iter=300, random_state=rng)
    with progress.listening(None):
        return model.set_params(n_jobs=threads.count()).fit(Collection.of(points[:, None]), sample_weight=weights)


def eigengaps(values: np.ndarray) -> np.ndarray:
    """For k = 2, 3…: how far eigenvalue k + 1 falls below eigenvalue k."""
    return values[1:-1] - values[2:]


def most_auto_clusters(series: int) -> int:
    return min(max(series // 3, 2), MOST_AUTO_CLUSTERS, series)
