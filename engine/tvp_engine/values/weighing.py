"""Weighing a measurement against an estimate by eye, once, by how sure each is."""

from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri, softmax

EYE_SIGMA = 0.11
"""Of the logarithm of a frontier model's estimate of a length or a ratio."""
FREEDOM, SIGMAS_TO_90 = 4, 2.13
"""Either can be far out, so both have Student's tails."""
SHARED_SIGMA = 0.055
"""Both lean on the same idea of how big things are. That part of the error stays, however they are weighed."""
LEAST_OWN = 0.35
"""The share of a measurement's error that is always its own."""
EYE_RIGHT = 0.9
"""How often a frontier model's yes, no or choice is right."""
MOST_TRUSTED = 0.97

Ends = Literal["given", "clear", "unsure"]
ENDS_SIGMA: dict[Ends, float] = {"given": 0.0, "clear": 0.07, "unsure": 0.15}
"""The solve knows how well it placed two points, but not whether they are the ends that the person meant."""
CAREFUL_ENDS_SIGMA: dict[Ends, float] = {"given": 0.0, "clear": 0.015, "unsure": 0.1}
"""The same for a photo that was taken to measure one thing, with a gauge beside it."""


def weighed(measured: float, ends: list[float], by_eye: float) -> tuple[float, list[float]]:
    """The value and its 90% range, from a measurement with its own."""
    values = np.array([measured, *ends, by_eye])
    if is_size := values.min() > 0:
        values = np.log(values)
    middle, low, high, eye = values
    unit = 1.0 if is_size else max(abs(eye), (high - low) / 2)
    below, above = np.maximum([middle - low, high - middle], (high - low) / 4) / SIGMAS_TO_90
    shared = min(SHARED_SIGMA * unit, np.sqrt(1 - LEAST_OWN**2) * min(below, above))
    grid = np.linspace(values.min() - (high - low) / 2, values.max() + (high - low) / 2, 4001)
    sigmas = np.sqrt(np.where(grid < middle, below, above) ** 2 - shared**2)
    misses = np.array([(grid - middle) / sigmas, (grid - eye) / np.sqrt((EYE_SIGMA * unit) ** 2 - shared**2)])
    belief = softmax(-(FREEDOM + 1) / 2 * np.log1p(misses**2 / FREEDOM).sum(0))
    found = np.interp([0.5, 0.05, 0.95], belief.cumsum() - belief / 2, grid)
    reach = np.hypot(found - found[0], SIGMAS_TO_90 * shared)
    # One model made both, so their agreement proves little: together they are no surer than the surer of them.
    reach = np.maximum(reach, SIGMAS_TO_90 * np.minimum([0, below, above], EYE_SIGMA * unit))
    found = found[0] + [0, -1, 1] * reach
    found[0] = np.clip(found[0], *sorted((middle, eye)))  # A lopsided range can push the median past both.
    value, *new_ends = (np.exp(found) if is_size else np.maximum(found, min(values.min(), 0))).tolist()
    return value, new_ends


def widened(value: float, interval: list[float], ends_sigma: float, lever: float | None = None) -> list[float]:
    """`lever` is the size that has the doubt, if that is not the value: 7% of a gap is far more of its spare room."""
    reach = SIGMAS_TO_90 * ends_sigma
    if min(value, *interval) > 0 and not lever:
        return [float(each) for each in value * np.exp([-1, 1] * np.hypot(np.log(np.divide(interval, value)), reach))]
    below, above = np.hypot(np.subtract(interval, value), reach * (lever or value)).tolist()
    return [max(value - below, 0.0) if interval[0] >= 0 and not lever else value - below, value + above]


def less_sure(probability: float, turning: float, ends_sigma: float) -> float:
    """The probability of a choice that becomes another when the sizes are out by the share `turning`."""
    if probability <= 0.5:
        return probability
    return float(ndtr(turning / np.hypot(turning / ndtri(probability), ends_sigma)))


def chance_of_measured(probability: float) -> float:
    """That a measured yes, no or choice is right, when the eye says otherwise. The draws miss wrong boxes."""
    probability = min(probability, MOST_TRUSTED)
    return probability * (1 - EYE_RIGHT) / (probability * (1 - EYE_RIGHT) + (1 - probability) * EYE_RIGHT)
