"""The solver's equations for a large survey, in time that grows only as the survey does.

A residual depends on a few points at most, so points that share no residual are nudged together, and the
equations are sparse.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.solver import DAMPING, STEP, Loss
from tvp_gpu_tools.solve.unknowns import Unknowns

MANY_POINTS = 30
"""With fewer, it is quicker to nudge each unknown alone."""
PROBE, PROBED_AT_ONCE = (0.05, 0.02, 0.03), 50


class ManyPoints:
    """The points' usual distance is in most residuals. It is nudged as one more unknown, which comes last."""

    def __init__(
        self, unknowns: Unknowns, residuals: Callable[[Floats, Floats], Floats], loss: Loss, start: Floats
    ) -> None:
        """`residuals` takes the values and that distance."""
        self._residuals, self._loss = residuals, loss
        everything = np.arange(unknowns.count + 1)
        self._to_reach = np.zeros(unknowns.count)
        self._to_reach[unknowns.log_away] = 1 / len(unknowns.names)

        own = np.column_stack([everything[unknowns.log_away], everything[unknowns.nudges].reshape(-1, 2)])
        shared, touches = np.setdiff1d(everything, own), self._touches(own, start[0])
        nudge_of = np.empty_like(everything)
        nudge_of[shared], nudge_of[own] = range(len(shared)), len(shared) + 3 * _groups(touches)[:, None] + range(3)
        self._nudges = np.zeros((nudge_of.max() + 2, 1, len(everything)))
        self._nudges[nudge_of + 1, 0, everything] = STEP

        depends = np.ones((len(everything), touches.shape[1]), bool)
        depends[own] = touches[:, None]
        self._entries, self._shape = np.nonzero(depends), depends.shape
        self._nudge_of_entry = nudge_of[self._entries[0]]

    def __call__(self, parameters: Floats) -> tuple[Floats, Callable[[], Floats]]:
        values = self._nudged(parameters, self._nudges)
        slopes = ((values[1:] - values[0]) / STEP)[self._nudge_of_entry, :, self._entries[1]].T
        steps, factors, damping = [], [], DAMPING * scipy.sparse.eye_array(self._shape[0])
        for entries, misses, weights in zip(slopes, values[0], self._loss(values[0])[1], strict=True):
            jacobian = scipy.sparse.csr_array((entries, self._entries), self._shape)
            jacobian.eliminate_zeros()
            weighted = jacobian * weights
            information = (weighted @ jacobian.T + damping).tocsc()
            factors.append(scipy.sparse.linalg.splu(information, "MMD_AT_PLUS_A", diag_pivot_thresh=0))
            steps.append(-self._solved(factors[-1], weighted @ misses))

        def covariance() -> Floats:
            return np.array([self._solved(each, np.eye(self._shape[0], parameters.shape[1])) for each in factors])

        return np.array(steps), covariance

    def _solved(self, factors: Any, right_side: Floats) -> Floats:
        """With the usual distance held to that of the points, and then left out."""
        tie = np.append(self._to_reach, -1)
        free, pull = factors.solve(right_side), factors.solve(tie)
        free -= np.multiply.outer(pull, tie @ free / (tie @ pull))
        return np.asarray(free[:-1])

    def _nudged(self, parameters: Floats, nudges: Floats) -> Floats:
        reach_m = np.exp((parameters @ self._to_reach)[..., None] + nudges[..., -1:])
        return self._residuals(parameters + nudges[..., :-1], reach_m)

    def _touches(self, own: NDArray[np.intp], parameters: Floats) -> Mask:
        """For each point, the residuals that change when it moves."""
        found = []
        for some in np.split(own, range(PROBED_AT_ONCE, len(own), PROBED_AT_ONCE)):
            nudges = np.zeros((1 + len(some), len(parameters) + 1))
            np.put_along_axis(nudges[1:], some, PROBE, 1)
            values = self._nudged(parameters, nudges)
            found.append(np.abs(values[1:] - values[0]) > 1e-9)
        return np.concatenate(found)


def _groups(touches: Mask) -> NDArray[np.intp]:
    """A number for each point, such that no two points with one number touch the same residual."""
    taken, groups = np.zeros_like(touches), []
    for rows in touches:
        groups.append(group := taken[:, rows].any(1).argmin())
        taken[group] |= rows
    return np.array(groups)
