"""Turning a label and the caller's hints into beliefs for the fit, and refusing hints that cannot hold."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arguments import Corner, Sides, Surveyed, Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.declare import did_you_mean
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.geometry.camera import Camera, unit
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.geometry.hypotheses import Beliefs
from tvp_gpu_tools.geometry.shapes import SHAPES
from tvp_gpu_tools.scene.typical import SIDES, Typical, typical

RAISED = ("wall", "ceiling", "surface")
GRAZING = math.sin(math.radians(1))
CONTRADICTION = 1.6
"""How many times beyond all that the photo allows a stated size has to be, to be refused."""
EYE_SIDE_SIGMA, EYE_OVERALL_SIGMA = 0.09, 0.06


@dataclass(frozen=True)
class SurveyedPoint:
    pixel: list[float]
    draws: Floats
    """Its place in the world, on the stage's scale."""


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
    contacts, tops = (
        np.reshape(corner_pixels(each, surveyed), (-1, 2)) for each in (thing.floor_contacts, thing.top_corners)
    )
    corners_world = [
        surveyed[each.point].draws[0] if isinstance(each, Surveyed) else np.full(3, np.nan)
        for each in thing.floor_contacts + thing.top_corners
    ]
    on_floor = usual.on_floor if thing.support is None else float(thing.support not in RAISED)
    if thing.support == "floor" and (unit(camera.rays(contacts))[:, 1] > -GRAZING).any():
        raise UserError(
            "bad_hint",
            f"A floor contact of the {thing.label} is at or above the horizon, so it is not on the floor; "
            "leave it out, or change support.",
        )
    return Beliefs(
        SHAPES[thing.shape or _shape(thing.label, usual)],
        sides,
        sigmas,
        math.hypot(overall, scale_sigma),
        on_floor,
        support_m,
        known_sides_m(thing) / scale,
        thing.aspect_ratio,
        _front(thing, camera),
        contacts,
        tops,
        np.reshape(corners_world, (-1, 3)),
    )


def known_sides_m(thing: Thing) -> Floats:
    return _sides(thing.known_m, typical(thing.label))


def without_size(thing: Thing) -> Thing:
    return thing.model_copy(update={"known_m": None})


def check_points(thing: Thing, fit: Fit) -> None:
    misses = fit.hint_misses
    if len(misses) and misses.max() > 0.5:
        index, contacts = int(misses.argmax()), len(thing.floor_contacts)
        name = f"floor_contacts[{index}]" if index < contacts else f"top_corners[{index - contacts}]"
        raise UserError(
            "bad_hint",
            f"No upright box fits both the outline of the {thing.label} and its {name}; "
            "move that point to an outer corner, or leave it out.",
        )


def check_sizes(thing: Thing, scale: float, unhinted: Fit) -> None:
    """Refuse a known size or aspect ratio that is far from anything that the photo allows."""
    width, height, depth = unhinted.boxes.sides_m.T * scale
    # Which side is the front is often open, so a horizontal size may be either.
    across = np.append(width, depth)
    allowed = (across, height, across, across / np.tile(height, 2))
    stated = (*known_sides_m(thing), thing.aspect_ratio or np.nan)
    ranges = np.array([np.quantile(values, [0.02, 0.98]) for values in allowed])
    if "side" in unhinted.unseen:
        ranges[[0, 2, 3], 1] = np.inf
    if any(
        value < low / CONTRADICTION or value > high * CONTRADICTION
        for value, (low, high) in zip(stated, ranges, strict=True)
    ):
        raise UserError(
            "bad_hint",
            f"The known size or aspect ratio of the {thing.label} contradicts its outline in the photo; "
            "check that it is in metres and for the right side, or leave it out.",
        )


def _sides(sides: Sides | None, usual: Typical) -> Floats:
    values = np.array([getattr(sides, side, None) for side in SIDES], float)
    if sides and sides.length and sides.length not in values[::2]:
        longer, shorter = (0, 2) if usual.sides_m[0] >= usual.sides_m[2] else (2, 0)
        if (values[::2] > sides.length).any() or np.isfinite(values[::2]).all():
            raise UserError("bad_hint", "Length is the longer of width and depth, and this one is not; leave it out.")
        values[longer if np.isnan(values[longer]) else shorter] = sides.length
    return values


def _shape(label: str, usual: Typical) -> str:
    if not re.match(r"(\w+ )?(round|circular) ", label.lower()):
        return usual.shape
    return "disc" if usual.sides_m[2] < 0.25 * usual.sides_m[:2].min() else "cylinder"


def _front(thing: Thing, camera: Camera) -> Floats | None:
    if thing.facing is None or thing.bbox is None:
        return None
    x, _, z = unit(camera.rays(np.reshape(thing.bbox, (2, 2)).mean(0)) * [1, 0, 1])
    return np.array({"camera": (-x, 0, -z), "away": (x, 0, z), "left": (-z, 0, x), "right": (z, 0, -x)}[thing.facing])
