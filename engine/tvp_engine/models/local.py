"""A model on this computer, run by transformers in the worker."""

from tvp_engine.settings import Settings
from tvp_engine.values.prompt import Completion, Prompt
from tvp_gpu_tools.networks.perception import Worker
from tvp_gpu_tools.networks.settings import whole_path


class Local:
    def __init__(self, model: str, settings: Settings, worker: Worker) -> None:
        self._model = whole_path(model)
        self._settings = settings
        self._worker = worker

    def complete(self, prompt: Prompt) -> Completion:
        limits = self._settings.max_reply_tokens, self._settings.model_timeout_s
        text, read, written = self._worker.call("generate", self._model, prompt.text, list(prompt.jpegs), *limits)
        return Completion(text, read, 0, written)
