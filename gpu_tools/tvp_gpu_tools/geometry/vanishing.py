"""Focal length, gravity and room axes from three orthogonal vanishing points."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera, level_axes, yaw_axes
from tvp_gpu_tools.geometry.lines import MOST_LINES, Lines
from tvp_gpu_tools.geometry.solver import Solutions, solve, student
from tvp_gpu_tools.geometry.surfaces import Patches, find_tilt

PITCH, ROLL, YAW, LOG_FOCAL, SHIFT_X, SHIFT_Y = range(6)
TILT_SIGMA_FROM_DEPTH = 0.06
TILT_SIGMA_FROM_ACCELEROMETER = 0.02
# How far the optical axis is from the picture's centre, over its long side, and how often: as shot, and cropped.
CENTRINGS = ((0.015, 0.75), (0.2, 0.25))
# Parallel edges of one object err together, so each line counts for less than an independent witness.
LINE_VOTE = 0.35
STRAY_LIKELIHOOD = 0.1


@dataclass(frozen=True)
class Orientation:
    camera: Camera
    room_yaw: float
    focal_sigma: float
    """Of the focal length's logarithm."""
    tilt_sigma: float
    room_yaw_sigma: float


def orient(
    lines: Lines, patches: Patches, guess: Camera, focal_sigma: float, *, centred: bool, up: Floats | None
) -> Orientation:
    """Refine `guess`, whose focal length is known to `focal_sigma`. `centred` says that its principal point holds."""
    lines = lines[np.arange(min(len(lines.lengths_px), MOST_LINES))]
    focals = guess.focal_px * np.exp(focal_sigma * (np.linspace(-1.8, 2.4, 7) if focal_sigma > 0.1 else np.zeros(1)))
    tilts = np.array([find_tilt(patches, replace(guess, focal_px=focal)) for focal in focals])
    if up is not None:
        tilts[:] = np.arcsin(-up[2]), np.arctan2(up[0], -up[1])
    problem = _Problem(
        lines,
        guess,
        focal_sigma,
        np.log(focals),
        tilts,
        TILT_SIGMA_FROM_DEPTH if up is None else TILT_SIGMA_FROM_ACCELEROMETER,
    )
    starts = problem.starts()
    centrings = np.repeat([(1e-4, 1.0)] if centred else CENTRINGS, len(starts), axis=0)
    solutions = problem.solve(np.tile(starts, (len(centrings) // len(starts), 1)), centrings[:, 0])

    found, variances = solutions.parameters, np.diagonal(solutions.covariance, axis1=1, axis2=2)
    evidence = solutions.log_evidence + np.log(centrings[:, 1] / centrings[:, 0] ** 2)
    # Starts that reached the same solution share its weight.
    twins = (np.abs(found[:, None] - found)[..., [PITCH, LOG_FOCAL]].max(-1) < 0.02) & (
        centrings[:, :1] == centrings[:, 0]
    )
    odds = evidence - np.log(twins.sum(-1))
    weights = softmax(odds / 2)
    best = int(np.argmin(np.abs(found[:, LOG_FOCAL] - found[:, LOG_FOCAL, None]) @ weights - 1e-4 * weights))
    spread = variances + (found - found[best]) ** 2
    # When the lines mislead, they do so together, so the focal length's doubt gives the losers more of a say.
    sigmas = np.sqrt(weights @ spread)
    sigmas[LOG_FOCAL] = max(sigmas[LOG_FOCAL], np.sqrt(softmax(odds / 5) @ spread[:, LOG_FOCAL]))
    pitch, roll, yaw, log_focal, *shift = found[best].tolist()
    centre_x, centre_y = guess.centre_px + np.array(shift) * max(guess.size)
    camera = Camera(guess.size, float(np.exp(log_focal)), (float(centre_x), float(centre_y)), pitch, roll)
    return Orientation(
        camera, yaw, float(sigmas[LOG_FOCAL]), float(sigmas[PITCH]), float(np.sqrt(variances[best, YAW]))
    )


@dataclass(frozen=True)
class _Problem:
    lines: Lines
    guess: Camera
    focal_sigma: float
    log_focals: Floats
    tilts: Floats
    """The pitch and roll that other evidence gives at each of `log_focals`."""
    tilt_sigma: float

    def starts(self) -> Floats:
        """For each focal length, the two room yaws that most lines agree with."""
        yaws = np.linspace(0, np.pi / 2, 30, endpoint=False)
        grid = np.zeros((len(self.log_focals), len(yaws), 6))
        grid[..., :2], grid[..., YAW], grid[..., LOG_FOCAL] = self.tilts[:, None], yaws, self.log_focals[:, None]
        score = np.exp(-0.5 * (self._misalignment(grid) / 0.04) ** 2) @ self._votes()
        peak = (score >= np.roll(score, 1, 1)) & (score >= np.roll(score, -1, 1))
        chosen = np.argsort(-score * peak, axis=1)[:, :2]
        return np.take_along_axis(grid, chosen[..., None], 1).reshape(-1, 6)

    def solve(self, starts: Floats, shift_sigmas: Floats) -> Solutions:
        count, votes, prior_loss = len(self.lines.lengths_px), self._votes(), student(np.array([4, 4, 30, 30, 30]))

        def loss(residuals: Floats) -> tuple[Floats, Floats]:
            on_axis = np.exp(-0.5 * residuals[..., :count] ** 2)
            cost, weight = prior_loss(residuals[..., count:])
            return (
                np.concatenate([-votes * np.log(on_axis + STRAY_LIKELIHOOD), cost], -1),
                np.concatenate([votes * on_axis / (on_axis + STRAY_LIKELIHOOD), weight], -1),
            )

        def solved(starts: Floats, sigmas: Floats, iterations: int) -> Solutions:
            def residuals(found: Floats) -> Floats:
                return np.concatenate([self._misalignment(found) / sigmas, self._priors(found, shift_sigmas)], -1)

            return solve(residuals, loss, starts, iterations)

        # A wide tolerance first, to find the basin.
        for slack, iterations in ((0.03, 3), (0.012, 3), (0.0, 8)):
            solutions = solved(starts, np.hypot(self.lines.sigmas, slack), iterations)
            starts = solutions.parameters
        # Then a narrower one, if the lines turn out much crisper than usual.
        misses = np.abs(self._misalignment(starts[solutions.cost.argmin()])) / self.lines.sigmas
        crispness = max(3 * float(np.median(misses)), 0.15) if count > 30 else 1
        return solved(starts, crispness * self.lines.sigmas, 6) if crispness < 1 else solutions

    def _votes(self) -> Floats:
        usual_px = 0.05 * math.sqrt(math.prod(self.guess.size))
        return np.asarray(LINE_VOTE * np.sqrt(self.lines.lengths_px / usual_px))

    def _misalignment(self, found: Floats) -> Floats:
        directions = yaw_axes(found[..., YAW]) @ level_axes(found[..., PITCH], found[..., ROLL])
        centre = self.guess.centre_px + found[..., SHIFT_X:] * max(self.guess.size)
        a, b, c = np.moveaxis(self.lines.misalignment(directions, np.exp(found[..., LOG_FOCAL]), centre), -2, 0)
        nearer = np.where(np.abs(a) < np.abs(b), a, b)
        return np.asarray(np.where(np.abs(nearer) < np.abs(c), nearer, c))

    def _priors(self, found: Floats, shift_sigmas: Floats) -> Floats:
        log_focal = found[..., LOG_FOCAL]
        pitch, roll = (np.interp(log_focal, self.log_focals, tilt) for tilt in self.tilts.T)
        # A principal point lower in the picture means that the optical axis is pitched further down.
        pitch = pitch + found[..., SHIFT_Y] * max(self.guess.size) / np.exp(log_focal)
        residuals = [
            (found[..., PITCH] - pitch) / self.tilt_sigma,
            (found[..., ROLL] - roll) / self.tilt_sigma,
            (log_focal - np.log(self.guess.focal_px)) / self.focal_sigma,
            found[..., SHIFT_X] / shift_sigmas,
            found[..., SHIFT_Y] / shift_sigmas,
        ]
        return np.stack(residuals, -1)
