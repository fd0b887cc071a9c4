"""The paper's Phase I: retrieve, write, run, repair, review, keep. A learned tool that fits cuts it short."""

from dataclasses import replace

from tvp_engine.jobs.subject import Subject
from tvp_engine.programs.toolbox import MOST_PICTURES
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Draft, Marking, Repair, Review
from tvp_engine.questions.declined import Declined
from tvp_engine.solving.attempt import Attempt, agreed, answer, by_eye, shown, unanswerable
from tvp_engine.solving.memory import Memory
from tvp_engine.solving.pointing import ask_for_places
from tvp_engine.solving.prefetch import prefetch
from tvp_engine.solving.recall.recalled import needs_model
from tvp_engine.solving.settling import disagrees
from tvp_engine.store.reviews import RIGHT_METHOD
from tvp_engine.values.answers import rounded
from tvp_engine.values.objects import things_in
from tvp_engine.values.prompt import Prompt
from tvp_engine.values.results import Done
from tvp_gpu_tools.contract.arguments import Reference
from tvp_gpu_tools.contract.gauges import may_name_a_gauge
from tvp_gpu_tools.photos.photo import jpeg
from tvp_gpu_tools.tools import other_views
from tvp_gpu_tools.tools.views import for_review, with_ticks


def solve(subject: Subject, memory: Memory, question: str) -> Done:
    # One second chance, spent on a repair or on the reviewer's correction, keeps a question to three model calls.
    has_second_chance = True
    attempt = memory.recall(subject, question)
    if attempt is None and (marking := mark(subject, memory, question)):
        attempt = first_run(Attempt.of(subject, memory.runner, question, marking), marking, [marking.program])
        if not disagrees(attempt.runs[0], attempt.estimate, attempt.expected.unit):
            memory.record_uses(attempt)
            subject.keep_survey()
            return memory.keep(attempt, attempt.runs[0], agreed(attempt, marking.ends))
    if attempt is None:
        draft = write(subject, memory, question)
        if draft.unanswerable:
            return unanswerable(subject, draft.unanswerable)
        attempt = replace(Attempt.of(subject, memory.runner, question, draft), job=draft.job)
        if not draft.programs:
            return by_eye(attempt, draft.reason)
        attempt = first_run(attempt, draft, draft.programs)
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
    result = answer(attempt, verdict, best, rating)
    if result.rests_on != "eye" and (rating or 0) >= RIGHT_METHOD:
        subject.keep_survey()
    return memory.keep(attempt, best, result)


def solve_fast(subject: Subject, memory: Memory, question: str) -> Done:
    """With no model: a stored program's answer if that is sure, and else `needs_model` with the reason."""
    try:
        attempt = memory.recall_sure(subject, question)
    except Declined as declined:
        raise needs_model(subject, declined) from None
    (best,) = attempt.runs
    memory.record_uses(attempt)
    return memory.keep(attempt, best, answer(attempt, None, best))


def mark(subject: Subject, memory: Memory, question: str) -> Marking | None:
    """The arguments of a learned tool that answers the question, if the model finds that one does."""
    job, tools = subject.job, memory.fitting(question)
    # The library may have changed since this job first ran.
    if not job.has_asked("mark") and (job.has_asked("write") or not tools):
        return None
    prompt = _about_the_photo("mark", subject, question=question, learned=tools)
    sources = {name: tool.source for name, tool in memory.library.tools.usable().items()}
    marking = ask_for_places(subject, "mark", "writer", prompt, Marking, {}, tools=sources)
    return marking if marking.tool else None


def write(subject: Subject, memory: Memory, question: str) -> Draft:
    settings = subject.job.settings
    prompt = _about_the_photo(
        "write",
        subject,
        question=question,
        examples=memory.examples(subject.job, question),
        learned=memory.tools(question, settings.writer_tools),
        jobs=memory.jobs(),
        candidates=settings.candidates,
        others=other_views.listed(subject.look()) if subject.other_photos else (),
    )
    prompt = replace(prompt, jpegs=(*prompt.jpegs, *(jpeg(with_ticks(each.pixels)) for each in subject.other_photos)))
    return ask_for_places(subject, "write", "writer", prompt, Draft, {})


def first_run(attempt: Attempt, seen: Draft | Marking, programs: list[str]) -> Attempt:
    attempt.subject.resurvey(seen.survey)
    attempt.subject.take_gauge(seen.reference)
    return attempt.run(programs)


def repair(attempt: Attempt) -> Attempt:
    prompt = render("repair", (jpeg(with_ticks(attempt.subject.photo.pixels)),), **attempt.for_prompt())
    mended = ask_for_places(attempt.subject, "repair", "writer", prompt, Repair, attempt.objects)
    attempt.subject.resurvey(mended.survey)
    return replace(attempt, objects=attempt.objects | mended.objects).run(mended.programs)


def review(attempt: Attempt, step: str, *, may_correct: bool) -> Review:
    asked = {
        "programs": len(attempt.runs),
        "expected": attempt.expected.model_dump(),
        "has_estimate": attempt.estimate is not None,
        "may_correct": may_correct,
    }
    prompt = render("review", _pictures(attempt), may_correct=may_correct, **attempt.for_prompt())
    if may_correct:
        return ask_for_places(attempt.subject, step, "reviewer", prompt, Review, attempt.objects, **asked)
    return attempt.subject.job.ask(step, "reviewer", prompt, Review, size=attempt.subject.photo.size, **asked)


def correct(attempt: Attempt, verdict: Review) -> Attempt:
    attempt.subject.resurvey(verdict.survey, verdict.remove)
    attempt = replace(attempt, objects=attempt.objects | verdict.objects)
    if verdict.program:
        return replace(attempt, recalled_from=None).run([verdict.program])
    return attempt.run([run.program for run in attempt.runs])


def _about_the_photo(template: str, subject: Subject, question: str, **values: object) -> Prompt:
    prefetch(subject)
    known, picture = subject.known, jpeg(with_ticks(subject.photo.pixels))
    return render(
        template,
        (picture,),
        photo=subject.photo,
        question=question,
        gauge=_gauge(known.reference),
        names_a_gauge=known.reference is None and may_name_a_gauge(question),
        has_reference=known.reference is not None,
        reference_ends=rounded(known.reference.points) if known.reference else None,
        survey=shown(known.survey),
        **values,
    )


def _gauge(reference: Reference | None) -> dict[str, object] | None:
    if not (reference and reference.trace):
        return None
    middle = [round(sum(each) / 4) for each in zip(*reference.trace.corners, strict=True)]
    return {"label": reference.label or "reference", "middle": middle}


def _pictures(attempt: Attempt) -> tuple[bytes, ...]:
    """The first is always the photo in its own pixels, as corrections are given in those."""
    things = things_in(attempt.objects, None)
    looks = [run.look for run in sorted(attempt.runs, key=lambda run: bool(run.error))]
    if not looks[0].sketch:  # Nothing was measured, so show what was marked.
        for number, thing in enumerate(things, 1):
            if thing.bbox:
                looks[0].sketch.outline(thing.bbox, f"{number}: {thing.label}" if len(things) < 4 else str(number))
    drawn = [*for_review(looks[0]), *(for_review(look)[0] for look in looks[1:2]), *looks[0].pictures]
    return tuple(dict.fromkeys(map(jpeg, drawn)))[:MOST_PICTURES] + tuple(map(jpeg, other_views.as_found(looks[0])))
