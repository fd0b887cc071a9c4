"""Further photos. Their matches with the first place their cameras, and a point that they show has its depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Span
from tvp_gpu_tools.geometry.camera import straightened, unit
from tvp_gpu_tools.geometry.matching import Step
from tvp_gpu_tools.solve.unknowns import LOG_FOCAL, SHIFT_Y, Guess, Unknowns
from tvp_gpu_tools.solve.witness import FIRM, Witness, slack

TURN, ASIDE, LOG_LENGTH, LOG_ZOOM, SHIFT, WARP = slice(0, 3), slice(3, 5), 5, 6, slice(7, 9), slice(9, 14)
EACH = 14
"""The unknowns of one further camera. A turn and a direction are relative to the pose that its matches gave."""
WARP_SIGMAS = (5.0, 5.0, 1.0, 1.0, 1.0)
"""A rolling shutter or a stabiliser shears, stretches and bows a photo, so its matches err together. These are at its
edge, in units of `Shot.warp_px`. Without them a tenth of a pixel would seem to fix the lens."""
WARP_UNIT, STILL_SIGMA_PX = 0.01, 0.15
USUAL_STEP_M, STEP_SIGMA = 0.3, 2.0
BEND_SIGMA = 0.002
CHAINED = 3
"""So many shared points give one step's length from another's."""


@dataclass(frozen=True, eq=False)
class Seen:
    """Pixels of the first photo, and where each further photo has them."""

    first_px: Floats
    other_px: Floats
    """By photo, then by point."""
    sigmas_px: Floats
    """Infinite where that photo does not have that point."""

    @staticmethod
    def nowhere(pixels: Floats, photos: int) -> "Seen":
        """To be filled in."""
        return Seen(pixels, np.zeros((photos, *pixels.shape)), np.full((photos, len(pixels)), np.inf))

    @property
    def anywhere(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.sigmas_px).any(0))


@dataclass(frozen=True)
class Shot:
    step: Step
    zoom_sigma: float
    shift_sigma: float
    """How far its lens may differ from what `step` takes it for."""
    is_same_frame: bool
    """Whether its principal point goes with the first photo's."""
    sigma_px: float = 1.0
    """Of one of its matches."""

    @property
    def warp_px(self) -> float:
        """A camera that moved enough to warp its picture has blurred it too."""
        return max(1.4 * (self.sigma_px - STILL_SIGMA_PX), self.sigma_px / 3)


@dataclass(frozen=True, eq=False)
class Further:
    shots: Sequence[Shot]
    matches: Seen
    points: Seen
    """The survey's, and then the ties."""
    ties: dict[str, list[float]]
    """More points, which join the photos to a gauge or to a depth map."""
    on_gauge: list[str]


@dataclass(frozen=True, eq=False)
class Parallax:
    """For each guess, further photo and point."""

    nearness: Floats
    """One over the depth in the first photo."""
    sharpness: Floats
    """One over the standard deviation of that."""
    off_line: Floats
    """In standard deviations: the part of a sighting that no depth explains."""

    @property
    def agreed(self) -> Floats:
        weights = self.sharpness**2
        return np.asarray((weights * self.nearness).sum(-2) / (weights.sum(-2) + 1e-12))


class Cameras:
    def __init__(self, unknowns: Unknowns, shots: Sequence[Shot]) -> None:
        self.shots, self.index = shots, unknowns.cameras
        steps = [shot.step for shot in shots]
        self._focals_px = np.array([(step.first.focal_px, step.other.focal_px) for step in steps]).T
        self._centres_px = np.array([(step.first.centre_px, step.other.centre_px) for step in steps]).swapaxes(0, 1)
        self.warp_units_px = np.array([shot.warp_px for shot in shots]) / WARP_UNIT
        rolls = [[np.arctan2(r[1, 0] - r[0, 1], r[0, 0] + r[1, 1])] for r in (step.rotation for step in steps)]
        self._rolls = Rotation.from_euler("z", rolls).as_matrix()
        self._turns = Rotation.from_matrix(self._rolls.swapaxes(1, 2) @ [step.rotation for step in steps]).as_rotvec()
        self._directions = np.array([step.direction for step in steps])
        self._asides = np.linalg.svd(self._directions[:, None])[2][:, 1:]

    def own(self, guess: Guess) -> Floats:
        return guess[self.index].reshape(*guess.values.shape[:-1], len(self.shots), EACH)

    def poses(self, guess: Guess) -> tuple[Floats, Floats]:
        """Rotations and moves, as in `Step`.

        With a longer lens the same picture needs less of a turn and more of a step forwards. Building that in keeps
        the best poses for all focal lengths on a straight line, which the solve can follow and draw from.
        """
        own, longer = self.own(guess), (guess.focal_px[..., None] / self._focals_px[0])[..., None]
        turns = (self._turns + own[..., TURN]) / longer ** [1, 1, 0]
        rotations = Rotation.from_rotvec(turns.reshape(-1, 3)).as_matrix().reshape(*turns.shape, 3)
        directions = unit(self._directions + (own[..., None, ASIDE] @ self._asides)[..., 0, :]) * longer ** [0, 0, 1]
        return self._rolls @ rotations, directions * np.exp(own[..., LOG_LENGTH, None])

    def lenses(self, guess: Guess) -> tuple[Floats, Floats]:
        """Focal lengths and principal points, each in its own photo's pixels."""
        own, zooms = self.own(guess), self._focals_px[1] / self._focals_px[0]
        follows = (zooms * [shot.is_same_frame for shot in self.shots])[:, None]
        centres_px = self._centres_px[1] + follows * (guess.centre_px[..., None, :] - self._centres_px[0])
        centres_px = centres_px + own[..., SHIFT] * self._focals_px[1][:, None]
        return guess.focal_px[..., None] * zooms * np.exp(own[..., LOG_ZOOM]), centres_px

    def parallax(self, guess: Guess, seen: Seen) -> Parallax:
        """Most guesses differ only in their points, so each set of cameras is worked out once."""
        values = guess.values.reshape(-1, guess.values.shape[-1])
        cameras = np.hstack([values[:, LOG_FOCAL : SHIFT_Y + 1], values[:, guess.unknowns.bend], values[:, self.index]])
        _, firsts, rows = np.unique(cameras, axis=0, return_index=True, return_inverse=True)
        found = self._parallax(Guess(guess.unknowns, values[firsts]), seen)
        return Parallax(*(each[rows.reshape(guess.values.shape[:-1])] for each in found))

    def _unwarped(self, guess: Guess, other_px: Floats) -> Floats:
        halves_px = self._centres_px[1].max(-1)[:, None, None]
        x, y = np.moveaxis((other_px - self._centres_px[1][:, None]) / halves_px, -1, 0)
        warps = self.own(guess)[..., WARP] * self.warp_units_px[:, None]
        down = (warps[..., None, 1:] @ np.stack([y, x * x, x * y, y * y], -2))[..., 0, :]
        return np.asarray(other_px + np.stack([warps[..., :1] * y, down], -1))

    def _parallax(self, guess: Guess, seen: Seen) -> tuple[Floats, Floats, Floats]:
        (rotations, moves), (focals_px, centres_px) = self.poses(guess), self.lenses(guess)
        plane = guess.straightened(seen.first_px).swapaxes(-1, -2) / guess.focal_px[..., None, None]
        x, y, z = np.moveaxis(rotations[..., :2] @ plane[:, None] + rotations[..., 2:], -2, 0)
        bent = (self._unwarped(guess, seen.other_px) - centres_px[..., None, :]) / focals_px[..., None, None]
        u, v = np.moveaxis(straightened(bent, (guess.bend * guess.focal_px**2)[..., None, None, None]), -1, 0)
        move_x, move_y, move_z = np.moveaxis(moves[..., None], -2, 0)
        # A point at nearness n is off its sighting by (afar + n * along) / depth.
        afar_x, afar_y, along_x, along_y = x - u * z, y - v * z, move_x - u * move_z, move_y - v * move_z
        length = np.sqrt(along_x**2 + along_y**2) + 1e-9
        nearness = -(afar_x * along_x + afar_y * along_y) / length**2
        sigmas = focals_px[..., None] / np.maximum(z + nearness * move_z, 0.2) / seen.sigmas_px
        return nearness, length * sigmas, (afar_x * along_y - afar_y * along_x) / length * sigmas


def matched(unknowns: Unknowns, further: Further, reference: Span | None) -> list[Witness]:
    """`reference` is given if nothing else sets the first scale."""
    matches, points = further.matches, further.points
    unknowns.cameras, unknowns.is_sighted = unknowns.add(EACH * len(further.shots)), points.anywhere
    cameras = Cameras(unknowns, further.shots)
    is_matched, is_sighted = np.isfinite(matches.sigmas_px), np.isfinite(points.sigmas_px)
    is_shared = is_matched & (is_matched.sum(0) > 1)
    warps = np.multiply(WARP_SIGMAS, WARP_UNIT)
    sigmas = np.array([[STEP_SIGMA, shot.zoom_sigma, *[shot.shift_sigma] * 2, *warps] for shot in cameras.shots])
    usual = np.append(np.log(USUAL_STEP_M), np.zeros(EACH - LOG_LENGTH - 1))

    def of_matches(guess: Guess) -> Floats:
        found = cameras.parallax(guess, matches)
        apart = (found.nearness - found.agreed[..., None, :]) * found.sharpness
        return np.concatenate([found.off_line[..., is_matched], apart[..., is_shared]], -1) / slack(guess)

    def of_points(guess: Guess) -> Floats:
        found = cameras.parallax(guess, points)
        misses = (found.nearness - 1 / guess.depths_m[..., None, :]) * found.sharpness
        return np.asarray(misses[..., is_sighted] / slack(guess))

    def of_habit(guess: Guess) -> Floats:
        misses = (cameras.own(guess)[..., LOG_LENGTH:] - usual) / sigmas
        return np.asarray(misses.reshape(*misses.shape[:-2], -1))

    def begin(guess: Guess) -> None:
        for index in np.ndindex(guess.values.shape[:-1]):
            _begin(cameras, further, reference, guess.unknowns, guess.values[index])

    return [Witness(of_matches), Witness(of_points, begin=begin), Witness(of_habit, FIRM)]


def hardly_bent(unknowns: Unknowns) -> Witness:
    """A bend of the lens skews every depth, and a fiftieth of a pixel in the matches would be taken for one."""
    return Witness(lambda guess: guess[unknowns.bend] / BEND_SIGMA, FIRM)


def _begin(cameras: Cameras, further: Further, reference: Span | None, unknowns: Unknowns, values: Floats) -> None:
    """The steps take their lengths from the points as they stand, and then the points their depths from the steps."""
    log_lengths = values[cameras.index][LOG_LENGTH::EACH]
    log_lengths[:] = 0
    guess = Guess(unknowns, values)
    found = cameras.parallax(guess, further.matches)
    logs = np.log(np.where((found.sharpness > 0) & (found.nearness > 0), found.nearness, np.nan))
    for row in range(1, len(logs)):
        apart = logs[row] - logs[:row] + log_lengths[:row, None]
        if np.isfinite(apart).sum() >= CHAINED:
            log_lengths[row] = np.nanmedian(apart)
    nearness = cameras.parallax(guess, further.points).agreed
    is_placed = nearness > 0
    if not is_placed.any():
        return
    farther = -np.log(nearness[is_placed] * guess.depths_m[is_placed])
    log_away = values[unknowns.log_away]
    log_away[is_placed] += farther - np.median(farther)
    log_lengths -= np.median(farther)
    if reference:
        bigger = np.log(reference.length_m.value / np.linalg.norm(Guess(unknowns, values).spans_m([reference.between])))
        log_away += bigger
        log_lengths += bigger
