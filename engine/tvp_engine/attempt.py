"""One try at a question: its programs as they ran, and the result and example that come of them."""

import math
from dataclasses import dataclass, replace
from typing import Any

from tvp_engine import results
from tvp_engine.answers import Expected, Value, in_words, rounded
from tvp_engine.arms import ARMS
from tvp_engine.programs import Run
from tvp_engine.prompts.replies import Review
from tvp_engine.store.examples import Example
from tvp_engine.store.jobs import Result
from tvp_engine.store.photos import PhotoFacts
from tvp_engine.subject import Subject
from tvp_engine.trace import brief
from tvp_gpu_tools import progress
from tvp_gpu_tools.arguments import Frame
from tvp_gpu_tools.views import LEGEND

BASES = {"measurement": "measured", "eye": "judged by eye", "both": "from measurement weighed against the eye"}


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
                else f"Result: {rounded(each.value)!r} {rounded(each.spread(each.value)) or ''}",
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


def keep(attempt: Attempt, best: Run, rating: float) -> Result:
    """What the result says of its program: the rating, and the example that it became if that was high enough."""
    subject, settings = attempt.subject, attempt.subject.job.settings
    if rating < settings.min_rating or settings.frozen or not ARMS[settings.arm].uses_examples:
        return {"rating": rating}
    progress.report("Keeping the program")
    example = Example(
        question=attempt.question,
        program=best.program,
        rating=rating,
        objects=attempt.objects,
        expected=attempt.expected,
        answer=best.value,
        photo=PhotoFacts.of(subject.photo),
        known=subject.known.model_dump(exclude_unset=True),
        trace=best.trace,
    )
    subject.job.services.photos.keep(subject.photo)
    return {"rating": rating, "example_id": subject.job.services.examples.keep(example)}


def answer(attempt: Attempt, verdict: Review, best: Run | None) -> Result:
    """The settled answer beside the measured one and the one by eye, and which of them it really rests on."""
    subject, expected = attempt.subject, attempt.expected
    value, rests_on, spread = expected.cast(verdict.answer), "eye", {}
    if best and best.measured and verdict.rests_on != "eye":
        agrees = math.isclose(value, best.value, rel_tol=0.01) if isinstance(value, float) else value == best.value
        if agrees:
            rests_on = "both" if verdict.rests_on == "both" else "measurement"
        elif isinstance(value, float):
            rests_on = "both"
        spread = {} if rests_on == "eye" else best.spread(value)
    summary = f"{in_words(value, expected.unit, **spread)}, {BASES[rests_on]}."
    result: Result = {
        "status": "done",
        "answer": value,
        "answer_type": expected.answer_type,
        "unit": expected.unit,
        "summary": results.fit_in_words(best.fit)
        if best and best.fit and rests_on != "eye"
        else f"The answer is {summary}",
        **rounded(spread),
        "rests_on": rests_on,
        "reviewed": True,
        "reason": verdict.reason,
        "by_eye": attempt.estimate,
        "usage": subject.job.services.calls.usage(subject.job.id),
    }
    if best:
        measured = rounded({"value": best.value, **best.spread(best.value)}) if best.measured else None
        result |= {
            "measured": measured,
            "program": best.program,
            "objects": attempt.objects,
            **results.evidence(subject, best),
        }
    return result


def unanswerable(subject: Subject, reason: str) -> Result:
    return {
        "status": "done",
        "answer": None,
        "answer_type": "unanswerable",
        "summary": f"The photo cannot answer this: {reason.strip().rstrip('.')}.",
        "reason": reason,
        "usage": subject.job.services.calls.usage(subject.job.id),
    }
