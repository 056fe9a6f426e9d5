"""The pointwise mean."""

from functools import partial

import numpy as np

from warpcluster.averaging.base import Average, Centre, Group, Partition
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.data.scaling import stretched
from warpcluster.engine import threads
from warpcluster.engine.jit import kernel
from warpcluster.engine.vectors import add_scaled

_VALUES_A_SECOND = 4e9
_BLOCK_VALUES = 2**18


class ResampledMean(Average):
    """Each member is first stretched linearly to the centre's length."""

    name = "resampled_mean"

    def start(self, group: Group) -> np.ndarray:
        length = np.average(group.series.lengths[group.indices], weights=group.weights)
        return np.zeros((group.series.channels, round(length)))

    def refine(self, group: Group, centre: Centre) -> Centre:
        return Centre(np.divide(*group.total(partial(_stretched_sum, centre.values.shape[1]))))


class Mean(ResampledMean):
    name = "mean"

    def update(
        self, series: Collection, weights: np.ndarray, now: Partition, clusters: np.ndarray, rng: np.random.Generator
    ) -> Partition:
        """All the clusters in one pass, since under a cheap measure this is much of a fit."""
        values, distances = now.centres.values.copy(), now.distances.copy()
        rows, centres = series.values.reshape(len(series), -1), values.reshape(len(now.centres), -1)

        def task(span: slice) -> None:
            _fill_means(rows, weights, now.labels, clusters[span], centres, distances)

        threads.over(task, len(clusters), rows.size / _VALUES_A_SECOND)
        return Partition(now.centres.with_values(values), now.labels, distances)

    def check(self, series: Collection, centres: Collection | None = None) -> None:
        advice = 'use "resampled_mean", which stretches the series, or "auto"'
        if not series.equal_lengths:
            pair = (series.name_and_length(pick(series.lengths)) for pick in (np.argmin, np.argmax))
            raise InputError(f"the mean needs equal lengths, but there are {' and '.join(pair)}; {advice}")
        if centres is not None and not centres.shortest == centres.longest == series.longest:
            raise InputError(f"the mean needs every init to have the series' {series.longest} points; {advice}")


def _stretched_sum(length: int, group: Group) -> tuple[np.ndarray, float]:
    count, total = len(group.indices), np.zeros((group.series.channels, length))
    for span in threads.spans(count, count * total.size // _BLOCK_VALUES + 1):
        total += np.einsum("i,ijk->jk", group.weights[span], stretched(group.series.take(group.indices[span]), length))
    return total, group.weights.sum()


@kernel
def _fill_means(
    rows: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    clusters: np.ndarray,
    centres: np.ndarray,
    distances: np.ndarray,
) -> None:
    totals = np.full(len(centres), -1.0)
    for cluster in clusters:
        totals[cluster], centres[cluster] = 0, 0
    for index, cluster in enumerate(labels):
        if totals[cluster] >= 0:
            totals[cluster] += weights[index]
            distances[index] = np.nan
            add_scaled(centres[cluster], weights[index], rows[index])
    for cluster in clusters:
        for at in range(centres.shape[1]):
            centres[cluster, at] /= totals[cluster]
