"""Opening looks at photos, and keeping the last few scenes so that a follow-up costs nothing."""

import threading
from pathlib import Path

from cachetools import LRUCache

from tvp_gpu_tools.contract.arguments import Frame, Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.photos.photo import Photo, existing_file, open_photo
from tvp_gpu_tools.scene.calibration import Lens
from tvp_gpu_tools.scene.scene import Scene


class SceneCache:
    def __init__(self, eyes: Eyes) -> None:
        self._eyes = eyes
        self._photos: LRUCache[object, Photo] = LRUCache(8)
        self._scenes: LRUCache[object, Scene] = LRUCache(8)
        self._lock = threading.Lock()

    def photo(self, source: str, name: str = "") -> Photo:
        path = existing_file(source, "a photo")
        key = _version(path)
        with self._lock:
            photo = self._photos.get(key)
        photo = photo or open_photo(path, name)
        with self._lock:
            self._photos[key] = photo
        return photo

    def clear(self) -> None:
        with self._lock:
            self._photos.clear()
            self._scenes.clear()

    def scene(self, photo: Photo, known: Known) -> Scene:
        """`known` is in working pixels."""
        lens = Lens(known.focal_px) if known.focal_px else None
        if known.intrinsics:
            fx, fy, cx, cy = known.intrinsics
            lens = Lens((fx + fy) / 2, (cx, cy))
        depth_file = existing_file(known.depth_file, "a depth map") if known.depth_file else None
        sensor = depth_file and (_version(depth_file), known.depth_unit_m)
        key = photo.digest, photo.exif_focal_px, photo.accelerometer_up, lens, sensor
        with self._lock:
            if key not in self._scenes:
                self._scenes[key] = Scene(photo, self._eyes, lens, depth_file, known.depth_unit_m)
            return self._scenes[key]


def frame_for(photo: Photo, image_size: list[int] | None) -> Frame:
    width, height = image_size or photo.full_size
    if abs(width / height * photo.full_size[1] / photo.full_size[0] - 1) > 0.03:
        raise UserError(
            "bad_input",
            f"image_size {width} x {height} is not the shape of the {photo.full_size[0]} x {photo.full_size[1]} photo; "
            "give [width, height] of an upright, uncropped copy.",
        )
    return Frame((width, height), photo.size)


def _version(path: Path) -> object:
    status = path.stat()
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
