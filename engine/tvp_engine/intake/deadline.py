"""A bound on a whole exchange over the network, whose libraries time only each read."""

import threading
import time
from collections.abc import Callable

from tvp_gpu_tools.background import Value, in_thread, wait_aloud
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError


def within(seconds: float, work: Callable[[], Value], doing: str, too_late: UserError) -> Value:
    """Work that is late or cancelled is left in its own thread, where it ends at its next report of progress."""
    given_up, deadline = threading.Event(), time.monotonic() + seconds

    def stop_if_unwanted(_: str) -> None:
        if given_up.is_set() or time.monotonic() > deadline:
            raise too_late

    def run() -> Value:
        with progress.listening(stop_if_unwanted):
            return work()

    future = in_thread(run)
    try:
        wait_aloud(lambda: None if future.done() or time.monotonic() > deadline else doing)
    finally:
        given_up.set()
    # The library's own timeout may have come first.
    if time.monotonic() > deadline and (not future.done() or future.exception()):
        raise too_late
    return future.result()
