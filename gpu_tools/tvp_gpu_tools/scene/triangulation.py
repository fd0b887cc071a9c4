"""The depth of any pixel that other photos show, once the solve has placed their cameras."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.points import POINTING_SIGMA
from tvp_gpu_tools.scene.other_photos import OtherPhotos
from tvp_gpu_tools.solve.evidence.other_photos import Cameras
from tvp_gpu_tools.solve.unknowns import Guess

BENDS_ACROSS = 18
AGREE_SIGMAS = 4.0
SHARP, BENDING, VAGUEST = 0.02, 0.04, 0.25
"""Doubts in a depth's logarithm: below these it needs no depth map, it bends the depth map, and it counts at all."""


@dataclass(frozen=True)
class Triangulation:
    """Pixels are those of the trimmed photo."""

    others: OtherPhotos
    draws: Guess
    unit_m: Floats
    """What each draw has to be divided by, to be on the space's scale."""

    @property
    def cameras(self) -> Cameras:
        return Cameras(self.draws.unknowns, [view.shot for view in self.others.views])

    @property
    def steps_m(self) -> Floats:
        return np.asarray(np.linalg.norm(self.cameras.poses(self.draws)[1], axis=-1))

    def sigma_at(self, pixel: Floats) -> float:
        return float(self._depths(pixel[None])[1][0])

    def point(self, pixel: Floats, by_map_m: Floats | None, map_sigma: float = np.inf) -> Floats:
        """As draws. `by_map_m` are those of the depth map's depth there, which are weighed in."""
        draws, (depths_m, (sigma,)) = self.draws, self._depths(pixel[None])
        depth_m = depths_m[:, 0] / self.unit_m
        if by_map_m is not None:
            weights = [(sigma < VAGUEST) / sigma**2, 1 / map_sigma**2]
            depth_m = np.exp(np.average(np.log([depth_m, by_map_m]), axis=0, weights=weights))
        pointed = noise(np.random.default_rng(np.round(np.abs(pixel)).astype(int)), DRAWS, 1, 2)
        rays = draws.rays_through(pixel + pointed * POINTING_SIGMA * max(draws.unknowns.size))[:, 0]
        away_m = depth_m / (rays * draws.axes[..., 2]).sum(-1)
        return np.asarray(rays * away_m[:, None] + (draws.height_m / self.unit_m)[:, None] * [0, 1, 0])

    def anchors(self) -> tuple[Floats, Floats]:
        """Pixels all over the photo whose depths are sharp, and those depths."""
        pixels = self.others.spread(BENDS_ACROSS)
        depths_m, sigmas = self._depths(pixels)
        return pixels[sigmas < BENDING], depths_m[0, sigmas < BENDING]

    def _depths(self, pixels: Floats) -> tuple[Floats, Floats]:
        """Draws of each depth as the solve would have it, and the doubt in its logarithm that is the pixel's own."""
        found = self.cameras.parallax(self.draws, self.others.seen(pixels))
        nearness, sharpness = found.nearness[0], found.sharpness[0] * (found.nearness[0] > 0)
        # A photo counts for less if the length of its own step is in doubt.
        steps = np.log(self.steps_m / self.unit_m[:, None]).std(0)
        sigmas = np.hypot(1 / (sharpness + 1e-9), nearness * (steps - steps.min())[:, None])
        sharpest = np.take_along_axis(nearness, sigmas.argmin(0)[None], 0)
        weights = (np.abs(nearness - sharpest) < AGREE_SIGMAS * sigmas) / sigmas**2
        agreed = np.maximum((found.nearness * weights).sum(-2) / weights.sum(0), 1e-3)
        own = np.minimum(weights.sum(0) ** -0.5 / agreed[0], 1)
        errors = noise(np.random.default_rng([1, *np.round(np.abs(pixels)).astype(int).ravel()]), DRAWS, len(pixels))
        return np.exp(own * errors) / agreed, own
