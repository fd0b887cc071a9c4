"""The MCP server."""

import base64
import json
import threading
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
import mcp_types as types
from anyio.to_thread import run_sync
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from tvp_engine.settings import Settings
from tvp_gpu_tools.errors import UserError
from tvp_mcp.manifest import INSTRUCTIONS, manifest

if TYPE_CHECKING:
    from tvp_engine.engine import Engine

POLL_S = 0.25
HEARTBEAT_S = 5
PICTURE_BYTES = 600_000
"""What leaves a whole result under 1 MB, after base64 and its text."""


class LazyEngine:
    """Built at the first call, so that listing tools imports no numpy and opens no database."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine: Engine | None = None
        self._lock = threading.Lock()

    def __call__(self) -> "Engine":
        with self._lock:
            if self._engine is None:
                from tvp_engine.engine import Engine
                from tvp_engine.services import Services

                self._engine = Engine(Services(self._settings))
            return self._engine

    def close(self) -> None:
        if self._engine:
            self._engine.services.close()


def create_server(engine: Callable[[], "Engine"]) -> Server[Any]:
    async def list_tools(
        _: ServerRequestContext[Any], __: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(entry) for entry in manifest()])

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await _result(await run_sync(engine), context, call)
        except UserError as error:
            result = error.as_result()
        return _present(result)

    return Server(
        "tvp-mcp",
        version=version("tvp-mcp"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _result(
    engine: "Engine", context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> dict[str, Any]:
    started = time.monotonic()
    job_id = await run_sync(engine.start, call.name, call.arguments or {})
    told, told_at = "", started
    try:
        while (result := await run_sync(engine.wait, job_id, POLL_S))["status"] == "running":
            if (now := time.monotonic()) - started > engine.services.settings.wait_s:
                break
            if result["progress"] != told or now - told_at > HEARTBEAT_S:
                told, told_at = result["progress"], now
                await context.session.report_progress(now - started, message=told)
    except anyio.get_cancelled_exc_class():
        engine.cancel(job_id)
        raise
    return result


def _present(result: dict[str, Any]) -> types.CallToolResult:
    """Some clients read only the text and some only the structured content, so each holds the whole result."""
    content: list[types.ContentBlock] = [types.TextContent(text=json.dumps(result, ensure_ascii=False))]
    room = PICTURE_BYTES
    for path in map(Path, result.get("pictures", [])):
        if path.exists() and (room := room - path.stat().st_size) >= 0:
            content.append(
                types.ImageContent(data=base64.b64encode(path.read_bytes()).decode(), mime_type="image/jpeg")
            )
    return types.CallToolResult(content=content, structured_content=result, is_error=result["status"] == "error")


def serve(settings: Settings) -> None:
    engine = LazyEngine(settings)
    server = create_server(engine)

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    try:
        anyio.run(run)
    finally:
        engine.close()
