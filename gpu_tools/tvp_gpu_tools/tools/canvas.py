"""Lines and captions that stay legible on any photo."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from tvp_gpu_tools.contract.arrays import Pixels

Colour = tuple[int, int, int]
WHITE, INK = (255, 255, 255), (20, 20, 24)
PALETTE = [
    (255, 214, 10),
    (64, 224, 255),
    (255, 122, 200),
    (130, 245, 110),
    (255, 159, 64),
    (190, 170, 255),
    (255, 96, 96),
    (90, 255, 200),
    (120, 170, 255),
]
DASH_PX = 7
SHIFTS_PX = np.mgrid[-120:121:20, -300:301:6].reshape(2, -1).T


class Canvas:
    """A picture of a region, given in the coordinates that are drawn in."""

    def __init__(self, pixels: Pixels, origin: ArrayLike = (0, 0), zoom: float = 1.0) -> None:
        self._pixels = np.array(pixels)
        self._origin, self._zoom = np.asarray(origin, float), zoom
        self._captions: list[tuple[np.ndarray, str, Colour, int]] = []
        self._clear: list[np.ndarray] = []

    def line(self, start: ArrayLike, end: ArrayLike, colour: Colour, width: int = 2, *, dashed: bool = False) -> None:
        height, across = self._pixels.shape[:2]
        visible, *ends = cv2.clipLine((0, 0, across, height), self._at(start), self._at(end))
        if not visible:
            return
        count = 2 * max(1, int(math.dist(ends[0], ends[1]) / DASH_PX / 2)) if dashed else 2
        strokes = list(np.linspace(ends[0], ends[1], count).round().astype(np.int32).reshape(-1, 2, 2))
        if width > 1:
            cv2.polylines(self._pixels, strokes, False, INK, width + 1, cv2.LINE_AA)
        cv2.polylines(self._pixels, strokes, False, colour, width, cv2.LINE_AA)

    def dot(self, at: ArrayLike, colour: Colour) -> None:
        cv2.circle(self._pixels, self._at(at), 6, INK, -1, cv2.LINE_AA)
        cv2.circle(self._pixels, self._at(at), 4, colour, -1, cv2.LINE_AA)

    def caption(self, at: ArrayLike, text: str, colour: Colour, size: int = 16) -> None:
        """Centred just above a point, or as near to that as the other captions allow."""
        if text:
            self._captions.append((np.array(self._at(at)), text, colour, size))

    def keep_clear(self, points: ArrayLike) -> None:
        """Captions avoid the rectangle round these, the more so the smaller it is."""
        at = np.array([self._at(point) for point in np.asarray(points)])
        self._clear.append(np.append(at.min(0), at.max(0) + 1))

    def finish(self) -> Pixels:
        image = Image.fromarray(self._pixels)
        draw = ImageDraw.Draw(image, "RGBA")
        taken: list[np.ndarray] = []
        for at, text, colour, size in self._captions:
            font = ImageFont.load_default(size)
            extent = np.add(draw.multiline_textbbox((0, 0), text, font, spacing=2)[2:], (8, 6))
            wanted = np.clip(at - extent * [0.5, 1] - [0, 4], 0, np.maximum(image.size - extent, 0))
            corners = np.clip(wanted + SHIFTS_PX, 0, np.maximum(image.size - extent, 0))
            places = np.hstack([corners, corners + extent])
            cost = (
                np.linalg.norm(corners - wanted, axis=-1)
                + 1e5 * _covered(places, taken)
                + 600 * _covered(places, self._clear)
            )
            place = places[cost.argmin()]
            taken.append(place)
            draw.rounded_rectangle(place.tolist(), 4, fill=(*INK, 190))
            draw.multiline_text((place[0] + 4, place[1] + 2), text, colour, font, spacing=2)
        return np.asarray(image)

    def _at(self, point: ArrayLike) -> tuple[int, int]:
        x, y = np.clip((np.asarray(point) - self._origin) * self._zoom, -1e7, 1e7).round().astype(int).tolist()
        return x, y


def _covered(places: np.ndarray, rectangles: list[np.ndarray]) -> np.ndarray:
    """For each place, the shares of the rectangles that it hides, added up."""
    others = np.reshape(rectangles, (-1, 1, 4))
    shared = np.maximum(np.minimum(places[:, 2:], others[..., 2:]) - np.maximum(places[:, :2], others[..., :2]), 0)
    return np.asarray((shared.prod(-1) / (others[..., 2:] - others[..., :2]).prod(-1)).sum(0))
