"""The soft-DTW barycentre (Cuturi and Blondel 2017), by L-BFGS."""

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

    def search(self, group: Group, members: Collection, start: Centre) -> Centre:
        from scipy.optimize import minimize

        objective = SoftObjective(self.measure, members, group.weights, start.values.shape[1])
        first = objective.pulls(start.values)
        best = Centre(start.values, first.distances)
        least = before = group.cost(self.require_paths(best, members))
        enough = self.tol * group.cost(np.abs(first.distances))
        # In these units the curvature is near 1, and L-BFGS's first step is DBA's, which always descends.
        promised = float((first.pull**2 / first.mass).sum())
        if not promised > 1e-6 * enough:
            return best
        unit, origin = np.sqrt(promised / first.mass), least

        def cost_and_gradient(move: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best, least
            values = start.values + unit * move.reshape(unit.shape)
            distances, pull, _ = objective.pulls(values) if move.any() else first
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


class SoftObjective:
    """The members' distances to a centre. The gradient of their weighted sum is -2 times the pull."""

    def __init__(self, measure: Any, members: Collection, weights: np.ndarray, length: int) -> None:
        self._measure, self._members, self._total = measure, members, np.array([weights.sum()])
        self._aligner = Aligner(measure.problem, members, weights, length)

    def pulls(self, centre: np.ndarray) -> Pulls:
        plain = self._aligner.pulls(centre)
        if not isinstance(self._measure, SoftDtwDivergence):
            return plain
        # The centre is on both sides of its own term, which cancels the half.
        own = Aligner(self._measure.problem, Collection.of(centre[None]), self._total, centre.shape[1]).pulls(centre)
        halves = self._measure.halves(self._members) + own.distances / 2
        return Pulls(plain.distances - halves, plain.pull - own.pull, plain.mass)
