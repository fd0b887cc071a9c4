"""Where a pixel's ray meets the floor, a level, a wall or the visible surface, as draws."""

import math

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.geometry.camera import straightened, unit
from tvp_gpu_tools.geometry.doubt import Doubt, noise
from tvp_gpu_tools.geometry.evidence import Stage, cells

GRAZING = np.sin(np.radians(2))
POINTING_SIGMA = 0.002
"""Of the picture's long side."""
POINT_DEPTH_SIGMAS = 2.0
"""One pixel's depth is less sure than a whole object's."""
AROUND = np.mgrid[-1:2, -1:2].reshape(2, -1).T
OUTLINE_STEP = 0.3
PIXEL_DEPTH_SIGMAS = 0.4
"""The part of a depth's error that its neighbours do not share."""
SENSED_REACH, SENSED_STEP = 0.005, 0.03
"""How far from a mark a sensor's outline is looked for, as a share of the long side, and the least step that is one."""
SNAP_SHARE = 0.8
WRONG_SIDE = 0.1
"""The share of a step that is in doubt, where a mark is just beyond an outline."""
PER_GAP, WORST_FILL = 1.5, 0.12
"""The error of a depth in a hole, for each long side from the nearest measured one, and at most."""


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
    if stage.gaps is not None:
        logs, sigmas = np.reshape([_sensed_depth(stage, pixel) for pixel in pixels], (-1, 2)).T
        return logs, np.hypot(sigmas, np.minimum(PER_GAP * stage.gaps[cells(pixels, stage.camera.size)], WORST_FILL))
    around = np.log(stage.depth_at(pixels[:, None] + AROUND * 2 * POINTING_SIGMA * max(stage.camera.size)))
    nearest, middle, steps = around.min(-1), np.median(around, -1), np.ptp(around, axis=-1)
    sigmas = np.hypot(PIXEL_DEPTH_SIGMAS * stage.depth_sigma, np.minimum(steps, OUTLINE_STEP) / 2)
    return np.where(steps > OUTLINE_STEP, nearest, middle), sigmas


def _sensed_depth(stage: Stage, pixel: Floats) -> tuple[float, float]:
    """A sensor shows steps that a network smooths away, and its outlines lie a few pixels off the photo's."""
    reach = max(2, round(SENSED_REACH * max(stage.camera.size)))
    offsets = np.moveaxis(np.mgrid[-reach : reach + 1, -reach : reach + 1], 0, -1)
    logs, apart = np.log(stage.depth_at(pixel + offsets)), np.linalg.norm(offsets, axis=-1)
    # A surface that slants away has no step in it.
    slope = np.array([np.median(np.diff(logs, axis=axis)) for axis in (0, 1)])
    levelled = logs - offsets @ slope
    nearest = np.sort(levelled[apart <= SNAP_SHARE * reach])[1]
    is_meant = levelled < nearest + SENSED_STEP + reach * np.abs(slope).sum() / 2
    closest = levelled[is_meant & (apart <= apart[is_meant].min() + reach / 2)]
    log_depth = float(np.median(closest))
    beyond = min(abs(levelled[reach, reach] - log_depth), OUTLINE_STEP)
    return log_depth, math.hypot(PIXEL_DEPTH_SIGMAS * stage.depth_sigma, closest.std(), WRONG_SIDE * beyond)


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
    plane = straightened(pixels - camera.centre_px, camera.bend) / (camera.focal_px * doubt.focal[:, None])
    rays = np.column_stack([plane, np.ones(len(plane))]) @ camera.axes.T
    turn = np.arctan2(np.sin(camera.pitch), np.cos(camera.pitch) * doubt.focal) - camera.pitch + doubt.tilt
    x, y, z = rays.T
    return np.column_stack([x, y * np.cos(turn) - z * np.sin(turn), y * np.sin(turn) + z * np.cos(turn)])
