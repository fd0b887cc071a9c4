"""Squaring a depth map with gravity, and finding the floor in it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera, pixel_grid, unit
from tvp_gpu_tools.geometry.solver import solve, student
from tvp_gpu_tools.geometry.surfaces import Patches

HAND_HELD_HEIGHT_M, HAND_HELD_SIGMA = 1.4, 0.2
TABLE_M, NEAREST_FLOOR_M = 0.74, 0.75
"""A level surface that is nearer than this below the camera is more often a table than a floor."""
FEWEST_PATCHES, LEAST_TILT_SIGMA, LOOSEST_TILT_SIGMA = 60, 0.0015, 0.02
NADIR_LEAN = 0.01


@dataclass(frozen=True)
class Floor:
    camera_height_m: float
    sigma: float
    """Of the height's logarithm, on the depth map's own scale."""
    seen: bool


@dataclass(frozen=True)
class SensedFloor:
    """The floor or table as a sensor measured it, which gives gravity better than lines do."""

    camera: Camera
    tilt_sigma: float
    roughness: float
    """How far its patches stray from the plane, as a share of their depth."""


def square_up(depth_m: Floats, patches: Patches, camera: Camera) -> Floats:
    """Remove the network's overall lean, so that floors come out level and walls plumb.

    Adding a linear function to inverse depth keeps every plane flat and turns them all.
    """
    planes, up = patches.planes(camera)[::3], camera.axes[1]
    typical = float(np.median(patches.inverse_depth))
    rays = np.column_stack([(patches.pixels - camera.centre_px) / camera.focal_px, np.ones(len(patches.pixels))])
    middle = rays.mean(0)
    # Two leans about the picture's middle, and a change in the contrast between near and far.
    basis = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, 1]]) * typical
    sigmas, vote = np.array([0.07, 0.14, 0.12]), 25 / len(planes)
    rise = np.abs(unit(planes) @ up)
    level, upright = planes[rise > 0.9], planes[rise < 0.35]

    def residuals(found: Floats) -> Floats:
        added = (found @ basis)[..., None, :]
        tilts = unit(level + added) @ camera.axes.T
        return np.concatenate(
            [tilts[..., 0] / 0.08, tilts[..., 2] / 0.08, unit(upright + added) @ up / 0.08, found / sigmas], -1
        )

    def loss(values: Floats) -> tuple[Floats, Floats]:
        votes = np.append(np.full(values.shape[-1] - 3, vote), np.ones(3))
        cost, weight = student(3.0)(values)
        return cost * votes, weight * votes

    added = solve(residuals, loss, np.zeros((1, 3)), 6).parameters[0] @ basis
    plane = (pixel_grid(depth_m.shape, camera.size) - camera.centre_px) / camera.focal_px
    inverse = 1 / depth_m
    inverse = np.clip(inverse + plane @ added[:2] + added[2], inverse / 1.5, inverse * 1.5)
    return np.asarray(np.median((inverse * depth_m)[::8, ::8]) / inverse, np.float32)


def find_floor(patches: Patches, camera: Camera, *, may_be_a_table: bool = False) -> Floor:
    """The lowest broad level surface, unless much of the scene is lower still, or it is as near as a table top."""
    drops = camera.height_m - patches.points_world(camera)[:, 1]
    downward = unit(camera.rays(patches.pixels))[:, 1] < -0.06
    level = (patches.normals_world(camera)[:, 1] > 0.93) & downward
    lowest = float(np.quantile(drops[downward], 0.98)) if downward.any() else 0.0
    if level.any():
        logs = np.log(drops[level])
        counts, edges = np.histogram(logs, np.arange(logs.min() - 0.2, logs.max() + 0.2, 0.01))
        density = gaussian_filter1d(counts.astype(float), 3)
        for peak in reversed(_peaks(density, 0.08 * density.max())):
            members = logs[np.abs(logs - edges[peak]) < 0.08]
            height = float(np.exp(np.median(members)))
            if len(members) > 0.008 * len(drops) and np.mean(drops > 1.25 * height) < 0.04:
                if may_be_a_table and height < NEAREST_FLOOR_M:
                    return Floor(height + TABLE_M, HAND_HELD_SIGMA, seen=False)
                return Floor(height, float(np.hypot(0.5 * members.std(), 0.1 / np.sqrt(len(members)))), seen=True)
    return Floor(max(lowest, HAND_HELD_HEIGHT_M), 0.15, seen=False)


def _peaks(curve: Floats, prominence: float) -> list[int]:
    """As `scipy.signal.find_peaks`, whose import would add a third of a second to a command."""

    def falls_first(onward: Floats) -> bool:
        return bool(onward[0] - onward[np.maximum.accumulate(onward) == onward[0]].min() >= prominence)

    tops = 1 + np.flatnonzero(np.diff(curve) > 0)
    return [int(top) for top in tops if falls_first(curve[top:]) and falls_first(curve[top::-1])]


def fit_floor(patches: Patches, camera: Camera) -> SensedFloor | None:
    """The plane that lies about `camera.height_m` below, unless too little of it is in view to give its tilt."""
    is_level = patches.normals_world(camera)[:, 1] > 0.9
    points = camera.in_camera_frame(patches.points_world(camera))[is_level]
    plane = -camera.axes[1] / camera.height_m
    for tolerance in (0.06, 0.04, 0.02, 0.02, 0.01, 0.01):
        weights = np.maximum(1 - ((points @ plane - 1) / (2 * tolerance)) ** 2, 0)
        if weights.sum() < FEWEST_PATCHES:
            return None
        plane = np.linalg.lstsq(points * weights[:, None], weights)[0]
    members, height_m = points[weights > 0], float(1 / np.linalg.norm(plane))
    roughness = float(np.std(members @ plane))
    # A sensor bends a plane as a whole, so more patches do not average its error away.
    tilt_sigma = np.hypot(
        LEAST_TILT_SIGMA, roughness * height_m / np.sqrt(np.linalg.eigvalsh(np.cov(members.T))[1]) / 2
    )
    if tilt_sigma > LOOSEST_TILT_SIGMA:
        return None
    x, y, z = -plane * height_m
    # Straight down, a roll is only a turn of the picture, and the least one is meant.
    roll = float(np.arctan(x / -(y or 1e-9))) if np.hypot(x, y) > NADIR_LEAN else 0.0
    pitch = float(np.arctan2(-z, x * np.sin(roll) - y * np.cos(roll)))
    return SensedFloor(replace(camera, pitch=pitch, roll=roll, height_m=height_m), float(tilt_sigma), roughness)
