"""OpenAI and compatible servers, through Chat Completions, which all of them speak."""

import base64
import os

import openai
from openai.types.chat import ChatCompletionContentPartParam

from tvp_engine.models.provider import CUT_SHORT, REFUSED, Completion, Prompt, failure, key_in, no_key
from tvp_engine.settings import Settings
from tvp_gpu_tools.errors import UserError

DEFAULT_MODEL = "gpt-6.2-sol"
NOT_A_COMPLETION = "The server's answer is not a chat completion; check OPENAI_BASE_URL."


class OpenAI:
    def __init__(self, model: str, settings: Settings) -> None:
        self._model = model or DEFAULT_MODEL
        self._max_tokens = settings.max_reply_tokens
        # The SDK insists on a key, which a local server does not have.
        key = key_in("OPENAI_API_KEY") or (os.environ.get("OPENAI_BASE_URL") and "none")
        if not key:
            raise no_key("OpenAI", "OPENAI_API_KEY")
        self._client = openai.OpenAI(api_key=key, timeout=settings.model_timeout_s)

    def complete(self, prompt: Prompt) -> Completion:
        content: list[ChatCompletionContentPartParam] = [
            {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"}}
            for data in prompt.jpegs
        ]
        content.append({"type": "text", "text": prompt.task})
        try:
            # Caching is automatic for a repeated prefix, so the instructions go first.
            reply = self._client.chat.completions.create(
                model=self._model,
                max_completion_tokens=self._max_tokens,
                store=False,
                messages=[{"role": "system", "content": prompt.instructions}, {"role": "user", "content": content}],
            )
        except openai.APIError as error:
            raise failure("OpenAI", "OPENAI_API_KEY", getattr(error, "status_code", None), error.message) from None
        except ValueError:
            raise UserError("provider_error", NOT_A_COMPLETION) from None
        if not getattr(reply, "choices", None):
            raise UserError("provider_error", NOT_A_COMPLETION)
        choice, usage = reply.choices[0], reply.usage
        if choice.message.refusal or choice.finish_reason in ("content_filter", "length"):
            raise UserError("provider_error", CUT_SHORT if choice.finish_reason == "length" else REFUSED)
        if usage is None:
            return Completion(choice.message.content or "")
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        return Completion(choice.message.content or "", usage.prompt_tokens, cached, usage.completion_tokens)
