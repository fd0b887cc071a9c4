"""Every route of the HTTP server."""

from collections.abc import Iterable
from typing import Any

from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, RequestBodyLimitMiddleware
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from tvp_engine.settings import Settings
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol.lazy_engine import GetEngine
from tvp_mcp.view.document import document
from tvp_mcp.web.access import Access
from tvp_mcp.web.guard import SIGN_IN, Guard
from tvp_mcp.web.page_api import PageApi, response

MOST_SESSIONS = 1000


def create_app(
    settings: Settings, engine: GetEngine, server: Server[Any], access: Access, hosts: Iterable[str]
) -> ASGIApp:
    sessions, api = StreamableHTTPSessionManager(server, max_sessions=MOST_SESSIONS), PageApi(settings, engine)
    small_body = [Middleware(RequestBodyLimitMiddleware, DEFAULT_MAX_REQUEST_BODY_SIZE)]
    app = Starlette(
        routes=[
            Route("/mcp", StreamableHTTPASGIApp(sessions)),
            Route("/photos/{name:path}", api.upload, methods=["PUT"]),
            Route("/pictures/{name}", api.picture),
            Route("/", lambda _: HTMLResponse(document().html)),
            Route(SIGN_IN, lambda _: JSONResponse({"key": access.page_key}), methods=["POST"]),
            Route("/api/{action}", api.action, methods=["POST"], middleware=small_body),
        ],
        exception_handlers={UserError: _explain, ClientDisconnect: lambda *_: Response(status_code=400)},
        lifespan=lambda _: sessions.run(),
    )
    return Guard(app, access, hosts)


def _explain(_: Request, error: Exception) -> Response:
    assert isinstance(error, UserError)
    return response(error.as_result())
