"""Finding one pixel of the first photo in a further one, and how surely."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.geometry.evidence import cells
from tvp_gpu_tools.geometry.stereo import Flow, sampled

PATCH_PX = 6
"""From a patch's middle to its edge."""
LIKE_COLOUR = 35.0
"""Levels. What differs by more from a patch's middle is probably another surface, and counts for little."""
SLANTS = (-0.4, -0.2, 0.0, 0.2, 0.4)
REFINED_PX, RIVALS_PX, ON_OUTLINE_PX = 2.0, 8.0, 2
FAIR, CLEAR = 0.6, 0.85
"""Correlations: enough to refine a match, and enough to be one if no other place comes near it."""
FAIR_LEAD, CLEAR_LEAD = 0.12, 0.2
"""Over the next best place. Along a plain surface, or an edge that runs with the step, all places look alike."""
LEAST_SIGMA_PX, PLAIN_SIGMA_PX, UNSURE_SIGMAS = 0.2, 1.2, 2.0
SAID_SIGMA = 0.003
"""Of the long side."""

How = Literal["found", "said", "likely"]
"""By a clear match, by the caller's word, or by a match that may be wrong."""


@dataclass(frozen=True, eq=False)
class Sighting:
    pixel: Floats
    sigma_px: float
    how: How

    @property
    def is_clear(self) -> bool:
        return self.how != "likely"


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
            peak = self._search(pixel, shift - RIVALS_PX * per_px, shift + RIVALS_PX * per_px)
            if peak.likeness < FAIR or abs(peak.shift - shift) > REFINED_PX * per_px:
                return self._at(pixel, shift, PLAIN_SIGMA_PX, "likely")
            how: How = "found" if peak.lead > FAIR_LEAD else "likely"
            return self._at(pixel, peak.shift, min(peak.sigma_px, PLAIN_SIGMA_PX), how)
        peak = self._search(pixel, *flow.reach)
        is_seconded = flow.is_mutual[cell] and abs(peak.shift - flow.shifts[cell]) < REFINED_PX * per_px
        is_alone = peak.likeness > CLEAR and peak.lead > CLEAR_LEAD
        if not (is_alone or (is_seconded and peak.likeness > FAIR)):
            return None
        how = "found" if is_alone and is_seconded else "likely"
        return self._at(pixel, peak.shift, min(peak.sigma_px, PLAIN_SIGMA_PX), how)

    def near(self, pixel: Floats, said_px: Floats) -> Sighting:
        """The place that a caller has marked, made exact if the photos agree there."""
        chart, sigma_px = self._flow.chart, SAID_SIGMA * max(self._size)
        shift, slack = (chart.of_first(pixel) - chart.of_other(said_px))[0], 3 * sigma_px * self._shift_per_px(pixel)
        peak = self._search(pixel, shift - slack, shift + slack)
        if peak.likeness > CLEAR and peak.sigma_px < PLAIN_SIGMA_PX:
            return self._at(pixel, peak.shift, peak.sigma_px, "said")
        return Sighting(said_px, sigma_px, "said")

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
        profile = scores.max(0)
        is_rival = (profile == maximum_filter1d(profile, 3)) & (np.abs(np.arange(count) - best) > 6)
        rival = max(profile[is_rival].max(initial=0), profile[0], profile[-1])
        sigma_px = np.hypot(LEAST_SIGMA_PX, np.sqrt(max(1 - top, 0.01) / bend) / 8)
        return Peak(most - (best + (after - before) / (2 * bend)) / 2 * per_px, top, top - rival, sigma_px)

    def _at(self, pixel: Floats, shift: float, sigma_px: float, how: How) -> Sighting:
        x, y = self._flow.chart.of_first(pixel)
        there = self._flow.chart.in_other(np.array(x - shift), np.array(y))
        return Sighting(there, sigma_px * (UNSURE_SIGMAS if how == "likely" else 1), how)

    def _shift_per_px(self, pixel: Floats) -> float:
        chart = self._flow.chart
        return float(np.cosh(chart.of_first(pixel)[0]) / chart.step.first.focal_px)

    def _window(self, pixel: Floats, reach_px: int) -> tuple[slice, slice]:
        row, column = map(int, cells(pixel, self._size))
        return slice(max(row - reach_px, 0), row + reach_px + 1), slice(
            max(column - reach_px, 0), column + reach_px + 1
        )
