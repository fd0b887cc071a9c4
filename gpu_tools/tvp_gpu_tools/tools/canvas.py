"""Lines and captions that stay legible on any photo. Pixel (0, 0) is the square from (0, 0) to (1, 1)."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from tvp_gpu_tools.contract.arrays import Floats, Pixels

Colour = tuple[int, int, int]
WHITE, INK = (255, 255, 255), (20, 20, 24)
RED, CYAN, ORANGE = (255, 70, 70), (64, 224, 255), (255, 159, 64)
PALETTE = [
    (255, 214, 10),
    (255, 122, 200),
    (130, 245, 110),
    ORANGE,
    (190, 170, 255),
    (90, 255, 200),
    (120, 170, 255),
]
"""Red and cyan are kept for the survey."""
DASH_PX = 7
FRACTION_BITS = 4
CELL_PX = 4
"""Captions are placed on a grid of this size."""
FARTHEST_PX = 280
OVER_OBJECT, OVER_LINE, OVER_MARK = 1500.0, 5000.0, 1e5
"""How many pixels a caption would go out of its way, so as not to lie wholly on each of these."""
LEADER_FROM_PX = 12


@dataclass(frozen=True)
class Caption:
    anchors: Floats
    text: str
    colour: Colour
    size: int
    is_a_tag: bool = False


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def caption_font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has only ASCII, so no "m²" and no accents in a label."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)


class Canvas:
    """A picture of a region, given in the coordinates that are drawn in."""

    def __init__(
        self, pixels: Pixels, origin: ArrayLike = (0, 0), zoom: float = 1.0, *, on_paper: bool = False
    ) -> None:
        self._on_paper = on_paper
        self._bare, self._pixels = pixels.copy(), pixels.copy()
        self._origin, self.zoom = np.asarray(origin, float), zoom
        self._size = np.array(pixels.shape[1::-1])
        self._captions: list[Caption] = []
        cells = -(-self._size[::-1] // CELL_PX)
        self._objects, self._lines, self._marks = (np.zeros(cells, np.uint8) for _ in range(3))

    @property
    def region(self) -> Floats:
        """Its top left and bottom right corners."""
        return np.array([self._origin, self._origin + self._size / self.zoom])

    def shows(self, point: ArrayLike) -> bool:
        low, high = self.region
        return bool(((low <= point) & (high >= point)).all())

    def line(self, start: ArrayLike, end: ArrayLike, colour: Colour, width: int = 2, *, dashed: bool = False) -> None:
        self.path(np.array([start, end]), colour, width, dashed=dashed)

    def path(self, points: Floats, colour: Colour, width: int = 2, *, dashed: bool = False) -> None:
        at = self._at(points)
        strokes = [_fixed(stroke) for stroke in (_dashes(at) if dashed else [at])]
        if width > 1 and not self._on_paper:
            cv2.polylines(self._pixels, strokes, False, INK, width + 1, cv2.LINE_AA, FRACTION_BITS)
        cv2.polylines(self._pixels, strokes, False, colour, width, cv2.LINE_AA, FRACTION_BITS)
        cv2.polylines(self._lines, [_cells(at)], False, 1, 2 if width > 1 else 1)

    def tint(self, corners: Floats, colour: Colour, opacity: float = 0.22) -> None:
        with self.faintly(opacity):
            cv2.fillPoly(self._pixels, [_fixed(self._at(corners))], colour, cv2.LINE_AA, FRACTION_BITS)

    def solid(self, corners: Floats, colour: Colour) -> None:
        outline = [_fixed(self._at(corners))]
        if not self._on_paper:
            cv2.polylines(self._pixels, outline, True, INK, 2, cv2.LINE_AA, FRACTION_BITS)
        cv2.fillPoly(self._pixels, outline, colour, cv2.LINE_AA, FRACTION_BITS)

    def dot(self, at: ArrayLike, colour: Colour) -> None:
        self._circle(at, 5, INK, -1)
        self._circle(at, 3.5, colour, -1)

    def ring(self, at: ArrayLike, colour: Colour, radius_px: float = 6) -> None:
        """Open, and cleared of any lines, so that what is marked can be seen."""
        inside = np.zeros(self._pixels.shape[:2], np.uint8)
        cv2.circle(
            inside, _fixed(self._at(at)).tolist(), round(radius_px * (1 << FRACTION_BITS)), 1, -1, shift=FRACTION_BITS
        )
        cv2.copyTo(self._bare, inside, self._pixels)
        self._circle(at, radius_px + 1, INK, 1)
        self._circle(at, radius_px - 0.5, colour, 1)
        self._circle(at, radius_px, colour, 1)

    @contextmanager
    def faintly(self, opacity: float) -> Iterator[None]:
        """For lines that the picture shows through, and that captions may cover."""
        pixels, lines = self._pixels.copy(), self._lines.copy()
        yield
        cv2.addWeighted(self._pixels, opacity, pixels, 1 - opacity, 0, self._pixels)
        self._lines = lines

    def caption(self, anchors: ArrayLike, text: str, colour: Colour, size: int = 16) -> None:
        """In the nearest free place to a point, or to any of several. It is left out if none of them is in view."""
        shown = [self._at(point) for point in np.reshape(anchors, (-1, 2)) if self.shows(point)]
        if text and shown:
            self._captions.append(Caption(np.array(shown), text, colour, size))

    def tag(self, at: Floats, text: str, size: int) -> None:
        """Dark on white, right on a point unless another caption is there."""
        self._captions.append(Caption(self._at(at)[None], text, INK, size, is_a_tag=True))

    def keep_clear(self, points: ArrayLike) -> None:
        """Captions avoid the outline round these."""
        cv2.fillConvexPoly(self._objects, cv2.convexHull(_cells(self._at(points))), 1)

    def finish(self) -> Pixels:
        image = Image.fromarray(self._pixels)
        draw, places = ImageDraw.Draw(image, "RGBA"), []
        for caption in self._captions:
            left, top, right, bottom = draw.textbbox((0, 0), caption.text, caption_font(caption.size), "mm", spacing=2)
            extent = np.array([right - left, bottom - top]) + caption.size * np.array(
                [0.7 if caption.is_a_tag else 0.4, 0.45]
            )
            corner = self._free_place(caption, extent)
            nearest = np.clip(caption.anchors, corner, corner + extent)
            gaps = np.linalg.norm(nearest - caption.anchors, axis=-1)
            if gaps.min() > LEADER_FROM_PX:
                start, end = nearest[gaps.argmin()], caption.anchors[gaps.argmin()]
                leader = np.array([start, end + (start - end) * 6 / gaps.min()])
                draw.line(leader.ravel().tolist(), (*(WHITE if caption.is_a_tag else INK), 110), 3)
                draw.line(leader.ravel().tolist(), caption.colour, 1)
                cv2.polylines(self._lines, [_cells(leader)], False, 1)
            (left, top), (right, bottom) = _cells(np.array([corner, corner + extent]))
            self._marks[top : bottom + 1, left : right + 1] = 1
            places.append(np.append(corner, corner + extent).tolist())
        for caption, place in zip(self._captions, places, strict=True):
            is_light = caption.is_a_tag or self._on_paper
            draw.rounded_rectangle(place, caption.size // 4, fill=(*WHITE, 240) if is_light else (*INK, 190))
            middle = (place[0] + place[2]) / 2, (place[1] + place[3]) / 2
            draw.text(middle, caption.text, caption.colour, caption_font(caption.size), "mm", 2, "center")
        return np.asarray(image)

    def _free_place(self, caption: Caption, extent: Floats) -> Floats:
        """The top left corner for a caption of this size."""
        anchors = caption.anchors
        left, top = np.maximum(_cells(anchors.min(0) - extent - FARTHEST_PX), 0)
        right, bottom = _cells(np.minimum(anchors.max(0) + extent + FARTHEST_PX, self._size))
        window = np.s_[top : max(bottom, top + 1), left : max(right, left + 1)]
        busy = OVER_MARK * self._marks[window]
        if not caption.is_a_tag:
            busy += OVER_OBJECT * self._objects[window] + OVER_LINE * self._lines[window]
        across, down = np.minimum(np.ceil(extent / CELL_PX).astype(int), busy.shape[::-1])
        sums = cv2.integral(busy / (across * down))
        covered = sums[down:, across:] - sums[:-down, across:] - sums[down:, :-across] + sums[:-down, :-across]
        xs, ys = (left + np.arange(covered.shape[1])) * CELL_PX, (top + np.arange(covered.shape[0])) * CELL_PX
        # How far each place's middle, and then its edge, is from each anchor.
        off_x = np.abs(xs + extent[0] / 2 - anchors[:, :1]).astype(np.float32)[:, None, :]
        off_y = np.abs(ys + extent[1] / 2 - anchors[:, 1:]).astype(np.float32)[:, :, None]
        half_x, half_y = (extent / 2).tolist()
        gaps = np.sqrt(np.maximum(off_x - half_x, 0) ** 2 + np.maximum(off_y - half_y, 0) ** 2)
        cost = covered + (gaps + 0.1 * off_x + 0.1 * off_y).min(0)
        row, column = np.unravel_index(cost.argmin(), cost.shape)
        return np.array([xs[column], ys[row]], float)

    def _circle(self, at: ArrayLike, radius_px: float, colour: Colour, width: int) -> None:
        radius = round(radius_px * (1 << FRACTION_BITS))
        cv2.circle(self._pixels, _fixed(self._at(at)).tolist(), radius, colour, width, cv2.LINE_AA, FRACTION_BITS)
        (left, top), (right, bottom) = _cells(self._at(at) + np.array([[-radius_px], [radius_px]])).tolist()
        cv2.rectangle(self._marks, (left, top), (right, bottom), 1, -1)

    def _at(self, points: ArrayLike) -> Floats:
        return np.asarray(np.clip((np.asarray(points) - self._origin) * self.zoom, -1e6, 1e6))


def _dashes(at: Floats) -> Floats:
    along = np.append(0, np.linalg.norm(np.diff(at, axis=0), axis=-1).cumsum())
    stops = np.linspace(0, along[-1], 2 * max(1, int(along[-1] / DASH_PX / 2)))
    return np.column_stack([np.interp(stops, along, each) for each in at.T]).reshape(-1, 2, 2)


def _fixed(at: Floats) -> np.ndarray:
    """As OpenCV takes it: in fixed point, from the middle of the first pixel."""
    return ((at - 0.5) * (1 << FRACTION_BITS)).round().astype(np.int32)


def _cells(at: Floats) -> np.ndarray:
    return np.floor(at / CELL_PX).astype(np.int32)
