"""Photos sent over HTTP. They land in the inbox byte for byte, since their EXIF gives the focal length."""

import hashlib
import re
from pathlib import Path, PureWindowsPath

import anyio
from anyio.to_thread import run_sync
from starlette.requests import Request

from tvp_engine.engine import Engine
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import partial_beside
from tvp_gpu_tools.ledger import Ledger
from tvp_gpu_tools.photos.photo import MOST_BYTES, SUFFIXES, too_big


async def receive(engine: Engine, request: Request, name: str) -> Path:
    """The same photo under the same name lands on the same file, and another never does."""
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_big("The photo")
    inbox, content, size = engine.settings.inbox, hashlib.sha256(), 0
    ledger = Ledger(engine.settings.home)
    inbox.mkdir(mode=0o700, exist_ok=True)
    try:
        with partial_beside(inbox / "upload", 0o600) as partial:
            async with await anyio.open_file(partial, "wb") as file:
                async for chunk in request.stream():
                    if (size := size + len(chunk)) > MOST_BYTES:
                        raise too_big("The photo")
                    content.update(chunk)
                    await file.write(chunk)
            path = inbox / _safe_name(name, content.hexdigest()[:12])
            is_new = not path.exists()
            if is_new:
                ledger.enter(path, content.hexdigest())
                partial.replace(path)
        ledger.touch(path)
    except OSError as error:
        raise UserError("library_error", f"The photo cannot be saved ({error.strerror}); check the disk.") from None
    try:
        await run_sync(engine.library.photo, path, name[:80] or "The file")
    except UserError:
        if is_new:
            ledger.remove(path)
        raise
    return path


def _safe_name(name: str, mark: str) -> str:
    given = PureWindowsPath(name)  # Which takes either kind of slash for a separator.
    stem = "-".join(re.findall(r"\w+", given.stem))[:50] or "photo"
    return f"{stem}-{mark}{suffix if (suffix := given.suffix.lower()) in SUFFIXES else '.jpg'}"
