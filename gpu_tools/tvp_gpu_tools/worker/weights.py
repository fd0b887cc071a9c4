"""Finding a model's files, and downloading them the first time."""

import contextvars
import json
import time
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from safetensors import safe_open
from tqdm import tqdm
from transformers import AutoConfig

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.settings import REVISIONS

# Safetensors only: other weight formats can run code, and would double the download.
WANTED = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]
UNWANTED = ["onnx/*", "openvino/*"]
TENSORS_AT_ONCE = 40


def fetch(model: str) -> Path:
    """The folder of a model named by hub id or path. Weights on disk are used without asking the hub."""
    progress.report(f"Loading {model}")
    try:
        return _on_disk(model) or _snapshot(model, tqdm_class=_reporter(model))
    except Exception as error:
        raise UserError(
            "worker_error",
            f"'{model}' is not a folder and could not be downloaded ({type(error).__name__}); "
            "check its name, the network and the free disk space.",
        ) from error


def revision(model: str) -> str | None:
    """A downloaded model's commit, or a folder's name."""
    folder = _on_disk(model)
    return folder.name if folder else None


def load(families: Any, folder: Path, dtype: torch.dtype) -> Any:
    """A part at a time. The stock loader keeps the whole file mapped, which triples a half-precision model."""
    config, state = AutoConfig.from_pretrained(folder), {}
    for path in folder.glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            names = file.keys()
        for start in range(0, len(names), TENSORS_AT_ONCE):
            with safe_open(path, "pt") as file:
                for name in names[start : start + TENSORS_AT_ONCE]:
                    tensor = file.get_tensor(name)
                    state[name] = tensor.to(dtype if tensor.is_floating_point() else tensor.dtype, copy=True)
    if not state or type(config) not in families:
        raise UserError("bad_input", f"{folder} holds no safetensors of the right kind of model; check the settings.")
    return families[type(config)].from_pretrained(None, config=config, state_dict=state, dtype=dtype)


def preprocessing(folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads((folder / "preprocessor_config.json").read_bytes())
    return settings


def _on_disk(model: str) -> Path | None:
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    try:
        return _snapshot(model, local_files_only=True)
    except (LocalEntryNotFoundError, HFValidationError):
        return None


def _snapshot(model: str, **options: Any) -> Path:
    commit = REVISIONS.get(model)
    return Path(snapshot_download(model, revision=commit, allow_patterns=WANTED, ignore_patterns=UNWANTED, **options))


def _reporter(model: str) -> Any:
    context = contextvars.copy_context()  # The hub downloads on threads of its own.

    class Reporter(tqdm):  # type: ignore[misc]
        told_at = 0.0

        def display(self, *_: object, **__: object) -> None:
            if self.unit == "B" and self.n > 10**6 and time.monotonic() - Reporter.told_at > 1:
                Reporter.told_at = time.monotonic()
                message = f"Downloading {model}, once only: {self.n / 1e6:.0f} of {(self.total or 0) / 1e6:.0f} MB"
                context.copy().run(progress.report, message)

        def close(self) -> None:
            self.disable = True

    return Reporter
