"""The centres that k-means starts from."""

from functools import partial

import numpy as np

from warpcluster.clusterers.lloyd import Lloyd, Starter
from warpcluster.clusterers.population import Start
from warpcluster.clusterers.seeding import SEEDINGS, check_init, random_partition, seed
from warpcluster.data.collection import Collection


def starter(init: str) -> Starter:
    others = {"partition": _from_partition, "random_values": _from_random_values}
    method = check_init(init, (*SEEDINGS, *others))
    return others.get(method) or partial(_from_series, method)


def _from_series(method: str, lloyd: Lloyd, rng: np.random.Generator) -> Start:
    population, measure = lloyd.population, lloyd.average.measure
    chosen, rows = seed(
        method,
        population.among(measure.never_negative()),
        population.weights,
        lloyd.clusters,
        lambda distances: distances**lloyd.power,
        rng,
    )
    if rows is None or measure.never_negative() is not measure:
        return Start(population.take(chosen))
    return Start(population.take(chosen), rows.T.copy())


def _from_partition(lloyd: Lloyd, rng: np.random.Generator) -> Start:
    labels = random_partition(len(lloyd.population.weights), lloyd.clusters, rng)
    return Start(lloyd.population.centres_of(labels, lloyd.average, rng))


def _from_random_values(lloyd: Lloyd, rng: np.random.Generator) -> Start:
    series, (low, high) = lloyd.population.series, lloyd.population.extremes()
    shape = (lloyd.clusters, series.channels, int(np.median(series.lengths)))
    return Start(Collection.of(rng.uniform(low[:, None], high[:, None], shape)))
