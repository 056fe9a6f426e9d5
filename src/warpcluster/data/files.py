"""Writing a file so that nobody ever sees half of it."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from warpcluster.data.checks import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_all(contents: Mapping[Path, bytes], inputs: Iterable[Any] = ()) -> None:
    """Every file is whole on disk before any replaces an old one."""
    check_outputs(contents, inputs)
    with ExitStack() as stack:
        for path, content in contents.items():
            stream = stack.enter_context(atomic_write(path))
            stream.write(content)
            stream.flush()


def check_outputs(paths: Iterable[Path], inputs: Iterable[Any]) -> None:
    sources = [source for source in inputs if source is not None and os.path.exists(source)]
    for path in paths:
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and would be overwritten; choose another output")
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file is to be written")
        if not (parent := next(one for one in path.absolute().parents if one.exists())).is_dir():
            raise InputError(f"{parent} is a file, where a folder is needed")
