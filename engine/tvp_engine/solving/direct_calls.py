"""Calling a base tool, a learned tool or a caller's own program, with no model in between."""

from typing import Any

from tvp_engine.jobs.subject import Subject, pictures
from tvp_engine.programs.run import Run
from tvp_engine.programs.runner import Runner
from tvp_engine.programs.trace import brief
from tvp_engine.store.tools import Tools
from tvp_engine.values.answers import rounded
from tvp_engine.values.definition import Definition
from tvp_engine.values.findings import Finding
from tvp_engine.values.objects import Objects
from tvp_engine.values.results import Evidence, Measured
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import Reading
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.listing import Inventory
from tvp_gpu_tools.tools.narrowing import cheapest


def call_base(subject: Subject, tool: Tool, arguments: dict[str, Any]) -> Measured:
    look = subject.look()
    try:
        value = tool.call(look, arguments, look.frame)
    except UserError as error:
        if error.code == "ambiguous":
            error.details["pictures"] = subject.save_pictures(look)
        raise
    if isinstance(value, Reading):
        caveats = dict.fromkeys(caveat for each in value.caveats.values() for caveat in each)
        first = next(name for name, rows in value.uncertain.items() if rows.ndim == 1 and rows.dtype.kind == "f")
        draws = value.uncertain[first][1:]
        advice = cheapest(look, draws, value.caveats.get(first, ())) if draws.min() < draws.max() else None
        finding = Finding(rounded(value.result()), caveats=tuple(caveats), advice=advice, statement=value.summary)
    elif tool.name == "loc":
        finding = Finding(value, statement=f"Found {len(value)} of '{arguments['object_prompt']}'.")
    elif tool.name == "depth":
        finding = Finding(rounded(value), "m", caveats=(Caveat("undrawn", tool.name),))
    else:
        finding = Finding(rounded(value), statement=value if isinstance(value, str) else None)
    outvoted = _outvoted(look) if isinstance(value, Reading) else None
    shown = Evidence(
        outvoted=outvoted,
        image_size=list(look.frame.size),
        pictures=subject.save_pictures(look),
        files=_files(subject, look, value),
    )
    return Measured.of(finding, shown, f"{tool.name} gives")


def call_learned(
    subject: Subject, runner: Runner, tools: Tools, tool: Definition, arguments: dict[str, Any]
) -> Measured:
    tool.declaration.call(None, arguments, subject.frame)
    return call_program(subject, runner, tools, f"final_result = {tool.name}(image, **{arguments!r})", {}, tool.name)


def call_program(
    subject: Subject, runner: Runner, tools: Tools, program: str, objects: Objects, name: str = "The program"
) -> Measured:
    is_preview = subject.job.pinned.is_preview
    run = runner.run(subject.look(), program, objects, once=is_preview)
    if not is_preview:
        tools.record_uses(run.trace)
    if error := run.error:
        raise UserError(error.code, error.message, error.details | evidence(subject, run).model_dump())
    return Measured.of(run.finding(), evidence(subject, run), f"{name} gives")


def evidence(subject: Subject, run: Run) -> Evidence:
    return Evidence(
        printed=run.printed,
        trace=brief(run.trace, run.code),
        outvoted=_outvoted(run.look) if run.readings else None,
        image_size=list(run.look.frame.size),
        pictures=subject.save_pictures(run.look),
    )


def _files(subject: Subject, look: Look, value: object) -> list[str]:
    """A view that was asked for is still drawn when pictures are off, but is not shown to the model."""
    if isinstance(value, Inventory):
        # Without the mark, Excel reads the file in the computer's own code page.
        return subject.job.save_file(value.csv.encode("utf-8-sig"), "csv")
    return subject.job.save_pictures(pictures(look)) if look.pictures and not subject.wants_pictures else []


def _outvoted(look: Look) -> list[str] | None:
    return [str(tie) for tie in look.space.outvoted] or None
