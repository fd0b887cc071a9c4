"""What the worker can be asked to do. Each network loads when it is first needed."""

import gc
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arrays import Arrays, Floats, Pixels
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.adapters.owlvit import OWLVIT
from tvp_gpu_tools.networks.adapters.supported import adapters_for
from tvp_gpu_tools.networks.adapters.zoedepth import ZOEDEPTH
from tvp_gpu_tools.networks.settings import Description, Networks
from tvp_gpu_tools.worker import device, heap
from tvp_gpu_tools.worker.chat import Chat
from tvp_gpu_tools.worker.hub import on_disk
from tvp_gpu_tools.worker.owlvit import OwlVit
from tvp_gpu_tools.worker.segmenter import Segmenter
from tvp_gpu_tools.worker.zoedepth import ZoeDepth

DETECTORS = {OWLVIT: OwlVit}
DEPTH_MODELS = {ZOEDEPTH: ZoeDepth}
Network = TypeVar("Network")

_loading = threading.Lock()
"""transformers changes torch's defaults for the whole process while it loads a model."""


@dataclass(frozen=True)
class Loaded:
    placement: device.Placement
    networks: dict[tuple[object, str], Any] = field(default_factory=dict)

    def get(self, kind: Callable[[Path, device.Placement], Network], model: str) -> Network:
        if (kind, model) not in self.networks:
            progress.report(f"Loading {model}")
            if (folder := on_disk(model)) is None:
                raise UserError("worker_error", f"'{model}' is not on disk; run `tvp-mcp install CLIENT`.")
            with _loading:
                self.networks[kind, model] = kind(folder, self.placement)
            heap.give_back()
        network: Network = self.networks[kind, model]
        return network


class Tasks:
    def __init__(self, networks: Networks) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._networks = networks
        self._loaded = Loaded(device.choose(networks))

    @torch.no_grad()
    def run(self, task: str, arguments: tuple[Any, ...]) -> Any:
        """A GPU that was not asked for by name, and turns out to be full, gives way to the CPU."""
        try:
            return getattr(self, task)(*arguments)
        except RuntimeError as error:
            if "out of memory" not in str(error) or self._networks.device != "auto":
                raise
        progress.report("The GPU is out of memory, so the CPU takes over")
        self._networks = self._networks.model_copy(update={"device": "cpu"})
        self._loaded = Loaded(device.choose(self._networks))
        gc.collect()
        torch.cuda.empty_cache()
        return getattr(self, task)(*arguments)

    def describe(self) -> Description:
        folders = {model: on_disk(model) for model in self._networks.models}
        return {
            "device": str(self._loaded.placement.device),
            "precision": self._loaded.placement.precision,
            "revisions": {model: folder.name if folder else None for model, folder in folders.items()},
        }

    def encode_for_detection(self, pixels: Pixels) -> Arrays:
        detector = self._detector
        progress.report("Looking for objects")
        return detector.encode_photo(pixels)

    def encode_labels(self, labels: list[str]) -> Arrays:
        return self._detector.encode_labels(labels)

    def encode_for_masks(self, pixels: Pixels) -> Arrays:
        segmenter = self._loaded.get(Segmenter, self._networks.segmenter)
        progress.report("Tracing outlines")
        return segmenter.encode_photo(pixels)

    def segment(self, encoded: Arrays, box_fraction: Floats) -> Arrays:
        return self._loaded.get(Segmenter, self._networks.segmenter).segment(encoded, box_fraction)

    def estimate_depth(self, pixels: Pixels, in_detail: bool = False) -> Arrays:
        _, adapter = adapters_for(self._networks)
        estimator = self._loaded.get(DEPTH_MODELS[adapter], self._networks.depth_model)
        progress.report("Estimating depth")
        return estimator.estimate(pixels, in_detail)

    def embed(self, text: str) -> Any:
        embedder = self._loaded.get(_embedder, self._networks.embedder)
        return embedder.encode(text, normalize_embeddings=True, show_progress_bar=False)

    def generate(self, model: str, *request: Any) -> tuple[str, int, int]:
        chat = self._loaded.get(Chat, model)
        progress.report("The local model is writing")
        return chat.generate(*request)

    @property
    def _detector(self) -> OwlVit:
        adapter, _ = adapters_for(self._networks)
        return self._loaded.get(DETECTORS[adapter], self._networks.detector)


def _embedder(folder: Path, placement: device.Placement) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder), device=str(placement.device), model_kwargs={"dtype": torch.float32})
