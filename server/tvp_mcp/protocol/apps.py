"""MCP Apps: the measuring view inside a chat. Only a client that can show it is told of any of this."""

from collections.abc import Mapping
from typing import Any

import anyio
import mcp_types as types
from anyio.to_thread import run_sync
from mcp.server.apps import APP_MIME_TYPE

from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol.lazy_engine import GetEngine
from tvp_mcp.view.document import document

VIEW = "ui://tvp-mcp/view.html"
OPEN, ACTION = "open_view", "view_action"
SHOWS_THE_VIEW = {"ui": {"resourceUri": VIEW}, "ui/resourceUri": VIEW}
TOOLS = [
    types.Tool(
        name=OPEN,
        description="Show the measuring view in the chat. With no path for the photo, as when it was pasted, call this "
        "without image: the person drops it there. They see your answers on it, and can correct them.",
        input_schema={"type": "object", "properties": {"image": {"type": "string"}, "question": {"type": "string"}}},
        annotations=types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True),
        _meta=SHOWS_THE_VIEW,
    ),
    types.Tool(
        name=ACTION,
        description="Only for the measuring view.",
        input_schema={
            "type": "object",
            "properties": {"action": {"type": "string"}, "arguments": {"type": "object"}},
            "required": ["action"],
        },
        _meta={"ui": {"visibility": ["app"]}},
    ),
]
WAIT_FOR_THE_PHOTO = (
    "The view is open. Ask the person to drop the photo on it, and stop: their next message has its path."
)
OR_OPEN_THE_VIEW = f"If the photo was pasted into the chat and is not among these, call {OPEN}."


def with_the_view(tools: list[types.Tool]) -> list[types.Tool]:
    """One view opens for each question. It finds the results of the calls that follow by itself."""
    first, *rest = tools
    return [first.model_copy(update={"meta": SHOWS_THE_VIEW}), *TOOLS, *rest]


def page() -> types.TextResourceContents:
    meta = {"ui": {"prefersBorder": True}}
    return types.TextResourceContents(uri=VIEW, mime_type=APP_MIME_TYPE, text=document().html, _meta=meta)


async def carry_out(engine: GetEngine, name: str, arguments: Mapping[str, object]) -> Result:
    def work() -> Result:
        ready = engine()
        from tvp_mcp.view.actions import act

        return act(ready, name, arguments)

    try:
        # A thread of its own, as it may wait for a job.
        return await run_sync(work, limiter=anyio.CapacityLimiter(1))
    except UserError as error:
        return error.as_result()


async def action(engine: GetEngine, call: dict[str, Any]) -> types.CallToolResult:
    """No model reads the result, so its pictures are not sent a second time as text."""
    arguments = call.get("arguments")
    result = await carry_out(engine, str(call.get("action")), arguments if isinstance(arguments, dict) else {})
    text = types.TextContent(text=result.get("summary", "Done."))
    return types.CallToolResult(content=[text], structured_content=result, is_error=result["status"] == "error")


def opened(engine: GetEngine, arguments: dict[str, Any]) -> Result:
    if arguments.get("image") in (None, "", "null"):
        return {"status": "done", "summary": WAIT_FOR_THE_PHOTO}
    ready = engine()
    from tvp_engine.worksheets.worksheet import Worksheet
    from tvp_mcp.view.reports import for_the_model

    sheet = Worksheet.open(ready, str(arguments["image"]))
    return {"status": "done", "summary": for_the_model(sheet, sheet.state()), "image": str(sheet.path)}


def pointing_to_the_view(tool: str, result: Result) -> Result:
    """Without a view, the way to add a photo is to save it in a folder."""
    if tool == "find_photos":
        return result | {"summary": f"{result['summary']} {OR_OPEN_THE_VIEW}"}
    if tool in ("solve_spatial", OPEN) and result.get("code") == "not_found" and "job_id" not in result:
        return result | {"summary": f"{result['summary'].rsplit('; ', 1)[0].rstrip('.')}. {WAIT_FOR_THE_PHOTO}"}
    return result
