"""Performing runs in other processes, so that one that hangs or crashes takes nothing with it."""

import queue
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from joblib.externals import loky

from warpcluster.engine import threads, workers
from warpcluster.evaluation.runs import Record, Run, failure, out_of_time

_IDLE_SECONDS = 30  # after which a process ends itself, as it must if its parent was killed


def perform_here(families: list[list[Run]], time_limit: float | None) -> Iterator[tuple[Run, Record]]:
    """A family stays in one process, which keeps its distances."""
    slots = [_Slot(max(threads.count() // len(families), 1)) for _ in range(min(threads.count(), len(families)))]
    waiting, finished = iter(families), queue.SimpleQueue[Any]()

    def drain(slot: _Slot) -> None:
        try:
            for family in waiting:
                for run in family:
                    finished.put((run, slot.perform(run, time_limit)))
        except BaseException as error:
            finished.put(error)

    with ThreadPoolExecutor(len(slots)) as pool:
        try:
            for slot in slots:
                pool.submit(drain, slot)
            for _ in range(sum(map(len, families))):
                if isinstance(outcome := finished.get(), BaseException):
                    raise outcome
                yield outcome
        finally:
            for slot in slots:
                slot.close()


class _Slot:
    def __init__(self, n_jobs: int) -> None:
        self._n_jobs, self._is_closed = n_jobs, False
        self._process: Any = None

    def perform(self, run: Run, time_limit: float | None) -> Record:
        if self._is_closed:
            raise CancelledError
        if self._process is None:
            limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(self._n_jobs))
            self._process = loky.ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=limits)
            self._process.submit(failure, "").result()  # starting up is not on the run's clock
        try:
            return self._process.submit(run.perform, self._n_jobs).result(time_limit)
        except Exception as error:
            self._kill()
            if isinstance(error, TimeoutError):
                return out_of_time(time_limit)
            return failure(f"its process failed: {error}")

    def close(self) -> None:
        self._is_closed = True
        self._kill()

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.shutdown(kill_workers=True)


def perform_on(client: Any, families: list[list[Run]], time_limit: float | None) -> Iterator[tuple[Run, Record]]:
    """A task is a whole family. A Dask worker cannot be killed, so only our own methods obey the limit."""
    tasks = ((family, time_limit) for family in families)
    for number, records in workers.as_done(client, _perform_family, tasks, len(families), "runs", raises=False):
        is_lost = isinstance(records, BaseException)
        for at, run in enumerate(families[number]):
            yield run, failure(f"its worker failed: {records}") if is_lost else records[at]


def _perform_family(family: list[Run], time_limit: float | None) -> Any:
    records = []
    for run in family:
        with threads.deadline(time_limit) as stop:
            record = run.perform(1)
        records.append(out_of_time(time_limit) if stop[0] else record)
    return records
