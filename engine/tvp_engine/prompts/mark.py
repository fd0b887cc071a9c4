"""Which coordinates a model points in.

Some give places on a grid of 0 to 1000 across the picture whatever they are asked, and such numbers often pass for
pixels. So a square is drawn where no text says, and the box that the model gives for it tells which it uses.
"""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PIL import ImageDraw
from PIL.JpegImagePlugin import JpegImageFile

from tvp_engine.values.objects import Objects
from tvp_gpu_tools.tools.ticks import between_numbers, ticked_size

GRID = 1000
DOWN, HALF_SIDE_PX = 0.8, 9
"""The square is in the ticks' right margin, where it covers nothing. That is far from the origin, so that pixels and
the grid differ most, and this far down it is off the diagonal, so that swapped axes show."""
TOLERANCE = 0.06
"""How far, as a share of the long side, a mark given by eye may be off."""
ASK_FOR_MARK = 'give "mark", the bbox of the magenta square, in the same coordinates as your objects'

Size = tuple[int, int]


@dataclass(frozen=True)
class Scale:
    """Pixels in one of a model's units."""

    x: float = 1
    y: float = 1

    @staticmethod
    def of_grid(size: Size) -> "Scale":
        return Scale(size[0] / GRID, size[1] / GRID)

    def in_pixels(self, place: list[float]) -> list[float]:
        return [round(value * (self.y if index % 2 else self.x), 1) for index, value in enumerate(place)]


PIXELS = Scale()


def mark_xyxy(size: Size) -> list[float]:
    x, y = between_numbers(size, DOWN)
    return [x - HALF_SIDE_PX, y - HALF_SIDE_PX, x + HALF_SIDE_PX, y + HALF_SIDE_PX]


def with_mark(jpeg: bytes, size: Size) -> bytes:
    """For a photo of this size, with its ticks."""
    picture, buffer = JpegImageFile(io.BytesIO(jpeg)), io.BytesIO()
    ImageDraw.Draw(picture).rectangle(mark_xyxy(size), outline="magenta", width=3)
    picture.save(buffer, "JPEG", quality="keep")
    return buffer.getvalue()


def scale_of(mark: list[float], size: Size, shown_size: Size) -> Scale:
    """The grid spans all that was shown, unless the model left out the relay's strip, or the ticks' margin too."""

    def miss_px(scale: Scale) -> float:
        left, top, right, bottom = scale.in_pixels(mark)
        return math.dist(((left + right) / 2, (top + bottom) / 2), between_numbers(size, DOWN))

    best = min((PIXELS, *map(Scale.of_grid, (shown_size, ticked_size(size), size))), key=miss_px)
    if miss_px(best) > TOLERANCE * max(ticked_size(size)):
        raise ValueError(
            '"mark" is not where the magenta square is; give it and every other place in pixels of the '
            f"{size[0]} x {size[1]} picture, x before y"
        )
    return best


def with_places(objects: Any, change: Callable[[list[float]], list[float]]) -> Any:
    """In a reply's objects, every list of two or four numbers is a point or a box."""
    if isinstance(objects, dict):
        return {name: with_places(value, change) for name, value in objects.items()}
    if not isinstance(objects, list):
        return objects
    if len(objects) in (2, 4) and all(str(each).replace(".", "", 1).lstrip("-").isdecimal() for each in objects):
        return change([float(each) for each in objects])
    return [with_places(each, change) for each in objects]


def places_in(objects: Objects) -> list[list[float]]:
    found: list[list[float]] = []

    def note(place: list[float]) -> list[float]:
        found.append(place)
        return place

    with_places(objects, note)
    return found
