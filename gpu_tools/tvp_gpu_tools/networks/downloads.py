"""Downloading a model's weights, in a process that can be stopped at any moment, and telling whoever asks."""

import os
import queue
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from tvp_gpu_tools.background import in_thread
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError

POLL_S = 0.1
FAILED = "Failed: "

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("downloads", default=None)


@contextmanager
def noting(listener: Callable[[str], None]) -> Iterator[None]:
    """It is given the name of each model that has been downloaded."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def download(model: str, check: Callable[[], None]) -> None:
    """`check` and the listener to progress stop it by raising."""
    command, pipe = [sys.executable, "-P", "-m", "tvp_gpu_tools.worker.hub", model], subprocess.PIPE
    said, lines = f"Downloading {model}, once only", queue.Queue[str]()
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"}
    ) as process:

        def read() -> None:
            for line in process.stdout or ():
                lines.put(line.strip())

        reading = in_thread(read)
        try:
            while not (reading.done() and lines.empty()):
                check()
                progress.report(said)
                with suppress(queue.Empty):
                    said = lines.get(timeout=POLL_S)
                    if said.startswith(FAILED):
                        raise _failure(model, said.removeprefix(FAILED))
            if process.wait():
                raise _failure(model, "the download was killed")
        finally:
            process.kill()
    if listener := _listener.get():
        listener(model)


def _failure(model: str, cause: str) -> UserError:
    return UserError(
        "worker_error",
        f"'{model}' is not a folder and could not be downloaded ({cause}); "
        "check its name, the network and the free disk space.",
    )
