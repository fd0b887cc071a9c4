"""ChatGPT's file attachments, which reach the argument that a tool names for them as a short-lived URL."""

import io
from pathlib import Path
from typing import Any

import mcp_types as types
from anyio.to_thread import run_sync

from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol.apps import OPEN
from tvp_mcp.protocol.lazy_engine import GetEngine

NAME = "attachment"
TOOLS = ("solve_spatial", OPEN)
SCHEMA = {
    "type": "object",
    "description": "In ChatGPT, an attached photo in place of image.",
    "properties": {name: {"type": "string"} for name in ("download_url", "file_id", "file_name", "mime_type")},
    "required": ["download_url", "file_id"],
}


def offered(tool: types.Tool) -> types.Tool:
    """The result names the photo's path, which every other tool takes."""
    if tool.name not in TOOLS:
        return tool
    schema = tool.input_schema | {
        "properties": tool.input_schema["properties"] | {NAME: SCHEMA},
        "required": [name for name in tool.input_schema.get("required", []) if name != "image"],
    }
    return tool.model_copy(update={"input_schema": schema, "meta": (tool.meta or {}) | {"openai/fileParams": [NAME]}})


async def taken_in(engine: GetEngine, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with a path in the attachment's place. It is saved as if it had been dropped."""
    others = {name: value for name, value in arguments.items() if name != NAME}
    if (attachment := arguments[NAME]) in (None, "", "null", {}):
        return others
    if not (isinstance(attachment, dict) and isinstance(url := attachment.get("download_url"), str)):
        raise UserError("bad_input", f"The {NAME} has no download_url; attach the photo again, or call {OPEN}.")
    return others | {"image": str(await run_sync(_saved, engine, url, str(attachment.get("file_name") or NAME)))}


def _saved(engine: GetEngine, url: str, name: str) -> Path:
    ready = engine()
    from tvp_engine.intake.web import fetch
    from tvp_mcp.view.uploads import receive

    return receive(ready, io.BytesIO(fetch(url, private=ready.settings.private_urls)), name)
