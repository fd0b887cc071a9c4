"""The engine's front door: start a call as a job, wait for it, answer its requests, cancel it."""

import json
import logging
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from filelock import FileLock, Timeout

from tvp_engine import results
from tvp_engine.api import ALL_TOOLS, ENGINE_TOOLS, OWNERS_WORK, PHOTO_TOOLS, PhotoArguments
from tvp_engine.catalog import Offer
from tvp_engine.evolve import Step, evolve
from tvp_engine.intake.sources import with_files
from tvp_engine.job import Job, Parked
from tvp_engine.models.provider import Completion
from tvp_engine.prompts.replies import SCHEMAS, parse
from tvp_engine.services import EVOLVE, Services
from tvp_engine.store.jobs import JobRow, Result, no_such_job
from tvp_engine.subject import Subject
from tvp_gpu_tools import progress
from tvp_gpu_tools.base_tools import BASE_TOOLS
from tvp_gpu_tools.declare import did_you_mean
from tvp_gpu_tools.errors import UserError

POLL_S = 0.2
CANCELLED = UserError("cancelled", "The job was cancelled; ask again to start afresh.")
EXPIRED = UserError("expired", "The request waited too long for its reply; ask the question again.")
log = logging.getLogger(__name__)


@dataclass
class _Running:
    message: str = "Starting"
    cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def hear(self, message: str) -> None:
        if self.cancelled:
            raise UserError(CANCELLED.code, CANCELLED.message)
        self.message = message


class Engine:
    def __init__(self, services: Services) -> None:
        self.services = services
        self._running: dict[str, _Running] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def call(self, name: str, arguments: dict[str, Any], listener: progress.Listener | None = None) -> Result:
        """Call any tool, and wait until it is done, has failed or needs a reply."""
        try:
            if not isinstance(begun := self.begin(name, arguments), str):
                return begun
            while (result := self.wait(begun, POLL_S))["status"] == "running":
                if listener:
                    listener(result["progress"])
        except UserError as error:
            return error.as_result()
        return result

    def begin(self, name: str, arguments: dict[str, Any]) -> str | Result:
        """The id of the job that will hold this call's result, or the result if it needs no job."""
        if name in ENGINE_TOOLS:
            begun: str | Result = ENGINE_TOOLS[name].call(self, arguments)
            return begun
        if name not in PHOTO_TOOLS:
            if name not in (learned := self.services.tools.names()):
                raise UserError(
                    "not_found", f"There is no tool '{name[:60]}'{did_you_mean(name, [*ALL_TOOLS, *learned])}."
                )
            self.offer(name)
        return self.services.jobs.add(name, with_files(self.services, arguments))

    def offer(self, name: str) -> Offer:
        row = self.services.tools.get(name)
        if row["status"] == "withdrawn":
            raise UserError("withdrawn", f"{name} was withdrawn ({row['note']}); use solve_spatial or find_tools.")
        return Offer(row["source"], row["needs_vqa"])

    def wait(self, job_id: str, seconds: float) -> Result:
        """The job's result, or `running`. Waiting is what runs a job, so one whose process died carries on here."""
        row = self.services.jobs.get(job_id)
        if row.result is None:
            running = self._running.get(job_id) or self._launch(job_id)
            running.finished.wait(seconds)
            row = self.services.jobs.get(job_id)
            if row.result is None:
                summary = f"Still working ({running.message}); call get_result with this job_id."
                return {"status": "running", "job_id": job_id, "summary": summary, "progress": running.message}
        if self._has_expired(row):
            return EXPIRED.as_result()
        return OWNERS_WORK if row.status == "needs_reply" and self._is_hidden(row.id) else row.result

    def visible_job(self, job_id: str) -> JobRow:
        if self._is_hidden(job_id):
            raise no_such_job(job_id)
        return self.services.jobs.get(job_id)

    def reply(self, request_id: str, text: str) -> str:
        """Answer a parked request, and give its job's id. A refused reply leaves the request open."""
        services = self.services
        with services.store.transaction():
            if (call := services.calls.get(request_id)) is None or self._is_hidden(call["job_id"]):
                raise UserError(
                    "not_found",
                    f"There is no request '{request_id[:40]}'; give the request_id of a needs_reply result.",
                )
            row = services.jobs.get(call["job_id"])
            if call["reply"] is None and row.status == "needs_reply":
                if self._has_expired(row):
                    raise UserError(EXPIRED.code, EXPIRED.message)
                parse(SCHEMAS[call["reply_schema"]], text, json.loads(call["reply_context"]))
                services.calls.answer(request_id, Completion(text))
                services.jobs.reopen(row.id)
        return row.id

    def requests(self) -> list[Result]:
        """The requests that are waiting for a reply, oldest first."""
        parked = self.services.jobs.parked(time.time() - self.services.settings.request_expiry_s)
        return [request for request in parked if not self._is_hidden(request["job_id"])]

    def cancel(self, job_id: str) -> None:
        if running := self._running.get(job_id):
            running.cancelled = True
        self.services.jobs.settle(job_id, CANCELLED.as_result())

    def _is_hidden(self, job_id: str) -> bool:
        """Learning shows everyone's stored questions, and its replies become everyone's tools."""
        return self.services.settings.shared and self.services.jobs.get(job_id).tool == EVOLVE

    def _has_expired(self, row: JobRow) -> bool:
        return row.status == "needs_reply" and time.time() - row.updated > self.services.settings.request_expiry_s

    def _launch(self, job_id: str) -> _Running:
        """The operating system frees a job's lock when its process dies."""
        running = _Running()
        lock = FileLock(self.services.settings.home / "locks" / f"job-{job_id}", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return _Running("Working in another process")

        def work() -> None:
            try:
                if (row := self.services.jobs.get(job_id)).status == "running":
                    with progress.listening(running.hear):
                        self.services.jobs.settle(job_id, self._outcome(row))
            finally:
                del self._running[job_id]
                lock.release()
                running.finished.set()

        self._running[job_id] = running
        threading.Thread(target=work, daemon=True).start()
        return running

    def _outcome(self, row: JobRow) -> Result:
        try:
            return self._work(Job(self.services, row), row)
        except Parked as parked:
            return parked.result
        except UserError as error:
            return error.as_result()
        except OSError as error:
            return UserError(
                "library_error", f"A file could not be read or written ({error}); check the disk."
            ).as_result()
        except Exception as error:
            log.exception("Job %s failed", row.id)
            return UserError(
                "internal", f"tvp-mcp failed ({error!r:.200}); please report it, with the log."
            ).as_result()

    def _work(self, job: Job, row: JobRow) -> Result:
        if row.tool == EVOLVE:
            return evolve(job, Step.model_validate(row.arguments))
        about_photo = {name: value for name, value in row.arguments.items() if name in PhotoArguments.model_fields}
        rest = {name: value for name, value in row.arguments.items() if name not in about_photo}
        subject = Subject.open(job, about_photo)
        try:
            if row.tool in BASE_TOOLS:
                result = results.of_tool(subject, BASE_TOOLS[row.tool], rest)
            elif row.tool in PHOTO_TOOLS:
                result = PHOTO_TOOLS[row.tool].call(subject, rest)
            else:
                result = results.of_learned(subject, self.offer(row.tool).tool, rest)
        except Parked:
            self.services.photos.keep(subject.photo)
            raise
        if subject.known.pin and result["status"] == "done":
            self.services.photos.pin(subject.photo.digest, subject.known)
        settings = self.services.settings
        if (
            settings.model_for("abstractor") == "relay"
            and not (settings.frozen or settings.shared)
            and self.services.jobs.unfinished(EVOLVE, settings.request_expiry_s)
        ):
            result["to_learn"] = "There is something to learn; once the person has their answer, call evolve_library."
        return result
