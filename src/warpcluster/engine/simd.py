"""Vector code for the processor, in LLVM's language. Numba's compiler turns it into machine code."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from warpcluster.engine.values import Operand, Value

ENTRY_POINT = "entry_point"
WHOLE = ir.IntType(64)
_LANE_NUMBER = ir.IntType(32)
_ELEMENTS = {"float64": ir.DoubleType(), "float32": ir.FloatType(), "int64": WHOLE, "uint8": ir.IntType(8)}


class VectorProgram:
    """One function in the making. Its arguments are arrays that do not overlap."""

    def __init__(self, arrays: dict[str, str], dtype: str, width: int) -> None:
        self.dtype, self.width = dtype, width
        self.vector = ir.VectorType(_ELEMENTS[dtype], width)
        self._module, self._additions = ir.Module(), itertools.count()
        self._one: Value | None = None
        signature = ir.FunctionType(ir.VoidType(), [_ELEMENTS[kind].as_pointer() for kind in arrays.values()])
        self._function = ir.Function(self._module, signature, ENTRY_POINT)
        self.builder = ir.IRBuilder(self._function.append_basic_block())
        self.arrays: dict[str, Any] = {}
        for (name, kind), pointer in zip(arrays.items(), self._function.args, strict=True):
            pointer.add_attribute("noalias")
            self.arrays[name] = Array(self, pointer, kind)

    def share_additions(self, one: Value) -> None:
        """Send every other addition through the multipliers, as x * one + y, which rounds alike.

        AMD's cores add in two of their four pipes, and most cells do little else. `one` must be read from
        memory, or the optimiser undoes this.
        """
        self._one = one

    def finish(self) -> str:
        """The function in LLVM's language."""
        self.builder.ret_void()
        return str(self._module)

    def is_whole(self, code: ir.Value) -> bool:
        return isinstance(code.type, ir.IntType)

    def apply(self, instruction: str, first: Value, second: Value) -> Value:
        if instruction == "fadd" and self._one is not None and next(self._additions) % 2:
            return self.math("fmuladd", first, self._one, second)
        if instruction[0] not in "<>=":
            return Value(self, getattr(self.builder, instruction)(first.code, second.code))
        compare = self.builder.icmp_signed if first.is_whole else self.builder.fcmp_ordered
        return Value(self, compare(instruction, first.code, second.code))

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        return Value(self, self.builder.select(condition.code, yes.code, no.code))

    def extreme(self, relation: str, first: Value, second: Value) -> Value:
        return self.select(self.apply(relation, first, second), first, second)

    def inverted(self, condition: Value) -> Value:
        return Value(self, self.builder.not_(condition.code))

    def in_any_lane(self, condition: Value) -> Value:
        bits = self.builder.bitcast(condition.code, ir.IntType(self.width))
        return Value(self, self.builder.icmp_unsigned("!=", bits, bits.type(0)))

    def reversed(self, value: Value) -> Value:
        return self._shuffled(value, value, range(self.width - 1, -1, -1))

    def shifted(self, value: Value, incoming: Value) -> Value:
        """Every lane takes the next one's value, and the last takes the first of `incoming`."""
        return self._shuffled(value, incoming, range(1, self.width + 1))

    def _shuffled(self, one: Value, other: Value, lanes: range) -> Value:
        order = ir.VectorType(_LANE_NUMBER, len(lanes))(list(lanes))
        return Value(self, self.builder.shuffle_vector(one.code, other.code, order))

    def power_of_two(self, exponent: Value) -> Value:
        bits = _Bits(self)
        return bits.apply(exponent + (2.0**bits.point + bits.bias), shl=bits.point)

    def split_exponent(self, positive: Value) -> tuple[Value, Value]:
        bits = _Bits(self)
        fraction = bits.apply(positive, and_=2**bits.point - 1, or_=bits.bias << bits.point)
        field = bits.apply(positive, lshr=bits.point, or_=(bits.bias + bits.point) << bits.point)
        return fraction, field - (2.0**bits.point + bits.bias)

    def reserve(self, like: Value) -> ir.Value:
        return cgutils.alloca_once(self.builder, like.code.type)

    def read(self, place: ir.Value) -> Value:
        return Value(self, self.builder.load(place))

    def write(self, place: ir.Value, value: Value) -> None:
        self.builder.store(value.code, place)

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

    def leave_if_stopped(self) -> None:
        with self.when(self.arrays["stop"].shared_flag()):
            self.builder.ret_void()


class Array:
    """Flat memory. An index counts elements, so a vector may start anywhere."""

    def __init__(self, program: VectorProgram, pointer: ir.Value, dtype: str) -> None:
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


class _Bits:
    """The fields of a floating-point number, by integer instructions."""

    def __init__(self, program: VectorProgram) -> None:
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
