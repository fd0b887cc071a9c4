"""The flat surface that fills most of an outline, which tells where its hidden corners are."""

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.evidence import Stage

GRID, TRIES = 30, 200
LEAST_SAMPLES, LEAST_SHARE = 20, 0.55
ON_IT, NEAR, ROUNDED = 0.025, 0.075, 0.2
"""Of a depth. A network rounds off the corners of a room by nearly as much as the last."""
AROUND = 1.3


def onto_surface(stage: Stage, corners_px: Floats, depths: Floats) -> Floats:
    """By how much to multiply each corner's depth, to put it on that surface. Half must be on it or near it already."""
    if (filling := _filling_depths(stage, corners_px)) is not None:
        factors, least = filling / depths, max(2, len(depths) / 2)
        off = np.abs(np.log(factors))
        if (off < NEAR).sum() >= least:
            return np.where(off < NEAR, 1, factors)
        if (off < ROUNDED).sum() >= least and not _is_within_a_surface(stage, corners_px):
            return factors
    return np.ones(len(depths))


def _filling_depths(stage: Stage, corners_px: Floats) -> Floats | None:
    """That surface's depth at each corner, if there is one. On any plane, inverse depth is linear in the pixel."""
    low, span = corners_px.min(0), np.ptp(corners_px, axis=0)
    inside = np.zeros((GRID, GRID), np.uint8)
    cv2.fillPoly(inside, [((corners_px - low) / span * (GRID - 1)).round().astype(np.int32)], 1)
    pixels = low + np.argwhere(inside)[:, ::-1] / (GRID - 1) * span
    if len(pixels) < LEAST_SAMPLES:
        return None
    terms, inverse = np.insert(pixels, 2, 1, 1), 1 / stage.depth_at(pixels)
    triples = np.random.default_rng(0).integers(len(pixels), size=(TRIES, 3))
    planes = (np.linalg.pinv(terms[triples]) @ inverse[triples, None])[..., 0]
    is_on = np.abs(planes @ terms.T / inverse - 1) < ON_IT
    members = is_on[is_on.sum(-1).argmax()]
    at_corners = np.insert(corners_px, 2, 1, 1) @ np.linalg.lstsq(terms[members], inverse[members])[0]
    return 1 / at_corners if members.mean() >= LEAST_SHARE and at_corners.min() > 0 else None


def _is_within_a_surface(stage: Stage, corners_px: Floats) -> bool:
    """As a doorway is within its wall, whatever is seen through it."""
    middle = corners_px.mean(0)
    ring = middle + AROUND * (np.linspace(corners_px, np.roll(corners_px, -1, 0), GRID).reshape(-1, 2) - middle)
    ring = ring[((ring > 0) & (ring < stage.camera.size)).all(-1)]
    plane = np.linalg.lstsq(np.insert(corners_px, 2, 1, 1), 1 / stage.depth_at(corners_px))[0]
    is_on = np.abs(np.insert(ring, 2, 1, 1) @ plane * stage.depth_at(ring) - 1) < NEAR
    return bool(is_on.sum() > len(ring) / 2)
