"""Checking what the user says against the photo.

The limits lie between the photo's own worst errors on the development sets and the smallest slips of unit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.gauges import Gauge
from tvp_gpu_tools.contract.units import UNIT_M
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.registration import is_registered
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.calibration import contradicts
from tvp_gpu_tools.scene.rulers import Ruler
from tvp_gpu_tools.solve.evidence.lens import Lens, usual_lens
from tvp_gpu_tools.solve.orientation import Orientation

Claim = Literal["depth_file", "lens", "reference", "known_m"]

LEAST_LIKENESS = 0.38
"""Of a depth file's relief to the network's. True pairs have 0.5 or more, and nearly all others under 0.35."""
FLAT_RELIEF = 0.01
TURNED_LEAD = 0.12
DEPTH_LIMITS = (0.32, 1.9)
"""A sensor's depths over the network's, which takes a close-up for up to 2.6 times as far as it is."""
OVERHEAD_RATIO, OVERHEAD_M = 1.4, 2.2
"""A smaller excess is enough if it also puts the camera higher than anyone holds one."""
LOWEST_M, OVER_A_TABLE_M, HIGHEST_M = 0.5, 1.0, 1.9
"""Usual heights of a camera above the lowest level surface."""
ROOM_DEPTH_M, USUAL_DEPTH_M, DEPTH_PER_HEIGHT = 2.5, 5.0, 4.0
FLAT_FLOOR, SUNK = 0.013, 0.04
DEPTH_UNITS = {
    1.0: "metres",
    0.01: "centimetres",
    1 / 256: "256 steps to the metre, as in KITTI",
    0.001: "millimetres",
    1 / 4000: "4,000 steps to the metre, as from a RealSense L515",
    1 / 5000: "5,000 steps to the metre, as in TUM RGB-D",
    0.0001: "10,000 steps to the metre",
}
LARGEST_SCALE, SMALLEST_SCALE = 3.0, 1 / 8
ROOM_SCALE = 2.3
"""The limit either way, where furniture, people or cars show the scale."""
CLOSE_UP_SCALE, CLOSE_UP_LENGTH_M, CLOSE_UP_LOOKS_M = 1 / 30, 0.1, 0.6
"""The network takes a plate for a table, so a coin or a card beside it looks up to 20 times its size."""
NOTABLE_DISAGREEMENT, GRAVE_DISAGREEMENT = 1.2, 1.4
NOTABLY_MISSHAPEN, MISSHAPEN = 0.025, 0.05
"""A4 taken for Letter is 9% out."""
OTHER_SIZE, UNCLEAR_LINES_SIGMA = 1.3, 0.3
WIDEST_LENS = 0.4
"""Of the usual focal length: wider than a phone's widest camera."""


@dataclass(frozen=True)
class Objection:
    claim: Claim
    caveat: Caveat
    """What is said of the measurements, if the claim stands."""
    reason: str | None = None
    """The likely cause and its fix. Without one, the objection is too slight to refuse anything."""


class Contradicted(UserError):
    def __init__(self, objection: Objection) -> None:
        super().__init__(
            "bad_hint" if objection.claim in ("reference", "known_m") else "bad_input",
            f'{objection.reason}. If it is right as given, add "confirmed": true to known.',
            {"objection": f"{objection.reason}."},
        )


def is_plainly_right(stage: Stage, photo: Photo) -> bool:
    """Whether a sensor's file needs no network to check it: its outlines are the photo's, and its scale is usual.

    The usual heights span less than the smallest slip of unit, so a slip takes the camera out of them.
    """
    if stage.gaps is None or not stage.floor.seen:
        return False
    height_m, (middle_m, far_m) = stage.camera.height_m, np.quantile(1 / stage.patches.inverse_depth, [0.5, 0.95])
    low_m, high_m = np.quantile(stage.patches.points_world(stage.camera)[:, 1], [0.02, 0.95])
    # Disparity in place of depth has the right outlines, but it bends the floor and sinks things into it.
    is_flat = stage.floor.sigma < FLAT_FLOOR and low_m > -SUNK * height_m
    # A slip would make a close-up of a table as large as a room, but would give it no walls or tall furniture.
    is_a_room = far_m > ROOM_DEPTH_M and high_m > height_m / 2
    is_usual = LOWEST_M < height_m < (HIGHEST_M if is_a_room else OVER_A_TABLE_M)
    is_near = middle_m < min(USUAL_DEPTH_M, DEPTH_PER_HEIGHT * height_m)
    return bool(is_flat and is_usual and is_near and is_registered(stage.depth_m, stage.gaps, photo.pixels))


def to_depth_shape(sensor_m: Floats, network_m: Floats) -> Objection | None:
    height, width = sensor_m.shape
    size = max(8, round(128 * width / max(width, height))), max(8, round(128 * height / max(width, height)))
    sensor, network = (
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.float32)
        for each in (sensor_m, network_m)
    )
    likeness = _likeness(sensor, network)
    turns = {"mirrored": sensor[:, ::-1], "upside down": sensor[::-1], "turned half round": sensor[::-1, ::-1]}
    turned, turn = max((_likeness(each, network), name) for name, each in turns.items())
    if likeness < -LEAST_LIKENESS and -likeness > turned:
        cause = "is near where the photo is far, as inverse depth or disparity is; convert it to depth"
    elif turned > max(LEAST_LIKENESS, likeness + TURNED_LEAD):
        cause = f"matches the photo only when {turn}; give one that is aligned with it"
    elif likeness < LEAST_LIKENESS:
        cause = "does not match the photo, so it is probably of another photo or not aligned; give this photo's own"
    else:
        return None
    return Objection("depth_file", Caveat("depth_file"), f"The depth file {cause}")


def to_depth_unit(times: float, unit_m: float, camera_height_m: float | None) -> Objection | None:
    """`times` is the file's depths, read in steps of `unit_m`, over those that the photo suggests."""
    is_overhead = times > OVERHEAD_RATIO and (camera_height_m or 0) > OVERHEAD_M
    if DEPTH_LIMITS[0] < times < DEPTH_LIMITS[1] and not is_overhead:
        return None
    # The photo cannot tell 4,000 steps from 5,000, so every unit that would do is named.
    misses = {unit: abs(math.log(times * unit / unit_m)) for unit in DEPTH_UNITS if unit != unit_m}
    most = min(min(misses.values()) + 0.3, -math.log(DEPTH_LIMITS[0]))
    likely = [f"{unit:.8g} ({DEPTH_UNITS[unit]})" for unit, miss in misses.items() if miss < most]
    return Objection(
        "depth_file",
        Caveat("depth_file"),
        f"Read in steps of {unit_m:g} m, the depth file puts the scene {_times(times)} as far away as the photo "
        f"suggests, so its unit is probably another; set known.depth_unit_m to "
        + (" or ".join(likely) or "one step, in metres"),
    )


def to_lens(lens: Lens, photo: Photo, by_lines: Orientation) -> Objection | None:
    suggested = by_lines.camera.focal_px / lens.focal_px
    off, doubt = abs(math.log(suggested)), 0.1 + 3 * by_lines.focal_sigma
    lines_agree = off + 2 * by_lines.focal_sigma < math.log(OTHER_SIZE)
    if lens.centre_px:
        x, y = np.log(np.divide(photo.size, 2 * np.maximum(lens.centre_px, 1)))
        is_resized = x * y > 0 and min(abs(x), abs(y)) > 0.08 and abs(x - y) < 0.35
        if is_resized and not (lines_agree and off < abs(math.log(suggested) - x)):
            return Objection(
                "lens",
                Caveat("intrinsics"),
                "The intrinsics' centre is far from the photo's, so they are probably for a picture of another size; "
                f"multiply all four by {math.exp(x):.3g}, or give those of this photo",
            )
        if min(abs(x), abs(y)) > 0.1 and _is_turned(lens, photo):
            return Objection(
                "lens", Caveat("intrinsics"), "The intrinsics are for the photo on its side; swap cx and cy"
            )
    by_exif = photo.exif_focal_px and photo.exif_focal_px / lens.focal_px
    if by_exif and abs(math.log(by_exif)) < math.log(OTHER_SIZE):
        is_grave = False
    elif by_exif and not lines_agree and not contradicts(by_lines, by_exif * lens.focal_px):
        is_grave, suggested = True, by_exif
    else:
        is_too_wide = lens.focal_px < WIDEST_LENS * usual_lens(photo.size).focal_px and suggested > OTHER_SIZE
        # Intrinsics for another size would have had their centre elsewhere, so only clear lines can refuse these.
        is_vouched_for = bool(lens.centre_px) and by_lines.focal_sigma > UNCLEAR_LINES_SIGMA
        is_grave = is_too_wide or (off > max(doubt, math.log(OTHER_SIZE)) and not is_vouched_for)
    caveat = Caveat("focal", figure=suggested)
    if is_grave:
        return Objection(
            "lens",
            caveat,
            f"The photo suggests {_times(suggested)} the given focal length, which is probably for a picture of "
            "another size; give it in this photo's pixels, or leave it out",
        )
    is_unlikely = not by_exif and off > max(doubt / 2, math.log(OTHER_SIZE))
    return Objection("lens", caveat) if is_unlikely or contradicts(by_lines, lens.focal_px) else None


def to_scale(claim: Claim, ruler: Ruler, count_familiar: Callable[[], int]) -> Objection | None:
    """Against the scale that the photo suggests with no help. Counting familiar things runs a network."""
    times, seen_m = float(ruler.scale[0]), float(ruler.lengths[0])
    if 1 / ROOM_SCALE < times < ROOM_SCALE:
        return None
    familiar_things = count_familiar()
    # The detector finds one piece of furniture even in a close-up, but seldom two.
    if familiar_things > 1:
        low = 1 / ROOM_SCALE
    elif ruler.is_standard or (ruler.length_m < CLOSE_UP_LENGTH_M and seen_m < CLOSE_UP_LOOKS_M):
        low = CLOSE_UP_SCALE
    else:
        low = SMALLEST_SCALE
    if low < times < (ROOM_SCALE if familiar_things else LARGEST_SCALE):
        return None
    fix = "check that it is marked on the right thing" if ruler.is_standard else _likely_length(ruler)
    return Objection(
        claim,
        Caveat("scale", ruler.name, figure=times),
        f"The photo contradicts {ruler.length_m:g} m for {ruler.name}, which looks about {seen_m:.2g} m unless the "
        f"scene is {'a miniature' if times < 1 else 'outsize'}; {fix}",
    )


def to_shape(name: str, gauge: Gauge, misshapen: Floats) -> Objection | None:
    """`misshapen` is the stretch and shear that are left when the lens and the view have explained what they can."""
    if (off := float(np.linalg.norm(misshapen))) < NOTABLY_MISSHAPEN:
        return None
    sides = " x ".join(f"{side * 1000:.4g}" for side in gauge.size_m)
    reason = (
        f"The outline of {name} is {off:.0%} out of shape for any view of {sides} mm; check its size (A4 and Letter "
        "differ), that it lies flat, and that its corners are the right ones"
    )
    return Objection("reference", Caveat("misshapen", name, figure=off), reason if off > MISSHAPEN else None)


def to_sensed_scale(claim: Claim, ruler: Ruler, sensor_scale: Floats) -> Objection | None:
    return _to_ratio(
        claim,
        ruler.scale / sensor_scale,
        f"{ruler.name} and the depth file",
        f"The depth file contradicts {ruler.length_m:g} m for {ruler.name}, and makes it {ruler.lengths[0]:.3g} m; "
        f"{_likely_length(ruler)}, or correct known.depth_unit_m",
    )


def to_pair(claim: Claim, ruler: Ruler, other: Ruler, fix: str) -> Objection | None:
    return _to_ratio(
        claim,
        ruler.scale / other.scale,
        f"{other.name} and {ruler.name}",
        f"Two known lengths disagree: if {other.name} is {other.length_m:g} m, {ruler.name} is about "
        f"{ruler.lengths[0] * other.scale[0]:.3g} m, which contradicts {ruler.length_m:g} m; {fix}",
    )


def _to_ratio(claim: Claim, ratios: Floats, names: str, reason: str) -> Objection | None:
    times = float(max(ratios[0], 1 / ratios[0]))
    if times < NOTABLE_DISAGREEMENT:
        return None
    low, high = np.quantile(ratios[1:], [0.025, 0.975])
    is_grave = times > GRAVE_DISAGREEMENT and not low < 1 < high
    return Objection(claim, Caveat("disagree", names, figure=times - 1), reason if is_grave else None)


def _likely_length(ruler: Ruler) -> str:
    """The number may have lost its unit, or been given the wrong one."""
    readings = {f"{ruler.length_m:g} {unit}": ruler.length_m * UNIT_M[unit] for unit in ("cm", "mm", "in", "ft")}
    for given, meant in (
        ("cm", "m"),
        ("mm", "m"),
        ("mm", "cm"),
        ("cm", "mm"),
        ("cm", "in"),
        ("in", "cm"),
        ("in", "ft"),
    ):
        number = ruler.length_m / UNIT_M[given]
        if math.isclose(number, round(number, 2)):
            readings[f"{number:g} {meant}"] = number * UNIT_M[meant]
    misses = {words: abs(math.log(length_m / ruler.lengths[0])) for words, length_m in readings.items()}
    likely = [words for words in misses if misses[words] < math.log(1.6)]
    return f"if you meant {likely[0]}, write that" if likely else "check its unit and what it is marked on"


def _is_turned(lens: Lens, photo: Photo) -> bool:
    return bool(np.allclose(2 * np.array(lens.centre_px), photo.size[::-1], rtol=0.06))


def _likeness(sensor_m: Floats, network_m: Floats) -> float:
    """The correlation of two maps' relief. Their broad slopes are left out, as most photos have the same ones."""
    valid = (sensor_m > 0).astype(np.float32)
    if valid.sum() < 20:
        return 0.0

    def relief(depth_m: Floats) -> Floats:
        logs = np.log(np.where(valid > 0, depth_m, 1)).astype(np.float32)
        fine, broad = (
            cv2.GaussianBlur(logs, (0, 0), sigma)[valid > 0] / cv2.GaussianBlur(valid, (0, 0), sigma)[valid > 0]
            for sigma in (1.5, 8)
        )
        return np.asarray(fine - broad - np.mean(fine - broad))

    a, b = relief(sensor_m), relief(network_m)
    # Two maps of a bare wall have no relief to compare, and so agree.
    return float((np.mean(a * b) + FLAT_RELIEF**2) / (np.hypot(a.std(), FLAT_RELIEF) * np.hypot(b.std(), FLAT_RELIEF)))


def _times(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):g} times"
