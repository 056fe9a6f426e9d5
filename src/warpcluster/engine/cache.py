"""Compiled code on disk, in one file per key.

Numba's own cache sees only the file that defines a function, so it serves stale code after an edit
elsewhere, and its shared index is unsafe when cold processes start together. Here the key holds
everything the code depends on, and a file is written whole or not at all.
"""

import hashlib
import logging
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.registry import cpu_target

from warpcluster.data.files import atomic_write

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*from (warpcluster[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def directory() -> Path:
    chosen = numba.config.CACHE_DIR
    return Path(chosen) / "warpcluster" if chosen else platformdirs.user_cache_path("warpcluster")


def load(key: str) -> Any:
    """What was saved under `key`, or None, after which the caller compiles."""
    try:
        return pickle.loads(zlib.decompress(_file(key).read_bytes()))
    except (OSError, zlib.error):  # zlib's checksum also catches a damaged file
        _say_compiling()
        return None


def save(key: str, compiled: Any) -> None:
    # A full or read-only disk costs only the time to compile again.
    with suppress(OSError), atomic_write(_file(key)) as stream:
        stream.write(zlib.compress(serialize.dumps(compiled), 1))


def function_key(function: Callable[..., Any]) -> str:
    """Changes with the function's module and with every module of ours that it imports, at any depth."""
    sources: dict[str, str] = {}
    waiting = [function.__module__]
    while waiting:
        module = waiting.pop()
        if module not in sources:
            sources[module], imported = _read_module(module)
            waiting += imported
    return repr((function.__module__, function.__qualname__, sorted(sources.items())))


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return "", []
    text = path.read_text(encoding="utf-8")
    imported = []
    for parent, names in _IMPORT.findall(text):
        is_package = _SOURCE_ROOT.joinpath(*parent.split(".")).is_dir()
        imported += [f"{parent}.{name}" for name in re.findall(r"\w+", names)] if is_package else [parent]
    return hashlib.sha256(text.encode()).hexdigest(), imported


def _file(key: str) -> Path:
    processor = cpu_target.target_context.codegen().magic_tuple()
    tools = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, numba.config.BOUNDSCHECK)
    return directory() / hashlib.sha256(repr((key, processor, tools)).encode()).hexdigest()[:40]


@cache
def _say_compiling() -> None:
    logging.getLogger("warpcluster").warning(
        "warpcluster is compiling for this processor. It takes a few seconds, and later runs skip it."
    )
