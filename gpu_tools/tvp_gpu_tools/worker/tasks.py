"""What the worker can be asked to do. Each network loads when it is first needed."""

import gc
from functools import cached_property
from typing import Any

import torch
import transformers

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arrays import Arrays, Floats, Pixels
from tvp_gpu_tools.networks.adapters.owlvit import OWLVIT
from tvp_gpu_tools.networks.adapters.supported import adapters_for
from tvp_gpu_tools.networks.adapters.zoedepth import ZOEDEPTH
from tvp_gpu_tools.networks.settings import Description, Networks
from tvp_gpu_tools.worker import device
from tvp_gpu_tools.worker.chat import Chat
from tvp_gpu_tools.worker.owlvit import OwlVit
from tvp_gpu_tools.worker.segmenter import Segmenter
from tvp_gpu_tools.worker.weights import fetch, revision
from tvp_gpu_tools.worker.zoedepth import ZoeDepth

DETECTORS = {OWLVIT: OwlVit}
DEPTH_MODELS = {ZOEDEPTH: ZoeDepth}


class Tasks:
    def __init__(self, networks: Networks) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_grad_enabled(False)
        self._networks = networks
        self._chats: dict[str, Chat] = {}

    def run(self, task: str, arguments: tuple[Any, ...]) -> Any:
        """A GPU that was not asked for by name, and turns out to be full, gives way to the CPU."""
        try:
            return getattr(self, task)(*arguments)
        except RuntimeError as error:
            if "out of memory" not in str(error) or self._networks.device != "auto":
                raise
        progress.report("The GPU is out of memory, so the CPU takes over")
        self.__dict__ = vars(Tasks(self._networks.model_copy(update={"device": "cpu"})))
        gc.collect()
        torch.cuda.empty_cache()
        return getattr(self, task)(*arguments)

    def fetch_weights(self) -> None:
        for model in self._networks.models:
            fetch(model)

    def describe(self) -> Description:
        return {
            "device": str(self._placement.device),
            "precision": str(self._placement.dtype).removeprefix("torch."),
            "revisions": {model: revision(model) for model in self._networks.models},
        }

    def encode_for_detection(self, pixels: Pixels) -> Arrays:
        detector = self._detector
        progress.report("Looking for objects")
        return detector.encode_photo(pixels)

    def encode_labels(self, labels: list[str]) -> Arrays:
        return self._detector.encode_labels(labels)

    def encode_for_masks(self, pixels: Pixels) -> Arrays:
        segmenter = self._segmenter
        progress.report("Tracing outlines")
        return segmenter.encode_photo(pixels)

    def segment(self, encoded: Arrays, box_fraction: Floats) -> Arrays:
        return self._segmenter.segment(encoded, box_fraction)

    def estimate_depth(self, pixels: Pixels) -> Arrays:
        estimator = self._depth_estimator
        progress.report("Estimating depth")
        return estimator.estimate(pixels)

    def embed(self, text: str) -> Any:
        return self._embedder.encode(text, normalize_embeddings=True, show_progress_bar=False)

    def generate(self, model: str, *request: Any) -> tuple[str, int, int]:
        if model not in self._chats:
            self._chats[model] = Chat(fetch(model), self._placement)
        return self._chats[model].generate(*request)

    @cached_property
    def _placement(self) -> device.Placement:
        return device.choose(self._networks)

    @cached_property
    def _detector(self) -> OwlVit:
        adapter, _ = adapters_for(self._networks)
        return DETECTORS[adapter](fetch(self._networks.detector), self._placement)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(fetch(self._networks.segmenter), self._placement)

    @cached_property
    def _depth_estimator(self) -> ZoeDepth:
        _, adapter = adapters_for(self._networks)
        return DEPTH_MODELS[adapter](fetch(self._networks.depth_model), self._placement)

    @cached_property
    def _embedder(self) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(str(fetch(self._networks.embedder)), device=str(self._placement.device))
