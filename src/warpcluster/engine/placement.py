"""Where a job runs: on how many threads, on which device, and on which Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any

from warpcluster.data.checks import InputError, check_choice
from warpcluster.engine import threads

DEVICES = ("cpu", "cuda")

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def running(n_jobs: int | None, device: str = "cpu", client: Any = None) -> Iterator[None]:
    if client is not None and not hasattr(client, "scheduler_info"):
        raise InputError(f"client must be a dask.distributed.Client, not {client!r}")
    device = device if device == "cpu" else check_choice("device", device, DEVICES)
    if device == "cuda" != threads.device.get():
        _require_gpu()
    tokens = threads.device.set(device), _client.set(client)
    try:
        with threads.using(n_jobs):
            yield
    finally:
        threads.device.reset(tokens[0])
        _client.reset(tokens[1])


def device() -> str:
    return threads.device.get()


def client() -> Any:
    return _client.get()


def _require_gpu() -> None:
    if find_spec("numba_cuda") is None:
        raise InputError("""device="cuda" needs the cuda extra: pip install '.[cuda]' in warpcluster's folder""")
    from numba import cuda

    if not cuda.is_available():
        raise InputError(
            'device="cuda" found no NVIDIA GPU; install its driver, for CUDA 12 or later, or use device="cpu"'
        )
