"""The rival ways an object might sit (two yaws, four fronts, three stances), and what each expects of the evidence."""

import itertools
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import unit, yaw_axes
from tvp_gpu_tools.geometry.corners import Corners
from tvp_gpu_tools.geometry.evidence import COMPASS, Evidence, Stage
from tvp_gpu_tools.geometry.other_outlines import OtherOutline
from tvp_gpu_tools.geometry.shapes import Shape

FACE_NORMALS = np.concatenate([np.eye(3), -np.eye(3)])
FACE_NAMES = ("side", "top", "back", "side", "bottom", "front")
BOTTOM = FACE_NAMES.index("bottom")
STANDING, RAISED, PARTLY_SEEN = range(3)
PARTLY_SEEN_ODDS = 0.13
"""A mask often holds only the top of something, such as the back of a chair behind a table."""
OFF_A_GAUGED_LEVEL = 0.001
STRAY_POINTS = 0.07
SLACK = 25.0
"""How much less it matters that a box reaches further, where the object may go on unseen."""


@dataclass(frozen=True)
class Beliefs:
    """What is known or expected apart from the photo. Lengths are on the stage's scale."""

    shape: Shape
    typical_m: Floats
    typical_sigmas: Floats
    overall_sigma: float
    on_floor: float
    """The chance that it stands on the floor, or at `support_m` if that is given."""
    support_m: float | None
    known_m: Floats
    """NaN where unknown."""
    aspect_ratio: float | None
    front_world: Floats | None
    corners: Corners
    other_outlines: tuple[OtherOutline, ...] = ()


class Hypotheses:
    """One row of each array for each hypothesis."""

    def __init__(self, stage: Stage, evidence: Evidence, beliefs: Beliefs) -> None:
        self.stage, self.evidence, self.beliefs = stage, evidence, beliefs
        camera, away_m = stage.camera, evidence.distance_m
        self.size_m = evidence.size_px * away_m / camera.focal_px
        self.middle = np.median(evidence.points_world, axis=0)
        self.sight = unit(self.middle - camera.position)
        # Far things get a worse depth, and the floor under them is less sure.
        self.depth_sigma = stage.depth_sigma * min(np.hypot(1, away_m / 5), 4)
        self.floor_sigma_m = np.hypot(
            camera.height_m * np.hypot(stage.floor.sigma, 0.4 * stage.depth_sigma), self.depth_sigma * away_m / 4
        )
        self.support_m = beliefs.support_m or 0.0
        self.is_gauged = stage.gauged_level_m == self.support_m
        self._enumerate()
        self._expect_points()
        self.lower_slack = np.maximum(self.partly_seen * np.interp(COMPASS[:, 1], [-0.7, 0, 0.4], [1, 3, SLACK]), 1)
        self.outline_slack = np.maximum(
            np.where(evidence.cut, 10 * SLACK, np.where(evidence.hidden, 3 * SLACK, 1)), self.lower_slack
        )
        # A hypothesis that would accept anything pays for it.
        vagueness = np.log1p(self.outline_slack).sum(-1) + np.log((1 + self.point_slack) * self.point_sigma).sum(-1)
        vagueness += len(beliefs.other_outlines) * np.log(self.lower_slack).sum(-1)
        self.log_prior: Floats = self.log_prior - 0.1 * vagueness

    def _enumerate(self) -> None:
        beliefs, evidence = self.beliefs, self.evidence
        low, high = np.quantile(evidence.points_world[:, 1], [STRAY_POINTS, 1 - STRAY_POINTS]) - self.support_m
        # Sharp depth shows for sure when the feet are hidden, and for a plain box that is explanation enough.
        is_sharp, is_plain = self.depth_sigma < 0.02, not beliefs.shape.variation.any()
        explained = is_sharp and is_plain and evidence.hidden[COMPASS[:, 1].argmax()]
        # With a foot marked, the mask holds more than the top.
        floats = low > 1.5 * self.floor_sigma_m + 0.15 * high and not explained and beliefs.corners.at_top.all()
        chances = np.array([beliefs.on_floor, 1 - beliefs.on_floor, beliefs.on_floor * PARTLY_SEEN_ODDS * floats])
        rivals = itertools.product(evidence.yaws, range(4), np.flatnonzero(chances))
        yaw, self.yaw_sigma, yaw_odds, turns, stance = np.transpose([[*yaw, *rest] for yaw, *rest in rivals])
        self.yaw = yaw + turns * np.pi / 2
        self.axes = yaw_axes(self.yaw)
        self.supported, self.partly_seen = stance != RAISED, stance[:, None] == PARTLY_SEEN
        self.support_sigma = self.floor_sigma_m + ~self.supported * max(self.stage.camera.height_m, self.size_m) / 2
        # Without a hint, fronts tend to face into the room, where the camera is.
        front = self.axes[:, 2] @ (self.sight if beliefs.front_world is None else -30 * beliefs.front_world)
        if self.is_gauged:
            self.support_sigma[self.supported] = OFF_A_GAUGED_LEVEL * evidence.distance_m
        self.log_prior = yaw_odds + front + np.log(chances[stance.astype(int)] / self.support_sigma / self.yaw_sigma)

    def _expect_points(self) -> None:
        """How far the points reach towards each face, and how closely the face should follow them."""
        camera, evidence = self.stage.camera, self.evidence
        yaws, rows = np.unique(self.yaw, return_inverse=True)
        local = (
            FACE_NORMALS @ yaw_axes(yaws + np.array([[-0.05], [0], [0.05]])) @ (evidence.points_world - self.middle).T
        )
        before, self.extent_m, after = np.quantile(local, 1 - STRAY_POINTS, axis=-1)[:, rows]
        self.extent_per_turn = (after - before) / 0.1

        normals = FACE_NORMALS @ self.axes
        along_sight = normals @ self.sight
        outwards = unit(camera.project(self.middle + 0.05 * self.size_m * normals) - camera.project(self.middle))
        hidden = (evidence.hidden | evidence.lacking)[(outwards @ COMPASS.T).argmax(-1)]
        self.bounded = np.where(hidden, along_sight < -0.7, along_sight < 0.7)
        self.bounded &= ~self.partly_seen | ((np.abs(along_sight) < 0.7) & (normals[..., 1] > -0.5))
        self.seen = self.bounded | (along_sight < -0.3)
        self.point_sigma = np.hypot(0.04 * self.size_m, 0.6 * self.depth_sigma * evidence.distance_m * along_sight)
        # A face turned towards the camera is where the points end. One turned away may be far behind them.
        self.point_slack = np.where(self.bounded, 1 + 2 * np.clip(along_sight + 0.3, 0, 1), SLACK)
        # The points come from inside the mask, so they stop short of a face that is seen edge on.
        short_m = evidence.inset_px * evidence.distance_m / camera.focal_px + STRAY_POINTS * self.size_m
        self.point_margin_m = short_m / 2 * (along_sight > -0.3)
