"""What `will_fit` reports."""

import re
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveats, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Side
from tvp_gpu_tools.contract.reading import DRAWS, Reading, interval, metres
from tvp_gpu_tools.contract.sizes import Way
from tvp_gpu_tools.contract.units import in_words, on_label, together
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.poses import ACROSS, ALONG, UP, Pose, poses
from tvp_gpu_tools.geometry.shapes import SQUARE
from tvp_gpu_tools.scene.look import Located, Look, side_m
from tvp_gpu_tools.scene.lookalikes import check_distinct
from tvp_gpu_tools.scene.sketch import Polygon
from tvp_gpu_tools.scene.typical import SIDES, is_opening
from tvp_gpu_tools.tools import bearing, spaces
from tvp_gpu_tools.tools.places import Place
from tvp_gpu_tools.tools.readings import locate_and_draw
from tvp_gpu_tools.tools.spaces import Room

PASSED_THROUGH = r"\b(doors?|window|hatch|gate(way)?|arch|entrance)$"
HOLLOW = r"\b(alcove|niche|recess|nook|box|crate|carton|suitcase|boot|trunk|wardrobe|closet|cupboard|drawer|oven)$"
STANCES = {0: "on end", 1: "upright", 2: "on its back"}
"""By the side of the item that is up."""
LEADING = {0: "end first", 1: "top first", 2: "front first"}
EXTENTS = {ACROSS: "wide", UP: "high", ALONG: "deep"}
PREPOSITIONS = {"opening": "through", "gap": "in", "corner": "in", "top": "on", "inside": "in"}
TIPPED_UP_M = 1.7
"""Anything taller is carried lying down."""


@dataclass(frozen=True)
class Placing:
    pose: Pose
    rectangle: Floats
    margin_m: Floats
    """The pose's own if that surely fits, and else that of each draw's best pose."""


def one_length(
    look: Look,
    item: float | Thing,
    between: list[Place] | None,
    space: float | Thing | None,
    side: Side,
    space_side: Side,
) -> Reading:
    found = _located(look, item, space, between)
    if isinstance(space, float):
        available, on_available, check = np.full(1 + DRAWS, space), Caveats(), "the space"
    elif space:
        holder = locate_and_draw(look, space)
        available, on_available = side_m(holder.boxes, space_side), bearing.on_side(look, holder, space_side)
        check = f"the {space_side} of the {space.label}"
    else:
        gap = spaces.gap_between(look, between or [], found)
        available, on_available, check = gap.clear_m, gap.caveats, gap.name
    needed = side_m(found.boxes, side) if found else np.full(1 + DRAWS, item)
    if found and np.ptp(interval(needed)) > np.ptp(interval(available)):
        check = f"the {side} of the {found.thing.label}"
    margin = available - needed
    summary = f"{_verdict_in_words(margin)}: it needs {_size(needed)} and has {_size(available)}"
    on_needed = bearing.on_side(look, found, side) if found else ()
    summary += f"; to be sure, measure {check} with a tape." if np.ptp(margin) else "."
    return _reading(summary, (margin, needed, available), {"check": check}, on_needed, on_available)


def all_sides(
    look: Look,
    item: list[float] | Thing,
    between: list[Place] | None,
    space: float | list[float] | Thing | None,
    way: Way | None,
    *,
    upright: bool,
) -> Reading:
    """Typed sides are in the order of a shop's label: width, depth, height."""
    found = _located(look, item, space, between)
    item_m = found.boxes.sides_m if found else np.tile(np.array(item)[[0, 2, 1]], (1 + DRAWS, 1))
    room = _room(look, between or [], space, way, found, float(item_m[0, UP]))
    placing = _place(item_m, room, upright=upright)
    pose, margin = placing.pose, placing.margin_m
    _draw(look, room, placing, item_m[0])

    tight = pose.tightest
    needed, available = pose.needed_m[:, tight], pose.space_m[:, tight]
    check = _to_check(room, pose)
    if found and np.ptp(interval(needed)) > np.ptp(interval(available)):
        check = f"the {SIDES[pose.order[tight]]} of the {found.thing.label}"
    how = _how(room, pose, item_m[0])
    where = f"{PREPOSITIONS[room.kind]} {room.name}"
    lead = (
        f"Fits {where}, {how}" if _verdict(margin) == "fits" else f"{_verdict_in_words(margin, where)}; best is {how}"
    )
    bounded = np.flatnonzero(np.isfinite(pose.space_m[0])).tolist()
    needs = " by ".join(f"{in_words(pose.needed_m[0, axis], 'm')} {EXTENTS[axis]}" for axis in bounded)
    has = " by ".join(_size(pose.space_m[:, axis]) for axis in bounded)
    spare = _spare(float(pose.margin_m[0]), is_exact=not np.ptp(margin))
    sentences = [f"{lead}.", f"It needs {needs}, and has {has}: {spare}."]
    if room.in_the_way and not pose.space_m[0].all():
        sentences = [f"Does not fit {where} as it is."]
    sentences += _remarks(item_m, room, placing)
    if np.ptp(margin):
        sentences.append(f"To be sure, measure {check} with a tape.")
    facts: dict[str, object] = {"check": check, "how": how, "in_the_way": list(room.in_the_way)}
    on_needed = joined(*(bearing.on_side(look, found, SIDES[pose.order[axis]]) for axis in bounded)) if found else ()
    return _reading(" ".join(sentences), (margin, needed, available), facts, on_needed, room.caveats)


def _located(look: Look, item: object, space: object, between: list[Place] | None) -> Located | None:
    """The item, if it is in the photo."""
    if bool(space) == bool(between):
        raise UserError("bad_input", "In will_fit, give either between (its ends) or space (one object).")
    others = [each for each in (space, *(between or ())) if isinstance(each, Thing)]
    look.introduce([item, *others] if isinstance(item, Thing) else others)
    if not isinstance(item, Thing):
        return None
    for other in others:
        if other != item:
            check_distinct(look, item, other)
    return locate_and_draw(look, item)


def _room(
    look: Look,
    between: list[Place],
    space: float | list[float] | Thing | None,
    way: Way | None,
    item: Located | None,
    height_m: float,
) -> Room:
    if isinstance(space, float):
        return spaces.of_gap(spaces.Gap("the space", np.full(1 + DRAWS, space), (), False), way)
    if isinstance(space, list):
        return spaces.of_sizes(space, way)
    if len(between) == 2:
        return spaces.of_gap(spaces.gap_between(look, between, item, height_m), way)
    room = spaces.of_object(look, space, way or _usual_way(space)) if space else spaces.of_corners(look, between, way)
    return spaces.with_clutter(look, room, height_m, item)


def is_a_doorway(space: object) -> bool:
    """A blind is fitted to a window's width, but whatever is fitted to a door is to go through it."""
    return isinstance(space, Thing) and _usual_way(space) == "through" and "window" not in space.label.casefold()


def _usual_way(space: Thing) -> Way:
    label = space.label.casefold()
    if is_opening(label) or re.search(PASSED_THROUGH, label):
        return "through"
    return "into" if re.search(HOLLOW, label) else "onto"


def _place(item_m: Floats, room: Room, *, upright: bool) -> Placing:
    """The least troublesome pose that surely fits, or else the one with most room."""

    def is_allowed(pose: Pose) -> bool:
        if room.kind == "gap":
            return pose.order == (ACROSS, UP, ALONG)
        if room.kind == "corner" and pose.axes:
            return False
        return pose.is_upright or not (upright or room.kind in ("corner", "top"))

    by_rectangle = [
        [(pose, each) for pose in poses(item_m, room.sides_of(each)) if is_allowed(pose)] for each in room.free
    ]
    best = [max(alike, key=lambda each: each[0].margin_m[0]) for alike in zip(*by_rectangle, strict=True)]
    for pose, rectangle in best:
        if _verdict(pose.margin_m) == "fits":
            return Placing(pose, rectangle, pose.margin_m)
    # Rounded, so that a turn that gains nothing is not advised.
    pose, rectangle = max(best, key=lambda each: round(each[0].margin_m[0], 6))
    return Placing(pose, rectangle, np.max([each.margin_m for each, _ in best], 0))


def _how(room: Room, pose: Pose, item_m: Floats) -> str:
    turned, stance = f"{np.degrees(pose.turn):.0f} degrees", STANCES[pose.order[UP]]
    if pose.order[UP] == ACROSS and item_m[ACROSS] <= item_m[UP]:
        stance = "on its side"
    if len(pose.axes) == 3:
        return "slanting from corner to corner"
    if room.kind == "opening":
        return f"{stance}, {LEADING[pose.order[ALONG]]}" + f", tilted {turned}" * bool(pose.axes)
    if room.kind == "gap":
        return "upright, facing out"
    if room.kind == "corner":
        return f"upright, with its width along the {'right' if pose.order[ACROSS] else 'left'} side"
    slant = f", {'tilted' if UP in pose.axes else 'turned'} {turned}" * bool(pose.axes)
    return f"{stance}, with its {SIDES[pose.order[ACROSS]]} across{slant}"


def _remarks(item_m: Floats, room: Room, placing: Placing) -> list[str]:
    """What else the person can do, and what was not looked at."""
    remarks, fits = [], _verdict(placing.margin_m) == "fits"
    if room.in_the_way and room.patch:
        lead = "That is clear of" if placing.pose.margin_m[0] > 0 else "In the way is"
        remarks.append(f"{lead} {room.in_the_way_in_words}.")
        if not fits:
            cleared = _place(item_m, room.cleared, upright=True).margin_m
            outcomes = {"fits": "would fit", "does not fit": "would still not fit"}
            remarks.append(f"With that moved, it {outcomes.get(_verdict(cleared), 'might fit')}.")
    if room.kind == "gap" and not fits and _verdict((room.sides_m - item_m[:, ::-1]).min(-1)) == "fits":
        remarks.append(f"It would go in side-on, standing out {on_label(item_m[0, ACROSS])}.")
    if room.kind == "opening" and np.isinf(room.sides_m[0, :2]).any():
        remarks.append("Only this one side of the opening was checked; give its corners or both sizes to check both.")
    tipped_m = np.hypot(item_m[0, UP], item_m[0, ::2].min())
    is_tall = placing.pose.is_upright and item_m[0, UP] > TIPPED_UP_M
    if room.kind in ("gap", "inside") and is_tall and item_m[0, UP] <= room.sides_m[0, UP] < tipped_m:
        remarks.append(f"Tipping it up there needs {in_words(tipped_m, 'm')}, so slide it in or build it upright.")
    if room.allowance_m:
        remarks.append(f"That allows {room.allowance_m * 100:g} cm for the door's stops and its open leaf.")
    if room.kind == "inside" and np.ptp(room.sides_m[:, ACROSS]):
        remarks.append("Those are its outer sizes, so allow for its walls and shelves.")
    return remarks


def _to_check(room: Room, pose: Pose) -> str:
    if np.isfinite(room.sides_m[0]).sum() == 1:
        return room.name
    if room.kind == "corner":
        return f"the clear length of the corner's {'right' if pose.tightest else 'left'} side"
    axes = pose.axes if pose.tightest in pose.axes else [pose.tightest]
    return f"the clear {' and '.join(SIDES[axis] for axis in axes)} of {room.name}"


def _draw(look: Look, room: Room, placing: Placing, item_m: Floats) -> None:
    """The item where it would go: its section in an opening, and else its box."""
    if not (patch := room.patch):
        return
    pose, camera = placing.pose, look.space.camera
    sides_m, ways = item_m[list(pose.order)], unit(patch.arms)
    sides = sides_m / look.scale[0]
    cos, sin = np.cos(pose.turn), np.sin(pose.turn)
    turned = np.array([[cos, sin], [-sin, cos]]) @ ways
    if room.kind == "opening":
        corners = patch.at(np.array([0.5, 0.5])) + (SQUARE * sides[:2]) @ turned
        corners[:, 1] += patch.at(SQUARE + 0.5)[:, 1].min() - corners[:, 1].min()
        look.sketch.polygon(Polygon(corners, camera.project(corners), "item", sides_m[:2]))
        return
    free = patch.at(placing.rectangle[0] + (SQUARE + 0.5) * np.ptp(placing.rectangle, axis=0))
    if np.ptp(placing.rectangle, axis=0).all():
        look.sketch.polygon(Polygon(free, camera.project(free), "", pose.space_m[0, ::2]))
    base = free[0] + sides[::2] / 2 @ ways if room.kind == "corner" else free.mean(0)
    box = Box(base, sides, np.arctan2(turned[0, 2], turned[0, 0]))
    look.sketch.wireframe(box, "item", together(map(on_label, item_m[[0, 2, 1]]), " x "), [])


def _size(draws: Floats) -> str:
    return metres(draws) if np.ptp(draws) else in_words(draws[0], "m")


def _spare(margin_m: float, *, is_exact: bool) -> str:
    if abs(margin_m) < 0.0005:
        return "nothing to spare"
    size = in_words(round(abs(margin_m) * 100, 1 if is_exact or abs(margin_m) < 0.02 else 0), "cm")
    return f"{'' if is_exact else 'about '}{size} {'to spare' if margin_m > 0 else 'too little'}"


def _verdict(margin_m: Floats) -> str:
    low, high = interval(margin_m)
    return "fits" if low > 0 else "does not fit" if high < 0 else "too close to call"


def _verdict_in_words(margin_m: Floats, where: str = "") -> str:
    verdict = _verdict(margin_m)
    if verdict == "too close to call" and not np.ptp(margin_m):
        return f"An exact fit {where}".strip() + ", which is too close to call"
    if verdict != "too close to call":
        return f"{verdict.capitalize()} {where}".strip()
    chance = np.clip(round(np.mean(margin_m[1:] > 0) * 20) / 20, 0.05, 0.95)
    return f"{f'Too close to call, with a chance of fitting {where}'.strip()} of about {chance:.0%}"


def _reading(
    summary: str, draws: tuple[Floats, Floats, Floats], facts: dict[str, object], on_item: Caveats, on_space: Caveats
) -> Reading:
    margin, needed, available = draws
    on_both = dict.fromkeys(("verdict", "probability", "margin_m"), joined(on_space, on_item))
    return Reading(
        summary,
        {"margin_m": margin, "needed_m": needed, "available_m": available},
        {"verdict": _verdict(margin), "probability": float(np.mean(margin[1:] > 0))} | facts,
        on_both | {"needed_m": on_item, "available_m": on_space},
    )
