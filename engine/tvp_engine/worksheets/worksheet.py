"""One photo's measurements. All their state is stored, so any tab, chat or process may show them and carry them on."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tvp_engine.api import ENGINE_TOOLS
from tvp_engine.engine import Engine
from tvp_engine.intake.folders import Folders
from tvp_engine.store.jobs import JobRow
from tvp_engine.store.measurements import Opened
from tvp_engine.values.measurement import Call, Measurement
from tvp_engine.values.outcome import Result
from tvp_engine.values.pinned import Pinned
from tvp_engine.worksheets import records, surveys
from tvp_engine.worksheets.questions import asking
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.survey import MOST_OTHER_PHOTOS

MOST_MEASUREMENTS = 100
MOST_AT_ONCE = 4
OWN_JOBS = "v"
"""How the ids of the view's own jobs start."""
PREVIEW_S = 20.0
OTHERS_WAIT_S = 300.0
"""How long another caller's unanswered question is shown as being worked on."""
GOES_WITH = {"reference": ("confirmed",), "depth_file": ("depth_unit_m",)}
CHANGED = UserError("bad_image", "The photo's file has changed; open it again.")


@dataclass(frozen=True)
class Working:
    message: str
    started: float


@dataclass(frozen=True)
class Entry:
    measurement: Measurement
    working: Working | None
    is_outdated: bool
    """It was judged by eye, before what is now pinned was."""
    is_example: bool
    can_be_rated: bool


@dataclass(frozen=True)
class Refused:
    known: dict[str, Any]
    result: Result


@dataclass(frozen=True)
class State:
    known: Known
    pinning: Working | None
    refused: Refused | None
    entries: list[Entry]
    asked_elsewhere: dict[str, Working]


class Worksheet:
    def __init__(self, engine: Engine, digest: str) -> None:
        self._engine, self._services, self.digest = engine, engine.services, digest
        self._store, self._jobs = engine.services.store.measurements, engine.services.jobs
        opened = self._opened()
        self.path = Folders(engine.settings).file(opened.path, "a photo")
        self.size = [opened.width, opened.height]
        self._progress: dict[str, str] = {}

    @classmethod
    def open(cls, engine: Engine, image: str) -> Self:
        engine.services.tidy()
        path = engine.services.sources.photo_file(image)
        photo = engine.library.photo(path, path.name)
        engine.services.store.measurements.open(photo.digest, path, photo.size)
        return cls(engine, photo.digest)

    def add(self, tool: str, arguments: dict[str, Any], name: str | None = None) -> int:
        call = self._call(tool, {"image_size": self.size} | arguments)
        return self._add(Measurement(name=name or records.name_for(call, self._worked()), call=call))

    def ask(self, question: str, box: list[float] | None) -> int:
        return self._add(asking(self._services, question, box, self.size))

    def correct(self, number: int, arguments: dict[str, Any]) -> None:
        """Measure it again, with these arguments in place of its own."""
        earlier = self._get(number)
        call = self._call(earlier.call.tool, surveys.corrected(earlier.call.arguments, arguments))
        self._stop(earlier)
        surveys.carry_over(self._services.photos, self.digest, earlier.call.arguments, call.arguments)
        self._change(number, call=call, basis=None, job_id=None)

    def rename(self, number: int, name: str) -> None:
        self._change(self._get(number).id, name=name)

    def remove(self, number: int) -> None:
        self._stop(self._get(number))
        self._store.remove(number)

    def cancel(self, number: int) -> None:
        if (measurement := self._get(number)).has_worked:
            self._stop(measurement)
        else:
            self.remove(number)

    def rate(self, number: int, *, correct: bool, correction: str | None) -> str:
        if not (asked := self._get(number).asked) or not asked.job_id:
            raise UserError("bad_input", "This has been measured again since it was answered; ask again to rate it.")
        outcome = self._engine.rate(asked.job_id, correct=correct, correction=correction)
        self._change(number, asked=asked.model_copy(update={"is_right": correct}))
        return str(outcome["summary"])

    def pin(self, known: dict[str, Any]) -> None:
        """By a call that has to use it, so that what cannot set the scale is never pinned."""
        call = records.trial_of(validate(Known, known, "known"))
        arguments = call.arguments | {"image_size": self.size, "known": known | {"pin": True}}
        self.drop_pin_job()
        self._store.set_pin_job(self.digest, self._begin(Call(tool=call.tool, arguments=arguments)))

    def pin_photos(self, images: list[str]) -> None:
        """Beside those that are pinned already."""
        earlier = [self._store.opened(each.digest) for each in self._services.photos.pinned_others(self.digest)]
        if not all(each and Path(each.path).exists() for each in earlier):
            raise UserError("not_found", "An earlier photo's file has gone; remove them, then add them all together.")
        paths = {each.photo: each.path for each in earlier if each}
        paths |= {sheet.digest: str(sheet.path) for sheet in (self.open(self._engine, each) for each in images)}
        paths.pop(self.digest, None)
        if not paths:
            raise UserError("bad_input", "That is this same photo; add one that was taken a step to the side.")
        if len(paths) > MOST_OTHER_PHOTOS:
            raise UserError("limit", f"That makes {len(paths)} further photos; use at most {MOST_OTHER_PHOTOS}.")
        self.pin({"other_photos": list(paths.values())})

    def drop_pin_job(self) -> None:
        if job_id := self._opened().pin_job:
            self._engine.cancel(job_id)
            self._store.set_pin_job(self.digest, None)

    def unpin(self, name: str) -> None:
        self.drop_pin_job()
        photos, known = self._services.photos, self._known()
        others = [] if name == "other_photos" else photos.load_all(photos.pinned_others(self.digest)) or []
        if known.survey and not others:
            known = known.model_copy(update={"survey": known.survey.in_one_photo()})
        gone = {name, *GOES_WITH.get(name, ()), "other_photos"}
        photos.pin(self.digest, Known.model_validate(known.model_dump(exclude=gone, exclude_unset=True)), others)

    def preview(self, number: int | None, tool: str, arguments: dict[str, Any]) -> Measurement:
        """As it would be with these arguments. Nothing is kept."""
        earlier = self._get(number) if number else Measurement(name="", call=Call(tool=tool, arguments={}))
        call = self._call(
            earlier.call.tool, {"image_size": self.size} | surveys.corrected(earlier.call.arguments, arguments)
        )
        job_id, deadline = self._begin(call), time.monotonic() + PREVIEW_S
        try:
            self._jobs.pin(job_id, Pinned(is_preview=True))
            self._engine.finish(job_id, give_up=lambda: time.monotonic() > deadline)
            self._engine.cancel(job_id)
            return records.finished(earlier, self._jobs.get(job_id))
        finally:
            self._jobs.remove_where("id = ?", job_id)

    def state(self, wait_s: float = 0.0) -> State:
        """After working for up to `wait_s` on whatever is due. Nothing is measured while something is being pinned."""
        deadline = time.monotonic() + wait_s
        pin_job = self._pin_job(deadline)
        pinning = self._working(pin_job.id, pin_job.updated) if pin_job and not pin_job.result else None
        asked_elsewhere = self._take_in_others()
        while not pinning and self._advance(deadline) and time.monotonic() < deadline:
            pass
        known = self._known()
        refused = Refused(pin_job.arguments.get("known", {}), pin_job.result) if pin_job and pin_job.result else None
        entries = [self._entry(each, records.basis_of(known)) for each in self._store.of(self.digest)]
        return State(known, pinning, refused, entries, asked_elsewhere)

    def _pin_job(self, deadline: float) -> JobRow | None:
        """Unless it has succeeded."""
        if not (job_id := self._opened().pin_job):
            return None
        job = self._wait(job_id, deadline)
        return None if job is None or job.status == "done" else job

    def _take_in_others(self) -> dict[str, Working]:
        """Keep what other callers have measured in this photo, and give the questions that they are working on."""
        asked = {}
        for job in map(self._jobs.get, self._store.unseen_jobs(self.digest, OWN_JOBS, time.time() - OTHERS_WAIT_S)):
            if job.status != "done":
                if job.tool == "solve_spatial":
                    asked[str(job.arguments.get("question"))] = Working("The model is working on it", job.updated)
            elif self._store.see(job.id) and job.tool not in records.NOT_MEASUREMENTS:
                with suppress(UserError):  # The worksheet is full.
                    self._add(records.from_other_caller(job, self._worked(), records.basis_of(self._known())))
        return asked

    def _advance(self, deadline: float) -> bool:
        """Start what is due, newest first, and record what has ended. Gives whether anything had."""
        basis, measurements = records.basis_of(self._known()), self._store.of(self.digest)[::-1]
        room = MOST_AT_ONCE - sum(bool(each.job_id) for each in measurements)
        for each in [each for each in measurements if each.is_due(basis)][: max(room, 0)]:
            self._start(each, basis)
        ended = [self._record(each, deadline) for each in self._store.of(self.digest)[::-1] if each.job_id]
        return any(ended)

    def _start(self, due: Measurement, basis: str) -> None:
        """If another tab was quicker, this job is never waited for, and so never runs."""
        started = {"job_id": self._begin(due.call), "basis": basis, "started": time.time()}
        self._store.update(
            due.id, lambda now: now.model_copy(update=started) if now.call == due.call and now.is_due(basis) else now
        )

    def _record(self, running: Measurement, deadline: float) -> bool:
        job = self._wait(str(running.job_id), deadline)
        if job and not job.result:
            return False

        def ended(now: Measurement) -> Measurement:
            if now.job_id != running.job_id:
                return now
            if job is None:
                return now.model_copy(update={"job_id": None, "basis": None})
            if job.pinned.photo and job.pinned.photo.digest != self.digest:
                return records.failed(now, CHANGED.as_result())
            return records.finished(now, job)

        self._store.update(running.id, ended)
        return True

    def _wait(self, job_id: str, deadline: float) -> JobRow | None:
        """None if it has been swept away."""
        if not self._jobs.exists(job_id):
            return None
        result = self._engine.wait(job_id, max(0.0, deadline - time.monotonic()))
        if result["status"] == "running":
            self._progress[job_id] = result["progress"]
        else:
            self._jobs.settle(job_id, result)  # In case it could not be stored at the time.
        return self._jobs.get(job_id)

    def _entry(self, measurement: Measurement, basis: str) -> Entry:
        asked, working = measurement.asked, None
        if measurement.job_id:
            working = self._working(measurement.job_id, measurement.started)
        elif measurement.is_due(basis):
            working = Working("Waiting for the scale" if self._opened().pin_job else "Waiting", 0.0)
        return Entry(
            measurement,
            working,
            is_outdated=measurement.has_worked and not working and measurement.basis != basis,
            is_example=bool(asked and self._services.examples.about(self.digest, asked.question)),
            can_be_rated=bool(asked and asked.job_id and self._jobs.exists(asked.job_id)),
        )

    def _working(self, job_id: str, started: float) -> Working:
        return Working(self._progress.get(job_id, "Starting"), started)

    def _add(self, new: Measurement) -> int:
        """It replaces the same thing measured before, and attempts that came to nothing."""
        for each in self._store.of(self.digest):
            if each.is_same_as(new) and not each.result and not new.result:
                return each.id  # A second press would be paid for twice.
            if each.is_same_as(new) and each.has_worked:
                self._stop(each)
                renewed = {"name": each.name, "has_worked": True}
                self._change(each.id, **dict(new) | renewed)
                return each.id
            if each.result and not each.has_worked and not each.job_id:
                self._store.remove(each.id)
        if len(self._store.of(self.digest)) >= MOST_MEASUREMENTS:
            raise UserError("limit", f"This photo has {MOST_MEASUREMENTS} measurements; delete one first.")
        return self._store.add(self.digest, new)

    def _call(self, tool: str, arguments: dict[str, Any]) -> Call:
        if tool in ENGINE_TOOLS or tool in records.NOT_MEASUREMENTS or tool == "solve_spatial":
            raise UserError("bad_input", f"{tool} gives no measurement to keep; choose another tool.")
        self._engine.declaration(tool)
        return Call(tool=tool, arguments={name: value for name, value in arguments.items() if name != "image"})

    def _begin(self, call: Call) -> str:
        job_id = f"{OWN_JOBS}{secrets.token_hex(6)}"
        self._engine.ensure(job_id, call.tool, {"pictures": False, "image": str(self.path)} | call.arguments)
        return job_id

    def _stop(self, measurement: Measurement) -> None:
        if measurement.job_id:
            self._engine.cancel(measurement.job_id)

    def _change(self, number: int, /, **changes: object) -> None:
        self._store.update(number, lambda now: now.model_copy(update=changes))

    def _get(self, number: int) -> Measurement:
        if found := next((each for each in self._store.of(self.digest) if each.id == number), None):
            return found
        raise UserError("not_found", "That measurement has been deleted.")

    def _worked(self) -> list[Measurement]:
        return [each for each in self._store.of(self.digest) if each.has_worked or not each.result]

    def _known(self) -> Known:
        return self._services.photos.with_pinned(self.digest, Known())

    def _opened(self) -> Opened:
        if opened := self._store.opened(self.digest):
            return opened
        raise UserError("not_found", "This photo has been forgotten; add it again to measure it.", {"forgotten": True})
