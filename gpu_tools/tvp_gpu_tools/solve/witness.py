"""What every kind of evidence gives the solver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.solver import Loss, student
from tvp_gpu_tools.solve.unknowns import Guess

OUTVOTABLE = student(4.0)
FIRM = student(50.0)


LOOSEST = 4.0
"""How many times their true tolerance the ties get at first."""


@dataclass(frozen=True)
class Tie:
    """One claim that can be outvoted, such as a point on a plane or a length."""

    claim: str
    points: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{' to '.join(self.points)} {self.claim}"


@dataclass(frozen=True)
class Witness:
    residuals: Callable[[Guess], Floats]
    """In standard deviations, along the last axis."""
    loss: Loss = OUTVOTABLE
    ties: Sequence[Tie] = ()
    """What each residual stands for, if it is worth naming when it is outvoted."""
    begin: Callable[[Guess], None] | None = None
    """Writes first values for its own unknowns into a guess."""


def slack(guess: Guess) -> float:
    return 1 + (LOOSEST - 1) * min(1, 3 * guess.looseness)


def near_zero(index: slice, sigmas: float | list[float]) -> Witness:
    """For an error that several witnesses share."""
    return Witness(lambda guess: guess[index] / sigmas)
