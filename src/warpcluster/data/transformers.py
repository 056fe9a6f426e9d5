"""The steps of preparation as scikit-learn transformers.

Each takes what `read` or `cluster` takes. Arrays come back as arrays, and anything with ids or times as a
Collection, which the next step and every estimator accept.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from warpcluster.data.arrays import as_collection
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.data.gaps import fill_gaps
from warpcluster.data.preparation import Preparation
from warpcluster.data.reading import as_readings
from warpcluster.data.readings import Readings, ReadOptions, Times
from warpcluster.data.scaling import z_normalised


class _Step(TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _like(given: Any, series: Collection) -> Any:
    return series.arrays() if isinstance(given, np.ndarray | list | tuple) else series


class Resample(_Step):
    """A point at every step, from readings at any times. Where none falls, the point is NaN.

    Parameters
    ----------
    every : a duration such as "1h", or a number if the times are no dates; by default the usual step
    combine : "mean", "sum", "min" or "max"
    timezone : str, optional

    Examples
    --------
    >>> Resample(2).fit_transform([[1, 3, 5, 7]]).tolist()
    [[2.0, 6.0]]
    """

    def __init__(self, every: Any = None, combine: str = "mean", timezone: str | None = None) -> None:
        self.every, self.combine, self.timezone = every, combine, timezone

    def transform(self, X: Any) -> Any:
        readings = as_readings(X, ReadOptions())
        prepared, learnt = Preparation(None, self.every, self.combine, self.timezone).even(readings)
        series, times = prepared.series, None
        series.ids, series.labels = readings.ids, readings.labels
        if learnt.step is not None and prepared.first_times is not None:
            times = Times(np.repeat(prepared.first_times, series.lengths) + series.positions() * learnt.step)
        return _like(X, Readings.around(series, times=times))


class Split(_Step):
    """Cut each series into pieces, named "id/start". Points with no reading are NaN.

    Parameters
    ----------
    by : "day", "week", a duration such as "6h", or a number of points
    combine, timezone
        As in `Resample`.

    Examples
    --------
    >>> Split(2).fit_transform([[1, 3, 5, 7]]).tolist()
    [[1.0, 3.0], [5.0, 7.0]]
    """

    def __init__(self, by: Any = "day", combine: str = "mean", timezone: str | None = None) -> None:
        self.by, self.combine, self.timezone = by, combine, timezone

    def transform(self, X: Any) -> Any:
        steps = Preparation(self.by, None, self.combine, self.timezone)
        prepared, _ = steps.even(as_readings(X, ReadOptions()), is_fitted=True)
        prepared.series.ids, prepared.series.labels = prepared.ids, prepared.classes
        return _like(X, prepared.series)


class FillGaps(_Step):
    """Fill NaN by straight lines, and at the ends with the nearest value.

    Parameters
    ----------
    max_gap : int, optional
        A longer gap is an error that names the series. By default every gap is filled.
    padding : bool
        Whether NaN at the end only pads a shorter series. After `Split` it does not.

    Examples
    --------
    >>> FillGaps().fit_transform([[np.nan, 1, np.nan, 3]]).tolist()
    [[1.0, 1.0, 2.0, 3.0]]
    """

    def __init__(self, max_gap: int | None = None, padding: bool = False) -> None:
        self.max_gap, self.padding = max_gap, padding

    def transform(self, X: Any) -> Any:
        readings = as_readings(X, ReadOptions())
        steps = Preparation(max_gap=self.max_gap)
        series = steps.even(readings)[0].series
        series.ids, series.labels = readings.ids, readings.labels
        filled = fill_gaps(series, series.longest if steps.max_gap is None else steps.max_gap, not self.padding)
        for at, reason in filled.reasons.items():
            raise InputError(f"{series.name(at)} cannot be filled: {reason}")
        return _like(X, filled.series)


class ZNormalise(_Step):
    """Give each channel of each series mean 0 and standard deviation 1. A constant one becomes zeros.

    Examples
    --------
    >>> ZNormalise().fit_transform([[1, 3], [5, 5]]).tolist()
    [[-1.0, 1.0], [0.0, 0.0]]
    """

    def transform(self, X: Any) -> Any:
        return _like(X, z_normalised(as_collection(X)))
