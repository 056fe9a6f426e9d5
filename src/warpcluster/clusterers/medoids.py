"""The searches for medoids. Each improves a start in place and returns its number of rounds."""

from collections.abc import Callable

import numpy as np

from warpcluster.clusterers import exchanges
from warpcluster.clusterers.copies import first_distinct, sample_with
from warpcluster.clusterers.dissimilarities import Dissimilarities
from warpcluster.clusterers.exchanges import Medoids
from warpcluster.engine import progress, threads

_ENTRIES_A_SECOND = 5e8
_LEAST_CLARANS_FAILURES = 250
_NEARBY_CANDIDATES = 100
_MOST_JUDGES = 5000
_CLARANS_BATCH = 16  # candidates whose distances are worked out together


def build(towards: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """PAM's start (Kaufman and Rousseeuw 1990): again and again, add the series that lowers the total most."""
    chosen: list[int] = []
    nearest = np.full(len(weights), np.inf)

    def totals_of(span: slice) -> np.ndarray:
        return exchanges.totals_with(towards[span], weights, nearest)

    for _ in range(count):
        totals = np.concatenate(threads.over(totals_of, len(towards), towards.size / _ENTRIES_A_SECOND))
        totals[chosen] = np.inf
        chosen.append(int(np.argmin(totals)))
        np.minimum(nearest, towards[chosen[-1]], out=nearest)
    return np.array(chosen)


def pam(medoids: Medoids, towards: np.ndarray, max_iter: int) -> int:
    """Each round makes the best of all exchanges."""
    everyone = np.arange(len(towards))

    def best_in(span: slice) -> tuple[float, int, int]:
        change, slot, position = exchanges.scan(medoids, towards, everyone[span], least_gain, False)
        return change, span.start + position if position >= 0 else -1, slot

    for done in range(1, max_iter + 1):
        least_gain = medoids.least_gain()
        _, candidate, slot = min(threads.over(best_in, len(towards), towards.size / _ENTRIES_A_SECOND))
        if candidate < 0:
            return done
        exchanges.exchange(medoids, slot, candidate, towards[candidate])
    return max_iter


def faster_pam(medoids: Medoids, towards: np.ndarray, max_iter: int, rng: np.random.Generator) -> int:
    """Schubert and Rousseeuw 2021: make every exchange that gains, until a whole circuit finds none."""
    count = len(towards)
    order, stride = rng.permutation(count), max(int(0.02 * _ENTRIES_A_SECOND / count), 1)
    visited, end = 0, count
    while visited < end:
        threads.check_stop()
        candidates = order[visited % count :][: min(stride, end - visited)]
        _, _, position = exchanges.scan(medoids, towards, candidates, medoids.least_gain(), True)
        if position >= 0:
            end = min(visited + position + count, max_iter * count)
        visited += len(candidates)
    return -(-visited // count)


def alternate(medoids: Medoids, among: Dissimilarities, max_iter: int, nearby_only: bool = False) -> int:
    """Assign, then make each medoid the member with the least total distance to its cluster."""
    labels, stale = medoids.own_labels(), np.arange(len(medoids.indices))
    for done in range(1, max_iter + 1):
        found = medoids.indices.copy()
        for slot in stale:
            members = np.flatnonzero(labels == slot)
            with progress.listening(None):
                candidates, totals = (_nearby_totals if nearby_only else _totals)(medoids, among, members, int(slot))
            if totals.min() < totals[candidates == found[slot]][0]:
                found[slot] = candidates[np.argmin(totals)]
        moved = np.flatnonzero(found != medoids.indices)
        for slot, row in zip(moved, among.towards(found[moved]) if len(moved) else (), strict=True):
            if not nearby_only or (medoids.weights * (row - medoids.rows[slot]))[labels == slot].sum() < 0:
                exchanges.exchange(medoids, slot, found[slot], row)
        before, labels = labels, medoids.own_labels()
        stale = np.union1d(before[before != labels], labels[before != labels])
        if not len(stale):
            return done
    return max_iter


def _totals(medoids: Medoids, among: Dissimilarities, members: np.ndarray, slot: int) -> tuple[np.ndarray, np.ndarray]:
    return members, np.einsum("i,ij->j", medoids.weights[members], among.take(members).matrix())


def _nearby_totals(
    medoids: Medoids, among: Dissimilarities, members: np.ndarray, slot: int
) -> tuple[np.ndarray, np.ndarray]:
    """Only of the members nearest to the medoid, and in a large cluster only towards an even spread of the rest."""
    ranked = members[np.argsort(medoids.rows[slot, members], kind="stable")]
    candidates = np.union1d(ranked[:_NEARBY_CANDIDATES], medoids.indices[slot])
    judges = ranked[:: -(-len(ranked) // _MOST_JUDGES)]
    distances = among.take(np.append(candidates, judges)).towards(np.arange(len(candidates)))[:, len(candidates) :]
    return candidates, np.einsum("ij,j->i", distances, medoids.weights[judges])


def clarans(medoids: Medoids, among: Dissimilarities, rng: np.random.Generator) -> int:
    """Ng and Han 2002: try random exchanges, take any gain, and stop after many failures in a row."""
    count, changes = len(medoids.indices), np.empty(len(medoids.indices))
    patience = max(_LEAST_CLARANS_FAILURES, round(0.0125 * count * (len(among) - count)))
    failures, made, least_gain = 0, 0, medoids.least_gain()
    while failures < patience and count < len(among):
        threads.check_stop()
        candidates, slots = rng.integers(len(among), size=_CLARANS_BATCH), rng.integers(count, size=_CLARANS_BATCH)
        for candidate, slot, row in zip(candidates, slots, among.towards(candidates), strict=True):
            if failures < patience and candidate not in medoids.indices:
                exchanges.price(medoids, row, changes)
                failures += 1
                if changes[slot] < -least_gain:
                    exchanges.exchange(medoids, slot, candidate, row)
                    failures, made, least_gain = 0, made + 1, medoids.least_gain()
    return made + 1


def clara(
    among: Dissimilarities,
    weights: np.ndarray,
    count: int,
    samples: int,
    size: int,
    search: Callable[[Dissimilarities, np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Medoids:
    """Kaufman and Rousseeuw 1990: search samples, each holding the best medoids so far, and score on all."""
    best, listener = None, progress.current()
    rows: dict[int, np.ndarray] = {}
    for done in range(1, samples + 1):
        waits = rng.standard_exponential(len(among)) / weights
        order = np.argsort(waits)
        sure = first_distinct(among, order, count) if best is None else best.indices
        sample = sample_with(sure, order, size)
        # Heavy series are drawn more often, so each counts for its weight over its chance of being drawn.
        chances = -np.expm1(-weights[sample] * (waits[order[size]] if size < len(among) else np.inf))
        with progress.listening(None):
            found = sample[search(among.take(sample), weights[sample] / chances)]
        if new := [index for index in found if index not in rows]:
            rows.update(zip(new, among.towards(np.array(new)), strict=True))
        medoids = Medoids.at(found, np.array([rows[index] for index in found]), weights)
        if best is None or medoids.total() < best.total():
            best = medoids
        rows = dict(zip(best.indices, best.rows, strict=True))
        if listener:
            listener("samples", done, samples)
    assert best is not None
    return best
