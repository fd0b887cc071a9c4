"""One run of a job. A job that stopped for a reply runs again from the top, and finds its earlier steps in the log."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tvp_engine.models.provider import Prompt
from tvp_engine.models.relay import strip_px, with_code
from tvp_engine.prompts.replies import AnyReply, Reply, parse
from tvp_engine.services import EVOLVE, Services
from tvp_engine.settings import Role
from tvp_engine.store.jobs import JobRow, Result
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError


class Parked(Exception):
    """The job waits for the client's model."""

    def __init__(self, result: Result) -> None:
        self.result = result


class Job:
    def __init__(self, services: Services, row: JobRow, *, asks_for_proof: bool = True) -> None:
        self.services = services
        self.settings = services.settings
        self.id = row.id
        self._is_learning = row.tool == EVOLVE
        self._asks_for_proof = asks_for_proof
        self.pinned = dict(row.pinned)

    def pin(self, name: str, compute: Callable[[], Any]) -> Any:
        """JSON data that stays the same on every run of this job, whatever else has changed."""
        if name not in self.pinned:
            self.pinned[name] = compute()
            self.services.jobs.pin(self.id, self.pinned)
        return self.pinned[name]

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
        calls, model = self.services.calls, self.settings.model_for(role)
        logged = calls.at_step(self.id, step)
        if logged and logged["reply"] is not None:
            return str(logged["reply"])
        if not logged and calls.usage(self.id)["model_calls"] >= self.settings.max_model_calls:
            raise UserError(
                "limit", f"This needs more than {self.settings.max_model_calls} model calls; raise TVP_MAX_MODEL_CALLS."
            )
        if self._is_learning and model != "relay":
            self.services.refuse_over_daily_cap(0 if logged else 1)
        progress.report(f"Asking the {role} model")
        provider = self.services.provider(model)
        call_id = (
            logged["id"] if logged else calls.open(self.id, step, role, model, prompt.text, schema.__name__, context)
        )
        if completion := provider.complete(prompt):
            calls.answer(call_id, completion)
            return completion.text
        if needs_seen := self._asks_for_proof and bool(prompt.jpegs):
            prompt = with_code(prompt, call_id)
        raise Parked(
            {
                "status": "needs_reply",
                "summary": "This step is for you, the AI model, not for the person: do not show it or ask them. "
                "Follow `prompt`, looking at the pictures, and call `reply` with this request_id and your text"
                f"{', and the code below the first picture as `seen`' if needs_seen else ''}.",
                "request_id": call_id,
                "needs_seen": needs_seen,
                "prompt": prompt.text,
                "pictures": self.services.jobs.save_pictures(call_id, prompt.jpegs),
            }
        )
