"""From a model's name to its provider. An SDK is imported only when it is named."""

from dataclasses import dataclass

from tvp_engine.deadline import within
from tvp_engine.models.local import Local
from tvp_engine.models.provider import Completion, Prompt, Provider
from tvp_engine.models.relay import Relay
from tvp_engine.settings import Settings
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.perception import Worker


def connect(name: str, settings: Settings, worker: Worker) -> Provider:
    kind, _, model = name.partition(":")
    if kind == "anthropic":
        from tvp_engine.models.anthropic_api import Anthropic

        return _WithDeadline(Anthropic(model, settings), settings.model_timeout_s)
    if kind == "openai":
        from tvp_engine.models.openai_api import OpenAI

        return _WithDeadline(OpenAI(model, settings), settings.model_timeout_s)
    return Local(model, settings, worker) if kind == "local" else Relay()


@dataclass(frozen=True)
class _WithDeadline:
    """The SDKs time each read, and retry. This bounds the whole call, and lets it be cancelled."""

    provider: Provider
    seconds: float

    def complete(self, prompt: Prompt) -> Completion | None:
        too_late = UserError(
            "provider_error", f"The model gave no reply in {self.seconds:g} s; try again, or raise TVP_MODEL_TIMEOUT_S."
        )
        return within(self.seconds, lambda: self.provider.complete(prompt), "Waiting for the model", too_late)
