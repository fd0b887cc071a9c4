"""Work in a thread that does not keep the process alive, and waiting for such work."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from tvp_gpu_tools.contract import progress

POLL_S = 0.02
Value = TypeVar("Value")


def in_thread(work: Callable[[], Value]) -> Future[Value]:
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def wait_aloud(doing: Callable[[], str | None]) -> None:
    """Until nothing is being done. Reporting it is what lets the caller cancel."""
    while message := doing():
        progress.report(message)
        time.sleep(POLL_S)
