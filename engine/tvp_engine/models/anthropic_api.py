"""Claude, through Anthropic's SDK."""

import base64

import anthropic
from anthropic.types import ImageBlockParam, TextBlockParam

from tvp_engine.models.provider import CUT_SHORT, REFUSED, TOO_LONG, Completion, Prompt, failure, key_in, no_key
from tvp_engine.settings import Settings
from tvp_gpu_tools.errors import UserError

DEFAULT_MODEL = "claude-sonnet-5-6"
NOT_A_MESSAGE = "The server's answer is not a message; check ANTHROPIC_BASE_URL and the network."
FAILED_STOPS = {
    "refusal": REFUSED,
    "max_tokens": CUT_SHORT,
    "model_context_window_exceeded": TOO_LONG,
    "schema_enforcement_failed": "The model could not keep to the reply format; try again.",
}


class Anthropic:
    def __init__(self, model: str, settings: Settings) -> None:
        self._model = model or DEFAULT_MODEL
        self._max_tokens = settings.max_reply_tokens
        self._client = anthropic.Anthropic(api_key=key_in("ANTHROPIC_API_KEY"), timeout=settings.model_timeout_s)
        if not (self._client.api_key or self._client.auth_token or self._client.credentials):
            raise no_key("Anthropic", "ANTHROPIC_API_KEY")

    def complete(self, prompt: Prompt) -> Completion:
        content: list[ImageBlockParam | TextBlockParam] = [
            {
                "type": "image",
                "source": {"type": "base64", "media_type": "image/jpeg", "data": base64.b64encode(data).decode()},
            }
            for data in prompt.jpegs
        ]
        content.append({"type": "text", "text": prompt.task})
        try:
            message = self._client.messages.create(
                model=self._model,
                max_tokens=self._max_tokens,
                system=[{"type": "text", "text": prompt.instructions, "cache_control": {"type": "ephemeral"}}],
                messages=[{"role": "user", "content": content}],
            )
        except anthropic.APIError as error:
            raise failure(
                "Anthropic", "ANTHROPIC_API_KEY", getattr(error, "status_code", None), error.message
            ) from None
        except ValueError:
            raise UserError("provider_error", NOT_A_MESSAGE) from None
        if not getattr(message, "usage", None):
            raise UserError("provider_error", NOT_A_MESSAGE)
        if message.stop_reason in FAILED_STOPS:
            raise UserError("provider_error", FAILED_STOPS[message.stop_reason])
        usage = message.usage
        cached = usage.cache_read_input_tokens or 0
        return Completion(
            "".join(block.text for block in message.content if block.type == "text"),
            usage.input_tokens + (usage.cache_creation_input_tokens or 0) + cached,
            cached,
            usage.output_tokens,
        )
