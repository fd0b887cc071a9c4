"""Points marked as an object's corners: how closely a box should follow them, and how their errors go together."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask

HINT_SIGMA = 0.08
"""Of the object's size in the picture. Feet are set in from a box's corners, and a point picked by eye is rough."""
SURVEYED_FOOT_SIGMA, SURVEYED_TOP_SIGMA = 0.025, 0.015
"""The same for a surveyed point, which was marked with more care and snapped to the photo's edges."""


@dataclass(frozen=True)
class Corners:
    pixels: Floats
    at_top: Mask
    log_depths: Floats
    """Along the optical axis, as a survey has them, or NaN for a plain pixel. The best estimate, then draws."""

    @property
    def surveyed(self) -> Mask:
        return np.asarray(np.isfinite(self.log_depths[0]))

    @property
    def shares(self) -> Floats:
        """The usual error of each, as a share of the object's size."""
        return np.where(self.surveyed, np.where(self.at_top, SURVEYED_TOP_SIGMA, SURVEYED_FOOT_SIGMA), HINT_SIGMA)

    def shared_error(self) -> Floats:
        """Draws of the error in log depth that the surveyed corners have in common."""
        errors = (self.log_depths - self.log_depths[0])[:, self.surveyed]
        return np.asarray(np.average(errors, axis=1, weights=1 / (errors.var(0) + 1e-6)))

    def own_sigmas(self) -> Floats:
        """Of each log depth, apart from that common error."""
        if not self.surveyed.any():
            return np.zeros(len(self.pixels))
        return np.asarray(np.nan_to_num((self.log_depths - self.shared_error()[:, None]).std(0)))
