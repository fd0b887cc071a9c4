"""A page to hand to someone: dimension lines on a picture, above a title and notes."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.tools.canvas import INK, WHITE, Canvas, Colour, caption_font

BY = " \N{MULTIPLICATION SIGN} "
GREY = (95, 95, 102)
MARGIN_PX, TITLE_SIZE, NOTE_SIZE = 20, 24, 15
ARROW_PX = np.array([14, 4.5])


def dimension(canvas: Canvas, path: Floats, text: str, colour: Colour, size: int) -> None:
    """A line with an arrow at each end, and its figure on it."""
    canvas.path(path, colour, 2)
    for tip, inner in (path[:2], path[:-3:-1]):
        along, (length, half) = unit(inner - tip), ARROW_PX / canvas.zoom
        across = along[::-1] * [1, -1]
        canvas.solid(np.array([tip, *(tip + length * along + side * half * across for side in (1, -1))]), colour)
    shown = [point for point in np.linspace(path[0], path[-1], 21) if canvas.shows(point)]
    if shown:
        canvas.tag(np.mean(shown, 0), text, size)


def titled(picture: Pixels, title: str, notes: list[str]) -> Pixels:
    height, width = picture.shape[:2]
    rows = [(line, TITLE_SIZE, INK) for line in _wrapped(title, TITLE_SIZE, width)]
    rows += [(line, NOTE_SIZE, GREY) for note in notes for line in _wrapped(note, NOTE_SIZE, width)]
    tops = height + MARGIN_PX * 0.7 + np.cumsum([0, *(1.45 * size for _, size, _ in rows)])
    page = Image.new("RGB", (width, round(tops[-1] + MARGIN_PX * 0.6)), WHITE)
    page.paste(Image.fromarray(picture))
    for (line, size, colour), top in zip(rows, tops, strict=False):
        ImageDraw.Draw(page).text((MARGIN_PX, top), line, colour, caption_font(size))
    return np.asarray(page)


def _wrapped(text: str, size: int, width_px: int) -> list[str]:
    font, room_px = caption_font(size), width_px - 2 * MARGIN_PX
    letters = int(len(text) * room_px / font.getlength(text))
    while max(map(font.getlength, lines := textwrap.wrap(text, letters))) > room_px:
        letters -= 1
    return lines
