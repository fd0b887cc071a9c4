"""From a model's name to its provider. An SDK is imported only when it is named."""

from tvp_engine.models.local import Local
from tvp_engine.models.provider import Provider
from tvp_engine.models.relay import Relay
from tvp_engine.models.remote import Remote
from tvp_engine.settings import Settings
from tvp_gpu_tools.networks.perception import Worker


def connect(name: str, settings: Settings, worker: Worker) -> Provider:
    kind, _, model = name.partition(":")
    if kind == "anthropic":
        from tvp_engine.models.anthropic_api import Anthropic

        return Remote(Anthropic(model, settings), settings.model_timeout_s)
    if kind == "openai":
        from tvp_engine.models.openai_api import OpenAI

        return Remote(OpenAI(model, settings), settings.model_timeout_s)
    return Local(model, settings, worker) if kind == "local" else Relay()
