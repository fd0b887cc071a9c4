"""A room's plan with its lengths, on white, to hand to someone."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import caveats_in_words, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.contract.sizes import Units
from tvp_gpu_tools.contract.units import UNIT_M, area_on_label, on_label
from tvp_gpu_tools.geometry import polygons
from tvp_gpu_tools.geometry.camera import unit, yaw_axes
from tvp_gpu_tools.geometry.walls import find_walls
from tvp_gpu_tools.scene.detection import everything
from tvp_gpu_tools.scene.look import Located, Look
from tvp_gpu_tools.scene.typical import is_opening, typical
from tvp_gpu_tools.tools import bearing
from tvp_gpu_tools.tools.canvas import INK, Canvas
from tvp_gpu_tools.tools.outlines import refuse_crossed
from tvp_gpu_tools.tools.places import Place, placed
from tvp_gpu_tools.tools.sheet import BY, GREY, dimension, titled
from tvp_gpu_tools.tools.ticks import round_step

SIZE, BORDER_PX, STAND_OFF_PX = np.array([1024, 860]), 110, 40
FLOOR, FURNITURE, EDGE, PALE = (248, 245, 238), (219, 230, 242), (70, 105, 145), (190, 190, 196)
MOST_FOUND = 12
LARGE_M2 = 0.12
"""The usual footprint of the smallest thing that is drawn unasked."""


@dataclass(frozen=True)
class Side:
    ends_m: Floats
    length_m: Floats
    """As draws."""
    is_whole: bool = True
    is_a_wall: bool = True


def room_plan(look: Look, things: list[Thing] | None, outline: list[Place], units: Units) -> str:
    """With no outline the walls are those of the depth map, and with no things the furniture is the detector's."""
    look.introduce(things or [])
    sides = _marked(look, outline) if outline else _seen(look)
    found = [look.locate(thing) for thing in (_furniture(look) if things is None else things)]
    if not sides and not found:
        raise UserError("not_found", "No wall or furniture was found; give the floor's corners in outline.")
    longest = max(sides, key=lambda side: side.length_m[0], default=None)
    along = np.diff(longest.ends_m, axis=0)[0] if longest else yaw_axes(np.array(look.space.room_yaw))[0]
    # Square to the page, with the camera looking as nearly up it as may be.
    to_page = yaw_axes(np.angle(np.exp(4j * np.arctan2(along[2], along[0]))) / 4)[::2].T * [1, -1]

    feet = [each.boxes[0].place()[:4] @ to_page for each in found]
    walls = [side.ends_m @ to_page for side in sides]
    shown = np.vstack([np.zeros(2), *feet, *walls])
    zoom = float(((SIZE - 2 * BORDER_PX) / np.maximum(np.ptp(shown, axis=0), 1e-3)).min())
    size = np.array([SIZE[0], round(np.ptp(shown[:, 1]) * zoom) + 2 * BORDER_PX])
    paper = np.full((size[1], size[0], 3), 255, np.uint8)
    canvas = Canvas(paper, (shown.min(0) + shown.max(0) - size / zoom) / 2, zoom, on_paper=True)

    title, floor = "Room plan", np.array([ends[0] for ends in walls])
    if is_closed := len(outline) > 2 and len(walls) > 2:
        canvas.solid(floor, FLOOR)
        title += f":  {area_on_label(float(polygons.enclosed(floor)), units)}"
    _draw_camera(canvas, look, to_page)
    for corners, each in sorted(zip(feet, found, strict=True), key=lambda pair: pair[1].boxes.sides_m[0, 1]):
        _draw_object(canvas, corners, each, units)
    figures = [f"{'at least ' * (not side.is_whole)}{on_label(side.length_m[0], units)}" for side in sides]
    for ends, side, figure in zip(walls, sides, figures, strict=True):
        outwards = unit(ends[1] - ends[0])[::-1] * [1, -1]
        outwards *= np.sign(polygons.signed_area(floor) if is_closed else ends[0] @ outwards) or 1
        canvas.path(ends, INK, 6 if side.is_a_wall else 1, dashed=not side.is_a_wall)
        for end in ends:
            canvas.path(end + np.outer([8, STAND_OFF_PX + 8], outwards) / zoom, GREY, 1)
        dimension(canvas, ends + outwards * STAND_OFF_PX / zoom, figure, GREY, 19)
    _draw_scale(canvas, units)

    note = f"Measured from a photo, so it shows only what was in view. {_doubt_in_words(look, sides)}"
    look.pictures.append(titled(canvas.finish(), title, [note]))
    lengths = f" Its sides are {', '.join(figures)}." if sides else " No wall was found; give its corners in outline."
    caveats = caveats_in_words(joined(look.caveats, bearing.on_floor(look)))
    return " ".join(f"{title}.{lengths} {note} {caveats}".split())


def _marked(look: Look, outline: list[Place]) -> list[Side]:
    """A side from the last corner back to the first is not taken for a wall, unless the first is given again."""
    points = np.stack([each.boxes.center_m for each in placed(look, outline)], 1) * [1, 0, 1]
    lengths_m = polygons.sides(points)
    kept = np.flatnonzero(lengths_m[0] > 0.01 * lengths_m[0].max())
    refuse_crossed(points[0, kept, ::2], kept)
    ends, last = np.stack([points[0], np.roll(points[0], -1, 0)], 1), len(outline) - 1
    sides = [Side(ends[index], lengths_m[:, index], is_a_wall=index < last) for index in kept.tolist()]
    return sides if len(sides) > 2 else sides[:1]


def _seen(look: Look) -> list[Side]:
    return [
        Side(
            wall.ends_world * look.scale[0],
            np.linalg.norm(np.diff(wall.ends_world, axis=0)) * look.scale,
            wall.is_whole,
        )
        for wall in find_walls(look.space.stage)
    ]


def _furniture(look: Look) -> list[Thing]:
    return [
        Thing(label=label, bbox=box)
        for label, box in everything(look.scene.detector, look.scene.scored_boxes)
        if (usual := typical(label)).on_floor > 0.8 and usual.sides_m[::2].prod() > LARGE_M2 and label != "person"
    ][:MOST_FOUND]


def _draw_object(canvas: Canvas, corners: Floats, found: Located, units: Units) -> None:
    width_m, _, depth_m = found.boxes.sides_m[0]
    sizes = [on_label(width_m, units)] + [on_label(depth_m, units)] * (not is_opening(found.thing.label))
    canvas.solid(corners, FURNITURE)
    canvas.path(np.vstack([corners, corners[0]]), EDGE, 1)
    canvas.tag(corners.mean(0), f"{found.thing.label[:30]}\n{BY.join(sizes)}", 14)


def _draw_camera(canvas: Canvas, look: Look, to_page: Floats) -> None:
    camera = look.space.camera
    rays = unit(camera.rays(np.array([[0, 0.5], [1, 0.5]]) * camera.size) @ to_page)
    canvas.solid(np.vstack([np.zeros(2), rays * 34 / canvas.zoom]), PALE)
    canvas.dot((0, 0), GREY)
    canvas.caption((0, 0), "camera", GREY, 14)


def _draw_scale(canvas: Canvas, units: Units) -> None:
    name = "m" if units.endswith("m") else "ft"
    step = round_step(70 / canvas.zoom / UNIT_M[name])
    start = np.array([canvas.region[0, 0], canvas.region[1, 1]]) + np.array([22, -8]) / canvas.zoom
    bar = start + np.outer([0, 0, 1, 1], [step * UNIT_M[name], 0]) + np.outer([1, 0, 0, 1], [0, -6 / canvas.zoom])
    canvas.path(bar, INK, 1)
    canvas.caption(bar.mean(0) - [0, 4 / canvas.zoom], f"{step:g} {name}", INK, 14)


def _doubt_in_words(look: Look, sides: list[Side]) -> str:
    shares = [np.ptp(interval(draws)) / 2 / draws[0] for draws in [side.length_m for side in sides] or [look.scale]]
    return f"Lengths may be out by {max(max(shares), 0.01):.0%} either way."
