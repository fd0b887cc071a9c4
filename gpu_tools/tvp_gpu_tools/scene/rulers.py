"""Real lengths in a photo, and the scale that they give it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats

VAGUEST = 0.2
"""The widest spread of its length's logarithm at which a ruler can still set the scale."""
RULER_TRUST = 2.0
"""The most that still cannot widen a range. What the photo suggests is the more likely to be far out."""
DECISIVE = 1.5
"""Standard deviations. Where the two differ by more, the ruler is right and the photo misleads."""


@dataclass(frozen=True)
class Ruler:
    name: str
    length_m: float
    lengths: Floats
    """As the photo shows it, in units of the scene: the best estimate, then draws."""
    is_standard: bool = False
    """Its length was looked up, so it cannot be in the wrong unit."""

    @property
    def scale(self) -> Floats:
        return self.length_m / np.maximum(self.lengths, 1e-9)

    @property
    def sigma(self) -> float:
        low, high = np.quantile(np.log(self.scale), [0.25, 0.75])
        return float(high - low) / 1.35

    @property
    def is_vague(self) -> bool:
        return bool(self.lengths[0] <= 0 or self.sigma > VAGUEST)


def common_scale(rulers: Sequence[Ruler]) -> Floats:
    """Each has a say, and the sharpest the most."""
    weights = [1 / (ruler.sigma**2 + 1e-6) for ruler in rulers]
    return np.asarray(np.exp(np.average(np.log([ruler.scale for ruler in rulers]), axis=0, weights=weights)))


def with_prior(by_rulers: Floats, by_photo: Floats) -> Floats:
    """Two sets of draws of the scale, weighed, so that a ruler which the photo shows badly cannot widen the ranges."""
    logs = np.log([by_rulers, by_photo])
    rulers, photo = np.ptp(np.quantile(logs, [0.25, 0.75], axis=1), axis=0) / 1.35
    if abs(logs[0, 0] - logs[1, 0]) > DECISIVE * np.hypot(rulers, photo):
        return by_rulers
    return np.asarray(np.exp(np.average(logs, axis=0, weights=[RULER_TRUST * photo**2, rulers**2 + 1e-12])))
