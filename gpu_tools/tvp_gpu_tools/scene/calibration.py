"""Calibrating a photo: choosing among the witnesses to its focal length and gravity, and setting the stage."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.lines import Lines
from tvp_gpu_tools.geometry.room import Floor, find_floor, fit_floor, square_up
from tvp_gpu_tools.geometry.surfaces import Patches, find_patches
from tvp_gpu_tools.networks.adapters.roles import DepthAdapter
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.photos.sensor_depth import SensorDepth
from tvp_gpu_tools.solve.evidence.gravity import Gravity
from tvp_gpu_tools.solve.evidence.lens import USUAL_SIGMA, Lens, exif_lenses, usual_lens
from tvp_gpu_tools.solve.orientation import Orientation, orient

SENSOR_DEPTH_SIGMA, FINEST_DEPTH_SIGMA = 0.005, 0.0015
"""A sensor earns less than the first by how flat it shows the floor."""


@dataclass(frozen=True)
class Calibration:
    stage: Stage
    focal_sigma: float
    tilt_sigma: float
    sources: dict[str, str]
    notes: tuple[str, ...]
    by_lines: Orientation
    """What the photo alone suggests, against which a given lens is checked."""
    sensed_gravity: Gravity | None


def contradicts(by_lines: Orientation, focal_px: float) -> bool:
    off = abs(math.log(focal_px / by_lines.camera.focal_px))
    return by_lines.focal_sigma < USUAL_SIGMA / 2 and off > 0.1 + 3 * by_lines.focal_sigma


def calibrate(
    photo: Photo,
    lines: Lines,
    depth_m: Floats,
    patches: Patches,
    lens: Lens | None,
    source: DepthAdapter | SensorDepth,
    *,
    from_above: bool = False,
) -> Calibration:
    """`source` is the network that estimated the depths, or the sensor that measured them."""
    found, by_lines, sources, notes = _orientation(photo, lines, patches, lens, from_above)
    camera, tilt_sigma, gaps, sensed = found.camera, found.tilt_sigma, None, None
    if isinstance(source, SensorDepth):
        floor, depth_sigma, gaps = find_floor(patches, camera), SENSOR_DEPTH_SIGMA, source.gaps
        if floor.seen and (sensed := fit_floor(patches, replace(camera, height_m=floor.camera_height_m))):
            # Some sensors tip a floor, which shows as a quarrel with the lines.
            quarrel = max(np.linalg.norm(sensed.camera.axes[1] - camera.axes[1]) - 2 * tilt_sigma, 0)
            camera, tilt_sigma = sensed.camera, math.hypot(sensed.tilt_sigma, quarrel / 3)
            sources["up"] = "the level surface in the depth file"
            depth_sigma = float(np.clip(sensed.roughness / 2, FINEST_DEPTH_SIGMA, depth_sigma))
            floor = Floor(camera.height_m, sensed.roughness, seen=True)
    else:
        depth_m, depth_sigma = square_up(depth_m, patches, camera), source.depth_sigma
        patches = find_patches(depth_m)
        floor = find_floor(patches, camera, may_be_a_table=True)
    sources["height_m"] = "the lowest level surface in view" if floor.seen else "assumed, as no floor is in view"
    camera = replace(camera, height_m=floor.camera_height_m)
    stage = Stage(camera, depth_m, depth_sigma, floor, patches, lines, found.room_yaw, found.room_yaw_sigma, gaps)
    gravity = Gravity.of_sensed_floor(sensed) if sensed else None
    return Calibration(stage, found.focal_sigma, tilt_sigma, sources, tuple(notes), by_lines, gravity)


def _orientation(
    photo: Photo, lines: Lines, patches: Patches, lens: Lens | None, from_above: bool
) -> tuple[Orientation, Orientation, dict[str, str], list[str]]:
    usual = usual_lens(photo.size)
    overhead = Gravity.from_above(patches, usual.camera(photo.size)) if from_above else None
    found = seen = orient(photo.size, lines, overhead or patches, [usual])
    informed = seen.focal_sigma < USUAL_SIGMA / 2
    sources = {
        "focal_px": "vanishing points" if informed else "mostly assumed: about 29 mm in 35 mm terms",
        "up": "vanishing points and surfaces" if seen.tilt_sigma < 0.04 else "surfaces",
    }
    notes = []
    if from_above:
        sources["up"] = "one flat surface with things lying on it, so from above"

    up = photo.accelerometer_up
    if up is not None and seen.tilt_sigma < 0.02 and np.array(up) @ seen.camera.axes[1] < math.cos(0.12):
        up = None
        notes.append("The accelerometer disagrees with the photo's lines, which were used instead.")
    elif up is not None:
        sources["up"] = "accelerometer and vanishing points"

    stated = [lens] if lens else exif_lenses(photo.exif_focal_px, photo.size)
    if stated and all(contradicts(seen, each.focal_px) for each in stated):
        off = f"{seen.camera.focal_px / stated[0].focal_px:.2f} times"
        if lens:
            notes.append(f"The photo's lines suggest {off} the given focal length; check that it is in these pixels.")
        else:
            stated = []
            notes.append(f"The photo's lines give {off} the focal length in its EXIF, as after a crop, and were used.")

    if stated:
        sources["focal_px"] = "given" if lens else "EXIF"
    if stated or up:
        gravity = Gravity.of_accelerometer(up) if up else overhead
        found = orient(photo.size, lines, gravity or patches, stated or [usual])
    return found, seen, sources, notes
