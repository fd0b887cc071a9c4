"""The errors that everything measured in one photo shares, as draws. Row 0 of each is no error."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import Camera

WAVES = 24


def noise(rng: np.random.Generator, draws: int, *shape: int) -> Floats:
    """Unit-scale draws with the heavy tails that real measuring errors have, after a row of zeros."""
    values = rng.standard_t(5, (1 + draws, *shape))
    values[0] = 0
    return values


@dataclass(frozen=True)
class Doubt:
    camera: Camera
    scale: Floats
    focal: Floats
    tilt: Floats
    floor: Floats
    wave_numbers: Floats
    wave_phases: Floats

    @staticmethod
    def draw(camera: Camera, draws: int, *, scale: float, focal: float, tilt: float, floor: float) -> "Doubt":
        rng = np.random.default_rng(0)
        errors = noise(rng, draws, 4) * [scale, focal, tilt, floor]
        errors[1:, 1] = focal * rng.standard_normal(draws)  # Its sigma already spans the rival solutions.
        wave_numbers = rng.standard_normal((1 + draws, WAVES, 3)) * np.geomspace(1.5, 20, WAVES)[:, None]
        phases = rng.uniform(0, 2 * np.pi, (1 + draws, WAVES))
        return Doubt(
            camera, np.exp(errors[:, 0]), np.exp(errors[:, 1]), errors[:, 2], np.exp(errors[:, 3]), wave_numbers, phases
        )

    def depth_error(self, pixel: Floats, depth_m: float) -> Floats:
        """A smooth random field of unit variance, so that neighbours on a surface err together."""
        where = np.append(pixel / max(self.camera.size), np.log(depth_m) / 2)
        strengths = np.geomspace(1, 0.2, WAVES)
        field = np.cos(self.wave_numbers @ where + self.wave_phases) @ strengths * np.sqrt(2 / (strengths @ strengths))
        field[0] = 0
        return np.asarray(field)

    def stretch(self, boxes: Box, assumed: Mask) -> Box:
        """A wrong focal length stretches the scene along the view, but not a side that was assumed."""
        axis, extra = self.camera.axes[:, 2], (self.focal - 1)[:, None]
        centres = boxes.center_m + extra * ((boxes.center_m - self.camera.position) @ axis)[:, None] * [0, 0, axis[2]]
        sides = boxes.sides_m * (1 + extra * [1, 0, 1] * ~assumed * (boxes.axes @ axis) ** 2 / 2)
        return Box(centres - sides * [0, 0.5, 0], sides, boxes.yaw)
