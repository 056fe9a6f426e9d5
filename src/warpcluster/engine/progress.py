"""Telling whoever listens how far a long job has come."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Listener = Callable[[str, int, int], None]  # the stage's name, tasks done, tasks in all

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def current() -> Listener | None:
    return _listener.get()


def each(function: Callable[[T], R], items: Sequence[T], stage: str) -> list[R]:
    """`function` of every item, reported as one stage of which each call's own progress is a part."""
    outer, results = current(), list[R]()

    def scaled(_: str, done: int, total: int) -> None:
        assert outer is not None
        outer(stage, 1000 * len(results) + 1000 * done // total, 1000 * len(items))

    with listening(scaled if outer else None):
        for item in items:
            results.append(function(item))
    return results
