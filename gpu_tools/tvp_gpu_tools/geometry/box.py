"""Upright 3D boxes."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.camera import yaw_axes
from tvp_gpu_tools.geometry.shapes import BOX_CORNERS


@dataclass(frozen=True)
class Box:
    """One box, or an array of them along the leading axes."""

    base_m: Floats
    """The middle of the underside."""
    sides_m: Floats
    """Width, height and depth."""
    yaw: Floats

    @property
    def center_m(self) -> Floats:
        return self.base_m + self.sides_m * [0, 0.5, 0]

    @property
    def axes(self) -> Floats:
        return yaw_axes(self.yaw)

    def place(self, unit_points: Floats = BOX_CORNERS) -> Floats:
        """Points of the unit box (by default its corners, the lower four first) in the world."""
        return (unit_points * self.sides_m[..., None, :]) @ self.axes + self.base_m[..., None, :]

    def scaled(self, factor: Floats | float) -> "Box":
        factors = np.asarray(factor)[..., None]
        return Box(self.base_m * factors, self.sides_m * factors, self.yaw)

    def where(self, swapped: Mask, other: "Box") -> "Box":
        rows = swapped[:, None]
        return Box(
            np.where(rows, other.base_m, self.base_m),
            np.where(rows, other.sides_m, self.sides_m),
            np.where(swapped, other.yaw, self.yaw),
        )

    def __getitem__(self, index: int | np.ndarray) -> "Box":
        return Box(self.base_m[index], self.sides_m[index], self.yaw[index])
