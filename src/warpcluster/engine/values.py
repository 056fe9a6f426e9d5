"""Arithmetic that writes a program in place of doing sums.

A recurrence is plain Python over `Value`s. Running it once records its instructions, as vector code for the
processor or as a kernel for a GPU. That lets a sweep repeat one cell over several rows held in registers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np


class Value:
    """A real number in every lane, a yes or no in every lane, or one whole number."""

    def __init__(self, program: Program, code: Any, factors: tuple[Value, Value] | None = None) -> None:
        self.program = program
        self.code = code
        self._factors = factors

    @property
    def is_whole(self) -> bool:
        return self.program.is_whole(self.code)

    def like(self, other: Operand) -> Value:
        """`other` as the same kind of value as this one."""
        if self.is_whole and not isinstance(other, Value):
            return self.program.whole(other)
        return other if isinstance(other, Value) and self.is_whole else self.program.real(other)

    def emit(self, instruction: str, other: Operand) -> Value:
        return self.program.apply(instruction, self, self.like(other))

    def __add__(self, other: Operand) -> Value:
        if self.is_whole:
            return self.emit("add", other)
        # Fusing here, not in the optimiser, rounds alike in every sweep.
        other = self.like(other)
        for product, addend in ((self, other), (other, self)):
            if product._factors:
                return self.program.math("fmuladd", *product._factors, addend)
        return self.emit("fadd", other)

    def __sub__(self, other: Operand) -> Value:
        return self.emit("sub" if self.is_whole else "fsub", other)

    def __mul__(self, other: Operand) -> Value:
        if self.is_whole:
            return self.emit("mul", other)
        return Value(self.program, self.emit("fmul", other).code, (self, self.like(other)))

    def __truediv__(self, other: Operand) -> Value:
        return self.emit("fdiv", other)

    def __floordiv__(self, other: Operand) -> Value:
        return self.emit("sdiv", other)

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, power: int) -> Value:
        if not isinstance(power, int) or power < 1:
            raise TypeError("a recurrence takes powers 1, 2, 3 and so on; for others use sqrt, exp and log")
        return self if power == 1 else self ** (power - 1) * self

    def __neg__(self) -> Value:
        return 0 - self

    def __abs__(self) -> Value:
        return self.program.math("fabs", self)

    def __lt__(self, other: Operand) -> Value:
        return self.emit("<", other)

    def __le__(self, other: Operand) -> Value:
        return self.emit("<=", other)

    def __gt__(self, other: Operand) -> Value:
        return self.emit(">", other)

    def __ge__(self, other: Operand) -> Value:
        return self.emit(">=", other)

    def __eq__(self, other: Any) -> Value:  # type: ignore[override]
        return self.emit("==", other)

    def __and__(self, other: Operand) -> Value:
        return self.emit("and_", other)

    def __or__(self, other: Operand) -> Value:
        return self.emit("or_", other)

    def __invert__(self) -> Value:
        return self.program.inverted(self)

    def any(self) -> Value:
        """Whether it is yes in some lane."""
        return self.program.in_any_lane(self)

    def __bool__(self) -> bool:
        raise TypeError("lanes cannot branch: use where, least and most in place of if, min and max")


Operand = Value | float


class Program(Protocol):
    """What the sweeps ask of the code that they write. Instructions have LLVM's names."""

    dtype: str
    width: int
    arrays: dict[str, Any]

    def is_whole(self, code: Any) -> bool: ...
    def real(self, number: Operand) -> Value: ...
    def whole(self, number: Operand) -> Value: ...
    def converted(self, value: Value, dtype: str) -> Value: ...
    def apply(self, instruction: str, first: Value, second: Value) -> Value: ...
    def math(self, name: str, *values: Value) -> Value: ...
    def select(self, condition: Value, yes: Value, no: Value) -> Value: ...
    def extreme(self, relation: str, first: Value, second: Value) -> Value: ...
    def inverted(self, condition: Value) -> Value: ...
    def in_any_lane(self, condition: Value) -> Value: ...
    def power_of_two(self, exponent: Value) -> Value: ...
    def split_exponent(self, positive: Value) -> tuple[Value, Value]: ...
    def reserve(self, like: Value) -> Any: ...
    def read(self, place: Any) -> Value: ...
    def write(self, place: Any, value: Value) -> None: ...
    def loop(self, first: Operand, last: Operand, step: int = 1) -> AbstractContextManager[Value]: ...
    def as_long_as(self, condition: Callable[[], Value]) -> AbstractContextManager[None]: ...
    def when(self, condition: Value) -> AbstractContextManager[Any]: ...
    def leave_if_stopped(self) -> None: ...


class Variable:
    """A value that changes from one turn of a loop to the next."""

    def __init__(self, initial: Value) -> None:
        self._program, self._place = initial.program, initial.program.reserve(initial)
        self.value = initial

    @property
    def value(self) -> Value:
        return self._program.read(self._place)

    @value.setter
    def value(self, value: Value) -> None:
        self._program.write(self._place, value)


def where(condition: Value, yes: Operand, no: Operand) -> Value:
    """`yes` in the lanes where the condition holds, else `no`. See `register` for an example."""
    program = condition.program
    convert = next((one.like for one in (yes, no) if isinstance(one, Value)), program.real)
    return program.select(condition, convert(yes), convert(no))


def least(first: Value, *others: Operand) -> Value:
    """The least, in each lane. See `register` for an example."""
    for other in others:
        first = first.program.extreme("<", first, first.like(other))
    return first


def most(first: Value, *others: Operand) -> Value:
    """The greatest, in each lane. See `register` for an example."""
    for other in others:
        first = first.program.extreme(">", first, first.like(other))
    return first


def sqrt(value: Value) -> Value:
    """The square root, in each lane. See `register` for an example."""
    return value.program.math("sqrt", value)


def log(value: Value) -> Value:
    """Slow: one lane at a time."""
    return value.program.math("log", value)


def exp(value: Value) -> Value:
    """In each lane; it levels off just short of overflow and underflow. See `register` for an example."""
    limit = np.finfo(value.program.dtype).maxexp - 8
    fraction, exponent = exp2_in_parts(most(least(value * math.log2(math.e), limit), -limit))
    return fraction * power_of_two(exponent)


def exp2_in_parts(value: Value) -> tuple[Value, Value]:
    """A fraction near 1 and a whole exponent, such that 2**value = fraction * 2**exponent at any size."""
    exponent = value.program.math("rint", value)
    rest = value - exponent
    highest, *lower = _exp2_coefficients(10 if value.program.dtype == "float64" else 6)
    fraction = value.like(highest)
    for coefficient in lower:
        fraction = fraction * rest + coefficient
    return fraction, exponent


def _exp2_coefficients(degree: int) -> Sequence[float]:
    """Of 2**t on [-1/2, 1/2], highest power first, and exact at 0. Taylor's series, economised."""
    slope = np.polynomial.Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, degree + 6)])
    shorter = slope.convert(domain=[-0.5, 0.5], kind=np.polynomial.Chebyshev).truncate(degree)
    return [*shorter.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist(), 1.0]


def power_of_two(exponent: Value) -> Value:
    """Of a whole number within the type's range of exponents."""
    return exponent.program.power_of_two(exponent)


def split_exponent(positive: Value) -> tuple[Value, Value]:
    """A fraction in [1, 2) and a whole exponent."""
    return positive.program.split_exponent(positive)
