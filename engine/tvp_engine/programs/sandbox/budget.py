"""What one program may spend, together with the learned tools that it calls."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from tvp_engine.settings import Settings
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError

TOOL_SECONDS_PER_PROGRAM_SECOND = 12


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    tool_seconds: float
    """Processor time in base tools. Waiting for a network, a download or a model takes none."""

    @staticmethod
    def full(settings: Settings) -> "Limits":
        seconds = settings.program_seconds
        return Limits(seconds, settings.program_memory_mb, TOOL_SECONDS_PER_PROGRAM_SECOND * seconds)

    @staticmethod
    def light(settings: Settings) -> "Limits":
        """Far more than an ordinary program needs, and little enough for every job to have at once."""
        full = Limits.full(settings)
        return Limits(min(full.seconds, 1), min(full.memory_mb, 16), min(full.tool_seconds, 5))


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.calls = 0
        self.ran_out = False
        self._deadline = time.monotonic() + limits.seconds
        self._tool_seconds = 0.0
        self.own_cpu_seconds = 0.0
        """Processor time in the sandbox. Unlike time by the clock, it is the same on a busy machine."""

    def seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise self._out("The program and its learned tools ran too long; do less work")
        return left

    @contextmanager
    def in_base_tool(self) -> Iterator[None]:
        if self._tool_seconds > self.limits.tool_seconds:
            raise self._out(f"The program's tools worked for over {self.limits.tool_seconds:g} s; measure less")
        started, worked = time.monotonic(), time.thread_time()
        try:
            yield
        finally:
            self._deadline += time.monotonic() - started
            self._tool_seconds += time.thread_time() - worked

    @contextmanager
    def in_sandbox(self, pid: int | None) -> Iterator[None]:
        process = psutil.Process(pid)
        before = sum(process.cpu_times()[:2])
        try:
            yield
        finally:
            with suppress(psutil.NoSuchProcess):  # It was killed for passing a limit.
                self.own_cpu_seconds += sum(process.cpu_times()[:2]) - before

    def _out(self, message: str) -> UserError:
        self.ran_out = True
        return UserError("program_error", f"{message}, or raise TVP_PROGRAM_SECONDS.")


class Turns:
    """Only so many programs at once get the full limits. Those that stay within the light ones never wait."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)

    @contextmanager
    def take(self) -> Iterator[None]:
        while not self._free.acquire(timeout=0.2):
            progress.report("Waiting for other long programs")
        try:
            yield
        finally:
            self._free.release()
