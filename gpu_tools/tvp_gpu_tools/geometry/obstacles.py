"""What the depth map shows standing in the gap between two boxes or points."""

from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.between import horizontal_gap
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import UP, unit
from tvp_gpu_tools.geometry.evidence import Stage

SLICES = 20
END_SLICES = 2
"""At each end, where the things that make the gap may bulge out of their boxes."""
STRIDE_PX = 2
STEEPEST = 2.0
"""Depth per width. Anything steeper may be the smear that joins one object to the next in a depth map."""
LEAST_SIDE = 0.12
"""Of a square with the area that an obstacle has to show, in camera heights."""
RUNG, LEAST_RUNGS = 0.025, 10
"""A panel seen edge-on shows no area, so it is enough that it fills this many rungs of this many camera heights."""
OVERHANG = 0.2
"""How far an obstacle's face may stand out of the gap towards the camera, in camera heights."""
HEADROOM = 0.7
"""How far above two points a gap between them is taken to reach, in camera heights."""


@dataclass(frozen=True)
class Obstacle:
    box_xyxy: list[float]
    clear_share: float
    """The widest stretch of the gap that it leaves free."""


def find_obstacle(stage: Stage, a: Box, b: Box, own: Mask, headroom: float | None = None) -> Obstacle | None:
    """The boxes are on the stage's scale, and `own` is the pixels of the things in them."""
    camera, (gap, (start, end)) = stage.camera, horizontal_gap(a, b)
    lows, highs = np.array([[each.base_m[1], each.base_m[1] + each.sides_m[1]] for each in (a, b)]).T
    if gap <= max(lows.max() - highs.min(), 0):
        return None
    along = unit(end - start)
    nearer = np.cross(along, UP)
    nearer *= np.sign((camera.position - start) @ nearer) or 1
    # Where the two face each other, the gap is a corridor. Otherwise it is a line.
    reaches = np.array([(each.place() - start) @ nearer for each in (a, b)])
    back, front = sorted([reaches.min(1).max(), reaches.max(1).min()])
    # Only across a gap that is seen from the front can something that stands out of it hide its inside.
    squareness = (unit((camera.position - (start + end) / 2) * [1, 0, 1]) @ nearer) ** 2

    bottom = max(lows.max(), 0)
    top = highs.max() if (highs > lows).any() else highs.max() + HEADROOM * camera.height_m
    if headroom:
        top = bottom + headroom
    # The floor or a table top often runs below the gap.
    lowest = bottom + max(0.04, 2.5 * stage.depth_sigma) * camera.height_m

    def is_inside(points: Floats) -> Mask:
        error = stage.depth_sigma * np.linalg.norm(points - camera.position, axis=-1)
        margin = np.maximum(error, 0.04 * camera.height_m)
        share, out = (points - start) @ along / gap, (points - start) @ nearer
        widening = np.maximum(0, 1.5 * margin - (front - back) / 2)
        return np.asarray(
            (np.abs(share - 0.5) < 0.5 - np.maximum(END_SLICES / SLICES, margin / gap / 2))
            # A wall often runs along its back.
            & (out > back + squareness * np.maximum(margin, (front - back) / 2 - margin) - (1 - squareness) * widening)
            & (out < front + squareness * OVERHANG * camera.height_m + (1 + squareness) * widening)
            & (points[:, 1] > lowest)
            & (points[:, 1] < top)
        )

    pixels, depth_m = surfaces(stage, own)
    inside = is_inside(points := camera.lift(pixels, depth_m))
    pixels, points, areas = pixels[inside], points[inside], (depth_m[inside] * STRIDE_PX / camera.focal_px) ** 2
    rungs = len(np.unique(points[:, 1] // (RUNG * camera.height_m)))
    if areas.sum() < (LEAST_SIDE * camera.height_m) ** 2 and rungs < LEAST_RUNGS:
        return None
    by_slice = np.bincount(((points - start) @ along / gap * SLICES).astype(int), areas, SLICES)

    # Seen end-on, an obstacle shows only its near face, and hides how far it goes.
    probes = start + np.outer((np.arange(SLICES) + 0.5) / SLICES, end - start) + nearer * (front + back) / 2
    probes += UP * (lowest + RUNG * camera.height_m)
    seen_at = camera.project(probes)
    seen_m = stage.depth_at(seen_at)
    is_hidden = (seen_m < camera.in_camera_frame(probes)[:, 2]) & is_inside(camera.lift(seen_at, seen_m))
    taken = np.flatnonzero((by_slice > 0.1 * by_slice.max()) | is_hidden)
    clear = np.diff([-1, *taken, SLICES]) - 1
    corners = np.quantile(pixels, [0.01, 0.99], axis=0) + np.array([[-STRIDE_PX], [STRIDE_PX]])
    return Obstacle(corners.ravel().tolist(), float(clear.max() / SLICES))


def surfaces(stage: Stage, own: Mask) -> tuple[Floats, Floats]:
    """A grid of pixels and their depths, without those in `own` or in the smear behind an edge.

    Something thin is all edge, but it is the nearest thing around, which a smear never is.
    """
    logs, window = np.log(stage.depth_m), np.ones((5, 5), np.uint8)
    nearest = cv2.erode(logs, window)
    is_flat = (cv2.dilate(logs, window) - nearest) / 4 * stage.camera.focal_px < STEEPEST
    is_nearest = (logs - nearest) / 2 * stage.camera.focal_px < STEEPEST
    kept = np.zeros(logs.shape, bool)
    kept[::STRIDE_PX, ::STRIDE_PX] = (is_flat | is_nearest)[::STRIDE_PX, ::STRIDE_PX]
    kept &= ~own
    rows, columns = np.nonzero(kept)
    return np.column_stack([columns, rows]) + 0.5, stage.depth_m[kept]
