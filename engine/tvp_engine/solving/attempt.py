"""One try at a question: its programs as they ran, and the result and example that come of them."""

from dataclasses import dataclass, replace
from typing import Any

from tvp_engine.jobs.subject import Subject
from tvp_engine.programs.run import Run
from tvp_engine.programs.trace import brief
from tvp_engine.prompts.replies import Review
from tvp_engine.solving.direct_calls import evidence
from tvp_engine.store.examples import Example
from tvp_engine.store.photos import PhotoFacts
from tvp_engine.values.answers import AS_GOOD, Expected, Value, rounded, same
from tvp_engine.values.arms import ARMS
from tvp_engine.values.findings import Finding
from tvp_engine.values.results import Answered, Basis, Evidence, ProgramValue, Unanswerable
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.caveats import caveats_in_words
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.tools.views import LEGEND

BASES = {
    "measurement": "measured",
    "eye": "judged by eye",
    "both": "from measurement weighed against the eye",
}
UNREVIEWED = "A stored program answered, and a detector picked the objects, so check them in the picture."


@dataclass(frozen=True)
class Attempt:
    subject: Subject
    question: str
    expected: Expected
    estimate: Value | None
    objects: dict[str, Any]
    """In the pixels of the working copy, which is the picture that the model sees."""
    runs: tuple[Run, ...] = ()
    recalled_from: int | None = None
    """The example that gave the program."""

    def for_prompt(self) -> dict[str, Any]:
        runs = [
            {
                "program": each.program,
                "lines": brief(each.trace, each.code) + ([f"Printed: {each.printed[:1000]}"] if each.printed else []),
                "outcome": f"Failed: {each.error}"
                if each.error
                else f"Result: {_program_value(each).model_dump()} {caveats_in_words(each.caveats)}",
            }
            for each in self.runs
        ]
        tools = ARMS[self.subject.job.settings.arm].base_tools
        return {**vars(self), "runs": runs, "size": self.subject.photo.size, "tools": tools, "legend": LEGEND}


def run(attempt: Attempt, programs: list[str]) -> Attempt:
    subject = attempt.subject
    job, frame = subject.job, Frame(subject.photo.size, subject.photo.size)
    chosen = list(dict.fromkeys(programs))[: job.settings.candidates]
    runs = (
        job.services.runner.run(subject.look(frame), program, attempt.objects, attempt.expected) for program in chosen
    )
    return replace(attempt, runs=tuple(runs))


def answer(attempt: Attempt, verdict: Review | None, best: Run | None, rating: float | None = None) -> Answered:
    """The settled answer beside the measured one and the one by eye. With no verdict, it is the program's own."""
    subject, expected = attempt.subject, attempt.expected
    value = expected.cast(verdict.answer if verdict else best and best.value)
    rests_on = _basis(value, verdict.rests_on if verdict else "measurement", best)
    gave_it = best if rests_on != "eye" else None
    no_range = "with no range" if not gave_it and isinstance(value, float) else ""
    return Answered.of(
        gave_it.finding(value, expected.unit) if gave_it else Finding(value, expected.unit),
        evidence(subject, best) if best else Evidence(),
        "The answer is",
        ", ".join(filter(None, [BASES[rests_on], no_range, "" if verdict else "unreviewed"])),
        answer_type=expected.answer_type,
        unit=expected.unit,
        rests_on=rests_on,
        reviewed=verdict is not None,
        reason=verdict.reason if verdict else UNREVIEWED,
        by_eye=attempt.estimate,
        usage=subject.job.services.calls.usage(subject.job.id),
        measured=_program_value(best) if best and best.measured else None,
        program=best and best.program,
        objects=best and attempt.objects,
        rating=rating,
        example_id=_keep(attempt, best, rating, value) if best else None,
        recalled_from=gave_it and attempt.recalled_from,
    )


def unanswerable(subject: Subject, reason: str) -> Unanswerable:
    return Unanswerable(
        summary=f"The photo cannot answer this: {reason.strip().rstrip('.')}.",
        reason=reason,
        usage=subject.job.services.calls.usage(subject.job.id),
    )


def _basis(value: Value, claimed: Basis, best: Run | None) -> Basis:
    """What the answer really rests on, whatever the reviewer says."""
    if not (best and best.measured) or claimed == "eye":
        return "eye"
    if same(value, best.value):
        return claimed
    return "both" if isinstance(value, float) else "eye"


def _program_value(run: Run) -> ProgramValue:
    found = run.finding()
    return ProgramValue(
        value=rounded(run.value), interval=rounded(found.interval), probability=rounded(found.probability)
    )


def _keep(attempt: Attempt, best: Run, rating: float | None, settled: Value) -> int | None:
    """The example that the program became. One that is not rated well enough waits for the person's "right"."""
    subject, settings = attempt.subject, attempt.subject.job.settings
    if settings.frozen or not ARMS[settings.arm].uses_examples:
        return None
    example = Example(
        question=attempt.question,
        program=best.program,
        rating=rating or settings.min_rating,
        objects=attempt.objects,
        expected=attempt.expected,
        answer=best.value,
        photo=PhotoFacts.of(subject.photo),
        known=subject.known.model_dump(exclude_unset=True),
        trace=best.trace,
        recalled_from=attempt.recalled_from,
    )
    if best.measured and same(settled, best.value, AS_GOOD):
        subject.job.pin("example", lambda: example.model_dump(mode="json"))
    if rating is None or rating < settings.min_rating:
        return None
    progress.report("Keeping the program")
    subject.job.services.photos.keep(subject.photo)
    return subject.job.services.examples.keep(example)
