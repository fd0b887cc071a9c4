"""Pixel coordinates, in a margin on the right and below, where they cover nothing and move no pixel."""

import math

import numpy as np
from PIL import Image, ImageDraw

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.tools.canvas import INK, WHITE, font

RIGHT_PX, BELOW_PX = 32, 16
"""With the widest working copy, this is still short of the size at which a client shrinks a picture."""
LEAST_APART_PX = 32
MOST_NUMBERS = 16


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= least)


def ticked_size(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] + RIGHT_PX, size[1] + BELOW_PX


def between_numbers(size: tuple[int, int], share: float) -> tuple[float, float]:
    """A free place in a whole photo's right margin, at most this share of the way down if there is one."""
    step = _step(size, 1.0)
    return size[0] + RIGHT_PX / 2 + 2, min((max(1, round(share * size[1] / step)) - 0.5) * step, size[1])


def ticked(pixels: Pixels, region: Floats) -> Pixels:
    """`region` is the picture's top left and bottom right corners, in the coordinates to show."""
    width, height = size = pixels.shape[1], pixels.shape[0]
    sheet = Image.new("RGB", ticked_size(size), WHITE)
    sheet.paste(Image.fromarray(pixels))
    draw, zooms = ImageDraw.Draw(sheet), size / (region[1] - region[0])
    step = _step(size, zooms.max())
    minor = max(1, step // (2 if str(step)[0] == "2" else 5))
    for axis, (low, high) in enumerate(region.T):
        for value in range(max(0, math.ceil(low / minor)) * minor, math.ceil(high), minor):
            at, is_numbered = int((value - low) * zooms[axis]), value % step == 0
            length = 3 if is_numbered else 1
            if axis == 0:
                draw.line((at, height, at, height + length), INK)
            else:
                draw.line((width, at, width + length, at), INK)
            if not is_numbered:
                continue
            if axis == 0:
                half = draw.textlength(str(value), font(12)) / 2
                draw.text((max(at + 0.5, half), height + 14), str(value), INK, font(12), "ms")
            else:
                draw.text((width + 5, max(at, 6)), str(value), INK, font(12 if value < 1000 else 11), "lm")
            for offset, colour in enumerate((WHITE, INK)):
                draw.line((at + offset, 0, at + offset, 2) if axis == 0 else (0, at + offset, 2, at + offset), colour)
    return np.asarray(sheet)


def _step(size: tuple[int, int], zoom: float) -> int:
    return round(round_step(max(1, max(LEAST_APART_PX, max(size) / MOST_NUMBERS) / zoom)))
