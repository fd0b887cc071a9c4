"""Writing a file so that a reader sees all of it or none, and telling whether one has changed."""

import glob
import hashlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

NAME_IN_PARTIAL = 50
"""Characters of a file's name. More could make its partial's too long for the file system."""


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name[:NAME_IN_PARTIAL]}.{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partials(path: Path) -> Iterator[Path]:
    """What is left of writes that were killed."""
    return path.parent.glob(f"{glob.escape(path.name[:NAME_IN_PARTIAL])}.{'[0-9a-f]' * 32}.partial")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
