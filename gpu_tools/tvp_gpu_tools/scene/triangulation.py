"""The depth of any pixel that other photos show, once the solve has placed their cameras."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.geometry.camera import Camera, pixel_grid
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.evidence import cells
from tvp_gpu_tools.geometry.fusing import Fused, Stereo, fused
from tvp_gpu_tools.geometry.other_outlines import Viewpoint
from tvp_gpu_tools.scene.other_photos import OtherPhotos
from tvp_gpu_tools.solve.evidence.other_photos import Cameras, Seen
from tvp_gpu_tools.solve.unknowns import Guess

AGREE_SIGMAS = 4.0
SHARP, VAGUEST = 0.025, 0.1
"""Doubts in a depth's logarithm: below these it needs no depth map, and it counts at all."""
MISMATCHED = {True: 0.03, False: 0.4}
MISMAPPED, ASTRAY_SIGMA = 0.02, 0.3
"""The chances that a match, clear or not, and the depth map are of another surface, and how far off that puts them."""
POINTING_SIGMA = 0.001
"""Of the picture's long side. The match is of the very pixel that was marked, so this moves it only sideways."""
STEREO_ACROSS, STEREO_SIGMA_PX = 176, 1.0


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
    def best(self) -> Guess:
        return Guess(self.draws.unknowns, self.draws.values[0])

    @property
    def steps_m(self) -> Floats:
        return np.asarray(np.linalg.norm(self.cameras.poses(self.draws)[1], axis=-1))

    def viewpoints(self) -> list[Viewpoint]:
        best, (turns, moves), found = self.best, self.cameras.poses(self.draws), []
        axes = best.axes @ turns.swapaxes(-1, -2)
        positions = best.camera.position - (axes @ moves[..., None])[..., 0] / self.unit_m[:, None, None]
        for row, (focal_px, (x, y)) in enumerate(zip(*self.cameras.lenses(best), strict=True)):
            bend = float(best.bend * (best.focal_px / focal_px) ** 2)
            lens = Camera(self.others.views[row].photo.size, focal_px, (x, y), bend=bend)
            found.append(Viewpoint(lens, positions[:, row], axes[:, row]))
        return found

    def is_sharp_at(self, pixel: Floats) -> bool:
        """Photos that disagree, as when the thing has been moved, need the depth map to judge between them."""
        if not self.others.is_clear(pixel):
            return False
        found = self.cameras.parallax(self.best, self.others.seen(pixel[None]))
        apart = np.abs(found.nearness - found.agreed) - SHARP * found.agreed
        return bool((apart * found.sharpness < AGREE_SIGMAS).all()) and self._depth(pixel)[1] < SHARP

    def is_denied_at(self, pixel: Floats, log_by_map: float, map_sigma: float) -> bool:
        depth_m, sigma = self._depth(pixel)
        return bool(abs(np.log(depth_m[0]) - log_by_map) > AGREE_SIGMAS * np.hypot(sigma, map_sigma))

    def counts_at(self, pixel: Floats) -> bool:
        return any(self.others.sightings(pixel)) and self._depth(pixel)[1] < VAGUEST

    def point(self, pixel: Floats, by_map_m: Floats | None = None, map_sigma: float = np.inf) -> Floats:
        """As draws. `by_map_m` are those of the depth map's depth there, which are weighed in."""
        draws, rng = self.draws, np.random.default_rng(np.round(np.abs(pixel)).astype(int))
        depth_m, sigma = self._depth(pixel)
        depth_m = depth_m * np.exp(sigma * noise(rng, DRAWS)) / self.unit_m
        if by_map_m is not None:
            logs, sigmas = np.log([depth_m, by_map_m]), np.array([sigma, map_sigma])
            depth_m = np.exp(_weighed(logs, sigmas, MISMATCHED[self.others.is_clear(pixel)], rng))
        rays = draws.rays_through(pixel + noise(rng, DRAWS, 1, 2) * POINTING_SIGMA * max(draws.unknowns.size))[:, 0]
        away_m = depth_m / (rays * draws.axes[..., 2]).sum(-1)
        return np.asarray(rays * away_m[:, None] + (draws.height_m / self.unit_m)[:, None] * [0, 1, 0])

    def correct(self, map_m: Floats) -> Fused:
        size, views = self.draws.unknowns.size, self.others.views
        shape = tuple(round(side * STEREO_ACROSS / max(size)) for side in size[::-1])
        pixels = np.floor(pixel_grid(shape, size).reshape(-1, 2)) + 0.5
        at, seen = cells(pixels, size), Seen.nowhere(pixels, len(views))
        for row, view in enumerate(views):
            if view.flow:
                seen.other_px[row], seen.sigmas_px[row, view.flow.is_sure[at]] = view.flow.other_px[at], STEREO_SIGMA_PX
        found = self.cameras.parallax(self.best, seen)
        nearness = np.maximum(found.nearness, 1e-9)
        surety = found.sharpness * nearness
        sigmas = np.divide(1, surety, out=np.full_like(surety, np.inf), where=surety > 1)
        return fused(
            map_m, [Stereo(1 / a.reshape(shape), b.reshape(shape)) for a, b in zip(nearness, sigmas, strict=True)]
        )

    def _depth(self, pixel: Floats) -> tuple[Floats, float]:
        """Draws of it as the solve's cameras have it, and the doubt in its logarithm that is the pixel's own."""
        found = self.cameras.parallax(self.draws, self.others.seen(pixel[None]))
        nearness, sharpness = found.nearness[..., 0], found.sharpness[0, :, 0] * (found.nearness[0, :, 0] > 0)
        # A photo counts for less if its own pose is in doubt.
        unsteady = (nearness * self.unit_m[:, None]).std(0) / self.unit_m[0]
        sigmas = 1 / (sharpness + 1e-9)
        sigmas = np.hypot(sigmas, unsteady - unsteady[sigmas.argmin()].clip(max=unsteady))
        weights = (np.abs(nearness[0] - nearness[0, sigmas.argmin()]) < AGREE_SIGMAS * sigmas) / sigmas**2
        agreed = np.maximum(nearness @ weights / weights.sum(), 1e-3)
        return 1 / np.maximum(agreed, agreed[0] / 3), min(float(weights.sum() ** -0.5 / agreed[0]), 1.0)


def _weighed(logs: Floats, sigmas: Floats, mismatched: float, rng: np.random.Generator) -> Floats:
    """Draws of a match's and of the map's depth, as one. Where the two disagree, some draws follow each."""
    shares = sigmas**-2 / (sigmas**-2).sum()
    rivals = np.array([shares @ logs, *logs])
    spreads = np.hypot(np.linalg.norm(sigmas), [0, ASTRAY_SIGMA, ASTRAY_SIGMA])
    chances = [1 - MISMAPPED - mismatched, MISMAPPED, mismatched]
    odds = softmax(np.log(chances / spreads) - ((logs[0, 0] - logs[1, 0]) / spreads) ** 2 / 2)
    picks = np.append(odds.argmax(), rng.choice(len(rivals), DRAWS, p=odds))
    return np.asarray(rivals[picks, np.arange(len(picks))])
