"""How a depth map errs: smoothly, so that neighbours on a surface are wrong together."""

from dataclasses import dataclass, replace

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats

WAVES = 24
FREQUENCIES = np.geomspace(1.5, 20, WAVES)
STRENGTHS = np.geomspace(1, 0.2, WAVES) / np.linalg.norm(np.geomspace(1, 0.2, WAVES))
HOLD_SIGMA = 0.2
"""The part of the error that is not smooth."""

Places = tuple[Floats, Floats]
"""Pixels as shares of the picture's long side, and the logarithms of their depths."""


@dataclass(frozen=True)
class Field:
    """Draws of a random field of unit variance, after a row of zeros."""

    wave_numbers: Floats
    phases: Floats
    held_at: Places = (np.zeros((0, 2)), np.zeros(0))
    pulls: Floats | None = None
    """For each draw, what takes it through its known values at those places."""

    @staticmethod
    def draw(rng: np.random.Generator, draws: int) -> "Field":
        wave_numbers = rng.standard_normal((1 + draws, WAVES, 3)) * FREQUENCIES[:, None]
        return Field(wave_numbers, rng.uniform(0, 2 * np.pi, (1 + draws, WAVES)))

    def at(self, places: Places) -> Floats:
        """A column for each place."""
        field = np.sqrt(2) * STRENGTHS @ np.cos(self.wave_numbers @ _coordinates(places).T + self.phases[..., None])
        field[0] = 0
        return np.asarray(field if self.pulls is None else field + self.pulls @ likeness(self.held_at, places))

    def through(self, places: Places, values: Floats) -> "Field":
        """Each draw made to pass close to its row of `values`."""
        likenesses = likeness(places, places) + HOLD_SIGMA**2 * np.eye(len(places[1]))
        return replace(self, held_at=places, pulls=np.linalg.solve(likenesses, (values - self.at(places)).T).T)


def likeness(a: Places, b: Places) -> Floats:
    """The field's correlation between each place of `a` and each of `b`."""
    squared = ((_coordinates(a)[:, None] - _coordinates(b)) ** 2).sum(-1)
    return np.asarray(np.exp(-0.5 * squared[..., None] * FREQUENCIES**2) @ STRENGTHS**2)


def _coordinates(places: Places) -> Floats:
    return np.column_stack([places[0], places[1] / 2])
