"""The paper's Phase I: retrieve, write, run, repair, review, keep."""

from dataclasses import replace
from typing import Any

from tvp_engine.jobs.subject import MOST_PICTURES, Subject, pictures
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Draft, Repair, Review
from tvp_engine.solving.attempt import Attempt, answer, run, unanswerable
from tvp_engine.solving.paper import solve_as_published
from tvp_engine.solving.pointing import ask_for_places
from tvp_engine.solving.prefetch import catch_up, prepare
from tvp_engine.solving.recall.recalled import for_review, hear_review, without_review
from tvp_engine.values.arms import ARMS
from tvp_engine.values.objects import things_in
from tvp_engine.values.results import Done
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.photos.photo import jpeg
from tvp_gpu_tools.tools.views import enlarged, with_ticks


def solve(subject: Subject, question: str, *, fast: bool) -> Done:
    arm = subject.job.settings.arm
    if arm == "paper" and not fast:
        return solve_as_published(subject, question, retrieve(subject, question))
    if fast:
        sure = without_review(subject, question)
        subject.job.services.record_uses(sure.runs[0].trace)
        return answer(sure, None, sure.runs[0])
    attempt, repaired = for_review(subject, question) if ARMS[arm].uses_examples else None, False
    if attempt is None:
        draft = write(subject, question, retrieve(subject, question))
        if draft.unanswerable:
            return unanswerable(subject, draft.unanswerable)
        attempt = Attempt(subject, question, draft.expected, draft.expected.cast(draft.estimate), draft.objects)
        if not draft.programs or arm == "direct":
            return answer(
                attempt, Review.model_construct(answer=attempt.estimate, rests_on="eye", reason=draft.reason), None
            )
        catch_up(subject)
        attempt = run(attempt, draft.programs)
        # One second chance, spent on a repair or on the reviewer's correction, keeps a question to three model calls.
        if repaired := all(each.error for each in attempt.runs):
            attempt = repair(attempt)

    verdict = review(attempt, "review", may_correct=not repaired)
    hear_review(attempt, verdict)
    if verdict.corrects:
        programs = [verdict.program] if verdict.program else [each.program for each in attempt.runs]
        source = None if verdict.program else attempt.recalled_from
        attempt = run(replace(attempt, objects=attempt.objects | verdict.objects, recalled_from=source), programs)
        verdict = review(attempt, "second review", may_correct=False)
        hear_review(attempt, verdict)
    if verdict.unanswerable:
        return unanswerable(subject, verdict.unanswerable)

    rated = [(rating, each) for rating, each in zip(verdict.ratings, attempt.runs, strict=True) if not each.error]
    rating, best = max(rated, key=lambda pair: pair[0], default=(None, None))
    subject.job.services.record_uses([call for each in attempt.runs for call in each.trace])
    return answer(attempt, verdict, best, rating)


def retrieve(subject: Subject, question: str) -> list[dict[str, Any]]:
    job, arm = subject.job, ARMS[subject.job.settings.arm]
    progress.report("Looking for similar questions")

    def find() -> list[dict[str, Any]]:
        count = job.settings.examples if arm.uses_examples else 0
        found = job.services.examples.similar(question, count, job.settings.min_similarity, masked=not arm.is_paper)
        return [{"question": each.question, "program": each.program, "objects": list(each.objects)} for each in found]

    return list(job.pin("examples", find))


def write(subject: Subject, question: str, examples: list[dict[str, Any]]) -> Draft:
    job, photo, arm = subject.job, subject.photo, ARMS[subject.job.settings.arm]
    if job.settings.arm == "direct":
        prompt = render("direct", (jpeg(photo.pixels),), question=question, photo=photo)
        return job.ask("write", "writer", prompt, Draft, size=photo.size)
    prepare(subject)
    prompt = render(
        "write",
        (jpeg(with_ticks(photo.pixels)),),
        question=question,
        examples=examples,
        learned=job.services.tools.find(question, job.settings.writer_tools if arm.uses_tools else 0),
        tools=arm.base_tools,
        photo=photo,
        candidates=job.settings.candidates,
        has_reference=subject.known.reference is not None,
    )
    return ask_for_places(subject, "write", "writer", prompt, Draft, {})


def repair(attempt: Attempt) -> Attempt:
    prompt = render("repair", (jpeg(with_ticks(attempt.subject.photo.pixels)),), **attempt.for_prompt())
    mended = ask_for_places(attempt.subject, "repair", "writer", prompt, Repair, attempt.objects)
    return run(replace(attempt, objects=attempt.objects | mended.objects), mended.programs)


def review(attempt: Attempt, step: str, *, may_correct: bool) -> Review:
    things = things_in(attempt.objects, None)
    for each in attempt.runs:
        if not each.look.sketch:  # Nothing was measured, so show what was marked.
            for number, thing in enumerate(things, 1):
                if thing.bbox:
                    each.look.sketch.outline(thing.bbox, f"{number}: {thing.label}" if len(things) < 4 else str(number))
    overlays = list(dict.fromkeys(picture for each in attempt.runs for picture in pictures(each.look, enlarge=False)))
    boxes, pixels = [thing.bbox for thing in things if thing.bbox], attempt.subject.photo.pixels
    if may_correct and any(each.look.pictures for each in attempt.runs):
        overlays.insert(0, jpeg(with_ticks(pixels)))  # A program's own view is no frame to correct boxes in.
    close = [jpeg(part)] if boxes and (part := enlarged(pixels, boxes)) is not None else []
    shown = (*(overlays[: MOST_PICTURES - len(close)] or [jpeg(with_ticks(pixels))]), *close)
    asked = {"programs": len(attempt.runs), "expected": attempt.expected.model_dump(), "may_correct": may_correct}
    prompt = render("review", shown, may_correct=may_correct, enlarged=bool(close), **attempt.for_prompt())
    if may_correct:
        return ask_for_places(attempt.subject, step, "reviewer", prompt, Review, attempt.objects, **asked)
    return attempt.subject.job.ask(step, "reviewer", prompt, Review, size=attempt.subject.photo.size, **asked)
