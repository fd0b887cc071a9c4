"""A depth map, from a network or a sensor. Its points share an error of scale, and neighbours err together."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.depth_errors import HOLD_SIGMA, likeness
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.points import POINT_DEPTH_SIGMAS, depths_around
from tvp_gpu_tools.geometry.solver import student
from tvp_gpu_tools.solve.unknowns import LOG_HEIGHT, Guess, Unknowns
from tvp_gpu_tools.solve.witness import Witness, slack

LOW, LEVEL, OFF_FLOOR, FEWEST_ON_FLOOR = 0.1, 0.93, 0.008, 4
"""Heights are shares of the camera's, and `LEVEL` is the upward part of a normal."""


@dataclass(frozen=True)
class DepthMap:
    stage: Stage
    scale_sigma: float
    follows_lens: bool
    """A network's depths stretch with the focal length that is assumed. A sensor's do not."""


def depths(unknowns: Unknowns, depth_map: DepthMap, scale: slice) -> list[Witness]:
    """`scale` is the unknown for the logarithm of the factor that the map needs."""
    stage, camera = depth_map.stage, depth_map.stage.camera
    (logs, own_sigmas), sigma = depths_around(stage, unknowns.pixels), POINT_DEPTH_SIGMAS * stage.depth_sigma
    places = unknowns.pixels / max(camera.size), logs
    whiten = np.linalg.inv(
        np.linalg.cholesky(sigma**2 * likeness(places, places) + np.diag(own_sigmas**2 + (HOLD_SIGMA * sigma) ** 2))
    )

    def residuals(guess: Guess) -> Floats:
        zoom = np.log(guess.focal_px[..., None] / camera.focal_px) * depth_map.follows_lens
        return np.asarray((np.log(guess.depths_m) - logs - zoom - guess[scale]) @ whiten.T / slack(guess))

    def begin(guess: Guess) -> None:
        guess.values[..., unknowns.log_away] = logs + np.log(np.linalg.norm(camera.rays(unknowns.pixels), axis=-1))

    return [Witness(residuals, begin=begin), Witness(lambda guess: guess[scale] / depth_map.scale_sigma, student(3.0))]


def floor_through(unknowns: Unknowns, depth_map: DepthMap, names: list[str]) -> list[Witness]:
    """Those of these points that the map has on the floor are on it, wherever other evidence puts them."""
    stage, rows = depth_map.stage, np.array(unknowns.rows(names), int)
    camera, patches, pixels = stage.camera, stage.patches, unknowns.pixels[rows]
    nearest = np.linalg.norm(pixels[:, None] - patches.pixels, axis=-1).argmin(-1)
    is_low = np.abs(camera.lift(pixels, stage.depth_at(pixels))[:, 1]) < LOW * camera.height_m
    rows = rows[is_low & (patches.normals_world(camera)[nearest, 1] > LEVEL)]

    def residuals(guess: Guess) -> Floats:
        return np.asarray(guess.points_world[..., rows, 1] / guess.height_m[..., None] / OFF_FLOOR / slack(guess))

    return [Witness(residuals)] if stage.floor.seen and len(rows) >= FEWEST_ON_FLOOR else []


def floor_in(depth_map: DepthMap, scale: slice) -> list[Witness]:
    stage = depth_map.stage
    log_height, sigma = np.log(stage.camera.height_m), np.hypot(stage.floor.sigma, 0.4 * stage.depth_sigma)

    def begin(guess: Guess) -> None:
        guess.values[..., LOG_HEIGHT] = log_height

    return [Witness(lambda guess: (guess.column(LOG_HEIGHT) - log_height - guess[scale]) / sigma, begin=begin)]
