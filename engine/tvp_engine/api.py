"""The engine's own tools. Listing them must be quick, so they only declare themselves and forward the call."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

from pydantic import BeforeValidator, Field, StringConstraints

from tvp_engine.values.inputs import Program, Question
from tvp_engine.values.objects import Objects
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

if TYPE_CHECKING:
    from tvp_engine.values.results import Done

# Models often send the JSON that they were asked for as an object, not as a string.
ReplyText = Annotated[
    str,
    StringConstraints(min_length=1, max_length=300_000),
    BeforeValidator(lambda text: text if isinstance(text, str) else json.dumps(text)),
]
Follows = Annotated[
    str | None,
    Field(max_length=40, description="The job_id of your last question in this chat. Saves tokens."),
]


class PhotoCalls(Protocol):
    """What the tools that work on a photo forward to."""

    def solve(self, question: str, *, fast: bool) -> "Done": ...
    def run(self, program: str, objects: Objects) -> "Done": ...


class EngineCalls(Protocol):
    """What the other tools forward to. A string is the id of a job to wait for."""

    def begin(self, name: str, arguments: dict[str, Any]) -> str | Result: ...
    def reply(self, request_id: str, text: str, seen: str | None) -> str: ...
    def result_again(self, job_id: str, *, whole: bool) -> str | Result: ...
    def evolve(self, follows: str | None) -> str | Result: ...
    def newest_photos(self, name: str) -> Result: ...
    def find_tools(self, query: str) -> Result: ...
    def rate(self, job_id: str, *, correct: bool, correction: str | None) -> Result: ...


def solve_spatial(
    photo: PhotoCalls,
    question: Annotated[Question, Field(description="In the person's words, with any sizes they gave.")],
    effort: Annotated[
        Literal["normal", "fast"], Field(description="'fast': only a stored program, unreviewed.")
    ] = "normal",
    follows: Follows = None,
) -> "Done":
    """Start here. Answers a question about sizes, distances, positions, counts or fit in a photo, by writing and
    running a program over the measuring tools. Gives the answer, a 90% range, the program and an annotated picture."""
    return photo.solve(question, fast=effort == "fast")


def run_program(
    photo: PhotoCalls,
    program: Program,
    objects: Annotated[
        Objects | None, Field(description="Names to measure's or point_3d's arguments; the program's `objects`.")
    ] = None,
) -> "Done":
    """Run your own Python in a sandbox. It gets `image`, calls tools as functions, such as
    measure(image, 'sofa')['height_m'], and leaves its answer in `final_result`. Gives the answer with a 90% range, the
    trace and a picture. No numpy, files or network."""
    return photo.run(program, objects or {})


def reply(
    engine: EngineCalls,
    request_id: str,
    text: ReplyText,
    seen: Annotated[
        str | None, Field(description="The code below the request's first picture, or 'none' if you cannot see it.")
    ] = None,
) -> str:
    """Answer a `needs_reply` result. You, the model, write the text by following that result's prompt. Gives the next
    step or the final answer."""
    return engine.reply(request_id, text, seen)


def get_result(engine: EngineCalls, job_id: str, whole: bool = False) -> str | Result:
    """Wait for a job whose status was `running`, or fetch a job's result again. `whole` shortens no request."""
    return engine.result_again(job_id, whole=whole)


def evolve_library(engine: EngineCalls, follows: Follows = None) -> str | Result:
    """Turn programs that worked into new tools. Call it when a result has `to_learn` and the person's question is
    answered. Gives a `needs_reply` step, or says that there is nothing to learn."""
    return engine.evolve(follows)


def find_photos(engine: EngineCalls, name: Annotated[str, Field(description="Part of a file name.")] = "") -> Result:
    """List the newest photos in the inbox, Downloads and Desktop, when you have no path."""
    return engine.newest_photos(name)


def find_tools(
    engine: EngineCalls, query: Annotated[Question, Field(description="What you want to compute.")]
) -> Result:
    """Search the learned tools by meaning, including those newer than your tool list. Use call_tool to call one."""
    return engine.find_tools(query)


def call_tool(
    engine: EngineCalls,
    name: str,
    arguments: Annotated[dict[str, Any], Field(description="Its arguments, with image.")],
) -> str | Result:
    """Call a learned tool by name."""
    if name == "call_tool":
        raise UserError("bad_input", "call_tool cannot call itself; name the tool that you want.")
    return engine.begin(name, arguments)


def rate_answer(
    engine: EngineCalls,
    job_id: str,
    correct: bool,
    correction: Annotated[
        ReplyText | None, Field(description="The true answer, if known: '2.04 m', 'width 90 cm'.")
    ] = None,
) -> Result:
    """Record the person's verdict on an answer of solve_spatial. A right one is kept as an example, and a wrong one
    removed. A measured length becomes the photo's reference."""
    return engine.rate(job_id, correct=correct, correction=correction)


def _declared(*functions: Callable[..., Any]) -> dict[str, Tool]:
    return {function.__name__: Tool(function) for function in functions}


PHOTO_TOOLS = _declared(solve_spatial, run_program) | BASE_TOOLS
"""Each call of one of these is a job."""
ENGINE_TOOLS = _declared(reply, get_result, evolve_library, find_photos, find_tools, call_tool, rate_answer)
"""These give a result, or the id of a job to wait for."""
ALL_TOOLS = PHOTO_TOOLS | ENGINE_TOOLS
