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
STRIDE_PX = 3
STEEPEST = 2.0
"""Depth per width. Anything steeper may be the smear that joins one object to the next in a depth map."""
LEAST_SIDE = 0.12
"""Of a square with the area that an obstacle has to show, in camera heights."""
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

    pixels, depth_m = surfaces(stage, own)
    points = camera.lift(pixels, depth_m)
    error = stage.depth_sigma * np.linalg.norm(points - camera.position, axis=-1)
    margin = np.maximum(error, 0.04 * camera.height_m)
    share, out, height = (points - start) @ along / gap, (points - start) @ nearer, points[:, 1]
    top = highs.max() if (highs > lows).any() else highs.max() + HEADROOM * camera.height_m
    if headroom:
        top = max(lows.max(), 0) + headroom
    widening = np.maximum(0, 1.5 * margin - (front - back) / 2)
    inside = (
        (np.abs(share - 0.5) < 0.5 - np.maximum(END_SLICES / SLICES, margin / gap / 2))
        # A wall often runs along the back of the gap, and the floor or a table top below it.
        & (out > back + squareness * np.maximum(margin, (front - back) / 2 - margin) - (1 - squareness) * widening)
        & (out < front + squareness * OVERHANG * camera.height_m + (1 + squareness) * widening)
        & (height > max(lows.max(), 0) + max(0.04, 2.5 * stage.depth_sigma) * camera.height_m)
        & (height < top)
    )
    areas = (depth_m[inside] * STRIDE_PX / camera.focal_px) ** 2
    if areas.sum() < (LEAST_SIDE * camera.height_m) ** 2:
        return None
    by_slice = np.bincount((share[inside] * SLICES).astype(int), areas, SLICES)
    taken = np.flatnonzero(by_slice > 0.1 * by_slice.max())
    clear = np.diff([-1, *taken, SLICES]) - 1
    corners = np.quantile(pixels[inside], [0.01, 0.99], axis=0)
    return Obstacle(corners.ravel().tolist(), float(clear.max() / SLICES))


def surfaces(stage: Stage, own: Mask) -> tuple[Floats, Floats]:
    """A grid of pixels and their depths, without those at an edge or in `own`."""
    logs, window = np.log(stage.depth_m), np.ones((5, 5), np.uint8)
    steepness = (cv2.dilate(logs, window) - cv2.erode(logs, window)) / 4 * stage.camera.focal_px
    kept = np.zeros(logs.shape, bool)
    kept[::STRIDE_PX, ::STRIDE_PX] = steepness[::STRIDE_PX, ::STRIDE_PX] < STEEPEST
    kept &= ~own
    rows, columns = np.nonzero(kept)
    return np.column_stack([columns, rows]) + 0.5, stage.depth_m[kept]
