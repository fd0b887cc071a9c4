"""The caller's end of the worker process, which starts on first need and again after it dies or idles out."""

import pickle
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.settings import Networks

_cached_only = ContextVar("cached_only", default=False)


@contextmanager
def cached_only() -> Iterator[None]:
    """Refuse to run any network."""
    token = _cached_only.set(True)
    try:
        yield
    finally:
        _cached_only.reset(token)


def refuse_if_cached_only() -> None:
    if _cached_only.get():
        raise UserError("bad_input", "This needs a network, which draws may not run.")


class WorkerProcess:
    def __init__(self, networks: Networks) -> None:
        self.calls: Counter[str] = Counter()
        self._networks = networks
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._stopped = False

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def call(self, task: str, *arguments: Any, photo: str = "") -> Any:
        refuse_if_cached_only()
        with self._lock:
            self.calls[task] += 1
            for _attempt in range(2):
                try:
                    answer = self._exchange(task, arguments)
                except (EOFError, OSError, pickle.UnpicklingError):
                    self._kill()
                    continue
                except BaseException:
                    self._kill()  # Its answer would be taken for the next call's.
                    raise
                if isinstance(answer, UserError):
                    raise answer
                return answer
        raise UserError("worker_error", "The vision worker died twice in a row; free some memory and try again.")

    def stop(self) -> None:
        """For good: a call in flight fails instead of starting the worker again."""
        self._stopped = True
        self._kill()

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError):
                process.__exit__(None, None, None)

    def _exchange(self, task: str, arguments: tuple[Any, ...]) -> Any:
        if self._stopped:
            raise UserError("cancelled", "tvp-mcp is shutting down; ask again.")
        if self._process is None or self._process.poll() is not None:
            self._kill()
            progress.report("Starting the vision worker")
            networks = self._networks.model_dump_json(include=set(Networks.model_fields))
            command = [sys.executable, "-P", "-m", "tvp_gpu_tools.worker", networks]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        pickle.dump((task, arguments), requests)
        requests.flush()
        while True:
            kind, value = pickle.load(answers)
            if kind == "answer":
                return value
            progress.report(value)
