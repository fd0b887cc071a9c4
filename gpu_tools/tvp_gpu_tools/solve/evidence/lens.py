"""What is known or usual of the lens: its focal length, and where its axis meets the picture."""

import math
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.solver import student
from tvp_gpu_tools.photos.bars import CAMERA_SHAPES
from tvp_gpu_tools.solve.unknowns import LOG_FOCAL, SHIFT_X, SHIFT_Y, Guess, Unknowns
from tvp_gpu_tools.solve.witness import Witness

USUAL_SIGMA, EXIF_SIGMA, GIVEN_SIGMA = 0.35, 0.02, 0.001
FIXED_SHIFT, SHOT_SHIFT, CROPPED_SHIFT = 1e-4, 0.015, 0.2
"""How far the optical axis is from where it should be, over the picture's long side."""
BEND_SIGMA = 0.012
"""Phones take out most of their distortion, and some other cameras none."""
PHONE_CROPS = (1, 16 / 9, 18 / 9, 19.5 / 9, 20 / 9)
CROPPED_IF_USUAL, CROPPED_IF_ODD = 0.02, 0.3
"""The chance of a crop, by whether the picture has a camera's shape, give or take a trimmed edge. A free principal
point lets two nearly parallel families of lines suit almost any lens, so a crop needs strong evidence."""


@dataclass(frozen=True)
class Lens:
    """In working pixels."""

    focal_px: float
    centre_px: tuple[float, float] | None = None
    sigma: float = GIVEN_SIGMA
    """Of the focal length's logarithm."""

    def centrings(self, size: tuple[int, int]) -> list[tuple[float, float]]:
        """The rival shifts' standard deviations, each with the logarithm of its prior density."""
        cropped = CROPPED_IF_USUAL if is_a_cameras_shape(size) else CROPPED_IF_ODD
        chances = {FIXED_SHIFT: 1.0} if self.sigma <= GIVEN_SIGMA else {SHOT_SHIFT: 1 - cropped, CROPPED_SHIFT: cropped}
        return [(shift, math.log(chance / shift**2 / self.sigma)) for shift, chance in chances.items()]

    def camera(self, size: tuple[int, int]) -> Camera:
        return Camera(size, self.focal_px, self.centre_px or (size[0] / 2, size[1] / 2))

    def shift(self, size: tuple[int, int]) -> Floats:
        middle = np.divide(size, 2)
        return np.asarray(((self.centre_px or middle) - middle) / max(size))


def is_a_cameras_shape(size: tuple[int, int]) -> bool:
    return any(math.isclose(max(size) / min(size), shape, rel_tol=0.04) for shape in CAMERA_SHAPES)


def usual_lens(size: tuple[int, int]) -> Lens:
    """The picture's mean side: 29 mm in 35 mm terms, between a phone's main camera and a kit lens or a light crop."""
    return Lens(math.sqrt(math.prod(size)), sigma=USUAL_SIGMA)


def exif_lenses(focal_px: float | None, size: tuple[int, int]) -> list[Lens]:
    """What a focal length from EXIF, worked out for this picture's diagonal, may mean. The likeliest is first.

    A phone cuts its 16:9 and square pictures from a 4:3 sensor, and often states the focal length for all of that.
    """
    if not focal_px:
        return []
    long, short = max(size), min(size)
    focals_px = [focal_px]
    if any(math.isclose(long / short, shape, rel_tol=0.01) for shape in PHONE_CROPS):
        sensor_diagonal_px = max(long / 4, short / 3) * math.hypot(4, 3)
        focals_px.insert(0, focal_px * sensor_diagonal_px / math.hypot(*size))
    return [Lens(each, sigma=EXIF_SIGMA) for each in focals_px]


def lens_prior(lens: Lens, shift_sigma: float) -> list[Witness]:
    def residuals(guess: Guess) -> Floats:
        shifts = (guess[SHIFT_X : SHIFT_Y + 1] - lens.shift(guess.unknowns.size)) / shift_sigma
        return np.concatenate([(guess.column(LOG_FOCAL) - np.log(lens.focal_px)) / lens.sigma, shifts], -1)

    return [Witness(residuals, student(30.0))]


def bend_prior(unknowns: Unknowns) -> list[Witness]:
    return [Witness(lambda guess: guess[unknowns.bend] / BEND_SIGMA, student(2.0))]
