"""From a metric's name and parameters to a measure."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from warpcluster.data.checks import InputError, check_choice
from warpcluster.measures import editing, lockstep, sliding, soft, warping  # noqa: F401 - they register themselves
from warpcluster.measures.base import MEASURES, Measure


def get_measure(metric: str | Measure, parameters: Mapping[str, Any] | None = None) -> Measure:
    if parameters is not None and not isinstance(parameters, Mapping):
        raise InputError(f'metric_params must be a dict such as {{"window": 0.2}}, not {parameters!r}')
    parameters = parameters or {}
    kind = type(metric) if isinstance(metric, Measure) else MEASURES[check_choice("metric", metric, sorted(MEASURES))]
    known = [one.name for one in fields(kind)]
    for name in parameters:
        if name not in known:
            raise InputError(f"{kind.name} has no parameter {name!r}; it takes {', '.join(known) or 'none'}")
    if isinstance(metric, Measure):
        return replace(metric, **parameters) if parameters else metric
    return kind(**parameters)
