"""The pointwise mean."""

import numpy as np

from warpcluster.averaging.base import Average, Centre, Group, Partition, weighted_sum
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.data.scaling import stretched
from warpcluster.engine import threads
from warpcluster.engine.jit import inner, kernel
from warpcluster.engine.vectors import add_scaled

_VALUES_A_SECOND = 4e9


class ResampledMean(Average):
    """Each member is first stretched linearly to the centre's length."""

    name = "resampled_mean"

    def start(self, group: Group) -> np.ndarray:
        length = np.average(group.series.lengths[group.indices], weights=group.weights)
        return np.zeros((group.series.channels, round(length)))

    def refine(self, group: Group, centre: Centre) -> Centre:
        """Only a spread group comes here, and its series have one length."""
        mean = np.divide(*group.total(weighted_sum))
        return Centre(stretched(Collection.of(mean[None]), centre.values.shape[1])[0])

    def update(
        self, series: Collection, weights: np.ndarray, now: Partition, clusters: np.ndarray, rng: np.random.Generator
    ) -> Partition:
        values, distances = now.centres.values.copy(), now.distances.copy()
        members = (series.values, series.offsets, series.channels, weights, now.labels)
        seconds = len(series.values) / _VALUES_A_SECOND
        into = (values, now.centres.offsets, distances)
        threads.over(lambda span: _fill_means(*members, clusters[span], *into), len(clusters), seconds)
        return Partition(now.centres.with_values(values), now.labels, distances)


class Mean(ResampledMean):
    name = "mean"

    def check(self, series: Collection, centres: Collection | None = None) -> None:
        advice = 'use "resampled_mean", which stretches the series, or "auto"'
        if not series.equal_lengths:
            pair = (series.name_and_length(pick(series.lengths)) for pick in (np.argmin, np.argmax))
            raise InputError(f"the mean needs equal lengths, but there are {' and '.join(pair)}; {advice}")
        if centres is not None and not centres.shortest == centres.longest == series.longest:
            raise InputError(f"the mean needs every init to have the series' {series.longest} points; {advice}")


@kernel
def _fill_means(
    values: np.ndarray,
    offsets: np.ndarray,
    channels: int,
    weights: np.ndarray,
    labels: np.ndarray,
    clusters: np.ndarray,
    centres: np.ndarray,
    centre_offsets: np.ndarray,
    distances: np.ndarray,
) -> None:
    totals = np.full(len(centre_offsets) - 1, -1.0)
    for cluster in clusters:
        totals[cluster] = 0
        centres[centre_offsets[cluster] * channels : centre_offsets[cluster + 1] * channels] = 0
    for index, cluster in enumerate(labels):
        if totals[cluster] >= 0:
            totals[cluster] += weights[index]
            distances[index] = np.nan
            centre = centres[centre_offsets[cluster] * channels : centre_offsets[cluster + 1] * channels]
            member = values[offsets[index] * channels : offsets[index + 1] * channels]
            if len(member) == len(centre):
                add_scaled(centre, weights[index], member)
            else:
                _add_stretched(centre, weights[index], member, channels)
    for cluster in clusters:
        for at in range(centre_offsets[cluster] * channels, centre_offsets[cluster + 1] * channels):
            centres[at] /= totals[cluster]


@inner
def _add_stretched(into: np.ndarray, weight: float, member: np.ndarray, channels: int) -> None:
    length, own = len(into) // channels, len(member) // channels
    for t in range(length):
        time = t * (own - 1) / max(length - 1, 1)
        before, after = int(time), min(int(time) + 1, own - 1)
        for channel in range(channels):
            low, high = member[channel * own + before], member[channel * own + after]
            into[channel * length + t] += weight * (low + (time - before) * (high - low))
