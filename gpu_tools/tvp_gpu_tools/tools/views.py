"""Pictures that show at a glance whether a measurement is right."""

import math

import cv2
import numpy as np

from tvp_gpu_tools.contract.arguments import Spot, Thing
from tvp_gpu_tools.contract.arrays import Pixels
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.canvas import WHITE, Canvas
from tvp_gpu_tools.tools.close_ups import part_of, round_boxes, tile, with_frame_ticks
from tvp_gpu_tools.tools.overlay import draw_floor, draw_horizon, draw_measured, draw_survey
from tvp_gpu_tools.tools.plan import plan
from tvp_gpu_tools.tools.readings import locate_and_draw
from tvp_gpu_tools.tools.ticks import ticked

SIDE_PX, PLAN_PX = 1024, 768
SHEET_PLAN_PX, SHEET_PART_PX = 480, 756
MOST_TILES = 16
LEAST_ZOOM = 1.2
"""A part that cannot be enlarged by this much shows nothing that the photo does not."""
LEGEND = "W is across the front (the thick edge), dashed edges are at the back, and ? marks a size that was assumed."
RINGS = "Rings are surveyed points, red if in an outvoted tie."
REVIEW_LEGEND = (
    "The first picture is the photo with what was measured, the horizon (dashed orange), a grid on the floor, and a "
    "ring at each surveyed point, red if it is in an outvoted tie. The second, if there is one, has brightened "
    "close-ups (four arms point at each mark; the ticks right of and below each are the photo's pixels) and a plan "
    "from above."
)


def show(look: Look, kind: str, region: list[float] | None, things: list[Thing]) -> str:
    """Add a picture to the look, and say how to read it."""
    look.introduce(things)
    for thing in things:
        locate_and_draw(look, thing)
    if kind == "plan":
        picture, step_m = plan(look, float(look.scale[0]), (PLAN_PX, PLAN_PX))
        text = f"A plan from above in squares of {step_m:g} m; an object's thick edge is its front."
    elif kind == "depth":
        picture, text = _depth(look, region)
    elif kind == "boxes":
        picture, text = _boxes(look, region), LEGEND
    elif kind == "floor":
        picture, text = _floor(look, region)
    else:
        picture = _crop(look, region, is_measured=bool(things))
        text = f"The ticks are pixels of the {look.frame.size[0]} x {look.frame.size[1]} photo; dark parts are lifted."
    look.pictures.append(picture)
    return f"{text} {RINGS}" if look.space.survey.points and kind not in ("depth", "boxes") else text


def annotated(look: Look, side_px: int = SIDE_PX) -> Pixels:
    """The photo with everything that the look has measured, enlarged to `side_px` if it is smaller."""
    canvas = part_of(look.scene.photo.pixels, None, side_px)
    draw_measured(canvas, look)
    return canvas.finish()


def with_ticks(pixels: Pixels) -> Pixels:
    """The picture at its own size, with its pixel coordinates in a margin on the right and below."""
    return ticked(pixels, np.array([(0, 0), pixels.shape[1::-1]], float))


def for_review(look: Look) -> list[Pixels]:
    """The photo with all that is known of it, then a sheet of close-ups and a plan if there is anything to put on it.

    See `REVIEW_LEGEND`.
    """
    sketch, space, canvas = look.sketch, look.space, Canvas(look.scene.photo.pixels)
    is_in_3d = bool(space.survey.points or sketch.wireframes or sketch.spans or sketch.dots)
    if space.gauged and not sketch.wireframes:  # Its own outline shows the plane, with no depth map.
        is_in_3d = len(space.survey.points) > 2
    scale = _scale(look) if is_in_3d else 1.0
    if is_in_3d:
        draw_floor(canvas, space, scale, 0.3)
        draw_horizon(canvas, space.camera)
    draw_measured(canvas, look, with_survey=True)
    is_a_count = sketch.outlines and not sketch.marks_px
    panels = _tiles(look) if space.survey.points and not is_a_count else _round_the_objects(look)
    if is_in_3d:
        height = max([SHEET_PLAN_PX, *(len(panel) for panel in panels)])
        panels.append(plan(look, scale, (SHEET_PLAN_PX, height))[0])
    return [with_ticks(canvas.finish()), *([_side_by_side(panels)] if panels else [])]


def _scale(look: Look) -> float:
    """A reference that was refused has already failed the program, which can still be reviewed."""
    try:
        return float(look.scale[0])
    except UserError:
        return float(look.space.doubt.scale[0])


def _tiles(look: Look) -> list[Pixels]:
    """Columns of close-ups. Those that bear most on the answer come first, then the newest, in case of too many."""
    space, survey = look.space, look.space.survey
    measured = [space.name_of(Spot(pixel=pixel)) for pixel in look.sketch.marks_px]
    outvoted = [name for tie in space.outvoted for name in tie.points]
    of_known_lengths = [name for span in survey.lengths for name in span.between]
    ranked = dict.fromkeys([*measured, *outvoted, *of_known_lengths, *reversed(survey.points)])
    names = [name for name in ranked if name and name in survey.points]
    tiles = [tile(look, name) for name in names[:MOST_TILES]]
    columns = math.ceil(len(tiles) / (4 if len(tiles) > 12 else 3))
    return [np.vstack(tiles[column::columns]) for column in range(columns)]


def _round_the_objects(look: Look) -> list[Pixels]:
    sketch, photo = look.sketch, look.scene.photo
    boxes = [look.space.camera.project(wireframe.box.place()) for wireframe in sketch.wireframes.values()]
    corners = [np.asarray(each).reshape(-1, 2) for each in (*boxes, *sketch.outlines, *sketch.marks_px)]
    if not corners:
        return []
    region = round_boxes(photo.size, np.clip(np.vstack(corners), 0, photo.size))
    if np.ptp(region, axis=0).max() * LEAST_ZOOM > SHEET_PART_PX:
        return []
    return [with_frame_ticks(part_of(photo.pixels, region, SHEET_PART_PX, lift=True), look)]


def _side_by_side(panels: list[Pixels]) -> Pixels:
    height = max(map(len, panels))
    return np.hstack(
        [cv2.copyMakeBorder(each, 0, height - len(each), 0, 0, cv2.BORDER_CONSTANT, value=WHITE) for each in panels]
    )


def _crop(look: Look, region: list[float] | None, *, is_measured: bool) -> Pixels:
    canvas = part_of(look.scene.photo.pixels, region, SIDE_PX, lift=True)
    if is_measured:
        draw_measured(canvas, look, with_survey=True)
    else:
        draw_survey(canvas, look)
    return with_frame_ticks(canvas, look)


def _boxes(look: Look, region: list[float] | None) -> Pixels:
    if not look.sketch:
        raise UserError("bad_input", "There are no boxes to draw; name some in objects.")
    canvas = part_of(look.scene.photo.pixels, region, SIDE_PX)
    draw_measured(canvas, look)
    return canvas.finish()


def _floor(look: Look, region: list[float] | None) -> tuple[Pixels, str]:
    canvas = part_of(look.scene.photo.pixels, region, SIDE_PX, lift=True)
    step_m = draw_floor(canvas, look.space, float(look.scale[0]), 0.7)
    draw_horizon(canvas, look.space.camera)
    draw_measured(canvas, look, with_survey=True)
    text = f"The floor in squares of {step_m:g} m, drawn through whatever stands on it, and the horizon, dashed."
    return canvas.finish(), text


def _depth(look: Look, region: list[float] | None) -> tuple[Pixels, str]:
    depth_m = look.space.stage.depth_m * look.scale[0]
    near, far = np.quantile(depth_m, [0.01, 0.99])
    shades = (255 * np.clip(np.log(far / depth_m) / np.log(far / near + 1e-6), 0, 1)).astype(np.uint8)
    coloured = np.asarray(cv2.applyColorMap(shades, cv2.COLORMAP_TURBO)[..., ::-1], np.uint8)
    return part_of(coloured, region, SIDE_PX).finish(), f"Depth, from {near:.1f} m (red) to {far:.1f} m (blue)."
