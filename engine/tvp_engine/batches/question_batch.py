"""Working through many questions, a few at a time, and learning between them."""

import hashlib
import json
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from tvp_engine.batches.datasets import Asked, read_dataset
from tvp_engine.engine import Engine
from tvp_engine.intake.sources import photo_checksum
from tvp_engine.learning.learner import step_job
from tvp_engine.store.jobs import Result
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.progress import Listener

POLL_S = 0.05
RELAY_POLL_S = 0.5
OUTAGE = 3
"""Failures of the provider in a row that stop a run. One alone may be about its question."""


@dataclass(frozen=True)
class Answered:
    asked: Asked
    photo_checksum: str | None
    result: Result
    seconds: float


class Course:
    def __init__(self, engine: Engine, concurrency: int, tell: Listener) -> None:
        self._engine, self._tell = engine, tell
        self._concurrency = min(concurrency, engine.services.settings.max_jobs)
        self._told: set[str] = set()
        self.checksum = cache(partial(photo_checksum, engine.services))

    def answer(self, questions: Sequence[Asked], number: int, **options: Any) -> Iterator[Answered]:
        """Pass `number`'s results as they finish. Job ids follow from photo and question, so a new run carries on."""
        waiting, under_way = deque(questions), dict[str, tuple[Asked, str | None, float]]()
        step, failures = self._next_step(), 0
        while waiting or under_way or step:
            while waiting and len(under_way) + bool(step) < self._concurrency:
                arguments = {"image": waiting[0].image, "question": waiting[0].question, **options}
                checksum = self.checksum(waiting[0].image)
                if (job_id := _job_id([arguments, number, checksum])) in under_way:
                    break  # The same question again, which will find the first one's result.
                self._engine.ensure(job_id, "solve_spatial", arguments)
                under_way[job_id] = waiting.popleft(), checksum, time.monotonic()
            for job_id, result in self._finished([*under_way, *filter(None, [step])]):
                if job_id == step:
                    self._tell(result["summary"].partition(";")[0])
                    step = self._next_step() if result["status"] == "done" else None
                    continue
                asked, checksum, started = under_way.pop(job_id)
                yield Answered(asked, checksum, result, time.monotonic() - started)
                failures = failures + 1 if result.get("code") == "provider_error" else 0
                if failures >= min(OUTAGE, len(questions)):
                    raise UserError("provider_error", result["summary"])
                step = step or self._next_step()

    def finish(self, tool: str, arguments: dict[str, Any]) -> Result:
        self._engine.ensure(job_id := _job_id([arguments, 0]), tool, arguments)
        while not (finished := self._finished([job_id])):
            pass
        return finished[0][1]

    def _finished(self, job_ids: list[str]) -> list[tuple[str, Result]]:
        results = [(job_id, self._engine.wait(job_id, 0)) for job_id in job_ids]
        parked = [result["request_id"] for _, result in results if result["status"] == "needs_reply"]
        for request_id in set(parked) - self._told:
            home = self._engine.services.settings.home
            self._tell(f"Waiting for a model to answer `tvp-mcp relay {request_id} --home {home}`")
        self._told = set(parked)
        if not (finished := [pair for pair in results if pair[1]["status"] in ("done", "error")]):
            time.sleep(RELAY_POLL_S if parked else POLL_S)
        return finished

    def _next_step(self) -> str | None:
        try:
            return None if self._engine.services.settings.frozen else step_job(self._engine.services)
        except UserError as error:
            self._tell(error.message.rstrip("."))
            return None


def learn(engine: Engine, path: Path, passes: int, tell: Listener, concurrency: int = 1) -> Result:
    """True answers in the file are never used."""
    services, outcomes = engine.services, Counter[str]()
    services.refuse_if_frozen()
    questions = [entry.asked for entry in read_dataset(path, services.settings.home / "photos")]
    for number in range(1, passes + 1):
        for index, each in enumerate(Course(engine, concurrency, tell).answer(questions, number), 1):
            result = each.result
            outcomes[result["status"]] += 1
            tell(f"Pass {number} of {passes}, question {index} of {len(questions)}: {result['summary'].rstrip('.')}")
    tools, answered, failed = [tool.name for tool in services.tools.listed()], outcomes["done"], outcomes["error"]
    summary = f"Answered {answered} questions, failed {failed}, and the library lists {len(tools)} tools."
    return {"status": "done", "summary": summary, "answered": answered, "failed": failed, "tools": tools}


def _job_id(identity: object) -> str:
    return "l" + hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
