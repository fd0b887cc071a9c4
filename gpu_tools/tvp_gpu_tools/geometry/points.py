"""Where a pixel's ray meets the floor, a level, a wall or the visible surface, as draws."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.doubt import Doubt, noise
from tvp_gpu_tools.geometry.evidence import Stage

GRAZING = np.sin(np.radians(2))
POINTING_SIGMA = 0.002
"""Of the picture's long side."""
POINT_DEPTH_SIGMAS = 2.0
"""One pixel's depth is less sure than a whole object's."""
AROUND = np.mgrid[-1:2, -1:2].reshape(2, -1).T
OUTLINE_STEP = 0.3
PIXEL_DEPTH_SIGMAS = 0.4
"""The part of a depth's error that its neighbours do not share."""


def on_surface(stage: Stage, doubt: Doubt, pixel: Floats) -> Floats:
    (log_depth,), (own_sigma,) = depths_around(stage, pixel[None])
    own = own_sigma * noise(np.random.default_rng(np.round(pixel[::-1]).astype(int)), len(doubt.scale) - 1)
    depths = np.exp(
        log_depth + own + POINT_DEPTH_SIGMAS * stage.depth_sigma * doubt.depth_error(pixel, np.exp(log_depth))
    )
    return np.asarray(stage.camera.position + _rays(doubt, _pointed_at(doubt, pixel)) * (depths * doubt.focal)[:, None])


def depths_around(stage: Stage, pixels: Floats) -> tuple[Floats, Floats]:
    """The logarithm of the depth at each marked pixel, and the error that is that pixel's alone.

    A mark on an outline means the corner or edge of the nearer thing, whichever side of it the pixel falls.
    """
    around = np.log(stage.depth_at(pixels[:, None] + AROUND * 2 * POINTING_SIGMA * max(stage.camera.size)))
    nearest, middle, steps = around.min(-1), np.median(around, -1), np.ptp(around, axis=-1)
    sigmas = np.hypot(PIXEL_DEPTH_SIGMAS * stage.depth_sigma, np.minimum(steps, OUTLINE_STEP) / 2)
    return np.where(steps > OUTLINE_STEP, nearest, middle), sigmas


def on_level(doubt: Doubt, pixel: Floats, height_m: Floats | float) -> Floats:
    camera = doubt.camera
    drop = camera.height_m * doubt.floor - height_m
    points = _meet(doubt, pixel, np.array([0.0, -1, 0]), drop, "that level")
    points[:, 1] = height_m
    return points


def on_wall(doubt: Doubt, pixel: Floats, foot_px: Floats) -> Floats:
    if np.linalg.norm(foot_px[1] - foot_px[0]) < 0.02 * max(doubt.camera.size):
        raise UserError(
            "bad_hint", "The wall's two points are too close to fix its direction; pick them further apart."
        )
    start, end = (on_level(doubt, foot, 0.0) for foot in foot_px)
    normal = unit(np.cross(end - start, [0, 1, 0]))
    points = _meet(doubt, pixel, normal, (normal * start).sum(-1), "that wall")
    points[:, 1] += doubt.camera.height_m * (doubt.floor - 1)
    return points


def _meet(doubt: Doubt, pixel: Floats, normal: Floats, offset_m: Floats, plane: str) -> Floats:
    """With the plane of points p for which normal . (p - camera) = offset."""
    rays = unit(_rays(doubt, _pointed_at(doubt, pixel)))
    steepness = (rays * normal).sum(-1) * np.sign(offset_m)
    if steepness[0] < GRAZING:
        raise UserError(
            "bad_hint",
            f"That pixel's line of sight misses or only grazes {plane}; pick a nearer one, or use on='surface'.",
        )
    return np.asarray(doubt.camera.position + rays * (np.abs(offset_m) / np.maximum(steepness, GRAZING / 4))[:, None])


def _pointed_at(doubt: Doubt, pixel: Floats) -> Floats:
    rng = np.random.default_rng(np.round(pixel).astype(int))
    return pixel + noise(rng, len(doubt.scale) - 1, 2) * POINTING_SIGMA * max(doubt.camera.size)


def _rays(doubt: Doubt, pixels: Floats) -> Floats:
    """With each draw's focal length and tilt, keeping the horizon where it was seen."""
    camera = doubt.camera
    plane = (pixels - camera.centre_px) / (camera.focal_px * doubt.focal[:, None])
    rays = np.column_stack([plane, np.ones(len(plane))]) @ camera.axes.T
    turn = np.arctan2(np.sin(camera.pitch), np.cos(camera.pitch) * doubt.focal) - camera.pitch + doubt.tilt
    x, y, z = rays.T
    return np.column_stack([x, y * np.cos(turn) - z * np.sin(turn), y * np.sin(turn) + z * np.cos(turn)])
