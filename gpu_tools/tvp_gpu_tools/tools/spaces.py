"""The spaces that `will_fit` tries an item in: a gap, an opening, a corner, a top or the inside of something."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.contract.caveats import Caveat, Caveats, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.contract.sizes import Way
from tvp_gpu_tools.geometry.between import horizontal_gap
from tvp_gpu_tools.geometry.camera import UP, unit
from tvp_gpu_tools.geometry.clutter import MIDDLES, WHOLE, Patch, find_clutter, free_rectangles
from tvp_gpu_tools.geometry.obstacles import find_obstacle
from tvp_gpu_tools.scene.look import Located, Look, side_m
from tvp_gpu_tools.scene.typical import SIDES, is_opening, typical
from tvp_gpu_tools.tools import bearing
from tvp_gpu_tools.tools.comparisons import Pair, distance_of
from tvp_gpu_tools.tools.places import Place, Placed, placed
from tvp_gpu_tools.tools.readings import locate_and_draw

Kind = Literal["opening", "gap", "corner", "top", "inside"]
ENDLESS = np.full(1 + DRAWS, np.inf)
MOST_SKEW = np.sin(np.radians(25))
LOOKS_LIKE, UNNAMED = "what looks like", "something"
LEAF_M = 0.05
"""How much narrower than a door the way through it is, when it stands open."""


@dataclass(frozen=True)
class Room:
    """The room that a space offers."""

    kind: Kind
    name: str
    sides_m: Floats
    """Draws of its width, height and depth, each infinite if nothing bounds it."""
    caveats: Caveats = ()
    patch: Patch | None = None
    """Its floor, or an opening's face."""
    free: tuple[Floats, ...] = (WHOLE,)
    """The rectangles of its floor on which nothing stands."""
    in_the_way: tuple[str, ...] = ()
    is_round: bool = False
    allowance_m: float = 0.0
    """What has been taken off the width that was measured."""

    def sides_of(self, rectangle: Floats) -> Floats:
        return np.asarray(self.sides_m * np.insert(rectangle[1] - rectangle[0], 1, 1))

    @property
    def in_the_way_in_words(self) -> str:
        named = [each.removeprefix(f"{LOOKS_LIKE} ") for each in self.in_the_way if each != UNNAMED]
        if not named:
            return "what stands there"
        return f"{LOOKS_LIKE} {' and '.join(named)}" + ", and more" * (UNNAMED in self.in_the_way)

    @property
    def cleared(self) -> "Room":
        free = free_rectangles(np.linalg.norm(MIDDLES - 0.5, axis=-1) > 0.49) if self.is_round else [WHOLE]
        return replace(self, free=tuple(free), in_the_way=())


@dataclass(frozen=True)
class Gap:
    name: str
    clear_m: Floats
    caveats: Caveats
    is_a_height: bool
    in_the_way: tuple[str, ...] = ()


def gap_between(look: Look, ends: list[Place], item: Located | None, height_m: float | None = None) -> Gap:
    """The widest stretch between the two in which nothing but the item is seen to stand."""
    pair = Pair(look, placed(look, ends))
    reading = distance_of(pair)
    sizes = reading.uncertain
    name = f"the gap between {pair.places[0].name} and {pair.places[1].name}"
    gap = Gap(name, sizes["gap_m"], reading.caveats["gap_m"], sizes["vertical_gap_m"][0] > sizes["horizontal_gap_m"][0])
    if height_m:  # A box needs the room square to its sides, and not on a slant.
        field = "vertical_gap_m" if gap.is_a_height else "horizontal_gap_m"
        gap = replace(gap, clear_m=sizes[field], caveats=reading.caveats[field])
    first, second = (boxes[0].scaled(1 / look.scale[0]) for boxes in pair.boxes)
    own = _pixels_of(look, [item, *(place.found for place in pair.places)])
    obstacle = find_obstacle(look.space.stage, first, second, own, height_m and height_m / look.scale[0])
    if not obstacle:
        return gap
    name = _point_out(look, obstacle.box_xyxy)
    caveats = joined([Caveat("obstacle", name, figure=float(gap.clear_m[0]))], gap.caveats)
    return replace(gap, clear_m=gap.clear_m * obstacle.clear_share, caveats=caveats, in_the_way=(name,))


def of_gap(gap: Gap, way: Way | None) -> Room:
    sides_m = np.column_stack([ENDLESS, gap.clear_m, ENDLESS] if gap.is_a_height else [gap.clear_m, ENDLESS, ENDLESS])
    return Room("opening" if way == "through" else "gap", gap.name, sides_m, gap.caveats, in_the_way=gap.in_the_way)


def of_sizes(sizes_m: list[float], way: Way | None) -> Room:
    if len(sizes_m) == 3:
        if way not in (None, "into"):
            raise UserError("bad_input", f"To go {way} a space, give two of its sides, as in '76 x 198 cm'.")
        return Room("inside", "the space", np.tile(np.take(sizes_m, [0, 2, 1]), (1 + DRAWS, 1)))
    if way in (None, "through"):
        return Room("opening", "the opening", np.tile([*sizes_m, np.inf], (1 + DRAWS, 1)))
    return Room(
        "top", "the top" if way == "onto" else "the floor", np.tile([sizes_m[0], np.inf, sizes_m[1]], (1 + DRAWS, 1))
    )


def of_object(look: Look, thing: Thing, way: Way) -> Room:
    found = locate_and_draw(look, thing)
    box, sides_m = found.boxes[0].scaled(1 / look.scale[0]), found.boxes.sides_m.copy()
    corners, name = box.place(), f"the {thing.label}"
    if way == "through":
        sides_m = np.column_stack([side_m(found.boxes, "length"), sides_m[:, 1], ENDLESS])
        foot = corners[1 if box.sides_m[0] >= box.sides_m[2] else 3] - corners[0]
        caveats = joined(bearing.on_side(look, found, "length"), bearing.on_side(look, found, "height"))
        face = Patch(box.base_m - foot / 2, np.array([foot, corners[4] - corners[0]]))
        is_a_door = typical(thing.label) is typical("door") and not is_opening(thing.label)
        allowance_m = LEAF_M if is_a_door and sides_m[0, 0] > 10 * LEAF_M else 0.0
        return Room("opening", name, sides_m - [allowance_m, 0, 0], caveats, face, allowance_m=allowance_m)
    caveats = joined(*(bearing.on_side(look, found, side) for side in SIDES[:: 2 if way == "onto" else 1]))
    if way == "into":
        return Room("inside", name, sides_m, caveats)
    sides_m[:, 1] = np.inf
    is_round = (thing.shape or typical(thing.label).shape) in ("cylinder", "round") or "round" in thing.label.split()
    top = Patch(corners[4], corners[[5, 7]] - corners[4])
    return Room("top", f"the top of {name}", sides_m, caveats, top, is_round=is_round).cleared


def of_corners(look: Look, places: list[Place], way: Way | None) -> Room:
    """The second place is a corner, between the first and the third. A fourth lies opposite it."""
    corners = placed(look, places)
    if isinstance(corners[1].found, Located):
        raise UserError("bad_input", "The second place in between is the corner itself; give it as a point.")
    arms = np.stack([_reach(corners[1], corners[index]) for index in (0, 2)], 1)
    rises = np.abs(unit(arms[0])[:, 1])
    is_upright = rises.max() > np.sqrt(0.5)
    if way and is_upright != (way == "through"):
        needs = "an upright opening" if way == "through" else "a level patch"
        raise UserError("bad_input", f"To go {way} a space, give corners of {needs}, or leave out how.")
    flat = np.ones(3) if is_upright else 1 - UP
    if abs(unit(arms[0] * flat).prod(0).sum()) > MOST_SKEW or not np.linalg.norm(arms[0] * flat, axis=-1).all():
        raise UserError("bad_hint", "The places make no square corner; give one end, the corner, then the other end.")
    arms *= flat
    lengths_m = np.linalg.norm(arms, axis=-1)
    if len(corners) == 4:
        opposite = np.stack([_reach(corners[3], corners[index]) for index in (2, 0)], 1)
        lengths_m = np.minimum(lengths_m, np.linalg.norm(opposite * flat, axis=-1))
    caveats = joined(*(each.on_end(corners[1].boxes.center_m[0] - each.boxes.center_m[0]) for each in corners))
    corner, arms = corners[1].boxes.center_m[0] / look.scale[0], arms[0] / look.scale[0]
    order = np.argsort(rises if is_upright else look.space.camera.project(corner + arms)[:, 0])
    patch, lengths_m = Patch(corner, arms[order]), lengths_m[:, order]
    if is_upright:
        return Room("opening", "the opening", np.column_stack([lengths_m, ENDLESS]), caveats, patch)
    kind: Kind = "top" if way == "onto" else "corner"
    return Room(kind, f"the {kind}", np.insert(lengths_m, 1, np.inf, 1), caveats, patch)


def with_clutter(look: Look, room: Room, height_m: float, item: Located | None) -> Room:
    if not room.patch or room.kind == "opening":
        return room
    clutter = find_clutter(look.space.stage, room.patch, height_m / look.scale[0], _pixels_of(look, [item]))
    if not clutter:
        return room
    taken = np.any([each.taken for each in clutter], 0) | (room.is_round & (np.hypot(*(MIDDLES - 0.5).T) > 0.49))
    if room.kind == "corner":  # The item is to stand right in it, and not beyond what is there.
        taken = np.logical_or.accumulate(np.logical_or.accumulate(taken), 1)
    names = dict.fromkeys(_point_out(look, each.box_xyxy) for each in clutter)
    return replace(room, free=tuple(free_rectangles(taken)), in_the_way=tuple(names))


def _reach(start: Placed, end: Placed) -> Floats:
    """To a point, or on the level to the nearest part of an object."""
    if isinstance(end.found, Located):
        ends = horizontal_gap(start.boxes, end.boxes)[1]
        return np.asarray(ends[:, 1] - ends[:, 0])
    return end.boxes.center_m - start.boxes.center_m


def _pixels_of(look: Look, found: list[object]) -> Mask:
    own = np.zeros(look.space.stage.depth_m.shape, bool)
    for each in found:
        if isinstance(each, Located) and not is_opening(each.thing.label):
            own |= look.scene.outline(np.array(each.thing.bbox))[0]
    return own


def _point_out(look: Look, box_xyxy: list[float]) -> str:
    label = look.scene.name_of(box_xyxy)
    look.sketch.rim(
        np.take(box_xyxy, [[0, 1], [2, 1], [2, 3], [0, 3]]), f"in the way: {label}" if label else "in the way"
    )
    return f"{LOOKS_LIKE} {'an' if label[0] in 'aeio' else 'a'} {label}" if label else UNNAMED
