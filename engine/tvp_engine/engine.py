"""The engine's front door: start a call as a job, wait for it, answer its requests, cancel it."""

import json
import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from tvp_engine.api import ALL_TOOLS, ENGINE_TOOLS, PHOTO_TOOLS
from tvp_engine.arms.table import Arm
from tvp_engine.catalog import Offer
from tvp_engine.intake.folders import Folders
from tvp_engine.intake.newest import newest_photos
from tvp_engine.jobs.failures import explained
from tvp_engine.jobs.handover import Request, handed, tokens_in
from tvp_engine.jobs.job import Job, Parked
from tvp_engine.jobs.subject import Subject
from tvp_engine.jobs.threads import CANCELLED, Threads
from tvp_engine.learning.evolve import Step
from tvp_engine.learning.feedback import rate
from tvp_engine.library import Library
from tvp_engine.models.relay import UNSEEN, saw_picture
from tvp_engine.prompts.replies import SCHEMAS, parse
from tvp_engine.services import Services
from tvp_engine.settings import Settings
from tvp_engine.solving import direct_calls
from tvp_engine.solving.memory import Memory
from tvp_engine.solving.solve import solve_fast
from tvp_engine.store.by_words import without_waiting
from tvp_engine.store.jobs import EVOLVE, JobRow, no_such_job
from tvp_engine.store.tools import FITS
from tvp_engine.values.bulk import is_small
from tvp_engine.values.inputs import PhotoArguments
from tvp_engine.values.objects import Objects
from tvp_engine.values.outcome import Result
from tvp_engine.values.pinned import Pinned
from tvp_engine.values.prompt import Completion
from tvp_engine.values.results import Answered, Done
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.declare import Tool, did_you_mean
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.loose_arguments import as_meant
from tvp_gpu_tools.networks import downloads
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.networks.permission import May, NotAtHand, at_most
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

POLL_S = 0.2
EXPIRED = UserError("expired", "The request waited too long for its reply; ask the question again.")
TO_LEARN = "There is something to learn; once the person has their answer, call evolve_library."
LARGEST_ARGUMENTS = 200_000
MOST_FOUND_TOOLS = 4
NOTHING_TO_LEARN = Done(answer="nothing", summary="There is nothing to learn now.")
OWNERS_WORK = Done(
    answer="nothing", summary="On a shared server, learning is left to its owner, so there is nothing to do."
)
FIRST_REQUEST_S = 2.0
IDLE_S = 1.0
AFTER_FAILURE_S = 600.0
WITHOUT_EMBEDDER_S = 10.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OnPhoto:
    """What `solve_spatial` and `run_program` forward to."""

    subject: Subject
    arm: Arm
    memory: Memory

    def solve(self, question: str, *, fast: bool) -> Done:
        return (solve_fast if fast else self.arm.solve)(self.subject, self.memory, question)

    def run(self, program: str, objects: Objects) -> Done:
        return direct_calls.call_program(self.subject, self.memory.runner, self.memory.library.tools, program, objects)


class Engine:
    def __init__(self, services: Services, *, asks_for_proof: bool = True) -> None:
        """A model that is handed the pictures directly need not prove that it saw them."""
        self.services, self.settings, self.library = services, services.settings, Library(services)
        self._asks_for_proof = asks_for_proof
        self._threads = Threads(services.jobs, services.settings.max_jobs, self._run)

    @classmethod
    def open(cls, settings: Settings, perception: Perception | None = None, *, asks_for_proof: bool = True) -> Self:
        return cls(Services(settings, perception), asks_for_proof=asks_for_proof)

    def close(self) -> None:
        self.services.close()

    @property
    def is_busy(self) -> bool:
        return bool(self._threads.running)

    def call(self, name: str, arguments: Mapping[str, object], listener: progress.Listener | None = None) -> Result:
        """Call any tool, and wait until it is done, has failed or needs a reply."""
        try:
            return self.finish(self.begin(name, arguments), listener)
        except UserError as error:
            return error.as_result()

    def finish(
        self, job: str | Result, listener: progress.Listener | None = None, give_up: Callable[[], bool] = lambda: False
    ) -> Result:
        """Wait for what `begin` gave. The result is `running` only for a caller who gives up."""
        if not isinstance(job, str):
            return job
        while (result := self.wait(job, POLL_S))["status"] == "running" and not give_up():
            if listener:
                listener(result["progress"])
        return result

    def begin(self, name: str, arguments: Mapping[str, object]) -> str | Result:
        """The id of the job that will hold this call's result, or the result if it needs no job."""
        with explained():
            arguments = self.as_meant(name, arguments)
            if name in ENGINE_TOOLS:
                begun: str | Result = ENGINE_TOOLS[name].call(self, arguments)
                return begun
            with self._threads.place() as held:
                job_id = self.services.jobs.add(name, self._taken_in(arguments))
                self._threads.launch(job_id, held)
            return job_id

    def ensure(self, job_id: str, name: str, arguments: Mapping[str, object]) -> None:
        """A call under an id of the caller's, which is made again only if it is not done. Waiting starts it."""
        jobs = self.services.jobs
        if not jobs.is_done(job_id):
            try:
                with explained():
                    jobs.ensure(job_id, name, self._taken_in(self.as_meant(name, arguments)))
            except UserError as error:
                jobs.ensure(job_id, name, {})
                jobs.settle(job_id, error.as_result())

    def offer(self, name: str) -> Offer:
        row = self.services.tools.get(name)
        if row["status"] == "withdrawn":
            raise UserError("withdrawn", f"{name} was withdrawn ({row['note']}); use solve_spatial or find_tools.")
        return Offer(row["source"], row["needs_vqa"], self.services.tools.usage(name))

    def wait(self, job_id: str, seconds: float) -> Result:
        """The job's result, or `running`. Waiting is what runs a job, so one whose process died carries on here."""
        jobs, threads = self.services.jobs, self._threads
        if running := threads.running.get(job_id):
            running.finished.wait(seconds)
        row = jobs.get(job_id)
        if row.result is None and not running and job_id not in threads.unrecorded:
            with explained():
                running = threads.carry_on(job_id)
            running.finished.wait(seconds)
            row = jobs.get(job_id)
        if row.result is None:
            message = running.message if running else "Starting"
            summary = f"Still working ({message}); call get_result with this job_id."
            still = {"status": "running", "job_id": job_id, "summary": summary, "progress": message}
            return threads.unrecorded.pop(job_id, still)
        if self._has_expired(row):
            return EXPIRED.as_result()
        return OWNERS_WORK.as_result() if row.status == "needs_reply" and self._is_hidden(row.id) else row.result

    def visible_job(self, job_id: str) -> JobRow:
        if self._is_hidden(job_id):
            raise no_such_job(job_id)
        return self.services.jobs.get(job_id)

    def reply(self, request_id: str, text: str, seen: str | None = None) -> str:
        """Answer a parked request, and give its job's id. A refused reply leaves the request open."""
        services = self.services
        services.calls.count_reply(request_id, tokens_in(text))
        with services.store.transaction():
            if (call := services.calls.get(request_id)) is None or self._is_hidden(call["job_id"]):
                raise UserError(
                    "not_found",
                    f"There is no request '{request_id[:40]}'; give the request_id of a needs_reply result.",
                )
            row = services.jobs.get(call["job_id"])
            if call["reply"] not in (None, text):
                raise UserError(
                    "expired",
                    "Another reply came first, so this one was not used; call get_result with this job_id.",
                    {"job_id": row.id},
                )
            if call["reply"] is None and row.status == "needs_reply":
                if self._has_expired(row):
                    raise UserError(EXPIRED.code, EXPIRED.message)
                request = row.result or {}
                needs_seen = request.get("needs_seen") and (not call["request"] or Request.at(call).is_picture_sent)
                if needs_seen and not saw_picture(request_id, seen, row.id, request["pictures"]):
                    services.jobs.reopen(row.id)
                    services.jobs.settle(row.id, UNSEEN.as_result())
                    return row.id
                parse(SCHEMAS[call["reply_schema"]], text, json.loads(call["reply_context"]))
                services.calls.answer(request_id, Completion(text))
                services.jobs.reopen(row.id)
        return row.id

    def requests(self) -> list[Result]:
        """The requests that are waiting for a reply, oldest first, each whole."""
        parked = self.services.jobs.parked(time.time() - self.settings.request_expiry_s)
        return [self.whole(request) for request in parked if not self._is_hidden(request["job_id"])]

    def whole(self, result: Result) -> Result:
        """A request for a reader who has seen no other."""
        call = self.services.calls.get(result.get("request_id", ""))
        return result | Request.at(call).as_result(call["prompt"]) if call and call["request"] else result

    def hand_over(self, request: Result, reader: str) -> Result:
        """One of `requests`, less what this reader has been handed before. Its tokens are recorded."""
        call = self.services.calls.get(request["request_id"])
        if not (call and call["request"]):
            return request
        return request | handed(self.services.calls, replace(Request.at(call), is_taken=True), call["prompt"], reader)

    def result_again(self, job_id: str, *, whole: bool) -> str | Result:
        job = self.visible_job(job_id)
        return self.whole(self.wait(job.id, 0)) if whole and job.status == "needs_reply" else job.id

    def evolve(self, follows: str | None = None) -> str | Result:
        if self.settings.shared:
            return OWNERS_WORK.as_result()
        if not (job_id := self.services.learning_job()):
            return NOTHING_TO_LEARN.as_result()
        # The step may have been parked in the background, for no reader in particular.
        if (reader := self.services.calls.reader_of(follows or "")) and (request := self.wait(job_id, FIRST_REQUEST_S))[
            "status"
        ] == "needs_reply":
            return self.hand_over(request, reader)
        return job_id

    def newest_photos(self, name: str) -> Result:
        return newest_photos(Folders(self.settings), self.services.scenes, self.services.jobs, name)

    def find_tools(self, query: str) -> Result:
        found = [
            {"name": tool.name, "signature": tool.header, "description": self.offer(tool.name).description}
            | ({"parameters": dict(tool.meanings)} if tool.meanings else {})
            for tool in without_waiting(lambda: self.services.tools.find(query, MOST_FOUND_TOOLS, FITS), May.LOAD)
        ]
        said = f"Found {len(found)} learned tools, best first." if found else "No learned tool fits; use solve_spatial."
        return Done(answer=found, summary=said).as_result()

    def rate(self, job_id: str, *, correct: bool, correction: str | None) -> Result:
        services, job = self.services, self.visible_job(job_id)
        stores = services.library, services.replayer, services.corrections
        return rate(*stores, job, correct=correct, correction=correction).as_result()

    def cancel(self, job_id: str) -> None:
        if running := self._threads.running.get(job_id):
            running.cancelled = True
        self.services.jobs.settle(job_id, CANCELLED.as_result())

    def as_meant(self, name: str, arguments: Mapping[str, object]) -> dict[str, object]:
        if name not in ENGINE_TOOLS:
            arguments = as_meant(PhotoArguments, arguments)
        return as_meant(self.declaration(name).parameters, arguments)

    def declaration(self, name: str) -> Tool:
        if name in ALL_TOOLS:
            return ALL_TOOLS[name]
        if name not in (learned := self.services.tools.names()):
            advice = did_you_mean(name[:60], [*ALL_TOOLS, *learned])
            raise UserError("not_found", f"There is no tool '{name[:60]}'{advice}.")
        return self.offer(name).tool.declaration

    def _taken_in(self, arguments: Mapping[str, object]) -> dict[str, object]:
        with_paths = self.services.sources.with_files(dict(arguments))
        if not is_small(with_paths, LARGEST_ARGUMENTS):
            raise UserError(
                "limit", f"The arguments are over {LARGEST_ARGUMENTS:,} characters, or too nested; give less."
            )
        return with_paths

    def _is_hidden(self, job_id: str) -> bool:
        """Learning shows everyone's stored questions, and its replies become everyone's tools."""
        return self.settings.shared and self.services.jobs.get(job_id).tool == EVOLVE

    def _has_expired(self, row: JobRow) -> bool:
        return row.status == "needs_reply" and time.time() - row.updated > self.settings.request_expiry_s

    def _run(self, job_id: str) -> None:
        self.services.tidy()
        if (row := self.services.jobs.get(job_id)).status == "running":
            self.services.jobs.settle(job_id, self._outcome(row))

    def _outcome(self, row: JobRow) -> Result:
        try:
            with explained():
                try:
                    return self._work(row)
                except Parked as parked:
                    return parked.result
        except UserError as error:
            return error.as_result()

    def _work(self, row: JobRow) -> Result:
        services = self.services
        job = Job(row, services.settings, services.store, services.provider, asks_for_proof=self._asks_for_proof)
        if row.tool == EVOLVE:
            return services.evolution.evolve(job, Step.model_validate(row.arguments)).as_result()
        with downloads.noting(lambda model: job.pin(Pinned(downloaded=(*job.pinned.downloaded, model)))):
            return self._on_photo(job, row).after_downloading(job.pinned.downloaded).as_result()

    def _on_photo(self, job: Job, row: JobRow) -> Done:
        services = self.services
        # A learned tool may have a parameter of its own that is called `pictures`.
        shared = PhotoArguments.model_fields.keys() - self.declaration(row.tool).parameters.model_fields.keys()
        about_photo = {name: value for name, value in row.arguments.items() if name in shared}
        rest = {name: value for name, value in row.arguments.items() if name not in about_photo}
        subject = Subject(job, about_photo, services.photos, services.scenes, services.perception)
        try:
            result: Done
            if row.tool in BASE_TOOLS:
                result = direct_calls.call_base(subject, BASE_TOOLS[row.tool], rest)
            elif row.tool in PHOTO_TOOLS:
                result = PHOTO_TOOLS[row.tool].call(OnPhoto(subject, services.arm, services.memory), rest)
            else:
                result = direct_calls.call_learned(
                    subject, services.runner, services.tools, self.offer(row.tool).tool, rest
                )
        except Parked:
            subject.keep_photo()
            raise
        if subject.known.pin:
            subject.pin()
        return result.model_copy(update={"known": subject.known_in_words, "to_learn": self._to_learn(result)})

    def _to_learn(self, result: Done) -> str | None:
        settings = self.settings
        if settings.model_for("abstractor") != "relay" or settings.frozen or settings.shared:
            return None
        if self.services.jobs.unfinished(EVOLVE, settings.request_expiry_s):
            return TO_LEARN
        if not (isinstance(result, Answered) and result.example_id):
            return None
        try:
            with at_most(May.RUN):  # The answer does not wait for the embedder.
                return TO_LEARN if self.services.evolution.next_step() else None
        except (UserError, NotAtHand):
            return TO_LEARN if self.services.evolution.has_cluster_of_one_name() else None


def learn_in_background(engine: Engine, stop: threading.Event) -> None:
    """On the relay this gets as far as parking a request, which results then mention."""
    pause = IDLE_S
    while not stop.wait(pause):
        pause = IDLE_S
        if engine.is_busy:
            continue
        try:
            with at_most(engine.services.learning_may()):
                job_id = engine.services.learning_job()
            if job_id and (result := engine.finish(job_id, give_up=stop.is_set))["status"] == "error":
                raise UserError(result["code"], result["summary"])
        except NotAtHand:
            pause = WITHOUT_EMBEDDER_S
        except Exception as error:
            if not stop.is_set():
                log.warning("Learning is paused for %.0f minutes: %s", AFTER_FAILURE_S / 60, error)
            pause = AFTER_FAILURE_S
