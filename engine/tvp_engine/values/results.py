"""Finished results, as typed values. Callers get their JSON."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, JsonValue

from tvp_engine.values.answers import AnswerType, Value, rounded
from tvp_engine.values.figures import units_in
from tvp_engine.values.findings import Finding, summary
from tvp_engine.values.objects import Objects
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.caveats import Caveat

Basis = Literal["measurement", "eye", "both"]
Item = TypeVar("Item")
Optional = Annotated[Item | None, Field(exclude_if=lambda value: value in (None, "", ()))]
"""Left out of the JSON when there is none."""


class Done(BaseModel, frozen=True):
    status: Literal["done"] = "done"
    answer: Any
    summary: str
    known: Optional[str] = None
    to_learn: Optional[str] = None
    downloaded: Optional[tuple[str, ...]] = None

    def after_downloading(self, models: tuple[str, ...]) -> Self:
        if not models:
            return self
        said = f"This took longer because it downloaded the weights of {', '.join(models)}, which is done only once."
        return self.model_copy(update={"downloaded": models, "summary": f"{self.summary} {said}"})

    def as_result(self) -> Result:
        return self.model_dump(mode="json")


class Evidence(BaseModel, frozen=True):
    """What shows how a value came about."""

    printed: Optional[str] = None
    trace: Optional[list[str]] = None
    outvoted: Optional[list[str]] = None
    image_size: Optional[list[int]] = None
    pictures: Optional[list[str]] = None
    files: Optional[list[str]] = None


class Measured(Done, Evidence, frozen=True):
    """The result of a tool or a program."""

    interval: Optional[list[float]] = None
    intervals: Optional[JsonValue] = None
    units: Optional[dict[str, str]] = None
    probability: Optional[float] = None
    probabilities: Optional[JsonValue] = None
    caveats: Optional[tuple[Caveat, ...]] = None
    to_narrow: Optional[Advice] = None
    fit: Optional[JsonValue] = None

    @classmethod
    def of(cls, finding: Finding, evidence: Evidence, lead: str, basis: str = "", **more: Any) -> Self:
        """The only way in, so that no result has a value without its doubts."""
        return cls(
            answer=finding.value,
            summary=summary(finding, lead, basis),
            interval=rounded(finding.interval),
            intervals=rounded(finding.intervals),
            units=(units_in(finding.value) or None) if finding.intervals else None,
            probability=rounded(finding.probability),
            probabilities=rounded(finding.probabilities),
            caveats=finding.caveats,
            to_narrow=finding.advice,
            fit=rounded(finding.fits[-1].result()) if finding.fits else None,
            **dict(evidence),
            **more,
        )


class ProgramValue(BaseModel, frozen=True):
    value: Value
    interval: Optional[list[float]] = None
    intervals: Optional[JsonValue] = None
    probability: Optional[float] = None


class Answered(Measured, frozen=True):
    """The result of a question."""

    answer_type: AnswerType
    unit: str | None
    rests_on: Basis
    reviewed: bool
    reason: str
    by_eye: Value | None
    usage: dict[str, int]
    measured: ProgramValue | None = None
    program: Optional[str] = None
    objects: Optional[Objects] = None
    survey: Optional[dict[str, JsonValue]] = None
    rating: Optional[float] = None
    example_id: int | None = None
    recalled_from: Optional[int] = None


class Unanswerable(Done, frozen=True):
    answer: None = None
    answer_type: Literal["unanswerable"] = "unanswerable"
    reason: str
    usage: dict[str, int]
