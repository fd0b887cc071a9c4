"""A bound on a whole exchange over the network, whose libraries time only each read."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError

POLL_S = 0.2
Value = TypeVar("Value")


def within(seconds: float, work: Callable[[], Value], doing: str, too_late: UserError) -> Value:
    """Work that is late or cancelled is left in its own thread, where it ends at its next report of progress."""
    future: Future[Value] = Future()
    given_up, deadline = threading.Event(), time.monotonic() + seconds

    def stop_if_unwanted(_: str) -> None:
        if given_up.is_set() or time.monotonic() > deadline:
            raise too_late

    def run() -> None:
        try:
            with progress.listening(stop_if_unwanted):
                future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while not wait([future], POLL_S).done:
            progress.report(doing)
            if time.monotonic() > deadline:
                raise too_late
    finally:
        given_up.set()
    if future.exception() and time.monotonic() > deadline:
        raise too_late  # The library's own timeout came first.
    return future.result()
