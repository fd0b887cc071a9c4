"""Finding one pixel of the first photo in a further one, and how surely."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.geometry.evidence import cells
from tvp_gpu_tools.geometry.stereo import Flow, sampled

PATCH_PX = 6
"""From a patch's middle to its edge."""
LIKE_COLOUR = 35.0
"""Levels. What differs by more from a patch's middle is probably another surface, and counts for little."""
SLANTS = (-0.4, -0.2, 0.0, 0.2, 0.4)
REFINED_PX, ON_OUTLINE_PX = 2.0, 2
FAIR, CLEAR, CLEAR_LEAD = 0.6, 0.85, 0.2
"""Correlations: enough to refine a match, and enough to be one if no other place comes near it."""
LEAST_SIGMA_PX, PLAIN_SIGMA_PX = 0.2, 1.2
BESIDE_REACH, BESIDE_SIGMA = 0.06, 0.03
"""Of the picture's long side, and of the shift."""
SAID_SIGMA = 0.003
"""Of the long side."""

How = Literal["found", "said", "beside"]
"""By matching, by the caller's word, or, where the photo does not show it, from the surface beside it."""


@dataclass(frozen=True, eq=False)
class Sighting:
    pixel: Floats
    sigma_px: float
    how: How


@dataclass(frozen=True)
class Peak:
    shift: float
    likeness: float
    lead: float
    """Over the best other place."""
    sigma_px: float


class Finder:
    def __init__(self, first: Pixels, other: Pixels, flow: Flow) -> None:
        self._first, self._other, self._flow = first, other, flow
        self._size = first.shape[1], first.shape[0]

    def find(self, pixel: Floats) -> Sighting | None:
        flow, cell, per_px = self._flow, cells(pixel, self._size), self._shift_per_px(pixel)
        around = self._window(pixel, ON_OUTLINE_PX)
        if flow.is_sure[around].any():
            # A mark on an outline means the nearer thing.
            shift = float(flow.shifts[cell] if flow.is_sure[cell] else flow.shifts[around][flow.is_sure[around]].max())
            peak = self._search(pixel, shift - REFINED_PX * per_px, shift + REFINED_PX * per_px)
            if peak.likeness > FAIR and peak.sigma_px < PLAIN_SIGMA_PX:
                return self._at(pixel, peak.shift, peak.sigma_px, "found")
            return self._at(pixel, shift, PLAIN_SIGMA_PX, "found")
        peak = self._search(pixel, *flow.reach)
        is_seconded = flow.is_mutual[cell] and abs(peak.shift - flow.shifts[cell]) < REFINED_PX * per_px
        if (peak.likeness > CLEAR and peak.lead > CLEAR_LEAD) or (is_seconded and peak.likeness > FAIR):
            return self._at(pixel, peak.shift, min(peak.sigma_px, PLAIN_SIGMA_PX), "found")
        return self._beside(pixel)

    def near(self, pixel: Floats, said_px: Floats) -> Sighting:
        """The place that a caller has marked, made exact if the photos agree there."""
        chart, sigma_px = self._flow.chart, SAID_SIGMA * max(self._size)
        shift, slack = (chart.of_first(pixel) - chart.of_other(said_px))[0], 3 * sigma_px * self._shift_per_px(pixel)
        peak = self._search(pixel, shift - slack, shift + slack)
        if peak.likeness > CLEAR and peak.sigma_px < PLAIN_SIGMA_PX:
            return self._at(pixel, peak.shift, peak.sigma_px, "said")
        return Sighting(said_px, sigma_px, "said")

    def _beside(self, pixel: Floats) -> Sighting | None:
        """From the matched pixels nearby that have its colour."""
        flow, reach_px = self._flow, BESIDE_REACH * max(self._size)
        window = self._window(pixel, round(reach_px))
        is_matched = flow.is_mutual[window] & (flow.likeness[window] > FAIR)
        rows, columns = np.nonzero(is_matched)
        apart = np.hypot(columns + window[1].start - pixel[0], rows + window[0].start - pixel[1]) / reach_px
        colour = self._first[self._window(pixel, 1)].mean((0, 1))
        unlike = np.linalg.norm(self._first[window][is_matched] - colour, axis=-1) / LIKE_COLOUR
        weights = np.exp(-2 * unlike - 4 * apart)
        if weights.sum() < 1:
            return None
        low, shift, high = np.quantile(
            flow.shifts[window][is_matched], [0.1, 0.45, 0.9], weights=weights, method="inverted_cdf"
        )
        sigma = np.hypot((high - low) / 3, BESIDE_SIGMA * shift * (0.5 + weights @ apart / weights.sum()))
        return self._at(pixel, shift, float(np.hypot(sigma / self._shift_per_px(pixel), PLAIN_SIGMA_PX)), "beside")

    def _search(self, pixel: Floats, least: float, most: float) -> Peak:
        """Along the pixel's row of the chart, in half pixels."""
        chart, per_px = self._flow.chart, self._shift_per_px(pixel)
        (x, y), steps = chart.of_first(pixel), np.arange(-PATCH_PX, PATCH_PX + 1)
        rows = y + steps[:, None] * per_px
        patch = sampled(self._first, chart.in_first(x + steps * per_px, rows)).astype(np.float32)
        colour = patch[PATCH_PX - 1 : PATCH_PX + 2, PATCH_PX - 1 : PATCH_PX + 2].mean((0, 1))
        unlike = np.linalg.norm(patch - colour, axis=-1) / LIKE_COLOUR
        weights = np.exp(-unlike / 2 - (steps**2 + steps[:, None] ** 2) / (2 * PATCH_PX**2)).astype(np.float32)
        count = max(5, int(2 * (most - least) / per_px) + 1)
        columns = x - most + (np.arange(count + 4 * PATCH_PX) / 2 - PATCH_PX) * per_px
        scores = np.zeros((len(SLANTS), count))
        for row, slant in enumerate(SLANTS):
            strip = sampled(self._other, chart.in_other(columns + slant * (rows - y), rows)).astype(np.float32)
            for half in (0, 1):
                scores[row, half::2] = cv2.matchTemplate(strip[:, half::2], patch, cv2.TM_CCOEFF_NORMED, mask=weights)[
                    0
                ]
        # A plain patch has no correlation, and gives anything.
        scores = np.where(np.abs(scores) <= 1.001, scores, 0)
        row, best = divmod(int(scores.argmax()), count)
        if best in (0, count - 1):
            return Peak(most - best / 2 * per_px, 0.0, 0.0, np.inf)
        before, top, after = scores[row, best - 1 : best + 2]
        bend = max(2 * top - before - after, 1e-6)
        rival = scores[:, np.abs(np.arange(count) - best) > 6].max(initial=0)
        sigma_px = np.hypot(LEAST_SIGMA_PX, np.sqrt(max(1 - top, 0.01) / bend) / 8)
        return Peak(most - (best + (after - before) / (2 * bend)) / 2 * per_px, top, top - rival, sigma_px)

    def _at(self, pixel: Floats, shift: float, sigma_px: float, how: How) -> Sighting:
        x, y = self._flow.chart.of_first(pixel)
        return Sighting(self._flow.chart.in_other(np.array(x - shift), np.array(y)), sigma_px, how)

    def _shift_per_px(self, pixel: Floats) -> float:
        chart = self._flow.chart
        return float(np.cosh(chart.of_first(pixel)[0]) / chart.step.first.focal_px)

    def _window(self, pixel: Floats, reach_px: int) -> tuple[slice, slice]:
        row, column = map(int, cells(pixel, self._size))
        return slice(max(row - reach_px, 0), row + reach_px + 1), slice(
            max(column - reach_px, 0), column + reach_px + 1
        )
