"""Two points, one straight above the other."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.solve.unknowns import Guess
from tvp_gpu_tools.solve.witness import Tie, Witness, slack

ASIDE = 0.005
"""Of the points' distance."""


def plumb(survey: Survey) -> list[Witness]:
    def residuals(guess: Guess) -> Floats:
        aside = guess.spans_m(survey.plumb)[..., ::2]
        return np.asarray(aside.reshape(*aside.shape[:-2], -1) / (ASIDE * guess.reach_m) / slack(guess))

    ties = [Tie("is plumb", tuple(pair)) for pair in survey.plumb for _ in range(2)]
    return [Witness(residuals, ties=ties)] if ties else []
