"""A depth sensor's file, with its holes filled from their surroundings or from the network."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import MOST_BYTES, Photo

LEAST_VALID = 0.02
MOST_PIXELS = 50 * 10**6
NARROW_GAP = 0.008
"""Of the picture's long side. So near to a measured depth, that depth is a better guess than a network's."""


@dataclass(frozen=True)
class SensorDepth:
    depth_m: Floats
    """At the trimmed photo's working size, with 0 where the sensor saw nothing."""
    unit_m: float
    """What one step of the file was taken to be."""

    @cached_property
    def _nearest(self) -> tuple[Floats, Floats]:
        gaps_px, cells = distance_transform_edt(self.depth_m <= 0, return_indices=True)
        return (gaps_px / max(gaps_px.shape)).astype(np.float32), self.depth_m[tuple(cells)]

    @property
    def gaps(self) -> Floats:
        """How far each pixel is from a measured one, as a share of the picture's long side."""
        return self._nearest[0]

    @cached_property
    def patched_m(self) -> Floats:
        """With no holes, and with no network: wide ones are bridged smoothly."""
        return self.filled_m(np.ones_like(self.depth_m))

    def filled_m(self, network_m: Floats) -> Floats:
        """Wide holes have the network's shape, scaled to agree with the sensor round each."""
        valid = self.depth_m > 0
        log_ratio = np.log(np.where(valid, self.depth_m, network_m) / network_m).astype(np.float32)
        correction = np.full_like(log_ratio, np.median(log_ratio[valid]))
        for share in (4, 16, 64):
            window = (max(3, max(valid.shape) // share),) * 2
            correction = (cv2.blur(log_ratio, window) + 0.02 * correction) / (
                cv2.blur(valid.astype(np.float32), window) + 0.02
            )
        return np.where(self.gaps <= NARROW_GAP, self._nearest[1], network_m * np.exp(correction)).astype(np.float32)


def read_depth(path: Path, photo: Photo, unit_m: float | None) -> SensorDepth:
    """Without `unit_m`, integers are millimetres and floats metres."""
    if path.stat().st_size > MOST_BYTES:
        raise UserError("limit", f"{path} is larger than {MOST_BYTES // 10**6} MB; save a smaller copy.")
    try:
        with path.open("rb") as file:  # One that came as a URL has no suffix.
            is_npy = file.read(6) == np.lib.format.MAGIC_PREFIX
        stored = np.load(path, mmap_mode="r") if is_npy else Image.open(path, formats=["PNG"])
        if np.prod(stored.size) > MOST_PIXELS:
            raise Image.DecompressionBombError
        raw = np.squeeze(np.array(stored))
    except Image.DecompressionBombError:
        raise UserError(
            "limit", f"{path} has more than {MOST_PIXELS // 10**6} megapixels; save a smaller copy."
        ) from None
    except (OSError, ValueError, EOFError, SyntaxError):
        raw = np.zeros(0)
    if raw.ndim != 2 or raw.dtype.kind not in "iuf" or raw.itemsize < 2 or not raw.size:
        raise UserError("bad_input", f"{path} is not a depth map; give a 16-bit PNG in mm or a 2D .npy in metres.")
    size = photo.trimmed.size
    if not _has_shape(raw, size) and _has_shape(raw, photo.size):  # It has the screenshot's bars too.
        raw = raw[photo.content.scaled(raw.shape[1] / photo.size[0]).cells]
    if not _has_shape(raw, size):
        raise UserError(
            "bad_input",
            f"The depth map ({raw.shape[1]} x {raw.shape[0]}) is not the upright photo's shape; give an aligned one.",
        )
    unit_m = unit_m or (1.0 if raw.dtype.kind == "f" else 0.001)
    depth = np.nan_to_num(raw.astype(np.float32), posinf=0).clip(0) * np.float32(unit_m)
    if raw.dtype == np.uint16:
        depth[raw == np.iinfo(np.uint16).max] = 0
    if np.mean(depth > 0) < LEAST_VALID:
        raise UserError("bad_input", f"{path} is almost empty; give a fuller depth map, or none.")
    nearest = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    smooth = cv2.resize(depth, size, interpolation=cv2.INTER_LINEAR)
    # Smooth on surfaces, but never a blend of two surfaces or of a surface and a hole.
    return SensorDepth(np.where(np.abs(smooth - nearest) < 0.02 * nearest, smooth, nearest).astype(np.float32), unit_m)


def _has_shape(raw: np.ndarray, size: tuple[int, int]) -> bool:
    return bool(raw.size and abs(np.log(raw.shape[1] / raw.shape[0] * size[1] / size[0])) <= 0.05)
