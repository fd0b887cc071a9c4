"""Telling a panorama, in which level edges bow, from a wide picture taken through one lens."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.lines import Lines

WIDEST_SHOT, NARROWEST_PANORAMA = 3.6, 1.9
"""Width over height. Cameras on cars reach 3.4, and a picture of the whole sphere has 2."""
SWEEPS = np.radians(np.geomspace(100, 360, 14))
FIELDS_OF_VIEW = np.radians(np.linspace(30, 130, 14))
HORIZONS = np.linspace(0.2, 0.8, 13)
YAWS = np.radians(np.arange(0, 90, 2))
MISS_SIGMA = 0.025
FEWEST_LINES, MOST_LINES = 20, 120
LEAST_SHARE, LEAST_LEAD = 0.45, 0.12
"""Of the sloping edges' length: how much a sweep must explain, and how much more than any one lens does."""


def is_panorama(lines: Lines, size: tuple[int, int]) -> bool:
    width, height = size
    if max(size) > WIDEST_SHOT * min(size):
        return True
    # Upright edges are straight in both kinds of picture.
    lines = lines[np.flatnonzero(np.abs(lines.normals[:, 0]) < 0.9)[:MOST_LINES]]
    if width < NARROWEST_PANORAMA * height or len(lines.lengths_px) < FEWEST_LINES:
        return False
    x = (lines.middles_px[:, 0] - width / 2) / width
    y = (lines.middles_px[:, 1] - height * HORIZONS[:, None, None, None]) / width
    headings = (YAWS[:, None] + [0, np.pi / 2])[..., None]

    def through_a_lens(field: float) -> float:
        focal = 0.5 / np.tan(field / 2)
        return _explained(lines, focal * np.sin(headings) - x * np.cos(headings), -y * np.cos(headings))

    def swept(sweep: float) -> float:
        turn, rise = headings - x * sweep, y * sweep
        on_cylinder, on_sphere = rise, np.sin(2 * rise) / 2
        return max(_explained(lines, np.sin(turn), -each * np.cos(turn)) for each in (on_cylinder, on_sphere))

    share = max(map(swept, SWEEPS))
    return share > LEAST_SHARE and share > max(map(through_a_lens, FIELDS_OF_VIEW)) + LEAST_LEAD


def _explained(lines: Lines, across: Floats, down: Floats) -> float:
    """The most length that runs along a room's two level axes, whose directions are (horizons, yaws, 2, lines)."""
    misses = (across * lines.normals[:, 0] + down * lines.normals[:, 1]) ** 2 / (across**2 + down**2 + 1e-12)
    return float((np.exp(-0.5 * misses.min(-2) / MISS_SIGMA**2) @ lines.lengths_px).max() / lines.lengths_px.sum())
