"""Small things to work out from a partition."""

from typing import Any

import numpy as np


def by_first_member(labels: np.ndarray) -> np.ndarray:
    """The same clusters, numbered from 0 in the order in which they first appear."""
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]


def margins(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From 0, where another of the (n, k) distances is as short as a series' own, to 1, where its own is 0."""
    rows, others = np.arange(len(labels)), np.maximum(distances, 0)
    own = others[rows, labels]
    others[rows, labels] = np.inf
    rival = others.min(axis=1)
    return 1 - np.divide(own, rival, out=np.ones(len(own)), where=rival > own)


def some_of_each(labels: np.ndarray, most: int, rng: np.random.Generator, including: Any = ()) -> np.ndarray:
    """Sorted positions of about `most` series at most, from each cluster in proportion, and none left out."""
    order = rng.permutation(len(labels))
    order = np.concatenate((including, order[~np.isin(order, including)])).astype(np.int64)
    order = order[np.argsort(labels[order], kind="stable")]
    sizes = np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(order[np.argsort(ranks / sizes[labels[order]], kind="stable")[: max(most, len(sizes))]])


def medoids_of(matrix: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The member of each cluster with the least total to the others."""
    groups = (np.flatnonzero(labels == cluster) for cluster in range(labels.max() + 1))
    return np.array([members[matrix[np.ix_(members, members)].sum(axis=0).argmin()] for members in groups])
