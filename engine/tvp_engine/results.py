"""The results of single tool calls and of programs, as callers get them."""

from typing import Any

from tvp_engine.answers import in_words, rounded
from tvp_engine.learned.definition import Definition
from tvp_engine.programs import Run
from tvp_engine.store.jobs import Result
from tvp_engine.subject import Subject
from tvp_engine.trace import brief
from tvp_gpu_tools.comparisons import verdict_in_words
from tvp_gpu_tools.declare import Tool
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.reading import Reading


def of_tool(subject: Subject, tool: Tool, arguments: dict[str, Any]) -> Result:
    look = subject.look()
    try:
        value = tool.call(look, arguments, look.frame)
    except UserError as error:
        if error.code == "ambiguous":
            return error.as_result() | {"pictures": subject.save_pictures(look)}
        raise
    if isinstance(value, Reading):
        summary, value = value.summary, value.result()
    elif tool.name == "loc":
        summary = f"Found {len(value)} of '{arguments['object_prompt']}'."
    else:
        summary = value if isinstance(value, str) else f"{tool.name} gives {in_words(value)}."
    return {
        "status": "done",
        "answer": rounded(value),
        "summary": summary,
        "image_size": list(look.frame.size),
        "pictures": subject.save_pictures(look),
    }


def of_learned(subject: Subject, tool: Definition, arguments: dict[str, Any]) -> Result:
    tool.declaration.call(None, arguments, subject.frame)
    return of_program(subject, f"final_result = {tool.name}(image, **{arguments!r})", {}, tool.name)


def of_program(subject: Subject, program: str, objects: dict[str, Any], name: str = "The program") -> Result:
    run = subject.job.services.runner.run(subject.look(), program, objects)
    subject.job.services.record_uses(run.trace)
    if run.error:
        return run.error.as_result() | evidence(subject, run)
    spread = run.spread(run.value)
    words = in_words(run.value, **spread)
    if intervals := run.intervals:
        spread, words = {"intervals": intervals}, _each_in_words(run.value, intervals)
    summary = fit_in_words(run.fit) if run.fit else f"{name} gives {words}."
    return {"status": "done", "answer": run.value, "summary": summary, **rounded(spread), **evidence(subject, run)}


def _each_in_words(value: Any, intervals: Any) -> str:
    if isinstance(value, list):
        return ", ".join(
            in_words(each, None, ends) for each, ends in zip(value[:8], intervals, strict=False)
        ) + " and more" * (len(value) > 8)
    parts = (
        f"{key} {in_words(each, 'm' if key.endswith('_m') else None, intervals.get(key))}"
        for key, each in value.items()
    )
    return ", ".join(parts)[:600]


def evidence(subject: Subject, run: Run) -> Result:
    shown = {"fit": rounded(run.fit), "printed": run.printed}
    return {
        **{name: value for name, value in shown.items() if value},
        "trace": brief(run.trace, run.code),
        "image_size": list(run.look.frame.size),
        "pictures": subject.save_pictures(run.look),
    }


def fit_in_words(fit: dict[str, Any]) -> str:
    return verdict_in_words(fit, fit["intervals"]["available_m"])
