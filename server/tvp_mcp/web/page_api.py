"""What the page asks for. Starlette runs the plain functions in threads. Whatever needs numpy is imported on use."""

from dataclasses import asdict
from pathlib import Path

from anyio.to_thread import run_sync
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from tvp_engine.settings import Settings
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Strict
from tvp_mcp.protocol import pictures
from tvp_mcp.protocol.lazy_engine import GetEngine
from tvp_mcp.protocol.waiting import result_of
from tvp_mcp.web.figures import figures

RECENT_PHOTOS = 12
SHOWN_EXAMPLES = 12
THUMBNAIL_PX = 160
WAIT_S = 0.5
"""The page asks again and again, and so shows a job's progress."""


class Call(Strict):
    name: str
    arguments: dict[str, object]


class PageApi:
    def __init__(self, settings: Settings, engine: GetEngine) -> None:
        self._settings = settings
        self._engine = engine

    def about(self, _: Request) -> Response:
        from tvp_gpu_tools.photos.photo import MOST_BYTES

        settings = self._settings
        has_model = "relay" not in (settings.model_for("writer"), settings.model_for("reviewer"))
        model = settings.model_for("writer") if has_model else None
        return JSONResponse({"model": model, "frozen": settings.frozen, "most_bytes": MOST_BYTES})

    async def call(self, request: Request) -> Response:
        try:
            call = Call.model_validate_json(await request.body())
        except ValidationError:
            raise UserError("bad_input", "This is no call; send JSON with a tool's name and arguments.") from None
        result = await result_of(self._engine, call.name, call.arguments, WAIT_S)
        shown = {name: asdict(figure) for name, figure in figures(result).items()}
        advice = str(Advice(**result["to_narrow"])) if "to_narrow" in result else None
        return JSONResponse(pictures.by_address(result) | {"figures": shown, "advice": advice})

    def picture(self, request: Request) -> Response:
        name = request.path_params["name"]
        return Response(pictures.stored(self._settings.home, name), media_type=pictures.media_type(name))

    async def upload(self, request: Request) -> Response:
        engine = await run_sync(self._engine)
        from tvp_mcp.web.uploads import receive

        path = await receive(engine, request, request.path_params["name"])
        return JSONResponse({"status": "done", "image": str(path), "name": path.name}, 201)

    def photos(self, _: Request) -> Response:
        from tvp_engine.intake.folders import Folders

        inbox = self._settings.inbox
        found = Folders(self._settings).photos_in(inbox) if inbox.exists() else []
        return JSONResponse([each.path.name for each in sorted(found, key=lambda each: -each.arrived)[:RECENT_PHOTOS]])

    def photo(self, request: Request) -> Response:
        """The page works in the pixels of the working copy, as a pinned reference does."""
        library, path = self._engine().library, self._in_inbox(request)
        photo = library.photo(path)
        reference = library.pinned(photo).reference
        return JSONResponse(
            {"image": str(path), "size": photo.size, "reference": reference.model_dump() if reference else None}
        )

    def preview(self, request: Request) -> Response:
        """The working copy: any browser can show it, and it has no metadata."""
        from tvp_gpu_tools.photos.photo import jpeg

        pixels = self._engine().library.photo(self._in_inbox(request)).pixels
        step = max(1, min(pixels.shape[:2]) // THUMBNAIL_PX) if "small" in request.query_params else 1
        return Response(jpeg(pixels[::step, ::step]), media_type="image/jpeg")

    def tools(self, _: Request) -> Response:
        return JSONResponse(self._engine().library.tools()[::-1])

    def evidence(self, request: Request) -> Response:
        examples = self._engine().library.examples_calling(request.path_params["name"])[-SHOWN_EXAMPLES:]
        shown = {"id", "question", "program", "rating", "answer", "expected"}
        return JSONResponse([example.model_dump(mode="json", include=shown) for example in examples])

    def _in_inbox(self, request: Request) -> Path:
        from tvp_engine.intake.folders import Folders

        return Folders(self._settings).file(str(self._settings.inbox / request.path_params["name"]), "a photo")
