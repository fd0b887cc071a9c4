"""Finding the photo itself in a screenshot, beside flat bars or on a page."""

import math
from dataclasses import astuple, dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Pixels

FLAT_LEVELS, STEP_LEVELS = 4, 6
"""Out of 255: how far compression moves a bar's grey, and how far the photo must be from that colour."""
PLAIN_SHARE = 0.8
"""Of a line across a bar. The rest may be captions and buttons."""
BLUR_PX = 3
"""How far resizing and compression smear an edge."""
LEAST_EDGE, LEAST_SIDE = 0.15, 0.3
"""The share of the picture, and then of the photo's own side, along which an edge must show."""
LONE_SIDE, FULL_SIDE, TWIN_SHARE = 0.6, 0.7, 0.9
CAMERA_SHAPES = (1, 4 / 3, 3 / 2, 16 / 9)
THINNEST_BAR = 0.025
SMALLEST_PHOTO, SMALLEST_PHOTO_PX = 0.15, 64
SAMPLES = 256


@dataclass(frozen=True)
class Region:
    """A rectangle of a picture's pixels."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def origin(self) -> Floats:
        return np.array([self.left, self.top], float)

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def cells(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def scaled(self, factor: float) -> "Region":
        return Region(*(round(factor * side) for side in astuple(self)))

    def margins(self, size: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
        """In a picture of `size`, as `numpy.pad` takes them."""
        return (self.top, size[1] - self.bottom), (self.left, size[0] - self.right)


def find_content(pixels: Pixels) -> Region:
    """The whole picture, unless it has bars.

    A wall can be as dark or as white as a bar, but two opposite ones do not both end exactly along a row of pixels. One
    may, so a lone bar has to leave a camera's shape, or else to show a fuller edge in a picture of no such shape.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    (height, width), turned = grey.shape, grey.T
    whole, rows, columns = Region(0, 0, width, height), _between_bars(grey), _between_bars(turned)
    bars = _count(rows, height), _count(columns, width)
    if not any(bars):
        return whole
    if bars[0] >= bars[1]:
        columns = _between_bars(turned[:, rows])
    else:
        rows = _between_bars(grey[:, columns])
    found, is_paired = Region(columns.start, rows.start, columns.stop, rows.stop), 2 in bars
    if not is_paired and _is_as_shot(whole) and not _is_as_shot(found):
        return whole
    least = LEAST_SIDE if is_paired or _is_as_shot(found) else LONE_SIDE
    return found if _has_edges(grey[:, columns], rows, least) and _has_edges(turned[:, rows], columns, least) else whole


def _count(kept: slice, length: int) -> int:
    return int(kept.start > 0) + int(kept.stop < length)


def _is_as_shot(region: Region) -> bool:
    return any(math.isclose(max(region.size) / min(region.size), shape, rel_tol=0.015) for shape in CAMERA_SHAPES)


def _between_bars(grey: np.ndarray) -> slice:
    """The rows that are left without a bar above and a bar below, where there is one."""
    lines, count = grey[:, :: 1 + grey.shape[1] // SAMPLES].astype(np.int16), len(grey)
    colours = np.median(lines, axis=1).astype(np.int16)
    flat = (np.abs(lines - colours[:, None]) <= FLAT_LEVELS).mean(-1)
    runs = np.flatnonzero(np.diff(flat < PLAIN_SHARE, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return slice(0, count)
    middle = int(runs[np.diff(runs).argmax()].mean())
    start = _bar_depth(lines[:middle], colours, flat)
    stop = count - _bar_depth(lines[:middle:-1], colours[::-1], flat[::-1])
    # Where the photo's own edge is as dark or as white as the bar, it shows only on the other side.
    if (depth := start + count - stop) and (start == 0 or stop == count):
        first, last = lines[:depth], lines[: -depth - 1 : -1]
        if (np.abs(first - last) <= 1).mean() >= TWIN_SHARE:
            start, stop = depth, count - depth
    is_large = stop - start >= max(SMALLEST_PHOTO * count, SMALLEST_PHOTO_PX)
    return slice(start, stop) if is_large else slice(0, count)


def _bar_depth(lines: np.ndarray, colours: np.ndarray, flat: Floats) -> int:
    """How many of the first lines are a bar: up to the last sharp edge that has one flat colour before it."""
    thinnest = max(round(THINNEST_BAR * len(flat)), 3 * BLUR_PX)
    steps = np.abs(np.diff(lines, axis=0, prepend=lines[:1]))
    sharpness, shown = steps.mean(-1), (steps > STEP_LEVELS).mean(-1)
    for edge in np.flatnonzero(shown >= LEAST_EDGE)[::-1]:
        if edge < thinnest or sharpness[edge] < sharpness[edge - BLUR_PX : edge + BLUR_PX].max():
            continue
        # Compression rings beside the edge and a caption may stand close to it, so not every line there is flat.
        beside = slice(edge - thinnest, edge - 1)
        off = np.abs(colours[beside] - np.median(colours[beside]))
        is_one_colour = np.median(off) <= 1 and off[-2:].max() <= FLAT_LEVELS
        is_flat = min(flat[beside].max(), np.quantile(flat[:edge], 0.4)) >= PLAIN_SHARE
        if is_one_colour and is_flat and _is_like_a_bar(lines[:edge]):
            return int(edge)
    return 0


def _is_like_a_bar(lines: np.ndarray) -> bool:
    """Most of a drawn bar's pixels are exactly as their neighbours, which a lit surface's are not."""
    return bool((lines[:, 1:] == lines[:, :-1]).mean() >= PLAIN_SHARE - 0.1)


def _has_edges(grey: np.ndarray, rows: slice, least: float) -> bool:
    """Whether the photo fills its rectangle's sides, as a thing on a plain backdrop does not."""
    edges = np.array([edge for edge in (rows.start, rows.stop) if 0 < edge < len(grey)], int)
    steps = np.abs(grey[edges + 1].astype(np.int16) - grey[edges - 2])
    shown = (steps > STEP_LEVELS).mean(-1)
    return bool((shown >= least).all() or (shown >= FULL_SIDE).any())
