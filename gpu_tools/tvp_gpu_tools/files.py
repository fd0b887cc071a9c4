"""Writing a file so that a reader sees all of it or none, and telling whether one has changed."""

import errno
import glob
import hashlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NAME_IN_PARTIAL = 50
"""Characters of a file's name. More could make its partial's too long for the file system."""


@contextmanager
def partial_beside(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """An empty file to fill and then rename. If it is still there afterwards, it is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name[:NAME_IN_PARTIAL]}.{uuid.uuid4().hex}.partial")
    try:
        partial.touch(mode, exist_ok=False)
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    with partial_beside(path, mode) as partial:
        partial.write_bytes(content)
        partial.replace(path)


def replace_users_file(path: Path, content: bytes) -> None:
    """Through its links, and with its permissions. A new one is private, since the user may put keys in it."""
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    with partial_beside(path, 0o600) as partial:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            if sys.platform != "win32":
                os.chown(partial, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, partial)
        partial.replace(path)


def partials(path: Path) -> Iterator[Path]:
    """What is left of writes that were killed."""
    return path.parent.glob(f"{glob.escape(path.name[:NAME_IN_PARTIAL])}.{'[0-9a-f]' * 32}.partial")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
