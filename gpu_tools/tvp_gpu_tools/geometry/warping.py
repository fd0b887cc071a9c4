"""Bending a depth map to pass through points whose depths are known better."""

from dataclasses import replace

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera, pixel_grid
from tvp_gpu_tools.geometry.depth_errors import HOLD_SIGMA, Places, likeness
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.points import POINT_DEPTH_SIGMAS, depths_around
from tvp_gpu_tools.geometry.room import Floor
from tvp_gpu_tools.geometry.surfaces import find_patches

SCALE_SIGMA = 0.5
TREND_SIGMAS = 2.5
"""How far a map leans, and stretches from near to far, in units of its error at one point."""
GRID = (60, 80)
FLOOR_REACH, FLOOR_ANCHORS = 0.2, 25
"""A level patch within this share of the camera's height from the floor is taken to be floor."""


def warped(
    stage: Stage, camera: Camera, floor: Floor, pixels: Floats, depths_m: Floats, *, levels: bool = True
) -> Stage:
    """The stage as `camera` sees it, with those depths at those pixels, and if it `levels`, with a flat floor."""
    if stage.gaps is not None:  # No survey knows a surface's shape better than a sensor does.
        return replace(stage, camera=camera, floor=floor)
    depth_m = _bent(stage, pixels, depths_m) if len(pixels) else stage.depth_m
    patches = find_patches(depth_m)
    heights, is_level = patches.points_world(camera)[:, 1], patches.normals_world(camera)[:, 1] > 0.93
    on_floor = np.flatnonzero(is_level & (np.abs(heights) < FLOOR_REACH * camera.height_m))
    if levels and floor.seen and len(on_floor) > FLOOR_ANCHORS:
        more = patches.pixels[on_floor[:: len(on_floor) // FLOOR_ANCHORS]]
        depth_m = _bent(
            stage, np.vstack([pixels, more]), np.append(depths_m, -camera.height_m / camera.rays(more)[:, 1])
        )
        patches = find_patches(depth_m)
    return replace(stage, camera=camera, floor=floor, depth_m=depth_m, patches=patches)


def _bent(stage: Stage, pixels: Floats, depths_m: Floats) -> Floats:
    """Gaussian-process regression on the logarithm of the map's error. A point that is far out loses its say."""
    size, sigma = stage.camera.size, POINT_DEPTH_SIGMAS * stage.depth_sigma
    logs, own_sigmas = depths_around(stage, pixels)
    anchors, errors = (pixels / max(size), logs), np.log(depths_m) - logs
    middle = np.append(np.divide(size, 2 * max(size)), np.median(np.log(stage.depth_m[::8, ::8])))

    def covariance(places: Places) -> Floats:
        trends = (np.column_stack(places) - middle) @ (np.column_stack(anchors) - middle).T
        return np.asarray(SCALE_SIGMA**2 + sigma**2 * (likeness(places, anchors) + TREND_SIGMAS**2 * trends))

    variances = least = own_sigmas**2 + (HOLD_SIGMA * sigma) ** 2
    for _ in range(3):
        inverse = np.linalg.inv(covariance(anchors) + np.diag(variances))
        pulls = inverse @ errors
        surprises = pulls / np.diag(inverse)  # Each point's error, less what the others would have predicted.
        variances = np.maximum(least, (surprises / 2) ** 2 - sigma**2)
    grid = pixel_grid(GRID, size).reshape(-1, 2)
    bend = (covariance((grid / max(size), np.log(stage.depth_at(grid)))) @ pulls).reshape(GRID)
    return np.asarray(stage.depth_m * np.exp(cv2.resize(bend, size)), np.float32)
