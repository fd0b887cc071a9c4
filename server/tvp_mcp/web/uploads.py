"""Photos sent over HTTP. They land in the inbox byte for byte, since their EXIF gives the focal length."""

import hashlib
import re
import uuid
from pathlib import Path, PureWindowsPath

import anyio
from anyio.to_thread import run_sync
from starlette.requests import Request

from tvp_engine.services import Services
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import MOST_BYTES, SUFFIXES, too_big


async def receive(services: Services, request: Request, name: str) -> Path:
    """The same photo under the same name lands on the same file, and another never does."""
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_big("The photo")
    inbox, content, size = services.settings.inbox, hashlib.sha256(), 0
    ledger = services.store.ledger
    inbox.mkdir(mode=0o700, exist_ok=True)
    partial = inbox / f"{uuid.uuid4().hex}.partial"
    try:
        partial.touch(mode=0o600, exist_ok=False)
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
    finally:
        partial.unlink(missing_ok=True)
    try:
        await run_sync(services.scenes.photo, str(path))
    except UserError as error:
        if is_new:
            ledger.remove(path)
        raise UserError(error.code, error.message.replace(str(path), name[:80] or "The file")) from None
    return path


def _safe_name(name: str, mark: str) -> str:
    given = PureWindowsPath(name)  # Which takes either kind of slash for a separator.
    stem = "-".join(re.findall(r"\w+", given.stem))[:50] or "photo"
    return f"{stem}-{mark}{suffix if (suffix := given.suffix.lower()) in SUFFIXES else '.jpg'}"
