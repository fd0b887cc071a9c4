"""What the networks see in a photo. The worker is asked only for what the cache lacks."""

from collections import Counter
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, Protocol, Self

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Arrays, Floats, Mask
from tvp_gpu_tools.networks.adapters.roles import DepthAdapter, DetectorAdapter
from tvp_gpu_tools.networks.adapters.supported import adapters_for
from tvp_gpu_tools.networks.cache import Cache
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess
from tvp_gpu_tools.photos.photo import Photo

RECIPE = 3
"""Part of every cache key. It goes up when a model of the same name comes to give other results."""


class Eyes(Protocol):
    """All that geometry needs from the networks, in the photo's working pixels."""

    detector: DetectorAdapter
    depth_model: DepthAdapter

    def scored_boxes(self, photo: Photo, labels: tuple[str, ...]) -> tuple[Floats, Floats]:
        """Every proposed xyxy box, and its score (0 to 1) for each label."""

    def uprightness(self, photo: Photo) -> Floats:
        """For each of those boxes, about 1 if it looks upright and -1 if it looks turned."""

    def mask(self, photo: Photo, box_xyxy: Floats) -> Mask: ...

    def depth_m(self, photo: Photo) -> Floats: ...

    def in_detail(self) -> "Eyes":
        """Their depths take nearly twice as long, which is worth it once the scale is no longer the main doubt."""


class Worker(Protocol):
    calls: Counter[str]

    def call(self, task: str, *arguments: Any, photo: str = "") -> Any:
        """Run one of `worker.tasks.Tasks`' methods. Calls about one `photo` go to one place."""

    def stop(self) -> None: ...


def start_worker(networks: Networks) -> Worker:
    adapters_for(networks)  # Refuses an unsupported network before any other is downloaded.
    if networks.ray:
        from tvp_gpu_tools.networks.cluster import Cluster

        return Cluster(networks)
    return WorkerProcess(networks)


class Perception:
    def __init__(self, networks: Networks, cache_folder: Path) -> None:
        self.detector, self.depth_model = adapters_for(networks)
        self.worker = start_worker(networks)
        self._networks = networks
        self._cache = Cache(cache_folder, networks.cache_mb * 10**6)
        self._is_detailed = False

    def in_detail(self) -> Self:
        detailed = copy(self)
        detailed._is_detailed = True
        return detailed

    def scored_boxes(self, photo: Photo, labels: tuple[str, ...]) -> tuple[Floats, Floats]:
        detector = self._networks.detector
        seen = self._see(photo, detector, "encode_for_detection")
        prompts = [self.detector.prompt(label) for label in labels]
        text = self._once("text", (detector, prompts), "encode_labels", prompts)
        return np.clip(seen["boxes_xyxy"], 0, photo.size * 2), self.detector.scores(seen, text)

    def uprightness(self, photo: Photo) -> Floats:
        return self.detector.uprightness(self._see(photo, self._networks.detector, "encode_for_detection"))

    def mask(self, photo: Photo, box_xyxy: Floats) -> Mask:
        segmenter, box = self._networks.segmenter, np.round(box_xyxy)

        def segment() -> Arrays:
            encoded = self._see(photo, segmenter, "encode_for_masks")
            found: Arrays = self.worker.call("segment", encoded, box / (photo.size * 2), photo=photo.owner)
            return found

        logits = self._cached(photo.owner, _of_copy(photo, (segmenter, box.tolist())), segment)["logits"]
        return cv2.resize(logits.astype(np.float32), photo.size) > 0

    def depth_m(self, photo: Photo) -> Floats:
        depth = self._see(photo, self._networks.depth_model, "estimate_depth", self._is_detailed)["depth_m"]
        return np.asarray(cv2.resize(depth, photo.size), np.float32)

    def embed(self, text: str) -> Floats:
        embedding: Floats = self.worker.call("embed", text, photo="text")
        return embedding

    def forget(self, digest: str) -> None:
        self._cache.forget(digest)

    def _see(self, photo: Photo, model: str, task: str, *options: object) -> Arrays:
        return self._once(photo.owner, _of_copy(photo, model), task, photo.pixels, *options)

    def _once(self, owner: str, key: object, task: str, subject: Any, *options: object) -> Arrays:
        home = "" if owner == "text" else owner
        return self._cached(owner, (task, key, *options), lambda: self.worker.call(task, subject, *options, photo=home))

    def _cached(self, owner: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
        return self._cache.get(owner, (RECIPE, key, self._networks.precision), compute)


def _of_copy(photo: Photo, key: object) -> object:
    return (photo.digest, key) if photo.made_from else key
