"""The flat surface that fills most of an outline, which tells where its hidden corners are."""

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.evidence import Stage

GRID, TRIES = 30, 200
LEAST_SAMPLES, LEAST_SHARE = 20, 0.55
ON_IT, NEAR, ROUNDED = 0.025, 0.075, 0.2
"""Of a depth. A network rounds off the corners of a room by nearly as much as the last."""
AROUND = np.array([1.15, 1.3, 1.45])


def onto_surface(stage: Stage, corners_px: Floats, depths: Floats) -> Floats:
    """By how much to multiply each corner's depth, to put it on that surface. Half must be on it or near it already."""

    def half_are_within(factors: Floats, tolerance: float) -> bool:
        return bool((np.abs(np.log(factors)) < tolerance).sum() >= max(2, len(depths) / 2))

    inside, around = (
        _plane_depths(stage, pixels, corners_px) / depths for pixels in (_inside(corners_px), _around(corners_px))
    )
    if half_are_within(inside, NEAR):
        return np.where(np.abs(np.log(inside)) < NEAR, 1, inside)
    # A doorway is in the plane of the wall round it, whatever is seen through it.
    return inside if half_are_within(inside, ROUNDED) and not half_are_within(around, NEAR) else np.ones(len(depths))


def _plane_depths(stage: Stage, pixels: Floats, corners_px: Floats) -> Floats:
    """At the corners, of the plane that most of the pixels are on, or else infinite."""
    pixels, none = pixels[((pixels >= 0) & (pixels < stage.camera.size)).all(-1)], np.full(len(corners_px), np.inf)
    if len(pixels) < LEAST_SAMPLES:
        return none
    # On any plane, inverse depth is linear in the pixel.
    terms, inverse = np.insert(pixels, 2, 1, 1), 1 / stage.depth_at(pixels)
    triples = np.random.default_rng(0).integers(len(pixels), size=(TRIES, 3))
    planes = (np.linalg.pinv(terms[triples]) @ inverse[triples, None])[..., 0]
    is_on = np.abs(planes @ terms.T / inverse - 1) < ON_IT
    members = is_on[is_on.sum(-1).argmax()]
    at_corners = np.insert(corners_px, 2, 1, 1) @ np.linalg.lstsq(terms[members], inverse[members])[0]
    return 1 / at_corners if members.mean() >= LEAST_SHARE and at_corners.min() > 0 else none


def _inside(corners_px: Floats) -> Floats:
    low, step = corners_px.min(0), np.ptp(corners_px, axis=0) / (GRID - 1)
    inside = np.zeros((GRID, GRID), np.uint8)
    cv2.fillPoly(inside, [((corners_px - low) / step).round().astype(np.int32)], 1)
    return np.asarray(low + np.argwhere(inside)[:, ::-1] * step)


def _around(corners_px: Floats) -> Floats:
    middle, edge = corners_px.mean(0), np.linspace(corners_px, np.roll(corners_px, -1, 0), GRID).reshape(-1, 2)
    return np.asarray(middle + AROUND[:, None, None] * (edge - middle)).reshape(-1, 2)
