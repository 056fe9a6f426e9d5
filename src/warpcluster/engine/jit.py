"""Compiling with Numba: Python functions, and the vector code that the sweeps write."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from warpcluster.engine import cache
from warpcluster.engine.simd import ENTRY_POINT

_loaded: dict[str, Any] = {}


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the code on disk."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that only kernels call, and that allocates nothing, so it counts no references."""
    return kernel(function, _nrt=False, no_cpython_wrapper=True)


def summing(function: Callable[..., Any]) -> Callable[..., Any]:
    """An inner kernel whose sums may be reordered, which vectorises them. Infinity and NaN still count."""
    return kernel(function, _nrt=False, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "nsz"})


class _KernelCache:
    """What a Numba dispatcher asks of its cache."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        # Read now, so that an upgrade under a running process cannot file old code under a new key.
        self._key = cache.function_key(function)

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        saved = cache.load(self._key + repr(signature))
        return None if saved is None else CompileResult._rebuild(context, *saved)

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        cache.save(self._key + repr(signature), result._reduce())


def machine_code(program: str) -> int:
    """The address of a finished `simd.VectorProgram`. Its text is its key, so it cannot be stale."""
    name = "sweep_" + hashlib.sha256(program.encode()).hexdigest()
    with global_compiler_lock:
        if name not in _loaded:
            codegen = cpu_target.target_context.codegen()
            if (saved := cache.load(name)) is not None:
                _loaded[name] = codegen.unserialize_library(saved)
            else:
                module = binding.parse_assembly(program.replace(ENTRY_POINT, name))
                module.triple = binding.get_process_triple()
                module.verify()
                library = codegen.create_library(name)
                library.enable_object_caching()
                library.add_llvm_module(module)
                library.finalize()
                cache.save(name, library.serialize_using_object_code())
                _loaded[name] = library
        return _loaded[name].get_pointer_to_function(name)


@intrinsic
def call(_: Any, address: Any, arrays: Any) -> Any:
    """Run machine code on a tuple of arrays, passing a pointer to each."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> None:
        members = zip(arrays, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        data = [context.make_array(kind)(context, builder, array).data for kind, array in members]
        signature = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in data])
        builder.call(builder.inttoptr(arguments[0], signature.as_pointer()), data)

    return types.void(types.int64, arrays), emit


@functools.cache
def vector_bytes() -> int:
    """One AVX-512 register, else one AVX register or two narrower ones."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return 64 if "+avx512f" in features.split(",") else 32


def has_separate_adders() -> bool:
    return cpu_target.target_context.codegen().magic_tuple()[1].startswith("znver")
