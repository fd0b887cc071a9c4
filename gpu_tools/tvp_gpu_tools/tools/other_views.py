"""The other photos as a reader is shown them, with what was measured as it was found there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arguments import Spot
from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.geometry.other_outlines import Viewpoint
from tvp_gpu_tools.geometry.sighting import Sighting
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.pairing import View, name_of
from tvp_gpu_tools.tools.canvas import CYAN, ORANGE, WHITE, Canvas
from tvp_gpu_tools.tools.close_ups import part_of
from tvp_gpu_tools.tools.overlay import EDGES, colour_of, names_of, span_colours

WIDTH_PX, TILE_PX = 1024, 128
TILE_SHARE = 1 / 16
"""Of a photo's long side."""
MOST_POINTS = WIDTH_PX // TILE_PX
HOW = {"found": "", "said": " (as marked)", "likely": " (unsure)"}
LEGEND = (
    "If other photos were of use, the last picture has them with the boxes and the points as they were found there. "
    "Below is a column of close-ups for each point, the first photo's on top. Its rings should be on one spot; if "
    "not, give that point's other_pixels."
)


@dataclass(frozen=True)
class Listed:
    name: str
    size: tuple[int, int]
    is_unplaced: bool
    """Whether marks might yet make it of use."""


def listed(look: Look) -> list[Listed]:
    others = look.space.others
    return [
        Listed(
            name_of(number), photo.size, others is not None and Caveat("no_overlap", name_of(number)) in others.caveats
        )
        for number, photo in enumerate(others.photos if others else ())
    ]


def as_found(look: Look) -> list[Pixels]:
    """One picture, or none if no other photo was used."""
    space = look.space
    if not (look.sketch.marks_px or look.sketch.wireframes) or not (cameras := space.other_cameras):
        return []
    views = [view for view, _ in cameras]
    pixels = [*dict.fromkeys(map(tuple, look.sketch.marks_px))]
    found = {pixel: space.sightings(Spot(pixel=list(pixel))) for pixel in pixels}
    across = min(len(views), 2)
    panels = [
        _panel(look, *camera, {pixel: each[row] for pixel, each in found.items()}, WIDTH_PX // across)
        for row, camera in enumerate(cameras)
    ]
    rows = [_in_a_row(panels[start : start + across]) for start in range(0, len(panels), across)]
    if not pixels:
        return [np.vstack(rows)]
    shown = [*enumerate(pixels[:MOST_POINTS], 1)]
    rows.append(_in_a_row([_tile(look.scene.photo.pixels, np.array(pixel), number) for number, pixel in shown]))
    for row, view in enumerate(views):
        sightings = [(number, found[pixel][row]) for number, pixel in shown]
        rows.append(
            _in_a_row([_tile(view.photo.pixels, each.pixel if each else None, number) for number, each in sightings])
        )
    return [np.vstack(rows)]


def _panel(
    look: Look, view: View, viewpoint: Viewpoint, found: dict[tuple[float, ...], Sighting | None], width_px: int
) -> Pixels:
    zoom = width_px / max(view.photo.size)
    size = [math.floor(side * zoom) for side in view.photo.size]
    pixels = cv2.resize(view.photo.pixels, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    canvas = Canvas(np.asarray(pixels, np.uint8), zoom=zoom)
    canvas.caption((0, 0), name_of(view.number), WHITE)
    for name, wireframe in zip(names_of(look.sketch), look.sketch.wireframes.values(), strict=True):
        for ends in wireframe.box.place()[EDGES]:
            if (viewpoint.depths_m(ends) > 0).all():
                canvas.path(viewpoint.project(np.linspace(ends[0], ends[1], 8)), colour_of(look, name))
    for span, colour in zip(look.sketch.spans.values(), span_colours(look.sketch), strict=True):
        start, end = (found.get(tuple(mark or ())) for mark in span.marks_px)
        if start and end:
            canvas.line(start.pixel, end.pixel, colour)
            canvas.caption((start.pixel + end.pixel) / 2, span.caption, colour, 14)
    for number, each in enumerate(found.values(), 1):
        if each:
            colour = CYAN if each.is_clear else ORANGE
            canvas.ring(each.pixel, colour)
            canvas.caption(each.pixel, f"{number}{HOW[each.how]}", colour, 14)
    return canvas.finish()


def _tile(pixels: Pixels, at: Floats | None, number: int) -> Pixels:
    if at is None:
        canvas = Canvas(np.full((TILE_PX, TILE_PX, 3), 230, np.uint8))
        canvas.caption((0, 0), f"{number}: not found", ORANGE, 12)
        return canvas.finish()
    size = np.array(pixels.shape[1::-1])
    side = min(max(16, round(TILE_SHARE * size.max())), size.min(), TILE_PX)
    corner = np.clip((at - side / 2).round(), 0, size - side)
    canvas = part_of(pixels, [corner, corner + side], TILE_PX, lift=True)
    canvas.ring(at, CYAN)
    canvas.caption(corner, str(number), CYAN, 12)
    return canvas.finish()


def _in_a_row(parts: list[Pixels]) -> Pixels:
    row, left = np.full((max(map(len, parts)) + 2, WIDTH_PX, 3), 255, np.uint8), 0
    for part in parts:
        row[: len(part), left : left + part.shape[1] - 2] = part[:, :-2]
        left += part.shape[1]
    return row
