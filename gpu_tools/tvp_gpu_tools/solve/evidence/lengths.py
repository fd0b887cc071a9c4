"""Lengths: standard sizes, which share an error, lengths known to be equal, and a reference that was measured."""

from collections.abc import Sequence

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import About, Plane, Survey
from tvp_gpu_tools.solve.unknowns import Guess
from tvp_gpu_tools.solve.witness import FIRM, Tie, Witness, slack

SHARED_SIGMA = 0.04
"""Whoever takes a country's doors for another's does the same with its tables."""
UNSTATED_SIGMA, LEAST_SIGMA = 0.05, 0.003
EQUAL_SIGMA, REFERENCE_SIGMA = 0.01, 0.003


def standard_lengths(survey: Survey, shared: slice) -> list[Witness]:
    pairs = [span.between for span in survey.lengths]
    values, sigmas = np.reshape([(span.length_m.value, _sigma(span.length_m)) for span in survey.lengths], (-1, 2)).T

    def residuals(guess: Guess) -> Floats:
        return np.asarray((_log_lengths(guess, pairs) - np.log(values) - guess[shared]) / sigmas / slack(guess))

    ties = [Tie(f"is {span.length_m.value:g} m", tuple(span.between)) for span in survey.lengths]
    return [Witness(residuals, ties=ties)] if ties else []


def standard_height(plane: Plane, height: slice, shared: slice) -> list[Witness]:
    if not (stated := plane.height_m):
        return []

    def residuals(guess: Guess) -> Floats:
        return np.asarray((guess[height] / stated.value - np.exp(guess[shared])) / _sigma(stated) / slack(guess))

    return [Witness(residuals, ties=[Tie(f"is on a level {stated.value:g} m high", (plane.points[0],))])]


def equal_lengths(survey: Survey) -> list[Witness]:
    firsts = [pairs[0] for pairs in survey.equal for _ in pairs[1:]]
    others = [pair for pairs in survey.equal for pair in pairs[1:]]

    def residuals(guess: Guess) -> Floats:
        return (_log_lengths(guess, others) - _log_lengths(guess, firsts)) / EQUAL_SIGMA / slack(guess)

    ties = [Tie(f"is as long as {'-'.join(first)}", tuple(other)) for first, other in zip(firsts, others, strict=True)]
    return [Witness(residuals, ties=ties)] if ties else []


def reference(ends: Sequence[str], length_m: float) -> list[Witness]:
    def residuals(guess: Guess) -> Floats:
        return np.asarray((_log_lengths(guess, [ends]) - np.log(length_m)) / REFERENCE_SIGMA / slack(guess) ** 2)

    return [Witness(residuals, FIRM)]


def _log_lengths(guess: Guess, pairs: Sequence[Sequence[str]]) -> Floats:
    return np.asarray(np.log(np.linalg.norm(guess.spans_m(pairs), axis=-1) + 1e-6))


def _sigma(length: About) -> float:
    return UNSTATED_SIGMA if length.sigma is None else max(length.sigma / length.value, LEAST_SIGMA)
