"""Opening a photo: upright, in sRGB, at working size, with no metadata but its geometry."""

import hashlib
import io
import math
import struct
import threading
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos import exif, jpeg_ending
from tvp_gpu_tools.photos.bars import Region, find_content
from tvp_gpu_tools.photos.formats import opened
from tvp_gpu_tools.photos.paths import meanings, real_file
from tvp_gpu_tools.photos.pixels import upright_srgb

# Small enough that no provider shrinks it again, which would shift the pixels that its model names.
WORKING_AREA_PX = 1024 * 768
WORKING_SIDE_PX = 1536
MIN_SIDE_PX = 16
MOST_BYTES = 200 * 10**6
MOST_PIXELS = 250 * 10**6
LARGE_PIXELS = 16 * 10**6
MOST_DETAIL_PX = 700
"""A part of this size is placed far more finely than paper is cut."""
SUFFIXES = ".jpg .jpeg .jpe .jfif .png .heic .heif .hif .avif .webp .tif .tiff .gif .bmp".split()  # noqa: SIM905

_large_photos = threading.Semaphore(2)


@dataclass(frozen=True, eq=False)
class Part:
    pixels: Pixels
    origin: Floats
    """In working pixels."""
    zoom: Floats
    """Its pixels to a working one, across and down."""


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Pixels
    full_size: tuple[int, int]
    exif_focal_px: float | None = None
    accelerometer_up: tuple[float, float, float] | None = None
    made_from: str | None = None
    """The digest of the user's photo, if this is a trimmed or turned copy."""
    file: Path | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the working copy, in whose pixels all geometry is done."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.size).encode() + self.pixels.tobytes()).hexdigest()[:32]

    @property
    def owner(self) -> str:
        """The digest under which whatever is computed from this picture is kept, and forgotten."""
        return self.made_from or self.digest

    @cached_property
    def content(self) -> Region:
        """The part that a camera took, which is less than all of a screenshot."""
        return find_content(self.pixels)

    @cached_property
    def trimmed(self) -> "Photo":
        if self.content.size == self.size:
            return self
        pixels, size = np.ascontiguousarray(self.pixels[self.content.cells]), self.content.size
        focal_px = self.exif_focal_px and self.exif_focal_px * math.hypot(*size) / math.hypot(*self.size)
        return Photo(pixels, size, focal_px, self.accelerometer_up, self.owner)

    def in_detail(self, box_xyxy: Floats) -> "Part":
        """That part of the original file, if it is at hand and has more to show."""
        box = np.clip(box_xyxy, 0, self.size * 2)
        if not self.file or self.full_size == self.size:
            return Part(self.pixels, np.zeros(2), np.ones(2))
        return _read_even_if_unended(self.file, partial(_part, box, self.size))

    def turned(self, quarters: int) -> "Photo":
        """Anticlockwise."""
        pixels = np.ascontiguousarray(np.rot90(self.pixels, quarters))
        return Photo(pixels, (pixels.shape[1], pixels.shape[0]), made_from=self.owner)


Taken = TypeVar("Taken", Photo, Part)


def open_photo(source: str | Path, name: str = "") -> Photo:
    """Errors call it `name`, where its path would mean nothing to the user."""
    path = existing_file(source, "a photo")
    name = name or str(path)
    if path.stat().st_size > MOST_BYTES:
        raise too_big(name)
    try:
        return replace(_read_even_if_unended(path, _working_copy), file=path)
    except Image.DecompressionBombError:
        most = f"{MOST_PIXELS // 10**6} megapixels, or than Pillow allows a WebP"
        raise UserError("limit", f"{name} has more than {most}; save a smaller copy.") from None
    except MemoryError:
        raise UserError("limit", f"There is not enough memory to open {name}; save a smaller copy.") from None
    except PermissionError:
        raise UserError("bad_image", f"{name} may not be read; copy it to a folder of your own.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error):
        raise UserError(
            "bad_image", f"{name} is not an image, or is damaged; give a JPEG, PNG, HEIC, AVIF, WebP or TIFF photo."
        ) from None


def existing_file(source: str | Path, what: str) -> Path:
    if path := next(filter(None, map(real_file, meanings(str(source)))), None):
        return path
    raise UserError(
        "not_found", f"There is no file at '{str(source)[:300]}'; give the full path of {what} on this computer."
    )


def too_big(name: str) -> UserError:
    return UserError("limit", f"{name} is larger than {MOST_BYTES // 10**6} MB; save a smaller copy, such as a JPEG.")


def jpeg(pixels: Pixels) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def _read_even_if_unended(path: Path, take: Callable[[Image.Image], Taken]) -> Taken:
    try:
        return _read(path, take)
    except OSError:
        if not (endings := jpeg_ending.trial_endings(content := path.read_bytes())):
            raise
        ended, padded = (_read(io.BytesIO(content.removesuffix(b"\xff") + ending), take) for ending in endings)
        if not np.array_equal(ended.pixels, padded.pixels):
            raise
        return ended


def _read(source: Path | io.BytesIO, take: Callable[[Image.Image], Taken]) -> Taken:
    with closing(opened(source)) as image:
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        with _large_photos if image.width * image.height > LARGE_PIXELS else nullcontext(), closing(image):
            return take(image)


def _part(box_xyxy: Floats, working_size: tuple[int, int], image: Image.Image) -> Part:
    wanted = min(1.0, MOST_DETAIL_PX / (box_xyxy[2:] - box_xyxy[:2]).max() * max(working_size) / max(image.size))
    # A JPEG is decoded at a half or a quarter if that is enough. Its last column and row may then be partial.
    drafted = image.draft(None, (math.ceil(image.width * wanted), math.ceil(image.height * wanted)))
    stored_size = drafted[1][2:] if drafted else image.size
    is_sideways = _is_sideways(image)
    ImageOps.exif_transpose(image, in_place=True)
    zoom = np.divide(stored_size[::-1] if is_sideways else stored_size, working_size)
    left, top, right, bottom = np.round(box_xyxy * np.tile(zoom, 2)).astype(int).tolist()
    part = image.crop((left, top, right, bottom))
    return Part(np.asarray(upright_srgb(part, part.size)), np.array([left, top]) / zoom, zoom)


def _is_sideways(image: Image.Image) -> bool:
    """Pillow turns a TIFF itself."""
    return image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8) and image.format != "TIFF"


def _working_copy(image: Image.Image) -> Photo:
    width, height = image.size
    scale = min(1.0, math.sqrt(WORKING_AREA_PX / (width * height)), WORKING_SIDE_PX / max(width, height))
    size = round(width * scale), round(height * scale)
    if min(size) < MIN_SIDE_PX:
        raise UserError("bad_image", f"A {width} x {height} picture is too small or narrow; give the whole photo.")
    tags = image.getexif()
    focal, up = exif.focal_per_diagonal(tags), exif.accelerometer_up(tags)
    if _is_sideways(image):
        width, height = height, width
    image.draft(None, size)
    size = round(width * scale), round(height * scale)
    pixels = np.asarray(upright_srgb(image, size))
    return Photo(pixels, (width, height), focal and focal * math.hypot(*size), up)
