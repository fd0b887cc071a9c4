"""The results of single tool calls and of programs, as callers get them."""

from typing import Any

from tvp_engine.answers import in_words, rounded
from tvp_engine.learned.definition import Definition
from tvp_engine.programs import Run
from tvp_engine.store.jobs import Result
from tvp_engine.subject import Subject
from tvp_engine.trace import brief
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
    summary = fit_in_words(run.fit) if run.fit else f"{name} gives {in_words(run.value, **spread)}."
    return {"status": "done", "answer": run.value, "summary": summary, **rounded(spread), **evidence(subject, run)}


def evidence(subject: Subject, run: Run) -> Result:
    shown = {"fit": rounded(run.fit), "printed": run.printed}
    return {
        **{name: value for name, value in shown.items() if value},
        "trace": brief(run.trace, run.code),
        "image_size": list(run.look.frame.size),
        "pictures": subject.save_pictures(run.look),
    }


def fit_in_words(fit: dict[str, Any]) -> str:
    margin = in_words(fit["margin_m"], "m", fit["intervals"]["margin_m"])
    return f"{fit['verdict'].capitalize()}, with a margin of {margin}; to be sure, measure {fit['check']} with a tape."
