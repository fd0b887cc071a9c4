"""Gaps between upright boxes. A point is a box with no size."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.box import Box


def vertical_gap_m(a: Box, b: Box) -> Floats:
    apart = np.abs(a.center_m - b.center_m) - (a.sides_m + b.sides_m) / 2
    return np.maximum(apart[..., 1], 0)


def horizontal_gap(a: Box, b: Box) -> tuple[Floats, Floats]:
    """The least distance between two footprints, and its two ends on the floor."""
    (corners_a, on_b, parted_by_b), (corners_b, on_a, parted_by_a) = _towards(a, b), _towards(b, a)
    ends = np.stack([np.concatenate([corners_a, on_a], -2), np.concatenate([on_b, corners_b], -2)], -2) * [1, 0, 1]
    lengths = np.linalg.norm(ends[..., 0, :] - ends[..., 1, :], axis=-1)
    nearest = np.take_along_axis(ends, lengths.argmin(-1)[..., None, None, None], -3)[..., 0, :, :]
    return np.where(parted_by_a | parted_by_b, lengths.min(-1), 0), nearest


def _towards(a: Box, b: Box) -> tuple[Floats, Floats, np.ndarray]:
    """a's lower corners, the nearest point of b to each, and whether one of b's sides has them all outside."""
    corners = a.place()[..., :4, :]
    local = (corners - b.base_m[..., None, :]) @ b.axes.swapaxes(-1, -2)
    half = b.sides_m[..., None, :] / 2
    outside = (local.min(-2) > b.sides_m / 2) | (local.max(-2) < -b.sides_m / 2)
    return corners, np.clip(local, -half, half) @ b.axes + b.base_m[..., None, :], outside[..., 0] | outside[..., 2]
