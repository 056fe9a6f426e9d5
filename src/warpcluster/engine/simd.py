"""Arithmetic that writes vector instructions in place of doing sums.

A recurrence is plain Python over `Value`s. Running it once records the instructions, which Numba's
compiler turns into machine code. That takes a fraction of a second for each measure, and lets a
sweep repeat one cell over several rows held in registers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

ENTRY_POINT = "entry_point"
WHOLE = ir.IntType(64)
_LANE_NUMBER = ir.IntType(32)
_ELEMENTS = {"float64": ir.DoubleType(), "float32": ir.FloatType(), "int64": WHOLE, "uint8": ir.IntType(8)}


class Value:
    """A real number in every lane, a yes or no in every lane, or one whole number."""

    def __init__(self, program: Program, code: ir.Value, factors: tuple[Value, Value] | None = None) -> None:
        self.program = program
        self.code = code
        self._factors = factors

    @property
    def is_whole(self) -> bool:
        return isinstance(self.code.type, ir.IntType)

    def like(self, other: Operand) -> Value:
        """`other` as the same kind of value as this one."""
        if self.is_whole and not isinstance(other, Value):
            return Value(self.program, self.code.type(other))
        return other if isinstance(other, Value) and self.is_whole else self.program.real(other)

    def emit(self, instruction: str, other: Operand) -> Value:
        build = getattr(self.program.builder, instruction)
        return Value(self.program, build(self.code, self.like(other).code))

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

    def _compare(self, relation: str, other: Operand) -> Value:
        builder = self.program.builder
        compare = builder.icmp_signed if self.is_whole else builder.fcmp_ordered
        return Value(self.program, compare(relation, self.code, self.like(other).code))

    def __lt__(self, other: Operand) -> Value:
        return self._compare("<", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("<=", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare(">", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare(">=", other)

    def __eq__(self, other: Any) -> Value:  # type: ignore[override]
        return self._compare("==", other)

    def __and__(self, other: Operand) -> Value:
        return self.emit("and_", other)

    def __or__(self, other: Operand) -> Value:
        return self.emit("or_", other)

    def __invert__(self) -> Value:
        return Value(self.program, self.program.builder.not_(self.code))

    def any(self) -> Value:
        """Whether it is yes in some lane."""
        bits = self.program.builder.bitcast(self.code, ir.IntType(self.program.width))
        return Value(self.program, self.program.builder.icmp_unsigned("!=", bits, bits.type(0)))

    def reversed(self) -> Value:
        return self._shuffled(self, range(self.program.width - 1, -1, -1))

    def shifted(self, incoming: Value) -> Value:
        """Every lane takes the next one's value, and the last takes the first of `incoming`."""
        return self._shuffled(incoming, range(1, self.program.width + 1))

    def _shuffled(self, other: Value, lanes: range) -> Value:
        order = ir.VectorType(_LANE_NUMBER, len(lanes))(list(lanes))
        return Value(self.program, self.program.builder.shuffle_vector(self.code, other.code, order))

    def __bool__(self) -> bool:
        raise TypeError("lanes cannot branch: use where, least and most in place of if, min and max")


Operand = Value | float


class Program:
    """One function in the making. Its arguments are arrays that do not overlap."""

    def __init__(self, arrays: dict[str, str], dtype: str, width: int) -> None:
        self.dtype, self.width = dtype, width
        self.vector = ir.VectorType(_ELEMENTS[dtype], width)
        self._module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [_ELEMENTS[kind].as_pointer() for kind in arrays.values()])
        self._function = ir.Function(self._module, signature, ENTRY_POINT)
        self.builder = ir.IRBuilder(self._function.append_basic_block())
        self.arrays = {}
        for (name, kind), pointer in zip(arrays.items(), self._function.args, strict=True):
            pointer.add_attribute("noalias")
            self.arrays[name] = Array(self, pointer, kind)

    def finish(self) -> str:
        """The function in LLVM's language."""
        self.builder.ret_void()
        return str(self._module)

    def real(self, number: Operand) -> Value:
        """A constant or a whole number, copied into every lane."""
        if not isinstance(number, Value):
            return Value(self, self.vector([float(number)] * self.width))
        return self.spread(self.builder.sitofp(number.code, self.vector.element)) if number.is_whole else number

    def whole(self, number: Operand) -> Value:
        return number if isinstance(number, Value) else Value(self, WHOLE(number))

    def converted(self, value: Value, dtype: str) -> Value:
        convert = self.builder.fpext if dtype == "float64" else self.builder.fptrunc
        return Value(self, convert(value.code, ir.VectorType(_ELEMENTS[dtype], self.width)))

    def lane_numbers(self) -> Value:
        return Value(self, self.vector([float(lane) for lane in range(self.width)]))

    def spread(self, scalar: ir.Value) -> Value:
        first = self.builder.insert_element(self.vector(ir.Undefined), scalar, _LANE_NUMBER(0))
        everywhere = ir.VectorType(_LANE_NUMBER, self.width)(None)
        return Value(self, self.builder.shuffle_vector(first, first, everywhere))

    def math(self, name: str, *values: Value) -> Value:
        signature = ir.FunctionType(self.vector, [self.vector] * len(values))
        full_name = f"llvm.{name}.v{self.width}{self.vector.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(self._module, signature, full_name)
        return Value(self, self.builder.call(function, [value.code for value in values]))

    @contextmanager
    def loop(self, first: Operand, last: Operand, step: int = 1) -> Iterator[Value]:
        """Run the block from `first` to `last`, both included."""
        bounds = (self.whole(first), self.whole(last) + (1 if step > 0 else -1), self.whole(step))
        with cgutils.for_range_slice(self.builder, *(bound.code for bound in bounds), inc=step > 0) as counters:
            yield Value(self, counters[0])

    @contextmanager
    def as_long_as(self, condition: Callable[[], Value]) -> Iterator[None]:
        test, body, after = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().code, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(after)

    def when(self, condition: Value) -> AbstractContextManager[Any]:
        return self.builder.if_then(condition.code)

    def leave_if(self, condition: Value) -> None:
        with self.when(condition):
            self.builder.ret_void()


class Variable:
    """A value that changes from one turn of a loop to the next."""

    def __init__(self, initial: Value) -> None:
        self._program = initial.program
        self._place = cgutils.alloca_once(self._program.builder, initial.code.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._program, self._program.builder.load(self._place))

    @value.setter
    def value(self, value: Value) -> None:
        self._program.builder.store(value.code, self._place)


class Array:
    """Flat memory. An index counts elements, so a vector may start anywhere."""

    def __init__(self, program: Program, pointer: ir.Value, dtype: str) -> None:
        self._program, self._pointer, self._dtype = program, pointer, dtype
        self._builder = program.builder
        self._vector = ir.VectorType(_ELEMENTS[dtype], program.width)

    def _at(self, index: Operand, kind: ir.Type | None = None) -> ir.Value:
        pointer = self._builder.gep(self._pointer, [self._program.whole(index).code], inbounds=True)
        return pointer if kind is None else self._builder.bitcast(pointer, kind.as_pointer())

    def after(self, index: Operand) -> Array:
        return Array(self._program, self._at(index), self._dtype)

    def viewed_as(self, dtype: str) -> Array:
        return Array(self._program, self._at(0, _ELEMENTS[dtype]), dtype)

    def __getitem__(self, index: Operand) -> Value:
        """One element: a whole number, or a real one in every lane."""
        element = self._builder.load(self._at(index))
        return Value(self._program, element) if self._dtype == "int64" else self._program.spread(element)

    def __setitem__(self, index: Operand, value: Value) -> None:
        """One element, from the first lane."""
        self._builder.store(self._builder.extract_element(value.code, _LANE_NUMBER(0)), self._at(index))

    def store_bits(self, index: Operand, condition: Value) -> None:
        """A bit for each lane, in whole bytes."""
        bits = self._builder.bitcast(condition.code, ir.IntType(self._program.width))
        kind = ir.IntType(max(self._program.width, 8))
        self._builder.store(self._builder.zext(bits, kind), self._at(index, kind), align=1)

    def shared_flag(self) -> Value:
        """Whether another thread has set the first element."""
        return Value(self._program, self._builder.load_atomic(self._pointer, "monotonic", 8)) > 0

    def load(self, index: Operand) -> Value:
        vector = self._builder.load(self._at(index, self._vector), align=1)
        return self._program.converted(Value(self._program, vector), self._program.dtype)

    def store(self, index: Operand, value: Value) -> None:
        self._builder.store(value.code, self._at(index, self._vector), align=1)


def where(condition: Value, yes: Operand, no: Operand) -> Value:
    """`yes` in the lanes where the condition holds, else `no`."""
    program = condition.program
    convert = next((one.like for one in (yes, no) if isinstance(one, Value)), program.real)
    return Value(program, program.builder.select(condition.code, convert(yes).code, convert(no).code))


def least(first: Value, *others: Operand) -> Value:
    for other in others:
        first = where(first < other, first, other)
    return first


def most(first: Value, *others: Operand) -> Value:
    for other in others:
        first = where(first > other, first, other)
    return first


def sqrt(value: Value) -> Value:
    return value.program.math("sqrt", value)


def log(value: Value) -> Value:
    """Slow: one lane at a time."""
    return value.program.math("log", value)


def exp(value: Value) -> Value:
    """Levels off just short of overflow and underflow."""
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


class _Bits:
    """The fields of a floating-point number, by integer instructions."""

    def __init__(self, program: Program) -> None:
        self._program = program
        info = np.finfo(program.dtype)
        self.point, self.bias = int(info.nmant), int(info.maxexp) - 1
        self._kind = ir.VectorType(ir.IntType(info.bits), program.width)

    def apply(self, value: Value, **steps: int) -> Value:
        builder = self._program.builder
        bits = builder.bitcast(value.code, self._kind)
        for instruction, constant in steps.items():
            bits = getattr(builder, instruction)(bits, self._kind([constant] * self._program.width))
        return Value(self._program, builder.bitcast(bits, self._program.vector))


def power_of_two(exponent: Value) -> Value:
    """Of a whole number within the type's range of exponents."""
    bits = _Bits(exponent.program)
    return bits.apply(exponent + (2.0**bits.point + bits.bias), shl=bits.point)


def split_exponent(positive: Value) -> tuple[Value, Value]:
    """A fraction in [1, 2) and a whole exponent."""
    bits = _Bits(positive.program)
    fraction = bits.apply(positive, and_=2**bits.point - 1, or_=bits.bias << bits.point)
    field = bits.apply(positive, lshr=bits.point, or_=(bits.bias + bits.point) << bits.point)
    return fraction, field - (2.0**bits.point + bits.bias)
