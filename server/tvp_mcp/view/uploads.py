"""Photos that are sent to the server. They land in the inbox byte for byte, since their EXIF gives the focal length."""

import io
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from cachetools import TTLCache

from tvp_engine.engine import Engine
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import checksum, partial_beside
from tvp_gpu_tools.ledger import Ledger
from tvp_gpu_tools.photos.photo import MOST_BYTES, SUFFIXES, too_big

MOST_UNFINISHED = 4
PAUSE_S = 300

_unfinished: TTLCache[str, bytearray] = TTLCache(MOST_UNFINISHED, PAUSE_S)
_lock = threading.Lock()


@contextmanager
def saving() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError("library_error", f"The photo cannot be saved ({error.strerror}); check the disk.") from None


def receive(engine: Engine, content: BinaryIO, name: str) -> Path:
    """The same photo under the same name lands on the same file, and another never does."""
    inbox, ledger = engine.settings.inbox, Ledger(engine.settings.home)
    with saving():
        inbox.mkdir(mode=0o700, exist_ok=True)
        with partial_beside(inbox / "upload", 0o600) as partial:
            content.seek(0)
            with partial.open("wb") as file:
                shutil.copyfileobj(content, file)
            path = inbox / _safe_name(name, (its_checksum := checksum(partial))[:12])
            if is_new := not path.exists():
                ledger.enter(path, its_checksum)
                partial.replace(path)
        ledger.touch(path)
    try:
        engine.library.photo(path, name[:80] or "The file")
    except UserError:
        if is_new:
            ledger.remove(path)
        raise
    return path


def receive_piece(engine: Engine, upload: str, name: str, size: int, start: int, piece: bytes) -> Path | None:
    """A chat has no uploads, and limits a call's size. Gives the photo's path with its last piece."""
    check_size(size)
    with _lock:
        content = _unfinished.pop(upload, bytearray())
        if len(content) != start:
            raise UserError("expired", "Part of the photo was lost on its way; add it again.")
        content += piece
        if len(content) < size:
            _unfinished[upload] = content
            return None
    return receive(engine, io.BytesIO(content), name)


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise too_big("The photo")


def given_name(path: Path) -> str:
    """Without the mark that `_safe_name` adds."""
    return re.sub(r"-[0-9a-f]{12}$", "", path.stem) + path.suffix


def _safe_name(name: str, mark: str) -> str:
    given = PureWindowsPath(name)  # Which takes either kind of slash for a separator.
    stem = "-".join(re.findall(r"\w+", given.stem))[:50] or "photo"
    return f"{stem}-{mark}{suffix if (suffix := given.suffix.lower()) in SUFFIXES else '.jpg'}"
