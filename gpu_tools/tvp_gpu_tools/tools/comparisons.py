"""What `distance`, `relation` and `will_fit` report."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tvp_gpu_tools.contract.arguments import Spot, Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveat, Caveats, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Side
from tvp_gpu_tools.contract.reading import DRAWS, Reading, decimals, interval, metres
from tvp_gpu_tools.contract.units import in_words
from tvp_gpu_tools.geometry.between import horizontal_gap, vertical_gap_m
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import UP, unit
from tvp_gpu_tools.geometry.obstacles import find_obstacle
from tvp_gpu_tools.scene.look import Located, Look, side_m
from tvp_gpu_tools.scene.lookalikes import check_distinct
from tvp_gpu_tools.scene.typical import is_opening
from tvp_gpu_tools.tools import bearing
from tvp_gpu_tools.tools.places import Place, Placed, placed
from tvp_gpu_tools.tools.readings import locate_and_draw

IN_THE_DRAWS = ("cut", "assumed", "no_floor")


@dataclass(frozen=True)
class Pair:
    look: Look
    places: list[Placed]

    @property
    def boxes(self) -> list[Box]:
        return [place.boxes for place in self.places]

    def on_centres(self, offset_m: Floats) -> Caveats:
        return joined(*(place.on_centre(offset_m) for place in self.places))

    def on_gap(self, direction: Floats) -> Caveats:
        """`direction` leads from the first to the second."""
        return joined(self.places[0].on_end(direction), self.places[1].on_end(-direction))


def distance(look: Look, a: Place, b: Place) -> Reading:
    return _distance(_pair(look, a, b), a, b)


def _distance(pair: Pair, a: Place, b: Place) -> Reading:
    look, (first, second) = pair.look, pair.boxes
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
        marks_px = [look.space.pixel_of(place) if isinstance(place, Spot) else None for place in (a, b)]
        look.sketch.span(span / look.scale[0], f"{gap[0]:.{decimals(gap[0])}f} m", marks_px)
    offset = second.center_m[0] - first.center_m[0]
    sideways = ends[0, 1] - ends[0, 0] if across[0] > 0 else offset * [1, 0, 1]
    upwards = UP * np.sign(offset[1])
    caveats = {
        "distance_m": pair.on_centres(offset),
        "gap_m": pair.on_gap(unit(sideways) * across.mean() + upwards * up.mean()),
        "horizontal_gap_m": pair.on_gap(sideways * across.any()),
        "vertical_gap_m": pair.on_gap(upwards * up.any()),
    }
    values = {"distance_m": centres, "gap_m": gap, "horizontal_gap_m": across, "vertical_gap_m": up}
    return Reading(summary, values, caveats=caveats)


def relation(look: Look, a: Place, b: Place, viewpoint: str) -> Reading:
    if viewpoint == "b" and isinstance(b, Spot):
        raise UserError("bad_input", "A point has no front; make b an object, or use viewpoint='camera'.")
    pair = _pair(look, a, b)
    first, second = pair.boxes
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
    offsets = {
        "right_m": pair.on_centres(rightwards[0] * right[0]),
        "up_m": pair.on_centres(UP * up[0]),
        "front_m": pair.on_centres(forwards[0] * front[0]),
    }
    footprints = pair.on_gap(-offset[0] * [1, 0, 1])
    behind_facts = {
        **dict.fromkeys(("left", "right"), offsets["right_m"]),
        **dict.fromkeys(("above", "below"), offsets["up_m"]),
        **dict.fromkeys(("in_front", "behind", "closer"), offsets["front_m"]),
        "on": joined(footprints, pair.on_gap(-UP)),
        "over": footprints,
    }
    # What is out of sight is in the draws, so it has no bearing on a fact that holds in all of them.
    caveats = {
        name: tuple(each for each in behind_facts[name] if each.kind not in IN_THE_DRAWS or (rows != rows[0]).any())
        for name, rows in facts.items()
    }
    ways = [(right, "to the left of", "to the right of"), (up, "below", "above"), (front, "behind", "in front of")]
    words = [f"{abs(value[0]):.2f} m {names[int(value[0] > 0)]}" for value, *names in ways]
    seen_from = "the camera" if viewpoint == "camera" else _name(b)
    return Reading(
        f"Seen from {seen_from}, the centre of {_name(a)} is {words[0]}, {words[1]} and {words[2]} that of {_name(b)}.",
        {**facts, "right_m": right, "up_m": up, "front_m": front},
        caveats=offsets | caveats,
    )


def will_fit(
    look: Look, item: float | Thing, between: list[Place] | None, space: Thing | None, side: Side, space_side: Side
) -> Reading:
    look.introduce(each for each in (item, space, *(between or ())) if isinstance(each, Thing))
    available: Floats
    if between and not space:
        available, on_available = _clear_gap(look, *between)
        space_name = f"the gap between {_name(between[0])} and {_name(between[1])}"
    elif space and not between:
        holder = locate_and_draw(look, space)
        available, on_available = side_m(holder.boxes, space_side), bearing.on_side(look, holder, space_side)
        space_name = f"the {space_side} of {_name(space)}"
    else:
        raise UserError("bad_input", "In will_fit, give either between (two ends) or space (one object).")
    needed, check = np.full(1 + DRAWS, item if isinstance(item, float) else 0.0), space_name
    on_needed: Caveats = ()
    if isinstance(item, Thing):
        for other in (space, *(between or ())):
            if isinstance(other, Thing) and other != item:
                check_distinct(look, item, other)
        found = locate_and_draw(look, item)
        needed, on_needed = side_m(found.boxes, side), bearing.on_side(look, found, side)
        if np.ptp(interval(needed)) > np.ptp(interval(available)):
            check = f"the {side} of {_name(item)}"
    margin = available - needed
    low, high = interval(margin)
    verdict = "fits" if low > 0 else "does not fit" if high < 0 else "too close to call"
    facts = {"verdict": verdict, "probability": float(np.mean(margin[1:] > 0)), "check": check}
    summary = verdict_in_words(facts | {"needed_m": needed[0], "available_m": available[0]}, interval(available))
    caveats = dict.fromkeys(("verdict", "probability", "margin_m"), joined(on_available, on_needed))
    return Reading(
        summary,
        {"margin_m": margin, "needed_m": needed, "available_m": available},
        facts,
        caveats | {"needed_m": on_needed, "available_m": on_available},
    )


def _clear_gap(look: Look, a: Place, b: Place) -> tuple[Floats, Caveats]:
    """The widest stretch between the two in which nothing is seen to stand."""
    pair = _pair(look, a, b)
    gap = _distance(pair, a, b)
    gap_m, caveats = gap.uncertain["gap_m"], gap.caveats["gap_m"]
    own = np.zeros(look.space.stage.depth_m.shape, bool)
    for place in (each.found for each in pair.places):
        if isinstance(place, Located) and not is_opening(place.thing.label):
            own |= look.scene.outline(np.array(place.thing.bbox))[0]
    first, second = (boxes[0].scaled(1 / look.scale[0]) for boxes in pair.boxes)
    obstacle = find_obstacle(look.space.stage, first, second, own)
    if not obstacle:
        return gap_m, caveats
    label = look.scene.name_of(obstacle.box_xyxy)
    look.sketch.outline(obstacle.box_xyxy, f"in the way: {label}" if label else "in the way")
    name = f"what looks like a {label}" if label else "something"
    return gap_m * obstacle.clear_share, joined([Caveat("obstacle", name, figure=float(gap_m[0]))], caveats)


def verdict_in_words(fit: dict[str, Any], available_m: list[float]) -> str:
    needed, there = in_words(fit["needed_m"], "m"), in_words(fit["available_m"], "m", available_m)
    verdict = fit["verdict"].capitalize()
    if fit["verdict"] == "too close to call":
        verdict += (
            f", with a chance of fitting of about {min(max(round(fit['probability'] * 20) / 20, 0.05), 0.95):.0%}"
        )
    return f"{verdict}: it needs {needed} and has {there}; to be sure, measure {fit['check']} with a tape."


def _pair(look: Look, a: Place, b: Place) -> Pair:
    return Pair(look, placed(look, [a, b]))


def _name(place: Place) -> str:
    return (
        f"the {place.label}"
        if isinstance(place, Thing)
        else f"point {place.point}"
        if place.point
        else "the marked point"
    )
