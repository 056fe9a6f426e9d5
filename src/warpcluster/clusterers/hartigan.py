"""k-means from squared dissimilarities alone, by Hartigan's moves.

The objective is the sum over clusters C of (the sum of Q over pairs in C) / |C|. A constant added to Q
off the diagonal changes no move, whereas it makes Lloyd's steps stall.
"""

from typing import NamedTuple

import numpy as np

from warpcluster.clusterers.labels import by_first_member
from warpcluster.engine import threads
from warpcluster.engine.jit import kernel
from warpcluster.engine.vectors import add_scaled


class Grouping(NamedTuple):
    labels: np.ndarray
    objective: float
    sweeps: int


def relational_kmeans(
    squares: np.ndarray, count: int, restarts: int, max_iter: int, rng: np.random.Generator
) -> Grouping:
    """`squares` is symmetric, with zeros on its diagonal. Each restart groups the series round sampled ones."""

    def run(own_rng: np.random.Generator) -> Grouping:
        order = own_rng.permutation(len(squares))
        seeds = order[:count]
        labels = squares[seeds].argmin(axis=0)
        labels[seeds] = np.arange(count)
        sums, sweeps = cluster_sums(squares, labels, count), 1
        while _sweep(squares, order, labels, sums) and sweeps < max_iter:
            threads.check_stop()
            sweeps += 1
        return Grouping(labels, float((spreads(sums, labels) * np.bincount(labels)).sum()), sweeps)

    runs = threads.run(run, rng.spawn(restarts), min(restarts * squares.size * 1e-9, 0.1), "k-means")
    least = min(found.objective for found in runs)
    best = next(found for found in runs if found.objective <= least + 1e-12 * abs(least))
    return best._replace(labels=by_first_member(best.labels))


def spreads(sums: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each cluster's mean squared distance to its unseen centre."""
    return np.bincount(labels, sums[labels, np.arange(len(labels))]) / (2 * np.bincount(labels) ** 2)


@kernel
def cluster_sums(rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The sum of each cluster's rows."""
    sums = np.zeros((count, rows.shape[1]))
    for index, label in enumerate(labels):
        add_scaled(sums[label], 1.0, rows[index])
    return sums


@kernel
def _sweep(squares: np.ndarray, order: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> bool:
    """Take each series to the cluster that lowers the objective most. Returns whether any moved."""
    sizes, within = np.zeros(len(sums)), np.zeros(len(sums))
    for index, label in enumerate(labels):
        sizes[label] += 1
        within[label] += sums[label, index] / 2
    moved = False
    for index in order:
        home = target = labels[index]
        if sizes[home] == 1:
            continue
        saved = (sums[home, index] - within[home] / sizes[home]) / (sizes[home] - 1)
        cheapest = saved - 1e-12 * abs(sums[home, index]) / sizes[home]  # so that rounding cannot move it for ever
        for other in range(len(sums)):
            added = (sums[other, index] - within[other] / sizes[other]) / (sizes[other] + 1)
            if other != home and added < cheapest:
                cheapest, target = added, other
        if target != home:
            for cluster, sign in ((home, -1.0), (target, 1.0)):
                sizes[cluster] += sign
                within[cluster] += sign * sums[cluster, index]
                add_scaled(sums[cluster], sign, squares[index])
            labels[index], moved = target, True
    return moved
