"""Robust least squares for many starting points at once.

SciPy solves one problem a call. Fits here weigh dozens of rival hypotheses, which one array pass does 20 times faster.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats

Residuals = Callable[[Floats], Floats]
"""From parameters (..., hypotheses, P) to residuals (..., hypotheses, R), in standard deviations."""
Loss = Callable[[Floats], tuple[Floats, Floats]]
"""From residuals to their negative log likelihoods and reweighting factors."""
Equations = Callable[[Floats], tuple[Floats, Callable[[], Floats]]]
"""From parameters to each hypothesis's Gauss-Newton step, and a way to its covariance, which only the last needs."""

STEP, DAMPING = 1e-4, 1e-2
STRIDES = np.array([0.0, 0.1, 0.4, 1.0, 2.0])


@dataclass(frozen=True)
class Solutions:
    parameters: Floats
    find_covariance: Callable[[], Floats]
    cost: Floats

    @cached_property
    def covariance(self) -> Floats:
        return self.find_covariance()

    @property
    def log_evidence(self) -> Floats:
        """Laplace's approximation, up to the priors' normalising terms."""
        return np.asarray(-self.cost + 0.5 * np.linalg.slogdet(self.covariance)[1])


def student(freedom: Floats | float) -> Loss:
    """Heavy tails: a witness that disagrees with all the others is outvoted."""

    def loss(residuals: Floats) -> tuple[Floats, Floats]:
        squared = residuals**2
        return (freedom + 1) / 2 * np.log1p(squared / freedom), (freedom + 1) / (freedom + squared)

    return loss


def solve(
    residuals: Residuals, loss: Loss, start: Floats, iterations: int, equations: Equations | None = None
) -> Solutions:
    """Reweighted Gauss-Newton steps with a line search. Parameters should be of order one."""
    parameters, hypotheses = start, len(start)
    equations = equations or partial(by_nudging_each, residuals, loss)
    for _ in range(iterations):
        step, find_covariance = equations(parameters)
        step /= np.maximum(1, 2 * np.abs(step).max(-1, keepdims=True))
        trials = parameters + STRIDES[:, None, None] * step
        costs = loss(residuals(trials))[0].sum(-1)
        parameters = trials[costs.argmin(0), np.arange(hypotheses)]
        if (costs[0] - costs.min(0)).max() < 1e-3:
            break
    return Solutions(parameters, find_covariance, costs.min(0))


def by_nudging_each(residuals: Residuals, loss: Loss, parameters: Floats) -> tuple[Floats, Callable[[], Floats]]:
    count = parameters.shape[-1]
    values = residuals(parameters + STEP * np.eye(count + 1, count, -1)[:, None])
    jacobian = np.moveaxis((values[1:] - values[0]) / STEP, 0, 1)
    weighted = jacobian * loss(values[0])[1][:, None]
    information = weighted @ jacobian.swapaxes(1, 2) + DAMPING * np.eye(count)
    return -np.linalg.solve(information, weighted @ values[0][..., None])[..., 0], partial(np.linalg.inv, information)
