"""Taking things out of the library so that mistakes do not compound: wrong answers, bad tools, unwanted photos."""

from tvp_engine.forgetting import forget as forget
from tvp_engine.learned.definition import Rejected
from tvp_engine.learned.verify import replay
from tvp_engine.services import Services
from tvp_engine.store.examples import Example
from tvp_engine.store.jobs import Result
from tvp_gpu_tools.errors import UserError


def rate(services: Services, job_id: str, *, correct: bool, correction: str | None) -> Result:
    services.refuse_if_frozen()
    row = services.jobs.get(job_id)
    if row.tool != "solve_spatial" or not row.result or row.status != "done":
        raise UserError("bad_input", "That job is not an answered question; give the job_id of solve_spatial's answer.")
    if correct and correction:
        raise UserError("bad_input", "A correct answer takes no correction; set correct to false, or leave it out.")
    digest, question = row.pinned["photo"]["digest"], row.arguments["question"]
    services.examples.record_rating(digest, question, correct=correct, correction=correction)
    example = None if correct else services.examples.about(digest, question)
    if example is None:
        return {"status": "done", "answer": {"withdrawn_tools": []}, "summary": "The rating is recorded."}

    built_on = [
        name for name in services.tools.usable() if example.id in services.tools.get(name)["lineage"]["members"]
    ]
    suspects = {*built_on, *(call["tool"] for call in example.trace)}
    services.examples.remove(example.id)
    withdrawn: list[str] = []
    for name in services.tools.names():
        if name in suspects and name in services.tools.usable() and not _still_holds(services, name):
            withdrawn += withdraw(services, name, "an answer that it was built on or gave was wrong")
    tools = f", and with it {', '.join(withdrawn)}" if withdrawn else ""
    return {"status": "done", "answer": {"withdrawn_tools": withdrawn}, "summary": f"The example is withdrawn{tools}."}


def withdraw(services: Services, name: str, reason: str) -> list[str]:
    """Undo a tool and those that call it. Their examples get their earlier programs back, or go if they had none."""
    services.refuse_if_frozen()
    with services.library.transaction():
        services.tools.get(name)
        names = services.tools.with_callers(name)
        for each in reversed(names):
            services.tools.set_status(each, "withdrawn", reason)
            services.examples.undo_rewrites(each)
        for example in services.examples.calling(*names):
            services.examples.remove(example.id)
        for each in services.tools.usable():
            if (row := services.tools.get(each))["status"] == "merged" and row["note"] in names:
                services.tools.set_status(each, "listed", None)
    return names


def retire(services: Services, name: str) -> None:
    services.refuse_if_frozen()
    if services.tools.get(name)["status"] == "listed":
        services.tools.set_status(name, "retired", "by the user")


def _still_holds(services: Services, name: str) -> bool:
    """The bar that a tool was published at, on the examples that are left, with the wrong one counting against it."""
    members = {*services.tools.get(name)["lineage"]["members"]}
    left = {
        each.id: each for each in (*services.examples.calling(name), *filter(None, map(services.examples.get, members)))
    }
    good = sum(_replays(services, example) for example in left.values())
    return good / (len(left) + 1) >= services.settings.min_correct


def _replays(services: Services, example: Example) -> bool:
    try:
        replay(services, example, services.tools.usable())
    except Rejected:
        return False
    return True
