"""Where each pixel of the first photo is in a further one, by OpenCV's stereo matching and tracking."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask, Pixels
from tvp_gpu_tools.geometry.camera import pixel_grid, unit
from tvp_gpu_tools.geometry.evidence import cells
from tvp_gpu_tools.geometry.matching import Matches, Step

NEAREST_TO_AXIS = 2.8
"""Seven degrees from the direction of the step, on the map's scale. Nearer to it, things hardly move."""
MOST_COMPARISONS = 2e8
"""Of one pixel with another, in each direction. This sets the time."""
BLOCK_PX, WINDOW_PX = 5, 11
GRAIN = 2.0
"""Grey levels. Anything fainter is taken for noise."""
TRACKING_PX, MOST_TRACKED_PX = 15, 2.0
ALIKE = 0.75
"""The correlation above which two patches are taken to show one place."""


@dataclass(frozen=True)
class Mercator:
    """A map of directions whose poles lie along the step, and whose rows are planes through both cameras.

    OpenCV's own rectification fails for a step forwards. On this map a thing has one size, however near the camera.
    """

    step: Step

    @cached_property
    def _axes(self) -> Floats:
        pole = -self.step.direction @ self.step.rotation
        across = unit(np.cross([0, 1e-6, 1], pole))
        return np.array([pole, np.cross(pole, across), across])

    def of_first(self, pixels: Floats) -> Floats:
        return self._places(self.step.first.rays(pixels))

    def of_other(self, pixels: Floats) -> Floats:
        return self._places(self.step.other.rays(pixels) @ self.step.rotation)

    def in_first(self, x: Floats, y: Floats) -> Floats:
        return self.step.first.project(self._rays(x, y, self._axes))

    def in_other(self, x: Floats, y: Floats) -> Floats:
        return self.step.other.project(self._rays(x, y, self._axes @ self.step.rotation.T))

    def _places(self, rays: Floats) -> Floats:
        along, ahead, across = np.moveaxis(rays @ self._axes.T, -1, 0)
        return np.stack([np.arcsinh(along / (np.hypot(ahead, across) + 1e-9)), np.arctan2(across, ahead)], -1)

    @staticmethod
    def _rays(x: Floats, y: Floats, axes: Floats) -> Floats:
        return np.asarray(np.sinh(x)[..., None] * axes[0] + np.stack([np.cos(y), np.sin(y)], -1) @ axes[1:])


@dataclass(frozen=True, eq=False)
class Flow:
    """Its arrays have the first photo's shape."""

    chart: Mercator
    reach: tuple[float, float]
    """The least and the greatest shift that was tried."""
    shifts: Floats
    """Along the chart's rows. The nearer a thing, the greater its shift."""
    other_px: Floats
    is_mutual: Mask
    """Whether matching each photo to the other gives the same pair."""
    likeness: Floats
    """The correlation of the two photos round each pair."""
    warped: Pixels
    """The other photo's texture, moved onto the first's."""

    @cached_property
    def is_sure(self) -> Mask:
        return np.asarray(self.is_mutual & (self.likeness > ALIKE))


def texture(grey: Pixels) -> Pixels:
    """With the light evened out, as it differs between photos."""
    values = grey.astype(np.float32)
    detail = values - cv2.blur(values, (21, 21))
    contrast = np.sqrt(np.abs(cv2.blur(detail**2, (21, 21))) + (3 * GRAIN) ** 2)
    return np.clip(128 + 40 * detail / contrast, 0, 255).astype(np.uint8)


def find_flow(first: Pixels, other: Pixels, step: Step, matches: Matches) -> Flow:
    """Of two textures. `matches` show how near and how far to look."""
    chart, size = Mercator(step), (first.shape[1], first.shape[0])
    places = chart.of_first(pixel_grid(first.shape, size))
    shifts = (chart.of_first(matches.first_px) - chart.of_other(matches.other_px))[:, 0]
    least, most = np.maximum(np.quantile(shifts, [0.02, 0.98]) * [0.4, 1.6], [0, 0.01]).tolist()

    sample = places[::8, ::8].reshape(-1, 2)
    sample = sample[np.abs(sample[:, 0]) < NEAREST_TO_AXIS]
    low, high = sample.min(0) - [most - least, 0], sample.max(0) + np.array([most - least, 0])
    sharp = step.first.focal_px / np.cosh(np.quantile(np.abs(sample[:, 0]), 0.3))
    cells_per_unit = min(sharp, (MOST_COMPARISONS / np.prod(high - low) / (most - least)) ** (1 / 3))
    x, y = (np.arange(start, end, 1 / cells_per_unit) for start, end in zip(low, high, strict=True))
    left, right = sampled(first, chart.in_first(x, y[:, None])), sampled(other, chart.in_other(x - least, y[:, None]))
    disparities, is_mutual = _disparities(left, right, 16 * math.ceil((most - least) * cells_per_unit / 16))

    at = ((places - low) * cells_per_unit).astype(np.float32)
    shift = least + cv2.remap(disparities, at, None, cv2.INTER_NEAREST) / cells_per_unit
    shift = cv2.medianBlur(shift.astype(np.float32), 5)
    other_px = chart.in_other(places[..., 0] - shift, places[..., 1]).astype(np.float32)
    is_seen = cv2.remap(is_mutual.astype(np.uint8), at, None, cv2.INTER_NEAREST) > 0
    is_seen &= ((other_px > 2) & (other_px < np.array(other.shape[::-1]) - 2)).all(-1)
    warped = sampled(other, other_px)
    return Flow(chart, (least, most), shift, other_px, is_seen, _correlation(first, warped), warped)


def tracked(first: Pixels, flow: Flow, pixels: Floats) -> Floats:
    """Where corners are in the other photo, or NaN. These may leave the chart's rows, and so can correct the pose."""
    start = (pixels - 0.5).astype(np.float32)
    moved, is_kept, _ = cv2.calcOpticalFlowPyrLK(
        first, flow.warped, start, start.copy(), winSize=(TRACKING_PX, TRACKING_PX), maxLevel=0
    )
    smooth = cv2.blur(flow.other_px, (TRACKING_PX // 2, TRACKING_PX // 2))
    found = cv2.remap(smooth, moved[None], None, cv2.INTER_LINEAR)[0]
    is_near = np.linalg.norm(moved - start, axis=-1) < MOST_TRACKED_PX
    is_sound = is_kept.ravel() & is_near & flow.is_sure[cells(pixels, (first.shape[1], first.shape[0]))]
    return np.where(is_sound[:, None], found.astype(float), np.nan)


def sampled(picture: Pixels, pixels: Floats) -> Pixels:
    at = np.clip(pixels - 0.5, -10, 10_000).astype(np.float32)
    return np.asarray(cv2.remap(picture, at, None, cv2.INTER_LINEAR, borderValue=128), np.uint8)


def _disparities(left: Pixels, right: Pixels, count: int) -> tuple[Floats, Mask]:
    area = BLOCK_PX**2
    matcher = cv2.StereoSGBM.create(
        0, count, BLOCK_PX, 8 * area, 48 * area, -1, 31, 5, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY
    )
    forth = matcher.compute(left, right).astype(np.float32) / 16
    back = matcher.compute(cv2.flip(right, 1), cv2.flip(left, 1))[:, ::-1] / 16
    columns = np.clip(np.arange(left.shape[1]) - forth.round().astype(int), 0, left.shape[1] - 1)
    return forth, (forth > 0) & (forth < count - 1) & (np.abs(np.take_along_axis(back, columns, 1) - forth) < 1.5)


def _correlation(a: Pixels, b: Pixels) -> Floats:
    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.blur(values, (WINDOW_PX, WINDOW_PX)))

    x, y = (cv2.GaussianBlur(each.astype(np.float32) - 128, (0, 0), 0.7) for each in (a, b))
    spreads = [mean(each**2) - mean(each) ** 2 + GRAIN**2 for each in (x, y)]
    return np.asarray((mean(x * y) - mean(x) * mean(y)) / np.sqrt(spreads[0] * spreads[1]))
