"""Enlarged parts of a photo, bright enough to find a corner in."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from tvp_gpu_tools.contract.arrays import Pixels
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.canvas import INK, WHITE, Canvas, font
from tvp_gpu_tools.tools.overlay import colour_of
from tvp_gpu_tools.tools.ticks import ticked

TILE_PX, TITLE_PX = 160, 18
GUTTER_PX = 8
"""Keeps a tile's numbers nearer to it than to the next."""
TILE_SHARE = 1 / 16
"""Of the photo's long side: wide enough to hold the corner that a mark has missed."""
DARK, DARK_TO, BRIGHT_TO = 0.25, 0.33, 0.8
"""The darkest quarter of a picture is lifted to the first of these shares of white, and its brightest to the second."""
MOST_GAIN, LEAST_GAMMA = 5.0, 0.5
"""More would show only noise."""


def lifted(pixels: Pixels) -> Pixels:
    """Never darker, and unchanged if it is well lit."""
    sample = pixels[::2, ::2]
    dark, bright = max(np.quantile(sample.mean(-1), DARK), 1) / 255, max(np.quantile(sample.max(-1), 0.995), 1) / 255
    if dark >= DARK_TO:
        return pixels
    gain = np.clip(BRIGHT_TO / bright, 1, MOST_GAIN)
    gamma = np.clip(np.log(DARK_TO) / np.log(gain * dark), LEAST_GAMMA, 1)
    levels = 255 * np.minimum(gain * np.arange(256) / 255, 1) ** gamma
    return np.asarray(levels.round().astype(np.uint8)[pixels])


def part_of(pixels: Pixels, region: ArrayLike | None, side_px: int, *, lift: bool = False) -> Canvas:
    """A region, or else the whole, enlarged to `side_px` if it is smaller."""
    size = np.array(pixels.shape[1::-1])
    low, high = np.reshape((0, 0, *size) if region is None else region, (2, 2)).round().astype(int)
    left, top = np.clip(low, 0, size - 1).tolist()
    part = pixels[top : max(high[1], top + 1), left : max(high[0], left + 1)]
    zoom = max(1.0, side_px / max(part.shape[:2]))
    large = cv2.resize(lifted(part) if lift else part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    return Canvas(np.asarray(large, np.uint8), (left, top), zoom)


def with_frame_ticks(canvas: Canvas, look: Look) -> Pixels:
    """Finished, with ticks in the caller's pixels."""
    return ticked(canvas.finish(), canvas.region * look.frame.size / look.frame.working_size)


def round_boxes(size: tuple[int, int], corners: ArrayLike) -> np.ndarray:
    """The region that holds these corners, with some of what is round them."""
    corners = np.reshape(corners, (-1, 2))
    margin = 0.08 * np.ptp(corners, axis=0).max() + 0.03 * max(size)
    return np.asarray(np.clip([corners.min(0) - margin, corners.max(0) + margin], 0, size))


def tile(look: Look, name: str) -> Pixels:
    """The photo round a surveyed point, under its name and pixel. Four arms point at the mark and leave it bare."""
    photo, pixel = look.scene.photo, np.array(look.space.survey.points[name].pixel)
    side = min(max(16, round(TILE_SHARE * max(photo.size))), *photo.size)
    corner = np.clip((pixel - side / 2).round(), 0, np.subtract(photo.size, side))
    canvas, colour = part_of(photo.pixels, [corner, corner + side], TILE_PX, lift=True), colour_of(look, name)
    for way in np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * side / TILE_PX:
        canvas.line(pixel + 7 * way, pixel + 17 * way, colour, 2)
    picture = with_frame_ticks(canvas, look)
    sheet = Image.new("RGB", (picture.shape[1] + GUTTER_PX, picture.shape[0] + TITLE_PX), WHITE)
    sheet.paste(Image.fromarray(picture), (0, TITLE_PX))
    draw, (x, y) = ImageDraw.Draw(sheet), pixel * look.frame.size / look.frame.working_size
    draw.rectangle((0, 0, TILE_PX - 1, TITLE_PX - 1), INK)
    place = f"[{round(x, 1):g}, {round(y, 1):g}]"
    title, size = f"{name} {place}", 14
    while size > 10 and draw.textlength(title, font(size)) > TILE_PX - 4:
        size -= 1
    while name and draw.textlength(title, font(size)) > TILE_PX - 4:
        name = name[:-1]
        title = f"{name}.. {place}"
    draw.text((3, TITLE_PX / 2), title, colour, font(size), "lm")
    return np.asarray(sheet)
