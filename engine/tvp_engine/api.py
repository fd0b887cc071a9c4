"""The engine's own tools. Listing them must be quick, so the code behind them is imported when one is called."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from tvp_gpu_tools.arguments import Known, Strict
from tvp_gpu_tools.base_tools import BASE_TOOLS
from tvp_gpu_tools.declare import Tool

if TYPE_CHECKING:
    from tvp_engine.engine import Engine
    from tvp_engine.store.jobs import Result
    from tvp_engine.subject import Subject

Question = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
Program = Annotated[str, StringConstraints(min_length=1, max_length=50_000)]
# Models often send the JSON that they were asked for as an object, not as a string.
ReplyText = Annotated[
    str,
    StringConstraints(min_length=1, max_length=300_000),
    BeforeValidator(lambda text: text if isinstance(text, str) else json.dumps(text)),
]


class PhotoArguments(Strict):
    """What every tool that works on a photo takes."""

    image: str = Field(min_length=1, description="Path of the photo file.")
    image_size: list[Annotated[int, Field(gt=0)]] | None = Field(
        None, min_length=2, max_length=2, description="[width, height] that your pixels refer to, if not the photo's."
    )
    known: Known | None = None


def solve_spatial(
    subject: "Subject",
    question: Annotated[Question, Field(description="In the person's words, with any sizes they gave.")],
) -> "Result":
    """Start here. Answers a question about sizes, distances, positions, counts or fit in a photo, by writing and
    running a program over the measuring tools. Gives the answer, a 90% range, the program and an annotated picture."""
    from tvp_engine.solve import solve

    return solve(subject, question)


def run_program(
    subject: "Subject",
    program: Program,
    objects: Annotated[
        dict[str, Any] | None, Field(description="Names to measure's or point_3d's arguments; the program's `objects`.")
    ] = None,
) -> "Result":
    """Run your own Python in a sandbox. It gets `image`, calls tools as functions, such as
    measure(image, 'sofa')['height_m'], and leaves its answer in `final_result`. Gives the answer with a 90% range, the
    trace and a picture. No numpy, files or network."""
    from tvp_engine.results import of_program

    return of_program(subject, program, objects or {})


def reply(engine: "Engine", request_id: str, text: ReplyText) -> str:
    """Answer a `needs_reply` result. You, the model, write the text by following that result's prompt. Gives the next
    step or the final answer."""
    return engine.reply(request_id, text)


def get_result(engine: "Engine", job_id: str) -> str:
    """Wait for a job whose status was `running`, or fetch a job's result again."""
    return job_id


PHOTO_TOOLS = {function.__name__: Tool(function) for function in (solve_spatial, run_program)} | BASE_TOOLS
"""Each call of one of these is a job."""
JOB_TOOLS = {function.__name__: Tool(function) for function in (reply, get_result)}
"""These give the id of a job to wait for."""
