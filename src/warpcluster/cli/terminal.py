"""Progress on a terminal, and the outcome on standard output."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO


@contextmanager
def showing_progress() -> Iterator[None]:
    """One bar for the stage that is running. A pipe gets none."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TimeRemainingColumn

    from warpcluster.engine import progress

    columns = (SpinnerColumn(), "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task("reading", total=None)

        def show(stage: str, done: int, total: int) -> None:
            if stage != bars.tasks[0].description or bars.finished:
                bars.reset(bar, description=stage)
            bars.update(bar, completed=done, total=total)

        with progress.listening(show):
            yield


def say(lines: list[str], stream: TextIO | None = None) -> None:
    """Ids and names come from files, and must not steer the terminal."""
    for line in lines:
        print("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line), file=stream)


def say_json(facts: dict[str, Any]) -> None:
    print(json.dumps(facts, indent=1, default=str, allow_nan=False))
