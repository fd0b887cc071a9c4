"""What the solve looks for. Every kind of evidence reads the camera and the points, and may add unknowns of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera, level_axes, straightened, unit

PITCH, ROLL, ROOM_YAW, LOG_FOCAL, SHIFT_X, SHIFT_Y, LOG_HEIGHT = range(7)
"""The principal point's shift from the middle is a share of the picture's long side."""
NUDGE_UNIT = 0.05
"""A point's own pixel moves in these shares of the long side, which keeps all unknowns of a like size."""


class Unknowns:
    def __init__(self, size: tuple[int, int], pixels: Mapping[str, ArrayLike], *, is_bent: bool = False) -> None:
        self.size, self.names = size, list(pixels)
        self.pixels = np.array([*pixels.values()], float).reshape(-1, 2)
        self.count = LOG_HEIGHT + 1
        self.bend = self.add(int(is_bent))
        """How far the lens moves the picture's corners, as a share of their distance from its axis."""
        self.log_away = self.add(len(pixels))
        self.nudges = self.add(2 * len(pixels))
        self.uprights: dict[str, list[int]] = {}
        """For each upright plane, by name, the unknowns of its angle and of how far it is from the camera."""
        self.cameras, self.is_sighted = slice(0, 0), np.zeros(len(pixels), bool)
        """The unknowns of the other photos' cameras, and the points that those photos show."""

    def add(self, count: int) -> slice:
        self.count += count
        return slice(self.count - count, self.count)

    def rows(self, names: Sequence[str]) -> list[int]:
        return [self.names.index(name) for name in names]


@dataclass(frozen=True)
class Guess:
    """Values for all the unknowns, along the last axis. Any leading axes hold further guesses."""

    unknowns: Unknowns
    values: Floats
    looseness: float = 0.0
    """From 1 down to 0 as the solve goes on. Evidence is weighed loosely at first, to find the right basin."""
    held_reach_m: Floats | None = None

    def __getitem__(self, index: int | slice) -> Floats:
        return self.values[..., index]

    def column(self, index: int) -> Floats:
        """One unknown, shaped to combine with a row of residuals."""
        return self.values[..., index, None]

    @cached_property
    def focal_px(self) -> Floats:
        return np.exp(self[LOG_FOCAL])

    @cached_property
    def centre_px(self) -> Floats:
        size = self.unknowns.size
        return np.asarray(np.divide(size, 2) + self[SHIFT_X : SHIFT_Y + 1] * max(size))

    @cached_property
    def bend(self) -> Floats:
        width, height = self.unknowns.size
        return np.asarray(self[self.unknowns.bend].sum(-1) * 4 / (width**2 + height**2))

    @cached_property
    def axes(self) -> Floats:
        return level_axes(self[PITCH], self[ROLL])

    @cached_property
    def height_m(self) -> Floats:
        return np.exp(self[LOG_HEIGHT])

    @cached_property
    def nudges_px(self) -> Floats:
        nudges = self[self.unknowns.nudges]
        return nudges.reshape(*nudges.shape[:-1], nudges.shape[-1] // 2, 2) * NUDGE_UNIT * max(self.unknowns.size)

    @cached_property
    def away_m(self) -> Floats:
        return np.exp(self[self.unknowns.log_away])

    @cached_property
    def reach_m(self) -> Floats:
        """The points' usual distance. Tolerances are shares of it, as ones in metres would favour a smaller scene."""
        if self.held_reach_m is not None:
            return self.held_reach_m
        return np.asarray(np.exp(self[self.unknowns.log_away].mean(-1, keepdims=True)))

    @cached_property
    def rays(self) -> Floats:
        return self.rays_through(self.unknowns.pixels + self.nudges_px)

    @cached_property
    def points_world(self) -> Floats:
        return np.asarray(self.rays * self.away_m[..., None] + self.height_m[..., None, None] * [0, 1, 0])

    @cached_property
    def depths_m(self) -> Floats:
        """Along the optical axis."""
        return np.asarray(self.away_m * (self.rays @ self.axes[..., 2:])[..., 0])

    def spans_m(self, pairs: Sequence[Sequence[str]]) -> Floats:
        """The vector between each two named points."""
        starts, ends = (self.unknowns.rows(names) for names in zip(*pairs, strict=True))
        return self.points_world[..., ends, :] - self.points_world[..., starts, :]

    def straightened(self, pixels: Floats) -> Floats:
        """From the optical axis, as a pinhole would have seen them."""
        return straightened(pixels - self.centre_px[..., None, :], self.bend[..., None, None])

    def rays_through(self, pixels: Floats) -> Floats:
        """Unit directions in the world."""
        plane = self.straightened(pixels) / self.focal_px[..., None, None]
        return unit(np.concatenate([plane, np.ones_like(plane[..., :1])], -1)) @ self.axes.swapaxes(-1, -2)

    @property
    def camera(self) -> Camera:
        """Of a single guess."""
        x, y = self.centre_px.tolist()
        pitch, roll = self[PITCH : ROLL + 1].tolist()
        return Camera(
            self.unknowns.size, float(self.focal_px), (x, y), pitch, roll, float(self.height_m), float(self.bend)
        )
