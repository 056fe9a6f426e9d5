"""The error for a caller's mistake, and checks of single parameters."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


class InputError(ValueError):
    """Data or parameters that cannot be used. The message names the series, row or parameter.

    Examples
    --------
    >>> check_whole("k", 0, 1)
    Traceback (most recent call last):
    warpcluster.data.checks.InputError: k must be a whole number of at least 1, not 0
    """


class UnknownColumnError(InputError):
    """An option names a column that the table lacks."""


def check_whole(name: str, value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def check_real(name: str, value: Any, minimum: float = -math.inf, maximum: float = math.inf) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if is_number and minimum <= float(value) <= maximum:
        return float(value)
    if maximum < math.inf:
        wanted = f"a number from {minimum:g} to {maximum:g}"
    else:
        wanted = "a finite number" + (f" of at least {minimum:g}" if minimum > -math.inf else "")
    raise InputError(f"{name} must be {wanted}, not {value!r}")


def check_flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """The choice that `value` names, in any letter case, with or without hyphens and underscores."""
    known = {plain_name(choice): choice for choice in choices}
    if isinstance(value, str) and plain_name(value) in known:
        return known[plain_name(value)]
    raise InputError(f"unknown {name} {value!r}; choose from {', '.join(known.values())}")


def plain_name(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").replace(" ", "")


def check_seed(random_state: Any) -> np.random.Generator:
    """A generator of its own for one job. A generator that the caller gave moves on, as in scikit-learn."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    if isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state.integers(2**31, size=4))
    return np.random.default_rng(None if random_state is None else check_whole("random_state", random_state, 0))


def is_auto(setting: Any) -> bool:
    return setting is None or (isinstance(setting, str) and setting.lower() == "auto")
