"""The soft-DTW barycentre (Cuturi and Blondel 2017), by L-BFGS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from warpcluster.averaging.barycentre import AlongPaths
from warpcluster.averaging.base import Centre, Group
from warpcluster.data.collection import Collection
from warpcluster.engine.pulls import Aligner, Pulls
from warpcluster.measures.base import Measure
from warpcluster.measures.soft import SoftDtw, SoftDtwDivergence


class SoftBarycentre(AlongPaths):
    name = "soft_barycentre"
    needs = "soft_dtw or soft_dtw_divergence"

    @classmethod
    def suits(cls, measure: Measure) -> bool:
        return isinstance(measure, SoftDtw)

    def search(self, group: Group, start: Centre) -> Centre:
        from scipy.optimize import minimize

        pulls = self.pulls_on(group, start.values.shape[1])
        first = pulls(start.values)
        best = Centre(start.values, first.distances)
        least = before = group.cost(self.require_paths(best, group))
        enough = self.tol * group.cost(np.abs(first.distances))
        # In these units the curvature is near 1, and L-BFGS's first step is DBA's, which always descends.
        promised = float((first.pull**2 / first.mass).sum())
        if not promised > 1e-6 * enough:
            return best
        unit, origin = np.sqrt(promised / first.mass), least

        def cost_and_gradient(move: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best, least
            values = start.values + unit * move.reshape(unit.shape)
            distances, pull, _ = pulls(values) if move.any() else first
            cost = group.cost(distances)
            if cost < least:
                best, least = Centre(values, distances), cost
            return (cost - origin) / promised, (-2 / promised * unit * pull).ravel()

        def stop_when_flat(_: Any) -> None:
            nonlocal before
            if before - least <= enough:
                raise StopIteration
            before = least

        options = {"maxiter": self.max_iter, "ftol": 0, "gtol": 0, "maxls": 5}
        minimize(
            cost_and_gradient,
            np.zeros(unit.size),
            method="L-BFGS-B",
            jac=True,
            callback=stop_when_flat,
            options=options,
        )
        return best

    def local_pulls(self, group: Group, length: int) -> Callable[[np.ndarray], Pulls]:
        """The gradient of the weighted sum of the distances is -2 times the pull."""
        measure, plain = self.measure, super().local_pulls(group, length)
        if not isinstance(measure, SoftDtwDivergence):
            return plain
        halves, weight = measure.halves(group.series)[group.indices], group.weights.sum(keepdims=True)

        def of_divergence(centre: np.ndarray) -> Pulls:
            # The centre is on both sides of its own term, which cancels the half.
            others = plain(centre)
            own = Aligner(measure.problem, Collection.of(centre[None]), weight, length).pulls(centre)
            return Pulls(others.distances - (halves + own.distances / 2), others.pull - own.pull, others.mass)

        return of_divergence
