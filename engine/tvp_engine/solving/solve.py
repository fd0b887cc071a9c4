"""The paper's Phase I: retrieve, write, run, repair, review, keep."""

from dataclasses import replace

from tvp_engine.jobs.subject import Subject, pictures
from tvp_engine.programs.toolbox import MOST_PICTURES
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Draft, Repair, Review
from tvp_engine.questions.declined import Declined
from tvp_engine.solving.attempt import Attempt, answer, by_eye, unanswerable
from tvp_engine.solving.memory import Memory
from tvp_engine.solving.pointing import ask_for_places
from tvp_engine.solving.prefetch import catch_up, prefetch
from tvp_engine.solving.recall.recalled import needs_model
from tvp_engine.values.definition import Definition
from tvp_engine.values.objects import things_in
from tvp_engine.values.pinned import ShownExample
from tvp_engine.values.results import Done
from tvp_gpu_tools.photos.photo import jpeg
from tvp_gpu_tools.tools.views import enlarged, with_ticks


def solve(subject: Subject, memory: Memory, question: str) -> Done:
    # One second chance, spent on a repair or on the reviewer's correction, keeps a question to three model calls.
    has_second_chance = True
    attempt = memory.recall(subject, question)
    if attempt is None:
        examples = memory.examples(subject.job, question)
        tools = memory.tools(question, subject.job.settings.writer_tools)
        draft = write(subject, question, examples, tools)
        if draft.unanswerable:
            return unanswerable(subject, draft.unanswerable)
        attempt = Attempt.of(subject, memory.runner, question, draft)
        if not draft.programs:
            return by_eye(attempt, draft.reason)
        catch_up(subject)
        attempt = attempt.run(draft.programs)
        if all(run.error for run in attempt.runs):
            attempt, has_second_chance = repair(attempt), False

    verdict = review(attempt, "review", may_correct=has_second_chance)
    memory.hear_review(attempt, verdict)
    if verdict.corrects:
        attempt = correct(attempt, verdict)
        verdict = review(attempt, "second review", may_correct=False)
        memory.hear_review(attempt, verdict)
    if verdict.unanswerable:
        return unanswerable(subject, verdict.unanswerable)

    rated = [(rating, run) for rating, run in zip(verdict.ratings, attempt.runs, strict=True) if not run.error]
    rating, best = max(rated, key=lambda pair: pair[0], default=(None, None))
    memory.record_uses(attempt)
    return memory.keep(attempt, best, answer(attempt, verdict, best, rating))


def solve_fast(subject: Subject, memory: Memory, question: str) -> Done:
    """With no model: a stored program's answer if that is sure, and else `needs_model` with the reason."""
    try:
        attempt = memory.recall_sure(subject, question)
    except Declined as declined:
        raise needs_model(subject, declined) from None
    (best,) = attempt.runs
    memory.record_uses(attempt)
    return memory.keep(attempt, best, answer(attempt, None, best))


def write(subject: Subject, question: str, examples: list[ShownExample], tools: list[Definition]) -> Draft:
    prefetch(subject)
    prompt = render(
        "write",
        (jpeg(with_ticks(subject.photo.pixels)),),
        question=question,
        examples=examples,
        learned=tools,
        photo=subject.photo,
        candidates=subject.job.settings.candidates,
        has_reference=subject.known.reference is not None,
    )
    return ask_for_places(subject, "write", "writer", prompt, Draft, {})


def repair(attempt: Attempt) -> Attempt:
    prompt = render("repair", (jpeg(with_ticks(attempt.subject.photo.pixels)),), **attempt.for_prompt())
    mended = ask_for_places(attempt.subject, "repair", "writer", prompt, Repair, attempt.objects)
    return replace(attempt, objects=attempt.objects | mended.objects).run(mended.programs)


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


def correct(attempt: Attempt, verdict: Review) -> Attempt:
    attempt = replace(attempt, objects=attempt.objects | verdict.objects)
    if verdict.program:
        return replace(attempt, recalled_from=None).run([verdict.program])
    return attempt.run([run.program for run in attempt.runs])
