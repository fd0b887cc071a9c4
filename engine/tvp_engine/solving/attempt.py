"""One try at a question: its programs as they ran, and the result that comes of them."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import JsonValue

from tvp_engine.jobs.subject import Subject
from tvp_engine.programs.run import Run
from tvp_engine.programs.runner import Runner
from tvp_engine.programs.trace import brief
from tvp_engine.prompts.replies import Draft, Marking, Review
from tvp_engine.solving.direct_calls import evidence
from tvp_engine.solving.settling import settle
from tvp_engine.values.answers import Expected, Value, rounded
from tvp_engine.values.objects import Objects, things_in
from tvp_engine.values.results import Answered, Evidence, ProgramValue, Unanswerable
from tvp_engine.values.weighing import Ends
from tvp_gpu_tools.contract.caveats import caveats_in_words
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.tools import other_views
from tvp_gpu_tools.tools.views import LEGEND, REVIEW_LEGEND

BASES = {
    "measurement": "measured",
    "eye": "judged by eye",
    "both": "from measurement weighed against the eye",
}
UNREVIEWED = "A stored program answered, and a detector picked the objects, so check them in the picture."
AGREED = "A learned tool measured it, and nothing in the evidence or the estimate by eye spoke against that."


@dataclass(frozen=True)
class Attempt:
    subject: Subject
    runner: Runner
    question: str
    expected: Expected
    estimate: Value | None
    objects: Objects
    """In the pixels of the working copy, which is the picture that the model sees."""
    runs: tuple[Run, ...] = ()
    recalled_from: int | None = None
    """The example that gave the program."""
    job: str = ""

    @staticmethod
    def of(subject: Subject, runner: Runner, question: str, draft: Draft | Marking) -> "Attempt":
        return Attempt(subject, runner, question, draft.expected, draft.expected.cast(draft.estimate), draft.objects)

    def run(self, programs: list[str]) -> "Attempt":
        subject, size = self.subject, self.subject.photo.size
        chosen = list(dict.fromkeys(programs))[: subject.job.settings.candidates]
        runs = (self.runner.run(subject.look(Frame(size, size)), each, self.objects, self.expected) for each in chosen)
        return replace(self, runs=tuple(runs))

    def for_prompt(self) -> dict[str, Any]:
        runs = [{"program": run.program, "lines": _lines(run), "outcome": _outcome(run)} for run in self.runs]
        outvoted = {str(tie): None for run in self.runs if run.readings for tie in run.look.space.outvoted}
        survey, legend = shown(self.subject.known.survey), f"{REVIEW_LEGEND} {LEGEND}"
        legend += f" {other_views.LEGEND}" if self.subject.other_photos else ""
        size = self.subject.photo.size
        return {**vars(self), "runs": runs, "size": size, "legend": legend, "survey": survey, "outvoted": outvoted}


def answer(attempt: Attempt, verdict: Review | None, best: Run | None, rating: float | None = None) -> Answered:
    """The settled answer beside the measured one and the one by eye. With no verdict, it is the program's own."""
    subject, expected = attempt.subject, attempt.expected
    by_eye = expected.cast(verdict.answer) if verdict and verdict.answer is not None else attempt.estimate
    # A box that was given expected_m holds the eye's estimate already.
    is_counted = any(thing.expected_m for thing in things_in(attempt.objects, None))
    claimed = verdict.rests_on if verdict else "measurement"
    ends = verdict.ends if verdict else None
    finding, rests_on = settle(best, by_eye, claimed, expected.unit, ends, is_counted=is_counted)
    basis = [BASES[rests_on]]
    if attempt.runs and (not best or (best.measured and claimed == "eye")):
        basis.append("as measuring failed")
    if rests_on == "eye" and isinstance(finding.value, float):
        basis.append("with no range")
    return Answered.of(
        finding,
        evidence(subject, best) if best else Evidence(),
        "The answer is",
        ", ".join(basis if verdict else [*basis, "unreviewed"]),
        answer_type=expected.answer_type,
        unit=expected.unit,
        rests_on=rests_on,
        reviewed=verdict is not None,
        reason=verdict.reason if verdict else UNREVIEWED,
        by_eye=attempt.estimate,
        usage=subject.job.usage(),
        measured=_program_value(best) if best and best.measured else None,
        program=best and best.program,
        objects=best and attempt.objects,
        survey=shown(subject.known.survey) if best else None,
        rating=rating,
        recalled_from=None if rests_on == "eye" else attempt.recalled_from,
    )


def agreed(attempt: Attempt, ends: Ends) -> Answered:
    """With no review. It leaves out the survey, which its model has only just written, and the tool's own calls."""
    result = answer(attempt, Review.model_construct(ends=ends, reason=AGREED), attempt.runs[0])
    less = {"measured": None, "by_eye": None} if isinstance(result.answer, dict) else {}  # The trace has the figures.
    return result.model_copy(update={"reviewed": False, "survey": None, "trace": (result.trace or [])[:1], **less})


def by_eye(attempt: Attempt, reason: str) -> Answered:
    return answer(attempt, Review.model_construct(rests_on="eye", reason=reason), None)


def unanswerable(subject: Subject, reason: str) -> Unanswerable:
    return Unanswerable(
        summary=f"The photo cannot answer this: {reason.strip().rstrip('.')}.",
        reason=reason,
        usage=subject.job.usage(),
    )


def shown(survey: Survey | None) -> dict[str, JsonValue] | None:
    """With a name for each plane, by which it can be added to."""
    return rounded((Survey() | survey).as_json()) if survey else None


def _program_value(run: Run) -> ProgramValue:
    found = run.finding()
    return ProgramValue(
        value=rounded(run.value),
        interval=rounded(found.interval),
        intervals=rounded(found.intervals),
        probability=rounded(found.probability),
    )


def _lines(run: Run) -> list[str]:
    lines = brief(run.trace, run.code)
    return [*lines, f"Printed: {run.printed[:1000]}"] if run.printed else lines


def _outcome(run: Run) -> str:
    if run.error:
        return f"Failed: {run.error}"
    return f"Result: {_program_value(run).model_dump()} {caveats_in_words(run.caveats)}"
