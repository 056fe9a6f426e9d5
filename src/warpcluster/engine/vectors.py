"""Sums over vectors for kernels, in one fixed order.

BLAS rounds by its number of threads. A loop that the compiler may reorder rounds by where it was inlined.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from warpcluster.engine.jit import inner

_WIDTHS = (32, 4, 1)  # each takes the points that the one before left over

Factors = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], tuple[ir.Value, ir.Value]]


def _sum_of_products(factors: Factors) -> Any:
    """A function of x, y and a scale. `factors` gives two vectors to multiply, from one of each."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        x, y = (context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 1))
        first, sums = x.nitems.type(0), None
        for width in _WIDTHS:
            kind, end = ir.VectorType(ir.DoubleType(), width), builder.and_(x.nitems, first.type(-width))
            total = cgutils.alloca_once_value(builder, kind(None) if sums is None else _folded(builder, sums, width))
            scale = builder.insert_element(kind(None), arguments[2], first.type(0))
            scale = _lanes(builder, scale, [0] * width)
            name, form = f"llvm.fmuladd.v{width}f64", ir.FunctionType(kind, [kind] * 3)
            with cgutils.for_range_slice(builder, first, end, first.type(width)) as (at, _):
                places = (builder.bitcast(builder.gep(one.data, [at]), kind.as_pointer()) for one in (x, y))
                x_part, y_part = (builder.load(place, align=1) for place in places)
                terms = [*factors(builder, x_part, y_part, scale), builder.load(total)]
                builder.store(builder.call(cgutils.get_or_insert_function(builder.module, form, name), terms), total)
            first, sums = end, builder.load(total)
        return builder.extract_element(sums, first.type(0))

    def typed(_: Any, x: Any, y: Any, scale: Any) -> Any:
        is_usable = all(one.layout == "C" and one.dtype == types.float64 for one in (x, y))
        return (types.float64(x, y, types.float64), emit) if is_usable else None

    return intrinsic(typed)


def _lanes(builder: ir.IRBuilder, vector: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _folded(builder: ir.IRBuilder, sums: ir.Value, width: int) -> ir.Value:
    while (half := sums.type.count // 2) >= width:
        sums = builder.fadd(*(_lanes(builder, sums, list(range(start, start + half))) for start in (0, half)))
    return sums


_products = _sum_of_products(lambda builder, x, y, scale: (x, y))
_squares = _sum_of_products(lambda builder, x, y, scale: (builder.fsub(x, builder.fmul(scale, y)),) * 2)


@inner
def dot(x: np.ndarray, y: np.ndarray) -> float:
    return _products(x, y, 1.0)


@inner
def squared_residual(x: np.ndarray, y: np.ndarray, scale: float) -> float:
    """|x - scale y|², from the differences: |x|² - 2 x·y + |y|² loses the digits of close series."""
    return _squares(x, y, scale)


@inner
def add_scaled(into: np.ndarray, scale: float, x: np.ndarray) -> None:
    for t in range(len(into)):
        into[t] += scale * x[t]
