"""Straight edges, most of which run along one of the room's three axes and so meet at its vanishing points."""

import math

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import yaw_axes
from tvp_gpu_tools.geometry.lines import Lines
from tvp_gpu_tools.solve.unknowns import ROOM_YAW, Guess
from tvp_gpu_tools.solve.witness import Witness

LINE_VOTE = 0.35
"""Parallel edges of one object err together, so each line counts for less than an independent witness."""
STRAY_LIKELIHOOD = 0.1
LOOSEST_SLACK = 0.1
"""Radians."""
FEWEST_FOR_CRISPNESS = 30


def aligned(lines: Lines, size: tuple[int, int], crispness: float = 1.0) -> list[Witness]:
    votes = _votes(lines, size)

    def residuals(guess: Guess) -> Floats:
        sigmas: Floats = np.hypot(crispness * lines.sigmas, LOOSEST_SLACK * guess.looseness)
        return _misalignment(lines, guess) / sigmas

    def loss(misses: Floats) -> tuple[Floats, Floats]:
        on_axis = np.exp(-0.5 * misses**2)
        return -votes * np.log(on_axis + STRAY_LIKELIHOOD), votes * on_axis / (on_axis + STRAY_LIKELIHOOD)

    return [Witness(residuals, loss)]


def crispness(lines: Lines, guess: Guess) -> float:
    """Below 1 if the lines agree with a solution much better than usual."""
    if len(lines.lengths_px) <= FEWEST_FOR_CRISPNESS:
        return 1.0
    return float(np.clip(3 * np.median(np.abs(_misalignment(lines, guess)) / lines.sigmas), 0.15, 1))


def with_likely_yaws(lines: Lines, guess: Guess) -> Floats:
    """Each of the guesses twice, with the two room yaws that most lines agree with."""
    grid = np.repeat(guess.values[:, None], 30, 1)
    grid[..., ROOM_YAW] = np.linspace(0, np.pi / 2, 30, endpoint=False)
    misses = _misalignment(lines, Guess(guess.unknowns, grid))
    score = np.exp(-0.5 * (misses / 0.04) ** 2) @ _votes(lines, guess.unknowns.size)
    peak = (score >= np.roll(score, 1, 1)) & (score >= np.roll(score, -1, 1))
    chosen = np.argsort(-score * peak, axis=1)[:, :2]
    return np.take_along_axis(grid, chosen[..., None], 1).reshape(-1, grid.shape[-1])


def _votes(lines: Lines, size: tuple[int, int]) -> Floats:
    return np.asarray(LINE_VOTE * np.sqrt(lines.lengths_px / (0.05 * math.sqrt(math.prod(size)))))


def _misalignment(lines: Lines, guess: Guess) -> Floats:
    """From the nearest axis. Most guesses differ only in their points, so each camera is worked out once."""
    count = guess.unknowns.bend.stop
    cameras, rows = np.unique(guess[:count].reshape(-1, count), axis=0, return_inverse=True)
    each = Guess(guess.unknowns, cameras)
    if each.bend.any():
        lines = lines.straightened(each.centre_px, each.bend)
    misses = lines.misalignment(yaw_axes(each[ROOM_YAW]) @ each.axes, each.focal_px, each.centre_px)
    a, b, c = np.moveaxis(misses, -2, 0)
    nearer = np.where(np.abs(a) < np.abs(b), a, b)
    return np.asarray(np.where(np.abs(nearer) < np.abs(c), nearer, c)[rows.reshape(guess.values.shape[:-1])])
