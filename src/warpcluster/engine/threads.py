"""Running tasks on threads, in a way that Ctrl-C can stop and that never changes a result.

Kernels release the GIL, so plain threads scale. Unlike Numba's `prange` they are safe after a fork
and with concurrent callers.
"""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import Context, ContextVar
from functools import cache
from numbers import Integral
from threading import Timer
from typing import Any, TypeVar

import numpy as np

from warpcluster.data.checks import InputError
from warpcluster.engine import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

_TASK_SECONDS = 0.05
_LEAST_SECONDS_TO_SHARE = 4e-4  # below this, waking a thread costs more than it saves
_LONGEST_BLIND_SECONDS = 0.2  # the main thread sees no Ctrl-C while it runs a kernel

_NEVER = np.zeros(1, np.int64)
_count: ContextVar[int] = ContextVar("threads", default=1)
device: ContextVar[str] = ContextVar("device", default="cpu")  # the one setting that tasks inherit
_stop: ContextVar[np.ndarray] = ContextVar("stop", default=_NEVER)


@contextmanager
def using(n_jobs: int | None) -> Iterator[None]:
    """Let the block use this many threads. None is every core allowed; -1 is all of them, -2 all but one."""
    token = _count.set(_resolve(n_jobs))
    try:
        yield
    finally:
        _count.reset(token)


def count() -> int:
    return _count.get()


def stop_flag() -> np.ndarray:
    """An array whose one element is set when the caller of the running task has given up."""
    return _stop.get()


@contextmanager
def deadline(seconds: float | None) -> Iterator[np.ndarray]:
    """Give up the block's jobs after this long, and set the flag."""
    stop = np.zeros(1, np.int64)
    timer, token = Timer(seconds or 1e6, stop.fill, [1]), _stop.set(stop)
    timer.start()
    try:
        yield stop
    finally:
        timer.cancel()
        _stop.reset(token)


def check_stop() -> None:
    """For a task that loops in Python."""
    if stop_flag()[0]:
        raise CancelledError


def task_count(seconds: float) -> int:
    """Into how many tasks to cut a job of about this long."""
    shared = min(int(seconds / _LEAST_SECONDS_TO_SHARE * 2), 8 * count()) if count() > 1 else 1
    return max(shared, int(seconds / _TASK_SECONDS), 1)


def spans(total: int, parts: int) -> list[slice]:
    """`range(total)` in at most `parts` even slices."""
    parts = max(min(parts, total), 1)
    return [slice(total * part // parts, total * (part + 1) // parts) for part in range(parts)]


def run(
    function: Callable[[Task], Result], tasks: Sequence[Task], seconds: float, stage: str | None = None
) -> list[Result]:
    """`function` of every task, in order. Together they take about `seconds` on one thread."""
    listener = progress.current() if stage else None
    threads = min(count(), len(tasks)) if seconds >= _LEAST_SECONDS_TO_SHARE else 1
    blind = seconds > _LONGEST_BLIND_SECONDS * len(tasks) and stop_flag() is _NEVER
    alone = threads <= 1 and not blind
    stop = stop_flag() if alone or stop_flag() is not _NEVER else np.zeros(1, np.int64)
    results: list[Any] = [None] * len(tasks)
    waiting, done = iter(range(len(tasks))), itertools.count(1)

    def drain() -> None:
        for index in waiting:
            results[index] = function(tasks[index])
            if stop[0]:
                raise CancelledError
            if listener and stage:
                listener(stage, next(done), len(tasks))

    if alone and listener is None:
        drain()
    elif alone:
        with progress.listening(None):
            drain()
    else:
        _share(drain, stop, threads, caller_helps=not blind)
        if stop[0]:  # an enclosing job gave up
            raise CancelledError
    return results


def over(function: Callable[[slice], Result], total: int, seconds: float) -> list[Result]:
    """`function` of slices that cover `range(total)`. A short job is one plain call."""
    if seconds < _LEAST_SECONDS_TO_SHARE:
        return [function(slice(0, total))]
    return run(function, spans(total, task_count(seconds)), seconds)


def _share(drain: Callable[[], None], stop: np.ndarray, threads: int, caller_helps: bool) -> None:
    inherited = device.get()

    def work() -> None:
        _stop.set(stop)
        device.set(inherited)
        try:
            drain()
        except BaseException as error:
            if isinstance(error, CancelledError) and stop[0]:
                return  # the thread that stopped the others has the reason
            stop[0] = 1
            raise

    # An empty context gives each task one thread and no listener.
    helpers = []
    try:
        for _ in range(threads - caller_helps):
            helpers.append(_pool(os.getpid()).submit(Context().run, work))
        if caller_helps:
            Context().run(work)
        for helper in helpers:
            helper.result()
    except BaseException:
        stop[0] = 1
        wait(helpers)
        raise


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork leaves the threads behind. They start on demand."""
    return ThreadPoolExecutor(1024, thread_name_prefix="warpcluster")


def _resolve(n_jobs: int | None) -> int:
    if n_jobs is None:
        # joblib and Dask set this in their workers.
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0]
        return min(int(limit), _cores(os.getpid())) if limit.isdigit() and int(limit) else _cores(os.getpid())
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None, a number of threads, or -1 for all cores, not {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(_cores(os.getpid()) + 1 + int(n_jobs), 1)


@cache
def _cores(process: int) -> int:
    import joblib  # slow to import; it knows about affinity and container limits

    return joblib.cpu_count()
