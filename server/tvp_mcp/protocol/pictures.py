"""Getting a result's pictures to a caller, who may be on another computer."""

import base64
import io
import re
from pathlib import Path

import mcp_types as types

from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.advice import GUIDE, GUIDED
from tvp_gpu_tools.contract.errors import UserError

ADDRESS = "tvp://pictures/"
MOST_BYTES = 600_000
"""What leaves a whole result under 1 MB, after base64 and its text."""
QUALITIES = (70, 50, 30, 15, 5)
PREVIEW_PX, PREVIEW_QUALITY = 640, 90
"""Nothing more is marked in the picture of a question's answer, so it goes small. Its file stays whole."""


class Guide:
    """Adds the picture of how to get from 5% to 1% to the first answer that it would help."""

    def __init__(self) -> None:
        self._is_shown = False

    def added_to(self, result: Result) -> Result:
        would_help = "answer_type" in result and result.get("to_narrow", {}).get("kind") in GUIDED
        if self._is_shown or not (would_help and result.get("pictures")):
            return result
        self._is_shown = True
        said = "The last picture shows the person how to get from 5% to 1%."
        return result | {"pictures": [*result["pictures"], str(GUIDE)], "guide": said}


def attachments(result: Result) -> list[types.ImageContent]:
    jpegs = [path.read_bytes() for path in map(Path, result.get("pictures", [])) if path.exists()]
    if "answer_type" in result:
        jpegs = [_at_quality(each, PREVIEW_QUALITY, PREVIEW_PX) for each in jpegs]
    return [types.ImageContent(data=base64.b64encode(each).decode(), mime_type="image/jpeg") for each in _fitted(jpegs)]


def by_address(result: Result) -> Result:
    """The result with its pictures and files as resources, since this computer's paths mean nothing on another."""
    fields = result.keys() & {"pictures", "files"}
    return result | {field: [ADDRESS + Path(path).name for path in result[field]] for field in fields}


def media_type(name: str) -> str:
    return "text/csv" if name.endswith(".csv") else "image/jpeg"


def stored(home: Path, name: str) -> bytes:
    if name == GUIDE.name:
        return GUIDE.read_bytes()
    if not (re.fullmatch(r"\w{1,40}-\d\.(jpg|csv)", name) and (path := home / "pictures" / name).is_file()):
        raise UserError("not_found", "There is no such picture; give one from a recent result, or ask again.")
    return path.read_bytes()


def _fitted(jpegs: list[bytes]) -> list[bytes]:
    """Coarser if need be, but none is left out or shrunk: a model names pixels in them."""
    fitted = jpegs
    for quality in QUALITIES:
        if sum(map(len, fitted)) <= MOST_BYTES:
            break
        fitted = [_at_quality(each, quality) for each in jpegs]
    return fitted


def _at_quality(jpeg: bytes, quality: int, longest_px: int | None = None) -> bytes:
    from PIL import Image

    picture, buffer = Image.open(io.BytesIO(jpeg)), io.BytesIO()
    if longest_px:
        picture.thumbnail((longest_px, longest_px), Image.Resampling.LANCZOS)
    picture.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
