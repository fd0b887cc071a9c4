"""A tool's result, as its best estimate and as draws from its uncertainty."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tvp_gpu_tools.contract.arrays import Arrays
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.units import in_words

DRAWS = 200
"""Every uncertain quantity is an array whose first row is the best estimate, followed by this many draws."""


SMALL_M = 0.3


@dataclass(frozen=True)
class Reading:
    summary: str
    uncertain: Arrays
    certain: dict[str, Any] = field(default_factory=dict)
    """A tuple among these is a table, whose rows are readings."""
    caveats: dict[str, tuple[Caveat, ...]] = field(default_factory=dict)
    """By the name of the value that they bear on. Whoever uses a value passes its caveats on."""

    def result(self, draw: int = 0) -> dict[str, Any]:
        """What the caller gets. Row 0 is the answer; another row is what the answer might have been."""
        values = {name: rows[draw].tolist() for name, rows in self.uncertain.items()}
        tables = {name: [row.result(draw) for row in rows] for name, rows in self._tables.items()}
        return {**values, **self._spread, **self.certain, **tables}

    @cached_property
    def _tables(self) -> dict[str, tuple["Reading", ...]]:
        return {name: rows for name, rows in self.certain.items() if isinstance(rows, tuple)}

    @cached_property
    def _spread(self) -> dict[str, object]:
        rows = self.uncertain.items()
        intervals = {name: interval(r) for name, r in rows if r.ndim == 1 and r.dtype.kind == "f"}
        if chances := {name: float(r[1:].mean()) for name, r in rows if r.dtype.kind == "b"}:
            return {"intervals": intervals, "probabilities": chances}
        return {"intervals": intervals}


def interval(rows: ArrayLike) -> list[float]:
    """The middle 90% of the draws, stretched if need be to hold the best estimate."""
    values = np.asarray(rows, float)
    low, high = np.quantile(values[1:], [0.05, 0.95])
    return [float(min(low, values[0])), float(max(high, values[0]))]


def is_in_mm(rows: ArrayLike) -> bool:
    """Whether a length is small, and known well enough to be given in millimetres."""
    values = np.asarray(rows, float)
    return bool(0 < abs(values[0]) < SMALL_M and np.ptp(interval(values)) < SMALL_M / 6)


def metres(rows: ArrayLike) -> str:
    values = np.asarray(rows, float)
    if is_in_mm(values):
        return in_words(1000 * values[0], "mm", interval(1000 * values))
    return in_words(values[0], "m", interval(values))


def square_metres(rows: ArrayLike) -> str:
    values, unit = np.asarray(rows, float), "m²"
    if values[0] < SMALL_M**2:
        values, unit = (values * 1e4, "cm²") if values[0] > 1e-3 else (values * 1e6, "mm²")
    return in_words(values[0], unit, interval(values))


def decimals(length_m: float) -> int:
    return 3 if abs(length_m) < 0.1 else 2 if abs(length_m) < 10 else 1
