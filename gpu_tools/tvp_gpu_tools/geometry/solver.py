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
Equations = Callable[[Floats], tuple[Floats, Floats]]
"""From parameters to the information matrix and the cost's gradient, for each hypothesis."""

STEP = 1e-4
STRIDES = np.array([0.0, 0.1, 0.4, 1.0, 2.0])


@dataclass(frozen=True)
class Solutions:
    parameters: Floats
    information: Floats
    cost: Floats

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.information)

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
    parameters, (hypotheses, count) = start, start.shape
    equations = equations or partial(by_nudging_each, residuals, loss)
    for _ in range(iterations):
        information, gradient = equations(parameters)
        information += 1e-2 * np.eye(count)
        step = -np.linalg.solve(information, gradient[..., None])[..., 0]
        step /= np.maximum(1, 2 * np.abs(step).max(-1, keepdims=True))
        trials = parameters + STRIDES[:, None, None] * step
        costs = loss(residuals(trials))[0].sum(-1)
        parameters = trials[costs.argmin(0), np.arange(hypotheses)]
        if (costs[0] - costs.min(0)).max() < 1e-3:
            break
    return Solutions(parameters, information, costs.min(0))


def by_nudging_each(residuals: Residuals, loss: Loss, parameters: Floats) -> tuple[Floats, Floats]:
    count = parameters.shape[-1]
    values = residuals(parameters + STEP * np.eye(count + 1, count, -1)[:, None])
    jacobian = np.moveaxis((values[1:] - values[0]) / STEP, 0, 1)
    weighted = jacobian * loss(values[0])[1][:, None]
    return weighted @ jacobian.swapaxes(1, 2), (weighted @ values[0][..., None])[..., 0]
