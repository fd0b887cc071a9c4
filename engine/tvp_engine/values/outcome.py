"""What calls and commands give back."""

from typing import Any, Literal, NotRequired, TypedDict, cast

from tvp_gpu_tools.contract.errors import Code

Result = dict[str, Any]
"""A tool's result as JSON, which is how it is stored and sent."""


class Outcome(TypedDict):
    """What every command's result has."""

    status: Literal["done", "error", "needs_reply"]
    code: NotRequired[Code]
    summary: str
    pictures: NotRequired[list[str]]
    files: NotRequired[list[str]]


def done(*lines: str, **facts: object) -> Outcome:
    """With facts that nothing reads, and only `--json` shows."""
    return cast(Outcome, {"status": "done", "summary": "\n".join(lines), **facts})
