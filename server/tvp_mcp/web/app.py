"""Every route of the HTTP server."""

import mimetypes
from collections.abc import Iterable
from typing import Any

from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, RequestBodyLimitMiddleware
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tvp_engine.settings import Settings
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol.lazy_engine import GetEngine
from tvp_mcp.web.access import Access
from tvp_mcp.web.guard import PAGE, SIGN_IN, Guard
from tvp_mcp.web.page_api import PageApi

MOST_SESSIONS = 1000
STATUSES = {"not_found": 404, "limit": 413, "library_error": 500}


def create_app(
    settings: Settings, engine: GetEngine, server: Server[Any], access: Access, hosts: Iterable[str]
) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise.
    sessions, api = StreamableHTTPSessionManager(server, max_sessions=MOST_SESSIONS), PageApi(settings, engine)
    small_body = [Middleware(RequestBodyLimitMiddleware, DEFAULT_MAX_REQUEST_BODY_SIZE)]
    app = Starlette(
        routes=[
            Route("/mcp", StreamableHTTPASGIApp(sessions)),
            Route("/photos/{name:path}", api.upload, methods=["PUT"]),
            Route("/pictures/{name}", api.picture),
            Route("/", lambda _: FileResponse(PAGE / "index.html")),
            Mount("/page", StaticFiles(directory=PAGE)),
            Route(SIGN_IN, lambda _: JSONResponse({"key": access.page_key}), methods=["POST"]),
            Route("/api/about", api.about),
            Route("/api/call", api.call, methods=["POST"], middleware=small_body),
            Route("/api/photos", api.photos),
            Route("/api/photos/{name}", api.photo),
            Route("/api/photos/{name}/preview", api.preview),
            Route("/api/tools", api.tools),
            Route("/api/tools/{name}/evidence", api.evidence),
        ],
        exception_handlers={UserError: _explain, ClientDisconnect: lambda *_: Response(status_code=400)},
        lifespan=lambda _: sessions.run(),
    )
    return Guard(app, access, hosts)


def _explain(_: Request, error: Exception) -> Response:
    assert isinstance(error, UserError)
    return JSONResponse(error.as_result(), STATUSES.get(error.code, 400))
