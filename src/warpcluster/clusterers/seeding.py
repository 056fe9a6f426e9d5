"""Choosing the series that a fit starts from. docs/methods.md maps these names to the papers'."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from warpcluster.clusterers.copies import first_distinct
from warpcluster.clusterers.dissimilarities import Dissimilarities
from warpcluster.data.checks import InputError, check_choice

SEEDINGS = ("sample", "k-means++", "greedy_k-means++", "farthest_first")


def check_init(init: Any, choices: tuple[str, ...]) -> str:
    if isinstance(init, str) and init.lower() in ("random", "forgy"):
        raise InputError(
            f'papers disagree on what init="{init}" means; choose from {", ".join(choices)} '
            '(scikit-learn\'s and aeon\'s "random" is "sample")'
        )
    return check_choice("init", init, choices)


def seed(
    method: str,
    among: Dissimilarities,
    weights: np.ndarray,
    count: int,
    loss: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The chosen series and, if they were needed, the (count, n) distances to them."""
    # Sorting exponential waits draws without replacement, in proportion to the weights.
    waits = rng.standard_exponential(len(among)) / weights
    if method == "sample":
        return first_distinct(among, np.argsort(waits), count), None
    chosen, rows = [int(np.argmin(waits))], np.empty((count, len(among)))
    rows[0] = among.towards(np.array(chosen))[0]
    losses = loss(np.maximum(rows[0], 0))
    tries = 2 + int(math.log(count)) if method == "greedy_k-means++" else 1
    while len(chosen) < count:
        losses[chosen] = 0
        chances = weights * losses
        if not chances.any():
            candidates = first_distinct(among, np.concatenate((chosen, np.argsort(waits))), len(chosen) + 1)[-1:]
        elif method == "farthest_first":
            candidates = np.argmax(losses, keepdims=True)
        else:
            candidates = rng.choice(len(among), tries, p=chances / chances.sum())
        distances = among.towards(candidates)
        outcomes = np.minimum(losses, loss(np.maximum(distances, 0)))
        best = np.argmin((outcomes * weights).sum(axis=1))
        rows[len(chosen)], losses = distances[best], outcomes[best]
        chosen.append(int(candidates[best]))
    return np.array(chosen), rows


def random_partition(series: int, clusters: int, rng: np.random.Generator) -> np.ndarray:
    labels = rng.integers(clusters, size=series)
    labels[rng.choice(series, clusters, replace=False)] = np.arange(clusters)  # so that none is empty
    return labels
