"""A camera above a level floor. The world's origin is on the floor, under the camera."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats

UP = np.array([0.0, 1, 0])


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def pixel_grid(shape: tuple[int, ...], size: tuple[int, int]) -> Floats:
    """The centres of an array's cells, in the pixels of a picture of `size`."""
    rows, columns = np.mgrid[: shape[0], : shape[1]] + 0.5
    return np.stack([columns * size[0] / shape[1], rows * size[1] / shape[0]], -1)


def level_axes(pitch: Floats, roll: Floats) -> Floats:
    """Rows right, up and ahead in the camera frame, for a camera pitched down and rolled (radians)."""
    sin_p, cos_p, sin_r, cos_r = np.sin(pitch), np.cos(pitch), np.sin(roll), np.cos(roll)
    right = np.stack([cos_r, sin_r, np.zeros_like(sin_r)], -1)
    up = np.stack([sin_r * cos_p, -cos_r * cos_p, -sin_p], -1)
    ahead = np.stack([sin_r * sin_p, -cos_r * sin_p, cos_p], -1)
    return np.stack([right, up, ahead], -2)


def yaw_axes(yaw: Floats) -> Floats:
    """Rows across, up and back of something in the world. At yaw 0 its front looks towards -z."""
    sin, cos, zero = np.sin(yaw), np.cos(yaw), np.zeros_like(yaw)
    rows = [[cos, zero, sin], [zero, zero + 1, zero], [-sin, zero, cos]]
    return np.stack([np.stack(row, -1) for row in rows], -2)


def straightened(offsets_px: Floats, bend: Floats | float) -> Floats:
    """Where a pinhole would have put what a lens put this far from its axis. `bend` is per square pixel."""
    return np.asarray(offsets_px * (1 + bend * (offsets_px**2).sum(-1, keepdims=True)))


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]
    focal_px: float
    centre_px: tuple[float, float]
    pitch: float = 0.0
    roll: float = 0.0
    height_m: float = 0.0
    bend: float = 0.0
    """Positive for barrel distortion."""

    @cached_property
    def axes(self) -> Floats:
        return level_axes(np.array(self.pitch), np.array(self.roll))

    @property
    def position(self) -> Floats:
        return np.array([0.0, self.height_m, 0.0])

    def rays(self, pixels: Floats) -> Floats:
        """World directions through pixels, scaled to advance one metre along the optical axis."""
        plane = straightened(pixels - self.centre_px, self.bend) / self.focal_px
        return np.asarray(np.concatenate([plane, np.ones_like(plane[..., :1])], -1) @ self.axes.T)

    def lift(self, pixels: Floats, depth_m: Floats) -> Floats:
        return self.position + self.rays(pixels) * depth_m[..., None]

    def in_camera_frame(self, points_world: Floats) -> Floats:
        return (points_world - self.position) @ self.axes

    def project(self, points_world: Floats, near_m: float = 1e-3) -> Floats:
        points = self.in_camera_frame(points_world)
        offsets = straight = points[..., :2] / np.maximum(points[..., 2:], near_m) * self.focal_px
        for _ in range(3 if self.bend else 0):
            # Well outside the picture the lens means nothing, and the curve would turn back.
            squared = np.minimum((offsets**2).sum(-1, keepdims=True), (self.size[0] ** 2 + self.size[1] ** 2) / 3)
            offsets = straight / (1 + self.bend * squared)
        return np.asarray(offsets + self.centre_px)
