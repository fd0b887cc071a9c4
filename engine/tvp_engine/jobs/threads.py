"""The jobs that this process holds, each in a thread of its own, so that a quick one never waits for a slow one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from filelock import Timeout

from tvp_engine.jobs.failures import explained
from tvp_engine.store.jobs import Jobs
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError

CANCELLED = UserError("cancelled", "The job was cancelled; ask again to start afresh.")


@dataclass
class Running:
    message: str = "Starting"
    cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def hear(self, message: str) -> None:
        if self.cancelled:
            raise UserError(CANCELLED.code, CANCELLED.message)
        self.message = message


class Threads:
    def __init__(self, jobs: Jobs, most: int, work: Callable[[str], None]) -> None:
        self.running: dict[str, Running] = {}
        self.unrecorded: dict[str, Result] = {}
        """Why a job's result could not be stored, until its caller has been told."""
        self._jobs, self._most, self._work = jobs, most, work
        self._places = threading.Semaphore(most)
        self._launching = threading.Lock()

    @contextmanager
    def place(self) -> Iterator[ExitStack]:
        """Room for one more job, which `launch` takes over."""
        if not self._places.acquire(blocking=False):
            raise UserError(
                "limit", f"{self._most} calls are under way already; try again shortly, or raise TVP_MAX_JOBS."
            )
        with ExitStack() as held:
            held.callback(self._places.release)
            yield held

    def carry_on(self, job_id: str) -> Running:
        """A job that was accepted earlier is never refused: it stays queued until there is room."""
        try:
            with self.place() as held:
                return self.launch(job_id, held)
        except UserError:
            return self.running.get(job_id) or Running("Queued")

    def launch(self, job_id: str, held: ExitStack) -> Running:
        with self._launching:
            if running := self.running.get(job_id):
                return running
            try:
                held.enter_context(self._jobs.lock(job_id).acquire(blocking=False))
            except Timeout:
                return Running("Working in another process")
            running = self.running[job_id] = Running()
            threading.Thread(target=self._run, args=(job_id, running, held.pop_all()), daemon=True).start()
            return running

    def _run(self, job_id: str, running: Running, held: ExitStack) -> None:
        try:
            with explained(), progress.listening(running.hear):
                self._work(job_id)
        except UserError as error:
            self.unrecorded[job_id] = error.as_result()
        finally:
            with self._launching, held:
                del self.running[job_id]
            running.finished.set()
