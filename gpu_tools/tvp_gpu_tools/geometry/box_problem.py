"""The least-squares problem for one box: a residual for each piece of evidence, under every hypothesis at once."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.corners import HINT_SIGMA
from tvp_gpu_tools.geometry.evidence import COMPASS
from tvp_gpu_tools.geometry.hypotheses import SLACK, Hypotheses
from tvp_gpu_tools.geometry.other_outlines import OtherOutline

# Positions are in units of the object's distance and sizes are logarithms, so the fit is the same at any scale.
BASE, LOG_SIDES = slice(0, 3), slice(3, 6)
YAW, LOG_DEPTH_ERROR, LOG_OVERALL, VARIETY = range(6, 10)
FIRM = 50.0
"""Degrees of freedom for a residual that may not be outvoted."""
FAR_FROM_CORNER, OUTVOTED_SIGMAS = 0.5, 6.0
"""A plain pixel is no corner beyond this share of the object's size, nor a surveyed one beyond so many sigmas."""
RIVALRY = 4.0
"""How much less the outline says of a side when its neighbour is as long in the picture."""
FAR_FOOT_SIGMAS = 2.0
"""How unlikely it is that a marked foot is one behind the object, as only an open frame shows those."""
FEWEST_CHECKED_HINTS = 5
"""Fewer points than this agree with some box by chance, so their agreement earns no more trust."""
LEAST_SIGMAS_PX = (0.8, 0.05)
"""An outline is made of whole pixels, and a hint need not be."""


class BoxProblem:
    def __init__(self, rivals: Hypotheses) -> None:
        self._rivals, self._beliefs, self._camera = rivals, rivals.beliefs, rivals.stage.camera
        size_px = rivals.evidence.size_px
        self._corners = corners = self._beliefs.corners
        # In pixels across the line of sight, and in the pixels that it would span if it were turned that way along it.
        across_px = np.hypot(corners.shares * size_px, 1)
        along_px = np.hypot(across_px, corners.own_sigmas() * self._camera.focal_px)
        self._corner_sigmas_px = np.column_stack([across_px, across_px, along_px])
        # Corners start out loose, or the first vertex that one meets would keep it.
        self._least_corner_sigma_px = HINT_SIGMA * size_px
        self._usual_sigmas_px = np.hypot([self._beliefs.shape.looseness * size_px, HINT_SIGMA * size_px], [1.5, 2])
        self._sigmas_px = self._usual_sigmas_px.copy()
        self.can_check_hints = len(corners.pixels) >= FEWEST_CHECKED_HINTS
        self.start = self._start()
        self.freedom = np.concatenate([np.full(term.shape[-1], freedom) for term, freedom in self._terms(self.start)])

    def box(self, found: Floats) -> Box:
        return Box(found[..., BASE] * self._rivals.evidence.distance_m, np.exp(found[..., LOG_SIDES]), found[..., YAW])

    def residuals(self, found: Floats) -> Floats:
        return np.concatenate([term for term, _ in self._terms(found)], -1)

    def reweigh(self, found: Floats, best: int) -> None:
        """Trust the outline and the hints more when they turn out to agree with a box better than usual."""
        outline = self._overreach_px(found[best])[
            (self._rivals.outline_slack[best] == 1) & (self._rivals.evidence.leeway_px == 0)
        ]
        hints = self.hint_misses_px(found[best])[:, :2].ravel()
        self._least_corner_sigma_px /= 3
        spare = max(0, 1 - 6 / max(len(outline) + len(hints), 1))
        for index, misses in enumerate((outline, hints) if self.can_check_hints else (outline,)):
            observed = np.sqrt((self._sigmas_px[index] ** 2 + misses @ misses) / (1 + spare * len(misses)))
            self._sigmas_px[index] = min(self._usual_sigmas_px[index], observed + LEAST_SIGMAS_PX[index])

    @property
    def outline_sigma_px(self) -> float:
        return float(self._sigmas_px[0])

    def outline_sigmas(self, found: Floats) -> Floats:
        """How well the outline alone gives each side, apart from the box's distance, as a share of that side."""
        box = self.box(found)
        half_sides = box.axes * box.sides_m[:, None] / 2
        ends_px = self._camera.project(box.center_m + np.array([half_sides, -half_sides]))
        lengths_px = np.maximum(np.linalg.norm(ends_px[0] - ends_px[1], axis=-1), 1)
        rivalry = 1 + RIVALRY * np.append(lengths_px[2], [lengths_px[2] / 4, lengths_px[0]]) / lengths_px
        across_sight = 1 - (box.axes @ self._rivals.sight) ** 2
        return np.asarray(self._sigmas_px[0] * rivalry / lengths_px / np.maximum(across_sight, 1e-3))

    def hint_misses_px(self, found: Floats) -> Floats:
        """From each marked corner to its vertex: across, down, and for a surveyed one in depth."""
        return self._matches(found)[0]

    def stray_corners(self, found: Floats) -> Floats:
        """Above 1 for a marked point that is no corner of this box."""
        misses = self.hint_misses_px(found)
        far = np.linalg.norm(misses, axis=-1) / (FAR_FROM_CORNER * self._rivals.evidence.size_px)
        outvoted = np.linalg.norm(misses / self._corner_sigmas_px, axis=-1) / OUTVOTED_SIGMAS
        return np.asarray(np.where(self._corners.surveyed, outvoted, far))

    def spanned(self, found: Floats, *, is_supported: bool) -> Mask:
        """The sides that have a surveyed corner at each end. What the object stands on counts as its lower end."""
        ends = self._beliefs.shape.vertices[self._matches(found)[1][self._corners.surveyed]]
        if not len(ends):
            return np.zeros(3, bool)
        sides = np.ptp(ends, axis=0) > 0.7
        sides[1] |= is_supported and ends[:, 1].max() == 1
        return np.asarray(sides)

    def _matches(self, found: Floats) -> tuple[Floats, np.ndarray, Floats]:
        """How far each marked corner is from its likeliest vertex, which that is, and how odd a choice it is."""
        corners, camera, near_m = self._corners, self._camera, 0.1 * self._rivals.evidence.distance_m
        vertices = self._vertices(found)[..., None, :, :]
        across = camera.project(vertices, near_m) - corners.pixels[:, None]
        log_depths = np.log(np.maximum(camera.in_camera_frame(vertices)[..., 2:], near_m))
        along = np.nan_to_num(log_depths - corners.log_depths[0][:, None, None]) * camera.focal_px
        misses = np.concatenate([across, along], -1)
        surprises = FAR_FOOT_SIGMAS * (
            self._is_behind(found)[..., None, :] & ~(corners.at_top | corners.surveyed)[:, None]
        )
        costs = 2.5 * np.log1p((misses / self._hint_sigmas_px()[:, None]) ** 2 / 4).sum(-1) + surprises**2 / 2
        nearest = np.where(self._beliefs.shape.vertices[:, 1] == corners.at_top[:, None], costs, np.inf).argmin(-1)
        return (
            np.take_along_axis(misses, nearest[..., None, None], -2)[..., 0, :],
            nearest,
            np.take_along_axis(surprises, nearest[..., None], -1)[..., 0],
        )

    def _is_behind(self, found: Floats) -> Mask:
        """For each vertex, whether it is on no side that is turned to the camera."""
        box, vertices = self.box(found), self._beliefs.shape.vertices[:, ::2]
        eye = (box.axes @ (self._camera.position - box.base_m)[..., None])[..., ::2, 0] / box.sides_m[..., ::2]
        return np.asarray((eye[..., None, :] * np.sign(vertices) < np.abs(vertices)).all(-1))

    def _hint_sigmas_px(self) -> Floats:
        surveyed = np.maximum(self._corner_sigmas_px, self._least_corner_sigma_px)
        surveyed[:, :2] = np.minimum(surveyed[:, :2], self._sigmas_px[1])
        return np.asarray(np.where(self._corners.surveyed[:, None], surveyed, self._sigmas_px[1]))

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
        terms += [(self._other_outline(found, each), 2.0) for each in beliefs.other_outlines]
        if (twin := beliefs.shape.same_as_width) is not None:
            terms.append(((log_sides[..., :1] - log_sides[..., twin, None]) / 0.02, FIRM))
        if beliefs.aspect_ratio:
            terms.append(((log_sides[..., :1] - log_sides[..., 1:2] - np.log(beliefs.aspect_ratio)) / 0.01, FIRM))
        if len(self._corners.pixels):
            misses, _, surprises = self._matches(found)
            terms.append(((misses / self._hint_sigmas_px()).reshape(*found.shape[:-1], -1), 4.0))
            terms.append((surprises, FIRM))
        return terms

    def _vertices(self, found: Floats) -> Floats:
        shape = self._beliefs.shape
        return self.box(found).place(shape.vertices + found[..., VARIETY, None, None] * shape.variation)

    def _overreach_px(self, found: Floats) -> Floats:
        vertices_px = self._camera.project(self._vertices(found), 0.1 * self._rivals.evidence.distance_m)
        excess = (vertices_px @ COMPASS.T).max(-2) - self._rivals.evidence.reach_px
        return np.asarray(excess - np.clip(excess, 0, self._rivals.evidence.leeway_px))

    def _outline(self, found: Floats) -> Floats:
        excess, slack = self._overreach_px(found), self._rivals.outline_slack
        sigmas: Floats = np.where((excess > 0) & (slack > 1), slack * self._usual_sigmas_px[0], self._sigmas_px[0])
        return excess / sigmas

    def _other_outline(self, found: Floats, outline: OtherOutline) -> Floats:
        """It is trusted as much as the first photo's has turned out to deserve."""
        evidence = self._rivals.evidence
        excess = outline.overreach_px(self._vertices(found), 0.1 * evidence.distance_m)
        slack = np.maximum(np.where(outline.hidden, 10 * SLACK, 1), self._rivals.lower_slack)
        sigma_px = np.hypot(self._sigmas_px[0] * outline.size_px / evidence.size_px, outline.sigma_px)
        return np.asarray(excess / (sigma_px * np.where(excess > 0, slack, 1)))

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
