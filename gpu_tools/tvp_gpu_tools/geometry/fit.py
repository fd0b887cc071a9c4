"""Fitting an upright box to all the evidence about one object, in one robust least-squares problem."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from tvp_gpu_tools.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import unit, yaw_axes
from tvp_gpu_tools.geometry.evidence import COMPASS, Evidence, Stage
from tvp_gpu_tools.geometry.shapes import Shape
from tvp_gpu_tools.geometry.solver import Solutions, solve, student

# Positions are in units of the object's distance and sizes are logarithms, so the fit is the same at any scale.
BASE, LOG_SIDES = slice(0, 3), slice(3, 6)
YAW, LOG_DEPTH_ERROR, LOG_OVERALL, VARIETY = range(6, 10)
# Faces in the order right, top, back, left, bottom, front.
FACE_NORMALS = np.concatenate([np.eye(3), -np.eye(3)])
FACE_CENTRES = FACE_NORMALS / 2 + [0, 0.5, 0]
FACE_NAMES = ("side", "top", "back", "side", "bottom", "front")
TIGHT = 50.0
"""Degrees of freedom for a residual that may not be outvoted."""
SLACK = 25.0
"""How much less it matters that a box reaches further, where the object may go on unseen."""


@dataclass(frozen=True)
class Beliefs:
    """What is known or expected apart from the photo. Lengths are on the stage's scale, and NaN is unknown."""

    shape: Shape
    typical_m: Floats
    typical_sigmas: Floats
    overall_sigma: float
    on_floor: float
    support_m: float | None = None
    stated_m: Floats = field(default_factory=lambda: np.full(3, np.nan))
    stated_sigmas: Floats = field(default_factory=lambda: np.ones(3))
    aspect_ratio: float | None = None
    front_world: Floats | None = None
    contacts_px: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    top_corners_px: Floats = field(default_factory=lambda: np.zeros((0, 2)))


@dataclass(frozen=True)
class Fit:
    boxes: Box
    """The best box, then draws."""
    on_floor: bool
    assumed: Mask
    """For each side, whether it rests more on the typical size than on evidence."""
    unseen: tuple[str, ...]
    hint_misses_px: Floats
    log_overall: tuple[float, float]
    """The logarithm of how much bigger than typical the object is, and its standard deviation."""
    strain: float
    """How far the box's outline is from the object's, at worst, as a share of its size."""

    @property
    def box(self) -> Box:
        return self.boxes[0]


def fit_box(stage: Stage, evidence: Evidence, beliefs: Beliefs, draws: int, rng: np.random.Generator) -> Fit:
    problem = _Problem(stage, evidence, beliefs)
    solutions = solve(problem.residuals, student(problem.freedom), problem.start, 20)
    weights = softmax((solutions.log_evidence + problem.log_prior) / TEMPER)
    # The hypothesis nearest to all the others, by weight: the mode alone is jumpy, and a mean is no box at all.
    log_sides = solutions.parameters[:, LOG_SIDES]
    best = int(np.argmin(np.abs(log_sides[:, None] - log_sides).sum(-1) @ weights - 0.1 * weights))
    box = problem.box(solutions.parameters)[best]
    picks = rng.choice(len(weights), draws, p=weights)
    noise = np.linalg.cholesky(solutions.covariance)[picks] @ rng.standard_normal(
        (draws, solutions.parameters.shape[1], 1)
    )
    drawn = solutions.parameters[picks] + noise[..., 0]
    return Fit(
        problem.box(np.vstack([solutions.parameters[best], drawn])),
        bool(problem.supported[best]) and beliefs.support_m is None,
        problem.assumed(solutions, best),
        tuple(dict.fromkeys(name for name, seen in zip(FACE_NAMES, problem.bounded[best], strict=True) if not seen)),
        np.linalg.norm(problem.hint_misses_px(box, solutions.parameters[best]), axis=-1),
        (float(solutions.parameters[best, LOG_OVERALL]), float(np.std(drawn[:, LOG_OVERALL]))),
        float(
            np.abs(problem._outline(box, solutions.parameters[best])).max() * problem.outline_sigma / evidence.size_px
        ),
    )


TEMPER = 1.5
OUTLINE = 1.5
POINT_SHAPE = 0.04
POINT_DEPTH = 0.6
FAR = 4.0
NU_OUT = 3
NU_PT = 3
NU_TYP = 5
NU_ALL = 4
FLOOR_S = 0.4
FRONT = 1.5
QUANT = 0.03
ELEV = 0.5
PART = -3
PART_SIDE = 3
TILT = 0.25
GROW = 0.01
HID = 25
SEAT = 1
STANDING, RAISED, PARTLY_SEEN = range(3)


class _Problem:
    """Every rival hypothesis (two yaws, four fronts, three stances) is one row of each array."""

    def __init__(self, stage: Stage, evidence: Evidence, beliefs: Beliefs) -> None:
        self.stage, self.evidence, self.beliefs = stage, evidence, beliefs
        camera, points = stage.camera, evidence.points_world
        self.size_m = evidence.size_px * evidence.distance_m / camera.focal_px
        middle = np.median(points, axis=0)
        sight = unit(middle - camera.position)
        self.depth_sigma = stage.depth_sigma * min(np.hypot(1, GROW / 0.05 * evidence.distance_m), 4)

        # A mask often holds only the top of something, such as the back of a chair behind a table.
        chances = np.array([beliefs.on_floor, 1 - beliefs.on_floor, beliefs.on_floor * np.exp(PART)])
        rows = np.array([[*y, t, s] for y, t, s in itertools.product(evidence.yaws, range(4), np.flatnonzero(chances))])
        self.yaw, self.yaw_sigma, stance = rows[:, 0] + rows[:, 3] * np.pi / 2, rows[:, 1], rows[:, 4].astype(int)
        self.supported, partly_seen = stance != RAISED, stance[:, None] == PARTLY_SEEN
        self.support_m = beliefs.support_m or 0.0
        self.floor_sigma_m = np.hypot(
            camera.height_m * np.hypot(stage.floor.sigma, FLOOR_S * stage.depth_sigma),
            TILT * self.depth_sigma * evidence.distance_m,
        )
        self.support_sigma = np.where(
            self.supported, self.floor_sigma_m, ELEV * max(camera.height_m, self.size_m) + self.floor_sigma_m
        )
        axes = yaw_axes(self.yaw)
        front = -axes[:, 2] @ (-sight if beliefs.front_world is None else beliefs.front_world)
        self.log_prior = (
            rows[:, 2]
            + np.log(chances[stance] / self.support_sigma / self.yaw_sigma)
            + front
            * (FRONT * (1 if beliefs.shape.variation.any() == 0 else SEAT) if beliefs.front_world is None else 30)
        )

        # The points' extent towards each face, with how it changes as the box turns.
        turns = np.array([-0.05, 0, 0.05])[:, None]
        local = FACE_NORMALS @ yaw_axes(self.yaw[:: len(rows) // 8] + turns) @ (points - middle).T
        extents = np.repeat(np.quantile(local, 1 - QUANT, axis=-1), len(rows) // 8, axis=1)
        self.middle, self.extent_m, self.extent_per_turn = middle, extents[1], (extents[2] - extents[0]) / 0.1

        normals = FACE_NORMALS @ axes
        along_sight = normals @ sight
        outwards = unit(camera.project(middle + 0.05 * self.size_m * normals) - camera.project(middle))
        hidden = evidence.hidden[(outwards @ COMPASS.T).argmax(-1)]
        self.bounded = np.where(hidden, along_sight < -0.7, along_sight < 0.7)
        self.bounded &= ~partly_seen | ((np.abs(along_sight) < 0.7) & (normals[..., 1] > -0.5))
        self.point_sigma = np.hypot(
            POINT_SHAPE * self.size_m, POINT_DEPTH * self.depth_sigma * evidence.distance_m * along_sight
        )
        # A face turned towards the camera is where the points end. One turned away may be far behind them.
        self.point_slack = np.where(self.bounded, 1 + FAR * np.clip(along_sight + 0.3, 0, 1), SLACK)
        self.outline_sigma = np.hypot(OUTLINE * beliefs.shape.looseness * evidence.size_px, 1.5)
        self.outline_slack = np.maximum(
            np.where(evidence.cut, 10 * SLACK, np.where(evidence.hidden, HID, 1)),
            partly_seen * np.interp(COMPASS[:, 1], [-0.7, 0, 0.4], [1, PART_SIDE, SLACK]),
        )
        self.hints_px = np.concatenate([beliefs.contacts_px, beliefs.top_corners_px])
        self.stated = np.isfinite(beliefs.stated_m)
        self.start = self._start(axes)
        self.freedom = np.concatenate([np.full(r.shape[-1], freedom) for r, freedom in self._terms(self.start)])

    def box(self, found: Floats) -> Box:
        return Box(found[..., BASE] * self.evidence.distance_m, np.exp(found[..., LOG_SIDES]), found[..., YAW])

    def residuals(self, found: Floats) -> Floats:
        return np.concatenate([residuals for residuals, _ in self._terms(found)], -1)

    def assumed(self, solutions: Solutions, index: int) -> Mask:
        """A side's response to a change in its typical size is its covariance with that prior, over the prior's variance."""
        covariance, beliefs = solutions.covariance[index], self.beliefs
        own = np.diag(covariance)[LOG_SIDES] - covariance[LOG_SIDES, LOG_OVERALL]
        return np.asarray(own / beliefs.typical_sigmas**2 > 0.5)

    def hint_misses_px(self, box: Box, found: Floats) -> Floats:
        """From each hinted pixel to the nearest corner of its kind, or point of a rim."""
        shape = self.beliefs.shape
        at_top = np.arange(len(self.hints_px)) >= len(self.beliefs.contacts_px)
        eligible = np.where(at_top[:, None], shape.vertices[:, 1] == 1, shape.vertices[:, 1] == 0)
        misses = self._project(box, found)[..., None, :, :] - self.hints_px[:, None]
        nearest = np.where(eligible, (misses**2).sum(-1), np.inf).argmin(-1)
        return np.take_along_axis(misses, nearest[..., None, None], -2)[..., 0, :]

    def _project(self, box: Box, found: Floats) -> Floats:
        shape = self.beliefs.shape
        vertices = box.place(shape.vertices + found[..., VARIETY, None, None] * shape.variation)
        return self.stage.camera.project(vertices, 0.1 * self.evidence.distance_m)

    def _terms(self, found: Floats) -> list[tuple[Floats, float]]:
        """Residuals in standard deviations, each with the degrees of freedom of its error."""
        beliefs, box, log_sides = self.beliefs, self.box(found), found[..., LOG_SIDES]
        terms = [
            (self._outline(box, found), NU_OUT),
            (self._depth(box, found), NU_PT),
            (self._support(box), 4.0),
            ((log_sides - np.log(beliefs.typical_m) - found[..., LOG_OVERALL, None]) / beliefs.typical_sigmas, NU_TYP),
            (found[..., LOG_OVERALL, None] / beliefs.overall_sigma, NU_ALL),
            (found[..., LOG_DEPTH_ERROR, None] / self.depth_sigma, 5.0),
            (((found[..., YAW] - self.yaw) / self.yaw_sigma)[..., None], TIGHT),
            (found[..., VARIETY, None], TIGHT),
            (((log_sides - np.log(beliefs.stated_m)) / beliefs.stated_sigmas)[..., self.stated], TIGHT),
        ]
        if beliefs.shape.is_round:
            terms.append(((log_sides[..., :1] - log_sides[..., 2:]) / 0.02, TIGHT))
        if beliefs.aspect_ratio:
            terms.append(((log_sides[..., :1] - log_sides[..., 1:2] - np.log(beliefs.aspect_ratio)) / 0.01, TIGHT))
        if len(self.hints_px):
            misses = self.hint_misses_px(box, found) / np.hypot(0.015 * self.evidence.size_px, 2)
            terms.append((misses.reshape(*found.shape[:-1], -1), 4.0))
        return terms

    def _outline(self, box: Box, found: Floats) -> Floats:
        excess = (self._project(box, found) @ COMPASS.T).max(-2) - self.evidence.reach_px
        return np.asarray(np.where(excess > 0, excess / self.outline_slack, excess) / self.outline_sigma)

    def _depth(self, box: Box, found: Floats) -> Floats:
        position, scale = self.stage.camera.position, np.exp(found[..., LOG_DEPTH_ERROR, None])
        offset = box.center_m - position - scale * (self.middle - position)
        centre = (box.axes @ offset[..., None])[..., 0]
        faces = np.concatenate([centre + box.sides_m / 2, -centre + box.sides_m / 2], -1)
        excess = faces - scale * (self.extent_m + self.extent_per_turn * (box.yaw - self.yaw)[..., None])
        return np.asarray(np.where(excess > 0, excess / self.point_slack, excess) / self.point_sigma)

    def _support(self, box: Box) -> Floats:
        lift = box.base_m[..., 1] - self.support_m
        level = (lift - np.where(self.supported, 0, 0.5 * self.stage.camera.height_m)) / self.support_sigma
        sunk = np.minimum(box.base_m[..., 1], 0) * ~self.supported / (2 * self.floor_sigma_m)
        return np.stack([level, sunk * self.stage.floor.seen], -1)

    def _start(self, axes: Floats) -> Floats:
        """The points' own box, grown on its unseen sides towards the typical size."""
        high, low = self.extent_m[:, :3].copy(), -self.extent_m[:, 3:]
        seen = np.maximum(high - low, 0.03 * self.size_m)
        typical = self.beliefs.typical_m * np.clip(
            (seen / self.beliefs.typical_m)[:, :2].max(-1, keepdims=True) * 1.5, 0, 1
        )
        missing = np.maximum(typical - seen, 0)
        high += missing * ~self.bounded[:, :3]
        low -= missing * (~self.bounded[:, 3:] & self.bounded[:, :3])
        floor = self.support_m - self.middle[1]
        low[:, 1] = np.where(self.supported & (floor < high[:, 1]) & ~self.bounded[:, 4], floor, low[:, 1])
        base = (high + low) / 2
        base[:, 1] = low[:, 1]
        start = np.zeros((len(axes), 10))
        start[:, BASE] = (self.middle + (base[:, None] @ axes)[:, 0]) / self.evidence.distance_m
        start[:, LOG_SIDES], start[:, YAW] = np.log(np.maximum(high - low, 0.03 * self.size_m)), self.yaw
        start[:, LOG_OVERALL] = np.median(start[:, LOG_SIDES] - np.log(self.beliefs.typical_m), axis=-1)
        return start
