"""Where each point was marked in the picture, which is never quite where it is."""

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.solve.unknowns import Guess, Unknowns
from tvp_gpu_tools.solve.witness import Witness

MARK_SIGMA = 0.0023
"""Of the picture's long side: 1.5 pixels of 640."""


def marks(unknowns: Unknowns) -> list[Witness]:
    def residuals(guess: Guess) -> Floats:
        misses = guess.nudges_px / (MARK_SIGMA * max(unknowns.size))
        return misses.reshape(*misses.shape[:-2], 2 * len(unknowns.names))

    return [Witness(residuals)]
