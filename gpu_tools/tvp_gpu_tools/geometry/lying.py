"""Measuring a thing that lies on a gauge's plane, from its outline."""

from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import UP, unit
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.gauge_plane import GaugePlane
from tvp_gpu_tools.geometry.polygons import enclosed
from tvp_gpu_tools.geometry.shapes import Shape
from tvp_gpu_tools.geometry.tracing import ROUND, outward_normals

OUTLINE_SIGMA_PX, OUTLINE_SIGMA = 0.4, 0.003
"""Of each side's place: in pixels, and as a share of the thing's size."""
THICKEST = 0.6
"""Of the camera's height above the plane."""
BEYOND_THE_FRAME = 0.3


@dataclass(frozen=True)
class Thickness:
    """Either in metres, or as a share of the shorter side."""

    value: float
    sigma: float
    is_a_share: bool


@dataclass(frozen=True)
class Lying:
    """The best estimate and then draws, in metres."""

    middles: Floats
    """Places on the plane."""
    sides_m: Floats
    """Along `direction`, square to it, and the thickness."""
    direction: Floats
    area_m2: Floats
    outline_px: Floats
    is_cut: bool

    def boxes(self, plane: GaugePlane, *, is_upright: bool) -> Box:
        """Lying down, its width is the shorter side. On a wall, `direction` has to be level."""
        middles, along = plane.in_world(self.middles[:, None])[:, 0], self.direction @ plane.axes[:, :2]
        first, second, thickness = self.sides_m.T
        if not is_upright:
            return Box(middles, np.column_stack([second, thickness, first]), np.arctan2(-along[:, 0], along[:, 2]))
        bases = middles + plane.normal * thickness[:, None] / 2 - UP * second[:, None] / 2
        return Box(bases, self.sides_m, np.arctan2(plane.normal[:, 0], -plane.normal[:, 2]))


def measure_lying(
    plane: GaugePlane,
    outline_px: Floats,
    at_frame: Mask,
    shape: Shape,
    thickness: Thickness,
    rng: np.random.Generator,
    *,
    is_upright: bool,
) -> Lying:
    """`at_frame` marks the parts of the outline that are only the picture's edge."""
    places, draws = np.nan_to_num(plane.places(outline_px)), len(plane.eye) - 1
    is_cut = bool(at_frame.any())
    if is_cut and shape.same_as_width == 2 and at_frame.mean() < 0.5:
        places, is_cut = _circles(places[:, ~at_frame]), False
    shorter_m = min(cv2.minAreaRect(places[0].astype(np.float32))[1])
    above_m = plane.seen_from[:, 2]
    thickness_m = thickness.value * np.exp(thickness.sigma * np.append(0, rng.standard_normal(draws)))
    if thickness.is_a_share:  # Its top is nearer than the plane, so it is smaller than it looks.
        thickness_m = shorter_m * thickness_m / (1 + np.mean(shape.widest) * thickness_m * shorter_m / above_m)
    thickness_m = np.minimum(thickness_m, THICKEST * above_m)

    # The outline is the top edge on the side that is turned from the camera, and the bottom edge on the other.
    is_turned_away = ((places[0] - plane.seen_from[0, :2]) * outward_normals(places[0])).sum(-1) > 0
    footprint = plane.raised(places, np.where(is_turned_away, *shape.widest[::-1]) * thickness_m[:, None])
    direction = _level_on(plane[0]) if is_upright else _lengthways(footprint[0])
    turn = np.array([direction, direction[::-1] * [-1, 1]])
    along = footprint @ turn.T
    sides_m, middles = np.ptp(along, axis=1), (along.max(1) + along.min(1)) / 2 @ turn
    pixel_m = np.linalg.norm(plane.seen_from[0]) / plane.focal_px[0]
    sigmas = np.hypot(2 * OUTLINE_SIGMA_PX * pixel_m / sides_m[0], OUTLINE_SIGMA)
    errors = np.exp(sigmas * noise(rng, draws, 2) + BEYOND_THE_FRAME * is_cut * np.abs(noise(rng, draws, 1)))
    sides_m = np.column_stack([sides_m * errors, thickness_m])
    return Lying(middles, sides_m, direction, enclosed(footprint) * errors.prod(-1), outline_px, is_cut)


def _lengthways(footprint: Floats) -> Floats:
    a, b, c, _ = cv2.boxPoints(cv2.minAreaRect(footprint.astype(np.float32))).astype(float)
    return unit(max(b - a, c - b, key=lambda side: float(side @ side)))


def _level_on(plane: GaugePlane) -> Floats:
    return unit(plane.axes[:2] @ np.cross(plane.normal, UP))


def _circles(arcs: Floats) -> Floats:
    """The whole of something round, from the part that is in view."""
    terms = np.concatenate([2 * arcs, np.ones_like(arcs[..., :1])], -1)
    found = (np.linalg.pinv(terms) @ (arcs**2).sum(-1, keepdims=True))[..., 0]
    radii = np.sqrt(found[:, 2] + (found[:, :2] ** 2).sum(-1))
    return np.asarray(found[:, None, :2] + radii[:, None, None] * ROUND)
