"""A model's files in the Hugging Face cache. As a program, this downloads them and prints how far it has got."""

import signal
import sys
import time
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from tqdm import tqdm

from tvp_gpu_tools.networks.downloads import FAILED
from tvp_gpu_tools.networks.settings import REVISIONS
from tvp_gpu_tools.worker.lifetime import exit_with_parent

# Safetensors only: other weight formats can run code, and would double the download.
WANTED = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]
UNWANTED = ["onnx/*", "openvino/*"]


def on_disk(model: str) -> Path | None:
    """The folder of a model named by hub id or path. The hub is not asked."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    try:
        return _snapshot(model, local_files_only=True)
    except (LocalEntryNotFoundError, HFValidationError):
        return None


def _snapshot(model: str, **options: Any) -> Path:
    commit = REVISIONS.get(model)
    return Path(snapshot_download(model, revision=commit, allow_patterns=WANTED, ignore_patterns=UNWANTED, **options))


def _download(model: str) -> None:
    class Reporter(tqdm):  # type: ignore[misc]
        told_at = 0.0

        def display(self, *_: object, **__: object) -> None:
            if self.unit == "B" and self.n > 10**6 and time.monotonic() - Reporter.told_at > 1:
                Reporter.told_at = time.monotonic()
                so_far = f"{self.n / 1e6:.0f} of {(self.total or 0) / 1e6:.0f} MB"
                print(f"Downloading {model}, once only: {so_far}", flush=True)

        def close(self) -> None:
            self.disable = True

    try:
        _snapshot(model, tqdm_class=Reporter)
    except Exception as error:
        print(f"{FAILED}{type(error).__name__}", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    _download(sys.argv[1])
