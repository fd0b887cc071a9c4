"""Closed outlines. Corners run along the last axis but one, and any axes before that are draws."""

import itertools

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats

RASTER = 100


def flattened(corners: Floats) -> tuple[Floats, Floats]:
    """Each draw's corners in the plane that fits them best, and how far each corner is off that plane."""
    centred = corners - corners.mean(-2, keepdims=True)
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    axes[:, 2] *= np.copysign(1, axes[:, 2] @ axes[0, 2])[:, None]
    local = centred @ axes.swapaxes(-1, -2)
    return local[..., :2], local[..., 2]


def enclosed(flat: Floats) -> Floats:
    return np.abs(signed_area(flat))


def signed_area(flat: Floats) -> Floats:
    """Positive for corners that go round from the first axis towards the second."""
    return np.asarray(_cross(flat, np.roll(flat, -1, -2)).sum(-1) / 2)


def sides(corners: Floats) -> Floats:
    """From each corner to the next."""
    return np.asarray(np.linalg.norm(np.roll(corners, -1, -2) - corners, axis=-1))


def crossing(flat: Floats) -> tuple[int, int] | None:
    """The first two sides of one outline that cross or touch, and are not neighbours."""
    ends = np.stack([flat, np.roll(flat, -1, 0)], 1)
    for first, second in itertools.combinations(range(len(flat)), 2):
        if 1 < second - first < len(flat) - 1 and _meet(ends[first], ends[second]):
            return first, second
    return None


def innermost(flat: Floats) -> Floats:
    """A point of one outline that is well inside it, as its middle may not be."""
    low, span = flat.min(0), np.ptp(flat, axis=0).max()
    inside = np.zeros((RASTER + 3, RASTER + 3), np.uint8)
    cv2.fillPoly(inside, [((flat - low) / span * RASTER + 1).round().astype(np.int32)], 1)
    room = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    best = (np.argwhere(room >= 0.9 * room.max())[:, ::-1] - 1) * span / RASTER + low
    return np.asarray(best[np.linalg.norm(best - best.mean(0), axis=-1).argmin()])


def _meet(a: Floats, b: Floats) -> bool:
    is_apart = (a.min(0) > b.max(0)).any() or (b.min(0) > a.max(0)).any()
    return not is_apart and all(_cross(one[1] - one[0], other - one[0]).prod() <= 0 for one, other in ((a, b), (b, a)))


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])
