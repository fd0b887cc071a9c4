"""A plan from above, with the camera looking up the page."""

import itertools

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.contract.survey import Plane
from tvp_gpu_tools.geometry.camera import yaw_axes
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.tools.canvas import PALETTE, WHITE, Canvas
from tvp_gpu_tools.tools.overlay import ALONG, NAME_SIZE, colour_of, names_of, seen_points, span_colours
from tvp_gpu_tools.tools.ticks import round_step

GROUND, GRID, SIGHT, WALL = 40, (66, 66, 66), (125, 125, 125), (205, 175, 125)
BORDER_PX = 44
MOST_SQUARES = 12


def plan(look: Look, scale: float, size: tuple[int, int]) -> tuple[Pixels, float]:
    """With the side of a square in metres. A survey with no boxes is drawn without the depth map."""
    space, sketch = look.space, look.sketch
    points = {name: _flat(space.surveyed[name].draws[0]) for name in space.survey.points}
    feet = [_flat(wireframe.box.place()[:4]) for wireframe in sketch.wireframes.values()]
    spans = [(_flat(span.ends_world), span.caption) for span in sketch.spans.values()]
    pixels, seen = seen_points(space, 3) if feet or not points else (np.zeros((0, 2), int), np.zeros((0, 3)))
    around = [np.quantile(_flat(seen), [0.02, 0.98], axis=0)] if len(seen) else []
    shown = np.vstack([np.zeros(2), *points.values(), *feet, *(ends for ends, _ in spans), *around])
    zoom = float(min(np.subtract(size, 2 * BORDER_PX) / np.maximum(np.ptp(shown, axis=0), 1e-3)))
    origin = (shown.min(0) + shown.max(0) - np.divide(size, zoom)) / 2

    picture = np.full((size[1], size[0], 3), GROUND, np.uint8)
    at, order = ((_flat(seen) - origin) * zoom).astype(int), np.argsort(seen[:, 1])
    is_inside = ((at[order] >= 0) & (at[order] < np.subtract(size, 1))).all(-1)
    order = order[is_inside & (seen[order, 1] < 1.2 * space.camera.height_m)]
    colours = look.scene.photo.pixels[pixels[order, 1], pixels[order, 0]]
    for dx, dy in itertools.product((0, 1), repeat=2):
        picture[at[order, 1] + dy, at[order, 0] + dx] = colours

    canvas, step_m = Canvas(picture, origin, zoom), round_step(max(size) / zoom * scale / MOST_SQUARES)
    _draw_ground(canvas, space, step_m / scale)
    _draw_scale(canvas, step_m / scale, f"{step_m:g} m", zoom)
    for plane in space.survey.planes:
        if plane.kind == "upright" and len(plane.points) > 1:
            start, end = _trace(space, plane, np.array([points[name] for name in plane.points]))
            canvas.line(start, end, WALL, 3)
            name = f"plane {str(plane.name).removeprefix('plane ')}"
            canvas.caption(start + ALONG * (end - start), name, WALL, NAME_SIZE)
    for corners, name, colour in zip(feet, names_of(sketch), itertools.cycle(PALETTE), strict=False):
        following = np.roll(corners, -1, 0)
        for index in range(4):
            canvas.line(corners[index], following[index], colour, 2 if index else 5)
        canvas.keep_clear(corners)
        canvas.caption((corners + following) / 2, name, colour, 14)
    for ((start, end), caption), colour in zip(spans, span_colours(sketch), strict=True):
        canvas.line(start, end, colour, 1)
        canvas.caption(start + ALONG * (end - start), caption, colour, NAME_SIZE)
    for name, point in points.items():
        canvas.ring(point, colour_of(look, name), 4)
        canvas.caption(point, name, colour_of(look, name), NAME_SIZE)
    canvas.dot((0, 0), WHITE)
    canvas.caption((0, 0), "camera", WHITE, 14)
    return canvas.finish(), step_m


def _flat(points_world: Floats) -> Floats:
    return np.asarray(points_world[..., ::2] * [1, -1])


def _draw_ground(canvas: Canvas, space: Space, step: float) -> None:
    """The squares, and the two sides of what the camera sees."""
    region, camera = canvas.region, space.camera
    with canvas.faintly(0.7):
        for axis in (0, 1):
            for index in np.arange(np.ceil(region[0, axis] / step), region[1, axis] / step):
                ends = region.copy()
                ends[:, axis] = index * step
                canvas.line(ends[0], ends[1], GRID, 1)
        for ray in camera.rays(np.array([[0, 0.5], [1, 0.5]]) * camera.size):
            canvas.line((0, 0), _flat(ray) * 2 * np.ptp(region, axis=0).max(), SIGHT, 1, dashed=True)


def _draw_scale(canvas: Canvas, step: float, caption: str, zoom: float) -> None:
    (left, _), (_, bottom) = canvas.region
    start = np.array([left + 12 / zoom, bottom - 12 / zoom])
    canvas.line(start, start + np.array([step, 0]), WHITE, 2)
    canvas.caption(start + np.array([step / 2, 0]), caption, WHITE, 14)


def _trace(space: Space, plane: Plane, points: Floats) -> Floats:
    """The two ends of an upright plane where the solve put it, as far along as its points go."""
    angle, behind = space.uprights[str(plane.name)]
    along, _, away = _flat(yaw_axes(np.array(angle)))
    reach = points @ along
    return np.asarray(behind * away + np.outer([reach.min(), reach.max()], along))
