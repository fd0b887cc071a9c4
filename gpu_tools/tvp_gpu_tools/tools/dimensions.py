"""An object in its photo with dimension lines, as for a listing."""

import re

import cv2
import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import caveats_in_words, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.contract.sizes import Units
from tvp_gpu_tools.contract.units import on_label, together
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import Camera, unit
from tvp_gpu_tools.geometry.evidence import cells
from tvp_gpu_tools.geometry.sight_lines import in_picture
from tvp_gpu_tools.scene.hints import shape_of
from tvp_gpu_tools.scene.look import Located, Look
from tvp_gpu_tools.scene.typical import SIDES
from tvp_gpu_tools.tools import bearing
from tvp_gpu_tools.tools.canvas import WHITE
from tvp_gpu_tools.tools.close_ups import part_of
from tvp_gpu_tools.tools.sheet import BY, dimension, titled

SIDE_PX = 1024
MOST_OBJECTS = 3
ROUND = ("cylinder", "disc", "round", "dish")
SHOP_ORDER = (0, 2, 1)
STAND_OFF, AROUND = 0.07, 0.16
"""Of the object's size in the picture: how far a line is from its edge, and how much is shown round the lines."""
SHORTEST = 0.12
"""Of that size. A side that looks shorter, being thin or seen end-on, is only in the title."""
LEAST_SHOWN, SQUAREST = 0.35, 0.75
"""The least share of the photo that is enlarged, and the least ratio of a part's sides."""


def dimensions(look: Look, things: list[Thing], region: list[float] | None, units: Units) -> str:
    if not 0 < len(things) <= MOST_OBJECTS:
        raise UserError(
            "bad_input", f"A picture of dimensions takes 1 to {MOST_OBJECTS} objects; name them in objects."
        )
    look.introduce(things)
    return " ".join(_draw(look, look.locate(thing), region, units) for thing in things)


def _draw(look: Look, found: Located, region: list[float] | None, units: Units) -> str:
    camera, photo, sides_m = look.space.camera, look.scene.photo, found.boxes.sides_m
    outline = np.reshape(found.thing.bbox or [], (2, 2))
    size_px = float(np.ptp(outline, axis=0).max())
    is_guess = (found.fit.assumed | found.fit.cut_sides) & (np.ptp(sides_m, axis=0) > 0)
    ends_m = np.array([interval(draws) for draws in sides_m.T])
    doubts_m = np.ptp(ends_m, axis=1)
    figures = [
        f"{side[0].upper()} {'≈ ' * int(guessed)}{on_label(size_m, units, doubt_m)}"
        for side, guessed, size_m, doubt_m in zip(SIDES, is_guess, sides_m[0], doubts_m, strict=True)
    ]
    off_px = cv2.distanceTransform((~look.scene.outline(outline.ravel())[0]).astype(np.uint8), cv2.DIST_L2, 3)
    box = found.fit.box
    if shape_of(found.thing) in ROUND and np.isclose(box.sides_m[0], box.sides_m[2], rtol=0.04):
        rightwards = camera.axes[:, 0]  # It has no front, so its lines may as well be square to the picture.
        box = Box(box.base_m, box.sides_m, np.arctan2(rightwards[2], rightwards[0]))
    lines = {axis: line for axis in range(3) if (line := _line(camera, box, axis, size_px, off_px))}

    shown = np.vstack([outline, *(path for path, _ in lines.values())])
    canvas = part_of(photo.pixels, region or _framing(shown, size_px, photo.size), SIDE_PX)
    for axis, (path, witnesses) in lines.items():
        for witness in witnesses:
            canvas.path(witness, WHITE, 1)
        dimension(canvas, path, figures[axis], WHITE, 24)

    label = " ".join(found.thing.label.split())
    name = re.sub(r"\btv\b", "TV", label[0].upper() + label[1:], flags=re.IGNORECASE)
    title = f"{name}:  {f' {BY} '.join(figures[axis] for axis in SHOP_ORDER)}"
    ranges = [
        f"{SIDES[axis]} {together((on_label(end, units, doubts_m[axis]) for end in ends_m[axis]), ' to ')}"
        for axis in SHOP_ORDER
        if doubts_m[axis]
    ]
    notes = [f"Measured from a photo. 90% ranges: {', '.join(ranges)}."] if ranges else []
    notes += ["≈ marks a side that the photo does not show whole."] * bool(is_guess.any())
    look.pictures.append(titled(canvas.finish(), title, notes))
    caveats = caveats_in_words(joined(*(bearing.on_side(look, found, side) for side in SIDES)))
    return " ".join(" ".join([f"{title}.", *notes[:1], caveats]).split())


def _line(
    camera: Camera, box: Box, axis: int, size_px: float, off_px: np.ndarray
) -> tuple[Floats, list[Floats]] | None:
    """Beside the best of the four edges along this axis, with the two lines that lead from the edge to it.

    The best is in view, on the box's outline, low rather than high, and near the object, from which `off_px` is each
    pixel's distance. So a chair's height is drawn at its back.
    """
    others = [each for each in range(3) if each != axis]
    eye = box.axes @ (camera.position - box.center_m) / box.sides_m
    choices = []
    for signs in np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]):
        ends = np.zeros((2, 3))
        ends[:, axis], ends[:, others] = (-0.5, 0.5), signs / 2
        edge = box.center_m + (ends * box.sides_m) @ box.axes
        faces_seen = int((signs * eye[others] > 0.5).sum())
        if not faces_seen or not len(seen := in_picture(camera, edge)):
            continue
        along = seen[-1] - seen[0]
        outwards = unit(along[::-1] * [1, -1])
        outwards *= np.sign((seen.mean(0) - camera.project(box.center_m)) @ outwards) or 1
        shift = STAND_OFF * size_px * outwards
        inside = np.mean(((seen + shift > 0) & (seen + shift < camera.size)).all(-1))
        if inside < 0.7:  # There is no room beside it, so the line lies on the object.
            shift = -shift / 2
        whole = np.linalg.norm(along) / np.linalg.norm(np.diff(camera.project(edge), axis=0))
        length = np.linalg.norm(along) / size_px
        merit = 2 * (faces_seen == 1) + 2 * inside + 4 * whole + 1.5 * (axis != 1 and ends[0, 1] < 0) + 3 * length
        merit -= 12 * off_px[cells(seen[[0, -1]], camera.size)].max() / size_px
        if length > SHORTEST:
            choices.append((merit, seen + shift, [end + np.outer([0.15, 1.25], shift) for end in seen[[0, -1]]]))
    return max(choices, key=lambda each: each[0])[1:] if choices else None


def _framing(shown: Floats, size_px: float, size: tuple[int, int]) -> Floats:
    sides = np.ptp(shown, axis=0) + 2 * AROUND * size_px
    sides = np.minimum(np.maximum(sides, max(SQUAREST * sides.max(), LEAST_SHOWN * min(size))), size)
    corner = np.clip((shown.min(0) + shown.max(0) - sides) / 2, 0, size - sides)
    return np.array([corner, corner + sides])
