"""Choosing a measure's parameters without labels."""

import itertools
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils.validation import check_is_fitted

from warpcluster.data.arrays import as_collection
from warpcluster.data.checks import InputError
from warpcluster.engine import progress
from warpcluster.evaluation.scores import davies_bouldin


def _steps(stop: float, step: float) -> list[float]:
    return np.arange(0, stop - step / 2, step).round(6).tolist()


# From the code published with Holder, Middlehurst and Bagnall 2024.
GRIDS = {
    **{name: {"window": _steps(0.2, 0.01)} for name in ("dtw", "ddtw")},
    **{name: {"g": _steps(1, 0.05)} for name in ("wdtw", "wddtw")},
    **{name: {"epsilon": _steps(0.2, 0.01)} for name in ("lcss", "edr")},
    "msm": {"c": _steps(5, 0.25)},
    "twe": {"nu": _steps(1, 0.25), "lmbda": _steps(1, 0.2)},
    "erp": {"g": _steps(2, 0.2)},
}


class Tuned(ClusterMixin, BaseEstimator):
    """Fit an estimator at every point of a grid of its measure's parameters, and keep the least Davies-Bouldin score.

    Parameters
    ----------
    estimator : one of warpcluster's
    grid : dict of lists, optional
        By default the review's for that measure. Ties go to the earliest point.

    Attributes
    ----------
    best_estimator_, best_params_, n_iter_
    labels_ : (n,) array
    scores_ : list of (parameters, score)

    Examples
    --------
    >>> import warpcluster as wc
    >>> X, _ = wc.make_shapes(30, random_state=0)
    >>> len(Tuned(wc.KMedoids(3, "dtw", random_state=0), {"window": [0.0, 0.1]}).fit(X).scores_)
    2
    """

    def __init__(self, estimator: Any, grid: dict[str, list[Any]] | None = None) -> None:
        self.estimator, self.grid = estimator, grid

    def fit(self, X: Any, y: Any = None) -> Self:
        series, name = as_collection(X), self.estimator._measure().name
        grid = self.grid or GRIDS.get(name)
        lists = grid.values() if isinstance(grid, dict) else [None]
        if not grid or not all(isinstance(one, list | tuple | np.ndarray) and len(one) for one in lists):
            raise InputError(f'tuning {name} needs a grid of its parameters, such as {{"window": [0.05, 0.1]}}')
        self.scores_: list[tuple[dict[str, Any], float]] = []

        def attempt(values: tuple[Any, ...]) -> None:
            point = dict(zip(grid, values, strict=True))
            model = clone(self.estimator).set_params(metric_params=(self.estimator.metric_params or {}) | point)
            model.fit(series)
            score = davies_bouldin(series, model.labels_)
            if all(score < earlier for _, earlier in self.scores_):
                self.best_estimator_, self.best_params_ = model, point
            self.scores_.append((point, score))

        progress.each(attempt, list(itertools.product(*grid.values())), "tuning")
        self.labels_, self.n_iter_ = self.best_estimator_.labels_, getattr(self.best_estimator_, "n_iter_", None)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_.predict(X)
