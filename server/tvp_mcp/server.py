"""The MCP server."""

import base64
import json
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
import mcp_types as types
from anyio.to_thread import run_sync
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import ListenHandler

from tvp_engine.settings import Settings
from tvp_gpu_tools.errors import UserError
from tvp_mcp import resources
from tvp_mcp.manifest import INSTRUCTIONS, manifest
from tvp_mcp.reload import Watcher

if TYPE_CHECKING:
    from tvp_engine.engine import Engine

POLL_S = 0.25
HEARTBEAT_S = 5
PICTURE_BYTES = 600_000
"""What leaves a whole result under 1 MB, after base64 and its text."""


class LazyEngine:
    """Built at the first call, so that listing tools imports no numpy. Learning starts with it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine: Engine | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __call__(self) -> "Engine":
        with self._lock:
            if self._engine is None:
                from tvp_engine.engine import Engine
                from tvp_engine.learner import learn_in_background
                from tvp_engine.services import Services

                self._engine = Engine(Services(self._settings))
                if not self._settings.frozen:
                    threading.Thread(target=learn_in_background, args=(self._engine, self._closed), daemon=True).start()
            return self._engine

    def close(self) -> None:
        self._closed.set()
        if self._engine:
            self._engine.services.close()


class _Server(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


def create_server(settings: Settings, engine: Callable[[], "Engine"]) -> Server[Any]:
    watcher = Watcher(settings)

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(entry) for entry in manifest(await watcher.offers())]
        )

    async def list_resources(*_: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=await run_sync(lambda: resources.listing(engine().services)))

    async def list_templates(*_: Any) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.TEMPLATES)

    async def read_resource(_: Any, request: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        return types.ReadResourceResult(
            contents=[await run_sync(lambda: resources.read(engine().services, request.uri))]
        )

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await _result(await run_sync(engine), context, call)
        except UserError as error:
            result = error.as_result()
        return _present(result)

    server = _Server(
        "tvp-mcp",
        version=version("tvp-mcp"),
        instructions=INSTRUCTIONS,
        lifespan=watcher.running,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_subscriptions_listen=ListenHandler(watcher.bus),
    )
    server.add_notification_handler("notifications/initialized", types.NotificationParams, watcher.greet)
    return server


async def _result(
    engine: "Engine", context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> dict[str, Any]:
    started = time.monotonic()
    job_id = await run_sync(engine.begin, call.name, call.arguments or {})
    if not isinstance(job_id, str):
        return job_id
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


def serve(settings: Settings, options: Namespace) -> None:
    engine = LazyEngine(settings)
    server = create_server(settings, engine)

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    try:
        anyio.run(run)
    finally:
        engine.close()
