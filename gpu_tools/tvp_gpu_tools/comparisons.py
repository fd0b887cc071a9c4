"""What `distance`, `relation` and `will_fit` report."""

from typing import Any

import numpy as np

from tvp_gpu_tools.arguments import Side, Spot, Thing
from tvp_gpu_tools.arrays import Floats
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.geometry.between import horizontal_gap, vertical_gap_m
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.look import Look, side_m
from tvp_gpu_tools.reading import DRAWS, Reading, decimals, interval, metres
from tvp_gpu_tools.readings import locate_and_draw
from tvp_gpu_tools.units import in_words

Place = Thing | Spot


def distance(look: Look, a: Place, b: Place) -> Reading:
    first, second = _boxes(look, a, b)
    centres = np.linalg.norm(first.center_m - second.center_m, axis=-1)
    (across, ends), up = horizontal_gap(first, second), vertical_gap_m(first, second)
    gap = np.hypot(across, up)
    summary = f"The two points are {metres(gap)} apart."
    if isinstance(a, Thing) or isinstance(b, Thing):
        summary = f"The gap between {_name(a)} and {_name(b)} is {metres(gap)}"
        summary += f", and their centres are {metres(centres)} apart."
    # Each end is drawn at its own box's nearest height to the other.
    low, high = (np.array([box.base_m[0, 1] + rise * box.sides_m[0, 1] for box in (first, second)]) for rise in (0, 1))
    span = ends[0] + np.clip(low.max(), low, high)[:, None] * [0, 1, 0]
    if gap[0] > 0:
        look.sketch.span(span / look.scale[0], f"{gap[0]:.{decimals(gap[0])}f} m")
    return Reading(summary, {"distance_m": centres, "gap_m": gap, "horizontal_gap_m": across, "vertical_gap_m": up})


def relation(look: Look, a: Place, b: Place, viewpoint: str) -> Reading:
    if viewpoint == "b" and isinstance(b, Spot):
        raise UserError("bad_input", "A point has no front; make b an object, or use viewpoint='camera'.")
    first, second = _boxes(look, a, b)
    eye = look.camera_position_m
    if viewpoint == "b":
        # An object looks out of its front, so its right is the left of someone who faces it.
        rightwards, forwards = -second.axes[:, 0], -second.axes[:, 2]
    else:
        # Square to the line of sight between the two, so that left and right agree with the picture.
        forwards = -unit(unit((first.center_m - eye) * [1, 0, 1]) + unit((second.center_m - eye) * [1, 0, 1]))
        rightwards = forwards[:, ::-1] * [-1, 0, 1]
    offset = first.center_m - second.center_m
    right, up, front = (offset * rightwards).sum(-1), offset[:, 1], (offset * forwards).sum(-1)
    over = horizontal_gap(first, second)[0] == 0
    lift = first.base_m[:, 1] - second.base_m[:, 1]
    reach = 0.05 * np.linalg.norm(second.center_m - eye, axis=-1)
    # A cushion is on a sofa although it is below the top of the sofa's back.
    on = over & (lift > 0.3 * second.sides_m[:, 1]) & (lift < second.sides_m[:, 1] + reach)
    facts = {
        "left": right < 0,
        "right": right > 0,
        "above": up > 0,
        "below": up < 0,
        "in_front": front > 0,
        "behind": front < 0,
        "on": on & (first.sides_m[:, ::2].prod(-1) <= 2 * second.sides_m[:, ::2].prod(-1)),
        "over": over,
        "closer": np.linalg.norm(first.center_m - eye, axis=-1) < np.linalg.norm(second.center_m - eye, axis=-1),
    }
    ways = [(right, "to the left of", "to the right of"), (up, "below", "above"), (front, "behind", "in front of")]
    words = [f"{abs(value[0]):.2f} m {names[int(value[0] > 0)]}" for value, *names in ways]
    seen_from = "the camera" if viewpoint == "camera" else _name(b)
    return Reading(
        f"Seen from {seen_from}, the centre of {_name(a)} is {words[0]}, {words[1]} and {words[2]} that of {_name(b)}.",
        {**facts, "right_m": right, "up_m": up, "front_m": front},
    )


def will_fit(
    look: Look, item: float | Thing, between: list[Place] | None, space: Thing | None, side: Side, space_side: Side
) -> Reading:
    look.introduce(each for each in (item, space, *(between or ())) if isinstance(each, Thing))
    available: Floats
    if between and not space:
        available = distance(look, *between).uncertain["gap_m"]
        space_name = f"the gap between {_name(between[0])} and {_name(between[1])}"
    elif space and not between:
        available, space_name = (
            side_m(locate_and_draw(look, space).boxes, space_side),
            f"the {space_side} of {_name(space)}",
        )
    else:
        raise UserError("bad_input", "In will_fit, give either between (two ends) or space (one object).")
    needed, check = np.full(1 + DRAWS, item if isinstance(item, float) else 0.0), space_name
    if isinstance(item, Thing):
        needed = side_m(locate_and_draw(look, item).boxes, side)
        if np.ptp(interval(needed)) > np.ptp(interval(available)):
            check = f"the {side} of {_name(item)}"
    margin = available - needed
    low, high = interval(margin)
    verdict = "fits" if low > 0 else "does not fit" if high < 0 else "too close to call"
    facts = {"verdict": verdict, "probability": float(np.mean(margin[1:] > 0)), "check": check}
    summary = verdict_in_words(facts | {"needed_m": needed[0], "available_m": available[0]}, interval(available))
    return Reading(summary, {"margin_m": margin, "needed_m": needed, "available_m": available}, facts)


def verdict_in_words(fit: dict[str, Any], available_m: list[float]) -> str:
    needed, there = in_words(fit["needed_m"], "m"), in_words(fit["available_m"], "m", available_m)
    advice = f"to be sure, measure {fit['check']} with a tape"
    return f"{fit['verdict'].capitalize()}: it needs {needed} and has {there}; {advice}."


def _boxes(look: Look, *places: Place) -> list[Box]:
    look.introduce(place for place in places if isinstance(place, Thing))
    boxes = []
    for place in places:
        if isinstance(place, Thing):
            boxes.append(locate_and_draw(look, place).boxes)
        else:
            points = look.point(place)
            look.sketch.dot(place.pixel, "")
            boxes.append(Box(points, np.zeros_like(points), np.zeros(len(points))))
    return boxes


def _name(place: Place) -> str:
    return f"the {place.label}" if isinstance(place, Thing) else "the marked point"
