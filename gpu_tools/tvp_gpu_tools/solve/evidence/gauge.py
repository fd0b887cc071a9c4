"""A gauge: a rectangle, a coin or a ruler of known size.

Its unknowns are those of the homography from its plane to the picture. Edges fix those directly, so lengths on the
plane hold whatever the lens is. The camera is tied in by the demand that the shape is not stretched or sheared.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.gauges import Gauge
from tvp_gpu_tools.geometry.camera import UP, unit
from tvp_gpu_tools.geometry.gauge_plane import GaugePlane
from tvp_gpu_tools.geometry.quads import square_to
from tvp_gpu_tools.geometry.tracing import ROUND, SQUARE
from tvp_gpu_tools.solve.unknowns import Guess, Unknowns
from tvp_gpu_tools.solve.witness import FIRM, Witness, slack

Stance = Literal["level", "upright", "leaning"]
COUNT = 8
ENDS = np.array([[-1.0, 0], [1, 0]])
BOWED = {"rectangle": 0.0006, "disc": 0.01, "ruler": 0.001}
"""How far an edge is from its ideal, as a share of the gauge's size. A coin's is mixed with shine and shadow."""
CURLED = 0.0018
"""The same for a sheet of paper."""
LIFTED_M = 0.003
"""How far a sheet's edges rise towards the camera, which makes it look larger from close by."""
UNDER_A_DOOR_M = 0.008
SPREAD = 0.25
"""Of the blur: how far all of the edges may have moved outwards together, as light spreads into dark."""
SIZE_SIGMA, SHAPE_SIGMA, STANCE_SIGMA = 0.002, 0.004, 0.005
COIN_THICKNESS = 0.08
"""Of its diameter."""
FACING_SIGMA = 0.09
"""Radians. Whoever photographs a coin or a ruler from above holds the camera about this square to it. This and
the coin's error were chosen on 22 photos of ECUSTFD."""


@dataclass(frozen=True)
class Sighting:
    gauge: Gauge
    corners_px: Floats
    """The first side is the gauge's first. For a disc or a ruler, they are those of a square round it."""
    sigmas_px: Floats
    blur_px: float

    @cached_property
    def half_sides_m(self) -> Floats:
        return np.divide(self.gauge.size_m, 2)

    @cached_property
    def size_px(self) -> float:
        return float(np.linalg.norm(self.corners_px - np.roll(self.corners_px, 1, 0), axis=-1).max())

    @cached_property
    def homography(self) -> Floats:
        return square_to(self.corners_px)

    def pixels(self, places: Floats) -> Floats:
        return np.asarray(cv2.perspectiveTransform(places[None], self.homography)[0], float)

    @property
    def rim_px(self) -> Floats:
        return self.pixels({"rectangle": SQUARE, "disc": ROUND, "ruler": ENDS}[self.gauge.shape])

    def turned(self) -> "Sighting":
        """With its other side first."""
        return Sighting(self.gauge, np.roll(self.corners_px, -1, 0), np.roll(self.sigmas_px, -1), self.blur_px)

    def normals(self, focal_px: float, centre_px: Floats) -> Floats:
        """In the camera frame. From afar, a tilt one way looks like the same tilt the other way."""
        corners_m = np.column_stack([SQUARE * self.half_sides_m, np.zeros(4)])
        rays = (self.corners_px - centre_px) / focal_px
        turns = cv2.solvePnPGeneric(corners_m, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_IPPE)[1]
        normals = np.array([[0, 0, 1], *(cv2.Rodrigues(turn)[0][:, 2] for turn in turns if np.isfinite(turn).all())])
        normals = normals[1:] if self.gauge.shape == "rectangle" and len(normals) > 1 else normals
        return np.asarray(normals * -np.sign(normals @ np.append(rays.mean(0), 1))[:, None])


@dataclass(frozen=True)
class Pose:
    sighting: Sighting
    changes: slice
    """The unknowns for how the homography differs from the one through the corners."""
    spread: slice

    def plane(self, guess: Guess) -> GaugePlane:
        # Several witnesses want it, and a guess never changes once they do.
        if "plane" not in vars(guess):
            to_picture = self._to_picture(guess) / np.append(self.sighting.half_sides_m, 1)
            eye = guess.height_m[..., None] * UP
            vars(guess)["plane"] = GaugePlane(to_picture, guess.focal_px, guess.centre_px, guess.bend, guess.axes, eye)
        plane: GaugePlane = vars(guess)["plane"]
        return plane

    def face(self, guess: Guess, normal: Floats) -> None:
        """Write the perspective of a plane with that normal, in the camera frame, into a single guess."""
        horizon = np.append(normal[:2], normal[2] * guess.focal_px - normal[:2] @ guess.centre_px)
        x, y, w = horizon @ self.sighting.homography
        guess.values[self.changes][6:] = -np.array([x, y]) / w / self._perspective_unit(guess.unknowns)

    def _perspective_unit(self, unknowns: Unknowns) -> float:
        """So that those two unknowns are about the tilt in radians."""
        return self.sighting.size_px / max(unknowns.size) / 2

    def _to_picture(self, guess: Guess) -> Floats:
        changes = guess[self.changes] * np.append(np.ones(6), [self._perspective_unit(guess.unknowns)] * 2)
        changes = np.concatenate([changes, np.zeros_like(changes[..., :1])], -1).reshape(*changes.shape[:-1], 3, 3)
        mapped = self.sighting.homography @ (np.eye(3) + changes)
        mapped[..., :2, :] -= guess.centre_px[..., None] * mapped[..., 2:, :]
        return np.asarray(mapped)


def edges(pose: Pose, size: tuple[int, int]) -> list[Witness]:
    sighting, shape = pose.sighting, pose.sighting.gauge.shape
    places, outwards, sigmas_px = _samples(sighting)
    seen = sighting.pixels(places)
    normals = unit((sighting.pixels(places + 0.01 * outwards[:, ::-1] * [1, -1]) - seen)[:, ::-1] * [1, -1])
    normals *= np.sign(((sighting.pixels(places + 0.01 * outwards) - seen) * normals).sum(-1, keepdims=True))
    sigmas_px = np.hypot(sigmas_px, (CURLED if sighting.gauge.is_paper else BOWED[shape]) * sighting.size_px)
    away_m = max(sighting.gauge.size_m) * max(size) / sighting.size_px
    size_sigma = np.hypot(SIZE_SIGMA, LIFTED_M / away_m if sighting.gauge.is_paper else 0)
    spread_px = np.hypot(SPREAD * sighting.blur_px, size_sigma * np.abs(((seen - seen.mean(0)) * normals).sum(-1)))
    in_metres = np.column_stack([places * sighting.half_sides_m, np.ones(len(places))])

    def residuals(guess: Guess) -> Floats:
        plane = pose.plane(guess)
        mapped = in_metres @ plane.to_picture.mT
        excess_px = ((guess.straightened(seen) - mapped[..., :2] / mapped[..., 2:]) * normals).sum(-1)
        if shape == "disc":  # Seen at a slant, its rim shows.
            slant = np.abs(unit(plane.seen_from)[..., :2] @ outwards.T)
            excess_px = excess_px - COIN_THICKNESS * sighting.size_px / 2 * slant**2
        return np.asarray((excess_px - guess[pose.spread] * spread_px) / sigmas_px / slack(guess))

    def misshapen(guess: Guess) -> Floats:
        return pose.plane(guess).misshapen / SHAPE_SIGMA / slack(guess) ** 2

    witnesses = [Witness(residuals, FIRM), Witness(lambda guess: guess[pose.spread]), Witness(misshapen)]
    if shape == "disc":  # It looks the same however it is turned.
        witnesses.append(Witness(lambda guess: (guess[pose.changes] @ [0, 1, 0, -1, 0, 0, 0, 0])[..., None] / 0.01))
    if shape != "rectangle":
        witnesses.append(Witness(lambda guess: _facing(pose, guess), _or_any_slant))
    return witnesses


def standing(pose: Pose, stance: Stance) -> list[Witness]:
    axes = {"level": [0, 2], "upright": [1], "leaning": []}[stance]
    return [Witness(lambda guess: pose.plane(guess).normal[..., axes] / STANCE_SIGMA / slack(guess) ** 2)]


def log_chance(gauge: Gauge, stance: Stance) -> float:
    """The logarithm of the prior density of its normal, where `standing` has no residual."""
    leans = 0.2 * min(gauge.lies, 1 - gauge.lies)
    densities = {
        "level": gauge.lies / (2 * np.pi * STANCE_SIGMA**2),
        "upright": (1 - gauge.lies - leans) / (np.sqrt(2 * np.pi) * STANCE_SIGMA * np.pi),
        "leaning": leans / (2 * np.pi),
    }
    return float(np.log(densities[stance]))


def on_gauge(unknowns: Unknowns, pose: Pose, names: list[str]) -> list[Witness]:
    """Surveyed points that are on it."""
    rows = unknowns.rows(names)

    def residuals(guess: Guess) -> Floats:
        plane = pose.plane(guess)
        off_m = plane.heights_m(guess.points_world[..., rows, :])
        return np.asarray(off_m / plane.seen_from[..., 2:] / SIZE_SIGMA / slack(guess) ** 2)

    def begin(guess: Guess) -> None:
        plane = pose.plane(guess)
        guess[unknowns.log_away][..., rows] = np.log(np.linalg.norm(plane.seen_from, axis=-1, keepdims=True))

    return [Witness(residuals, FIRM, begin=begin)]


def on_the_floor(pose: Pose) -> list[Witness]:
    def residuals(guess: Guess) -> Floats:
        return np.asarray(pose.plane(guess).middle[..., 1:2] / guess.height_m[..., None] / 0.001 / slack(guess) ** 2)

    return [Witness(residuals, FIRM)]


def down_to_the_floor(pose: Pose) -> list[Witness]:
    """For one that is not level, such as a door."""

    def residuals(guess: Guess) -> Floats:
        plane = pose.plane(guess)
        foot_m = plane.middle[..., 1] - np.abs(plane.axes[..., :2, 1]) @ pose.sighting.half_sides_m
        return np.asarray(foot_m[..., None] / UNDER_A_DOOR_M / slack(guess) ** 2)

    return [Witness(residuals)]


def _samples(sighting: Sighting) -> tuple[Floats, Floats, Floats]:
    """Places on the edge that stand for all of it, the way out at each, and the error of each in pixels."""
    if sighting.gauge.shape == "disc":
        return ROUND[::12], ROUND[::12], np.full(8, np.hypot(sighting.sigmas_px[0], SPREAD * sighting.blur_px))
    if sighting.gauge.shape == "ruler":
        return np.repeat(ENDS, 2, 0), np.array([[-1.0, 0], [0, 1], [1, 0], [0, -1]]), sighting.sigmas_px
    # A line fitted to a bowed edge crosses it at these two places.
    middles, alongs = (SQUARE + np.roll(SQUARE, -1, 0)) / 2, (np.roll(SQUARE, -1, 0) - SQUARE) / 2
    places = np.concatenate([middles - alongs / 2, middles + alongs / 2])
    return places, np.tile(middles, (2, 1)), np.tile(sighting.sigmas_px, 2)


def _facing(pose: Pose, guess: Guess) -> Floats:
    return np.asarray((pose.plane(guess).normal[..., None, :] @ guess.axes)[..., 0, :2] / FACING_SIGMA)


def _or_any_slant(residuals: Floats) -> tuple[Floats, Floats]:
    square_on = np.exp(-0.5 * (residuals**2).sum(-1, keepdims=True)) * np.ones(2)
    anyhow = 2 * FACING_SIGMA**2
    return -np.log(square_on + anyhow) / 2, square_on / (square_on + anyhow) + 0.01
