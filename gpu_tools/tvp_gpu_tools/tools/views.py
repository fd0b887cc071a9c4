"""Pictures that show at a glance whether a measurement is right."""

import itertools
import math

import cv2
import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.geometry.camera import Camera, yaw_axes
from tvp_gpu_tools.geometry.shapes import BOX_CORNERS
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.sketch import Wireframe
from tvp_gpu_tools.tools.canvas import PALETTE, WHITE, Canvas, Colour
from tvp_gpu_tools.tools.readings import locate_and_draw

SIDE_PX = 1024
MOST_SIZES_SHOWN = 5
"""With more boxes than this, captions would hide the photo."""
EDGES = [(a, b) for a, b in itertools.combinations(range(8), 2) if (BOX_CORNERS[a] != BOX_CORNERS[b]).sum() == 1]
LEGEND = "W is across the front (the thick edge), dashed edges are at the back, and ? marks a size that was assumed."


def show(look: Look, kind: str, region: list[float] | None, things: list[Thing]) -> str:
    """Add a picture to the look, and say how to read it."""
    look.introduce(things)
    for thing in things:
        locate_and_draw(look, thing)
    if kind == "boxes" and not look.sketch:
        raise UserError("bad_input", "There are no boxes to draw; name some in objects.")
    if kind == "plan":
        picture, text = _plan(look)
    elif kind == "depth":
        depth_m = look.space.stage.depth_m * look.scale[0]
        near, far = np.quantile(depth_m, [0.01, 0.99])
        shades = (255 * np.clip(np.log(far / depth_m) / np.log(far / near + 1e-6), 0, 1)).astype(np.uint8)
        picture = _canvas(
            np.asarray(cv2.applyColorMap(shades, cv2.COLORMAP_TURBO)[..., ::-1], np.uint8), region
        ).finish()
        text = f"Depth, from {near:.1f} m (red) to {far:.1f} m (blue)."
    else:
        canvas = _canvas(look.scene.photo.pixels, region)
        text = _floor_grid(canvas, look) if kind == "floor" else LEGEND
        if kind == "crop":
            _ticks(canvas, look.frame, region)
            text = f"The ticks are pixels of the {look.frame.size[0]} x {look.frame.size[1]} photo."
        if things or kind != "crop":
            _marks(canvas, look)
        picture = canvas.finish()
    look.pictures.append(picture)
    return text


def annotated(look: Look, side_px: int = SIDE_PX) -> Pixels:
    """The photo with everything that the look has measured, enlarged to `side_px` if it is smaller."""
    canvas = _canvas(look.scene.photo.pixels, None, side_px)
    _marks(canvas, look)
    return canvas.finish()


def with_ticks(pixels: Pixels) -> Pixels:
    """The picture at its own size, with its pixel coordinates along the edges."""
    canvas, size = Canvas(pixels), (pixels.shape[1], pixels.shape[0])
    _ticks(canvas, Frame(size, size), None)
    return canvas.finish()


def enlarged(pixels: Pixels, boxes_xyxy: list[list[float]]) -> Pixels | None:
    """The part round some boxes, unless that is most of the picture."""
    corners, size = np.reshape(boxes_xyxy, (-1, 2)), np.array(pixels.shape[1::-1])
    margin = 0.15 * np.ptp(corners, axis=0).max() + 0.04 * size.max()
    region = np.clip([corners.min(0) - margin, corners.max(0) + margin], 0, size)
    is_small = np.ptp(region, axis=0).max() < 0.75 * size.max()
    return _canvas(pixels, region.ravel().tolist()).finish() if is_small else None


def _canvas(pixels: Pixels, region: list[float] | None, side_px: int = SIDE_PX) -> Canvas:
    height, width = pixels.shape[:2]
    left, top, right, bottom = (round(value) for value in region or (0, 0, width, height))
    part = pixels[top : max(bottom, top + 1), left : max(right, left + 1)]
    zoom = max(1.0, side_px / max(part.shape[:2]))
    return Canvas(
        np.asarray(cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC), np.uint8), (left, top), zoom
    )


def _round_step(rough: float) -> float:
    power = 10.0 ** math.floor(math.log10(rough))
    return min((1, 2, 5, 10), key=lambda each: abs(math.log(each * power / rough))) * power


def _ticks(canvas: Canvas, frame: Frame, region: list[float] | None) -> None:
    low, high = np.reshape(region or (0, 0, *frame.working_size), (2, 2)).astype(float)
    extent = max(high - low)
    step = max(1, round(_round_step(extent * frame.zoom / 10)))
    for axis in (0, 1):
        per_working = frame.size[axis] / frame.working_size[axis]
        inward = np.eye(2)[1 - axis] * extent / 90
        for value in range((int(low[axis] * per_working) // step + 1) * step, int(high[axis] * per_working), step):
            near, far = low.copy(), high.copy()
            near[axis] = far[axis] = value / per_working
            canvas.line(near, near + inward, WHITE)
            canvas.line(far, far - inward, WHITE)
            canvas.caption(near + inward * 2.6 + [0, extent / 85], str(value), WHITE, size=12)


def _marks(canvas: Canvas, look: Look) -> None:
    sketch, colours = look.sketch, itertools.cycle(PALETTE)
    labels = [wireframe.label for wireframe in sketch.wireframes.values()]
    for index, wireframe in enumerate(sketch.wireframes.values()):
        name = wireframe.label[:40]
        if labels.count(wireframe.label) > 1:
            name += f" {labels[: index + 1].count(wireframe.label)}"
        caption = name if len(labels) > MOST_SIZES_SHOWN else f"{name}\n{wireframe.sizes}"
        _wireframe(canvas, look.space.camera, wireframe, caption, next(colours))
    for (left, top, right, bottom), caption in sketch.outlines.items():
        colour, corners = next(colours), [(left, top), (right, top), (right, bottom), (left, bottom)]
        for start, end in itertools.pairwise([*corners, corners[0]]):
            canvas.line(start, end, colour, 1 if sketch.wireframes else 2)
        if not sketch.wireframes:
            canvas.keep_clear(corners)
            canvas.caption(((left + right) / 2, top), caption, colour)
    for ends, caption in sketch.spans.values():
        camera = look.space.camera
        _line_3d(canvas, camera, ends, WHITE, 3)
        canvas.caption(camera.project(ends).mean(0), caption, WHITE)
    for pixel, caption in sketch.dots.items():
        canvas.dot(pixel, WHITE)
        canvas.caption(np.subtract(pixel, (0, 6)), caption, WHITE)


def _wireframe(canvas: Canvas, camera: Camera, wireframe: Wireframe, caption: str, colour: Colour) -> None:
    box = wireframe.box
    corners = box.place()
    eye = box.axes @ (camera.position - box.center_m) / box.sides_m
    for a, b in EDGES:
        middle = (BOX_CORNERS[a] + BOX_CORNERS[b]) / 2 - [0, 0.5, 0]
        # An edge shows if the camera is outside either of the two faces that meet in it.
        hidden = not (np.sign(middle) * eye > 0.5).any()
        _line_3d(canvas, camera, corners[[a, b]], colour, 4 if (a, b) == (0, 1) else 1 if hidden else 2, dashed=hidden)
    for pixel in wireframe.hints_px:
        canvas.dot(pixel, colour)
    seen = np.clip(camera.project(corners), 0, camera.size)
    canvas.keep_clear(seen)
    canvas.caption((seen[:, 0].mean(), seen[:, 1].min()), caption, colour)


def _line_3d(canvas: Canvas, camera: Camera, ends: Floats, colour: Colour, width: int, *, dashed: bool = False) -> None:
    depths = camera.in_camera_frame(ends)[:, 2]
    near = 0.02 * np.abs(depths).max()
    if depths.max() > near:
        if depths.min() < near:
            crossing = ends[0] + (ends[1] - ends[0]) * (near - depths[0]) / (depths[1] - depths[0])
            ends = np.array([ends[depths.argmax()], crossing])
        start, end = camera.project(ends)
        canvas.line(start, end, colour, width, dashed=dashed)


def _floor_grid(canvas: Canvas, look: Look) -> str:
    stage, scale = look.space.stage, float(look.scale[0])
    step_m = _round_step(float(np.median(stage.depth_m)) * scale / 6)
    reach = min(40, math.ceil(np.quantile(stage.depth_m, 0.9) * scale / step_m))
    across, _, back = yaw_axes(np.array(stage.room_yaw)) * step_m / scale
    for index, (along, aside) in itertools.product(range(-reach, reach + 1), ((across, back), (back, across))):
        _line_3d(canvas, stage.camera, index * aside + np.array([[-reach], [reach]]) * along, PALETTE[1], 1)
    return f"The floor in squares of {step_m:g} m, drawn through whatever stands on it."


def _plan(look: Look) -> tuple[Pixels, str]:
    stage, scale = look.space.stage, float(look.scale[0])
    pixels = np.mgrid[: stage.camera.size[0] : 3, : stage.camera.size[1] : 3].reshape(2, -1).T
    points = stage.camera.lift(pixels + 0.5, stage.depth_at(pixels))
    feet = [wireframe.box.place()[:4, ::2] * [1, -1] for wireframe in look.sketch.wireframes.values()]
    shown = np.concatenate([np.quantile(points[:, ::2] * [1, -1], [0.02, 0.98], axis=0), np.zeros((1, 2)), *feet])
    side = 1.2 * np.ptp(shown, axis=0).max()
    origin, zoom = (shown.min(0) + shown.max(0) - side) / 2, 768 / side

    picture = np.full((768, 768, 3), 40, np.uint8)
    at = ((points[:, ::2] * [1, -1] - origin) * zoom).astype(int)
    order = np.argsort(points[:, 1])
    order = order[((at[order] >= 0) & (at[order] < 767)).all(-1) & (points[order, 1] < 1.2 * stage.camera.height_m)]
    for dx, dy in itertools.product((0, 1), repeat=2):
        picture[at[order, 1] + dy, at[order, 0] + dx] = look.scene.photo.pixels[pixels[order, 1], pixels[order, 0]]

    canvas, step_m = Canvas(picture, origin, zoom), _round_step(side * scale / 8)
    for line in np.arange(-30, 31) * step_m / scale:
        canvas.line((line, origin[1]), (line, origin[1] + side), (90, 90, 90), 1)
        canvas.line((origin[0], line), (origin[0] + side, line), (90, 90, 90), 1)
    for corners, wireframe, colour in zip(
        feet, look.sketch.wireframes.values(), itertools.cycle(PALETTE), strict=False
    ):
        for index in range(4):
            canvas.line(corners[index], corners[(index + 1) % 4], colour, 2 if index else 4)
        canvas.caption(corners.mean(0), wireframe.label[:40], colour)
    canvas.dot((0, 0), WHITE)
    canvas.caption((0, -side / 80), "camera", WHITE)
    return canvas.finish(), f"A plan from above in squares of {step_m:g} m; an object's thick edge is its front."
