"""One run of a job. A job that stopped for a reply runs again from the top, and finds its earlier steps in the log."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tvp_engine.jobs.handover import Request, handed
from tvp_engine.models.provider import Provider
from tvp_engine.models.relay import strip_px, with_code
from tvp_engine.prompts.replies import AnyReply, Reply, parse
from tvp_engine.settings import Role, Settings
from tvp_engine.store.activity import ActivityStore
from tvp_engine.store.jobs import EVOLVE, JobRow
from tvp_engine.values.outcome import Result
from tvp_engine.values.pinned import Pinned
from tvp_engine.values.prompt import Prompt
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError


class Parked(Exception):
    """The job waits for the client's model."""

    def __init__(self, result: Result) -> None:
        self.result = result


class Job:
    def __init__(
        self,
        row: JobRow,
        settings: Settings,
        activity: ActivityStore,
        provider: Callable[[str], Provider],
        *,
        asks_for_proof: bool,
    ) -> None:
        self.id, self.pinned, self.settings = row.id, row.pinned, settings
        self._jobs, self._calls, self._provider = activity.jobs, activity.calls, provider
        self._is_learning = row.tool == EVOLVE
        self._asks_for_proof = asks_for_proof
        self._follows = str(row.arguments.get("follows"))

    def pin(self, more: Pinned) -> None:
        """Add the fields that `more` was given to `pinned`."""
        self.pinned = self.pinned.model_copy(update={name: getattr(more, name) for name in more.model_fields_set})
        self._jobs.pin(self.id, self.pinned)

    def has_asked(self, step: str) -> bool:
        return self._calls.at_step(self.id, step) is not None

    def usage(self) -> dict[str, int]:
        return self._calls.usage(self.id)

    def is_forgotten(self) -> bool:
        return not self._jobs.exists(self.id)

    def save_pictures(self, jpegs: tuple[bytes, ...]) -> list[str]:
        return self._jobs.save_pictures(self.id, jpegs)

    def save_file(self, data: bytes, suffix: str) -> list[str]:
        return self._jobs.save_pictures(self.id, (data,), suffix)

    def ask(self, step: str, role: Role, prompt: Prompt, schema: type[AnyReply], **context: Any) -> AnyReply:
        """The model's reply, validated in `context`. A malformed one gets one more try, with its fault."""
        for attempt in (step, f"{step}, again"):
            text = self._text(attempt, role, prompt, schema, context)
            try:
                return parse(schema, text, context)
            except UserError as error:
                if error.code != "bad_reply":
                    raise
                fault = error.message
                prompt = replace(prompt, task=f"{prompt.task}\n\nYour last reply was refused. {fault}")
        raise UserError(
            "bad_reply", f"The {role} model's reply was malformed twice ({fault[:-1]}); try a stronger model."
        )

    def shown_size(self, role: Role, size: tuple[int, int]) -> tuple[int, int]:
        """Of a prompt's first picture, as this role's model gets it."""
        has_strip = self._asks_for_proof and self.settings.model_for(role) == "relay"
        return (size[0], size[1] + strip_px(size[1])) if has_strip else size

    def _text(self, step: str, role: Role, prompt: Prompt, schema: type[Reply], context: dict[str, Any]) -> str:
        calls, model = self._calls, self.settings.model_for(role)
        logged = calls.at_step(self.id, step)
        if logged and logged["reply"] is not None:
            return str(logged["reply"])
        if not logged and self.usage()["model_calls"] >= self.settings.max_model_calls:
            raise UserError(
                "limit", f"This needs more than {self.settings.max_model_calls} model calls; raise TVP_MAX_MODEL_CALLS."
            )
        if self._is_learning and model != "relay":
            calls.refuse_over_learning_cap(0 if logged else 1, self.settings.daily_learning_calls)
        progress.report(f"Asking the {role} model")
        provider = self._provider(model)
        call_id = (
            logged["id"] if logged else calls.open(self.id, step, role, model, prompt.text, schema.__name__, context)
        )
        if completion := provider.complete(prompt):
            calls.answer(call_id, completion)
            return completion.text
        needs_seen = self._asks_for_proof and bool(prompt.jpegs)
        pictures = self._jobs.save_pictures(call_id, (with_code(prompt, call_id) if needs_seen else prompt).jpegs)
        request = Request.of(call_id, prompt, pictures, needs_seen=needs_seen)
        # A function that stands in for a model remembers nothing from one request to the next.
        reader = calls.reader_of(self.id) or calls.reader_of(self._follows) or self.id
        raise Parked(handed(calls, request, prompt.text, reader if self._asks_for_proof else call_id))
