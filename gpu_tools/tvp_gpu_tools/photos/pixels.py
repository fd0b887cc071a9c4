"""From a stored picture to working pixels. Examples are keyed by a digest of these, so no value may ever change."""

import io
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image, ImageCms

STRIP_ROWS = 64
# For each EXIF orientation: the turn that undoes it, whether rows are stored as columns, and whether last first.
UNDO = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, False, False),
    3: (Image.Transpose.ROTATE_180, False, True),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, False, True),
    5: (Image.Transpose.TRANSPOSE, True, False),
    6: (Image.Transpose.ROTATE_270, True, False),
    7: (Image.Transpose.TRANSVERSE, True, True),
    8: (Image.Transpose.ROTATE_90, True, True),
}


def upright_srgb(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """A strip at a time is turned, flattened and averaged down, so that the whole picture is never copied."""
    image.load()
    turn, is_sideways, from_end = UNDO.get(image.getexif().get(ExifTags.Base.Orientation, 1), (None, False, False))
    width, height = image.size[::-1] if is_sideways else image.size
    across, down = int(width / size[0] / 2) or 1, int(height / size[1] / 2) or 1
    reduced = Image.new("CMYK" if image.mode == "CMYK" else "RGB", (-(-width // across), -(-height // down)))
    for top in range(0, height, STRIP_ROWS * down):
        bottom = min(top + STRIP_ROWS * down, height)
        start, end = (height - bottom, height - top) if from_end else (top, bottom)
        strip = image.crop((start, 0, end, width) if is_sideways else (0, start, width, end))
        strip = strip if turn is None else strip.transpose(turn)
        reduced.paste(_opaque(strip).reduce((across, down)), (0, top // down))
    small = reduced.resize(size, Image.Resampling.LANCZOS, (0, 0, width / across, height / down))
    if profile := image.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):  # Viewers ignore a profile that does not match the pixels too.
            srgb = ImageCms.createProfile("sRGB")
            small = ImageCms.profileToProfile(small, io.BytesIO(profile), srgb, outputMode="RGB") or small
    return small.convert("RGB")


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Converting would clip 16-bit grey, not scale it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] != 255:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image if image.mode in ("RGB", "CMYK") else image.convert("RGB")
