"""Which way is up, apart from the lines: by an accelerometer, by a depth map's surfaces, or by habit."""

from dataclasses import dataclass, replace

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera, unit
from tvp_gpu_tools.geometry.room import SensedFloor
from tvp_gpu_tools.geometry.surfaces import Patches, find_tilt
from tvp_gpu_tools.solve.unknowns import LOG_FOCAL, PITCH, ROLL, SHIFT_Y, Guess
from tvp_gpu_tools.solve.witness import Witness

SIDEWAYS_LEAN = 0.15


@dataclass(frozen=True)
class Gravity:
    log_focals: Floats
    tilts: Floats
    """The pitch and roll that it gives at each of those focal lengths."""
    sigmas: tuple[float, float]

    @staticmethod
    def of_surfaces(patches: Patches, camera: Camera, focals_px: Floats) -> "Gravity":
        tilts = np.array([find_tilt(patches, replace(camera, focal_px=focal)) for focal in focals_px])
        return Gravity(np.log(focals_px), tilts, (0.06, 0.06))

    @staticmethod
    def from_above(patches: Patches, camera: Camera) -> "Gravity":
        """The surface that fills the picture is level."""
        x, y, z = unit(np.median(-unit(patches.planes(camera)), axis=0))
        # Near the nadir a roll is only a turn of the picture, and a small lean to one side would make it a large one.
        roll = np.arctan2(x, -y) if abs(x) > SIDEWAYS_LEAN else 0.0
        pitch = np.arctan2(-z, x * np.sin(roll) - y * np.cos(roll))
        return Gravity(np.zeros(1), np.array([[pitch, roll]]), (0.1, 0.06))

    @staticmethod
    def of_sensed_floor(floor: SensedFloor) -> "Gravity":
        """Its horizon is at the same pixels whatever the focal length."""
        camera, zooms = floor.camera, np.linspace(-0.8, 0.8, 17)
        pitches = np.arctan2(np.sin(camera.pitch), np.cos(camera.pitch) * np.exp(zooms))
        tilts = np.column_stack([pitches, np.full_like(zooms, camera.roll)])
        return Gravity(np.log(camera.focal_px) + zooms, tilts, (floor.tilt_sigma, floor.tilt_sigma))

    @staticmethod
    def of_accelerometer(up: tuple[float, float, float]) -> "Gravity":
        return Gravity(np.zeros(1), np.array([[np.arcsin(-up[2]), np.arctan2(up[0], -up[1])]]), (0.02, 0.02))

    def at(self, log_focal: Floats) -> Floats:
        return np.stack([np.interp(log_focal, self.log_focals, tilt) for tilt in self.tilts.T], -1)


BY_HABIT = Gravity(np.zeros(1), np.array([[0.1, 0.0]]), (0.6, 0.1))
"""People hold a camera with its sides nearly upright, and look a little down."""


def tilt_prior(gravity: Gravity) -> list[Witness]:
    def residuals(guess: Guess) -> Floats:
        # A principal point lower in the picture means that the optical axis is pitched further down.
        lowered = guess.column(SHIFT_Y) * max(guess.unknowns.size) / guess.focal_px[..., None] * [1, 0]
        return np.asarray((guess[PITCH : ROLL + 1] - gravity.at(guess[LOG_FOCAL]) - lowered) / gravity.sigmas)

    return [Witness(residuals)]
