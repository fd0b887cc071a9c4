"""The least-squares problem for one box: a residual for each piece of evidence, under every hypothesis at once."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.evidence import COMPASS
from tvp_gpu_tools.geometry.hypotheses import Hypotheses

# Positions are in units of the object's distance and sizes are logarithms, so the fit is the same at any scale.
BASE, LOG_SIDES = slice(0, 3), slice(3, 6)
YAW, LOG_DEPTH_ERROR, LOG_OVERALL, VARIETY = range(6, 10)
FIRM = 50.0
"""Degrees of freedom for a residual that may not be outvoted."""
HINT_SIGMA = 0.08
"""Of the object's size in the picture. Feet are set in from a box's corners, and a point picked by eye is rough."""
FEWEST_CHECKED_HINTS = 5
"""Fewer points than this agree with some box by chance, so their agreement earns no more trust."""
LEAST_SIGMAS_PX = (0.8, 0.05)
"""An outline is made of whole pixels, and a hint need not be."""


class BoxProblem:
    def __init__(self, rivals: Hypotheses) -> None:
        self._rivals, self._beliefs, self._camera = rivals, rivals.beliefs, rivals.stage.camera
        size_px = rivals.evidence.size_px
        self._hints_px = np.concatenate([self._beliefs.contacts_px, self._beliefs.top_corners_px])
        self._usual_sigmas_px = np.hypot([self._beliefs.shape.looseness * size_px, HINT_SIGMA * size_px], [1.5, 2])
        self._sigmas_px = self._usual_sigmas_px.copy()
        self.can_check_hints = len(self._hints_px) >= FEWEST_CHECKED_HINTS
        self.start = self._start()
        self.freedom = np.concatenate([np.full(term.shape[-1], freedom) for term, freedom in self._terms(self.start)])

    def box(self, found: Floats) -> Box:
        return Box(found[..., BASE] * self._rivals.evidence.distance_m, np.exp(found[..., LOG_SIDES]), found[..., YAW])

    def residuals(self, found: Floats) -> Floats:
        return np.concatenate([term for term, _ in self._terms(found)], -1)

    def reweigh(self, found: Floats, best: int) -> None:
        """Trust the outline and the hints more when they turn out to agree with a box better than usual."""
        outline = self._overreach_px(found[best])[self._rivals.outline_slack[best] == 1]
        hints = self.hint_misses_px(found[best]).ravel()
        spare = max(0, 1 - 6 / max(len(outline) + len(hints), 1))
        for index, misses in enumerate((outline, hints) if self.can_check_hints else (outline,)):
            observed = np.sqrt((self._sigmas_px[index] ** 2 + misses @ misses) / (1 + spare * len(misses)))
            self._sigmas_px[index] = min(self._usual_sigmas_px[index], observed + LEAST_SIGMAS_PX[index])

    def hint_misses_px(self, found: Floats) -> Floats:
        """From each hinted pixel to the nearest corner of its kind."""
        heights = self._beliefs.shape.vertices[:, 1]
        at_top = np.arange(len(self._hints_px)) >= len(self._beliefs.contacts_px)
        misses = self._vertices_px(found)[..., None, :, :] - self._hints_px[:, None]
        nearest = np.where(heights == at_top[:, None], (misses**2).sum(-1), np.inf).argmin(-1)
        return np.take_along_axis(misses, nearest[..., None, None], -2)[..., 0, :]

    def _terms(self, found: Floats) -> list[tuple[Floats, float]]:
        """Residuals in standard deviations, each with the degrees of freedom of its error."""
        rivals, beliefs, log_sides = self._rivals, self._beliefs, found[..., LOG_SIDES]
        terms = [
            (self._outline(found), 2.0),
            (self._depth(found), 3.0),
            (self._support(found), 4.0),
            ((log_sides - np.log(beliefs.typical_m) - found[..., LOG_OVERALL, None]) / beliefs.typical_sigmas, 10.0),
            (found[..., LOG_OVERALL, None] / beliefs.overall_sigma, 4.0),
            (found[..., LOG_DEPTH_ERROR, None] / rivals.depth_sigma, 5.0),
            (((found[..., YAW] - rivals.yaw) / rivals.yaw_sigma)[..., None], FIRM),
            (found[..., VARIETY, None], FIRM),
            ((log_sides - np.log(beliefs.known_m))[..., np.isfinite(beliefs.known_m)] / 0.002, FIRM),
        ]
        if (twin := beliefs.shape.same_as_width) is not None:
            terms.append(((log_sides[..., :1] - log_sides[..., twin, None]) / 0.02, FIRM))
        if beliefs.aspect_ratio:
            terms.append(((log_sides[..., :1] - log_sides[..., 1:2] - np.log(beliefs.aspect_ratio)) / 0.01, FIRM))
        if len(self._hints_px):
            terms.append((self.hint_misses_px(found).reshape(*found.shape[:-1], -1) / self._sigmas_px[1], 4.0))
        return terms

    def _vertices_px(self, found: Floats) -> Floats:
        shape = self._beliefs.shape
        vertices = self.box(found).place(shape.vertices + found[..., VARIETY, None, None] * shape.variation)
        return self._camera.project(vertices, 0.1 * self._rivals.evidence.distance_m)

    def _overreach_px(self, found: Floats) -> Floats:
        return np.asarray((self._vertices_px(found) @ COMPASS.T).max(-2) - self._rivals.evidence.reach_px)

    def _outline(self, found: Floats) -> Floats:
        excess, slack = self._overreach_px(found), self._rivals.outline_slack
        sigmas: Floats = np.where((excess > 0) & (slack > 1), slack * self._usual_sigmas_px[0], self._sigmas_px[0])
        return excess / sigmas

    def _depth(self, found: Floats) -> Floats:
        """Each face against the depth map's points, which may all be too near or too far together."""
        rivals, box, eye = self._rivals, self.box(found), self._camera.position
        error = np.exp(found[..., LOG_DEPTH_ERROR, None])
        centre = (box.axes @ (box.center_m - eye - error * (rivals.middle - eye))[..., None])[..., 0]
        faces = np.concatenate([box.sides_m / 2 + centre, box.sides_m / 2 - centre], -1)
        excess = faces - error * (rivals.extent_m + rivals.extent_per_turn * (box.yaw - rivals.yaw)[..., None])
        beyond = np.maximum(excess - rivals.point_margin_m, 0) / rivals.point_slack
        return np.asarray((np.minimum(excess, 0) + beyond) / rivals.point_sigma)

    def _support(self, found: Floats) -> Floats:
        rivals, bottom_m = self._rivals, self.box(found).base_m[..., 1]
        expected_m = np.where(rivals.supported, rivals.support_m, self._camera.height_m / 2)
        sunk = np.minimum(bottom_m, 0) * (~rivals.supported & rivals.stage.floor.seen) / (2 * rivals.floor_sigma_m)
        return np.stack([(bottom_m - expected_m) / rivals.support_sigma, sunk], -1)

    def _start(self) -> Floats:
        """The points' own box, grown on its unseen sides towards the typical size."""
        rivals, typical_m, least_m = self._rivals, self._beliefs.typical_m, 0.03 * self._rivals.size_m
        high, low = rivals.extent_m[:, :3].copy(), -rivals.extent_m[:, 3:]
        seen = np.maximum(high - low, least_m)
        missing = np.maximum(
            typical_m * np.minimum(1.5 * (seen / typical_m)[:, :2].max(-1, keepdims=True), 1) - seen, 0
        )
        high += missing * ~rivals.bounded[:, :3]
        low -= missing * (~rivals.bounded[:, 3:] & rivals.bounded[:, :3])
        floor = rivals.support_m - rivals.middle[1]
        low[:, 1] = np.where(rivals.supported & (floor < high[:, 1]) & ~rivals.bounded[:, 4], floor, low[:, 1])
        base = (high + low) / 2
        base[:, 1] = low[:, 1]
        start = np.zeros((len(base), VARIETY + 1))
        start[:, BASE] = (rivals.middle + (base[:, None] @ rivals.axes)[:, 0]) / rivals.evidence.distance_m
        start[:, LOG_SIDES], start[:, YAW] = np.log(np.maximum(high - low, least_m)), rivals.yaw
        start[:, LOG_OVERALL] = np.median(start[:, LOG_SIDES] - np.log(typical_m), axis=-1)
        return start
