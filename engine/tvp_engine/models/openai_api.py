"""OpenAI and compatible servers, through Chat Completions, which all of them speak."""

import base64
import os

import openai
from openai.types.chat import ChatCompletionContentPartParam
from pydantic import BaseModel, Field, ValidationError

from tvp_engine.models.provider import CUT_SHORT, REFUSED, TOO_LONG, key_in, no_key
from tvp_engine.models.rejection import Fault, Rejection, Service, fault_in
from tvp_engine.settings import Settings
from tvp_engine.values.prompt import Completion, Prompt
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError

DEFAULT_MODEL = "gpt-6.2-sol"
SERVICE = Service("OpenAI", "OPENAI_API_KEY", "OPENAI_BASE_URL")


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def parts(self) -> list[_Part]:
        return self.content if isinstance(self.content, list) else [_Part(text=self.content or "")]


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    error: Fault | None = None


class _Cached(BaseModel):
    cached_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cached | None = None


class _Reply(BaseModel):
    """What compatible servers send, which is more varied than the SDK's types allow."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAI:
    def __init__(self, model: str, settings: Settings) -> None:
        self._model = model or DEFAULT_MODEL
        self._max_tokens = settings.max_reply_tokens
        # The SDK insists on a key, which a local server does not have.
        key = key_in(SERVICE.key_variable) or (os.environ.get(SERVICE.url_variable) and "none")
        if not key:
            raise no_key(SERVICE.name, SERVICE.key_variable)
        self._client = openai.OpenAI(api_key=key, timeout=settings.model_timeout_s, max_retries=0)

    def complete(self, prompt: Prompt) -> Completion:
        try:
            return self._send(prompt, self._max_tokens)
        except Rejection as rejection:
            if not rejection.is_out_of_room:
                raise
        progress.report("Asking again with no limit on the reply")
        # vLLM refuses a limit that its context has no room for, and without one gives the reply all that is left.
        return self._send(prompt, None)

    def _send(self, prompt: Prompt, max_tokens: int | None) -> Completion:
        content: list[ChatCompletionContentPartParam] = [
            {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"}}
            for data in prompt.jpegs
        ]
        content.append({"type": "text", "text": prompt.task})
        try:
            # Caching is automatic for a repeated prefix, so the instructions go first.
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                max_completion_tokens=max_tokens or openai.omit,
                store=False,
                messages=[{"role": "system", "content": prompt.instructions}, {"role": "user", "content": content}],
            ).http_response
        except openai.APIStatusError as error:
            raise Rejection(SERVICE, error.response) from None
        except openai.APIError:
            raise SERVICE.unreachable() from None
        try:
            reply = _Reply.model_validate_json(response.content)
        except ValidationError:
            raise (Rejection(SERVICE, response) if fault_in(response) else SERVICE.not_a_reply()) from None
        choice, usage = reply.choices[0], reply.usage or _Usage()
        if choice.error or choice.finish_reason == "error":
            raise Rejection(SERVICE, response, choice.error)
        parts = choice.message.parts
        if (
            choice.message.refusal
            or choice.finish_reason == "content_filter"
            or any(p.type == "refusal" for p in parts)
        ):
            raise UserError("provider_error", REFUSED)
        if choice.finish_reason == "length":
            reached_our_limit = max_tokens and (usage.completion_tokens or max_tokens) >= max_tokens
            raise UserError("provider_error", CUT_SHORT if reached_our_limit else TOO_LONG)
        text = "".join(part.text for part in parts if part.type in ("text", "output_text"))
        cached = (usage.prompt_tokens_details or _Cached()).cached_tokens
        return Completion(text, usage.prompt_tokens, cached, usage.completion_tokens)
