"""Centres that move to the mean of the points aligned to them. docs/methods.md gives the rules."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from warpcluster.averaging.base import Average, Centre, Group, SpreadGroup
from warpcluster.data.collection import Collection
from warpcluster.engine.pulls import Aligner, Pulls, aligner_of
from warpcluster.measures.base import Measure
from warpcluster.measures.elastic import Elastic


class AlongPaths(Average):
    """The search runs on the series that the table compares, which for ddtw are the slopes."""

    measure: Elastic
    needs = "a warping measure such as dtw, msm or twe"
    goes_on_after_a_rise: ClassVar[bool] = False

    @classmethod
    def suits(cls, measure: Measure) -> bool:
        return isinstance(measure, Elastic) and not measure.has_gaps and measure.problem.recurrence.parts == 1

    def passes(self, group: Group, start: Centre) -> Iterator[Centre]:
        """The start and then each pass's centre, with their distances."""
        raise NotImplementedError

    def finishing(self) -> list[tuple[Average, int]]:
        """Once from the members' mean as well, then to a finer tolerance."""
        return [(replace(self, is_thorough=True), 1), (replace(self, tol=self.tol / 5), 10)] * self.works_on_sums

    def pulls_on(self, group: Group, length: int) -> Callable[[np.ndarray], Pulls]:
        """How the group pulls on any centre of this length."""
        if isinstance(group, SpreadGroup):
            return lambda centre: Pulls(*group.total(partial(self._sums_of_part, centre)))
        return self.local_pulls(group, length)

    def local_pulls(self, group: Group, length: int) -> Callable[[np.ndarray], Pulls]:
        series = self.measure.tabled(group.series)
        return aligner_of(self.measure.problem, series, group.indices, group.weights, length).pulls

    def _sums_of_part(self, centre: np.ndarray, part: Group) -> tuple[np.ndarray, ...]:
        distances, pull, mass = self.local_pulls(part, centre.shape[1])(centre)
        return np.array([part.cost(side(distances, 0)) for side in (np.maximum, np.minimum)]), pull, mass

    def refine(self, group: Group, centre: Centre) -> Centre:
        start = self.measure.tabled(Collection.of(centre.values[None]))[0]
        best = self.search(group, Centre(start, centre.distances))
        if self.is_thorough and group.series.shortest == group.series.longest == centre.values.shape[1]:
            mean = Collection.of(self.start(group)[None])
            rival = self.search(group, Centre(self.measure.tabled(mean)[0]))
            best = min(best, rival, key=lambda one: math.inf if one.distances is None else group.cost(one.distances))
        values = centre.values if best.values is start else self.measure.untabled(best.values, centre.values)
        is_as_measured = values is best.values and self.measure.symmetric
        return Centre(values, best.distances if is_as_measured else None)

    def search(self, group: Group, start: Centre) -> Centre:
        best, least, before = start, math.inf, math.inf
        for done, centre in enumerate(self.passes(group, start)):
            assert centre.distances is not None
            cost = group.cost(self.require_paths(centre, group))
            if cost < least:
                best, least = centre, cost
            gain = abs(before - cost) if self.goes_on_after_a_rise else before - cost
            if done == self.max_iter or gain <= self.tol * abs(cost):
                break
            before = cost
        return best

    def require_paths(self, centre: Centre, group: Group) -> np.ndarray:
        assert centre.distances is not None
        length = centre.values.shape[1]
        return self.measure.require_finite(
            centre.distances,
            lambda member: f"a centre of {length:,} points and a series of {group.members.lengths[member]:,}",
        )


class Barycentre(AlongPaths):
    """DBA (Petitjean, Ketterlin and Gançarski 2011); along msm's paths, MBA (Holder et al. 2023)."""

    name = "barycentre"

    def passes(self, group: Group, start: Centre) -> Iterator[Centre]:
        values = start.values
        pulls = self.pulls_on(group, values.shape[1])
        while True:
            distances, pull, mass = pulls(values)
            yield Centre(values, distances)
            values = values + pull / np.where(mass > 0, mass, 1)  # with psi, an end may meet no point


class Subgradient(AlongPaths):
    """SSG (Schultz and Jain 2018): each member in turn moves the centre a little."""

    name = "ssg"
    goes_on_after_a_rise = True
    threads_by_cluster = True
    works_on_sums = False

    def epoch(self, number: int, count: int) -> np.ndarray:
        """The step size of each visit."""
        return 0.05 - 0.045 * np.arange(count) / count if number == 0 else np.full(count, 0.005)

    def passes(self, group: Group, start: Centre) -> Iterator[Centre]:
        values, weights = start.values, group.weights / group.weights.mean()
        members = self.measure.tabled(group.series).take(group.indices)
        aligner = Aligner(self.measure.problem, members, weights, values.shape[1], one_by_one=True)
        yield start if start.distances is not None else Centre(values, aligner.distances(values))
        for number in range(self.max_iter):
            sizes = self.epoch(number, len(members))
            values = aligner.drag(values, group.rng.permutation(len(members))[: len(sizes)], 2 * sizes)
            yield Centre(values, aligner.distances(values))


class KasbaAverage(Subgradient):
    """Holder and Bagnall 2024: after the first epoch, half of the members, with steps that decay."""

    name = "kasba"
    goes_on_after_a_rise = False

    def epoch(self, number: int, count: int) -> np.ndarray:
        visits = min(count, max(10, count // 2)) if number else count
        return np.full(visits, 0.05 * math.exp(-0.1 * number))
