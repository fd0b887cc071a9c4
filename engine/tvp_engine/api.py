"""The engine's own tools. Listing them must be quick, so the code behind them is imported when one is called."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from tvp_gpu_tools.contract.arguments import Known, Strict
from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

if TYPE_CHECKING:
    from tvp_engine.engine import Engine
    from tvp_engine.jobs.subject import Subject
    from tvp_engine.values.outcome import Result
    from tvp_engine.values.results import Done

LONGEST_QUESTION = 4000
LONGEST_PROGRAM = 50_000
Question = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_QUESTION)]
Program = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_PROGRAM)]
# Models often send the JSON that they were asked for as an object, not as a string.
ReplyText = Annotated[
    str,
    StringConstraints(min_length=1, max_length=300_000),
    BeforeValidator(lambda text: text if isinstance(text, str) else json.dumps(text)),
]
OWNERS_WORK = {
    "status": "done",
    "answer": "nothing",
    "summary": "On a shared server, learning is left to its owner, so there is nothing to do.",
}


class PhotoArguments(Strict):
    """What every tool that works on a photo takes."""

    image: str = Field(min_length=1, description="The photo's path or URL.")
    image_size: list[Annotated[int, Field(gt=0)]] | None = Field(
        None, min_length=2, max_length=2, description="[width, height] that your pixels refer to, if not the photo's."
    )
    known: Known | None = None


def solve_spatial(
    subject: "Subject",
    question: Annotated[Question, Field(description="In the person's words, with any sizes they gave.")],
    effort: Annotated[
        Literal["normal", "fast"], Field(description="'fast': only a stored program, unreviewed.")
    ] = "normal",
) -> "Done":
    """Start here. Answers a question about sizes, distances, positions, counts or fit in a photo, by writing and
    running a program over the measuring tools. Gives the answer, a 90% range, the program and an annotated picture."""
    from tvp_engine.solving.solve import solve

    return solve(subject, question, fast=effort == "fast")


def run_program(
    subject: "Subject",
    program: Program,
    objects: Annotated[
        dict[str, Any] | None, Field(description="Names to measure's or point_3d's arguments; the program's `objects`.")
    ] = None,
) -> "Done":
    """Run your own Python in a sandbox. It gets `image`, calls tools as functions, such as
    measure(image, 'sofa')['height_m'], and leaves its answer in `final_result`. Gives the answer with a 90% range, the
    trace and a picture. No numpy, files or network."""
    from tvp_engine.solving.direct_calls import call_program

    return call_program(subject, program, objects or {})


def reply(
    engine: "Engine",
    request_id: str,
    text: ReplyText,
    seen: Annotated[
        str | None, Field(description="The code below the request's first picture, or 'none' if you cannot see it.")
    ] = None,
) -> str:
    """Answer a `needs_reply` result. You, the model, write the text by following that result's prompt. Gives the next
    step or the final answer."""
    return engine.reply(request_id, text, seen)


def get_result(engine: "Engine", job_id: str) -> str:
    """Wait for a job whose status was `running`, or fetch a job's result again."""
    return engine.visible_job(job_id).id


def evolve_library(engine: "Engine") -> "str | Result":
    """Turn programs that worked into new tools. Call it when a result has `to_learn` and the person's question is
    answered. Gives a `needs_reply` step, or says that there is nothing to learn."""
    from tvp_engine.learning.learner import step_job

    if engine.services.settings.shared:
        return OWNERS_WORK
    return step_job(engine.services) or {
        "status": "done",
        "answer": "nothing",
        "summary": "There is nothing to learn now.",
    }


def find_photos(engine: "Engine", name: Annotated[str, Field(description="Part of a file name.")] = "") -> "Result":
    """List the newest photos in the inbox, Downloads and Desktop, when you have no path."""
    from tvp_engine.intake.newest import newest_photos

    return newest_photos(engine.services, name)


def find_tools(
    engine: "Engine", query: Annotated[Question, Field(description="What you want to compute.")]
) -> "Result":
    """Search all learned tools, including those newer than your tool list. Use call_tool to call one."""
    found = [engine.offer(tool.name) for tool in engine.services.tools.find(query, 8)]
    answer = [
        {"name": each.tool.name, "signature": each.tool.header, "description": each.description} for each in found
    ]
    return {"status": "done", "answer": answer, "summary": f"Found {len(answer)} learned tools, best first."}


def call_tool(
    engine: "Engine", name: str, arguments: Annotated[dict[str, Any], Field(description="Its arguments, with image.")]
) -> "str | Result":
    """Call a learned tool by name."""
    if name == "call_tool":
        raise UserError("bad_input", "call_tool cannot call itself; name the tool that you want.")
    return engine.begin(name, arguments)


def rate_answer(
    engine: "Engine",
    job_id: str,
    correct: bool,
    correction: Annotated[ReplyText | None, Field(description="The true answer, if the person knows it.")] = None,
) -> "Result":
    """Record the person's verdict on an answer of solve_spatial. A right one is kept as an example. A wrong one is
    removed from the library, with the example that gave it."""
    from tvp_engine.learning.feedback import rate

    return rate(engine.services, engine.visible_job(job_id).id, correct=correct, correction=correction).as_result()


def _declared(*functions: Callable[..., Any]) -> dict[str, Tool]:
    return {function.__name__: Tool(function) for function in functions}


PHOTO_TOOLS = _declared(solve_spatial, run_program) | BASE_TOOLS
"""Each call of one of these is a job."""
ENGINE_TOOLS = _declared(reply, get_result, evolve_library, find_photos, find_tools, call_tool, rate_answer)
"""These give a result, or the id of a job to wait for."""
ALL_TOOLS = PHOTO_TOOLS | ENGINE_TOOLS
