"""The errors that everything measured in one photo shares, as draws. Row 0 of each is no error."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.depth_errors import Field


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
    field: Field

    @staticmethod
    def draw(camera: Camera, draws: int, *, scale: float, focal: float, tilt: float, floor: float) -> "Doubt":
        rng = np.random.default_rng(0)
        errors = noise(rng, draws, 4) * [scale, focal, tilt, floor]
        errors[1:, 1] = focal * rng.standard_normal(draws)  # Its sigma already spans the rival solutions.
        scales, focals, floors = np.exp(errors[:, [0, 1, 3]].T)
        return Doubt(camera, scales, focals, errors[:, 2], floors, Field.draw(rng, draws))

    def depth_error(self, pixel: Floats, depth_m: float) -> Floats:
        """Of unit variance, and less beside a surveyed point."""
        return self.field.at((pixel[None] / max(self.camera.size), np.log([depth_m])))[:, 0]

    def stretch(self, boxes: Box, assumed: Mask) -> Box:
        """A wrong focal length stretches the scene along the view, but not a side that was assumed."""
        axis, extra = self.camera.axes[:, 2], (self.focal - 1)[:, None]
        centres = boxes.center_m + extra * ((boxes.center_m - self.camera.position) @ axis)[:, None] * [0, 0, axis[2]]
        sides = boxes.sides_m * (1 + extra * [1, 0, 1] * ~assumed * (boxes.axes @ axis) ** 2 / 2)
        return Box(centres - sides * [0, 0.5, 0], sides, boxes.yaw)
