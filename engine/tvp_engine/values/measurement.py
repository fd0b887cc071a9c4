"""A measurement that is kept with its photo."""

from typing import Any

from pydantic import BaseModel

from tvp_engine.values.drawing import Stroke
from tvp_engine.values.outcome import Result


class Call(BaseModel, frozen=True):
    tool: str
    arguments: dict[str, Any]
    """Without `image`. Their pixels are those of their `image_size`."""


class Asked(BaseModel, frozen=True):
    question: str
    box: list[float] | None = None
    """Round the thing that the question is about."""
    unit: str | None = None
    job_id: str | None = None
    """Of the answer as it is shown, which the person may rate."""
    is_right: bool | None = None


class Measurement(BaseModel, frozen=True):
    id: int = 0
    name: str
    call: Call
    """What measures it again. Once a question has a program, that is `run_program`, so no model is asked twice."""
    asked: Asked | None = None
    result: Result | None = None
    strokes: list[Stroke] = []
    has_worked: bool = False
    basis: str | None = None
    """Stands for what was pinned to the photo when it was measured. None if it has yet to be, as it now is."""
    job_id: str | None = None
    """Of the job that is measuring it now."""
    started: float = 0.0

    def is_due(self, basis: str) -> bool:
        is_repeatable = self.call.tool != "solve_spatial"
        return not self.job_id and (self.basis is None or (self.basis != basis and is_repeatable))

    def is_same_as(self, other: "Measurement") -> bool:
        if self.asked and other.asked:
            return (self.asked.question, self.asked.box) == (other.asked.question, other.asked.box)
        return self.call == other.call
