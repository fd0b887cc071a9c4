"""Claude, through Anthropic's SDK."""

import base64

import anthropic
from anthropic.types import ImageBlockParam, TextBlockParam

from tvp_engine.models.provider import CUT_SHORT, REFUSED, TOO_LONG, key_in, no_key
from tvp_engine.models.rejection import Rejection, Service, fault_in
from tvp_engine.settings import Settings
from tvp_engine.values.prompt import Completion, Prompt
from tvp_gpu_tools.contract.errors import UserError

DEFAULT_MODEL = "claude-sonnet-5-6"
SERVICE = Service("Anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")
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
        self._client = anthropic.Anthropic(
            api_key=key_in(SERVICE.key_variable), timeout=settings.model_timeout_s, max_retries=0
        )
        if not (self._client.api_key or self._client.auth_token or self._client.credentials):
            raise no_key(SERVICE.name, SERVICE.key_variable)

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
            response = self._client.messages.with_raw_response.create(
                model=self._model,
                max_tokens=self._max_tokens,
                system=[{"type": "text", "text": prompt.instructions, "cache_control": {"type": "ephemeral"}}],
                messages=[{"role": "user", "content": content}],
            )
            message = response.parse()
        except anthropic.APIStatusError as error:
            raise Rejection(SERVICE, error.response) from None
        except anthropic.APIError:
            raise SERVICE.unreachable() from None
        except ValueError:
            raise SERVICE.not_a_reply() from None
        if not getattr(message, "usage", None):
            raise (
                Rejection(SERVICE, response.http_response)
                if fault_in(response.http_response)
                else SERVICE.not_a_reply()
            )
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
