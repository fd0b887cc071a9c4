"""What is drawn over a photo: the measurements, the surveyed points, the horizon and the floor."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.reading import SMALL_M
from tvp_gpu_tools.contract.units import on_label
from tvp_gpu_tools.geometry.camera import Camera, unit, yaw_axes
from tvp_gpu_tools.geometry.polygons import innermost
from tvp_gpu_tools.geometry.shapes import BOX_CORNERS
from tvp_gpu_tools.geometry.sight_lines import in_picture, joining
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.sketch import Angle, Polygon, Sketch, Span, Wireframe
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.tools.canvas import CYAN, INK, ORANGE, PALETTE, RED, WHITE, Canvas, Colour
from tvp_gpu_tools.tools.ticks import round_step

MOST_SIZES_SHOWN = 5
"""With more boxes than this, captions would hide the photo."""
EDGES = [(a, b) for a, b in itertools.combinations(range(8), 2) if (BOX_CORNERS[a] != BOX_CORNERS[b]).sum() == 1]
ALONG = np.array([[0.5], [0.35], [0.65]])
"""The places on a span that its caption may point at."""
MOST_SIDES_SHOWN = 10
ARC_SHARE = 0.3
MOST_SQUARES = 16
NAME_SIZE = 12
INSET_PX = np.array([40, 16])


def colour_of(look: Look, name: str) -> Colour:
    """Of a surveyed point."""
    return RED if any(name in tie.points for tie in look.space.outvoted) else CYAN


def names_of(sketch: Sketch) -> list[str]:
    """For each box its label, numbered if another has the same."""
    labels = [wireframe.label for wireframe in sketch.wireframes.values()]
    return [
        f"{label[:40]} {labels[: index + 1].count(label)}" if labels.count(label) > 1 else label[:40]
        for index, label in enumerate(labels)
    ]


def span_colours(sketch: Sketch) -> list[Colour]:
    """Each has its own, so that captions can be told apart where spans cross."""
    colours = itertools.cycle([WHITE, *PALETTE[len(sketch.wireframes) :], *PALETTE[: len(sketch.wireframes)]])
    return list(itertools.islice(colours, len(sketch.spans)))


def draw_measured(canvas: Canvas, look: Look, *, with_survey: bool = False) -> None:
    """With the survey the marks are open rings, for a model to check, and without it they are dots."""
    mark, size = (canvas.ring, 14) if with_survey else (canvas.dot, 16)
    sketch, colours = look.sketch, itertools.cycle(PALETTE)
    marks: list[tuple[ArrayLike, Colour]] = [(pixel, WHITE) for pixel in sketch.dots]
    for name, wireframe in zip(names_of(sketch), sketch.wireframes.values(), strict=True):
        caption = name if len(sketch.wireframes) > MOST_SIZES_SHOWN else f"{name}\n{wireframe.sizes}"
        colour = next(colours)
        canvas.caption(_wireframe(canvas, look.space.camera, wireframe, colour), caption, colour, size)
        marks += [(pixel, colour) for pixel in wireframe.hints_px]
    for (left, top, right, bottom), caption in sketch.outlines.items():
        colour, corners = next(colours), np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        following = np.roll(corners, -1, 0)
        canvas.path(np.vstack([corners, corners[0]]), colour, 1 if sketch.wireframes else 2)
        if sketch.wireframes:
            continue
        if len(sketch.outlines) > MOST_SIZES_SHOWN:  # The nearest clear place would be beside another box.
            inset = np.minimum(INSET_PX / canvas.zoom, (corners[2] - corners[0]) / 2)
            canvas.caption([corners[0] + inset, corners[1] + inset * [-1, 1]], caption, colour, size - 3)
        else:
            canvas.keep_clear(corners)
            canvas.caption((corners + following) / 2, caption, colour, size)
    for span, colour in zip(sketch.spans.values(), span_colours(sketch), strict=True):
        start, end = _ends_px(look.space.camera, span)
        canvas.path(joining(look.space.camera, start, end), colour)
        canvas.caption(np.clip(start + ALONG * (end - start), 0, look.space.camera.size), span.caption, colour, size)
        marks += [(start, colour), (end, colour)]
    for outline, caption in sketch.rims.values():
        canvas.path(np.vstack([outline, outline[0]]), CYAN, 1)
        if caption:
            canvas.keep_clear(outline)
            canvas.caption(outline[:: 1 + len(outline) // 8], caption, CYAN, size)
    for polygon in sketch.polygons.values():
        _polygon(canvas, look.space.camera, polygon, next(colours), size)
    for angle in sketch.angles.values():
        _angle(canvas, look.space.camera, angle, next(colours), size)
    for pixel, caption in sketch.dots.items():
        canvas.caption(pixel, caption, WHITE, size)
    for at, colour in marks:
        mark(at, colour)
    if with_survey:
        draw_survey(canvas, look)


def draw_survey(canvas: Canvas, look: Look) -> None:
    for name, point in look.space.survey.points.items():
        canvas.ring(point.pixel, colour_of(look, name))
        canvas.caption(point.pixel, name, colour_of(look, name), NAME_SIZE)


def draw_horizon(canvas: Canvas, camera: Camera) -> None:
    ends = camera.position + np.array([[-50.0, 0, 1], [50, 0, 1]])
    with canvas.faintly(0.7):
        _line_3d(canvas, camera, ends, INK, 1)
        _line_3d(canvas, camera, ends, ORANGE, 1, dashed=True)


def draw_floor(canvas: Canvas, space: Space, scale: float, opacity: float) -> float:
    """A grid as far as the room is known to go. Gives the side of a square in metres."""
    axes = yaw_axes(np.array(space.room_yaw))[::2]
    if len(space.survey.points) > 2:
        reach = np.array([point.draws[0] for point in space.surveyed.values()]) @ axes.T
    else:
        reach = np.quantile(seen_points(space, 16)[1] @ axes.T, [0.03, 0.97], axis=0)
    low, high = np.minimum(reach.min(0), 0), np.maximum(reach.max(0), 0)
    step_m = round_step(max(high - low) * scale / MOST_SQUARES)
    with canvas.faintly(opacity):
        for axis in (0, 1):
            for index in np.arange(np.ceil(low[axis] * scale / step_m), high[axis] * scale / step_m):
                ends = np.array([low, high])
                ends[:, axis] = index * step_m / scale
                _line_3d(canvas, space.camera, ends @ axes, CYAN, 1)
    return step_m


def seen_points(space: Space, every_px: int) -> tuple[np.ndarray, Floats]:
    """Pixels all over the photo, and where the depth map puts them."""
    stage = space.stage
    pixels = np.mgrid[: stage.camera.size[0] : every_px, : stage.camera.size[1] : every_px].reshape(2, -1).T
    return pixels, stage.camera.lift(pixels + 0.5, stage.depth_at(pixels))


def _ends_px(camera: Camera, span: Span) -> Floats:
    """A solved point is not quite on its mark's ray, and it is the mark that was asked about."""
    return np.array([mark or seen for mark, seen in zip(span.marks_px, camera.project(span.ends_world), strict=True)])


def _wireframe(canvas: Canvas, camera: Camera, wireframe: Wireframe, colour: Colour) -> Floats:
    """Gives the places that its caption may point at."""
    box = wireframe.box
    corners = box.place()
    eye = box.axes @ (camera.position - box.center_m) / box.sides_m
    for a, b in EDGES:
        middle = (BOX_CORNERS[a] + BOX_CORNERS[b]) / 2 - [0, 0.5, 0]
        # An edge shows if the camera is outside either of the two faces that meet in it.
        hidden = not (np.sign(middle) * eye > 0.5).any()
        _line_3d(canvas, camera, corners[[a, b]], colour, 5 if (a, b) == (0, 1) else 1 if hidden else 2, dashed=hidden)
    canvas.keep_clear(np.clip(camera.project(corners), -np.array(camera.size), 2 * np.array(camera.size)))
    middles = camera.project(corners[EDGES].mean(1))
    return middles if any(map(canvas.shows, middles)) else np.clip(middles.mean(0), 0, camera.size)


def _line_3d(canvas: Canvas, camera: Camera, ends: Floats, colour: Colour, width: int, *, dashed: bool = False) -> None:
    if len(path := in_picture(camera, ends)):
        canvas.path(path, colour, width, dashed=dashed)


def _polygon(canvas: Canvas, camera: Camera, polygon: Polygon, colour: Colour, size: int) -> None:
    corners = polygon.corners_px
    sides = [joining(camera, *ends) for ends in zip(corners, np.roll(corners, -1, 0), strict=True)]
    canvas.tint(np.vstack(sides), colour)
    canvas.path(np.vstack(sides), colour)
    canvas.caption(innermost(corners), polygon.caption, colour, size + 4)
    if len(sides) <= MOST_SIDES_SHOWN:
        units = "mm" if polygon.sides_m.max() < SMALL_M else "m"
        for side, length_m in zip(sides, polygon.sides_m, strict=False):
            canvas.caption(side[len(side) // 2], on_label(length_m, units), colour, size - 2)


def _angle(canvas: Canvas, camera: Camera, angle: Angle, colour: Colour, size: int) -> None:
    vertex, vertex_px, arms = angle.corners_world[1], angle.corners_px[1], angle.corners_world[::2]
    for end in angle.corners_px[::2]:
        canvas.path(joining(camera, vertex_px, end), colour)
    if len(angle.corners_px) == 2:
        _line_3d(canvas, camera, angle.corners_world[1:], colour, 2, dashed=True)
    radius = ARC_SHARE * np.linalg.norm(arms - vertex, axis=-1).min()
    first, last = unit(arms - vertex)
    arc = camera.project(vertex + radius * unit(np.linspace(first, last, 25)))
    arc += vertex_px - camera.project(vertex)
    canvas.tint(np.vstack([vertex_px, arc]), colour, 0.35)
    canvas.path(arc, colour)
    canvas.caption(arc[len(arc) // 2], f"{angle.degrees:.0f}°", colour, size + 4)
