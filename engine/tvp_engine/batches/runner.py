"""Running many calls, a few at a time. Their job ids are the caller's, so a second run carries on the first."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tvp_engine.engine import Engine
from tvp_engine.values.outcome import Result

POLL_S = 0.05
RELAY_POLL_S = 0.5
WIND_DOWN_S = 5


@dataclass(frozen=True)
class Call:
    name: str
    """What the caller knows it by."""
    job_id: str
    tool: str
    arguments: dict[str, object]


@dataclass(frozen=True)
class Finished:
    name: str
    """Empty for a job that was joined."""
    result: Result
    seconds: float


class Runner:
    def __init__(self, engine: Engine, at_once: Callable[[], int], is_over: Callable[[Result], bool]) -> None:
        """`is_over` is shown each job's state at each look, and says whether to stop waiting for it."""
        self._engine, self._is_over = engine, is_over
        self._at_once = at_once
        self._under_way: dict[str, tuple[str, float]] = {}

    def join(self, job_id: str) -> None:
        """Also wait for a job that exists already."""
        self._under_way[job_id] = "", time.monotonic()

    def results(self, calls: Iterator[Call]) -> Iterator[Finished]:
        """As they finish. The same job twice waits its turn, and then finds the first one's result."""
        call, under_way = next(calls, None), self._under_way
        while call or under_way:
            while call and len(under_way) < self._room() and call.job_id not in under_way:
                self._engine.ensure(call.job_id, call.tool, call.arguments)
                under_way[call.job_id] = call.name, time.monotonic()
                call = next(calls, None)
            states = {job_id: self._engine.wait(job_id, 0) for job_id in under_way}
            over = [job_id for job_id, state in states.items() if self._is_over(state)]
            for job_id in over:
                name, started = under_way.pop(job_id)
                yield Finished(name, states[job_id], time.monotonic() - started)
            if not over:
                time.sleep(RELAY_POLL_S if any(each["status"] == "needs_reply" for each in states.values()) else POLL_S)

    def _room(self) -> int:
        """Asked each time, as a cluster grows and shrinks."""
        return min(self._at_once(), self._engine.settings.max_jobs)

    def close(self) -> None:
        """Cancel what is under way. A job that outlived the database would end in a traceback."""
        for job_id in self._under_way:
            self._engine.cancel(job_id)
        deadline = time.monotonic() + WIND_DOWN_S
        while self._under_way and self._engine.is_busy and time.monotonic() < deadline:
            time.sleep(POLL_S)
