"""The view's calls, uploads and pictures over HTTP. Whatever needs numpy is imported on use."""

from tempfile import TemporaryFile

from anyio.to_thread import run_sync
from pydantic import TypeAdapter, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol import pictures
from tvp_mcp.protocol.apps import carry_out
from tvp_mcp.protocol.lazy_engine import GetEngine

ARGUMENTS = TypeAdapter(dict[str, object])
STATUSES = {"not_found": 404, "limit": 413, "library_error": 500}


def response(result: Result) -> Response:
    return JSONResponse(result, STATUSES.get(result["code"], 400) if result["status"] == "error" else 200)


class PageApi:
    def __init__(self, settings: Settings, engine: GetEngine) -> None:
        self._settings = settings
        self._engine = engine

    async def action(self, request: Request) -> Response:
        try:
            arguments = ARGUMENTS.validate_json(await request.body() or "{}")
        except ValidationError:
            raise UserError("bad_input", "This is no call; send the action's arguments as JSON.") from None
        return response(await carry_out(self._engine, request.path_params["action"], arguments))

    def picture(self, request: Request) -> Response:
        name = request.path_params["name"]
        return Response(pictures.stored(self._settings.home, name), media_type=pictures.media_type(name))

    async def upload(self, request: Request) -> Response:
        engine = await run_sync(self._engine)
        from tvp_mcp.view import uploads

        uploads.check_size(int(request.headers.get("content-length", 0)))
        with uploads.saving(), TemporaryFile(dir=self._settings.home) as body:
            async for chunk in request.stream():
                uploads.check_size(body.tell() + len(chunk))
                await run_sync(body.write, chunk)
            path = await run_sync(uploads.receive, engine, body, request.path_params["name"])
        return JSONResponse({"status": "done", "image": str(path), "name": path.name}, 201)
