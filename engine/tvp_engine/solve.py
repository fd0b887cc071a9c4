"""The paper's Phase I: retrieve, write, run, repair, review, keep."""

import math
from dataclasses import dataclass, replace
from typing import Any

from tvp_engine import results
from tvp_engine.answers import Expected, Value, in_words, rounded
from tvp_engine.objects import things_in
from tvp_engine.programs import Run
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Draft, Repair, Review
from tvp_engine.recall import recall
from tvp_engine.store.examples import Example
from tvp_engine.store.jobs import Result
from tvp_engine.store.photos import PhotoFacts
from tvp_engine.subject import MOST_PICTURES, Subject, pictures
from tvp_engine.trace import brief
from tvp_gpu_tools import progress
from tvp_gpu_tools.arguments import Frame
from tvp_gpu_tools.base_tools import BASE_TOOLS
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.photo import jpeg
from tvp_gpu_tools.views import LEGEND, with_ticks

WRITERS_TOOLS = [tool for name, tool in BASE_TOOLS.items() if name not in ("view", "get_2D_object_size", "same_object")]
MOST_RECALLS = 50
BASES = {"measurement": "measured", "eye": "judged by eye", "both": "from measurement weighed against the eye"}


def solve(subject: Subject, question: str, *, fast: bool) -> Result:
    attempt, repaired = recalled(subject, question), False
    if fast:
        if attempt is None:
            raise UserError("needs_model", "No stored program surely answers this; ask again without effort='fast'.")
        subject.job.services.record_uses(attempt.runs[0].trace)
        unreviewed = Review.model_construct(answer=attempt.runs[0].value, rests_on="measurement")
        result = answer(attempt, unreviewed, attempt.runs[0])
        return result | {"reviewed": False, "summary": f"{result['summary'][:-1]}, unreviewed."}
    if attempt is None:
        draft = write(subject, question, retrieve(subject, question))
        if draft.unanswerable:
            return unanswerable(subject, draft.unanswerable)
        attempt = Attempt(subject, question, draft.expected, draft.expected.cast(draft.estimate), draft.objects)
        if not draft.programs:
            return answer(
                attempt, Review.model_construct(answer=attempt.estimate, rests_on="eye", reason=draft.reason), None
            )
        attempt = run(attempt, draft.programs)
        # One second chance, spent on a repair or on the reviewer's correction, keeps a question to three model calls.
        if repaired := all(each.error for each in attempt.runs):
            attempt = repair(attempt)

    verdict = review(attempt, "review", may_correct=not repaired)
    if verdict.corrects:
        programs = [verdict.program] if verdict.program else [each.program for each in attempt.runs]
        attempt = run(replace(attempt, objects=attempt.objects | verdict.objects), programs)
        verdict = review(attempt, "second review", may_correct=False)
    if verdict.unanswerable:
        return unanswerable(subject, verdict.unanswerable)

    rated = [(rating, each) for rating, each in zip(verdict.ratings, attempt.runs, strict=True) if not each.error]
    rating, best = max(rated, key=lambda pair: pair[0], default=(0.0, None))
    result = answer(attempt, verdict, best)
    subject.job.services.record_uses([call for each in attempt.runs for call in each.trace])
    if best and rating >= subject.job.settings.min_rating and not subject.job.settings.frozen:
        result["example_id"] = keep(attempt, best, rating)
    return result


@dataclass(frozen=True)
class Attempt:
    subject: Subject
    question: str
    expected: Expected
    estimate: Value | None
    objects: dict[str, Any]
    """In the pixels of the working copy, which is the picture that the model sees."""
    runs: tuple[Run, ...] = ()

    def for_prompt(self) -> dict[str, Any]:
        runs = [
            {
                "program": each.program,
                "lines": brief(each.trace, each.code) + ([f"Printed: {each.printed[:1000]}"] if each.printed else []),
                "outcome": f"Failed: {each.error}"
                if each.error
                else f"Result: {in_words(each.value, **each.spread(each.value))}",
            }
            for each in self.runs
        ]
        return {**vars(self), "runs": runs, "size": self.subject.photo.size, "tools": WRITERS_TOOLS, "legend": LEGEND}


def recalled(subject: Subject, question: str) -> Attempt | None:
    """A stored program, run on this photo, if one surely answers the question and finds its objects without doubt."""
    job, digest = subject.job, subject.photo.digest

    def find() -> dict[str, Any] | None:
        examples = job.services.examples
        for example in filter(None, [examples.about(digest, question), *examples.worded_like(question, MOST_RECALLS)]):
            if found := recall(example, question, digest):
                return {"program": found.program, "objects": found.objects, "expected": found.expected.model_dump()}
        return None

    if (found := job.pin("recalled", find)) is None:
        return None
    attempt = run(Attempt(subject, question, Expected(**found["expected"]), None, found["objects"]), [found["program"]])
    return None if attempt.runs[0].error or any("error" in call for call in attempt.runs[0].trace) else attempt


def retrieve(subject: Subject, question: str) -> list[dict[str, Any]]:
    job = subject.job
    progress.report("Looking for similar questions")

    def find() -> list[dict[str, Any]]:
        found = job.services.examples.similar(question, job.settings.examples, job.settings.min_similarity)
        return [{"question": each.question, "program": each.program, "objects": list(each.objects)} for each in found]

    return list(job.pin("examples", find))


def write(subject: Subject, question: str, examples: list[dict[str, Any]]) -> Draft:
    prompt = render(
        "write",
        (jpeg(with_ticks(subject.photo.pixels)),),
        question=question,
        examples=examples,
        learned=subject.job.services.tools.find(question, subject.job.settings.writer_tools),
        tools=WRITERS_TOOLS,
        size=subject.photo.size,
        candidates=subject.job.settings.candidates,
        has_reference=subject.known.reference is not None,
    )
    return subject.job.ask("write", "writer", prompt, Draft, size=subject.photo.size)


def run(attempt: Attempt, programs: list[str]) -> Attempt:
    subject = attempt.subject
    job, frame = subject.job, Frame(subject.photo.size, subject.photo.size)
    chosen = list(dict.fromkeys(programs))[: job.settings.candidates]
    runs = (
        job.services.runner.run(subject.look(frame), program, attempt.objects, attempt.expected) for program in chosen
    )
    return replace(attempt, runs=tuple(runs))


def repair(attempt: Attempt) -> Attempt:
    prompt = render("repair", (jpeg(with_ticks(attempt.subject.photo.pixels)),), **attempt.for_prompt())
    mended = attempt.subject.job.ask("repair", "writer", prompt, Repair, size=attempt.subject.photo.size)
    return run(replace(attempt, objects=attempt.objects | mended.objects), mended.programs)


def review(attempt: Attempt, step: str, *, may_correct: bool) -> Review:
    for each in attempt.runs:
        if not each.look.sketch:  # Nothing was measured, so show what was marked.
            for number, thing in enumerate(things_in(attempt.objects, None), 1):
                if thing.bbox:
                    each.look.sketch.outline(thing.bbox, f"{number}: {thing.label}")
    overlays = list(dict.fromkeys(picture for each in attempt.runs for picture in pictures(each.look)))
    shown = tuple(overlays[:MOST_PICTURES] or [jpeg(with_ticks(attempt.subject.photo.pixels))])
    asked = {"programs": len(attempt.runs), "expected": attempt.expected.model_dump(), "may_correct": may_correct}
    prompt = render("review", shown, may_correct=may_correct, **attempt.for_prompt())
    return attempt.subject.job.ask(step, "reviewer", prompt, Review, size=attempt.subject.photo.size, **asked)


def keep(attempt: Attempt, best: Run, rating: float) -> int | None:
    subject = attempt.subject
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
    return subject.job.services.examples.keep(example)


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
