"""The error for a caller's mistake, and checks of single parameters."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Data or parameters that cannot be used. The message names the series, row or parameter."""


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
    """The choice that `value` names, in any letter case."""
    known = list(choices)
    if isinstance(value, str) and value.lower() in known:
        return value.lower()
    raise InputError(f"unknown {name} {value!r}; choose from {', '.join(known)}")
