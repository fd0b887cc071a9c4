"""A room's plan with its lengths, on white, to hand to someone."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import caveats_in_words, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.contract.sizes import Units
from tvp_gpu_tools.contract.units import UNIT_M, area_on_label, on_label, together
from tvp_gpu_tools.geometry import polygons
from tvp_gpu_tools.geometry.camera import unit, yaw_axes
from tvp_gpu_tools.geometry.shapes import SQUARE
from tvp_gpu_tools.geometry.walls import find_walls
from tvp_gpu_tools.scene.detection import everything
from tvp_gpu_tools.scene.look import Located, Look, side_m
from tvp_gpu_tools.scene.typical import is_opening, typical
from tvp_gpu_tools.tools import bearing
from tvp_gpu_tools.tools.canvas import INK, WHITE, Canvas, caption_font
from tvp_gpu_tools.tools.outlines import refuse_crossed
from tvp_gpu_tools.tools.places import Place, placed
from tvp_gpu_tools.tools.sheet import BY, GREY, dimension, titled
from tvp_gpu_tools.tools.ticks import round_step

SIZE, BORDER_PX, STAND_OFF_PX = np.array([1024, 860]), 125, 40
FLOOR, FURNITURE, EDGE, PALE = (248, 245, 238), (219, 230, 242), (70, 105, 145), (190, 190, 196)
MOST_FOUND = 12
LARGE_M2 = 0.12
"""The usual footprint of the smallest thing that is drawn unasked."""
LOWEST_M, OPENING_M = 0.1, 0.08
ALIVE = ("person", "child", "dog", "cat")
NEAR_WALL = 0.12
"""Of the distance from the camera."""
OUTSIDE_M = 0.6
"""What is further than this outside the outline is in another room."""
NAME_SIZE = 14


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
    if things is None and len(outline) > 2 and len(sides) > 2:
        found = [each for each in found if _outside_m(each, sides) < OUTSIDE_M]
    if not sides and not found:
        raise UserError("not_found", "No wall or furniture was found; give the floor's corners in outline.")
    longest = max(sides, key=lambda side: side.length_m[0], default=None)
    along = np.diff(longest.ends_m, axis=0)[0] if longest else yaw_axes(np.array(look.space.room_yaw))[0]
    # Square to the page, with the camera looking as nearly up it as may be.
    to_page = yaw_axes(np.angle(np.exp(4j * np.arctan2(along[2], along[0]))) / 4)[::2].T * [1, -1]

    walls = [side.ends_m @ to_page for side in sides]
    solid = [ends for ends, side in zip(walls, sides, strict=True) if side.is_a_wall]
    feet = [_settled(each, each.boxes[0].place()[:4] @ to_page, solid) for each in found]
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
    for ends, side in zip(walls, sides, strict=True):
        canvas.path(ends, INK, 6 if side.is_a_wall else 1, dashed=not side.is_a_wall)
    figures = [f"{'at least ' * (not side.is_whole)}{_figure(side.length_m, units)}" for side in sides]
    for ends, figure in zip(walls, figures, strict=True):
        outwards = unit(ends[1] - ends[0])[::-1] * [1, -1]
        outwards *= np.sign(polygons.signed_area(floor) if is_closed else ends[0] @ outwards) or 1
        off_px = STAND_OFF_PX * (1 + 0.7 * abs(outwards[0]))  # A figure is wider than it is high.
        for end in ends:
            canvas.path(end + np.outer([8, off_px + 8], outwards) / zoom, GREY, 1)
        text = figure.replace("least ", "least\n") if abs(outwards[0]) > 0.7 else figure
        dimension(canvas, ends + outwards * off_px / zoom, text, GREY, 19)
    key = _draw_objects(canvas, found, feet, units)
    _draw_scale(canvas, units)

    note = f"Measured from a photo, so it shows only what was in view. {_doubt_in_words(look, sides)}"
    look.pictures.append(titled(canvas.finish(), title, [*key, note]))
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
    def is_drawn(label: str) -> bool:
        usual = typical(label)
        is_large = usual.sides_m[::2].prod() > LARGE_M2 and usual.sides_m[1] > LOWEST_M
        return _is_in_a_wall(label) or (usual.on_floor > 0.8 and is_large and label not in ALIVE)

    found = everything(look.scene.detector, look.scene.scored_boxes)
    return [Thing(label=label, bbox=box) for label, box in found if is_drawn(label)][:MOST_FOUND]


def _outside_m(found: Located, sides: list[Side]) -> float:
    floor = np.array([side.ends_m[0, ::2] for side in sides], np.float32)
    return -cv2.pointPolygonTest(floor, found.boxes.base_m[0, ::2].tolist(), measureDist=True)


def _is_in_a_wall(label: str) -> bool:
    return is_opening(label) or typical(label) is typical("door") or typical(label) is typical("window")


def _settled(found: Located, corners: Floats, walls: Sequence[Floats]) -> Floats:
    """Its depth is less sure than a wall's, so furniture is moved out of a wall, and a door or a window into one."""
    for start, end in sorted(walls, key=lambda ends: _apart(corners.mean(0), ends)):
        along, reach = unit(end - start), np.linalg.norm(np.diff(corners[:3], axis=0), axis=-1).max()
        outwards = along[::-1] * [1, -1]
        outwards *= np.sign(start @ outwards)
        if _apart(corners.mean(0), np.array([start, end])) > max(reach / 2, NEAR_WALL * np.linalg.norm(corners[0])):
            break
        beyond = (corners - start) @ outwards
        if _is_in_a_wall(found.thing.label):
            middle = corners.mean(0) - beyond.mean() * outwards
            return np.asarray(middle + SQUARE * [reach, OPENING_M] @ [along, outwards])
        corners = corners - max(beyond.max(), 0) * outwards
    return corners


def _apart(point: Floats, ends: Floats) -> float:
    along = ends[1] - ends[0]
    return float(np.linalg.norm(ends[0] + np.clip((point - ends[0]) @ along / (along @ along), 0, 1) * along - point))


def _draw_objects(canvas: Canvas, found: list[Located], feet: list[Floats], units: Units) -> list[str]:
    """Gives the key to their numbers."""
    for corners, each in sorted(zip(feet, found, strict=True), key=lambda pair: -polygons.enclosed(pair[0])):
        canvas.solid(corners, WHITE if _is_in_a_wall(each.thing.label) else FURNITURE)
    entries = []
    for number, (corners, each) in enumerate(zip(feet, found, strict=True), 1):
        label = " ".join(each.thing.label.split())[:40]
        sides_m = [side_m(each.boxes, "length")] if _is_in_a_wall(label) else each.boxes.sides_m.T[::2]
        canvas.path(np.vstack([corners, corners[0]]), EDGE, 1)
        has_room = caption_font(NAME_SIZE).getlength(f"{number} {label}") + 14 < np.ptp(corners[:, 0]) * canvas.zoom
        canvas.tag(corners.mean(0), f"{number} {label}" if has_room else str(number), NAME_SIZE)
        entry = f"({number}) {label} {together((_figure(draws, units) for draws in sides_m), BY)}"
        entries.append(entry.replace(" ", "\N{NO-BREAK SPACE}"))
    return ["    ".join(entries)] if entries else []


def _figure(draws_m: Floats, units: Units) -> str:
    return on_label(draws_m[0], units, np.ptp(interval(draws_m)))


def _draw_camera(canvas: Canvas, look: Look, to_page: Floats) -> None:
    camera = look.space.camera
    rays = unit(camera.rays(np.array([[0, 0.5], [1, 0.5]]) * camera.size) @ to_page)
    cone = np.vstack([np.zeros(2), rays * 34 / canvas.zoom])
    canvas.solid(cone, PALE)
    canvas.keep_clear(cone)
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
