"""The graph of neighbours, its leading eigenvectors, and the number of clusters that they suggest."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.special import digamma

from warpcluster.clusterers.neighbours import NOBODY, Neighbours
from warpcluster.engine import threads

MOST_AUTO_CLUSTERS = 20
_UNIFORM_LINK = 0.01  # of the mean degree: it keeps a few stray series from being a component
_MOST_DENSE = 1200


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
    return int(min(math.sqrt(series) * (2 if views < 3 else 1), max(series / 4, 2)))


def link(lists: list[Neighbours], count: int, copies: np.ndarray) -> Any:
    """Each view links a series to `count` neighbours with weight 1 / rank. A link counts most when it is returned."""
    graph = sparse.csr_array((len(copies),) * 2)
    for near, far, stride in lists:
        out = _links(near[:, :count], rank_weights(count)[: near.shape[1]])
        back = out.T.tocsr()
        graph = graph + ((out + back) / 4 + out.multiply(back).sqrt() / 2)
        if count > near.shape[1] and far.size:
            # The sum of 1 / rank over the ranks that each stands for.
            strides = np.arange(min(math.ceil(count / stride), far.shape[1]))
            out = _links(far[:, strides], np.log((strides + 1.5) / (strides + 0.5)))
            graph = graph + (out + out.T) / 2
    # Copies would fill each other's first ranks, so a much copied series is mostly linked to itself.
    ranks_filled = np.maximum(copies / np.median(copies), 1) - 1
    share = np.minimum((digamma(ranks_filled + 1) + np.euler_gamma) / rank_weights(count).sum(), 0.999)
    return graph + sparse.diags_array(graph.sum(axis=1) * share / (1 - share))


def _links(columns: np.ndarray, weights: np.ndarray) -> Any:
    known = columns != NOBODY
    parts = np.broadcast_to(weights, known.shape)[known], columns[known], np.append(0, known.sum(axis=1).cumsum())
    return sparse.csr_array(parts, shape=(len(columns),) * 2)


def leading(graph: Any, count: int, rng: np.random.Generator) -> Spectrum:
    size, count = graph.shape[0], min(count, graph.shape[0])
    uniform = _UNIFORM_LINK * np.median(graph.sum(axis=1)) / size
    scale = (graph.sum(axis=1) + uniform * size) ** -0.5
    if size <= max(_MOST_DENSE, 10 * count):
        values, vectors = eigh(
            (graph.toarray() + uniform) * scale * scale[:, None], subset_by_index=[size - count, size - 1]
        )
        return Spectrum(values[::-1], vectors[:, ::-1])
    bands = [graph[span] for span in threads.spans(size, threads.count())]

    def times(block: np.ndarray) -> np.ndarray:
        block = np.ascontiguousarray(block * scale[:, None])
        product = np.concatenate(threads.run(lambda band: band @ block, bands, block.shape[1] * graph.nnz * 3e-10))
        return (product + uniform * block.sum(axis=0)) * scale[:, None]

    # Separate clusters have equal eigenvalues, which only a block method is sure to find.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        values, vectors = sparse.linalg.lobpcg(times, rng.normal(size=(size, count + 2)), tol=1e-3, maxiter=100)
    order = np.argsort(-values)[:count]
    return Spectrum(values[order], vectors[:, order])


def eigengaps(values: np.ndarray) -> np.ndarray:
    """For k = 2, 3…: how far eigenvalue k + 1 falls below eigenvalue k."""
    return values[1:-1] - values[2:]


def most_auto_clusters(series: int) -> int:
    return min(max(series // 3, 2), MOST_AUTO_CLUSTERS, series)
