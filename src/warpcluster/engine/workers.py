"""Running tasks on a Dask cluster. A task carries all that it needs, so the loss of a worker loses nothing."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from warpcluster.engine import placement, progress

Result = TypeVar("Result")

LEAST_SECONDS = 0.05  # a shorter job is not worth the trip


def is_dask_array(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "chunks")


def slots(client: Any) -> list[str | None]:
    """For each task that the cluster runs at once, its worker. Every worker comes once before any comes twice."""
    threads = client.nthreads()
    turns = range(max(threads.values(), default=0))
    return [worker for turn in turns for worker in threads if turn < threads[worker]] or [None]


def submit(client: Any, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Any:
    """Data goes inside the task, and is not scattered, so that the scheduler can send it again.

    Left alone, Dask queues long tasks behind each other where their data is. `near` suggests a worker.
    """
    wish = {"workers": [near], "allow_other_workers": True} if near else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_on_worker, placement.device(), function, *arguments, pure=False, **wish)


def _on_worker(device: str, function: Callable[..., Result], *arguments: Any) -> Result:
    with placement.running(1, device):
        return function(*arguments)


def as_done(
    client: Any,
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    count: int,
    stage: str,
    raises: bool = True,
) -> Iterator[tuple[int, Any]]:
    """Each task's number and result, as they finish. Only a few are under way at once, to bound the memory.

    Unless it `raises`, a task's error stands for its result.
    """
    from dask.distributed import as_completed

    waiting, running, sent, listener = enumerate(tasks), as_completed(loop=client.loop), {}, progress.current()

    def start(free: list[str | None]) -> None:
        for worker, (number, arguments) in zip(free, waiting, strict=False):
            future = submit(client, function, *arguments, near=worker)
            sent[future] = number, worker
            running.add(future)

    try:
        start(2 * slots(client))
        for done, future in enumerate(running, 1):
            number, worker = sent.pop(future)
            start([worker])
            yield number, future.result() if raises or future.status != "error" else future.exception()
            if listener:
                listener(stage, done, count)
    finally:
        client.cancel(list(sent))


def in_order(
    client: Any, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], count: int, stage: str
) -> list[Result]:
    results = dict(as_done(client, function, tasks, count, stage))
    return [results[number] for number in range(count)]
