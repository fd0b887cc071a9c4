"""The person's verdicts on answers, and taking tools out of use and back."""

from contextlib import suppress

from pydantic import BaseModel, JsonValue

from tvp_engine.learning.replay import Replayer
from tvp_engine.learning.taping import tape
from tvp_engine.store.corrections import Corrections
from tvp_engine.store.jobs import JobRow
from tvp_engine.store.library import LibraryStore
from tvp_engine.values.answers import AS_GOOD, Value, same
from tvp_engine.values.correction import true_figures
from tvp_engine.values.definition import Rejected, calls_in
from tvp_engine.values.example import Example
from tvp_engine.values.results import Done
from tvp_gpu_tools.contract.errors import UserError


class Given(BaseModel, frozen=True):
    """What a rating needs of an answer's result, which an earlier version may have stored."""

    answer: Value | None
    unit: str | None = None
    interval: list[float] | None = None
    intervals: JsonValue = None
    example_id: int | None = None
    recalled_from: int | None = None

    def came_from(self, example: Example) -> bool:
        return example.id in (self.example_id, self.recalled_from) or same(example.answer, self.answer, AS_GOOD)


def rate(
    library: LibraryStore,
    replayer: Replayer,
    corrections: Corrections,
    job: JobRow,
    *,
    correct: bool,
    correction: str | None,
) -> Done:
    """A true figure may come with either verdict, as an answer that was near enough is part of the record too."""
    library.refuse_if_frozen()
    if job.tool != "solve_spatial" or job.status != "done" or not job.pinned.photo:
        raise UserError("bad_input", "That job is not an answered question; give the job_id of solve_spatial's answer.")
    digest, question, ran = job.pinned.photo.digest, job.arguments["question"], job.pinned.example
    given = Given.model_validate(job.result)
    figures = true_figures(correction or "", given.answer, given.unit, given.interval or given.intervals)
    rated = ran if ran and same(ran.answer, given.answer, AS_GOOD) else None
    outcome = _judge(library, replayer, given, digest, question, rated, correct=correct, correction=correction)

    said = [outcome.summary]
    if ran and tape(replayer, library.tools.usable(), ran, figures):
        said.append("That length now sets this photo's scale for later questions.")
    elif not correct:
        replayer.photos.drop_survey(digest)
    if figures:
        corrections.add(digest, question, figures, ran)
        said.append(str(corrections.record()))
    return outcome.model_copy(update={"summary": " ".join(filter(None, said))})


def _judge(
    library: LibraryStore,
    replayer: Replayer,
    given: Given,
    digest: str,
    question: str,
    rated: Example | None,
    *,
    correct: bool,
    correction: str | None,
) -> Done:
    kept = library.examples.about(digest, question)
    if correct:
        with library.transaction():
            library.examples.record_rating(digest, question, correct=True, correction=correction)
            if rated and not (kept and same(kept.answer, rated.answer, AS_GOOD)):
                library.examples.remove(kept.id if kept else None)
                library.examples.keep(rated)
        return _outcome(f"The rating is recorded{', and the example is kept' if rated or kept else ''}.")
    # The person may have called another answer to this question right.
    if kept and library.examples.is_confirmed(kept) and not given.came_from(kept):
        kept = None
    else:
        library.examples.record_rating(digest, question, correct=False, correction=correction)
    source = library.examples.get(given.recalled_from)
    faulty = _tools_at_fault(library, replayer, wrong, correction) if (wrong := rated or kept) else []
    removed = _remove_with_heirs(library, [each for each in (kept, source) if each])
    withdrawn = [name for tool in faulty for name in withdraw(library, tool, "it gave an answer that was wrong")]
    said = f"The rating is recorded, and {len(removed)} stored {'example is' if len(removed) == 1 else 'examples are'}"
    undo = f" {', '.join(withdrawn)} gave it and is withdrawn; `tvp-mcp library restore` undoes that."
    return _outcome(f"{said} removed.{undo if withdrawn else ''}", removed, list(dict.fromkeys(withdrawn)))


def withdraw(library: LibraryStore, name: str, reason: str) -> list[str]:
    """Undo a tool and those that call it. Their examples get their earlier programs back, if they had any."""
    library.refuse_if_frozen()
    with library.transaction():
        library.tools.get(name)
        names = library.tools.with_callers(name)
        for each in reversed(names):
            library.tools.set_status(each, "withdrawn", reason)
            library.examples.undo_rewrites(each)
        for each in library.tools.usable():
            if library.tools.get(each)["successor"] in names:
                library.tools.set_status(each, "listed", None)
    return names


def restore(library: LibraryStore, name: str) -> list[str]:
    """List a tool again, with the withdrawn ones that it calls, and give its examples their rewritten programs."""
    library.refuse_if_frozen()
    with library.transaction():
        tools = library.tools
        tools.get(name)
        needed = [each for each in tools.names() if each not in tools.usable() and name in tools.with_callers(each)]
        for each in (names := list(dict.fromkeys([*needed, name]))):
            tools.list_again(each)
            library.examples.redo_rewrites(each)
            for parent in tools.get(each)["lineage"].get("parents", []):
                if parent != each and tools.get(parent)["status"] == "listed":
                    tools.merge(parent, into=each)
    return names


def retire(library: LibraryStore, name: str) -> None:
    library.refuse_if_frozen()
    if library.tools.get(name)["status"] == "listed":
        library.tools.set_status(name, "retired", "by the user")


def _outcome(summary: str, removed: list[int] | None = None, withdrawn: list[str] | None = None) -> Done:
    return Done(answer={"removed_examples": removed or [], "withdrawn_tools": withdrawn or []}, summary=summary)


def _remove_with_heirs(library: LibraryStore, examples: list[Example]) -> list[int]:
    """These and all that were recalled from them, apart from any that the person called right."""
    removed = []
    with library.transaction():
        while examples:
            example = examples.pop()
            if example.id and example.id not in removed and not library.examples.is_confirmed(example):
                examples += library.examples.recalled_from(example)
                library.examples.remove(example.id)
                removed.append(example.id)
    return sorted(removed)


def _tools_at_fault(library: LibraryStore, replayer: Replayer, wrong: Example, correction: str | None) -> list[str]:
    """Those without which the answer would have been another, and the true one if that is known.

    Most wrong answers come from a wrong box or scale, which the program that a tool replaced shares.
    """
    usable, truth, faulty = library.tools.usable(), _truth(wrong, correction), []
    for name in sorted(calls_in(wrong.program) & usable.keys()):
        if earlier := library.examples.program_before(name, wrong.program):
            with suppress(Rejected):
                with_it = replayer.replay(wrong, usable).answer
                without = replayer.replay(wrong.model_copy(update={"program": earlier}), usable).answer
                if not same(without, with_it, AS_GOOD) and (truth is None or same(without, truth, 2 * AS_GOOD)):
                    faulty.append(name)
    return faulty


def _truth(example: Example, correction: str | None) -> Value | None:
    """The correction as an answer to the example's question, if it is one."""
    if correction is None:
        return None
    if figures := true_figures(correction, example.answer, example.expected.unit, None):
        if isinstance(example.answer, dict):
            return example.answer | {str(each.field): each.true for each in figures}
        return type(example.answer)(figures[0].true)
    with suppress(ValueError):
        return example.expected.cast(correction)
    return None
