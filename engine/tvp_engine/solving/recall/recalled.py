"""A stored program run on a new question, or the reason why there is none to trust."""

from contextlib import suppress

from tvp_engine.jobs.subject import Subject
from tvp_engine.programs.run import Run
from tvp_engine.programs.runner import Runner
from tvp_engine.questions.declined import Declined
from tvp_engine.questions.form import Question, understand
from tvp_engine.solving.attempt import Attempt
from tvp_engine.solving.prefetch import needs_no_network
from tvp_engine.solving.recall.confirmation import program_for
from tvp_engine.solving.recall.picking import pick
from tvp_engine.store.library import LibraryStore
from tvp_engine.values.outcome import Result
from tvp_engine.values.pinned import Pinned, Recalled
from tvp_gpu_tools.contract.caveats import caveats_in_words
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.permission import May, NotAtHand, at_most

SURE_PROBABILITY = 0.95
WIDEST_RANGE = 1.0
"""Of a 90% range, as a share of the value, where that is partly a guess."""


def for_review(subject: Subject, library: LibraryStore, runner: Runner, question: str) -> Attempt | None:
    """The program need not be confirmed, as this is how it comes to be."""
    job, found = subject.job, None
    if "recalled" not in job.pinned.model_fields_set:
        # The model may answer with no network, so finding the objects for a stored program is worth no download.
        with suppress(Declined, NotAtHand), at_most(May.LOAD):
            found = _own_example(subject, library, question, unreviewed=False)
            if not (found or needs_no_network(subject.known)):
                found = _by_form(subject, library, runner, understand(question), unreviewed=False)
        job.pin(Pinned(recalled=found))
    try:
        return _attempt(subject, runner, question, job.pinned.recalled) if job.pinned.recalled else None
    except Declined:
        return None


def without_review(subject: Subject, library: LibraryStore, runner: Runner, question: str) -> Attempt:
    """Raises `Declined` unless the answer is sure."""
    if found := _own_example(subject, library, question, unreviewed=True):
        return _attempt(subject, runner, question, found)
    asked = understand(question)
    attempt = _attempt(subject, runner, question, _by_form(subject, library, runner, asked, unreviewed=True))
    _check_sure(asked, attempt.runs[0])
    return attempt


def _own_example(subject: Subject, library: LibraryStore, question: str, *, unreviewed: bool) -> Recalled | None:
    digest = subject.photo.digest
    if library.examples.is_refuted(digest, question):
        raise Declined("disputed", "An answer to this question about this photo was called wrong")
    stored = library.reviews.about(digest, question)
    if not stored or (unreviewed and stored.reviewed is None) or stored.example.has_called("vqa"):
        return None
    example = stored.example
    if example.known.get("survey") and not subject.known.survey:
        raise Declined("doubtful", "The stored program rests on a survey that is no longer kept")
    return Recalled(program=example.program, objects=example.objects, expected=example.expected, example=example.id)


def _by_form(subject: Subject, library: LibraryStore, runner: Runner, asked: Question, *, unreviewed: bool) -> Recalled:
    chosen = program_for(library, runner, asked, must_be_confirmed=unreviewed)
    boxes = pick(subject.perception, subject.look().space, asked.things)
    objects = {
        key: {"label": thing.name, "bbox": box.box_xyxy}
        for key, thing, box in zip(chosen.swap.keys, asked.things, boxes, strict=True)
    }
    source = chosen.stored.example.id
    return Recalled(program=chosen.swap.program, objects=objects, expected=asked.expected, example=source)


def _attempt(subject: Subject, runner: Runner, question: str, found: Recalled) -> Attempt:
    attempt = Attempt(subject, runner, question, found.expected, None, found.objects, recalled_from=found.example)
    attempt = attempt.run([found.program])
    (ran,) = attempt.runs
    if ran.error:
        raise Declined("doubtful", f"The stored program failed ({ran.error.message.rstrip('.')})")
    if not ran.measured or any(call.error for call in ran.trace):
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


def needs_model(subject: Subject, declined: Declined) -> UserError:
    look, details = subject.look(), Result(declined=declined.reason)
    for number, each in enumerate(declined.candidates, 1):
        look.sketch.outline(each.box_xyxy, str(number))
    if declined.candidates:
        details["candidates"] = [
            {"bbox": look.frame.outward(each.box_xyxy), "score": round(each.score, 2)} for each in declined.candidates
        ]
        details["pictures"] = subject.save_pictures(look)
    advice = "measure it by its box" if declined.candidates else "use measure"
    return UserError("needs_model", f"{declined.message}; {advice}, or have a model answer.", details)
