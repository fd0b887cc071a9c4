"""Tools guessed from questions before any is answered, as VADAR does. Nothing verifies them."""

from contextlib import suppress

from tvp_engine.jobs.job import Job
from tvp_engine.learning.checks import check_tool
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Guesses
from tvp_engine.values.arms import ARMS
from tvp_engine.values.definition import Rejected, define
from tvp_engine.values.outcome import Result


def induce(job: Job, questions: list[str]) -> Result:
    tools = job.services.tools
    prompt = render("induce", (), questions=questions, existing=tools.listed(), tools=ARMS["inductive"].base_tools)
    sources, added = job.ask("induce", "abstractor", prompt, Guesses).sources, []
    for source in sources:
        with suppress(Rejected), job.services.library.transaction():
            check_tool(tool := define(source), tools.names(), tools.usable(), [])
            tools.add(tool, {"members": [], "parents": [], "verification": {}})
            added.append(tool.name)
    return {"status": "done", "answer": added, "summary": f"Guessed {len(sources)} tools, and {len(added)} are sound."}
