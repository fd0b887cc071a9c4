"""Turning a label and the caller's hints into beliefs for the fit, and leaving out hints that cannot hold."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arguments import Corner, Sides, Surveyed, Thing
from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.contract.caveats import Caveat, Caveats, Kind
from tvp_gpu_tools.contract.declare import did_you_mean
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.geometry.camera import Camera, unit
from tvp_gpu_tools.geometry.corners import Corners
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.geometry.hypotheses import Beliefs
from tvp_gpu_tools.geometry.shapes import SHAPES
from tvp_gpu_tools.scene.typical import SIDES, Typical, typical

RAISED = ("wall", "ceiling", "surface", "reference")
GRAZING = math.sin(math.radians(1))
CONTRADICTION = 1.6
"""How many times beyond all that the photo allows a stated size has to be, to be refused."""
ROUNDING = 0.05
EYE_SIDE_SIGMA, EYE_OVERALL_SIGMA = 0.09, 0.06


@dataclass(frozen=True)
class SurveyedPoint:
    pixel: list[float]
    draws: Floats
    """Its place in the world, on the stage's scale."""
    depths_m: Floats
    """Draws of its depth on that scale, less what the doubt in the focal length adds to every depth."""


def look_up(name: str, surveyed: Mapping[str, SurveyedPoint]) -> SurveyedPoint:
    if name not in surveyed:
        advice = did_you_mean(name, surveyed) if surveyed else "; give known.survey, or a pixel"
        raise UserError("bad_hint", f"The survey has no point '{name}'{advice}.")
    return surveyed[name]


def corner_pixels(corners: list[Corner], surveyed: Mapping[str, SurveyedPoint]) -> list[list[float]]:
    return [look_up(each.point, surveyed).pixel if isinstance(each, Surveyed) else each for each in corners]


def beliefs_about(
    thing: Thing,
    camera: Camera,
    scale: float,
    scale_sigma: float,
    support_m: float | None,
    surveyed: Mapping[str, SurveyedPoint],
) -> Beliefs:
    """`scale` is metres per unit of the stage, and `support_m` the top of the object that this one stands on."""
    usual = typical(thing.label)
    sides, sigmas, overall = usual.sides_m, usual.side_sigmas, usual.overall_sigma
    if (guessed := np.isfinite(expected := _sides(thing.expected_m, usual))).any():
        sides = np.where(guessed, expected, sides * (np.nanmean(expected / sides) if overall > 0.15 else 1))
        sigmas = np.where(guessed, np.minimum(sigmas, EYE_SIDE_SIGMA), sigmas)
        overall = min(overall, EYE_OVERALL_SIGMA)
    corners = _corners(thing, surveyed)
    on_floor = usual.on_floor if thing.support is None else float(thing.support not in RAISED)
    return Beliefs(
        SHAPES[thing.shape or _shape(thing.label, usual, has_sharp_corners=corners.surveyed.sum() > 1)],
        sides,
        sigmas,
        math.hypot(overall, scale_sigma),
        on_floor,
        support_m,
        known_sides_m(thing) / scale,
        thing.aspect_ratio,
        _front(thing, camera),
        corners,
    )


def _corners(thing: Thing, surveyed: Mapping[str, SurveyedPoint]) -> Corners:
    marked = thing.floor_contacts + thing.top_corners
    log_depths = np.full((1 + DRAWS, len(marked)), np.nan)
    for column, each in enumerate(marked):
        if isinstance(each, Surveyed):
            log_depths[:, column] = np.log(surveyed[each.point].depths_m)
    at_top = np.arange(len(marked)) >= len(thing.floor_contacts)
    return Corners(np.reshape(corner_pixels(marked, surveyed), (-1, 2)), at_top, log_depths)


def known_sides_m(thing: Thing) -> Floats:
    return _sides(thing.known_m, typical(thing.label))


def without_size(thing: Thing) -> Thing:
    return thing.model_copy(update={"known_m": None})


def self_consistent(thing: Thing) -> tuple[Thing, Caveats]:
    """Less a length that is not the longer of width and depth, and an aspect ratio that the known sizes deny."""
    caveats = []
    for field in ("known_m", "expected_m"):
        sides: Sides | None = getattr(thing, field)
        if not (sides and sides.length):
            continue
        across = [side for side in (sides.width, sides.depth) if side]
        if max(across, default=0) > sides.length or (len(across) == 2 and sides.length not in across):
            thing = thing.model_copy(update={field: sides.model_copy(update={"length": None})})
            caveats.append(Caveat("impossible", thing.label, hint=f"{field}.length"))
    width, height, _ = known_sides_m(thing)
    if thing.aspect_ratio and abs(np.log(width / height / thing.aspect_ratio)) > ROUNDING:
        thing = thing.model_copy(update={"aspect_ratio": None})
        caveats.append(Caveat("impossible", thing.label, hint="aspect_ratio"))
    return thing, tuple(caveats)


def unusable_corners(thing: Thing, camera: Camera, surveyed: Mapping[str, SurveyedPoint]) -> dict[int, Kind]:
    """Why a marked point is of no use to any fit. Points are numbered through the contacts and then the top corners."""
    found: dict[int, Kind] = {}
    for index, each in enumerate(thing.floor_contacts + thing.top_corners):
        if isinstance(each, Surveyed) and each.point not in surveyed:
            found[index] = "not_surveyed"
        elif thing.support == "floor" and index < len(thing.floor_contacts):
            sight = unit(camera.rays(np.array(corner_pixels([each], surveyed)[0])))
            if sight[1] > -GRAZING:
                found[index] = "above_horizon"
    return found


def without_corners(thing: Thing, indices: Collection[int]) -> Thing:
    contacts = [each for index, each in enumerate(thing.floor_contacts) if index not in indices]
    tops = [each for index, each in enumerate(thing.top_corners, len(thing.floor_contacts)) if index not in indices]
    return thing.model_copy(update={"floor_contacts": contacts, "top_corners": tops})


def corner_name(thing: Thing, index: int) -> str:
    contacts = len(thing.floor_contacts)
    return f"floor_contacts[{index}]" if index < contacts else f"top_corners[{index - contacts}]"


def check_sizes(thing: Thing, scale: float, unhinted: Fit) -> None:
    """Refuse a known size that is far from anything that the photo allows."""
    if _contradicted(thing, scale, unhinted)[:3].any():
        raise UserError(
            "bad_hint",
            f"The known size of the {thing.label} contradicts its outline in the photo; "
            "check that it is in metres and for the right side, or leave it out.",
        )


def has_impossible_ratio(thing: Thing, unhinted: Fit) -> bool:
    return bool(_contradicted(thing, 1.0, unhinted)[3])


def _contradicted(thing: Thing, scale: float, unhinted: Fit) -> Mask:
    """For the known width, height and depth, and the aspect ratio."""
    width, height, depth = unhinted.boxes.sides_m.T * scale
    # Which side is the front is often open, so a horizontal size may be either.
    across = np.append(width, depth)
    allowed = (across, height, across, across / np.tile(height, 2))
    stated = np.append(known_sides_m(thing), thing.aspect_ratio or np.nan)
    low, high = np.transpose([np.quantile(values, [0.02, 0.98]) for values in allowed])
    if "side" in unhinted.unseen:
        high[[0, 2, 3]] = np.inf
    return np.asarray((stated < low / CONTRADICTION) | (stated > high * CONTRADICTION))


def _sides(sides: Sides | None, usual: Typical) -> Floats:
    values = np.array([getattr(sides, side, None) for side in SIDES], float)
    if sides and sides.length and sides.length not in values[::2]:
        longer, shorter = (0, 2) if usual.sides_m[0] >= usual.sides_m[2] else (2, 0)
        values[longer if np.isnan(values[longer]) else shorter] = sides.length
    return values


def shape_of(thing: Thing) -> str:
    return thing.shape or _shape(thing.label, typical(thing.label), has_sharp_corners=False)


def _shape(label: str, usual: Typical, *, has_sharp_corners: bool) -> str:
    if re.match(r"(\w+ )?(round|circular) ", label.lower()):
        return "disc" if usual.sides_m[2] < 0.25 * usual.sides_m[:2].min() else "cylinder"
    return "box" if usual.shape == "soft" and has_sharp_corners else usual.shape


def _front(thing: Thing, camera: Camera) -> Floats | None:
    if thing.facing is None or thing.bbox is None:
        return None
    x, _, z = unit(camera.rays(np.reshape(thing.bbox, (2, 2)).mean(0)) * [1, 0, 1])
    return np.array({"camera": (-x, 0, -z), "away": (x, 0, z), "left": (-z, 0, x), "right": (z, 0, -x)}[thing.facing])
