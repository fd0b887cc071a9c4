"""The person's verdicts on answers, and taking tools out of use and back."""

from contextlib import suppress

from tvp_engine.learning.verify import replay
from tvp_engine.services import Services
from tvp_engine.store.examples import Example
from tvp_engine.store.jobs import JobRow
from tvp_engine.values.answers import AS_GOOD, Value, same
from tvp_engine.values.definition import Rejected, calls_in
from tvp_engine.values.results import Done
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.units import UNIT_M, length_in, number_in, unit_of


def rate(services: Services, job_id: str, *, correct: bool, correction: str | None) -> Done:
    services.refuse_if_frozen()
    job = services.jobs.get(job_id)
    if job.tool != "solve_spatial" or not job.result or job.status != "done":
        raise UserError("bad_input", "That job is not an answered question; give the job_id of solve_spatial's answer.")
    if correct and correction:
        raise UserError("bad_input", "A correct answer takes no correction; set correct to false, or leave it out.")
    digest, question = job.pinned["photo"]["digest"], job.arguments["question"]
    kept = services.examples.about(digest, question)
    rated = Example(**job.pinned["example"]) if "example" in job.pinned else None
    if correct:
        with services.library.transaction():
            services.examples.record_rating(digest, question, correct=True, correction=None)
            if rated and not (kept and same(kept.answer, rated.answer, AS_GOOD)):
                services.examples.remove(kept.id if kept else None)
                services.examples.keep(rated)
        return _outcome(f"The rating is recorded{', and the example is kept' if rated or kept else ''}.")
    # The person may have called another answer to this question right.
    if kept and services.examples.is_confirmed(kept) and not _gave(kept, job):
        kept = None
    else:
        services.examples.record_rating(digest, question, correct=False, correction=correction)
    source = services.examples.get(job.result.get("recalled_from"))
    faulty = _tools_at_fault(services, wrong, correction) if (wrong := rated or kept) else []
    removed = _remove_with_heirs(services, [each for each in (kept, source) if each])
    withdrawn = [name for tool in faulty for name in withdraw(services, tool, "it gave an answer that was wrong")]
    said = f"The rating is recorded, and {len(removed)} stored {'example is' if len(removed) == 1 else 'examples are'}"
    undo = f" {', '.join(withdrawn)} gave it and is withdrawn; `tvp-mcp library restore` undoes that."
    return _outcome(f"{said} removed.{undo if withdrawn else ''}", removed, list(dict.fromkeys(withdrawn)))


def withdraw(services: Services, name: str, reason: str) -> list[str]:
    """Undo a tool and those that call it. Their examples get their earlier programs back, if they had any."""
    services.refuse_if_frozen()
    with services.library.transaction():
        services.tools.get(name)
        names = services.tools.with_callers(name)
        for each in reversed(names):
            services.tools.set_status(each, "withdrawn", reason)
            services.examples.undo_rewrites(each)
        for each in services.tools.usable():
            if (row := services.tools.get(each))["status"] == "merged" and row["note"] in names:
                services.tools.set_status(each, "listed", None)
    return names


def restore(services: Services, name: str) -> list[str]:
    """List a tool again, with the withdrawn ones that it calls, and give its examples their rewritten programs."""
    services.refuse_if_frozen()
    with services.library.transaction():
        tools = services.tools
        tools.get(name)
        needed = [each for each in tools.names() if each not in tools.usable() and name in tools.with_callers(each)]
        for each in (names := list(dict.fromkeys([*needed, name]))):
            tools.list_again(each)
            services.examples.redo_rewrites(each)
            for parent in tools.get(each)["lineage"].get("parents", []):
                if parent != each and tools.get(parent)["status"] == "listed":
                    tools.set_status(parent, "merged", each)
    return names


def retire(services: Services, name: str) -> None:
    services.refuse_if_frozen()
    if services.tools.get(name)["status"] == "listed":
        services.tools.set_status(name, "retired", "by the user")


def _outcome(summary: str, removed: list[int] | None = None, withdrawn: list[str] | None = None) -> Done:
    return Done(answer={"removed_examples": removed or [], "withdrawn_tools": withdrawn or []}, summary=summary)


def _gave(example: Example, job: JobRow) -> bool:
    result = job.result or {}
    return example.id in (result.get("example_id"), result.get("recalled_from")) or same(
        example.answer, result["answer"], AS_GOOD
    )


def _remove_with_heirs(services: Services, examples: list[Example]) -> list[int]:
    """These and all that were recalled from them, apart from any that the person called right."""
    removed = []
    with services.library.transaction():
        while examples:
            example = examples.pop()
            if example.id and example.id not in removed and not services.examples.is_confirmed(example):
                examples += services.examples.recalled_from(example)
                services.examples.remove(example.id)
                removed.append(example.id)
    return sorted(removed)


def _tools_at_fault(services: Services, wrong: Example, correction: str | None) -> list[str]:
    """Those without which the answer would have been another, and the true one if that is known.

    Most wrong answers come from a wrong box or scale, which the program that a tool replaced shares.
    """
    usable, truth, faulty = services.tools.usable(), _truth(wrong, correction), []
    for name in sorted(calls_in(wrong.program) & usable.keys()):
        if earlier := services.examples.program_before(name, wrong.program):
            with suppress(Rejected):
                with_it = replay(services, wrong, usable).answer
                without = replay(services, wrong.model_copy(update={"program": earlier}), usable).answer
                if not same(without, with_it, AS_GOOD) and (truth is None or same(without, truth, 2 * AS_GOOD)):
                    faulty.append(name)
    return faulty


def _truth(example: Example, correction: str | None) -> Value | None:
    """The correction as an answer to the example's question, if it is one."""
    if correction is None:
        return None
    if unit := unit_of(example.expected.unit):
        with suppress(ValueError):
            number, written = length_in(correction)
            return number * UNIT_M[written] / UNIT_M[unit]
    with suppress(ValueError):
        is_number = example.expected.answer_type in ("number", "count")
        return example.expected.cast(number_in(correction) if is_number else correction)
    return None
