"""Photos as any browser can show them: upright JPEGs with no metadata."""

import base64
import io
from contextlib import closing
from pathlib import Path

from PIL import Image

from tvp_gpu_tools.photos.formats import opened
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.photos.pixels import upright_srgb

THUMBNAIL_PX = 360
SHARP_PX = 2048
MOST_BYTES = 600_000
"""What leaves a chat's result under 1 MB, after base64."""
QUALITIES = (85, 70, 50, 30, 10)


def working_copy(photo: Photo) -> str:
    return _data_url(Image.fromarray(photo.pixels))


def thumbnail(photo: Photo) -> str:
    small = Image.fromarray(photo.pixels)
    small.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    return _data_url(small)


def sharper(photo: Photo, path: Path) -> str | None:
    """For the magnifier and the saved picture, if the file has more to show than the working copy."""
    scale = min(1, SHARP_PX / max(photo.full_size))
    size = round(photo.full_size[0] * scale), round(photo.full_size[1] * scale)
    if size[0] <= photo.size[0]:
        return None
    with closing(opened(path)) as image:
        image.draft(None, (min(size), min(size)))
        return _data_url(upright_srgb(image, size))


def _data_url(image: Image.Image) -> str:
    for quality in QUALITIES:
        image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
        if buffer.tell() <= MOST_BYTES:
            break
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
