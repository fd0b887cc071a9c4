"""An object's top, and what it stands on, read straight from a sensor's depths.

A box is a compromise between an outline and a shape, and is right to a few percent. A sensor does better than that.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import UP, pixel_grid, unit
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.evidence import COMPASS, MOSTLY_MEASURED, Evidence, Stage
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.geometry.hypotheses import BOTTOM, FACE_NAMES, Beliefs

TOP = FACE_NAMES.index("top")
RIM, CORE = 0.003, 0.01
"""Of the picture's long side: how far inside a mask its depths begin to count, and where they are surely its own."""
STEP = 0.02
"""Between neighbouring depths, as a share of them, where one surface ends and another begins."""
STRAY_SHARE, FEWEST_POINTS = 0.003, 12
BESIDE, LEVEL = 0.03, 0.9
"""How far round an object its support is looked for, as a share of the long side, and how level that has to be."""
OVERHANG = 0.25
"""The share of its height by which a thing may curve out of sight above its support, as a bowl does."""


@dataclass(frozen=True)
class Ends:
    """Heights above the floor."""

    top_m: float
    top_sigma_m: float
    shows_top: bool
    lowest_m: float
    """Of what is in view."""
    support_m: float | None
    """Of a level surface that it plainly stands on."""
    is_on_the_floor: bool
    """Whether that surface is the floor."""
    sigma_m: float
    """Of one height against another beside it."""

    def resting(self, beliefs: Beliefs) -> Beliefs:
        if self.support_m is None:
            return beliefs
        return replace(beliefs, on_floor=1.0, support_m=None if self.is_on_the_floor else self.support_m)

    def held(self, fit: Fit, beliefs: Beliefs, rng: np.random.Generator) -> Fit:
        """The fitted boxes with these ends, unless the caller has said what the height is."""
        if np.isfinite(beliefs.known_m[1]) or beliefs.aspect_ratio or beliefs.shape.same_as_width == 1:
            return fit
        boxes, errors = fit.boxes, noise(rng, len(fit.boxes.yaw) - 1, 2).T
        bottoms_m, tops_m = boxes.base_m[:, 1], boxes.base_m[:, 1] + boxes.sides_m[:, 1]
        if self.support_m is None:
            bottoms_m = np.minimum(bottoms_m, self.lowest_m + self.sigma_m * errors[0])
        else:
            bottoms_m = self.support_m + self.sigma_m * errors[0]
        sensed_m = self.top_m + self.top_sigma_m * errors[1]
        tops_m = sensed_m if self.shows_top else np.maximum(tops_m, sensed_m)
        base_m, sides_m = boxes.base_m.copy(), boxes.sides_m.copy()
        base_m[:, 1], sides_m[:, 1] = bottoms_m, np.maximum(tops_m - bottoms_m, self.sigma_m / 4)
        if self.is_on_the_floor:
            base_m[:, 1] = 0
        rests = self.support_m is not None
        assumed, cut, bounded = fit.assumed.copy(), fit.cut.copy(), fit.bounded.copy()
        bounded[[TOP, BOTTOM]] |= [self.shows_top, rests]
        cut[[TOP, BOTTOM]] &= [not self.shows_top, not rests]
        assumed[1] &= not (self.shows_top and (rests or fit.on_floor))
        return replace(fit, boxes=Box(base_m, sides_m, boxes.yaw), assumed=assumed, cut=cut, bounded=bounded)


def find_ends(stage: Stage, region: np.ndarray, evidence: Evidence, *, may_be_raised: bool) -> Ends | None:
    """None unless a sensor measured most of the object."""
    if stage.gaps is None or np.mean(stage.gaps[region > 0] == 0) < MOSTLY_MEASURED:
        return None
    camera, long_px = stage.camera, max(stage.camera.size)
    left, top, width, height = cv2.boundingRect(region)
    margin = round(BESIDE * long_px) + 2
    window = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    depth_m, measured, region = stage.depth_m[window].astype(np.float32), stage.gaps[window] == 0, region[window]
    pixels = pixel_grid(depth_m.shape, depth_m.shape[::-1]) + np.array([window[1].start, window[0].start])
    points = camera.lift(pixels, depth_m).astype(np.float32)
    heights_m = np.asarray(cv2.medianBlur(points[..., 1].copy(), 5), float)
    inset = cv2.distanceTransform(region, cv2.DIST_L2, 3)
    core = inset >= min(CORE * long_px, np.median(inset[region > 0]))
    own = _own(depth_m, core | (inset > RIM * long_px), core)
    if (own & core & measured).sum() < FEWEST_POINTS:
        return None

    pixel_m = evidence.distance_m / camera.focal_px
    middle = np.median(evidence.points_world, axis=0)
    sight = unit(middle - camera.position)
    sigma_m = math.hypot(stage.depth_sigma * evidence.distance_m * sight[1], pixel_m / 2)
    top_m, lowest_m = _most(heights_m[own & measured]), -_most(-heights_m[own & measured])
    # The top is in doubt as far as it hangs on the mask's rim, or on a hole.
    rivals_m = np.array([_most(heights_m[own & core & measured]), _most(heights_m[own])]) - top_m
    top_sigma_m = math.hypot(sigma_m, pixel_m, *(rivals_m / 3))
    below, above = camera.project(middle + np.outer([0, pixel_m], UP))
    up, down = (COMPASS @ (above - below)).argmax(), (COMPASS @ (below - above)).argmax()
    is_level = _is_level(points)
    # A top that is seen from above is known, though its far side be out of sight.
    has_level_top = (own & is_level & (heights_m > top_m - 4 * sigma_m)).sum() > 0.1 * own.sum()
    shows_top = not evidence.lacking[up] and (has_level_top or not evidence.hidden[up])

    outset = cv2.distanceTransform(1 - region, cv2.DIST_L2, 3)
    beside = measured & (outset > RIM * long_px) & (outset < margin) & is_level
    reach_m = max(OVERHANG * (top_m - lowest_m), 0.012 * long_px * pixel_m)
    feet = points[own & measured & (heights_m < lowest_m + reach_m / 2)]
    support_m = _support(points[beside], feet, lowest_m, reach_m, sigma_m, margin * pixel_m)
    floor_reach_m = 4 * math.hypot(stage.floor.sigma * camera.height_m, sigma_m)
    is_on_the_floor = stage.floor.seen and support_m is not None and abs(support_m) < floor_reach_m
    # What hides an object's lower part adjoins it just as a support does.
    if not is_on_the_floor and (not may_be_raised or evidence.hidden[down] or evidence.lacking[down]):
        support_m = None
    if support_m is None and stage.floor.seen and abs(lowest_m) < min(floor_reach_m, reach_m):
        support_m, is_on_the_floor = 0.0, True
    return Ends(top_m, top_sigma_m, bool(shows_top), lowest_m, support_m, is_on_the_floor, sigma_m)


def _own(depth_m: Floats, inside: Mask, core: Mask) -> Mask:
    """Less what a mask's rim takes in of the things behind and in front, which a step cuts off from its core."""
    steps = cv2.morphologyEx(np.log(depth_m), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    count, labels = cv2.connectedComponents((inside & (steps < STEP)).astype(np.uint8), connectivity=4)
    areas, in_core = np.bincount(labels.ravel()), np.bincount(labels[core], minlength=count)
    is_own = (in_core > 0.3 * areas) & (areas > 0.02 * areas[1:].max(initial=0))
    is_own[0] = False
    return np.asarray(is_own[labels])


def _most(values: Floats) -> float:
    return float(np.quantile(values, 1 - min(max(STRAY_SHARE, 3 / len(values)), 0.5)))


def _is_level(points: Floats) -> Mask:
    down, across = np.gradient(cv2.blur(points, (5, 5)), axis=(0, 1))
    return np.asarray(np.abs(unit(np.cross(down, across))[..., 1]) > LEVEL)


def _support(
    level: Floats, feet: Floats, lowest_m: float, reach_m: float, sigma_m: float, near_m: float
) -> float | None:
    """The height of the level surface that adjoins the object's lowest part, just below it."""
    level = level[(level[:, 1] > lowest_m - reach_m) & (level[:, 1] < lowest_m + 3 * sigma_m)]
    level, feet = level[:: 1 + len(level) // 600], feet[:: 1 + len(feet) // 100]
    apart_m = np.linalg.norm(level[:, None, ::2] - feet[:, ::2], axis=-1).min(-1)
    heights_m = level[apart_m < near_m + reach_m, 1]
    if len(heights_m) < FEWEST_POINTS:
        return None
    alike = np.abs(heights_m[:, None] - heights_m) < 3 * sigma_m
    return float(np.median(heights_m[alike[alike.sum(-1).argmax()]]))
