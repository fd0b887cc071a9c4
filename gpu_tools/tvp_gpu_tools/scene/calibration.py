"""Calibrating a photo: choosing among the witnesses to its focal length and gravity, and setting the stage."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.lines import Lines, find_lines
from tvp_gpu_tools.geometry.room import find_floor, square_up
from tvp_gpu_tools.geometry.surfaces import Patches, find_patches
from tvp_gpu_tools.geometry.vanishing import Orientation, orient
from tvp_gpu_tools.networks.adapters.roles import DepthAdapter
from tvp_gpu_tools.photos.photo import Photo

PRIOR_FOCAL_SIGMA = 0.35
EXIF_FOCAL_SIGMA, GIVEN_FOCAL_SIGMA = 0.02, 0.001
SENSOR_DEPTH_SIGMA = 0.005


@dataclass(frozen=True)
class Lens:
    """What the user knows of the camera, in working pixels."""

    focal_px: float
    centre_px: tuple[float, float] | None = None


@dataclass(frozen=True)
class Calibration:
    stage: Stage
    focal_sigma: float
    tilt_sigma: float
    sources: dict[str, str]
    notes: tuple[str, ...]
    by_lines: Orientation
    """What the photo alone suggests, against which a given lens is checked."""


def usual_focal_px(size: tuple[int, int]) -> float:
    """The picture's mean side: 29 mm in 35 mm terms, between a phone's main camera and a kit lens or a light crop."""
    return math.sqrt(math.prod(size))


def contradicts(by_lines: Orientation, focal_px: float) -> bool:
    off = abs(math.log(focal_px / by_lines.camera.focal_px))
    return by_lines.focal_sigma < PRIOR_FOCAL_SIGMA / 2 and off > 0.1 + 3 * by_lines.focal_sigma


def calibrate(photo: Photo, depth_m: Floats, lens: Lens | None, network: DepthAdapter | None) -> Calibration:
    """`network` is the one that estimated the depths, or None if a sensor measured them."""
    lines, patches = find_lines(photo.pixels), find_patches(depth_m)
    found, by_lines, sources, notes = _orientation(photo, lines, patches, lens)
    if network:
        depth_m = square_up(depth_m, patches, found.camera)
        patches = find_patches(depth_m)
    floor = find_floor(patches, found.camera)
    sources["height_m"] = "the lowest level surface in view" if floor.seen else "assumed, as no floor is in view"
    stage = Stage(
        replace(found.camera, height_m=floor.camera_height_m),
        depth_m,
        network.depth_sigma if network else SENSOR_DEPTH_SIGMA,
        floor,
        patches,
        lines,
        found.room_yaw,
        found.room_yaw_sigma,
    )
    return Calibration(stage, found.focal_sigma, found.tilt_sigma, sources, tuple(notes), by_lines)


def _orientation(
    photo: Photo, lines: Lines, patches: Patches, lens: Lens | None
) -> tuple[Orientation, Orientation, dict[str, str], list[str]]:
    guess = Camera(photo.size, usual_focal_px(photo.size), (photo.size[0] / 2, photo.size[1] / 2))
    found = seen = orient(lines, patches, guess, PRIOR_FOCAL_SIGMA, centred=False, up=None)
    informed = seen.focal_sigma < PRIOR_FOCAL_SIGMA / 2
    sources = {
        "focal_px": "vanishing points" if informed else "mostly assumed: about 29 mm in 35 mm terms",
        "up": "vanishing points and surfaces" if seen.tilt_sigma < 0.04 else "surfaces",
    }
    notes = []

    up = None if photo.accelerometer_up is None else np.array(photo.accelerometer_up)
    if up is not None and seen.tilt_sigma < 0.02 and up @ seen.camera.axes[1] < math.cos(0.12):
        up = None
        notes.append("The accelerometer disagrees with the photo's lines, which were used instead.")
    elif up is not None:
        sources["up"] = "accelerometer and vanishing points"

    stated_px = lens.focal_px if lens else photo.exif_focal_px
    if stated_px and contradicts(seen, stated_px):
        off = f"{seen.camera.focal_px / stated_px:.2f} times"
        if lens:
            notes.append(f"The photo's lines suggest {off} the given focal length; check that it is in these pixels.")
        else:
            stated_px = None
            notes.append(f"The photo's lines give {off} the focal length in its EXIF, as after a crop, and were used.")

    if stated_px:
        sources["focal_px"] = "given" if lens else "EXIF"
        guess = replace(guess, focal_px=stated_px, centre_px=(lens and lens.centre_px) or guess.centre_px)
        found = orient(
            lines, patches, guess, GIVEN_FOCAL_SIGMA if lens else EXIF_FOCAL_SIGMA, centred=bool(lens), up=up
        )
    elif up is not None:
        found = orient(lines, patches, guess, PRIOR_FOCAL_SIGMA, centred=False, up=up)
    return found, seen, sources, notes
