"""Distances judged by eye. They err together: all too near or too far, and with too little or too much contrast."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.solve.unknowns import LOG_HEIGHT, Guess, Unknowns
from tvp_gpu_tools.solve.witness import Witness, near_zero

OWN_SIGMA, SHARED_SIGMA, CONTRAST_SIGMA = 0.12, 0.2, 0.12
"""The shared error is wide because the eye takes its scale from the standard sizes, which are counted already."""
UNJUDGED_SIGMA = 1.0
"""A point with no estimate is only taken to be somewhere among the others."""
USUAL_AWAY_M = 3.0
HEIGHT_SIGMA = 0.1


def distances(unknowns: Unknowns, survey: Survey, usual_away_m: float) -> list[Witness]:
    judged = np.array([bool(point.away_m) for point in survey.points.values()], bool)
    logs = np.log([point.away_m or usual_away_m for point in survey.points.values()])
    logs[~judged] = middle = logs[judged].mean() if judged.any() else np.log(usual_away_m)
    sigmas, shared = np.where(judged, OWN_SIGMA, UNJUDGED_SIGMA), unknowns.add(2)
    surveyed = slice(unknowns.log_away.start, unknowns.log_away.start + len(logs))

    def residuals(guess: Guess) -> Floats:
        expected = logs + guess[shared] @ np.array([np.ones_like(logs), logs - middle])
        return np.asarray((guess[surveyed] - expected) / sigmas)

    def begin(guess: Guess) -> None:
        guess.values[..., surveyed] = logs

    return [Witness(residuals, begin=begin), near_zero(shared, [SHARED_SIGMA, CONTRAST_SIGMA])]


def camera_height(height_m: float, sigma_m: float | None) -> list[Witness]:
    sigma = max(sigma_m / height_m, 0.005) if sigma_m is not None else HEIGHT_SIGMA

    def begin(guess: Guess) -> None:
        guess.values[..., LOG_HEIGHT] = np.log(height_m)

    return [Witness(lambda guess: (guess.column(LOG_HEIGHT) - np.log(height_m)) / sigma, begin=begin)]
