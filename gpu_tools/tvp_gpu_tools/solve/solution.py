"""Solving from many starts under each rival assumption, and what the solutions say together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.solver import Solutions, solve
from tvp_gpu_tools.solve.many_points import MANY_POINTS, ManyPoints
from tvp_gpu_tools.solve.unknowns import LOG_FOCAL, PITCH, Guess, Unknowns
from tvp_gpu_tools.solve.witness import Tie, Witness

Schedule = Sequence[tuple[float, int]]
"""Stages, each with its looseness and its most iterations."""

OUTVOTED = 3.5
"""Standard deviations."""
TEMPERATURE, FOCAL_TEMPERATURE = 2, 5
"""The residuals are not independent, so the odds between solutions are softened. When lines mislead they do so
together, so the focal length's doubt gives the losers still more of a say."""


@dataclass(frozen=True)
class Rival:
    """One set of assumptions."""

    witnesses: list[Witness]
    log_prior: float
    starts: Floats


@dataclass(frozen=True)
class Solution:
    unknowns: Unknowns
    rivals: list[Rival]
    found: list[Solutions]
    """For each rival, from each of its starts."""

    @staticmethod
    def of(unknowns: Unknowns, rivals: list[Rival], schedule: Schedule) -> "Solution":
        return Solution(unknowns, rivals, [_solved(unknowns, rival, schedule) for rival in rivals])

    @cached_property
    def best(self) -> Guess:
        return Guess(self.unknowns, self._values[self._best])

    @cached_property
    def sigmas(self) -> Floats:
        """Of each unknown, over all the solutions."""
        spread = np.diagonal(self._covariances, axis1=1, axis2=2) + (self._values - self.best.values) ** 2
        variances = softmax(self._log_odds / TEMPERATURE) @ spread
        widest = softmax(self._log_odds / FOCAL_TEMPERATURE) @ spread[:, LOG_FOCAL]
        variances[LOG_FOCAL] = max(variances[LOG_FOCAL], widest)
        return np.asarray(np.sqrt(variances))

    def own_sigma(self, index: int) -> float:
        """In the best solution alone."""
        return float(np.sqrt(self._covariances[self._best, index, index]))

    def draws(self, count: int, widened: Floats | float, rng: np.random.Generator) -> Guess:
        """The best guess, and then draws whose steps from their own solutions are `widened`."""
        picks = rng.choice(len(self._values), count, p=softmax(self._log_odds / TEMPERATURE))
        steps = rng.standard_normal((count, self.unknowns.count))
        for pick in np.unique(picks):
            steps[picks == pick] = steps[picks == pick] @ np.linalg.cholesky(self._covariances[pick]).T
        return Guess(self.unknowns, np.vstack([self.best.values, self._values[picks] + widened * steps]))

    @cached_property
    def outvoted(self) -> list[Tie]:
        pairs = (
            zip(each.ties, each.residuals(self.best), strict=True) for each in self.rivals[0].witnesses if each.ties
        )
        return list(dict.fromkeys(tie for each in pairs for tie, miss in each if abs(miss) > OUTVOTED))

    @cached_property
    def _values(self) -> Floats:
        return np.concatenate([each.parameters for each in self.found])

    @cached_property
    def _covariances(self) -> Floats:
        return np.concatenate([each.covariance for each in self.found])

    @cached_property
    def _log_odds(self) -> Floats:
        """Starts that reached the same solution share its weight."""
        odds = []
        for rival, each in zip(self.rivals, self.found, strict=True):
            apart = np.abs(each.parameters[:, None] - each.parameters)[..., [PITCH, LOG_FOCAL]].max(-1)
            odds.append(each.log_evidence + rival.log_prior - np.log((apart < 0.02).sum(-1)))
        return np.concatenate(odds)

    @cached_property
    def _best(self) -> int:
        """The likeliest alone is jumpy, so this is the one whose focal length is nearest to all the others'."""
        weights, focals = softmax(self._log_odds / TEMPERATURE), self._values[:, LOG_FOCAL]
        return int(np.argmin(np.abs(focals - focals[:, None]) @ weights - 0.01 * weights))


def _solved(unknowns: Unknowns, rival: Rival, schedule: Schedule) -> Solutions:
    witnesses, values = rival.witnesses, rival.starts
    cuts = np.cumsum([each.residuals(Guess(unknowns, values)).shape[-1] for each in witnesses])[:-1]

    def loss(residuals: Floats) -> tuple[Floats, Floats]:
        parts = [each.loss(part) for each, part in zip(witnesses, np.split(residuals, cuts, -1), strict=True)]
        costs, weights = zip(*parts, strict=True)
        return np.concatenate(costs, -1), np.concatenate(weights, -1)

    for looseness, iterations in schedule:

        def residuals(values: Floats, reach_m: Floats | None = None, looseness: float = looseness) -> Floats:
            guess = Guess(unknowns, values, looseness, reach_m)
            return np.concatenate([each.residuals(guess) for each in witnesses], -1)

        equations = ManyPoints(unknowns, residuals, loss, values) if len(unknowns.names) >= MANY_POINTS else None
        found = solve(residuals, loss, values, iterations, equations)
        values = found.parameters
    return found
