"""Working through many questions, a few at a time, and learning between them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from tvp_engine.batches.datasets import Asked, read_dataset
from tvp_engine.batches.runner import Call, Finished, Runner
from tvp_engine.engine import Engine
from tvp_engine.values.outcome import Outcome, Result, done
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.progress import Listener

OUTAGE = 3
"""Failures of the provider in a row that stop a run. One alone may be about its question."""


class QuestionBatch:
    def __init__(self, engine: Engine, concurrency: int, tell: Listener) -> None:
        self._engine, self._tell = engine, tell
        self._runner = Runner(engine, lambda: concurrency, self._is_over)
        self._told: set[str] = set()
        self.checksum = cache(engine.services.sources.photo_checksum)

    def answer(self, questions: Sequence[Asked], number: int, **options: str) -> Iterator[tuple[Asked, Finished]]:
        """Pass `number`'s results as they finish, with one step of learning at a time among them."""
        by_id, failures = {each.id: each for each in questions}, 0
        if self._engine.services.arm.uses_examples:  # So that the first questions are searched as the rest are.
            self._engine.services.perception.embed("how tall is X")
        is_learning = self._begin_step()
        for finished in self._runner.results(self._call(each, number, options) for each in questions):
            result = finished.result
            if not finished.name:
                said = f"{result['answer']}: {result['reason']}" if "reason" in result else result["summary"]
                self._tell(said[0].upper() + said[1:].rstrip("."))
                is_learning = result["status"] == "done" and self._begin_step()
                continue
            yield by_id[finished.name], finished
            failures = failures + 1 if result.get("code") == "provider_error" else 0
            if failures >= min(OUTAGE, len(questions)):
                raise UserError("provider_error", result["summary"])
            is_learning = is_learning or self._begin_step()

    def finish(self, tool: str, arguments: dict[str, object]) -> Result:
        return next(self._runner.results(iter([Call(tool, _job_id([arguments, 0]), tool, arguments)]))).result

    def _call(self, asked: Asked, number: int, options: dict[str, str]) -> Call:
        arguments: dict[str, object] = {"image": asked.image, "question": asked.question, **options}
        return Call(asked.id, _job_id([arguments, number, self.checksum(asked.image)]), "solve_spatial", arguments)

    def _is_over(self, state: Result) -> bool:
        if state["status"] == "needs_reply" and (request_id := state["request_id"]) not in self._told:
            self._told.add(request_id)
            home = self._engine.settings.home
            self._tell(f"Waiting for a model to answer `tvp-mcp relay {request_id} --home {home}`")
        return state["status"] in ("done", "error")

    def _begin_step(self) -> bool:
        try:
            if not self._engine.settings.frozen and (job_id := self._engine.services.learning_job()):
                self._runner.join(job_id)
                return True
        except UserError as error:
            self._tell(error.message.rstrip("."))
        return False


def learn(engine: Engine, path: Path, passes: int, tell: Listener, concurrency: int = 1) -> Outcome:
    """True answers in the file are never used."""
    engine.services.library.refuse_if_frozen()
    questions = [entry.asked for entry in read_dataset(path, engine.settings.home / "photos")]
    outcomes = Counter[str]()
    for number in range(1, passes + 1):
        for index, (_, each) in enumerate(QuestionBatch(engine, concurrency, tell).answer(questions, number), 1):
            result = each.result
            outcomes[result["status"]] += 1
            tell(f"Pass {number} of {passes}, question {index} of {len(questions)}: {result['summary'].rstrip('.')}")
    tools, answered, failed = engine.library.listed(), outcomes["done"], outcomes["error"]
    summary = f"Answered {answered} questions, failed {failed}, and the library lists {len(tools)} tools."
    return done(summary, answered=answered, failed=failed, tools=tools)


def _job_id(identity: object) -> str:
    return "l" + hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
