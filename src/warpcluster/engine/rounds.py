"""Running several searches side by side, so that their questions can be answered together."""

import operator
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from threading import Lock
from typing import Any

from warpcluster.engine import threads

_MOST_AT_ONCE = 64

Ask = Callable[[Any], Any]


def in_step(
    search: Callable[[Any, Ask], Any], items: Sequence[Any], answer: Callable[[list[Any]], list[Any]]
) -> list[Any]:
    """`search(item, ask)` of every item. Once all of a team have called `ask`, `answer` gets their questions.

    There are two teams, so that one's questions travel while the other's are worked on.
    """
    results = []
    for first in range(0, len(items), _MOST_AT_ONCE):
        some = items[first : first + _MOST_AT_ONCE]
        teams = [_Team(search, len(some[side::2]), answer) for side in (0, 1)]
        tasks = [partial(teams[at % 2].run, item) for at, item in enumerate(some)]
        with threads.using(len(tasks)):  # these threads mostly wait
            results += threads.run(operator.call, tasks, 0.01)
    return results


class _Team:
    def __init__(self, search: Callable[[Any, Ask], Any], count: int, answer: Callable[[list[Any]], list[Any]]) -> None:
        self._search, self._running, self._answer = search, count, answer
        self._lock, self._waiting = Lock(), list[tuple[Any, Future[Any]]]()

    def run(self, item: Any) -> Any:
        try:
            return self._search(item, self._ask)
        finally:
            with self._lock:
                self._running -= 1
                self._answer_if_all_wait()

    def _ask(self, question: Any) -> Any:
        reply = Future[Any]()
        with self._lock:
            self._waiting.append((question, reply))
            self._answer_if_all_wait()
        while not wait([reply], timeout=0.1).done:
            threads.check_stop()  # as when another search failed, or Ctrl-C came
        return reply.result()

    def _answer_if_all_wait(self) -> None:
        if 0 < self._running <= len(self._waiting):
            (questions, replies), self._waiting = zip(*self._waiting, strict=True), []
            for reply, answer in zip(replies, self._answer(list(questions)), strict=True):
                reply.set_result(answer)
