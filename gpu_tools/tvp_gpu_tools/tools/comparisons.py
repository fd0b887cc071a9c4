"""What `distance` and `relation` report."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arguments import Spot
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveats, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import Reading, is_in_mm, metres
from tvp_gpu_tools.contract.units import on_label
from tvp_gpu_tools.geometry.between import horizontal_gap, vertical_gap_m
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import UP, unit
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.places import Place, Placed, placed

IN_THE_DRAWS = ("cut", "assumed", "no_floor")
STEEP = np.radians(55)
"""Past this, lines of sight fan out all round the camera's foot, so the picture's own sides give the directions."""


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
    return distance_of(Pair(look, placed(look, [a, b])))


def distance_of(pair: Pair) -> Reading:
    look, (a, b), (first, second) = pair.look, pair.places, pair.boxes
    centres = np.linalg.norm(first.center_m - second.center_m, axis=-1)
    (across, ends), up = horizontal_gap(first, second), vertical_gap_m(first, second)
    gap = np.hypot(across, up)
    summary = f"The two points are {metres(gap)} apart."
    if not (a.mark_px and b.mark_px):
        summary = f"The gap between {a.name} and {b.name} is {metres(gap)}"
        summary += f", and their centres are {metres(centres)} apart."
    # Each end is drawn at its own box's nearest height to the other.
    low, high = (np.array([box.base_m[0, 1] + rise * box.sides_m[0, 1] for box in (first, second)]) for rise in (0, 1))
    span = ends[0] + np.clip(low.max(), low, high)[:, None] * [0, 1, 0]
    if gap[0] > 0:
        caption = on_label(gap[0], "mm" if is_in_mm(gap) else "m")
        look.sketch.span(span / look.scale[0], caption, [a.mark_px, b.mark_px])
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
    pair = Pair(look, placed(look, [a, b]))
    first, second = pair.boxes
    eye = look.camera_position_m
    if viewpoint == "b":
        # An object looks out of its front, so its right is the left of someone who faces it.
        rightwards, forwards = -second.axes[:, 0], -second.axes[:, 2]
    elif abs(look.space.camera.pitch) > STEEP:
        rightwards = np.broadcast_to(unit(look.space.camera.axes[:, 0] * [1, 0, 1]), eye.shape)
        forwards = rightwards[:, ::-1] * [1, 0, -1]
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
    words = [f"{on_label(abs(value[0]))} {names[int(value[0] > 0)]}" for value, *names in ways]
    name, other = (place.name for place in pair.places)
    seen_from = "the camera" if viewpoint == "camera" else other
    return Reading(
        f"Seen from {seen_from}, the centre of {name} is {words[0]}, {words[1]} and {words[2]} that of {other}.",
        {**facts, "right_m": right, "up_m": up, "front_m": front},
        caveats=offsets | caveats,
    )
