"""What a camera's metadata says about its geometry."""

import math
import struct

from PIL import ExifTags, Image

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
APPLE_ACCELERATION_TAG = 8


def focal_per_diagonal(exif: Image.Exif) -> float | None:
    """The focal length as a multiple of the picture's diagonal, which survives rotation and resizing."""
    tags, tag = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    try:
        if equivalent_mm := tags.get(tag.FocalLengthIn35mmFilm):
            ratio = float(equivalent_mm) / FULL_FRAME_DIAGONAL_MM
        else:
            unit_mm = MM_PER_RESOLUTION_UNIT[tags.get(tag.FocalPlaneResolutionUnit, 2)]
            focal_px = float(tags[tag.FocalLength]) * float(tags[tag.FocalPlaneXResolution]) / unit_mm
            ratio = focal_px / math.hypot(tags[tag.ExifImageWidth], tags[tag.ExifImageHeight])
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    return ratio if 0.15 < ratio < 50 else None


def accelerometer_up(exif: Image.Exif) -> tuple[float, float, float] | None:
    """Which way is up in the upright picture's camera frame, from the rear camera of an iPhone held still."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    note = tags.get(ExifTags.Base.MakerNote)
    if not isinstance(note, bytes) or not note.startswith(b"Apple iOS"):
        return None
    if "front" in str(tags.get(ExifTags.Base.LensModel)):
        return None
    try:
        entries = [struct.unpack_from(">HHII", note, 16 + 12 * i) for i in range(int.from_bytes(note[14:16]))]
        offset = next(entry[3] for entry in entries if entry[0] == APPLE_ACCELERATION_TAG)
        parts = struct.unpack_from(">6i", note, offset)
        left, down, ahead = (parts[i] / parts[i + 1] for i in (0, 2, 4))
    except (struct.error, StopIteration, ZeroDivisionError):
        return None
    g = math.hypot(left, down, ahead)
    if abs(g - 1) > 0.1:
        return None
    # The vector is in the phone's own frame, and the picture is stored in the quarter turn that is nearest to upright.
    x, y = min([(-left, down), (down, left), (left, -down), (-down, -left)], key=lambda turned: turned[1])
    return x / g, y / g, ahead / g
