"""The MCP server."""

import json
from importlib.metadata import version
from typing import Any

import mcp_types as types
from anyio.to_thread import run_sync
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.apps import EXTENSION_ID, client_supports_apps
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import ListenHandler

from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol import apps, attachments, pictures, resources
from tvp_mcp.protocol.lazy_engine import GetEngine
from tvp_mcp.protocol.manifest import INSTRUCTIONS, manifest
from tvp_mcp.protocol.reload import Watcher
from tvp_mcp.protocol.waiting import result_of

SHARED = """\
This server cannot read the person's files. They drop a photo on its web page, then find_photos gives its path.

"""


class _Server(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


def create_server(settings: Settings, engine: GetEngine) -> Server[Any]:
    watcher, guide = Watcher(settings), pictures.Guide()

    async def list_tools(context: ServerRequestContext[Any], _: Any) -> types.ListToolsResult:
        tools = [types.Tool.model_validate(entry) for entry in manifest(await watcher.offers())]
        if _shows_the_view(context):
            tools = [attachments.offered(tool) for tool in apps.with_the_view(tools)]
        return types.ListToolsResult(tools=tools)

    async def list_resources(*_: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=await run_sync(lambda: resources.listing(engine().library)))

    async def list_templates(*_: Any) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.TEMPLATES)

    async def read_resource(_: Any, request: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if request.uri == apps.VIEW:
            return types.ReadResourceResult(contents=[apps.page()])
        return types.ReadResourceResult(
            contents=[await run_sync(lambda: resources.read(engine().library, settings.home, request.uri))]
        )

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        shows_the_view, arguments = _shows_the_view(context), call.arguments or {}
        if shows_the_view and call.name == apps.ACTION:
            return await apps.action(engine, arguments)
        try:
            if is_attached := call.name in attachments.TOOLS and attachments.NAME in arguments:
                arguments = await attachments.taken_in(engine, arguments)
            if shows_the_view and call.name == apps.OPEN:
                result = await run_sync(apps.opened, engine, arguments)
            else:
                result = await result_of(
                    engine,
                    call.name,
                    arguments,
                    settings.wait_s,
                    lambda seconds, message: context.session.report_progress(seconds, message=message),
                )
            if is_attached and arguments.get("image"):
                result |= {"image": arguments["image"]}
        except UserError as error:
            result = error.as_result()
        if shows_the_view:
            result = apps.pointing_to_the_view(call.name, result)
        return await run_sync(_present, guide.added_to(result), settings, _client_name(context))

    server = _Server(
        "tvp-mcp",
        version=version("tvp-mcp"),
        instructions=SHARED * settings.shared + INSTRUCTIONS,
        lifespan=watcher.running,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_subscriptions_listen=ListenHandler(watcher.bus),
    )
    server.extensions[EXTENSION_ID] = {}
    server.add_notification_handler("notifications/initialized", types.NotificationParams, watcher.keep_told)
    return server


def _client_name(context: ServerRequestContext[Any]) -> str:
    client = context.session.client_params
    return client.client_info.name.lower() if client else ""


def _shows_the_view(context: ServerRequestContext[Any]) -> bool:
    """ChatGPT had views before there was an extension to announce, so it is also known by its name."""
    return client_supports_apps(context) or _client_name(context).startswith(("openai-mcp", "chatgpt"))


def _present(result: Result, settings: Settings, client: str) -> types.CallToolResult:
    """Some clients read only the text and some only the structured content, so each holds the whole result."""
    images = pictures.attachments(result)
    if settings.shared:
        result = pictures.by_address(result)
    # Codex gives its model nothing but the structured content when there is any, so the pictures would be lost.
    hides_pictures = bool(images) and "codex" in client
    return types.CallToolResult(
        content=[types.TextContent(text=json.dumps(result, ensure_ascii=False)), *images],
        structured_content=None if hides_pictures else result,
        is_error=result["status"] == "error",
    )


def shared(settings: Settings) -> Settings:
    """Callers over HTTP may read only the inbox and the folders that were named."""
    return settings.model_copy(update={"shared": True, "roots": settings.roots or ()})


async def on_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())
