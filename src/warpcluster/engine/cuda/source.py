"""A program of one lane, written as the Python source of a Numba CUDA kernel. Each thread runs it on its own pair."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from warpcluster.engine.values import Operand, Value

_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "sdiv": "//",
    "fadd": "+",
    "fsub": "-",
    "fmul": "*",
    "fdiv": "/",
    "and_": "&",
    "or_": "|",
}


class _Name(NamedTuple):
    text: str
    is_whole: bool


class ThreadProgram:
    """Every result gets a name of its own, and every real number is cast, since Python's are all float64."""

    width = 1

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype
        self.arrays: dict[str, Any] = {}
        self._lines: list[str] = []
        self._depth, self._numbers = 1, itertools.count()

    def finish(self, arguments: list[str]) -> str:
        return "\n".join([f"def sweep({', '.join(arguments)}):", *self._lines, ""])

    def say(self, statement: str, *values: Value) -> None:
        self._lines.append("    " * self._depth + statement.format(*(value.code.text for value in values)))

    def named(self, expression: str, *values: Value, is_whole: bool = False) -> Value:
        name = self._new_name(is_whole)
        self.say(f"{name.text} = {expression}", *values)
        return Value(self, name)

    def _new_name(self, is_whole: bool) -> _Name:
        return _Name(f"v{next(self._numbers)}", is_whole)

    def is_whole(self, code: _Name) -> bool:
        return code.is_whole

    def real(self, number: Operand) -> Value:
        if isinstance(number, Value):
            return self.converted(number, self.dtype) if number.is_whole else number
        return self.named(f"{self.dtype}({float(number)!r})" if math.isfinite(number) else f"{self.dtype}({number})")

    def whole(self, number: Operand) -> Value:
        if isinstance(number, Value):
            return number if number.is_whole else self.named("int64({})", number, is_whole=True)
        return Value(self, _Name(f"({int(number)})", True))

    def converted(self, value: Value, dtype: str) -> Value:
        return self.named(dtype + "({})", value)

    def apply(self, instruction: str, first: Value, second: Value) -> Value:
        return self.named(
            f"{{}} {_OPERATORS.get(instruction, instruction)} {{}}", first, second, is_whole=first.is_whole
        )

    def math(self, name: str, *values: Value) -> Value:
        function = "cuda.fma" if name == "fmuladd" else f"libdevice.{name}" + "f" * (self.dtype == "float32")
        return self.named(f"{function}({', '.join(['{}'] * len(values))})", *values)

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        form = "cuda.selp({}, int64({}), int64({}))" if yes.is_whole else "cuda.selp({}, {}, {})"
        return self.named(form, condition, yes, no, is_whole=yes.is_whole)

    def extreme(self, relation: str, first: Value, second: Value) -> Value:
        name = {"<": "min", ">": "max"}[relation]
        return (
            self.named(name + "({}, {})", first, second, is_whole=True)
            if first.is_whole
            else self.math("f" + name, first, second)
        )

    def inverted(self, condition: Value) -> Value:
        return self.named("not {}", condition, is_whole=condition.is_whole)

    def in_any_lane(self, condition: Value) -> Value:
        return Value(self, condition.code._replace(is_whole=True))

    def power_of_two(self, exponent: Value) -> Value:
        return self.math("ldexp", self.real(1), self.converted(exponent, "int32"))

    def split_exponent(self, positive: Value) -> tuple[Value, Value]:
        parts = self.math("frexp", positive)
        return self.named("{}[0]", parts) * 2, self.real(self.named("{}[1] - 1", parts, is_whole=True))

    def reserve(self, like: Value) -> _Name:
        return self._new_name(like.is_whole)

    def read(self, place: _Name) -> Value:
        return self.named(place.text, is_whole=place.is_whole)

    def write(self, place: _Name, value: Value) -> None:
        self.say(place.text + (" = int64({})" if place.is_whole else " = {}"), value)

    @contextmanager
    def _block(self, opening: str, *values: Value) -> Iterator[None]:
        self.say(opening, *values)
        self._depth += 1
        self.say("pass")
        yield
        self._depth -= 1

    @contextmanager
    def loop(self, first: Operand, last: Operand, step: int = 1) -> Iterator[Value]:
        counter, end = self._new_name(True), self.whole(last) + (1 if step > 0 else -1)
        with self._block(f"for {counter.text} in range({{}}, {{}}, {step}):", self.whole(first), end):
            yield Value(self, counter)

    @contextmanager
    def as_long_as(self, condition: Callable[[], Value]) -> Iterator[None]:
        with self._block("while True:"):
            with self.when(~condition()):
                self.say("break")
            yield

    def when(self, condition: Value) -> Any:
        return self._block("if {}:", condition)

    def leave_if_stopped(self) -> None:
        """Launches are short, and the host looks between them."""


class ThreadArray:
    """Element e is at `start + e * stride` of a flat array. With a stride of all the threads, reads coalesce."""

    def __init__(
        self, program: ThreadProgram, name: str, start: Value, stride: Operand, is_whole: bool = False
    ) -> None:
        self._program, self._name, self._start, self._stride, self._is_whole = program, name, start, stride, is_whole

    def _at(self, index: Operand) -> Value:
        return self._start + self._program.whole(index) * self._stride

    def after(self, index: Operand) -> ThreadArray:
        return ThreadArray(self._program, self._name, self._at(index), self._stride, self._is_whole)

    def viewed_as(self, dtype: str) -> ThreadArray:
        return self

    def load(self, index: Operand) -> Value:
        cast = "int64" if self._is_whole else self._program.dtype
        # An unsigned index spares the test for counting from the end.
        return self._program.named(f"{cast}({self._name}[uint64({{}})])", self._at(index), is_whole=self._is_whole)

    def store(self, index: Operand, value: Value) -> None:
        self._program.say(self._name + "[uint64({})] = {}", self._at(index), value)

    __getitem__ = load
    store_bits = store
