"""Where a job runs: on how many threads, on which device, and on which Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from warpcluster.data.checks import InputError, check_choice
from warpcluster.engine import threads

DEVICES = ("cpu",)

_device: ContextVar[str] = ContextVar("device", default="cpu")
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def running(n_jobs: int | None, device: str = "cpu", client: Any = None) -> Iterator[None]:
    if client is not None and not hasattr(client, "scheduler_info"):
        raise InputError(f"client must be a dask.distributed.Client, not {client!r}")
    tokens = _device.set(check_choice("device", device, DEVICES)), _client.set(client)
    try:
        with threads.using(n_jobs):
            yield
    finally:
        _device.reset(tokens[0])
        _client.reset(tokens[1])


def device() -> str:
    return _device.get()


def client() -> Any:
    return _client.get()
