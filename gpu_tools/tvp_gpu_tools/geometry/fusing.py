"""Correcting a network's depth map by the depths that other photos give for parts of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.camera import pixel_grid
from tvp_gpu_tools.geometry.depth_errors import Places
from tvp_gpu_tools.geometry.evidence import cells

SQUARES_ACROSS, LEAST_MATCHED = 22, 0.15
"""Depths are pooled in squares, of which this share has to be matched."""
EVEN_PX, EVEN_STEP = 7, 0.06
"""The map smears its outlines, so it is compared only where it changes by less than this over so many pixels."""
MAP_SIGMAS = 0.05, 0.1
SCALE_SIGMA, TREND_SIGMA = 0.5, 0.02
REACHES = {0.5: 0.6, 0.2: 0.3, 0.08: 0.1}
"""Over these shares of the long side, or of a logarithm of depth, lie these shares of the map's error."""
LEAST_SIGMA, SPREAD_SIGMAS = 0.007, 2.0
"""The tolerances here were chosen on half of the HoloLens groups of DeepVideoMVS."""
GRID_ACROSS = 96
ASTRAY_SPREAD, ASTRAY_TIMES = 0.1, 1.7
"""A photo that quarrels with the map by this much, and so many times more than the best matched, has a wrong pose."""


@dataclass(frozen=True, eq=False)
class Stereo:
    """What one other photo gives, at every so many pixels of the first."""

    depth_m: Floats
    sigmas: Floats
    """Of its logarithm. Infinite where there is no match."""


@dataclass(frozen=True, eq=False)
class Fused:
    depth_m: Floats
    sigmas: Floats
    """Of its logarithm, apart from the scale, on a coarse grid."""

    def sigmas_at(self, pixels: Floats) -> Floats:
        size, coarse = self.depth_m.shape[::-1], self.sigmas.shape[::-1]
        return np.asarray(self.sigmas[cells(pixels * np.divide(coarse, size), (coarse[0], coarse[1]))])


def fused(map_m: Floats, stereos: Sequence[Stereo]) -> Fused:
    """Gaussian-process regression on the logarithm of the map's error. A square that is far out loses its say."""
    logs, size = np.log(map_m), (map_m.shape[1], map_m.shape[0])
    is_even = cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, np.ones((EVEN_PX, EVEN_PX))) < EVEN_STEP
    each = [np.array(rows) for stereo in stereos if (rows := [*_pooled(logs, is_even, stereo)])]
    if not each:
        return Fused(map_m, np.full((1, 1), MAP_SIGMAS[1]))
    usual = _spread(max(each, key=len)[:, 3])
    pooled = np.vstack([rows for rows in each if _spread(rows[:, 3]) <= max(ASTRAY_SPREAD, ASTRAY_TIMES * usual)])
    anchors, errors, least = (pooled[:, :2], pooled[:, 2]), pooled[:, 3], pooled[:, 4] ** 2
    # A map that is far out where it can be checked is taken to be as far out elsewhere.
    sigma = float(np.clip(_spread(errors), *MAP_SIGMAS))
    among, variances = _covariance(anchors, anchors, sigma), least
    for _ in range(3):
        inverse = np.linalg.inv(among + np.diag(variances))
        pulls = inverse @ errors
        surprises, expected = pulls / np.diag(inverse), 1 / np.diag(inverse) - variances + least
        variances = least * np.maximum(1, surprises**2 / expected / 2) ** 1.5

    shape = tuple(math.ceil(side * GRID_ACROSS / max(size)) for side in map_m.shape)
    grid = pixel_grid(shape, size).reshape(-1, 2)
    shared = _covariance((grid / max(size), logs[cells(grid, size)]), anchors, sigma)
    left = SCALE_SIGMA**2 + sigma**2 - ((shared @ inverse) * shared).sum(-1)
    bend = cv2.resize((shared @ pulls).reshape(shape), size)
    return Fused(
        np.asarray(map_m * np.exp(bend), np.float32), np.sqrt(np.maximum(left, 0) + LEAST_SIGMA**2).reshape(shape)
    )


def _spread(errors: Floats) -> float:
    return float(np.ptp(np.quantile(errors, [0.16, 0.84])) / 2)


def _pooled(logs: Floats, is_even: Mask, stereo: Stereo) -> Iterator[tuple[float, ...]]:
    """For each square its place, the map's depth and error there, and the doubt in that."""
    size = logs.shape[1], logs.shape[0]
    pixels = pixel_grid(stereo.depth_m.shape, size).reshape(-1, 2)
    is_sound = np.isfinite(stereo.sigmas.ravel()) & is_even[cells(pixels, size)]
    pixels, sigmas = pixels[is_sound], stereo.sigmas.ravel()[is_sound]
    mapped = logs[cells(pixels, size)]
    errors, places = np.log(stereo.depth_m.ravel()[is_sound]) - mapped, pixels / max(size)
    squares = (places * SQUARES_ACROSS).astype(int) @ [1, SQUARES_ACROSS]
    fewest = LEAST_MATCHED * (max(stereo.depth_m.shape) / SQUARES_ACROSS) ** 2
    for square in np.flatnonzero(np.bincount(squares) >= fewest):
        rows = np.flatnonzero(squares == square)
        rows = rows[errors[rows].argsort()]
        rows = rows[len(rows) // 5 : len(rows) - len(rows) // 5]
        sigma = math.hypot(sigmas[rows].mean(), SPREAD_SIGMAS * np.ptp(errors[rows]) / 2, LEAST_SIGMA)
        yield *places[rows].mean(0), mapped[rows].mean(), errors[rows[len(rows) // 2]], sigma


def _covariance(places: Places, anchors: Places, sigma: float) -> Floats:
    a, b = (np.column_stack(each) - np.column_stack(anchors).mean(0) for each in (places, anchors))
    squared = ((a**2).sum(-1)[:, None] + (b**2).sum(-1) - 2 * a @ b.T).astype(np.float32)
    smooth = sum(share * np.exp(-squared / (2 * reach**2)) for reach, share in REACHES.items())
    return np.asarray(SCALE_SIGMA**2 + TREND_SIGMA**2 * a @ b.T + sigma**2 * smooth)
