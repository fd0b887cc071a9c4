"""Real lengths in a photo, and the scale that they give it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats

VAGUEST = 0.2
"""The widest spread of its length's logarithm at which a ruler can still set the scale."""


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
