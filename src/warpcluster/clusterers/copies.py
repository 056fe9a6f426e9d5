"""Telling copies of a series apart from the distinct ones, of which a fit needs at least k."""

import zlib
from typing import NamedTuple

import numpy as np

from warpcluster.clusterers.dissimilarities import Dissimilarities, Measured
from warpcluster.data.checks import InputError


class Distinct(NamedTuple):
    firsts: np.ndarray  # the position of each distinct series
    of_series: np.ndarray  # which of them each series is
    copies: np.ndarray


def distinct(among: Dissimilarities, rng: np.random.Generator) -> Distinct:
    """In an order that the order of the rows does not affect."""
    seen: dict[bytes, int] = {}
    first_copy = np.array([seen.setdefault(among.identity(index), index) for index in range(len(among))])
    if isinstance(among, Measured):
        contents = sorted(seen, key=lambda content: (zlib.crc32(content), content))
        firsts = np.array([seen[content] for content in contents])
    else:
        firsts = rng.permutation(list(seen.values()))
    number = np.empty(len(among), np.int64)
    number[firsts] = np.arange(len(firsts))
    return Distinct(firsts, number[first_copy], np.bincount(number[first_copy]))


def first_distinct(among: Dissimilarities, order: np.ndarray, count: int) -> np.ndarray:
    """The first `count` series in this order that are not copies of an earlier one."""
    if count > len(order):
        raise InputError(f"cannot make {count} clusters from {len(order)} series (n_samples={len(order)})")
    found: dict[bytes, int] = {}
    for index in order:
        found.setdefault(among.identity(index), index)
        if len(found) == count:
            return np.array(list(found.values()))
    are = "is" if len(found) == 1 else "are"
    raise InputError(f"cannot make {count} clusters: there {are} only {len(found)} distinct series")


def sample_with(sure: np.ndarray, order: np.ndarray, size: int) -> np.ndarray:
    """Sorted positions of `size` series: the sure ones, then the first others in this order."""
    head = order[:size]
    return np.sort(np.concatenate((sure, head[~np.isin(head, sure)][: size - len(sure)])))
