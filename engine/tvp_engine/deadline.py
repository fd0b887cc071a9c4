"""A bound on a whole exchange over the network, whose libraries time only each read."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from tvp_gpu_tools import progress
from tvp_gpu_tools.errors import UserError

Value = TypeVar("Value")


def within(seconds: float, work: Callable[[], Value], doing: str, too_late: UserError) -> Value:
    """Work that is late or cancelled is left to end in its own thread."""
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    deadline = time.monotonic() + seconds
    while not wait([future], 0.2).done:
        progress.report(doing)
        if time.monotonic() > deadline:
            raise too_late
    return future.result()
