"""A stored program run on a new question, or the reason why there is none to trust."""

from typing import Any

from pydantic import BaseModel

from tvp_engine.jobs.subject import Subject
from tvp_engine.programs.run import Run
from tvp_engine.prompts.replies import Review
from tvp_engine.questions.form import Question, understand
from tvp_engine.solving.attempt import Attempt, run
from tvp_engine.solving.recall.confirmation import program_for
from tvp_engine.solving.recall.declined import Declined
from tvp_engine.solving.recall.picking import pick
from tvp_engine.store.reviews import RIGHT_METHOD
from tvp_engine.values.answers import Expected
from tvp_engine.values.arms import ARMS
from tvp_gpu_tools.contract.caveats import caveats_in_words
from tvp_gpu_tools.contract.errors import UserError

SURE_PROBABILITY = 0.95
WIDEST_RANGE = 1.0
"""Of a 90% range, as a share of the value, where that is partly a guess."""


class Recalled(BaseModel, frozen=True):
    program: str
    objects: dict[str, Any]
    expected: Expected
    example: int | None = None


def for_review(subject: Subject, question: str) -> Attempt | None:
    """The program need not be confirmed, as this is how it comes to be."""

    def find() -> dict[str, Any] | None:
        try:
            found = _own_example(subject, question, unreviewed=False)
            return (found or _by_form(subject, understand(question), unreviewed=False)).model_dump()
        except Declined:
            return None

    try:
        pinned = subject.job.pin("recalled", find)
        return _attempt(subject, question, Recalled(**pinned)) if pinned else None
    except Declined:
        return None


def without_review(subject: Subject, question: str) -> Attempt:
    """Raises `needs_model`, with the reason, unless the answer is sure."""
    try:
        if not ARMS[subject.job.settings.arm].uses_examples:
            raise Declined("not_confirmed", "This arm uses no stored programs")
        if found := _own_example(subject, question, unreviewed=True):
            return _attempt(subject, question, found)
        asked = understand(question)
        attempt = _attempt(subject, question, _by_form(subject, asked, unreviewed=True))
        _check_sure(asked, attempt.runs[0])
    except Declined as declined:
        raise _explained(subject, declined) from None
    return attempt


def hear_review(attempt: Attempt, verdict: Review) -> None:
    """A corrected box is the detector's fault, and is not held against the program."""
    if attempt.recalled_from and (verdict.program or any(rating < RIGHT_METHOD for rating in verdict.ratings)):
        attempt.subject.job.services.reviews.object_to(attempt.subject.photo.digest, attempt.question)


def _own_example(subject: Subject, question: str, *, unreviewed: bool) -> Recalled | None:
    services, digest = subject.job.services, subject.photo.digest
    if services.examples.is_refuted(digest, question):
        raise Declined("disputed", "An answer to this question about this photo was called wrong")
    stored = services.reviews.about(digest, question)
    if not stored or (unreviewed and stored.reviewed is None):
        return None
    example = stored.example
    if any(call["tool"] == "vqa" for call in example.trace):
        return None
    return Recalled(program=example.program, objects=example.objects, expected=example.expected, example=example.id)


def _by_form(subject: Subject, asked: Question, *, unreviewed: bool) -> Recalled:
    services = subject.job.services
    chosen = program_for(services, asked, must_be_confirmed=unreviewed)
    boxes = pick(services.perception, subject.look().space, asked.things)
    objects = {
        key: {"label": thing.name, "bbox": box.box_xyxy}
        for key, thing, box in zip(chosen.swap.keys, asked.things, boxes, strict=True)
    }
    source = chosen.stored.example.id
    return Recalled(program=chosen.swap.program, objects=objects, expected=asked.expected, example=source)


def _attempt(subject: Subject, question: str, found: Recalled) -> Attempt:
    attempt = Attempt(subject, question, found.expected, None, found.objects, recalled_from=found.example)
    attempt = run(attempt, [found.program])
    (ran,) = attempt.runs
    if ran.error:
        raise Declined("doubtful", f"The stored program failed ({ran.error.message.rstrip('.')})")
    if not ran.measured or any("error" in call for call in ran.trace):
        raise Declined("doubtful", "The stored program's value does not come from measuring the photo")
    return attempt


def _check_sure(asked: Question, ran: Run) -> None:
    """One object's own size or distance can be given with what is cut or assumed. What is worked out from it cannot."""
    is_direct = len(asked.things) == 1 and not asked.stated
    why = f"The measurement is too doubtful to give unreviewed. {caveats_in_words(ran.caveats)}"
    too_doubtful = Declined("doubtful", why.rstrip(". "))
    if any(not is_direct or each.kind not in ("cut", "assumed", "no_floor") for each in ran.caveats):
        raise too_doubtful
    found = ran.finding()
    if asked.expected.answer_type != "number":
        if (found.probability or 0) < SURE_PROBABILITY:
            raise Declined("doubtful", "It is too close to call")
    elif not found.interval or (ran.caveats and found.interval[1] - found.interval[0] > WIDEST_RANGE * ran.value):
        raise too_doubtful


def _explained(subject: Subject, declined: Declined) -> UserError:
    look, details = subject.look(), dict[str, Any](declined=declined.reason)
    for number, each in enumerate(declined.candidates, 1):
        look.sketch.outline(each.box_xyxy, str(number))
    if declined.candidates:
        details["candidates"] = [
            {"bbox": look.frame.outward(each.box_xyxy), "score": round(each.score, 2)} for each in declined.candidates
        ]
        details["pictures"] = subject.save_pictures(look)
    advice = "measure it by its box" if declined.candidates else "use measure"
    return UserError("needs_model", f"{declined.message}; {advice}, or have a model answer.", details)
