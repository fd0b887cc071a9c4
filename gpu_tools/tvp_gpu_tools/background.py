"""Work in a thread that does not keep the process alive, and waiting for such work."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar
from weakref import WeakValueDictionary

from tvp_gpu_tools.contract import progress

POLL_S = 0.02
Value = TypeVar("Value")


class _Turn:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.message = "Waiting for a network"


_turns: WeakValueDictionary[Hashable, _Turn] = WeakValueDictionary()
_guard = threading.Lock()


def in_thread(work: Callable[[], Value]) -> Future[Value]:
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@contextmanager
def alongside(work: Callable[[], object]) -> Iterator[None]:
    """A head start on work whose results the block asks for too, and so meets any failure itself. It ends with it."""
    is_over, context = threading.Event(), copy_context()

    def hear(_: str) -> None:
        if is_over.is_set():
            raise CancelledError

    def run() -> None:
        with progress.listening(hear):
            work()

    running = in_thread(lambda: context.run(run))
    try:
        yield
    finally:
        is_over.set()
        wait([running])


def wait_aloud(doing: Callable[[], str | None]) -> None:
    """Until nothing is being done. Reporting it is what lets the caller cancel."""
    while message := doing():
        progress.report(message)
        time.sleep(POLL_S)


@contextmanager
def holding_aloud(key: Hashable) -> Iterator[None]:
    """A lock. Whoever waits for it reports the progress of its holder, which also lets the wait be cancelled."""
    with _guard:
        turn = _turns.setdefault(key, _Turn())
    while not turn.lock.acquire(timeout=POLL_S):
        progress.report(turn.message)
    outer = copy_context()

    def hear(message: str) -> None:
        turn.message = message
        outer.run(progress.report, message)

    try:
        with progress.listening(hear):
            yield
    finally:
        turn.lock.release()
