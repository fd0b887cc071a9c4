"""Entering in the ledger what versions without one wrote. Each file must prove itself, by its content or by a row.

The proofs describe those versions' files, so they share no code with what writes files now.
"""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from tvp_engine.store.database import Store
from tvp_gpu_tools.files import checksum

DIGEST = "[0-9a-f]{32}"
WORKING_SIDE_PX = 1536
THUMBNAIL_PX = 256
JPEG_QUALITY = 85


def enter_earlier_files(activity: Store) -> None:
    ledger = activity.ledger
    if not ledger.is_begun:
        for path in _proven(activity):
            with suppress(FileNotFoundError):  # Another process has done this, and is sweeping.
                ledger.enter(path, checksum(path))
        ledger.begin()


def _proven(activity: Store) -> Iterator[Path]:
    owners = {row["id"] for row in activity.rows("SELECT id FROM jobs UNION SELECT id FROM calls")}
    proofs = (
        ("photos", rf"({DIGEST})\.png", _has_pixels),
        ("photos", f"({DIGEST})", _has_checksum),
        ("received", f"({DIGEST})", _has_checksum),
        ("inbox", r".+-([0-9a-f]{12})\.\w+", _has_checksum),
        ("pictures", r"(\w+)-\d+\.jpg", lambda _, owner: owner in owners),
        ("pictures", rf"({DIGEST})-1\.jpg", _is_thumbnail),
    )
    for folder, pattern, is_ours in proofs:
        for path in (activity.home / folder).iterdir():
            if (named := re.fullmatch(pattern, path.name)) and path.is_file():
                with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
                    if is_ours(path, named[1]):
                        yield path


def _has_checksum(path: Path, start: str) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().startswith(start)


def _has_pixels(path: Path, digest: str) -> bool:
    with Image.open(path, formats=["PNG"]) as image:
        if max(image.size) > WORKING_SIDE_PX:
            return False
        return hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()[:32] == digest


def _is_thumbnail(path: Path, _: str) -> bool:
    """No row names one, but it has our size and our encoder's tables, and no metadata."""
    Image.new("RGB", (1, 1)).save(sample := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    with JpegImageFile(path) as image, JpegImageFile(io.BytesIO(sample.getvalue())) as ours:
        return max(image.size) == THUMBNAIL_PX and (image.info, image.quantization) == (ours.info, ours.quantization)
