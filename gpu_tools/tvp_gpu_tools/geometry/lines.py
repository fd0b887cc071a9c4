"""Straight edges in a photo, and how well they point at vanishing points."""

from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.geometry.camera import straightened, unit

MOST_LINES = 250
DETECTION_SIDE_PX = 1024


@dataclass(frozen=True)
class Lines:
    middles_px: Floats
    normals: Floats
    """With leading axes if they were straightened in several ways."""
    lengths_px: Floats

    @property
    def sigmas(self) -> Floats:
        """Angular error in radians: pixel noise over the length, and things not being quite square."""
        return np.asarray(np.hypot(0.006, 0.5 / self.lengths_px))

    def misalignment(self, directions: Floats, focal_px: Floats, centre_px: Floats) -> Floats:
        """The sine (..., D, lines) of the angle by which each line misses each camera-frame direction (..., D, 3)."""
        vanishing = directions[..., :2] * focal_px[..., None, None] + directions[..., 2:] * centre_px[..., None, :]
        x = vanishing[..., :1] - self.middles_px[..., None, :, 0] * directions[..., 2:]
        y = vanishing[..., 1:] - self.middles_px[..., None, :, 1] * directions[..., 2:]
        return np.asarray(
            (x * self.normals[..., None, :, 0] + y * self.normals[..., None, :, 1]) / np.sqrt(x * x + y * y + 1e-9)
        )

    def straightened(self, centre_px: Floats, bend: Floats) -> "Lines":
        """As a pinhole would have seen them."""
        centre_px, bend = centre_px[..., None, :], bend[..., None, None]
        offsets = self.middles_px - centre_px
        across, squared = (offsets * self.normals).sum(-1, keepdims=True), (offsets**2).sum(-1, keepdims=True)
        normals = unit(self.normals * (1 + 3 * bend * squared) - 2 * bend * across * offsets)
        return Lines(centre_px + straightened(offsets, bend), normals, self.lengths_px)

    def longest(self) -> "Lines":
        return self[np.arange(min(len(self.lengths_px), MOST_LINES))]

    def __getitem__(self, chosen: np.ndarray) -> "Lines":
        return Lines(self.middles_px[chosen], self.normals[chosen], self.lengths_px[chosen])


def find_lines(pixels: Pixels) -> Lines:
    """Longest first."""
    height, width = pixels.shape[:2]
    zoom = float(np.clip(DETECTION_SIDE_PX / max(width, height), 1, 2))
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, 0.7, 0.6, 1.0).detect(grey)[0]
    ends = (np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2).astype(float) + 0.5) / zoom
    along = ends[:, 1] - ends[:, 0]
    lengths = np.linalg.norm(along, axis=-1)
    # Borders and letterbox bars run along the frame and say nothing of the scene.
    margin = 0.015 * max(width, height)
    on_frame = ((ends < margin).all(1) | (ends > np.array([width, height]) - margin).all(1)).any(-1)
    kept = np.flatnonzero((lengths > 0.02 * np.sqrt(width * height)) & ~on_frame)
    return Lines(ends.mean(1), along[:, ::-1] * [1, -1] / lengths[:, None], lengths)[kept[np.argsort(-lengths[kept])]]
